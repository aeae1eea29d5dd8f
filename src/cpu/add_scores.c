/* Copies the rewards in the order of memory, and then rewrites one step of each sequence. */
#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/reductions.h"
#include "cpu/score_kernels.h"

enum { BATCH = 32 * BSW_TILE_ENTRIES, SIDE_BY_SIDE = 8 };

static void copy_rewards(void *shared, int64_t first, int64_t end) {
    const bsw_entries *rewards = shared;
    const unsigned mode = enter_float_mode(false);
    bsw_entry_tile tile;
    for (; first < end; first += tile.count) {
        bsw_open_entries(&tile, rewards, first, end);
        bsw_score_kernels()->copy(&tile);
        deliver_entries(&tile, rewards);
    }
    leave_float_mode(mode);
}

/* Moves `end` back over whole cache lines' worth of zeros. */
static int64_t skip_padding(const uint8_t *mask, int64_t start, int64_t end) {
    enum { WORDS = 8, STRETCH = WORDS * sizeof(uint64_t) };
    for (; end - start >= STRETCH; end -= STRETCH) {
        uint64_t any = 0;
        for (int at = 0; at < STRETCH; at += sizeof any) {
            uint64_t word;
            memcpy(&word, mask + end - STRETCH + at, sizeof word);
            any |= word;
        }
        if (any) break;
    }
    return end;
}

/* Below span.start if there is none. */
static int64_t last_unmasked(const bsw_lines *mask, bsw_span span) {
    if (!mask->first.data) return span.end - 1;
    const int type = mask->first.type;
    const int64_t stride = mask->step_stride;
    const void *line =
        (const char *)mask->first.data + step_offset(mask, span.line, 0) * type_size(type);
    if (type_size(type) > 1) {
        while (span.end > span.start && read_element(type, line, (span.end - 1) * stride) == 0)
            span.end--;
        return span.end - 1;
    }
    if (stride == 1) span.end = skip_padding(line, span.start, span.end);
    while (span.end > span.start && !((const uint8_t *)line)[(span.end - 1) * stride])
        span.end--;
    return span.end - 1;
}

/* For sequences whose mask bytes are neighbours, which one load reads at each step. */
static void score_side_by_side(const bsw_score_job *job, int64_t first) {
    const uint8_t *mask = (const uint8_t *)job->mask.first.data + first;
    lanes waiting = first_lanes(SIDE_BY_SIDE);
    for (int64_t step = job->steps - 1; step >= 0 && waiting; step--) {
        const lanes found = eight_flags(mask + step * job->mask.step_stride) & waiting;
        for (int lane = 0; found >> lane; lane++) {
            if (found >> lane & 1) write_scored_step(job, first + lane, first + lane, step);
        }
        waiting &= ~found;
    }
}

static void score_sequences(void *shared, int64_t first, int64_t end) {
    const bsw_score_job *job = shared;
    const unsigned mode = enter_float_mode(false);
    const bsw_flat *mask = &job->mask.first;
    if (mask->data && type_size(mask->type) == 1 && is_packed(mask) && !job->offsets.data) {
        for (; first + SIDE_BY_SIDE <= end; first += SIDE_BY_SIDE)
            score_side_by_side(job, first);
    }
    for (int64_t sequence = first; sequence < end; sequence++) {
        const bsw_span span = span_of(job, sequence);
        const int64_t step = last_unmasked(&job->mask, span);
        if (step >= span.start) write_scored_step(job, sequence, span.line, step);
    }
    leave_float_mode(mode);
}

void bsw_cpu_add_scores(const bsw_entries *rewards, const bsw_score_job *job, int64_t threads) {
    bsw_run_tasks(copy_rewards, (void *)rewards, rewards->count, BATCH,
                  bsw_threads_for(rewards->count / 2, threads));
    /* A sequence costs about as much as 8 steps of a sweep, and a masked step an eighth of one. */
    const int64_t work = job->sequences * 8 + (job->mask.first.data ? rewards->count / 8 : 0);
    const int64_t batch = divide_up(divide_up(job->sequences, 256), SIDE_BY_SIDE) * SIDE_BY_SIDE;
    bsw_run_tasks(score_sequences, (void *)job, job->sequences, batch,
                  bsw_threads_for(work, threads));
}
