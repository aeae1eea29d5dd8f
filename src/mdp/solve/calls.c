/* bsw_check, bsw_evaluate and bsw_solve: their arguments, their memory and their results. */
#include "core/call.h"
#include "core/structs.h"
#include "mdp/model/costs.h"
#include "mdp/model/input.h"
#include "mdp/model/output.h"
#include "mdp/model/progress.h"
#include "mdp/solve/discounted.h"
#include "mdp/solve/tolerance.h"

typedef enum { CHECK, EVALUATE, SOLVE } verb;
static const char *const verb_names[] = {"check", "evaluate", "solve"};

typedef struct {
    verb verb;
    bsw_mdp_args args;
    bsw_mdp_results *results;
    bsw_context context;
    bsw_problem problem;
    int64_t steps;    /* the horizon, or 1 */
    bsw_column given; /* the claim, or the terminal values */

    /* Owned. Nothing goes to the caller's arrays until the call has succeeded. */
    bsw_model negated;
    bsw_weights policy;
    bsw_answer answer;
    double *terminal_values, *lookahead, *q;
} model_call;

static bsw_status refuse_if(const model_call *call, bool unwanted, const char *name) {
    if (!unwanted) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s does not take %s", verb_names[call->verb],
                    name);
}

static bsw_status read_args(model_call *call) {
    const bsw_mdp_args *args = &call->args;
    const bool checks = call->verb == CHECK;
    if (!args->model) return BSW_FAIL(&call->context, BSW_BAD_VALUE, "model is NULL");
    BSW_TRY(refuse_if(call, call->verb == SOLVE && args->policy, "a policy"));
    BSW_TRY(refuse_if(call, checks && args->horizon.type, "a horizon"));
    BSW_TRY(refuse_if(call, checks && args->rtol.type, "rtol"));
    BSW_TRY(refuse_if(call, !checks && args->values.type, "values"));
    BSW_TRY(refuse_if(call, call->verb == EVALUATE && args->minimize, "minimize"));
    BSW_TRY(refuse_if(call, !args->horizon.type && args->terminal_values.type,
                      "terminal_values without a horizon"));
    BSW_TRY(bsw_check_number(&call->context, &args->gamma, "gamma",
                             in_range(RANGE_UNIT, args->gamma.number), "a number in [0, 1]"));
    if (args->tol.type) {
        BSW_TRY(bsw_check_number(&call->context, &args->tol, "tol",
                                 checks ? args->tol.number >= 0 : args->tol.number > 0,
                                 checks ? "a number of 0 or more" : "a number above 0"));
    }
    if (args->rtol.type) {
        BSW_TRY(bsw_check_number(&call->context, &args->rtol, "rtol", args->rtol.number > 0,
                                 "a number above 0"));
    }
    if (args->horizon.type) {
        BSW_TRY(bsw_check_number(&call->context, &args->horizon, "horizon",
                                 in_range(RANGE_COUNT, args->horizon.number),
                                 "a whole number of 1 or more"));
    }
    call->problem =
        (bsw_problem){.model = args->model,
                      .gamma = args->gamma.number,
                      .tol = fmin(number_or(&args->tol, args->rtol.type ? 0 : 1e-6), DBL_MAX),
                      .rtol = fmin(number_or(&args->rtol, 0), DBL_MAX),
                      .tol_may_scale = !args->tol.type && !args->rtol.type,
                      .horizon = whole_or(&args->horizon, 0),
                      .context = &call->context};
    call->steps = larger(call->problem.horizon, 1);
    if (call->verb == SOLVE || (checks && !args->policy && args->model->most_pairs > 1))
        BSW_TRY(bsw_check_direction(args->model, args->minimize, &call->context));
    const int64_t states = args->model->state_count;
    if (checks)
        return bsw_open_column(&call->given, &args->values, "values", 0, states, &call->context);
    return bsw_open_column(&call->given, &args->terminal_values, "terminal_values", COLUMN_OPTIONAL,
                           states, &call->context);
}

typedef struct {
    const bsw_array *view;
    const char *name;
    bool given; /* by this call */
    bsw_type type;
    int64_t width;
} output;

static bsw_status check_output(const model_call *call, const output *out) {
    const bsw_context *context = &call->context;
    const int64_t shape[] = {call->steps, out->width};
    const int axes = call->problem.horizon ? 2 : 1;
    const bsw_array like = {.type = out->type, .ndim = axes, .shape = shape + 2 - axes};
    if (!out->given) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s does not give %s", verb_names[call->verb],
                        out->name);
    }
    return bsw_check_result(out->view, out->name, &like, context);
}

