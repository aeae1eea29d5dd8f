/* What to do where an episode was cut off, since counting what follows as 0 would be an ending. */
#include "mdp/learn/learn.h"

/* Leaving the step out would be biased too: a step that terminates at the time limit stays in, so
 * endings would seem more common than they are. Lenders take turns. */
static void borrow_within(bsw_samples *log, int64_t *members, int64_t count) {
    int64_t lenders = 0;
    int64_t others = 0;
    for (int64_t at = 0; at < count; at++) {
        const int64_t index = members[at];
        const int32_t next = log->samples[index].next;
        if (next == log->state_count) continue;
        members[lenders + others] = next == UNKNOWN_STATE ? index : members[lenders];
        if (next == UNKNOWN_STATE) {
            others++;
        } else {
            members[lenders++] = index;
        }
    }
    if (!lenders) return;
    for (int64_t at = 0; at < others; at++)
        log->samples[members[lenders + at]].next = log->samples[members[at % lenders]].next;
    log->borrowed += others;
}

bsw_status bsw_borrow_next_states(bsw_samples *log) {
    bsw_sample_groups pairs;
    BSW_TRY(bsw_group_samples(log, BY_PAIR, &pairs));
    for (int64_t pair = 0; pair < pairs.count; pair++) {
        borrow_within(log, pairs.members + pairs.first[pair],
                      pairs.first[pair + 1] - pairs.first[pair]);
    }
    free(pairs.first);
    return BSW_OK;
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
        } else if (kept) {
            log->samples[kept - 1].last = true;
        }
    }
    log->left_out += log->count - kept;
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
