/* Moments that come from the caller or go to it, and the scaling of rewards by running moments. The
 * includer defines `real` and its operations, as for step.h. */
#ifndef BSW_WALKS_STATISTICS_H
#define BSW_WALKS_STATISTICS_H

#include "core/statistics.h"
#include "walks/moments.h"

/* In order, so that everyone who has the same parts gets the same bits. */
BSW_INLINE moments merge_known(const bsw_known_moments *known) {
    moments total = {0, 0, 0, 0};
    for (int64_t part = 0; part < known->parts; part++) {
        const moments next = {read_operand(&known->moment[COUNT_AT], 0, part),
                              read_operand(&known->moment[MEAN_AT], 0, part), 0,
                              read_operand(&known->moment[M2_AT], 0, part)};
        if (next.count != 0) total = join_moments(total, next);
    }
    return total;
}

BSW_INLINE void report_moments(const bsw_moments_job *job, moments found) {
    *job->out[COUNT_AT] = found.count;
    *job->out[MEAN_AT] = mean_of(found);
    *job->out[M2_AT] = found.squares;
}

/* A scaler starts as Stable-Baselines3's does: at a count of 1e-4, mean 0 and variance 1. */
BSW_INLINE double state_before(const bsw_scaler_job *job, int64_t at) {
    if (at < job->state_length) return job->state[at];
    return at == COUNT_AT || at == M2_AT ? 1e-4 : 0;
}

/* The state holds all that a step passes on, so cutting a rollout into calls changes no bit. */
BSW_INLINE void add_to_state(double *state, moments step) {
    const moments before = {state[COUNT_AT], state[MEAN_AT], 0, state[M2_AT]};
    const moments joined = join_moments(before, step);
    state[COUNT_AT] = joined.count;
    state[MEAN_AT] = joined.origin;
    state[M2_AT] = joined.squares;
}

/* u = gamma * u + r */
BSW_INLINE real running_return(real before, real reward, real gamma) {
    return mul_add(gamma, before, reward);
}

/* What the next step starts from. */
BSW_INLINE real carried_return(real before, real running, lanes unmasked, lanes ended) {
    return choose(unmasked, choose(ended, splat(0), running), before);
}

/* 1 / sqrt(m2 / count + eps) */
BSW_INLINE double reward_factor(const double *state, double eps) {
    return 1 / sqrt(state[M2_AT] / state[COUNT_AT] + eps);
}

BSW_INLINE real scaled_reward(real reward, real factor, double clip) {
    return at_least(at_most(reward * factor, splat(clip)), splat(-clip));
}

#endif
