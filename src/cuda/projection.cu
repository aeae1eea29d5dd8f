/* A team of threads takes one state, and each gathers what lands beside its own atoms. Scattering
 * would need atomic sums, which round differently on each run. */
#include "cuda/projection.h"

#include "cuda/teams.cuh"

#include "formulas/two_hot.h"

namespace {

struct Projection {
    bsw_projection_job job;
    int team_log;
};

/* The distribution that one state projects. Where it ends, all lies on its reward. */
struct Source {
    const bsw_projection_job &job;
    double reward, gamma;
    int64_t line; /* of next_probs */
    bool ends;

    __device__ int64_t count() const { return ends ? 1 : job.atoms; }
    __device__ double atom(int64_t at) const { return read_operand(&job.support, 0, at); }
    __device__ double place(int64_t at) const {
        return ends ? reward : moved_atom(reward, gamma, atom(at));
    }
    __device__ double probability(int64_t at) const {
        const bsw_lines &probs = job.next_probs;
        if (ends) return 1;
        return read_element(probs.first.type, probs.first.data, line + at * probs.step_stride);
    }
};

DEVICE int64_t first_not_below(const Source &source, double bound) {
    int64_t low = 0;
    for (int64_t high = source.count(); low < high;) {
        const int64_t middle = low + (high - low) / 2;
        const bool is_below = source.place(middle) < bound;
        low = is_below ? middle + 1 : low;
        high = is_below ? high : middle;
    }
    return low;
}

/* The first atom takes all that lies below it, and the last all above. */
DEVICE double mass_at(const Source &source, int64_t at) {
    const bool is_first = at == 0, is_last = at == source.job.atoms - 1;
    const double own = source.atom(at);
    const double lower = is_first ? own : source.atom(at - 1);
    const double upper = is_last ? own : source.atom(at + 1);
    double mass = 0;
    for (int64_t from = is_first ? 0 : first_not_below(source, lower); from < source.count();
         from++) {
        const double x = source.place(from);
        if (!is_last && x >= upper) break;
        double share = 1;
        if (x < own && !is_first) share = upper_share(x, lower, inverse_gap(lower, own));
        if (x > own && !is_last) share -= upper_share(x, own, inverse_gap(own, upper));
        mass += source.probability(from) * share;
    }
    return mass;
}

__global__ void __launch_bounds__(BLOCK) project(const __grid_constant__ Projection projection) {
    const bsw_projection_job &job = projection.job;
    const int team = 1 << projection.team_log, place = place_in_team(projection.team_log);
    const int64_t state = smaller(team_index(projection.team_log), job.states - 1);
    const Source source = {job, read_flat(&job.rewards, state), read_flat(&job.gamma, state),
                           flat_offset(&job.next_probs.first, state), ends_at(&job, state)};
    double total = 0;
    for (int64_t at = place; at < source.count(); at += team)
        total += source.probability(at);
    total = join_team(total, projection.team_log, [](double a, double b) { return a + b; });
    if (state != team_index(projection.team_log)) return;
    const bool is_known = isfinite(total) && !isnan(source.reward);
    const int64_t line = flat_offset(&job.out.first, state);
    for (int64_t at = place; at < job.atoms; at += team) {
        write_result(job.out.first.type, (void *)job.out.first.data,
                     line + at * job.out.step_stride, is_known ? mass_at(source, at) : NAN);
    }
}

} // namespace

bsw_status bsw_cuda_project(const bsw_projection_job *job, const bsw_context *context) {
    const Projection projection = {*job, team_log_for(job->atoms, 2)};
    return launch(context, 0, [&](cudaStream_t stream) {
        return enqueue_kernel(project, blocks_for(job->states, projection.team_log), BLOCK, stream,
                              projection);
    });
}
