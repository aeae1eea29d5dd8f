/* Masks that no n-step window has to skip. */
#include "cpu/lanes.h"
#include "cpu/nstep.h"
#include "cpu/nstep_kernels.h"

enum { STRIP_WORDS = 64, STRIP = STRIP_WORDS * BSW_WORD };

/* `count` sequences from `first`, in one plane. */
typedef struct {
    const bsw_operand *operand;
    int64_t first, count, words;
} flag_strip;

static int64_t count_strips(const bsw_job *job) {
    return job->planes * divide_up(job->sequences, STRIP);
}

static flag_strip strip_at(const bsw_job *job, int64_t index, bsw_operand *scratch) {
    const int64_t first = index / job->planes * STRIP;
    const int64_t count = smaller(STRIP, job->sequences - first);
    return (flag_strip){bsw_plane(job, index % job->planes, scratch), first, count,
                        divide_up(count, BSW_WORD)};
}

/* Leaves `bits` as they are if there are no such flags. */
static void read_row(const flag_strip *strip, bsw_slot slot, int64_t step, uint64_t *bits) {
    const bsw_operand *flags = &strip->operand[slot];
    if (!flags->type) return;
    const bsw_patch row = {address_at(flags, strip->first, step),
                           flags->type,
                           1,
                           0,
                           strip->count,
                           flags->sequence_stride};
    bsw_convert_kernels()->pack_flags(&row, bits);
}

static bool strip_meets_mask(const flag_strip *strip, int64_t steps) {
    uint64_t live[STRIP_WORDS] = {0};
    uint64_t terminated[STRIP_WORDS] = {0};
    uint64_t truncated[STRIP_WORDS] = {0};
    uint64_t went_on[STRIP_WORDS] = {0};
    uint64_t meetings = 0;
    for (int64_t step = 0; step < steps && !meetings; step++) {
        read_row(strip, SLOT_MASK, step, live);
        read_row(strip, SLOT_TERMINATED, step, terminated);
        read_row(strip, SLOT_TRUNCATED, step, truncated);
        for (int64_t word = 0; word < strip->words; word++) {
            meetings |= went_on[word] & ~live[word];
            went_on[word] = live[word] & ~(terminated[word] | truncated[word]);
        }
    }
    return meetings;
}

bool bsw_no_window_meets_mask(const bsw_job *job) {
    bsw_operand scratch[SLOT_COUNT];
    for (int64_t index = 0; index < count_strips(job); index++) {
        const flag_strip strip = strip_at(job, index, scratch);
        if (strip_meets_mask(&strip, job->steps)) return false;
    }
    return true;
}

static void clear_row(const flag_strip *strip, int64_t step, bool transitions) {
    const bsw_operand *operand = strip->operand;
    uint64_t live[STRIP_WORDS] = {0};
    read_row(strip, SLOT_MASK, step, live);
    for (int64_t word = 0; word < strip->words; word++) {
        for (uint64_t masked = ~live[word]; masked; masked &= masked - 1) {
            const int64_t column = word * BSW_WORD + lowest_bit(masked);
            if (column >= strip->count) return;
            const int64_t sequence = strip->first + column;
            write_result(operand[SLOT_OUT].type, address_at(&operand[SLOT_OUT], sequence, step), 0,
                         0);
            if (!transitions) continue;
            write_result(operand[SLOT_OUT_2].type, address_at(&operand[SLOT_OUT_2], sequence, step),
                         0, 0);
            *(int64_t *)address_at(&operand[SLOT_LAST], sequence, step) = -1;
        }
    }
}

void bsw_clear_masked_windows(const bsw_job *job, const bsw_nstep *nstep) {
    bsw_operand scratch[SLOT_COUNT];
    for (int64_t index = 0; index < count_strips(job); index++) {
        const flag_strip strip = strip_at(job, index, scratch);
        for (int64_t step = 0; step < job->steps; step++)
            clear_row(&strip, step, nstep->transitions);
    }
}
