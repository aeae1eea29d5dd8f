#include "audit/steps.h"

#include "core/os/machine.h"
#include "cpu/kernels.h"

#include <stdlib.h>

enum { TILE = 32 }; /* steps and sequences that are transposed at once */

/* Faults on small pages were half the time of an audit that finds nothing. */
void *bsw_allocate_steps(int64_t bytes) {
    char *memory = malloc((size_t)bytes + 1);
    bsw_prefer_huge_pages(memory, (size_t)bytes);
    return memory;
}

BSW_INLINE void transpose_tile(const void *from, bsw_type type, const bsw_patch *shape, void *to,
                               int64_t pitch) {
    const int64_t size = type_size(type);
    for (int64_t column = 0; column < shape->columns; column++) {
        for (int64_t row = 0; row < shape->rows; row++) {
            memcpy((char *)to + (column * pitch + row) * size,
                   (const char *)from + (row * shape->columns + column) * size, (size_t)size);
        }
    }
}

static void copy_plane(const bsw_operand *from, int64_t sequences, int64_t steps, bsw_type type,
                       char *to) {
    const bsw_convert_table *kernels = bsw_convert_kernels();
    if (sequences == 1 || magnitude(from->step_stride) <= magnitude(from->sequence_stride) ||
        !from->sequence_stride) {
        const bsw_patch all = {(void *)from->data,    from->type, sequences,
                               from->sequence_stride, steps,      from->step_stride};
        kernels->gather(&all, to, type);
        return;
    }
    double tile[TILE * TILE];
    for (int64_t sequence = 0; sequence < sequences; sequence += TILE) {
        for (int64_t t = 0; t < steps; t += TILE) {
            const int64_t first = sequence * from->sequence_stride + t * from->step_stride;
            const bsw_patch patch = {(void *)element_address(from, first),
                                     from->type,
                                     smaller(TILE, steps - t),
                                     from->step_stride,
                                     smaller(TILE, sequences - sequence),
                                     from->sequence_stride};
            kernels->gather(&patch, tile, type);
            char *corner = to + (sequence * steps + t) * type_size(type);
            if (type == BSW_BOOL) {
                transpose_tile(tile, BSW_BOOL, &patch, corner, steps);
            } else {
                transpose_tile(tile, BSW_FLOAT64, &patch, corner, steps);
            }
        }
    }
}

/* `lines` of `steps` each. Sets *failed if memory runs out. */
static void *copy_slot(const bsw_job *job, bsw_slot slot, int64_t lines, int64_t steps,
                       bool *failed) {
    const bsw_type type = IS_FLAG_SLOT(slot) ? BSW_BOOL : BSW_FLOAT64;
    const int64_t in_plane = job->offsets.data ? lines : job->sequences;
    char *copy = bsw_allocate_steps(lines * steps * type_size(type));
    *failed |= !copy;
    for (int64_t line = 0; copy && steps && line < lines; line += in_plane) {
        bsw_operand scratch[SLOT_COUNT];
        bsw_operand from = bsw_plane(job, line / in_plane, scratch)[slot];
        if (!from.data)
            from = (bsw_operand){.data = &job->operand[slot].number, .type = BSW_FLOAT64};
        copy_plane(&from, smaller(in_plane, lines - line), steps, type,
                   copy + line * steps * type_size(type));
    }
    return copy;
}

static const uint8_t *unless_all(const uint8_t *flags, int64_t count, uint8_t value) {
    if (!flags || memchr(flags, !value, (size_t)count)) return flags;
    free((void *)flags);
    return NULL;
}

static bool is_needed(const bsw_job *job, bsw_slot slot) {
    const int type = job->operand[slot].type;
    if (slot == SLOT_TRUNCATED_VALUES && !job->operand[SLOT_TRUNCATED].type) return false;
    return type && (type != BSW_SCALAR || (slot != SLOT_GAMMA && slot != SLOT_LAM));
}

