/* Policy iteration among the choices that end. It proves nothing. */
#ifndef BSW_MDP_IMPROVEMENT_H
#define BSW_MDP_IMPROVEMENT_H

#include "mdp/solve/evaluation.h"

/* Working memory for one graph, in which no row leads back to its own state. */
typedef struct {
    const bsw_graph *graph;
    bsw_evaluation evaluation;
    int64_t *previous;
    double *highest; /* [states]: the most that each value has been */
    bool *chosen;    /* [pairs] */
    int32_t *distance, *order;
    bool is_ordered;
    bool always_ends; /* every pair may */
    bool may_dawdle;  /* some pair loses next to nothing, and seldom ends */
    bool in_desert;   /* see sweep */
} bsw_improver;

/* Free it even after a failure. */
bsw_status bsw_improver_new(bsw_improver *improver, const bsw_graph *graph);
void bsw_improver_free(bsw_improver *improver);

typedef struct {
    const double *rewards; /* [pairs] */
    bsw_accuracy accuracy; /* it goes on until no pair's gap is above its margin, */
    double limit;          /* or a value is above this */
    bool is_close;         /* the choice is nearly the best already */
    double done, share;    /* of the whole work, for progress */

    int64_t *choice; /* [states]: must end with probability 1, and still will */
    double *values;  /* [states + 1]: a guess */
    bsw_trap trap;   /* has signs if it stopped at a choice that never ends, and gains */
} bsw_improvement;

bsw_status bsw_improve(bsw_improver *improver, bsw_improvement *job);

/* After bsw_improve. Values hide errors and gains below their last bit, and long runs add those up.
 * Gaps are far more exact, so this improves again with the gaps as rewards, and adds what that
 * finds to the values. */
bsw_status bsw_refine(bsw_improver *improver, bsw_improvement *job);

/* Orders the states by the choice's distance to the end. Returns whether they all get there. */
bool bsw_order_by_choice(bsw_improver *work, const int64_t *choice);

/* Carries the changes since `previous`, or the one at the best state, a long way at once. The
 * choice may then not end. */
bsw_status bsw_leap(bsw_improver *work, const bsw_improvement *job, bool only_best);

#endif
