#include "core/estimators.h"

#include "core/statistics.h"

#define ONE_OUTPUT .output_count = 1, .output = {{.name = "out"}}
#define ADVANTAGES_AND_RETURNS                                                                     \
    .output_count = 2, .output = {{.name = "out (advantages)"}, {.name = "out (returns)"}}
#define MOMENTS                                                                                    \
    .output_count = 3, .output = {{"out (count)", BSW_FLOAT64},                                    \
                                  {"out (mean)", BSW_FLOAT64},                                     \
                                  {"out (m2)", BSW_FLOAT64}}

static void like_the_samples(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)output;
    shape->like = args->at.type ? ARG_at : lead;
    if (args->index.type) add_axes(shape, ARG_index, 1, args->index.ndim);
}

void bsw_parts_shape(const bsw_args *args, int lead, bsw_length turns, bsw_shape *shape) {
    const int ndim = argument_in(args, lead)->ndim;
    const double axis = number_or(&args->axis, 0);
    const int time = axis >= -ndim && axis < ndim ? ((int)axis + ndim) % ndim : 0;
    if (args->offsets.type) add_length(shape, (bsw_length){ARG_offsets, 0, 1});
    add_axes(shape, lead, 0, time);
    if (args->per.number == BSW_PER_TURN) add_length(shape, turns);
    add_axes(shape, lead, time + 1, ndim);
}

static void per_sequence_or_turn(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)output;
    const bsw_length turns = args->turns.type ? (bsw_length){ARG_turns, ITS_VALUE, 0}
                                              : (bsw_length){.argument = COUNTED};
    bsw_parts_shape(args, lead, turns, shape);
}

static void with_atoms(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)output;
    if (args->next_probs.type) {
        shape->like = ARG_next_probs;
        return;
    }
    add_axes(shape, lead, 0, argument_in(args, lead)->ndim);
    add_length(shape, (bsw_length){ARG_support, 0, 0});
}

static void row_per_episode(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)args, (void)lead, (void)output;
    add_length(shape, (bsw_length){.argument = COUNTED});
}

static void without_axes(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)args, (void)lead, (void)output;
    shape->like = NO_ARGUMENT;
}

static void one_part(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)args, (void)lead, (void)output;
    add_length(shape, (bsw_length){FIXED, MOMENT_COUNT, 0});
    add_length(shape, (bsw_length){FIXED, HALVES, 0});
}

static void rewards_and_state(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    if (output == 0) return;
    const bool is_copy = args->state.type && !number_or(&args->update, 1);
    add_length(shape, is_copy ? (bsw_length){ARG_state, 0, 0}
                              : (bsw_length){lead, args->rewards.ndim > 1, -MOMENT_COUNT});
    add_length(shape, (bsw_length){FIXED, HALVES, 0});
}

