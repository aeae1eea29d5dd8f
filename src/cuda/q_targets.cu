/* A team of threads takes the actions of one state. */
#include "cuda/teams.cuh"
#include "walks/actions.h"

namespace {

struct Targets {
    bsw_q_job job;
    int team_log;
};

template <bsw_action_rule RULE, bool PLAIN>
DEVICE choice choose_among(const bsw_q_job &job, int64_t state, int64_t action, int step) {
    constexpr int TOGETHER = PLAIN ? IN_FLIGHT : 1;
    choice best = no_choice();
    for (; action < job.actions; action += TOGETHER * step) {
        double q[TOGETHER], guide[TOGETHER];
        bool legal[TOGETHER];
        BSW_UNROLL for (int k = 0; k < TOGETHER; k++) {
            const bool exists = action + k * step < job.actions;
            const int64_t index = state * job.actions + (exists ? action + k * step : action);
            q[k] = read_data<PLAIN>(job.next_q, index);
            guide[k] = RULE == RULE_MAX ? 0 : read_data<PLAIN>(job.guide, index);
            legal[k] = read_flag<PLAIN>(job.legal, index) && exists;
        }
        BSW_UNROLL for (int k = 0; k < TOGETHER; k++) {
            if (legal[k])
                best = join_choices(RULE, best, choice_of(RULE, action + k * step, q[k], guide[k]));
        }
    }
    return best;
}

template <bsw_action_rule RULE, bool PLAIN>
__global__ void __launch_bounds__(BLOCK) write_targets(const __grid_constant__ Targets targets) {
    const bsw_q_job &job = targets.job;
    const int64_t state = team_index(targets.team_log);
    const int place = place_in_team(targets.team_log);
    choice best = no_choice();
    if (state < job.states)
        best = choose_among<RULE, PLAIN>(job, state, place, 1 << targets.team_log);
    best = join_team(best, targets.team_log,
                     [](choice a, choice b) { return join_choices(RULE, a, b); });
    if (state >= job.states || place != 0) return;
    const bool ends = best.action < 0 || read_flat(&job.terminated, state) != 0;
    write_data<false>(job.out, state,
                      q_target(read_flat(&job.rewards, state), read_flat(&job.gamma, state),
                               chosen_value(RULE, best), ends));
}

using Kernel = void (*)(Targets);

template <bool PLAIN> Kernel kernel_for(bsw_action_rule rule) {
    if (rule == RULE_MAX) return write_targets<RULE_MAX, PLAIN>;
    if (rule == RULE_SELECT) return write_targets<RULE_SELECT, PLAIN>;
    return write_targets<RULE_AVERAGE, PLAIN>;
}

/* Neighbouring threads take states if those lie closer than actions. Joining is the dear part, so a
 * team grows past a warp only for very many actions. */
int team_log_of(const bsw_q_job &job) {
    const bsw_flat &q = job.next_q;
    if (q.ndim > 1 && q.axis[0].length == job.actions && q.axis[1].length >= WARP_THREADS &&
        magnitude(q.axis[1].stride) == 1 && magnitude(q.axis[0].stride) > 1)
        return 0;
    return (int)larger(smaller(team_log_for(job.actions, 8), 5), team_log_for(job.actions, 64));
}

} // namespace

bsw_status bsw_cuda_q_targets(const bsw_q_job *job, const bsw_context *context) {
    const Targets targets = {*job, team_log_of(*job)};
    const bool plain =
        is_plain_data(job->next_q) && is_plain_data(job->guide) && is_plain_flags(job->legal);
    return launch(context, 0, [&](cudaStream_t stream) {
        return enqueue_kernel(plain ? kernel_for<true>(job->rule) : kernel_for<false>(job->rule),
                              blocks_for(job->states, targets.team_log), BLOCK, stream, targets);
    });
}
