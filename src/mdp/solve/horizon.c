/* Finite horizons, by backward induction. */
#include "mdp/model/model.h"

#include <math.h>

/* A backup scales an earlier error by at most gamma and adds its own rounding. That holds for the
 * chosen pairs as for the best, so the policy's own values are within the same bound. */
bsw_status bsw_answer_horizon(const bsw_problem *problem, bsw_answer *answer) {
    const int64_t states = problem->model->state_count;
    const double *later = problem->terminal_values;
    double error = 0;
    bsw_status status = BSW_OK;
    answer->error_bound = 0;
    for (int64_t step = problem->horizon - 1; step >= 0 && status == BSW_OK; step--) {
        bsw_problem now = *problem;
        if (now.weights) now.weights += step * problem->step_stride;
        double *values = answer->values + step * (states + 1);
        int64_t *choice = answer->choice ? answer->choice + step * states : NULL;
        const bsw_gaps gaps = bsw_backup(&now, later, values, NULL, choice);

        error = (gaps.state_rounding + problem->gamma * error) * (1 + 2 * DBL_EPSILON);
        if (!isfinite(error) || !isfinite(gaps.least_gap) || !isfinite(gaps.greatest_gap)) {
            answer->error_bound = INFINITY;
            break;
        }
        answer->error_bound = fmax(answer->error_bound, error);
        later = values;
        status = bsw_report_progress(problem->context, 1 - (double)step / problem->horizon);
    }
    return status;
}
