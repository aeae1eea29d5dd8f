/* Values at gamma 1.
 *
 * A loop with no reward supports any value, so each is first merged into one state, which may stop
 * with nothing or take any way out. Every loop left has a reward. The values are then finite if
 * every state can reach the end, and every loop loses on average. One policy is the case of one
 * pair at each state. */
#include "mdp/solve/undiscounted.h"

typedef struct {
    const bsw_problem *problem;
    bsw_graph whole, merged;
    int32_t *group; /* [states + 1]: each state's place in `merged` */
    bool *allowed;  /* [the pairs of either graph] */

    /* Of `merged`. */
    int64_t *choice;
    double *values;
} solver;

static bsw_status refuse(const bsw_problem *problem, bsw_trap trap, bool avoidable) {
    const bool negated = problem->model->negated;
    if (negated && trap.signs != (GAINS | LOSES)) trap.signs ^= GAINS | LOSES;
    const char *verdict = trap.signs == GAINS   ? "infinite"
                          : trap.signs == LOSES ? "minus infinity"
                                                : "infinite or undefined";
    const char *who = problem->weights ? "the policy never ends"
                      : avoidable      ? "a policy can go on for ever"
                                       : "no policy ends";
    const char *rewards =
        trap.signs == GAINS   ? "positive rewards"
        : trap.signs == LOSES ? "negative rewards"
        : avoidable && negated
            ? "rewards of both signs whose average is 0 or less, as far as rounding can tell"
        : avoidable ? "rewards of both signs whose average is 0 or more, as far "
                      "as rounding can tell"
                    : "rewards of both signs";
    return BSW_FAIL(problem->context, BSW_BAD_VALUE,
                    "at gamma 1 the value of state %s is %s: from there %s, collecting %s; use a "
                    "gamma below 1",
                    bsw_state_phrase(problem->model, trap.example).text, verdict, who, rewards);
}

static bsw_status merge_idle_loops(solver *work) {
    BSW_TRY(bsw_graph_new(work->problem, &work->whole));
    const bsw_model *model = work->whole.model;
    work->group = new_zeros(model->state_count + 1, sizeof(int32_t));
    work->allowed = new_zeros(model->pair_count, sizeof(bool));
    work->choice = new_zeros(model->state_count, sizeof(int64_t));
    work->values = new_zeros(model->state_count + 1, sizeof(double));
    if (!work->group || !work->allowed || !work->choice || !work->values)
        return BSW_OUT_OF_MEMORY(work->problem->context);
    BSW_TRY(bsw_group_idle(&work->whole, work->group));
    return bsw_graph_merge(&work->whole, NULL, work->group, true, &work->merged);
}

/* Stops only where it must: no news of a reward passes through a state that stops, so improvement
 * would spread a few states at a time. */
static bsw_status choose_to_end(solver *work) {
    const bsw_graph *merged = &work->merged;
    for (int64_t state = 0; state < merged->model->state_count; state++)
        work->choice[state] = NO_PAIR;
    for (int64_t pair = 0; pair < merged->model->pair_count; pair++)
        work->allowed[pair] = merged->facts[pair].origin != NO_PAIR;
    BSW_TRY(bsw_steer(merged, work->allowed, work->choice));
    return bsw_steer(merged, NULL, work->choice);
}

/* Within a merged loop, the state that has the chosen way out takes it and the others walk there.
 * Picking any best pair would not do: all the idle ones tie. */
static bsw_status spread_choice(solver *work, int64_t *choice) {
    const bsw_graph *whole = &work->whole;
    for (int64_t state = 0; state < whole->model->state_count; state++)
        choice[state] = NO_PAIR;
    for (int64_t pair = whole->model->pair_count - 1; pair >= 0; pair--) {
        const int32_t state = whole->facts[pair].state;
        const int64_t way_out = work->merged.facts[work->choice[work->group[state]]].origin;
        work->allowed[pair] = idles(whole, pair, work->group);
        if (way_out == NO_PAIR ? work->allowed[pair] : pair == way_out) choice[state] = pair;
    }
    BSW_TRY(bsw_steer(whole, work->allowed, choice));
    for (int64_t state = 0; state < whole->model->state_count; state++)
        choice[state] = whole->facts[choice[state]].origin;
    return BSW_OK;
}

static bsw_status solve(solver *work, bsw_answer *answer) {
    const bsw_problem *problem = work->problem;
    const bsw_graph *merged = &work->merged;
    bsw_trap trap;
    BSW_TRY(merge_idle_loops(work));
    BSW_TRY(bsw_find_trap(merged, NULL, &trap));
    if (trap.signs) return refuse(problem, trap, false);

    BSW_TRY(choose_to_end(work));
    BSW_TRY(bsw_improve(merged, 0, work->choice, work->values, &trap));
    if (trap.signs) return refuse(problem, trap, true);
    BSW_TRY(
        bsw_prove(merged, work->choice, work->values, problem->tol, &answer->error_bound, &trap));
    if (trap.signs) return refuse(problem, trap, true);

    for (int64_t state = 0; state < problem->model->state_count; state++)
        answer->values[state] = work->values[work->group[state]];
    for (int64_t state = 0; answer->errors && state < problem->model->state_count; state++)
        answer->errors[state] = has_rows(problem->model, state) ? answer->error_bound : 0;
    return answer->choice ? spread_choice(work, answer->choice) : BSW_OK;
}

bsw_status bsw_answer_undiscounted(const bsw_problem *problem, bsw_answer *answer) {
    solver work = {.problem = problem};
    const bsw_status status = solve(&work, answer);
    bsw_graph_free(&work.whole);
    bsw_graph_free(&work.merged);
    free(work.group);
    free(work.allowed);
    free(work.choice);
    free(work.values);
    return status;
}

/* Small gaps prove nothing at gamma 1, so the claim is compared with the solution. */
bsw_status bsw_bound_undiscounted(const bsw_problem *problem, const double *values,
                                  double *error_bound) {
    const int64_t states = problem->model->state_count;
    bsw_answer truth = {.values = new_zeros(states + 1, sizeof(double))};
    if (!truth.values) return BSW_OUT_OF_MEMORY(problem->context);
    const bsw_status status = bsw_answer_undiscounted(problem, &truth);
    *error_bound = INFINITY;
    if (status == BSW_OK) {
        double distance = 0;
        for (int64_t state = 0; state < states; state++)
            distance = fmax(distance, fabs(values[state] - truth.values[state]));
        *error_bound = (distance + truth.error_bound) * (1 + 2 * DBL_EPSILON);
        if (isinf(*error_bound))
            bsw_explain(problem->context, "at gamma 1 no bound could be proven: runs are so long, "
                                          "or values so large, that rounding hides the truth");
    }
    free(truth.values);
    return status == BSW_BAD_VALUE ? BSW_OK : status;
}
