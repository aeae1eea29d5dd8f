/* For the drivers that take n-step windows along a line: a sequence, or several end to end. */
#ifndef BSW_CPU_NSTEP_LINES_H
#define BSW_CPU_NSTEP_LINES_H

#include "cpu/aligned.h"
#include "cpu/float_mode.h"
#include "cpu/nstep.h"
#include "cpu/nstep_kernels.h"
#include "cpu/vector.h"

#include "formulas/nstep.h"

#include <stdlib.h>

enum {
    SHORTEST_CHUNK = 1024, /* its rewards stay in L1 */
    LONGEST_CHUNK = 16384, /* and the longest window: a thread's buffers then take about 1 MB */
    WINDOWS_PER_CHUNK = 8  /* so that few steps are read twice */
};

/* The steps that are written at once. */
static inline int64_t chunk_for(int64_t n) {
    return clamped(WINDOWS_PER_CHUNK * n, SHORTEST_CHUNK, LONGEST_CHUNK);
}

/* The type in which the kernels see values and results. */
static inline bsw_type stretch_type(const bsw_operand *operand) {
    const bool narrow =
        operand[SLOT_OUT].type == BSW_FLOAT32 && fits_float32(following_values(operand).type);
    return narrow ? BSW_FLOAT32 : BSW_FLOAT64;
}

static inline bsw_patch patch_of(const bsw_operand *operand, int64_t line, int64_t first,
                                 int64_t count) {
    return (bsw_patch){
        address_at(operand, line, first), operand->type, 1, 0, count, operand->step_stride};
}

/* v+ of an episode's last step. `sequence` counts within the line. */
static inline double value_at_end(const bsw_operand *operand, int64_t line, int64_t sequence,
                                  int64_t last, step_flags flags) {
    const double following = operand[SLOT_NEXT_VALUES].type
                                 ? read_operand(&operand[SLOT_NEXT_VALUES], line, last)
                                 : read_operand(&operand[SLOT_BOOTSTRAP], line + sequence, 0);
    const bool has_own = flags.truncated && operand[SLOT_TRUNCATED_VALUES].type;
    return value_after_window(flags, following,
                              has_own ? read_operand(&operand[SLOT_TRUNCATED_VALUES], line, last)
                                      : following);
}

/* The last packed sequence ends with the line, even if the offsets changed after their check. */
static inline int64_t sequence_end(const bsw_job *job, int64_t sequence) {
    if (!job->offsets.data) return (sequence + 1) * job->steps;
    return sequence + 1 < job->offsets.count ? packed_start(&job->offsets, sequence + 1)
                                             : job->steps;
}

/* The discounts after 0 to n steps, and then again if the last is terminated. */
static inline void list_discounts(double *discounts, double gamma, int64_t n) {
    const unsigned mode = enter_float_mode(true);
    terms window = {0, 1};
    for (int64_t steps = 0; steps <= n; steps++, window.weight *= gamma) {
        discounts[steps] = window_discount(window, (step_flags){.terminated = 0});
        discounts[n + 1 + steps] = window_discount(window, (step_flags){.terminated = 1});
    }
    leave_float_mode(mode);
}

/* In bytes, for a bsw_stretch. */
static inline int64_t stretch_room(int64_t n) {
    return divide_up(n + BSW_NSTEP_PADDING, 8) * 16 * (int64_t)sizeof(double);
}

typedef struct {
    void *block;       /* to be freed */
    char *rooms;       /* for the threads' buffers, on a cache line */
    double *discounts; /* from list_discounts; NULL unless for transitions */
} line_memory;

static inline bsw_status allocate_rooms(line_memory *memory, const bsw_job *job,
                                        const bsw_nstep *nstep, int64_t bytes,
                                        const bsw_context *context) {
    const int64_t discounts = nstep->transitions ? 2 * (nstep->n + 1) : 0;
    const size_t size = (size_t)bytes + (size_t)discounts * sizeof(double);
    memory->block = malloc(size + BSW_CACHE_LINE);
    if (!memory->block) return lack_of_memory(context, size);
    memory->rooms = first_cache_line(memory->block);
    memory->discounts = discounts ? (double *)(memory->rooms + bytes) : NULL;
    if (discounts) list_discounts(memory->discounts, job->operand[SLOT_GAMMA].number, nstep->n);
    return BSW_OK;
}

#endif
