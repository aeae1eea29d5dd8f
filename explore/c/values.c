/* Look-aheads and true values. `chosen` is as for new_policy, or NULL for the best actions. */
#include "page.h"

#include <math.h>
#include <stdlib.h>

/* The library's default tolerance. Values that are proven this close have settled. */
static const double settled = 1e-6;

/* Until the values have settled, only rounding makes a tie: their error would tie everything. */
static void mark_best(const bsw_model_info *info, const double *q, bool minimize, double bound,
                      bool *best) {
    const double sign = minimize ? -1 : 1;
    for (int64_t state = 0; state < info->state_count; state++) {
        const int64_t first = info->pair_offsets[state], end = info->pair_offsets[state + 1];
        double most = -INFINITY;
        for (int64_t pair = first; pair < end; pair++)
            most = fmax(most, sign * q[pair]);
        const double slack = 1e-12 * fabs(most) + (bound <= settled ? 2 * bound : 0);
        for (int64_t pair = first; pair < end; pair++)
            best[pair] = sign * q[pair] >= most - slack;
    }
}

/* Returns the error bound of `values`, or NaN. If it is infinite, the page is given the reason. */
double EXPORT(look_ahead)(const bsw_model *model, double gamma, const bool *chosen, bool minimize,
                          const double *values, double *lookahead, double *gaps, double *q,
                          bool *best) {
    const bsw_model_info *info = bsw_model_describe(model);
    bsw_policy *policy = chosen ? new_policy(model, chosen) : NULL;
    if (chosen && !policy) return succeeded(BSW_NO_MEMORY), NAN;
    bsw_mdp_results results = {.size = sizeof results,
                               .lookahead = BSW_ARRAY(lookahead, BSW_FLOAT64, info->state_count),
                               .gaps = BSW_ARRAY(gaps, BSW_FLOAT64, info->state_count),
                               .q = BSW_ARRAY(q, BSW_FLOAT64, info->pair_count)};
    const bsw_context *context = new_context();
    const bsw_status status =
        bsw_check(BSW_MDP_ARGS(.model = model, .policy = policy, .gamma = BSW_NUMBER(gamma),
                               .values = BSW_ARRAY(values, BSW_FLOAT64, info->state_count),
                               .minimize = minimize && !policy),
                  &results, context);
    free(policy);
    if (!succeeded(status)) return NAN;
    if (isinf(results.error_bound)) take_text(context->message, strlen(context->message));
    mark_best(info, q, minimize, results.error_bound, best);
    return results.error_bound;
}

/* `followed` marks the pairs of the policy that has these values. */
bool EXPORT(true_values)(const bsw_model *model, double gamma, const bool *chosen, bool minimize,
                         double *values, bool *followed) {
    const bsw_model_info *info = bsw_model_describe(model);
    bsw_policy *policy = chosen ? new_policy(model, chosen) : NULL;
    int64_t *actions = calloc((size_t)info->state_count, sizeof *actions);
    const bsw_array action_view = BSW_ARRAY(actions, BSW_INT64, info->state_count);
    bsw_mdp_results results = {.size = sizeof results,
                               .values = BSW_ARRAY(values, BSW_FLOAT64, info->state_count),
                               .policy = chosen ? (bsw_array){0} : action_view};
    /* Closer than the sweeps get where rounding allows, so that their distance can be measured. */
    bsw_mdp_args *args =
        BSW_MDP_ARGS(.model = model, .policy = policy, .gamma = BSW_NUMBER(gamma),
                     .tol = BSW_NUMBER(settled / 1000), .minimize = minimize && !policy);
    bsw_status status = actions && (policy || !chosen) ? BSW_NOT_PROVEN : BSW_NO_MEMORY;
    for (int attempt = 0; attempt < 2 && status == BSW_NOT_PROVEN; attempt++) {
        status = (chosen ? bsw_evaluate : bsw_solve)(args, &results, new_context());
        args->tol = (bsw_array){0};
    }
    for (int64_t state = 0; status == BSW_OK && state < info->state_count; state++)
        for (int64_t pair = info->pair_offsets[state]; pair < info->pair_offsets[state + 1]; pair++)
            followed[pair] = chosen ? chosen[pair] : info->pair_actions[pair] == actions[state];
    free(policy);
    free(actions);
    return succeeded(status);
}

/* The largest difference, where neither is NaN. */
double EXPORT(distance)(int count, const double *values, const double *others) {
    double largest = NAN;
    for (int i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i] - others[i]));
    return largest;
}