const bsw_estimator_row bsw_estimators[BSW_ESTIMATOR_COUNT] = {
    [BSW_RETURNS] = {{.name = "returns",
                      .needs = ARG(rewards) | ARG(gamma),
                      .takes = WITH_VALUES_AFTER,
                      ONE_OUTPUT},
                     .entry.one = bsw_returns,
                     .traits = INDEPENDENT | LINEAR | HAS_GRADIENT,
                     .formula = FORMULA_returns},
    [BSW_GAE] = {{.name = "gae",
                  .needs = ARG(rewards) | ARG(values) | ARG(gamma) | ARG(lam),
                  .takes = WITH_VALUES_AFTER,
                  ADVANTAGES_AND_RETURNS},
                 .entry.two = bsw_gae,
                 .traits = INDEPENDENT | LINEAR | HAS_GRADIENT,
                 .formula = FORMULA_gae},
    [BSW_LAMBDA_RETURNS] = {{.name = "lambda_returns",
                             .needs = ARG(rewards) | ARG(gamma) | ARG(lam),
                             .takes = WITH_VALUES_AFTER | ARG(values),
                             ONE_OUTPUT},
                            .entry.one = bsw_lambda_returns,
                            .traits = INDEPENDENT | LINEAR | HAS_GRADIENT,
                            .formula = FORMULA_lambda_returns},
    [BSW_TD_TARGETS] = {{.name = "td_targets",
                         .needs = ARG(rewards) | ARG(gamma),
                         .takes = WITH_VALUES_AFTER | ARG(values),
                         ONE_OUTPUT},
                        .entry.one = bsw_td_targets,
                        .traits = INDEPENDENT | LINEAR | HAS_GRADIENT,
                        .formula = FORMULA_td_targets},
    [BSW_NSTEP_RETURNS] = {{.name = "nstep_returns",
                            .needs = ARG(rewards) | ARG(gamma) | ARG(n),
                            .takes = WITH_VALUES_AFTER | ARG(values),
                            ONE_OUTPUT},
                           .entry.one = bsw_nstep_returns,
                           .traits = INDEPENDENT | LINEAR},
    [BSW_SCAN] = {{.name = "scan",
                   .needs = ARG(x) | ARG(decay),
                   .takes = OVER_TIME | ARG(initial) | ARG(reverse),
                   ONE_OUTPUT},
                  .entry.one = bsw_scan,
                  .traits = INDEPENDENT | LINEAR | HAS_GRADIENT,
                  .formula = FORMULA_returns},
    [BSW_VTRACE] = {{.name = "vtrace",
                     .needs = ARG(rewards) | ARG(values) | ARG(log_ratios) | ARG(gamma),
                     .takes =
                         WITH_VALUES_AFTER | ARG(lam) | ARG(rho_max) | ARG(c_max) | ARG(pg_rho_max),
                     ADVANTAGES_AND_RETURNS},
                    .entry.two = bsw_vtrace,
                    .traits = INDEPENDENT,
                    .formula = FORMULA_vtrace},
    [BSW_RETRACE] = {{.name = "retrace",
                      .needs = ARG(rewards) | ARG(q_values) | ARG(log_ratios) | ARG(gamma),
                      .takes = WITH_VALUES_AFTER | ARG(values) | ARG(lam) | ARG(c_max),
                      ONE_OUTPUT},
                     .entry.one = bsw_retrace,
                     .traits = INDEPENDENT,
                     .formula = FORMULA_retrace},
    [BSW_GROUP_ADVANTAGES] = {{.name = "group_advantages",
                               .needs = ARG(scores) | ARG(groups),
                               .takes = ARG(mask) | ARG(baseline) | ARG(scale) | ARG(eps) |
                                        ARG(axis) | ARG(weights) | ARG(ddof),
                               .axis_is_optional = true,
                               ONE_OUTPUT},
                              .entry.one = bsw_group_advantages},
    [BSW_NSTEP_TRANSITIONS] = {{.name = "nstep_transitions",
                                .needs = ARG(rewards) | ARG(gamma) | ARG(n),
                                .takes =
                                    WITH_ENDS | ARG(at) | ARG(index) | ARG(head) | ARG(ring_size),
                                .output_count = 3,
                                .output = {{"out (rewards)", BSW_ABSENT},
                                           {"out (discounts)", BSW_ABSENT},
                                           {"out (last)", BSW_INT64}}},
                               .entry.three = bsw_nstep_transitions,
                               .traits = INDEPENDENT,
                               .shape = like_the_samples},
    [BSW_EPISODE_RETURNS] = {{.name = "episode_returns",
                              .needs = ARG(rewards),
                              .takes = WITH_ENDS | ARG(gamma),
                              .output_count = 5,
                              .output = {{"out (sequence)", BSW_INT64},
                                         {"out (start)", BSW_INT64},
                                         {"out (length)", BSW_INT64},
                                         {"out (returns)", BSW_ABSENT},
                                         {"out (ending)", BSW_INT8}}},
                             .entry.five = bsw_episode_returns,
                             .shape = row_per_episode,
                             .count = bsw_count_episodes,
                             .uncounted = "gives a number of rows that depends on the data, so it "
                                          "runs on the CPU only, and outside jit"},
    [BSW_Q_TARGETS] = {{.name = "q_targets",
                        .needs = ARG(rewards) | ARG(next_q) | ARG(gamma),
                        .takes = ARG(terminated) | ARG(select_q) | ARG(policy) | ARG(legal),
                        ONE_OUTPUT},
                       .entry.one = bsw_q_targets,
                       .traits = INDEPENDENT},
    [BSW_ADD_SCORES] = {{.name = "add_scores",
                         .needs = ARG(rewards) | ARG(scores),
                         .takes = OVER_TIME,
                         .per_sequence = ARG(scores),
                         ONE_OUTPUT},
                        .entry.one = bsw_add_scores,
                        .traits = INDEPENDENT},
    [BSW_WHITEN] = {{.name = "whiten",
                     .needs = ARG(x),
                     .takes = ARG(mask) | ARG(eps) | ARG(ddof) | ARG(count) | ARG(mean) | ARG(m2) |
                              ARG(parts),
                     ONE_OUTPUT},
                    .entry.one = bsw_whiten},
    [BSW_MOMENTS] = {{.name = "moments", .needs = ARG(x), .takes = ARG(mask), MOMENTS},
                     .entry.three = bsw_moments,
                     .shape = without_axes},
    [BSW_MOMENTS_TO_GATHER] = {{.name = "moments_to_gather",
                                .needs = ARG(x),
                                .takes = ARG(mask),
                                .output_count = 1,
                                .output = {{"out", BSW_INT32}}},
                               .entry.one = bsw_moments_to_gather,
                               .shape = one_part},
    [BSW_MERGE_MOMENTS] = {{.name = "merge_moments", .needs = ARG(parts), MOMENTS},
                           .entry.three = bsw_merge_moments,
                           .shape = without_axes},
    [BSW_SCALE_REWARDS] = {{.name = "scale_rewards",
                            .needs = ARG(rewards) | ARG(gamma),
                            .takes = ARG(state) | ARG(terminated) | ARG(truncated) | ARG(mask) |
                                     ARG(eps) | ARG(clip) | ARG(update),
                            .output_count = 2,
                            .output = {{"out (scaled)", BSW_ABSENT},
                                       {"out (next_state)", BSW_INT32}}},
                           .entry.two = bsw_scale_rewards,
                           .shape = rewards_and_state},
    [BSW_TURN_ENDS] = {{.name = "turn_ends",
                        .needs = ARG(mask),
                        .takes = OVER_TIME,
                        .output_count = 1,
                        .output = {{"out", BSW_BOOL}}},
                       .entry.one = bsw_turn_ends,
                       .traits = INDEPENDENT},
    [BSW_TOTALS] = {{.name = "totals",
                     .needs = ARG(x) | ARG(per),
                     .takes = OVER_TIME | ARG(turns),
                     ONE_OUTPUT},
                    .entry.one = bsw_totals,
                    .traits = INDEPENDENT,
                    .shape = per_sequence_or_turn,
                    .count = bsw_count_turns,
                    .uncounted = "needs turns under tracing and on a GPU, where it cannot count "
                                 "them: pass the most that any sequence may have"},
    [BSW_SPREAD] = {{.name = "spread",
                     .needs = ARG(values) | ARG(mask) | ARG(per),
                     .takes = OVER_TIME,
                     .lead = ARG(mask),
                     .own = ARG(values),
                     ONE_OUTPUT},
                    .entry.one = bsw_spread,
                    .traits = INDEPENDENT},
    [BSW_TWO_HOT] = {{.name = "two_hot", .needs = ARG(x) | ARG(support), ONE_OUTPUT},
                     .entry.one = bsw_two_hot,
                     .traits = INDEPENDENT,
                     .shape = with_atoms},
    [BSW_CATEGORICAL_TARGETS] = {{.name = "categorical_targets",
                                  .needs =
                                      ARG(rewards) | ARG(next_probs) | ARG(support) | ARG(gamma),
                                  .takes = ARG(terminated),
                                  ONE_OUTPUT},
                                 .entry.one = bsw_categorical_targets,
                                 .traits = INDEPENDENT,
                                 .shape = with_atoms},
};

