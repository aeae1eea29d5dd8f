/* Launches the sweep of a gradient. */
#include "cuda/cuda.h"
#include "cuda/gradient.cuh"
#include "cuda/tiles.cuh"

namespace {

__host__ __device__ int64_t count_sequences(const Grid &grid) {
    return grid.offsets.data ? grid.offsets.count : grid.lines;
}

/* The sweep writes the bootstrap's gradient only for sequences with an unmasked step. */
__global__ void clear_bootstraps(const __grid_constant__ Grid grid) {
    const int64_t index = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (index >= count_sequences(grid)) return;
    const int64_t plane = grid.offsets.data ? 0 : index / grid.sequences;
    const Operand &out = grid.operand[SLOT_BOOTSTRAP];
    write_result(out.type, (void *)out.data,
                 first_index(out, {plane, index - plane * grid.sequences, 0, 1}), 0);
}

} // namespace

bsw_status bsw_cuda_gradient(const bsw_job *reversed, bsw_formula formula, bsw_input wrt,
                             const bsw_context *context) {
    GradientGrid grid = {grid_of(reversed), {formula, wrt, false}};
    const int64_t chain_words = Chain<ScaledSpan>::words(grid) +
                                (needs_neighbours(wrt) ? Chain<Predecessor>::words(grid) : 0);
    return launch_tiles(reversed, &grid, chain_words, context, [&](cudaStream_t stream) {
        if (wrt == BSW_INPUT_BOOTSTRAP) {
            const cudaError_t error = enqueue_kernel<Grid>(
                clear_bootstraps, divide_up(count_sequences(grid), THREADS), THREADS, stream, grid);
            if (error) return error;
        }
        return enqueue_kernel(sweep_gradient, blocks_of(grid), THREADS, stream, grid);
    });
}
