/* n-step windows on the CPU. Jobs are not empty; `threads` is as in cpu.h. */
#ifndef BSW_CPU_NSTEP_H
#define BSW_CPU_NSTEP_H

#include "core/nstep_job.h"

/* Fails, before it writes, only for want of memory. */
bsw_status bsw_nstep_windows(const bsw_job *job, const bsw_nstep *nstep,
                             const bsw_context *context);

/* Its faster ways for one gamma, where their buffers stay small. They know no ring, and only the
 * last, which fits where `along` does, knows a mask. For transitions, values are 0. */
bool bsw_nstep_fits_across(const bsw_job *job, int64_t n);
bool bsw_nstep_fits_along(int64_t n);
bsw_status bsw_nstep_across(const bsw_job *job, const bsw_nstep *nstep, const bsw_context *context);
bsw_status bsw_nstep_along(const bsw_job *job, const bsw_nstep *nstep, const bsw_context *context);
bsw_status bsw_nstep_masked(const bsw_job *job, const bsw_nstep *nstep, const bsw_context *context);

/* For time-major jobs. If no step that goes on is followed by a masked one, as after automatic
 * resets, the mask can be ignored, and its steps' results cleared afterwards. */
bool bsw_no_window_meets_mask(const bsw_job *job);
void bsw_clear_masked_windows(const bsw_job *job, const bsw_nstep *nstep);

static inline bsw_status lack_of_memory(const bsw_context *context, size_t size) {
    return BSW_FAIL(context, BSW_NO_MEMORY, "could not allocate %zu bytes for n-step sums", size);
}

/* That of `at`, or of one entry of `index`. */
static inline bsw_array batch_shape(const bsw_args *args) {
    if (args->index.type)
        return (bsw_array){.ndim = args->index.ndim - 1, .shape = args->index.shape + 1};
    return (bsw_array){.ndim = is_single(&args->at) ? 0 : args->at.ndim, .shape = args->at.shape};
}

/* Checks `at` or `index`, and the steps that its windows read. */
bsw_status bsw_check_samples(const bsw_call *call, const bsw_samples *samples);

/* Checks every step that the ring holds, slowly. It reads neither `at` nor the outputs. */
bsw_status bsw_check_held_steps(const bsw_call *call, const bsw_samples *samples);

void bsw_nstep_samples(const bsw_samples *samples, int64_t threads);

#endif
