/* Where sequences end, and their bootstraps. Offsets are unchecked: whatever they hold, they only
 * ever select among steps and sequences that exist. */
#ifndef BSW_CUDA_ENDS_CUH
#define BSW_CUDA_ENDS_CUH

#include "cuda/access.cuh"

namespace {

/* Runs before the sweep, on bits that are all set. */
__global__ void mark_packed_ends(const __grid_constant__ Grid grid) {
    const int64_t sequence = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (sequence >= grid.offsets.count) return;
    const uint64_t last = (uint64_t)packed_start(&grid.offsets, sequence + 1) - 1;
    if (last < (uint64_t)grid.steps) atomicAnd(&grid.packed_ends[last / 32], ~(1U << last % 32));
}

/* The bits of packed_ends for a run, not yet looked at, so that the load need not be waited for. */
DEVICE unsigned load_packed_ends(const Grid &grid, const Run &run) {
    static_assert(RUN == 8, "a run's bits are one byte");
    return grid.packed_ends && run.count
               ? __ldg((const uint8_t *)grid.packed_ends + (run.step >> 3))
               : WHOLE_RUN;
}

/* A bit for each step of the run that is the last of its sequence. */
DEVICE unsigned last_steps(const Grid &grid, const Run &run, unsigned packed_ends) {
    const unsigned inner = packed_ends ^ WHOLE_RUN;
    return run.count && run.step + run.count == grid.steps ? inner | 1U << (run.count - 1) : inner;
}

/* That of the sequence which holds step k of the run. */
DEVICE double bootstrap_at(const Grid &grid, Run run, int k) {
    const Operand &bootstrap = grid.operand[SLOT_BOOTSTRAP];
    if (grid.offsets.data && bootstrap.data)
        run.sequence = packed_sequence_at(&grid.offsets, run.step + k);
    return read_one(bootstrap, run, 0);
}

} // namespace

#endif
