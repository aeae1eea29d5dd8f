/* bsw_learn: checks the call, and takes the samples through the stages of its method. */
#include "mdp/learn/learn.h"

#include "core/estimators.h"
#include "core/structs.h"
#include "mdp/model/input.h"
#include "mdp/model/output.h"

#include <math.h>

static const bsw_signature signature = {
    .name = "learn", .needs = ARG(rewards) | ARG(gamma), .takes = WITH_ENDS};

static bsw_status check_codes(const bsw_call *call, const bsw_array *codes, const char *name) {
    const bsw_context *context = &call->context;
    if (!codes->type) return BSW_OK;
    if (!is_whole(codes->type)) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s is %s, expected integers", name,
                        type_name(codes->type));
    }
    BSW_TRY(bsw_check_view(codes, name, context));
    if (same_shape(codes, call->lead)) return BSW_OK;
    return BSW_FAIL(context, BSW_BAD_VALUE, "%s has shape %s, expected %s like rewards", name,
                    shape_phrase(codes).text, shape_phrase(call->lead).text);
}

static bsw_status check_count(int64_t count, const char *name, const bsw_context *context) {
    if (count >= 0 && count < INT32_MAX) return BSW_OK;
    return BSW_FAIL(context, BSW_BAD_VALUE, "%s is %" PRId64 ", expected 0 to %d", name, count,
                    INT32_MAX - 1);
}

static bsw_status check_args(const bsw_learn_args *args, const bsw_call *call) {
    const bsw_context *context = &call->context;
    if (args->method < BSW_FIRST_VISIT || args->method > BSW_Q_LEARNING) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "method is %" PRId64 ", expected a bsw_method",
                        args->method);
    }
    if (!args->states.type) return BSW_FAIL(context, BSW_BAD_VALUE, "learn needs states");
    if (!args->actions.type && (args->method == BSW_Q_LEARNING || args->action_count)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s needs actions",
                        args->method == BSW_Q_LEARNING ? "Q-learning" : "action_count");
    }
    BSW_TRY(check_count(args->state_count, "state_count", context));
    BSW_TRY(check_count(args->action_count, "action_count", context));
    BSW_TRY(check_codes(call, &args->states, "states"));
    BSW_TRY(check_codes(call, &args->actions, "actions"));
    return check_codes(call, &args->next_states, "next_states");
}

static bsw_status check_results(const bsw_learn_args *args, const bsw_learn_results *results,
                                const bsw_context *context) {
    BSW_TRY(check_struct(results, sizeof *results, "learn_results", context));
    if (!args->actions.type &&
        (results->q.type || results->pair_visits.type || results->policy.type)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "q, pair_visits and policy need actions");
    }
    const int64_t states = args->state_count;
    const int64_t actions = args->action_count;
    BSW_TRY(bsw_check_result(&results->values, "results.values",
                             &BSW_ARRAY(NULL, BSW_FLOAT64, states), context));
    BSW_TRY(bsw_check_result(&results->visits, "results.visits",
                             &BSW_ARRAY(NULL, BSW_INT64, states), context));
    BSW_TRY(bsw_check_result(&results->q, "results.q",
                             &BSW_ARRAY(NULL, BSW_FLOAT64, states, actions), context));
    BSW_TRY(bsw_check_result(&results->pair_visits, "results.pair_visits",
                             &BSW_ARRAY(NULL, BSW_INT64, states, actions), context));
    return bsw_check_result(&results->policy, "results.policy", &BSW_ARRAY(NULL, BSW_INT64, states),
                            context);
}

static bsw_status prepare_samples(bsw_samples *log, const bsw_call *call) {
    const int64_t method = log->args->method;
    BSW_TRY(bsw_read_samples(log, call));
    if (!log->args->next_states.type) BSW_TRY(bsw_borrow_next_states(log));
    BSW_TRY(bsw_drop_dead_ends(log));
    if (method == BSW_FIRST_VISIT || method == BSW_EVERY_VISIT) {
        BSW_TRY(bsw_stretch_samples(log));
        /* Stretching can pass over the only way to an end. */
        if (log->gamma == 1) BSW_TRY(bsw_drop_dead_ends(log));
        if (method == BSW_FIRST_VISIT) BSW_TRY(bsw_mark_later_visits(log));
    }
    if (log->count || !log->left_out) return BSW_OK;
    return BSW_FAIL(log->context, BSW_BAD_VALUE,
                    "no step is terminated%s, so the log shows no value: flag the last step of "
                    "each episode that really ended as terminated%s",
                    log->gamma == 1 ? "" : " and no state leads back to itself",
                    log->gamma == 1 ? ", or use a gamma below 1" : "");
}

