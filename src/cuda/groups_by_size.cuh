/* Groups of consecutive entries. A team measures a small group and writes it. A large group is cut
 * into parts with a block each, and takes three kernels: measure, join, write. */
#ifndef BSW_CUDA_GROUPS_BY_SIZE_CUH
#define BSW_CUDA_GROUPS_BY_SIZE_CUH

#include "cuda/teams.cuh"
#include "walks/moments.h"

namespace {

/* It depends on the shape alone, not on the card, so the bits are the same on every run. */
struct Groups {
    bsw_entries entries;
    bsw_scaling scaling;
    int64_t count, size;
    int64_t parts, part_size; /* of each group */
    int team_log;
    moments *of_part, *of_group; /* the same memory if a group is one part */
    const moments *of_batch;     /* under BSW_SCALE_BATCH */
};

inline Groups groups_of(const bsw_group_job &job, int64_t size) {
    Groups groups = {job.entries, job.scaling, job.entries.count / size, size};
    groups.part_size = divide_up(size, LEAST_PART * MOST_PARTS) * LEAST_PART;
    groups.parts = divide_up(size, groups.part_size);
    groups.team_log = team_log_for(size, IN_FLIGHT * 2);
    return groups;
}

/* How many `moments` measure_groups stores. */
inline int64_t moments_kept(const Groups &groups) {
    return groups.count * (groups.parts > 1 ? groups.parts + 1 : 1);
}

inline void keep_moments_at(Groups *groups, moments *room) {
    groups->of_group = room;
    groups->of_part = groups->parts > 1 ? room + groups->count : room;
}

DEVICE moments join_team_moments(moments own, int team_log) {
    return join_team(own, team_log, [](moments a, moments b) { return join_moments(a, b); });
}

DEVICE double batch_std_of(const moments *of_batch, const bsw_scaling &scaling) {
    return of_batch ? standard_deviation(*of_batch, scaling.ddof) : 0;
}

/* A thread's entries are first, first + team, ... below `end`; none past the last group. */
struct Share {
    int64_t group, first, end;
};

DEVICE Share share_of(const Groups &groups) {
    const int64_t team = team_index(groups.team_log);
    const int64_t group = groups.parts > 1 ? team / groups.parts : team;
    if (group >= groups.count) return {0, 0, 0};
    const int64_t start = (team - group * groups.parts) * groups.part_size;
    return {group, group * groups.size + start + place_in_team(groups.team_log),
            group * groups.size + smaller(start + groups.part_size, groups.size)};
}

template <bool PLAIN> DEVICE moments measure_part(const Groups &groups, const Share &share) {
    sums total = {};
    visit_entries<PLAIN>(groups.entries, share.first, share.end, 1 << groups.team_log,
                         [&](int64_t, double x, bool unmasked) {
                             if (unmasked) add_entry(&total, x);
                         });
    return join_team_moments(moments_of(total), groups.team_log);
}

template <bool PLAIN>
__global__ void __launch_bounds__(BLOCK) measure_parts(const __grid_constant__ Groups groups) {
    const Share share = share_of(groups);
    const moments part = measure_part<PLAIN>(groups, share);
    if (share.end && place_in_team(groups.team_log) == 0)
        groups.of_part[team_index(groups.team_log)] = part;
}

/* A block for each group. */
__global__ void __launch_bounds__(BLOCK) join_parts(const __grid_constant__ Groups groups) {
    moments total = {};
    for (int64_t part = threadIdx.x; part < groups.parts; part += BLOCK)
        total = join_moments(total, groups.of_part[blockIdx.x * groups.parts + part]);
    total = join_team_moments(total, BLOCK_LOG);
    if (threadIdx.x == 0) groups.of_group[blockIdx.x] = total;
}

template <bool PLAIN>
__global__ void __launch_bounds__(BLOCK) write_parts(const __grid_constant__ Groups groups) {
    const Share share = share_of(groups);
    const moments group =
        groups.of_group ? groups.of_group[share.group] : measure_part<PLAIN>(groups, share);
    const standard by =
        standard_of(group, groups.scaling, batch_std_of(groups.of_batch, groups.scaling));
    visit_entries<PLAIN>(groups.entries, share.first, share.end, 1 << groups.team_log,
                         [&](int64_t index, double x, bool unmasked) {
                             write_data<PLAIN>(groups.entries.out, index,
                                               unmasked ? standardized(x, by) : 0);
                         });
}

inline cudaError_t enqueue_parts(void (*kernel)(Groups), const Groups &groups,
                                 cudaStream_t stream) {
    return enqueue_kernel(kernel, blocks_for(groups.count * groups.parts, groups.team_log), BLOCK,
                          stream, groups);
}

/* Fills groups.of_group. */
inline cudaError_t measure_groups(const Groups &groups, cudaStream_t stream) {
    const cudaError_t error = enqueue_parts(
        is_plain(groups.entries) ? measure_parts<true> : measure_parts<false>, groups, stream);
    if (error != cudaSuccess || groups.parts == 1) return error;
    return enqueue_kernel(join_parts, groups.count, BLOCK, stream, groups);
}

/* By groups.of_group, without which a group is one part. */
inline cudaError_t write_groups(const Groups &groups, cudaStream_t stream) {
    return enqueue_parts(is_plain(groups.entries) ? write_parts<true> : write_parts<false>, groups,
                         stream);
}

inline size_t scratch_by_size(const bsw_group_job &job) {
    const Groups groups = groups_of(job, job.size);
    return groups.parts > 1 ? (size_t)moments_kept(groups) * sizeof(moments) : 0;
}

inline cudaError_t standardize_by_size(const bsw_group_job &job, const moments *of_batch,
                                       void *scratch, cudaStream_t stream) {
    Groups groups = groups_of(job, job.size);
    groups.of_batch = of_batch;
    if (groups.parts > 1) {
        keep_moments_at(&groups, (moments *)scratch);
        const cudaError_t error = measure_groups(groups, stream);
        if (error != cudaSuccess) return error;
    }
    return write_groups(groups, stream);
}

} // namespace

#endif
