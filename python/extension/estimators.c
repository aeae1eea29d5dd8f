#include "estimators.h"

#define ADAPT(name, ...)                                                                           \
    static bsw_status run_##name(const bsw_args *args, const bsw_array *const *out,                \
                                 const bsw_context *context) {                                     \
        return bsw_##name(args, __VA_ARGS__, context);                                             \
    }

ADAPT(returns, out[0])
ADAPT(gae, out[0], out[1])
ADAPT(lambda_returns, out[0])
ADAPT(td_targets, out[0])
ADAPT(vtrace, out[0], out[1])
ADAPT(retrace, out[0])
ADAPT(nstep_returns, out[0])
ADAPT(nstep_transitions, out[0], out[1], out[2])
ADAPT(q_targets, out[0])
ADAPT(add_scores, out[0])
ADAPT(group_advantages, out[0])
ADAPT(whiten, out[0])
ADAPT(scan, out[0])
ADAPT(episode_returns, out[0], out[1], out[2], out[3], out[4])

#define ADAPT_GRADIENT(name, estimator)                                                            \
    static bsw_status run_##name##_gradient(const bsw_args *args, const bsw_array *const *out,     \
                                            const bsw_context *context) {                          \
        return bsw_gradient(estimator, args, out[0], context);                                     \
    }

ADAPT_GRADIENT(returns, BSW_RETURNS)
ADAPT_GRADIENT(gae, BSW_GAE)
ADAPT_GRADIENT(lambda_returns, BSW_LAMBDA_RETURNS)
ADAPT_GRADIENT(td_targets, BSW_TD_TARGETS)
ADAPT_GRADIENT(scan, BSW_SCAN)

#define NAMED(function) .name = #function, .run = run_##function

static const estimator estimators[] = {
    {NAMED(returns), .output_count = 1},
    {NAMED(gae), .output_count = 2},
    {NAMED(lambda_returns), .output_count = 1},
    {NAMED(td_targets), .output_count = 1},
    {NAMED(vtrace), .output_count = 2},
    {NAMED(retrace), .output_count = 1},
    {NAMED(nstep_returns), .output_count = 1},
    {NAMED(nstep_transitions), .output_count = 3, .output_type = {[2] = BSW_INT64}},
    {NAMED(q_targets), .output_count = 1},
    {NAMED(add_scores), .output_count = 1},
    {NAMED(group_advantages), .output_count = 1},
    {NAMED(whiten), .output_count = 1},
    {NAMED(scan), .output_count = 1},
    {NAMED(episode_returns), .output_count = 5,
     .output_type = {BSW_INT64, BSW_INT64, BSW_INT64, BSW_ABSENT, BSW_INT8},
     .count_rows = bsw_count_episodes},
    {NAMED(returns_gradient), .output_count = 1},
    {NAMED(gae_gradient), .output_count = 1},
    {NAMED(lambda_returns_gradient), .output_count = 1},
    {NAMED(td_targets_gradient), .output_count = 1},
    {NAMED(scan_gradient), .output_count = 1},
};

const estimator *bsw_find_estimator(const char *name) {
    for (size_t index = 0; index < sizeof estimators / sizeof *estimators; index++) {
        const char *known = estimators[index].name;
        if (*name == *known && strcmp(name, known) == 0) return &estimators[index];
    }
    return NULL;
}