static bsw_status check_outputs(const model_call *call) {
    const bsw_mdp_results *results = call->results;
    const bsw_model *model = call->problem.model;
    const bool checks = call->verb == CHECK;
    const output outputs[] = {
        {&results->values, "results.values", !checks, BSW_FLOAT64, model->state_count},
        {&results->q, "results.q", true, BSW_FLOAT64, model->pair_count},
        {&results->policy, "results.policy", call->verb == SOLVE, BSW_INT64, model->state_count},
        {&results->lookahead, "results.lookahead", checks, BSW_FLOAT64, model->state_count},
        {&results->gaps, "results.gaps", checks, BSW_FLOAT64, model->state_count}};
    for (const output *out = outputs; out < outputs + sizeof outputs / sizeof *outputs; out++) {
        if (!out->view->type) continue;
        BSW_TRY(check_output(call, out));
        bool overlaps = checks && bsw_overlap(out->view, &call->args.values);
        for (const output *earlier = outputs; earlier < out; earlier++)
            overlaps |= earlier->view->type && bsw_overlap(out->view, earlier->view);
        if (overlaps) {
            return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                            "%s overlaps another array, expected memory of its own", out->name);
        }
    }
    return BSW_OK;
}

static bsw_status allocate(model_call *call) {
    const bsw_model *model = call->problem.model;
    const size_t states = (size_t)model->state_count;
    bsw_answer *answer = &call->answer;
    bool complete = (answer->values = new_zeros(call->steps, (states + 1) * sizeof(double)));
    if (call->verb == SOLVE)
        complete &= (answer->choice = new_zeros(call->steps, states * sizeof(int64_t))) != NULL;
    if (call->problem.rtol > 0)
        complete &=
            (answer->errors = new_zeros(call->steps, (states + 1) * sizeof(double))) != NULL;
    if (call->problem.horizon)
        complete &=
            (call->terminal_values = new_zeros(model->state_count + 1, sizeof(double))) != NULL;
    if (call->verb == CHECK)
        complete &= (call->lookahead = new_zeros(model->state_count + 1, sizeof(double))) != NULL;
    if (call->results->q.type)
        complete &= (call->q = new_zeros(model->pair_count, sizeof(double))) != NULL;
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(&call->context);
}

static bsw_status read_given(const model_call *call, const char *what, double *values) {
    const bsw_model *model = call->problem.model;
    for (int64_t state = 0; call->given.type && state < model->state_count; state++) {
        values[state] = number_at(&call->given, state);
        if (isfinite(values[state])) continue;
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "the %s of state %s is %g, expected a finite number", what,
                        bsw_state_phrase(model, state).text, values[state]);
    }
    bsw_convert_sign(model, values, model->state_count);
    return BSW_OK;
}

/* Small gaps prove nothing at gamma 1, so the claim is compared with the solution. If the bound is
 * INFINITY, the context's message says why. */
static bsw_status bound_by_solving(const bsw_problem *problem, const double *values,
                                   double *error_bound) {
    const int64_t states = problem->model->state_count;
    bsw_answer truth = {.values = new_zeros(states + 1, sizeof(double))};
    if (!truth.values) return BSW_OUT_OF_MEMORY(problem->context);
    const bsw_status status = bsw_answer_by_components(problem, NULL, &truth);
    *error_bound = INFINITY;
    if (status == BSW_OK) {
        double distance = 0;
        for (int64_t state = 0; state < states; state++)
            distance = fmax(distance, fabs(values[state] - truth.values[state]));
        *error_bound = (distance + truth.error_bound) * (1 + 2 * DBL_EPSILON);
        if (isinf(*error_bound)) (void)bsw_refuse_unbounded(problem, &truth);
    }
    free(truth.values);
    return status == BSW_BAD_VALUE ? BSW_OK : status;
}

static bsw_status check_claim(model_call *call) {
    const bsw_problem *problem = &call->problem;
    const int64_t states = problem->model->state_count;
    double *values = call->answer.values;
    BSW_TRY(read_given(call, "value", values));
    const bsw_gaps gaps = bsw_backup(problem, values, call->lookahead, call->q, NULL);
    double bound = INFINITY;
    if (problem->gamma == 1 && !isnan(gaps.least_gap)) {
        BSW_TRY(bound_by_solving(problem, values, &bound));
    } else if (isinf(bound = bsw_bound_discounted(&gaps, problem->gamma))) {
        bsw_explain(&call->context, "the look-ahead or its bound is too large for float64");
    }
    call->results->error_bound = bound;
    call->results->consistent =
        -gaps.least_gap <= problem->tol && gaps.greatest_gap <= problem->tol;
    bsw_convert_sign(problem->model, values, states);
    bsw_convert_sign(problem->model, call->lookahead, states);
    bsw_convert_sign(problem->model, call->q, problem->model->pair_count);
    bsw_store_line(&call->results->q, 0, call->q);
    bsw_store_line(&call->results->lookahead, 0, call->lookahead);
    for (int64_t state = 0; state < states; state++)
        call->lookahead[state] -= values[state];
    bsw_store_line(&call->results->gaps, 0, call->lookahead);
    return BSW_OK;
}