bool bsw_load_audit_steps(audit_steps *steps, bsw_estimator estimator, int output,
                          const bsw_call *call, const bsw_array *result, int64_t most_sequences) {
    bsw_job job;
    bsw_fold(&job, call, &result, 1, ORDER_KEPT);
    const int64_t lines = smaller(job.sequences * job.planes, most_sequences);
    *steps =
        (audit_steps){.estimator = estimator == BSW_TD_TARGETS ? BSW_NSTEP_RETURNS : estimator,
                      .output = output,
                      .limits = job.limits,
                      .count = lines * job.steps,
                      .sequences = job.offsets.data ? job.offsets.count : lines,
                      .gamma = call->args->gamma.type == BSW_SCALAR ? call->args->gamma.number : 1,
                      .lam = call->args->lam.type == BSW_SCALAR ? call->args->lam.number : 1,
                      .n = estimator == BSW_TD_TARGETS ? 1 : call->args->n.number};
    int64_t *offsets = malloc((size_t)(steps->sequences + 1) * sizeof *offsets);
    bool failed = !offsets;
    for (int64_t index = 0; offsets && index <= steps->sequences; index++)
        offsets[index] = job.offsets.data ? packed_start(&job.offsets, index) : index * job.steps;
    steps->offsets = offsets;
    steps->bootstraps = copy_slot(&job, SLOT_BOOTSTRAP, steps->sequences, 1, &failed);
#define X(member, slot)                                                                            \
    if (is_needed(&job, slot)) steps->member = copy_slot(&job, slot, lines, job.steps, &failed);
    AUDIT_NUMBERS(X)
    AUDIT_FLAGS(X)
#undef X
    if (failed) return false;
    steps->terminated = unless_all(steps->terminated, steps->count, 0);
    steps->truncated = unless_all(steps->truncated, steps->count, 0);
    steps->mask = unless_all(steps->mask, steps->count, 1);
    steps->judged_end = steps->count;
    if (is_single(result)) {
        steps->judged_begin = live_from(steps, 0, steps->count);
        steps->judged_end = smaller(steps->judged_begin + 1, steps->count);
    }
    return true;
}

void bsw_free_audit_steps(audit_steps *steps) {
    free((void *)steps->offsets);
    free((void *)steps->bootstraps);
#define X(member, slot) free((void *)steps->member);
    AUDIT_NUMBERS(X)
    AUDIT_FLAGS(X)
#undef X
}

int64_t bsw_audit_sequence_at(const audit_steps *steps, int64_t t) {
    const bsw_offsets offsets = {
        .data = steps->offsets, .stride = 1, .count = steps->sequences, .type = BSW_INT64};
    return packed_sequence_at(&offsets, t);
}

bool bsw_is_constant(const audit_steps *steps, const double *numbers) {
    const int64_t first = live_from(steps, 0, steps->count);
    for (int64_t t = first + 1; numbers && t < steps->count; t++) {
        if (numbers[t] != numbers[first] && is_live(steps, t)) return false;
    }
    return true;
}

audit_steps bsw_audit_window(const audit_steps *steps, int64_t begin, int64_t end) {
    const int64_t first = bsw_audit_sequence_at(steps, begin);
    audit_steps window = *steps;
    window.count = end - begin;
    window.sequences = bsw_audit_sequence_at(steps, end - 1) + 1 - first;
    window.bootstraps += first;
    window.cut_after = steps->offsets[first + window.sequences] - end;
    window.judged_begin = larger(steps->judged_begin - begin, 0);
    window.judged_end = smaller(steps->judged_end, end) - begin;
#define X(member, slot)                                                                            \
    if (window.member) window.member += begin;
    AUDIT_NUMBERS(X)
    AUDIT_FLAGS(X)
#undef X
    int64_t *offsets = malloc((size_t)(window.sequences + 1) * sizeof *offsets);
    for (int64_t index = 0; offsets && index <= window.sequences; index++)
        offsets[index] = smaller(larger(steps->offsets[first + index], begin), end) - begin;
    window.offsets = offsets;
    return window;
}

static int64_t first_set(const uint8_t *flags, int64_t begin, int64_t end) {
    const uint8_t *found = flags ? memchr(flags + begin, 1, (size_t)(end - begin)) : NULL;
    return found ? found - flags : end;
}

/* In pieces, so that rare flags of one kind are not searched to the end for every episode. */
static int64_t end_of_episode(const audit_steps *s, int64_t t, int64_t end) {
    while (t < end) {
        const int64_t stop = smaller(t + 256, end);
        t = first_set(s->truncated, t, first_set(s->terminated, t, stop));
        if (t < stop && is_live(s, t++)) break;
    }
    return t;
}

bool bsw_next_run(const audit_steps *steps, run_kind kind, audit_run *run) {
    run->begin = run->end;
    if (run->begin == steps->count) return false;
    while (steps->offsets[run->sequence + 1] <= run->begin)
        run->sequence++;
    run->end = kind == RUN_OF_ALL ? steps->count : steps->offsets[run->sequence + 1];
    if (kind == RUN_OF_EPISODE) run->end = end_of_episode(steps, run->begin, run->end);
    return true;
}