bsw_signature bsw_gradient_signature(int estimator) {
    const bsw_signature *forward = signature_of(estimator);
    return (bsw_signature){.needs = (forward->needs & ~(ARG(rewards) | ARG(x))) | ARG(upstream) |
                                    ARG(wrt),
                           .takes = forward->takes | ARG(result) |
                                    (forward->output_count > 1 ? ARG(upstream_returns) : 0),
                           .output_count = 1,
                           .output = {{.name = "gradient"}}};
}

void bsw_gradient_shape(const bsw_args *args, int lead, int output, bsw_shape *shape) {
    (void)output;
    const int per_sequence = args->initial.type ? ARG_initial : ARG_bootstrap;
    shape->like = args->wrt.number == BSW_INPUT_BOOTSTRAP ? per_sequence : lead;
}

int bsw_input_of(int argument) {
    switch (bsw_arguments[argument].slot) {
    case SLOT_REWARDS: return BSW_INPUT_REWARDS; /* or upstream, in their place */
    case SLOT_VALUES: return BSW_INPUT_VALUES;
    case SLOT_NEXT_VALUES: return BSW_INPUT_NEXT_VALUES;
    case SLOT_TRUNCATED_VALUES: return BSW_INPUT_TRUNCATED_VALUES;
    case SLOT_BOOTSTRAP: return BSW_INPUT_BOOTSTRAP;
    case SLOT_GAMMA: return BSW_INPUT_GAMMA;
    case SLOT_LAM: return BSW_INPUT_LAM;
    default: return -1;
    }
}