typedef struct {
    double *settled, *values, *q;
    int64_t *visits, *pair_visits, *policy;
} estimates;

/* Q-learning keeps the solver's choice, since at gamma 1 the first of tied actions may not end. */
static void choose_actions(const bsw_samples *log, const estimates *found) {
    const bool optimal = log->args->method == BSW_Q_LEARNING;
    for (int64_t state = 0; state < log->first_stand_in; state++) {
        const double *q = found->q + state * log->action_count;
        int64_t best = -1;
        for (int64_t action = 0; action < log->action_count; action++) {
            if (!isnan(q[action]) && (best < 0 || q[action] > q[best])) best = action;
        }
        if (!optimal || best < 0) {
            found->policy[state] = best;
        } else {
            found->values[state] = q[best];
        }
    }
}

static bsw_status estimate(const bsw_samples *log, const estimates *found) {
    if (log->count) BSW_TRY(bsw_settle_values(log, found->settled, found->policy));
    BSW_TRY(bsw_average_targets(log, found->settled, BY_STATE, found->values, found->visits));
    if (!log->args->actions.type) return BSW_OK;
    BSW_TRY(bsw_average_targets(log, found->settled, BY_PAIR, found->q, found->pair_visits));
    choose_actions(log, found);
    return BSW_OK;
}

static bsw_status report_estimates(const bsw_samples *log, bsw_learn_results *results) {
    const int64_t states = log->state_count;
    const int64_t pairs = group_count(log, BY_PAIR);
    estimates found = {.settled = new_zeros(2 * states + 1 + pairs, sizeof(double)),
                       .visits = new_zeros(2 * states + pairs, sizeof(int64_t))};
    bsw_status status = found.settled && found.visits ? BSW_OK : BSW_OUT_OF_MEMORY(log->context);
    if (status == BSW_OK) {
        found.values = found.settled + states + 1;
        found.q = found.values + states;
        found.policy = found.visits + states;
        found.pair_visits = found.policy + states;
        status = estimate(log, &found);
    }
    if (status == BSW_OK) {
        bsw_store_line(&results->values, 0, found.values);
        bsw_store_line(&results->visits, 0, found.visits);
        for (int64_t state = 0; state < log->first_stand_in; state++) {
            const int64_t first = state * log->action_count;
            bsw_store_line(&results->q, state, found.q + first);
            bsw_store_line(&results->pair_visits, state, found.pair_visits + first);
        }
        bsw_store_line(&results->policy, 0, found.policy);
        results->borrowed = log->borrowed;
        results->left_out = log->left_out;
    }
    free(found.settled);
    free(found.visits);
    return status;
}

bsw_status bsw_learn(const bsw_learn_args *args, bsw_learn_results *results,
                     const bsw_context *context) {
    bsw_context whole;
    BSW_TRY(bsw_adopt_cpu_context(&whole, context));
    BSW_TRY(check_struct(args, sizeof *args, "learn_args", &whole));
    if (!args->steps) return BSW_FAIL(&whole, BSW_BAD_VALUE, "learn needs steps");
    whole.size = sizeof whole; /* it is passed on to public functions */
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, &signature, args->steps, &whole));
    BSW_TRY(check_args(args, &call));
    BSW_TRY(check_results(args, results, &whole));
    bsw_samples log = {.args = args,
                       .context = &whole,
                       .state_count = args->state_count,
                       .first_stand_in = args->state_count,
                       .action_count = args->actions.type ? args->action_count : 1};
    bsw_status status = prepare_samples(&log, &call);
    if (status == BSW_OK) status = report_estimates(&log, results);
    free(log.samples);
    return status;
}
