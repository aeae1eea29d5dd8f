/* Groups that are named by ids. Sorting brings each group's members together in a fixed order,
 * where atomic sums would round differently on each run. The thread of a group's first member then
 * measures it, taking a whole chunk at a time where the group is long. */
#ifndef BSW_CUDA_GROUPS_BY_ID_CUH
#define BSW_CUDA_GROUPS_BY_ID_CUH

#include "cuda/groups_by_size.cuh"
#include "cuda/sort_members.cuh"

namespace {

/* In the index of a masked member, which sorts after all others whatever id it had. */
constexpr int64_t MASKED = (int64_t)1 << 62;

struct Roster {
    bsw_group_job job;
    Member *members;
    moments *of_chunk; /* for each BLOCK members, if they are of one group */
    standard *by;      /* at the place of each group's first member */
    const moments *of_batch;
};

DEVICE bool is_member(const Roster &roster, int64_t at, int64_t id) {
    return at < roster.job.entries.count && roster.members[at].id == id &&
           roster.members[at].index < MASKED;
}

DEVICE double score_at(const Roster &roster, int64_t at) {
    return read_flat(&roster.job.entries.x, roster.members[at].index);
}

__global__ void __launch_bounds__(BLOCK) list_members(const __grid_constant__ Roster roster) {
    const int64_t index = team_index(0);
    if (index >= roster.job.entries.count) return;
    const bsw_flat &ids = roster.job.ids;
    roster.members[index] =
        read_flag<false>(roster.job.entries.mask, index)
            ? Member{read_whole(ids.type, ids.data, flat_offset(&ids, index)), index}
            : Member{INT64_MAX, index + MASKED};
}

__global__ void __launch_bounds__(BLOCK) measure_chunks(const __grid_constant__ Roster roster) {
    const int64_t first = (int64_t)blockIdx.x * BLOCK;
    if (!is_member(roster, first + BLOCK - 1, roster.members[first].id)) return;
    sums own = {};
    add_entry(&own, score_at(roster, first + threadIdx.x));
    const moments chunk = join_team_moments(moments_of(own), BLOCK_LOG);
    if (threadIdx.x == 0) roster.of_chunk[blockIdx.x] = chunk;
}

__global__ void __launch_bounds__(BLOCK) measure_members(const __grid_constant__ Roster roster) {
    const int64_t first = team_index(0);
    if (first >= roster.job.entries.count) return;
    const int64_t id = roster.members[first].id;
    if (!is_member(roster, first, id) || (first > 0 && roster.members[first - 1].id == id)) return;
    sums loose = {};
    moments chunks = {};
    for (int64_t at = first; is_member(roster, at, id);) {
        if (at % BLOCK == 0 && is_member(roster, at + BLOCK - 1, id)) {
            chunks = join_moments(chunks, roster.of_chunk[at / BLOCK]);
            at += BLOCK;
        } else {
            add_entry(&loose, score_at(roster, at));
            at++;
        }
    }
    roster.by[first] = standard_of(join_moments(moments_of(loose), chunks), roster.job.scaling,
                                   batch_std_of(roster.of_batch, roster.job.scaling));
}

/* Steps back in doubling strides and then halves them, so a small group costs few loads. */
DEVICE int64_t first_of_group(const Member *members, int64_t at) {
    const int64_t id = members[at].id;
    int64_t stride = 1;
    for (; stride <= at && members[at - stride].id == id; stride *= 2)
        at -= stride;
    for (stride /= 2; stride > 0; stride /= 2) {
        if (stride <= at && members[at - stride].id == id) at -= stride;
    }
    return at;
}

__global__ void __launch_bounds__(BLOCK) write_members(const __grid_constant__ Roster roster) {
    const int64_t at = team_index(0);
    if (at >= roster.job.entries.count) return;
    const int64_t index = roster.members[at].index;
    double result = 0;
    if (index < MASKED)
        result = standardized(score_at(roster, at), roster.by[first_of_group(roster.members, at)]);
    write_data<false>(roster.job.entries.out, index & (MASKED - 1), result);
}

inline cudaError_t sort_roster(const Roster &roster, cudaStream_t stream) {
    const int64_t count = roster.job.entries.count;
    const cudaError_t error =
        enqueue_kernel(list_members, blocks_for(count, 0), BLOCK, stream, roster);
    return error ? error : sort_members(roster.members, count, stream);
}

inline size_t scratch_by_id(const bsw_group_job &job) {
    const size_t count = (size_t)job.entries.count;
    return count * (sizeof(Member) + sizeof(standard)) + count / BLOCK * sizeof(moments);
}

inline cudaError_t standardize_by_id(const bsw_group_job &job, const moments *of_batch,
                                     void *scratch, cudaStream_t stream) {
    const int64_t count = job.entries.count;
    const int64_t chunks = count / BLOCK, blocks = divide_up(count, BLOCK);
    Roster roster = {job, (Member *)scratch};
    roster.of_chunk = (moments *)(roster.members + count);
    roster.by = (standard *)(roster.of_chunk + chunks);
    roster.of_batch = of_batch;
    cudaError_t error = sort_roster(roster, stream);
    if (!error && chunks) error = enqueue_kernel(measure_chunks, chunks, BLOCK, stream, roster);
    if (!error) error = enqueue_kernel(measure_members, blocks, BLOCK, stream, roster);
    if (!error) error = enqueue_kernel(write_members, blocks, BLOCK, stream, roster);
    return error;
}

} // namespace

#endif
