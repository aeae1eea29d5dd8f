/* bsw_average, bsw_occupancy and bsw_stationary: their arguments, their memory and their results.
 */
#include "core/call.h"
#include "core/structs.h"
#include "mdp/longrun/gains.h"
#include "mdp/longrun/visits.h"
#include "mdp/model/costs.h"
#include "mdp/model/input.h"
#include "mdp/model/output.h"
#include "mdp/model/progress.h"

#include <backsweep/longrun.h>

typedef enum { AVERAGE, OCCUPANCY, STATIONARY } verb;
static const char *const verb_names[] = {"average", "occupancy", "stationary"};
static const double DEFAULT_TOL = 1e-6;

typedef struct {
    verb verb;
    bsw_longrun_args args;
    bsw_longrun_results *results;
    bsw_context context;
    bsw_problem problem;

    /* Owned. Nothing goes to the caller's arrays until the call has succeeded. */
    bsw_model negated;
    bsw_weights policy;
    bsw_gains found;
    int64_t *actions;
    double *start, *visits;
} longrun_call;

static bsw_status read_args(longrun_call *call) {
    const bsw_longrun_args *args = &call->args;
    const bsw_context *context = &call->context;
    const bool averages = call->verb == AVERAGE;
    if (!args->model) return BSW_FAIL(context, BSW_BAD_VALUE, "model is NULL");
    const char *unwanted = !averages && args->tol.type                   ? "tol"
                           : !averages && args->minimize                 ? "minimize"
                           : call->verb != OCCUPANCY && args->gamma.type ? "gamma"
                           : averages && args->start.type                ? "start"
                                                                         : NULL;
    if (unwanted)
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s does not take %s", verb_names[call->verb],
                        unwanted);
    if (args->tol.type)
        BSW_TRY(
            bsw_check_number(context, &args->tol, "tol", args->tol.number > 0, "a number above 0"));
    if (call->verb == OCCUPANCY) {
        BSW_TRY(bsw_check_number(context, &args->gamma, "gamma",
                                 in_range(RANGE_UNIT, args->gamma.number), "a number in [0, 1]"));
    }
    call->problem = (bsw_problem){.model = args->model,
                                  .gamma = number_or(&args->gamma, 1),
                                  .tol = fmin(number_or(&args->tol, DEFAULT_TOL), DBL_MAX),
                                  .context = context};
    return BSW_OK;
}

static bsw_status check_outputs(const longrun_call *call) {
    const bsw_longrun_results *results = call->results;
    const bsw_array *views[] = {&results->gains, &results->bias, &results->policy,
                                &results->visits};
    static const char *const names[] = {"results.gains", "results.bias", "results.policy",
                                        "results.visits"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (!views[i]->type) continue;
        if ((views[i] == &results->visits) == (call->verb == AVERAGE))
            return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s does not give %s",
                            verb_names[call->verb], names[i]);
        const bsw_array like = {.type = views[i] == &results->policy ? BSW_INT64 : BSW_FLOAT64,
                                .ndim = 1,
                                .shape = &call->args.model->state_count};
        BSW_TRY(bsw_check_result(views[i], names[i], &like, &call->context));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (views[earlier]->type && bsw_overlap(views[i], views[earlier]))
                return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                                "%s overlaps another array, expected memory of its own", names[i]);
    }
    return BSW_OK;
}

static bsw_status follow_policy(longrun_call *call) {
    BSW_TRY(
        bsw_resolve_policy(call->args.model, call->args.policy, 0, &call->policy, &call->context));
    call->problem.weights = call->policy.weights;
    return BSW_OK;
}

static bsw_status find_gains(longrun_call *call) {
    const bsw_model *model = call->args.model;
    BSW_TRY(bsw_gains_new(&call->found, &call->problem));
    if (call->args.policy || model->most_pairs <= 1) {
        BSW_TRY(follow_policy(call));
        return bsw_evaluate_gains(&call->problem, &call->found);
    }
    BSW_TRY(bsw_check_direction(model, call->args.minimize, &call->context));
    if (call->args.minimize) {
        BSW_TRY(bsw_negate_model(model, &call->negated, &call->context));
        call->problem.model = &call->negated;
    }
    call->policy.weights = new_zeros(model->pair_count, sizeof(double));
    if (!call->policy.weights) return BSW_OUT_OF_MEMORY(&call->context);
    return bsw_optimize_gains(&call->problem, call->policy.weights, &call->found);
}

static bsw_status judge_gains(const longrun_call *call) {
    const bsw_gains *found = &call->found;
    double allowed = call->problem.tol;
    for (int64_t state = 0; !call->args.tol.type && state < call->args.model->state_count; state++)
        allowed = greater(DEFAULT_TOL * fabs(found->gains.high[state]), allowed);
    const bool proven = found->error_bound <= allowed && isfinite(found->error_bound);
    if (found->outcome != SOLVED && (!proven || call->results->bias.type))
        return bsw_refuse_unsolved(&call->problem, found->outcome, found->unsolved);
    if (proven) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_NOT_PROVEN,
                    "rounding keeps the error bound at %.3g, above tol = %g: allow a larger tol",
                    found->error_bound, call->problem.tol);
}

