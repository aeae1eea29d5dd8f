/* Shares n-step windows out over the card. Threads never wait for each other, and the walk is the
 * CPU's own. */
#include "cuda/nstep.h"

#include "cuda/launch.cuh"
#include "cuda/planes.cuh"
#include "cuda/real.cuh"

#include "walks/nstep_sample.h"

namespace {

constexpr int BLOCK_THREADS = 128;
/* Up to this n, a thread sums one window, so that a warp reads consecutive elements. */
constexpr int LONGEST_DIRECT = 16;
/* Beyond it, a thread's windows share the steps between them. */
constexpr int RUN_STEPS = 16;
constexpr int LEAF_LOG = 7; /* keeps the tree to 0.42 bytes a step */

struct Windows {
    Planes planes;
    bsw_offsets offsets;
    bsw_nstep nstep; /* a size in `ring` leaves all steps held here, so the tree covers them */
    bsw_ring ring;
    nstep_tree tree;
    int64_t sequences; /* in a plane */
    int64_t lines;     /* the sequences of all planes */
    int64_t items;     /* threads to a line: for its steps, runs or nodes */
    int level;         /* of the tree, while it is built */
    bool time_major;
};

DEVICE int64_t thread_index() { return (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; }

/* Neighbouring threads take what lies together in memory. */
DEVICE nstep_line line_of_thread(const Windows &windows, bool common, int64_t *item) {
    const int64_t inner_count = windows.time_major ? windows.lines : windows.items;
    const int64_t outer = thread_index() / inner_count;
    const int64_t inner = thread_index() - outer * inner_count;
    const int64_t index = windows.time_major ? inner : outer;
    *item = windows.time_major ? outer : inner;
    const int64_t plane = windows.lines > windows.sequences ? index / windows.sequences : 0;
    const int64_t sequence = index - plane * windows.sequences;
    const nstep_tree *tree = windows.tree.levels ? &windows.tree : nullptr;
    const bsw_nstep nstep = with_ring(windows.nstep, &windows.ring);
    nstep_line line = {windows.planes.operand, {0}, nstep, tree, index, common, 0, 0};
    BSW_UNROLL for (int slot = 0; slot < SLOT_COUNT; slot++) {
        line.origin[slot] = plane * windows.planes.stride[slot] +
                            sequence * windows.planes.operand[slot].sequence_stride;
    }
    return line;
}

template <bool COMMON> __global__ void build_level(const __grid_constant__ Windows windows) {
    if (thread_index() >= windows.lines * windows.items) return;
    int64_t node;
    const nstep_line line = line_of_thread(windows, COMMON, &node);
    build_node(&line, windows.level, node);
}

template <bool COMMON, int STEPS>
__global__ void write_runs(const __grid_constant__ Windows windows) {
    if (thread_index() >= windows.lines * windows.items) return;
    int64_t item;
    nstep_line line = line_of_thread(windows, COMMON, &item);
    if constexpr (STEPS == 1) {
        write_window(&line, &windows.offsets, item);
    } else {
        nstep_start run[STEPS];
        write_windows(&line, &windows.offsets, item * STEPS,
                      smaller((item + 1) * STEPS, windows.nstep.steps), run, STEPS);
    }
}

struct Batch {
    bsw_samples samples;
    bsw_ring ring;
};

template <bool COMMON> __global__ void write_samples(const __grid_constant__ Batch batch) {
    const bsw_samples &samples = batch.samples;
    nstep_line line = sample_line(&samples, COMMON);
    line.nstep = with_ring(line.nstep, &batch.ring);
    if (thread_index() < samples.count) write_sample(&samples, line, thread_index());
}

cudaError_t enqueue_items(void (*kernel)(Windows), Windows *windows, int64_t items,
                          cudaStream_t stream) {
    windows->items = items;
    return enqueue_kernel(kernel, divide_up(windows->lines * items, BLOCK_THREADS), BLOCK_THREADS,
                          stream, *windows);
}

template <bool COMMON> cudaError_t enqueue_windows(Windows *windows, cudaStream_t stream) {
    const int64_t *level_start = windows->tree.level_start;
    for (int level = 0; level < windows->tree.levels; level++) {
        windows->level = level;
        const cudaError_t error = enqueue_items(
            build_level<COMMON>, windows, level_start[level + 1] - level_start[level], stream);
        if (error) return error;
    }
    const int64_t steps = windows->nstep.steps;
    if (windows->nstep.n <= LONGEST_DIRECT)
        return enqueue_items(write_runs<COMMON, 1>, windows, steps, stream);
    return enqueue_items(write_runs<COMMON, RUN_STEPS>, windows, divide_up(steps, RUN_STEPS),
                         stream);
}

/* Long windows and long masked stretches are crossed by the tree. Returns its bytes. */
size_t plan_skipping(Windows *windows, const bsw_job *job) {
    const int64_t farthest = job->operand[SLOT_MASK].type ? job->steps : windows->nstep.n;
    if (farthest <= 2 << LEAF_LOG) return 0;
    nstep_tree *tree = &windows->tree;
    const int64_t nodes = plan_tree(tree, windows->nstep.held, LEAF_LOG);
    while (tree->levels > 1 && farthest >> (LEAF_LOG + tree->levels * TREE_RADIX_LOG - 1) == 0)
        tree->levels--;
    tree->line_stride = windows->time_major ? 1 : nodes;
    tree->node_stride = windows->time_major ? windows->lines : 1;
    return (size_t)(nodes * windows->lines) * sizeof(nstep_span);
}

} // namespace

bsw_status bsw_cuda_nstep_windows(const bsw_job *job, const bsw_nstep *nstep, const bsw_ring *ring,
                                  const bsw_context *context) {
    Windows windows = {};
    windows.planes = planes_of(job);
    windows.offsets = job->offsets;
    windows.nstep = *nstep;
    windows.ring = *ring;
    windows.sequences = job->sequences;
    windows.lines = job->sequences * windows.planes.count;
    windows.time_major = job->time_major;
    windows.tree.nodes = (nstep_span *)context->scratch;
    const auto enqueue = is_common(job->operand) ? enqueue_windows<true> : enqueue_windows<false>;

    return launch(context, plan_skipping(&windows, job), [&](cudaStream_t stream) {
        return for_each_launch(job, &windows.planes, [&] { return enqueue(&windows, stream); });
    });
}

bsw_status bsw_cuda_nstep_samples(const bsw_samples *samples, const bsw_ring *ring,
                                  const bsw_context *context) {
    void (*const kernel)(Batch) =
        is_common(samples->operand) ? write_samples<true> : write_samples<false>;
    return launch(context, 0, [&](cudaStream_t stream) {
        return enqueue_kernel(kernel, divide_up(samples->count, BLOCK_THREADS), BLOCK_THREADS,
                              stream, Batch{*samples, *ring});
    });
}
