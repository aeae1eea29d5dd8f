/* A model in memory, and what the solvers share. Contexts here are whole, and never NULL. */
#ifndef BSW_MDP_MODEL_H
#define BSW_MDP_MODEL_H

#include "core/error.h"

#include <backsweep/mdp.h>
#include <float.h>
#include <stdbool.h>
#include <stdlib.h>

/* A terminated row leads to "the end", a made-up state numbered state_count. So every array of
 * values has state_count + 1 elements, the last of them 0, and a look-ahead needs no branch.
 *
 * Bounds are about the exact model: the caller's numbers, rescaled without rounding. */
struct bsw_model {
    int64_t state_count, pair_count, row_count;
    int64_t *first_pair; /* [states + 1] */

    int64_t *action;     /* [pairs], rising within a state */
    double *mean_reward; /* [pairs] */
    int64_t *first_row;  /* [pairs + 1] */

    int32_t *next;       /* [rows]: a state, or the end; may repeat within a pair */
    double *probability; /* [rows], above 0 */
    double *reward;      /* [rows], or NULL if every row has its pair's mean: see row_reward */
    int32_t *arrival;    /* [rows]: the next state as given; NULL if no flags were given */

    int64_t most_rows;       /* of any pair */
    int64_t most_pairs;      /* of any state */
    double largest_reward;   /* of any row, in magnitude */
    double cancelled_reward; /* the most by which a pair's mean |reward| exceeds |mean_reward| */
    bool can_end;            /* a row is terminated, or a state has no rows */
    bool negated;            /* the caller's rewards have the opposite sign: see costs.h */

    bsw_model_info info;
};

static inline bool has_rows(const bsw_model *model, int64_t state) {
    return model->first_pair[state] < model->first_pair[state + 1];
}

static inline double row_reward(const bsw_model *model, int64_t pair, int64_t row) {
    return model->reward ? model->reward[row] : model->mean_reward[pair];
}

/* The sum of probability * values[next] over a pair's rows. */
BSW_INLINE double expected_next(const bsw_model *model, int64_t pair, const double *values) {
    enum { LONG_PAIR = 16 }; /* one long sum would wait on each addition */
    const int64_t end = model->first_row[pair + 1];
    int64_t row = model->first_row[pair];
    double sum = 0;
    if (end - row >= LONG_PAIR) {
        double quarter[4] = {0};
        for (; row + 4 <= end; row += 4) {
            for (int at = 0; at < 4; at++)
                quarter[at] += model->probability[row + at] * values[model->next[row + at]];
        }
        sum = (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
    }
    for (; row < end; row++)
        sum += model->probability[row] * values[model->next[row]];
    return sum;
}

BSW_INLINE double pair_lookahead(const bsw_model *model, int64_t pair, double gamma,
                                 const double *values) {
    return model->mean_reward[pair] + gamma * expected_next(model, pair, values);
}

/* Zeroed, and NULL only for lack of memory. */
static inline void *new_zeros(int64_t count, size_t size) {
    return calloc((size_t)larger(count, 1), size);
}

/* The same, but not zeroed. For arrays no larger than a few times one that exists. */
static inline void *new_array(int64_t count, size_t size) {
    return malloc((size_t)larger(count, 1) * size);
}

#define BSW_OUT_OF_MEMORY(context) BSW_FAIL(context, BSW_NO_MEMORY, "out of memory")

/* For messages: 'rich' with its quotes, or the number if there are no labels. */
bsw_phrase bsw_state_phrase(const bsw_model *model, int64_t state);
bsw_phrase bsw_action_phrase(const bsw_model *model, int64_t action);

/* The pair of a state and an action, or -1. */
int64_t bsw_find_pair(const bsw_model *model, int64_t state, int64_t action);

/* A policy, as the probability of each pair. */
typedef struct {
    double *weights;     /* [steps][pairs]; the caller frees it */
    int64_t step_stride; /* pair_count, or 0 if all steps are alike */
} bsw_weights;

/* `policy` is the caller's, unchecked, and may be NULL if no state has a choice. `horizon` is 0 for
 * none. */
bsw_status bsw_resolve_policy(const bsw_model *model, const bsw_policy *policy, int64_t horizon,
                              bsw_weights *resolved, const bsw_context *context);

/* Calls the context's progress function, if any; fails with BSW_STOPPED if that asks to stop. */
bsw_status bsw_report_progress(const bsw_context *context, double fraction);

typedef struct {
    const bsw_model *model;
    const double *weights; /* NULL asks for the optimum */
    int64_t step_stride;   /* as in bsw_weights */
    double gamma;
    double tol, rtol;   /* a state's error may be the larger that these allow; one may be 0 */
    bool tol_may_scale; /* tol is only an aim, and tol times the largest value will do */
    int64_t horizon;    /* 0 for none */
    const bsw_context *context;
    const double *terminal_values; /* [states + 1], with a horizon */
    double *bound_reached;         /* optional: lowered as the work goes, for progress */
} bsw_problem;

/* What one backup found. */
typedef struct {
    double least_gap, greatest_gap; /* of lookahead - values as computed; NaN if that overflowed */
    double rounding;       /* no q, look-ahead or gap is further than this from the exact model's */
    double state_rounding; /* the same without q: an unused action's huge penalty adds nothing */
    double least_value, greatest_value; /* of the look-ahead */
} bsw_gaps;

/* One look-ahead at every state, on threads, under the problem's weights and gamma. Outputs may be
 * NULL, and are apart from `values`:
 *   lookahead  [states + 1]
 *   q          [pairs]
 *   choice     [states], without weights only: the first best pair, or -1 if there are no rows */
bsw_gaps bsw_backup(const bsw_problem *problem, const double *values, double *lookahead, double *q,
                    int64_t *choice);

/* One policy's equations: v[s] = rewards[s] + gamma * (the policy's average of v[next]). */
typedef struct {
    const double *weights; /* [pairs], or NULL to use `choice` */
    const int64_t *choice; /* [states]: a pair, or -1 for a state that is worth 0 */
} bsw_equations;

/* Allocated and zeroed by the caller, with max(horizon, 1) steps. The caller judges whether it is
 * close enough. */
typedef struct {
    double *values;  /* [steps][states + 1] */
    int64_t *choice; /* [steps][states]: a pair, or -1 if there are no rows; NULL with weights */
    double *q; /* [pairs] or NULL, for bsw_answer_discounted; the caller works it out if NULL */
    double *errors; /* [steps][states + 1]: a bound for each value; NULL unless there is an rtol */
    double error_bound;
    int64_t too_slow; /* 1 more than a state whose runs are too long for any bound, or 0 */
} bsw_answer;

/* Each evaluates the problem's weights, or without them finds the optimum. */
bsw_status bsw_answer_discounted(const bsw_problem *problem, bsw_answer *answer);
bsw_status bsw_answer_horizon(const bsw_problem *problem, bsw_answer *answer);

/* The same at any gamma, and the only way at gamma 1. Below that, `guess` [states] may be given. */
bsw_status bsw_answer_by_components(const bsw_problem *problem, const double *guess,
                                    bsw_answer *answer);

#endif