static int64_t only_action(const bsw_model *model, const double *weights, int64_t state) {
    int64_t action = -1, count = 0;
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        if (weights[pair] == 0) continue;
        action = model->action[pair];
        count++;
    }
    return count == 1 ? action : -1;
}

static bsw_status average(longrun_call *call) {
    const int64_t states = call->args.model->state_count;
    const bsw_gains *found = &call->found;
    BSW_TRY(find_gains(call));
    BSW_TRY(judge_gains(call));
    call->actions = new_zeros(states, sizeof(int64_t));
    if (!call->actions) return BSW_OUT_OF_MEMORY(&call->context);
    for (int64_t state = 0; state < states; state++)
        call->actions[state] = only_action(call->args.model, call->policy.weights, state);
    bsw_convert_sign(call->problem.model, found->gains.high, states);
    bsw_convert_sign(call->problem.model, found->bias.high, states);
    bsw_store_line(&call->results->gains, 0, found->gains.high);
    bsw_store_line(&call->results->bias, 0, found->bias.high);
    bsw_store_line(&call->results->policy, 0, call->actions);
    call->results->error_bound = found->error_bound;
    return BSW_OK;
}

static bsw_status read_start(const longrun_call *call) {
    const bsw_model *model = call->args.model;
    const bsw_array *start = &call->args.start;
    if (!start->type && call->verb == STATIONARY) return BSW_OK;
    if (!is_array(start->type)) {
        const double state = start->number;
        const bool fits = state >= 0 && state < (double)model->state_count && state == floor(state);
        BSW_TRY(bsw_check_number(&call->context, start, "start", fits,
                                 "a state, or a probability for each"));
        call->start[(int64_t)state] = 1;
        return BSW_OK;
    }
    bsw_column column;
    BSW_TRY(bsw_open_column(&column, start, "start", 0, model->state_count, &call->context));
    double sum = 0;
    for (int64_t state = 0; state < model->state_count; state++) {
        sum += call->start[state] = number_at(&column, state);
        if (is_probability(call->start[state])) continue;
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "start gives state %s the probability %g, expected a number in [0, 1]",
                        bsw_state_phrase(model, state).text, call->start[state]);
    }
    if (!is_nearly_one(sum))
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "the probabilities in start sum to %.12g, expected 1", sum);
    for (int64_t state = 0; state < model->state_count; state++)
        call->start[state] /= sum;
    return BSW_OK;
}

static bsw_status count_visits(longrun_call *call) {
    call->start = new_zeros(call->args.model->state_count, sizeof(double));
    call->visits = new_zeros(call->args.model->state_count, sizeof(double));
    if (!call->start || !call->visits) return BSW_OUT_OF_MEMORY(&call->context);
    BSW_TRY(read_start(call));
    BSW_TRY(follow_policy(call));
    BSW_TRY((call->verb == OCCUPANCY ? bsw_find_occupancy : bsw_find_stationary)(
        &call->problem, call->start, call->visits));
    bsw_store_line(&call->results->visits, 0, call->visits);
    return BSW_OK;
}

static bsw_status carry_out(longrun_call *call, const bsw_longrun_args *args) {
    BSW_TRY(check_struct(args, sizeof *args, "longrun_args", &call->context));
    BSW_TRY(check_struct(call->results, sizeof *call->results, "longrun_results", &call->context));
    call->args = *args;
    BSW_TRY(read_args(call));
    BSW_TRY(check_outputs(call));
    if (call->verb != AVERAGE) return count_visits(call);
    double *bound = call->problem.bound_reached = &call->results->error_bound;
    const double callers = *bound;
    *bound = INFINITY;
    const bsw_status status = average(call);
    if (status != BSW_OK) *bound = callers;
    return status;
}

static bsw_status run(verb what, const bsw_longrun_args *args, bsw_longrun_results *results,
                      const bsw_context *context) {
    longrun_call call = {.verb = what, .results = results};
    BSW_TRY(bsw_adopt_cpu_context(&call.context, context));
    bsw_ratchet ratchet;
    bsw_add_ratchet(&call.context, &ratchet);
    const bsw_status status = carry_out(&call, args);
    bsw_release_negated(&call.negated);
    free(call.policy.weights);
    bsw_gains_free(&call.found);
    free(call.actions);
    free(call.start);
    free(call.visits);
    return status;
}

bsw_status bsw_average(const bsw_longrun_args *args, bsw_longrun_results *results,
                       const bsw_context *context) {
    return run(AVERAGE, args, results, context);
}

bsw_status bsw_occupancy(const bsw_longrun_args *args, bsw_longrun_results *results,
                         const bsw_context *context) {
    return run(OCCUPANCY, args, results, context);
}

bsw_status bsw_stationary(const bsw_longrun_args *args, bsw_longrun_results *results,
                          const bsw_context *context) {
    return run(STATIONARY, args, results, context);
}
