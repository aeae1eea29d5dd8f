/* Finite horizons, by backward induction. */
#include "mdp/solve/bounded.h"
#include "mdp/solve/tolerance.h"

static const double *weights_at(const bsw_problem *problem, int64_t step) {
    return problem->weights ? problem->weights + step * problem->step_stride : NULL;
}

static bsw_status report_step(const bsw_problem *problem, int64_t step) {
    return bsw_report_progress(problem->context, 1 - (double)step / (double)problem->horizon);
}

/* A backup scales an earlier error by at most gamma and adds its own rounding. That holds for the
 * chosen pairs as for the best, so the policy's own values are within the same bound. */
static bsw_status bound_together(const bsw_problem *problem, bsw_answer *answer) {
    const int64_t states = problem->model->state_count;
    const double *later = problem->terminal_values;
    double error = 0;
    for (int64_t step = problem->horizon - 1; step >= 0; step--) {
        bsw_problem now = *problem;
        now.weights = weights_at(problem, step);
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
        BSW_TRY(report_step(problem, step));
    }
    return BSW_OK;
}

/* The same with a bound for each state. `now` and `later` are [states + 1]. */
static bsw_status bound_apart(const bsw_problem *problem, bsw_answer *answer, bsw_bounded *now,
                              bsw_bounded *later) {
    const int64_t states = problem->model->state_count;
    const double *values = problem->terminal_values;
    for (int64_t state = 0; state < states; state++)
        later[state] = (bsw_bounded){values[state], values[state] == 0 ? 0 : BSW_UNDERFLOW};
    answer->error_bound = 0;
    for (int64_t step = problem->horizon - 1; step >= 0; step--) {
        const int64_t first = step * (states + 1);
        for (int64_t state = 0, choice; state < states; state++) {
            const bsw_bounded found = now[state] = bounded_lookahead(
                problem->model, weights_at(problem, step), state, problem->gamma, later, &choice);
            if (answer->choice) answer->choice[step * states + state] = choice;
            answer->values[first + state] = found.value;
            if (answer->errors) answer->errors[first + state] = found.error;
            if (!(found.error <= answer->error_bound)) answer->error_bound = found.error;
            if (!isfinite(answer->error_bound)) return BSW_OK;
        }
        bsw_bounded *spare = later;
        later = now;
        now = spare;
        BSW_TRY(report_step(problem, step));
    }
    return BSW_OK;
}

/* One bound for all states is faster, but a huge terminal value widens it even if runs avoid it. */
bsw_status bsw_answer_horizon(const bsw_problem *problem, bsw_answer *answer) {
    if (!answer->errors) {
        BSW_TRY(bound_together(problem, answer));
        if (bsw_is_close_enough(problem, answer)) return BSW_OK;
    }
    const int64_t width = problem->model->state_count + 1;
    bsw_bounded *both = new_zeros(2 * width, sizeof *both);
    if (!both) return BSW_OUT_OF_MEMORY(problem->context);
    const bsw_status status = bound_apart(problem, answer, both, both + width);
    free(both);
    return status;
}
