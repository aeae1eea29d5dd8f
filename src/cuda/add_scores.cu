/* One kernel copies the rewards in the order of memory. A second finds the last unmasked step of
 * each sequence and rewrites it. */
#include "cuda/teams.cuh"

namespace {

constexpr int COPIED_BY_BLOCK = BLOCK * IN_FLIGHT * 2;

template <bool PLAIN>
__global__ void __launch_bounds__(BLOCK) copy_rewards(const __grid_constant__ bsw_entries rewards) {
    const int64_t first = (int64_t)blockIdx.x * COPIED_BY_BLOCK;
    visit_entries<PLAIN>(rewards, first + threadIdx.x,
                         smaller(first + COPIED_BY_BLOCK, rewards.count), BLOCK,
                         [&](int64_t index, double reward, bool unmasked) {
                             write_data<PLAIN>(rewards.out, index, unmasked ? reward : 0);
                         });
}

/* A block is `width` sequences by `depth` threads that search each. */
struct Search {
    bsw_score_job job;
    int width, depth;
    bool time_major;
};

/* One past the last unmasked of the steps last, last - apart, ... from `start` on; 0 if none. */
template <class IsUnmasked>
DEVICE int64_t search_back(int64_t start, int64_t last, int apart, IsUnmasked is_unmasked) {
    for (; last >= start; last -= IN_FLIGHT * apart) {
        int64_t end = 0;
        BSW_UNROLL for (int k = IN_FLIGHT - 1; k >= 0; k--) {
            const int64_t step = last - k * apart >= start ? last - k * apart : last;
            if (is_unmasked(step) && step >= end) end = step + 1;
        }
        if (end) return end;
    }
    return 0;
}

DEVICE int64_t search_mask(const bsw_lines &mask, const bsw_span &span, int deep, int depth) {
    if (span.end <= span.start) return 0;
    if (!mask.first.data) return span.end;
    const int64_t line = step_offset(&mask, span.line, 0);
    const int64_t last = span.end - 1 - deep;
    if (type_size(mask.first.type) == 1) {
        return search_back(span.start, last, depth, [&](int64_t step) {
            return __ldg((const uint8_t *)mask.first.data + line + step * mask.step_stride) != 0;
        });
    }
    return search_back(span.start, last, depth, [&](int64_t step) {
        return read_element(mask.first.type, mask.first.data, line + step * mask.step_stride) != 0;
    });
}

__global__ void __launch_bounds__(BLOCK) score_sequences(const __grid_constant__ Search search) {
    SHARED(found_end, unsigned long long[BLOCK]);
    const bsw_score_job &job = search.job;
    const int thread = (int)threadIdx.x;
    const int across = search.time_major ? thread % search.width : thread / search.depth;
    const int deep = search.time_major ? thread / search.width : thread % search.depth;
    const int64_t sequence = (int64_t)blockIdx.x * search.width + across;
    found_end[thread] = 0;
    __syncthreads();
    bsw_span span = {0, 0, 0};
    if (sequence < job.sequences) span = span_of(&job, sequence);
    const int64_t end = search_mask(job.mask, span, deep, search.depth);
    if (end) atomicMax(&found_end[across], (unsigned long long)end);
    __syncthreads();
    if (deep == 0 && found_end[across])
        write_scored_step(&job, sequence, span.line, (int64_t)found_end[across] - 1);
}

Search search_of(const bsw_score_job &job) {
    constexpr int TIME_MAJOR_DEPTH_LOG = 3; /* leaves a warp's width of sequences */
    const bsw_flat &lines = job.mask.first;
    const bool time_major = lines.axis[0].length >= WARP_THREADS &&
                            magnitude(lines.axis[0].stride) < magnitude(job.mask.step_stride);
    const int64_t length = job.offsets.data ? job.steps / job.sequences : job.steps;
    int depth_log = lines.data ? team_log_for(length, IN_FLIGHT * 2) : 0;
    if (time_major && depth_log > TIME_MAJOR_DEPTH_LOG) depth_log = TIME_MAJOR_DEPTH_LOG;
    return {job, BLOCK >> depth_log, 1 << depth_log, time_major};
}

} // namespace

bsw_status bsw_cuda_add_scores(const bsw_entries *rewards, const bsw_score_job *job,
                               const bsw_context *context) {
    return launch(context, 0, [&](cudaStream_t stream) {
        const cudaError_t error =
            enqueue_kernel(is_plain(*rewards) ? copy_rewards<true> : copy_rewards<false>,
                           divide_up(rewards->count, COPIED_BY_BLOCK), BLOCK, stream, *rewards);
        if (error != cudaSuccess || job->sequences == 0) return error;
        const Search search = search_of(*job);
        return enqueue_kernel(score_sequences, divide_up(job->sequences, search.width), BLOCK,
                              stream, search);
    });
}
