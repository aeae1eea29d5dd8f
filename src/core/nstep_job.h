/* What the n-step calls hand to a back end. */
#ifndef BSW_CORE_NSTEP_JOB_H
#define BSW_CORE_NSTEP_JOB_H

#include "core/job.h"

/* The third output of nstep_transitions borrows a slot that n-step calls have no use for. */
#define SLOT_LAST SLOT_Q_VALUES

/* A step's position counts from `head`, and wraps at `steps`. The first `held` positions exist. */
typedef struct {
    int64_t n; /* at most `steps` */
    int64_t steps, head, held;
    bool transitions;
} bsw_nstep;

/* A head and a size that only a GPU can read. Without data, a bsw_nstep's own number stands. */
typedef struct {
    bsw_operand head, size;
} bsw_ring;

/* Nothing has checked them, so they are kept inside the buffer. */
BSW_INLINE bsw_nstep with_ring(bsw_nstep nstep, const bsw_ring *ring) {
    if (ring->head.data) {
        nstep.head = clamped(read_whole(ring->head.type, ring->head.data, 0), 0, nstep.steps - 1);
    }
    if (ring->size.data) {
        nstep.held = clamped(read_whole(ring->size.type, ring->size.data, 0), 0, nstep.steps);
    }
    return nstep;
}

enum {
    SAMPLED_REWARDS,
    SAMPLED_GAMMA,
    SAMPLED_TERMINATED,
    SAMPLED_TRUNCATED,
    SAMPLED_MASK,
    SAMPLED_INPUTS
};
enum { SAMPLE_ARRAYS = 4, SAMPLE_AXES = BSW_MAX_OUTER_AXES + 1 };

BSW_INLINE bsw_slot sampled_slot(int input) {
    return input == SAMPLED_REWARDS ? SLOT_REWARDS
           : input == SAMPLED_GAMMA ? SLOT_GAMMA
                                    : (bsw_slot)(SLOT_TERMINATED + input - SAMPLED_TERMINATED);
}

/* A call with `at` or `index`. Its axes are not folded, since `at` counts over them in C order. */
typedef struct {
    bsw_nstep nstep;
    bsw_operand operand[SLOT_COUNT];
    bsw_operand at; /* or index, whose step_stride leads from one axis's entries to the next's */
    bool by_axis;   /* it is index */
    bsw_offsets offsets;
    int64_t count, buffer_size; /* the samples, and the elements of rewards */
    int ndim, time_axis, batch_ndim;
    struct {
        int64_t length, stride[SAMPLED_INPUTS];
    } axis[SAMPLE_AXES];
    struct {
        int64_t length, stride[SAMPLE_ARRAYS]; /* of `at`, then of each output */
    } batch_axis[SAMPLE_AXES];
} bsw_samples;

#endif
