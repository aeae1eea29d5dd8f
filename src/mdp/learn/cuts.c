/* What to do where an episode was cut off, since counting what follows as 0 would be an ending. */
#include "mdp/learn/learn.h"

/* 0 unless the group also has a step that was cut off. */
static int64_t count_lenders(const bsw_samples *log, const bsw_sample_groups *groups,
                             int64_t group) {
    int64_t lenders = 0;
    bool is_cut = false;
    for (int64_t at = groups->first[group]; at < groups->first[group + 1]; at++) {
        const int32_t next = log->samples[groups->members[at]].next;
        is_cut |= next == UNKNOWN_STATE;
        lenders += next != UNKNOWN_STATE && next < log->first_stand_in;
    }
    return is_cut ? lenders : 0;
}

/* `latest` [states] is the last sample from any stand-in that leads to each state. */
static void add_stand_in(bsw_samples *log, const bsw_sample_groups *groups, int64_t group,
                         int32_t stand_in, int64_t *latest) {
    const int64_t first = log->count;
    for (int64_t at = groups->first[group]; at < groups->first[group + 1]; at++) {
        bsw_sample *sample = &log->samples[groups->members[at]];
        const int32_t next = sample->next;
        if (next == UNKNOWN_STATE) {
            sample->next = stand_in;
            log->borrowed++;
        } else if (next < log->first_stand_in) {
            if (latest[next] < first) {
                latest[next] = log->count++;
                log->samples[latest[next]] =
                    (bsw_sample){.reach = 1, .state = stand_in, .next = next, .last = true};
            }
            log->samples[latest[next]].lenders++;
        }
    }
}

static bsw_status add_stand_ins(bsw_samples *log, const bsw_sample_groups *groups) {
    int64_t most_samples = log->count;
    for (int64_t group = 0; group < groups->count; group++) {
        const int64_t lenders = count_lenders(log, groups, group);
        log->state_count += lenders > 0;
        most_samples += smaller(lenders, log->first_stand_in);
    }
    if (most_samples == log->count) return BSW_OK;
    if (log->state_count >= INT32_MAX) return BSW_OUT_OF_MEMORY(log->context);
    bsw_sample *samples = realloc(log->samples, (size_t)most_samples * sizeof *samples);
    if (!samples) return BSW_OUT_OF_MEMORY(log->context);
    log->samples = samples;
    int64_t *latest = new_zeros(log->first_stand_in, sizeof *latest);
    if (!latest) return BSW_OUT_OF_MEMORY(log->context);

    for (bsw_sample *sample = samples; sample < samples + log->count; sample++) {
        if (sample->next == log->first_stand_in) sample->next = (int32_t)log->state_count;
    }
    int32_t stand_in = (int32_t)log->first_stand_in;
    for (int64_t group = 0; group < groups->count; group++) {
        if (count_lenders(log, groups, group)) add_stand_in(log, groups, group, stand_in++, latest);
    }
    free(latest);
    return BSW_OK;
}

/* Leaving the step out would be biased too: a step that terminates at the time limit stays in, so
 * endings would seem more common than they are. */
bsw_status bsw_borrow_next_states(bsw_samples *log) {
    bsw_sample_groups groups;
    BSW_TRY(bsw_group_samples(log, estimated_key(log), &groups));
    const bsw_status status = add_stand_ins(log, &groups);
    free(groups.first);
    return status;
}

/* A search backwards along the samples. A state has an estimate while it has a way on. */
typedef struct {
    const bsw_samples *log;
    bsw_sample_groups arrivals;
    int64_t *ways_on; /* [states + 2], numbered like the arrivals */
    int64_t *waiting; /* a stack of the same size */
} search;

/* Losing its last way on costs a state's predecessors one each. */
static void spread_dead_ends(const search *back) {
    const bsw_samples *log = back->log;
    const bsw_sample_groups *arrivals = &back->arrivals;
    for (int64_t index = 0; index < log->count; index++)
        back->ways_on[log->samples[index].state]++;
    int64_t waiting = 0;
    for (int64_t state = 0; state < arrivals->count; state++) {
        if (!back->ways_on[state]) back->waiting[waiting++] = state;
    }
    while (waiting) {
        const int64_t dead = back->waiting[--waiting];
        for (int64_t at = arrivals->first[dead]; at < arrivals->first[dead + 1]; at++) {
            const int64_t state = log->samples[arrivals->members[at]].state;
            if (--back->ways_on[state] == 0) back->waiting[waiting++] = state;
        }
    }
}

/* Without a discount a loop pins down no value, so only a way to the end counts. */
static void spread_ways_to_end(const search *back) {
    const bsw_sample_groups *arrivals = &back->arrivals;
    back->waiting[0] = back->log->state_count;
    for (int64_t waiting = 1; waiting;) {
        const int64_t live = back->waiting[--waiting];
        for (int64_t at = arrivals->first[live]; at < arrivals->first[live + 1]; at++) {
            const int64_t state = back->log->samples[arrivals->members[at]].state;
            if (back->ways_on[state]++ == 0) back->waiting[waiting++] = state;
        }
    }
}

static void keep_live_samples(bsw_samples *log, const int64_t *ways_on) {
    int64_t kept = 0;
    for (int64_t index = 0; index < log->count; index++) {
        const bsw_sample sample = log->samples[index];
        if (sample.next != UNKNOWN_STATE && ways_on[sample.next]) {
            log->samples[kept++] = sample;
            continue;
        }
        if (kept) log->samples[kept - 1].last = true;
        log->left_out += !is_stand_in(log, sample.state);
    }
    log->count = kept;
}

bsw_status bsw_drop_dead_ends(bsw_samples *log) {
    search back = {.log = log};
    BSW_TRY(bsw_group_samples(log, BY_NEXT, &back.arrivals));
    back.ways_on = new_zeros(back.arrivals.count, 2 * sizeof *back.ways_on);
    const bsw_status status = back.ways_on ? BSW_OK : BSW_OUT_OF_MEMORY(log->context);
    if (back.ways_on) {
        back.waiting = back.ways_on + back.arrivals.count;
        back.ways_on[log->state_count] = 1;
        (log->gamma < 1 ? spread_dead_ends : spread_ways_to_end)(&back);
        keep_live_samples(log, back.ways_on);
    }
    free(back.ways_on);
    free(back.arrivals.first);
    return status;
}