static void store_policy(const model_call *call, int64_t step) {
    const bsw_model *model = call->problem.model;
    int64_t *choice = call->answer.choice + step * model->state_count;
    for (int64_t state = 0; state < model->state_count; state++)
        choice[state] = choice[state] < 0 ? -1 : model->action[choice[state]];
    bsw_store_line(&call->results->policy, step, choice);
}

static void store_answer(const model_call *call) {
    const bsw_problem *problem = &call->problem;
    const int64_t width = problem->model->state_count + 1;
    for (int64_t step = 0; step < call->steps; step++) {
        double *values = call->answer.values + step * width;
        if (call->q && !call->answer.q) {
            const double *after = !problem->horizon        ? values
                                  : step + 1 < call->steps ? values + width
                                                           : problem->terminal_values;
            (void)bsw_backup(problem, after, NULL, call->q, NULL);
        }
        bsw_convert_sign(problem->model, values, width);
        bsw_convert_sign(problem->model, call->q, problem->model->pair_count);
        bsw_store_line(&call->results->values, step, values);
        bsw_store_line(&call->results->q, step, call->q);
        if (call->results->policy.type) store_policy(call, step);
    }
    call->results->error_bound = call->answer.error_bound;
}

static bsw_status find_answer(model_call *call) {
    const bsw_problem *problem = &call->problem;
    bsw_answer *answer = &call->answer;
    if (problem->horizon) {
        BSW_TRY(read_given(call, "terminal value", call->terminal_values));
        call->problem.terminal_values = call->terminal_values;
        BSW_TRY(bsw_answer_horizon(problem, answer));
    } else if (problem->gamma == 1) {
        BSW_TRY(bsw_answer_by_components(problem, NULL, answer));
    } else {
        answer->q = call->q;
        BSW_TRY(bsw_answer_discounted(problem, answer));
    }
    BSW_TRY(bsw_judge_answer(problem, answer));
    store_answer(call);
    return BSW_OK;
}

static bsw_status carry_out(model_call *call, const bsw_mdp_args *args) {
    BSW_TRY(bsw_adopt_struct(&call->args, sizeof call->args, args, offsetof(bsw_mdp_args, minimize),
                             "mdp_args", &call->context));
    BSW_TRY(check_struct(call->results, sizeof *call->results, "mdp_results", &call->context));
    BSW_TRY(read_args(call));
    BSW_TRY(check_outputs(call));
    if (call->args.minimize) {
        BSW_TRY(bsw_negate_model(call->args.model, &call->negated, &call->context));
        call->problem.model = &call->negated;
    }
    if (call->verb == EVALUATE || call->args.policy) {
        BSW_TRY(bsw_resolve_policy(call->problem.model, call->args.policy, call->problem.horizon,
                                   &call->policy, &call->context));
        call->problem.weights = call->policy.weights;
        call->problem.step_stride = call->policy.step_stride;
    }
    BSW_TRY(allocate(call));
    if (call->verb == CHECK) return check_claim(call);
    double *bound = call->problem.bound_reached = &call->results->error_bound;
    const double callers = *bound;
    *bound = INFINITY;
    const bsw_status status = find_answer(call);
    if (status != BSW_OK) *bound = callers;
    return status;
}

static bsw_status run(verb what, const bsw_mdp_args *args, bsw_mdp_results *results,
                      const bsw_context *context) {
    model_call call = {.verb = what, .results = results};
    BSW_TRY(bsw_adopt_cpu_context(&call.context, context));
    bsw_ratchet ratchet;
    bsw_add_ratchet(&call.context, &ratchet);
    const bsw_status status = carry_out(&call, args);
    bsw_release_negated(&call.negated);
    free(call.policy.weights);
    free(call.answer.values);
    free(call.answer.choice);
    free(call.answer.errors);
    free(call.terminal_values);
    free(call.lookahead);
    free(call.q);
    return status;
}

bsw_status bsw_check(const bsw_mdp_args *args, bsw_mdp_results *results,
                     const bsw_context *context) {
    return run(CHECK, args, results, context);
}

bsw_status bsw_evaluate(const bsw_mdp_args *args, bsw_mdp_results *results,
                        const bsw_context *context) {
    return run(EVALUATE, args, results, context);
}

bsw_status bsw_solve(const bsw_mdp_args *args, bsw_mdp_results *results,
                     const bsw_context *context) {
    return run(SOLVE, args, results, context);
}
