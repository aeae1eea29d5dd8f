/* Chooses the kernel for a sweep, and launches it. */
#include "cuda/cuda.h"
#include "cuda/sweep.cuh"
#include "cuda/tiles.cuh"

#include <float.h>

namespace {

bool is_in_float32_range(const bsw_operand &operand) {
    return operand.type != BSW_FLOAT64 && fabs(operand.number) <= FLT_MAX;
}

bool is_common(const bsw_job *job) {
    /* PlainSpan marks an end by a negative weight. */
    bool common = job->contracting && job->operand[SLOT_GAMMA].number >= 0 &&
                  !job->operand[SLOT_GAMMA].step_stride && !job->operand[SLOT_LAM].step_stride;
    /* Its weight may underflow, which is harmless only while these cannot make y huge. */
    common &= is_in_float32_range(job->operand[SLOT_BOOTSTRAP]) &&
              is_in_float32_range(job->operand[SLOT_TRUNCATED_VALUES]) &&
              job->limits.rho_max <= FLT_MAX && job->limits.pg_rho_max <= FLT_MAX;
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        if (!IS_PARAMETER_SLOT(slot) && !IS_FLAG_SLOT(slot))
            common &= fits_float32(job->operand[slot].type);
    }
    return common;
}

/* The kernel loads in the order of the slots, and converting a load waits for it. */
template <class Kind> unsigned late_slots(const bsw_job *job) {
    const int unconverted = Kind::STEADY ? BSW_FLOAT32 : BSW_FLOAT64;
    unsigned late = 0;
    bool has_waited = false;
    for (int slot = 0; slot < SLOT_OUT; slot++) {
        const bsw_operand &operand = job->operand[slot];
        if (!operand.step_stride || slot == SLOT_TRUNCATED_VALUES) continue;
        late |= (unsigned)(has_waited || IS_PARAMETER_SLOT(slot)) << slot;
        has_waited |= IS_FLAG_SLOT(slot) || operand.type != unconverted;
    }
    return late;
}

unsigned contiguous_inputs(const bsw_job *job) {
    unsigned slots = 0;
    for (int slot = 0; slot < SLOT_OUT; slot++) {
        slots |= (unsigned)(slot != SLOT_TRUNCATED_VALUES && job->operand[slot].step_stride == 1)
                 << slot;
    }
    return slots;
}

template <class Kind>
bsw_status sweep_as(const bsw_job *job, bsw_formula formula, const bsw_context *context) {
#define X(name, traits) sweep<FORMULA_##name, Kind>,
    void (*const kernels[])(Grid) = {BSW_FORMULAS(X)};
#undef X
    Grid grid = grid_of(job);
    grid.prefetches = late_slots<Kind>(job);
    grid.reads_ahead = grid.width() == 1 ? contiguous_inputs(job) : 0;
    const int64_t chain_words = Chain<typename Kind::Span>::words(grid) +
                                (job->operand[SLOT_MASK].type ? Chain<Successor>::words(grid) : 0);
    return launch_tiles(job, &grid, chain_words, context, [&](cudaStream_t stream) {
        return enqueue_kernel(kernels[formula], blocks_of(grid), THREADS, stream, grid);
    });
}

} // namespace

bsw_status bsw_cuda_sweep(const bsw_job *job, bsw_formula formula, const bsw_context *context) {
    if (!is_common(job)) return sweep_as<General>(job, formula, context);
    return job->operand[SLOT_MASK].type ? sweep_as<Common<true>>(job, formula, context)
                                        : sweep_as<Common<false>>(job, formula, context);
}
