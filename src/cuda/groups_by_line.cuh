/* Groups that have weights, or that lie in several lines. A team of up to a warp takes one group in
 * one line. All lines have the same ids, so those are sorted once. */
#ifndef BSW_CUDA_GROUPS_BY_LINE_CUH
#define BSW_CUDA_GROUPS_BY_LINE_CUH

#include "cuda/groups_by_id.cuh"
#include "walks/weighing.h"

namespace {

constexpr int WARP_LOG = 5;

struct Lines {
    bsw_group_job job;
    const Member *members; /* of one line, sorted; or NULL with a size */
    int64_t teams_per_line, teams;
    int team_log;
    double *batch_std; /* of each line, under BSW_SCALE_BATCH */
};

/* With ids, each member has a team, and only that of a group's first member works. */
inline Lines lines_of(const bsw_group_job &job, int64_t size) {
    const int64_t count = job.entries.count / job.length;
    Lines lines = {job, nullptr, job.length / (size ? size : 1)};
    lines.job.size = size;
    lines.teams = count * lines.teams_per_line;
    const bool lines_fill_warps = (size ? job.width : count) >= WARP_THREADS;
    if (!lines_fill_warps)
        lines.team_log = (int)smaller(team_log_for(size ? size : job.length, IN_FLIGHT), WARP_LOG);
    return lines;
}

/* A thread's members are first, first + team, ... below `end`. */
struct LineShare {
    int64_t line, start; /* its number, and that of its first entry */
    int64_t first, end;
};

DEVICE int64_t end_of_group(const Member *members, int64_t first, int64_t count) {
    const int64_t id = members[first].id;
    if (first > 0 && members[first - 1].id == id) return first;
    int64_t end = count;
    while (end - first > 1) {
        const int64_t middle = first + (end - first) / 2;
        (members[middle].id == id ? first : end) = middle;
    }
    return end;
}

DEVICE LineShare line_share_of(const Lines &lines) {
    const bsw_group_job &job = lines.job;
    const int64_t team = team_index(lines.team_log);
    if (team >= lines.teams) return {0, 0, place_in_team(lines.team_log), 0};
    const int64_t column = team % job.width, plane = team / job.width / lines.teams_per_line;
    const int64_t first = team / job.width % lines.teams_per_line * (job.size ? job.size : 1);
    return {plane * job.width + column, plane * job.length * job.width + column,
            first + place_in_team(lines.team_log),
            job.size ? first + job.size : end_of_group(lines.members, first, job.length)};
}

/* Calls visit(index, unmasked, score, weight). */
template <class Visit>
DEVICE void visit_members(const Lines &lines, const LineShare &share, Visit visit) {
    const bsw_group_job &job = lines.job;
    for (int64_t at = share.first; at < share.end; at += 1 << lines.team_log) {
        const int64_t index = share.start + (job.size ? at : lines.members[at].index) * job.width;
        visit(index, read_flag<false>(job.entries.mask, index), read_flat(&job.entries.x, index),
              job.weights.type ? read_flat(&job.weights, index) : 1);
    }
}

__global__ void __launch_bounds__(BLOCK) measure_lines(const __grid_constant__ Lines lines) {
    const LineShare share = line_share_of(lines);
    sums total = {};
    visit_members(lines, share, [&](int64_t, bool unmasked, double score, double) {
        if (unmasked) add_entry(&total, score);
    });
    const moments line = join_team_moments(moments_of(total), lines.team_log);
    if (share.end && place_in_team(lines.team_log) == 0)
        lines.batch_std[share.line] = standard_deviation(line, lines.job.scaling.ddof);
}

__global__ void __launch_bounds__(BLOCK) write_lines(const __grid_constant__ Lines lines) {
    const LineShare share = line_share_of(lines);
    const bool team_is_idle = share.first - place_in_team(lines.team_log) >= share.end;
    if (team_is_idle && lines.team_log == WARP_LOG) return; /* shuffles need whole warps */
    const bsw_scaling &how = lines.job.scaling;
    sums total = {};
    weighing baseline = {};
    visit_members(lines, share, [&](int64_t, bool unmasked, double score, double weight) {
        if (!unmasked) return;
        add_entry(&total, score);
        baseline = with_member(baseline, score, weight);
    });
    baseline = join_team(baseline, lines.team_log,
                         [](weighing a, weighing b) { return join_weighings(a, b); });
    const moments group = join_team_moments(moments_of(total), lines.team_log);
    const double batch_std = lines.batch_std ? lines.batch_std[share.line] : 0;
    const double factor = standard_of(group, scaling_under_weights(how), batch_std).factor;
    visit_members(lines, share, [&](int64_t index, bool unmasked, double score, double weight) {
        write_data<false>(
            lines.job.entries.out, index,
            unmasked ? weighted_advantage(score, weight, baseline, factor, how.baseline) : 0);
    });
}

inline cudaError_t enqueue_lines(void (*kernel)(Lines), const Lines &lines, cudaStream_t stream) {
    return enqueue_kernel(kernel, blocks_for(lines.teams, lines.team_log), BLOCK, stream, lines);
}

inline cudaError_t sort_positions(const bsw_group_job &job, Member *members, cudaStream_t stream) {
    Roster roster = {job, members};
    roster.job.entries.count = job.length;
    roster.job.entries.mask.data = nullptr;
    return sort_roster(roster, stream);
}

inline bsw_status standardize_by_line(const bsw_group_job &job, const bsw_context *context) {
    const size_t sorted = job.size ? 0 : (size_t)job.length;
    const size_t batches =
        job.scaling.scale == BSW_SCALE_BATCH ? (size_t)(job.entries.count / job.length) : 0;
    const size_t bytes = sorted * sizeof(Member) + batches * sizeof(double);
    return launch(context, bytes, [&](cudaStream_t stream) {
        Member *members = (Member *)context->scratch;
        Lines whole = lines_of(job, job.length), lines = lines_of(job, job.size);
        lines.members = members;
        if (batches) whole.batch_std = lines.batch_std = (double *)(members + sorted);
        cudaError_t error = sorted ? sort_positions(job, members, stream) : cudaSuccess;
        if (!error && batches) error = enqueue_lines(measure_lines, whole, stream);
        return error ? error : enqueue_lines(write_lines, lines, stream);
    });
}

} // namespace

#endif
