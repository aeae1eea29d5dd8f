/* Shares a job out over the card in tiles, and prepares the scratch in which they meet. */
#ifndef BSW_CUDA_TILES_CUH
#define BSW_CUDA_TILES_CUH

#include "cuda/chain.cuh"
#include "cuda/ends.cuh"
#include "cuda/launch.cuh"
#include "cuda/planes.cuh"
#include "cuda/sizes.h"

namespace {

/* Side by side, a walked tile is a warp wide. A chained one is half that, and so twice as deep,
 * which halves its records and leaves two threads of a line in each warp to read them. */
constexpr int WALKED_WIDTH_LOG = WARP_LOG, CHAINED_WIDTH_LOG = WARP_LOG - 1;

inline int log_up(int64_t count, int most) {
    int log = 0;
    while (log < most && ((int64_t)1 << log) < count)
        log++;
    return log;
}

inline void cut_tiles(Grid *grid, int depth_log) {
    const int64_t runs = divide_up(grid->steps, RUN);
    grid->depth_log = log_up(runs, depth_log);
    grid->apart_log = grid->time_major ? THREADS_LOG - grid->depth_log : 0;
    grid->part_log = (int)larger(smaller(grid->depth_log, WARP_LOG - grid->apart_log), 0);
    grid->groups = (unsigned)smaller(divide_up(grid->lines, grid->width()), UINT32_MAX);
    grid->tiles = (unsigned)smaller(divide_up(runs, grid->depth()), UINT32_MAX);
}

/* Returns whether each tile needs a block of its own to keep the card busy. */
inline bool share_out(Grid *grid, const bsw_job *job) {
    const bsw_operand &in = job->operand[SLOT_REWARDS];
    const bsw_operand &out = job->operand[SLOT_OUT];
    grid->time_major =
        grid->sequences > 1 && magnitude(in.sequence_stride) + magnitude(out.sequence_stride) <
                                   magnitude(in.step_stride) + magnitude(out.step_stride);
    cut_tiles(grid,
              grid->time_major ? THREADS_LOG - log_up(grid->lines, WALKED_WIDTH_LOG) : THREADS_LOG);
    if (grid->tiles <= 2 || grid->groups >= ENOUGH_BLOCKS) return false;
    if (grid->time_major) cut_tiles(grid, THREADS_LOG - log_up(grid->lines, CHAINED_WIDTH_LOG));
    return grid->tiles > 2;
}

inline void point_at(Grid *grid, const Planes &planes) {
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        grid->operand[slot] = {planes.operand[slot], planes.stride[slot]};
}

inline Grid grid_of(const bsw_job *job) {
    Grid grid = {};
    grid.offsets = job->offsets;
    grid.limits = job->limits;
    grid.steps = job->steps;
    grid.sequences = job->sequences;
    grid.lines = job->sequences * planes_of(job).count;
    if (share_out(&grid, job)) grid.records = grid.tiles + grid.tiles / ((1U << grid.part_log) - 1);
    return grid;
}

inline int64_t blocks_of(const Grid &grid) {
    return (int64_t)grid.groups * (grid.chain ? grid.tiles : 1);
}

/* Points the grid at each launch's planes in turn, and calls `enqueue(stream)`. */
template <class Enqueue>
bsw_status launch_tiles(const bsw_job *job, Grid *grid, int64_t chain_words,
                        const bsw_context *context, Enqueue enqueue) {
    const bool packed = job->offsets.data && job->offsets.count > 1 && job->steps;
    const size_t scratch_size =
        (size_t)(chain_words + (packed ? divide_up(job->steps, 64) : 0)) * sizeof(uint64_t);
    return launch(context, scratch_size, [&](cudaStream_t stream) {
        uint64_t *scratch = (uint64_t *)context->scratch;
        grid->chain = chain_words ? scratch : nullptr;
        grid->packed_ends = packed ? (unsigned *)(scratch + chain_words) : nullptr;
        Planes planes = planes_of(job);
        return for_each_launch(job, &planes, [&] {
            point_at(grid, planes);
            cudaError_t error = cudaSuccess;
            if (scratch_size)
                error = cudaMemsetAsync(scratch, (int)(UNWRITTEN & 0xff), scratch_size, stream);
            if (packed && !error)
                error = enqueue_kernel(mark_packed_ends, divide_up(job->offsets.count, THREADS),
                                       THREADS, stream, *grid);
            return error ? error : enqueue(stream);
        });
    });
}

} // namespace

#endif
