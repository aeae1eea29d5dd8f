/* A thread walks the gradient of one sequence, by the CPU's own code. */
#include "cuda/cuda.h"

#include "cuda/launch.cuh"
#include "cuda/planes.cuh"
#include "cuda/real.cuh"

#include "walks/gradient_walk.h"

namespace {

constexpr int BLOCK_THREADS = 64;

struct Walks {
    Planes planes;
    bsw_offsets offsets;
    gradient_kind kind;
    int64_t steps, sequences; /* in a plane */
};

__global__ void walk_sequences(const __grid_constant__ Walks walks) {
    const int64_t index = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    const int64_t plane = index / walks.sequences;
    if (plane >= walks.planes.count) return;
    bsw_operand operand[SLOT_COUNT];
    BSW_UNROLL for (int slot = 0; slot < SLOT_COUNT; slot++) {
        operand[slot] = walks.planes.operand[slot];
        if (operand[slot].data)
            operand[slot].data = element_address(&operand[slot], plane * walks.planes.stride[slot]);
    }
    walk_sequence(walks.kind, operand, &walks.offsets, walks.steps, index % walks.sequences);
}

} // namespace

bsw_status bsw_cuda_gradient(const bsw_job *job, bsw_formula formula, bsw_input wrt,
                             const bsw_context *context) {
    Walks walks = {planes_of(job),
                   job->offsets,
                   {formula, wrt, false},
                   job->steps,
                   job->offsets.data ? job->offsets.count : job->sequences};
    return launch(context, 0, [&](cudaStream_t stream) {
        if (!walks.sequences) return cudaSuccess;
        return for_each_launch(job, &walks.planes, [&] {
            return enqueue_kernel(walk_sequences,
                                  divide_up(walks.planes.count * walks.sequences, BLOCK_THREADS),
                                  BLOCK_THREADS, stream, walks);
        });
    });
}
