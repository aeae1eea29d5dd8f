#include "mdp/solve/tolerance.h"

static int64_t value_count(const bsw_problem *problem) {
    return larger(problem->horizon, 1) * (problem->model->state_count + 1);
}

static double error_at(const bsw_answer *answer, int64_t index) {
    return answer->errors ? answer->errors[index] : answer->error_bound;
}

/* The place in `values` of the first that is not close enough, or -1. */
static int64_t first_miss(const bsw_problem *problem, const bsw_answer *answer) {
    if (answer->error_bound <= problem->tol) return -1;
    const int64_t count = value_count(problem), width = problem->model->state_count + 1;
    if (problem->tol_may_scale) {
        double largest = 0;
        for (int64_t index = 0; index < count; index++)
            largest = greater(fabs(answer->values[index]), largest);
        return answer->error_bound <= problem->tol * largest ? -1 : 0;
    }
    for (int64_t first = 0; first < count; first += width)
        for (int64_t index = first; index < first + width - 1; index++)
            if (!(error_at(answer, index) <= allowed_error(problem, answer->values[index])))
                return index;
    return -1;
}

bool bsw_is_close_enough(const bsw_problem *problem, const bsw_answer *answer) {
    return isfinite(answer->error_bound) && first_miss(problem, answer) < 0;
}

bsw_status bsw_refuse_unbounded(const bsw_problem *problem, const bsw_answer *answer) {
    if (!answer->too_slow) {
        return BSW_FAIL(
            problem->context, BSW_NOT_PROVEN,
            "no error bound could be proven: the rewards or values are too large for float64");
    }
    return BSW_FAIL(problem->context, BSW_NOT_PROVEN,
                    "no error bound could be proven: runs from state %s can go on for so long that "
                    "rounding hides their value; use a lower gamma, or a horizon",
                    bsw_state_phrase(problem->model, answer->too_slow - 1).text);
}

bsw_status bsw_judge_answer(const bsw_problem *problem, const bsw_answer *answer) {
    if (!isfinite(answer->error_bound)) return bsw_refuse_unbounded(problem, answer);
    const int64_t miss = first_miss(problem, answer);
    if (miss < 0) return BSW_OK;
    if (problem->rtol == 0) {
        return BSW_FAIL(
            problem->context, BSW_NOT_PROVEN,
            "rounding keeps the error bound at %.3g, above tol = %g: allow a larger tol",
            answer->error_bound, problem->tol);
    }
    const bsw_model *model = problem->model;
    int64_t state = miss;
    while (state > model->state_count)
        state -= model->state_count + 1;
    const double value = answer->values[miss], error = error_at(answer, miss);
    return BSW_FAIL(problem->context, BSW_NOT_PROVEN,
                    "rounding keeps the error bound of state %s at %.3g, above rtol = %g times its "
                    "value of %.3g: %s",
                    bsw_state_phrase(model, state).text, error, problem->rtol,
                    model->negated ? 0 - value : value,
                    error < fabs(value) ? "allow a larger rtol"
                    : problem->tol > 0  ? "allow a larger tol"
                                        : "give tol too, which serves for values near 0");
}
