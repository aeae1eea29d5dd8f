/* Whether an answer is as exact as the caller asked. */
#ifndef BSW_MDP_TOLERANCE_H
#define BSW_MDP_TOLERANCE_H

#include "mdp/solve/lookahead.h"

/* rtol is a share of the true value, which may be nearer 0 than `value` by the error itself. */
static inline double allowed_error(const bsw_problem *problem, double value) {
    return greater(problem->rtol / (1 + problem->rtol) * (1 - 4 * DBL_EPSILON) * fabs(value),
                   problem->tol);
}

bool bsw_is_close_enough(const bsw_problem *problem, const bsw_answer *answer);

/* Fails with BSW_NOT_PROVEN, and why the bound is infinite. */
bsw_status bsw_refuse_unbounded(const bsw_problem *problem, const bsw_answer *answer);

/* Fails with BSW_NOT_PROVEN, and the reason, unless it is close enough. */
bsw_status bsw_judge_answer(const bsw_problem *problem, const bsw_answer *answer);

#endif
