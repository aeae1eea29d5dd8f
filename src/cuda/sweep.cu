/* Shares a job out over the card, and launches its sweep. */
#include "cuda/cuda.h"
#include "cuda/launch.cuh"
#include "cuda/sweep.cuh"

#include <float.h>

namespace {

/* Side by side, a walked tile is a warp wide. A chained one is half that, and so twice as deep,
 * which halves its records and leaves two threads of a line in each warp to read them. */
constexpr int WALKED_WIDTH_LOG = WARP_LOG, CHAINED_WIDTH_LOG = WARP_LOG - 1;

int log_up(int64_t count, int most) {
    int log = 0;
    while (log < most && ((int64_t)1 << log) < count)
        log++;
    return log;
}

void cut_tiles(Grid *grid, int depth_log) {
    const int64_t runs = divide_up(grid->steps, RUN);
    grid->depth_log = log_up(runs, depth_log);
    grid->apart_log = grid->time_major ? THREADS_LOG - grid->depth_log : 0;
    grid->part_log = (int)larger(smaller(grid->depth_log, WARP_LOG - grid->apart_log), 0);
    grid->groups = (unsigned)smaller(divide_up(grid->lines, grid->width()), UINT32_MAX);
    grid->tiles = (unsigned)smaller(divide_up(runs, grid->depth()), UINT32_MAX);
}

/* Returns whether each tile needs a block of its own to keep the card busy. */
bool share_out(Grid *grid) {
    const Operand &in = grid->operand[SLOT_REWARDS];
    const Operand &out = grid->operand[SLOT_OUT];
    grid->time_major =
        grid->sequences > 1 && magnitude(in.sequence_stride) + magnitude(out.sequence_stride) <
                                   magnitude(in.step_stride) + magnitude(out.step_stride);
    cut_tiles(grid,
              grid->time_major ? THREADS_LOG - log_up(grid->lines, WALKED_WIDTH_LOG) : THREADS_LOG);
    if (grid->tiles <= 2 || grid->groups >= ENOUGH_BLOCKS) return false;
    if (grid->time_major) cut_tiles(grid, THREADS_LOG - log_up(grid->lines, CHAINED_WIDTH_LOG));
    return grid->tiles > 2;
}

/* The kernel walks the first outer axis, and the host any others. */
void point_at_planes(Grid *grid, const bsw_job *job, int64_t first_plane) {
    bsw_operand scratch[SLOT_COUNT];
    const bsw_operand *operand = bsw_plane(job, first_plane, scratch);
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        (bsw_operand &)grid->operand[slot] = operand[slot];
        grid->operand[slot].plane_stride = job->outer_count ? job->outer[0].stride[slot] : 0;
    }
}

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
    const int64_t planes_at_once = job->outer_count ? job->outer[0].length : 1;
    Grid grid;
    grid.offsets = job->offsets;
    grid.limits = job->limits;
    grid.steps = job->steps;
    grid.sequences = job->sequences;
    grid.lines = job->sequences * planes_at_once;
    grid.prefetches = late_slots<Kind>(job);
    point_at_planes(&grid, job, 0);
    const bool chained = share_out(&grid);
    grid.records = chained ? grid.tiles + grid.tiles / ((1U << grid.part_log) - 1) : 0;
    grid.reads_ahead = grid.width() == 1 ? contiguous_inputs(job) : 0;
    const int64_t chain_words = Chain<typename Kind::Span>::words(grid) +
                                (job->operand[SLOT_MASK].type ? Chain<Successor>::words(grid) : 0);
    const bool packed = job->offsets.data && job->offsets.count > 1;
    const size_t scratch_size =
        (size_t)(chain_words + (packed ? divide_up(job->steps, 64) : 0)) * sizeof(uint64_t);
    uint64_t *scratch = context->scratch_needed ? nullptr : (uint64_t *)context->scratch;
    grid.chain = chained ? scratch : nullptr;
    grid.packed_ends = packed && scratch ? (unsigned *)(scratch + chain_words) : nullptr;

    return launch(context, scratch_size, [&](cudaStream_t stream) {
        cudaError_t error = cudaSuccess;
        for (int64_t plane = 0; plane < job->planes && !error; plane += planes_at_once) {
            if (plane) point_at_planes(&grid, job, plane);
            if (scratch_size)
                error = cudaMemsetAsync(scratch, (int)(UNWRITTEN & 0xff), scratch_size, stream);
            if (packed && !error)
                error = enqueue_kernel(mark_packed_ends, divide_up(job->offsets.count, THREADS),
                                       THREADS, stream, grid);
            if (!error)
                error = enqueue_kernel(kernels[formula],
                                       (int64_t)grid.groups * (chained ? grid.tiles : 1), THREADS,
                                       stream, grid);
        }
        return error;
    });
}

} // namespace

bsw_status bsw_cuda_sweep(const bsw_job *job, bsw_formula formula, const bsw_context *context) {
    if (!is_common(job)) return sweep_as<General>(job, formula, context);
    return job->operand[SLOT_MASK].type ? sweep_as<Common<true>>(job, formula, context)
                                        : sweep_as<Common<false>>(job, formula, context);
}
