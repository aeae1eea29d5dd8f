/* backsweep: what a model earns a step in the long run, and where runs spend their steps.
 *
 * The words and promises are those of mdp.h. An end, which is a terminated row or a state with no
 * rows, earns 0 for ever. */
#ifndef BACKSWEEP_LONGRUN_H
#define BACKSWEEP_LONGRUN_H

#include <backsweep/mdp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero the struct, set `size`, and fill in what the call takes: anything else is refused. It grows
 * only at its end. */
typedef struct bsw_longrun_args {
    size_t size; /* sizeof(bsw_longrun_args) */

    const bsw_model *model;
    const bsw_policy *policy;
    /* A number above 0. By default 1e-6 or, where rounding forbids that, 1e-6 of the largest gain
     * in size. */
    bsw_array tol;
    int64_t minimize; /* if not 0, the least gains are the best */
    bsw_array gamma;  /* a number in [0, 1] */
    bsw_array start;  /* a number: a state; or a probability for each state */
} bsw_longrun_args;

/* Zero the struct, set `size`, and give views for the arrays that are wanted. It grows only at its
 * end. */
typedef struct bsw_longrun_results {
    size_t size; /* sizeof(bsw_longrun_results) */

    bsw_array gains;  /* float64 [states] */
    bsw_array bias;   /* float64 [states] */
    bsw_array policy; /* int64 [states]: an action, or -1 where there is none or a mixture */
    bsw_array visits; /* float64 [states] */

    double error_bound; /* no true gain is further away than this, rounding included */
} bsw_longrun_results;

#ifndef __cplusplus
#define BSW_LONGRUN_ARGS(...) (&(bsw_longrun_args){.size = sizeof(bsw_longrun_args), __VA_ARGS__})
#endif

/* The gains g, each state's reward a step in the long run: the policy's, or with none the best,
 * with a policy whose own gains are also within error_bound. That policy's bias h solves
 * g + h = r + P h, and has a stationary mean of 0 in each recurrent class. An error_bound above tol
 * is a failure, BSW_NOT_PROVEN, and so is a bias that is wanted and too large for float64.
 * Progress shows the bound reached, as in bsw_evaluate.
 * Needs model. Takes policy, tol and minimize. Gives gains, bias, policy and error_bound. */
BSW_API bsw_status bsw_average(const bsw_longrun_args *args, bsw_longrun_results *results,
                               const bsw_context *context);

/* Each state's expected visits, of which one at step t counts gamma^t. Nothing follows a terminated
 * row, or the visit to a state with no rows. Infinite visits are BSW_BAD_VALUE.
 * Needs model, gamma, start, and policy unless no state has a choice. Gives visits. */
BSW_API bsw_status bsw_occupancy(const bsw_longrun_args *args, bsw_longrun_results *results,
                                 const bsw_context *context);

/* Each state's share of the steps in the long run. A run that ends stays in its last state.
 * Needs model, policy unless no state has a choice, and start unless all runs settle in one place.
 * Gives visits. */
BSW_API bsw_status bsw_stationary(const bsw_longrun_args *args, bsw_longrun_results *results,
                                  const bsw_context *context);

#ifdef __cplusplus
}
#endif

#endif
