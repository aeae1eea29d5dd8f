/* It spends more effort only while the bound is too wide. */
#include "mdp/solve/shortest_path.h"

#include "mdp/solve/proof.h"

typedef struct {
    bsw_settling *settling;
    const bsw_problem *problem;
    const bsw_graph *graph;
    int64_t *choice;
    double *values, *errors;
    bsw_improver improver;
    bsw_proof proof;
} solver;

/* Stops only where it must: no news of a reward passes through a state that stops, so improvement
 * would spread a few states at a time. */
static bsw_status steer_to_end(const solver *work) {
    const bsw_graph *graph = work->graph;
    bool *goes_on = work->improver.chosen, may_stop = false;
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++) {
        goes_on[pair] = graph->facts[pair].origin != NO_PAIR;
        may_stop |= !goes_on[pair];
    }
    if (may_stop) BSW_TRY(bsw_steer(graph, goes_on, work->choice));
    return bsw_steer(graph, NULL, work->choice);
}

/* Gives a pair to each state that has none, so that the choice ends. */
static bsw_status choose_first(const solver *work, const bsw_plateau *plateau) {
    const bsw_model *model = work->graph->model;
    if (!work->improver.always_ends && model->pair_count > model->state_count) {
        BSW_TRY(bsw_head_for_top(work->graph, plateau, work->choice));
        return steer_to_end(work);
    }
    const double *guess = work->settling->guess;
    for (int64_t state = 0; guess && state < model->state_count; state++)
        work->values[state] = guess[work->graph->example[state]];
    for (int64_t state = 0; state < model->state_count; state++) {
        if (work->choice[state] != NO_PAIR) continue;
        (void)best_lookahead(model, state, 1, work->values, NULL, &work->choice[state]);
        if (work->choice[state] == NO_PAIR) work->choice[state] = model->first_pair[state];
    }
    return BSW_OK;
}

/* INFINITY if any is NaN. */
static double largest_of(const solver *work, const double *numbers) {
    double largest = 0;
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        largest = isnan(numbers[state]) ? INFINITY : greater(fabs(numbers[state]), largest);
    return largest;
}

/* A guess at the size of the values, which an action with a huge penalty must not sway. */
static double typical_reward(const bsw_model *model) {
    double largest = 0;
    for (int64_t state = 0, best; state < model->state_count; state++)
        largest = greater(fabs(best_lookahead(model, state, 0, NULL, NULL, &best)), largest);
    return largest;
}

/* Under rtol alone, each value must be exact in its own size. */
static double size_that_counts(const bsw_problem *problem, double largest) {
    return problem->tol < problem->rtol * largest ? problem->tol / problem->rtol : largest;
}

/* The first margin is so wide that the noise of a solve seldom changes a pair. */
static bsw_status improve(solver *work, bool again, double least_size) {
    bsw_improvement job = {
        .rewards = work->graph->model->mean_reward,
        .accuracy = {.share = (again ? 4 : 32) * DBL_EPSILON, .least_size = least_size},
        .limit = DBL_MAX,
        .is_close = again,
        .done = work->settling->done,
        .share = work->settling->share,
        .choice = work->choice,
        .values = work->values};
    BSW_TRY(bsw_improve(&work->improver, &job));
    if (again && !job.trap.signs) BSW_TRY(bsw_refine(&work->improver, &job));
    work->proof.trap = job.trap;
    return BSW_OK;
}

static void forget_errors(const solver *work) {
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        work->errors[state] = INFINITY;
}

/* Keeps the earlier answer if its bound was the better. */
static bsw_status try_harder(solver *work) {
    const size_t states = (size_t)work->graph->model->state_count;
    struct {
        int64_t choice;
        double value, error;
    } *earlier = new_array((int64_t)states, sizeof *earlier);
    if (!earlier) return BSW_OUT_OF_MEMORY(work->problem->context);
    for (size_t state = 0; state < states; state++) {
        earlier[state].choice = work->choice[state];
        earlier[state].value = work->values[state];
        earlier[state].error = work->errors[state];
    }
    const double bound = largest_of(work, work->errors);
    bsw_proof *proof = &work->proof;
    bsw_status status = improve(work, true, proof->least_size);
    forget_errors(work);
    if (status == BSW_OK && !proof->trap.signs) status = bsw_prove_thoroughly(proof);
    if (bound < largest_of(work, work->errors) && !bsw_is_proven(proof, work->errors, 0)) {
        proof->trap = (bsw_trap){0};
        for (size_t state = 0; state < states; state++) {
            work->choice[state] = earlier[state].choice;
            work->values[state] = earlier[state].value;
            work->errors[state] = earlier[state].error;
        }
    }
    free(earlier);
    return status;
}

static bool has_underflow(const solver *work) {
    bool found = false;
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        found |= work->values[state] != 0 && fabs(work->values[state]) < DBL_MIN;
    return found;
}

/* The largest rounding of a pair that may be a best one. Where rewards cancel, it is far above that
 * of the values. */
static double largest_rounding(const solver *work) {
    const bsw_model *model = work->graph->model;
    double largest = 0;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        const bsw_pair_facts *facts = &work->graph->facts[pair];
        const bsw_terms gap =
            gap_terms(model, facts->state, pair, model->mean_reward[pair], work->values);
        const double rounding = facts->roundoff * gap.size + facts->reward_error;
        if (gap.sum + rounding >= 0) largest = greater(rounding, largest);
    }
    return largest;
}

/* `largest` is the size of the values. */
static bsw_status prove(solver *work, double largest) {
    bsw_settling *settling = work->settling;
    bsw_proof *proof = &work->proof;
    proof->least_size = size_that_counts(work->problem, largest);
    /* No rtol alone can be met where values underflow, and only those states should be blamed. */
    if (proof->least_size == 0 && has_underflow(work)) {
        proof->least_size = DBL_MIN;
        proof->any_bound_will_do = true;
    }
    BSW_TRY(bsw_prove_quickly(proof));
    proof->trap = (bsw_trap){0}; /* slack alone may have made it */
    if (!settling->thorough && bsw_is_proven(proof, work->errors, 0x1p-40)) return BSW_OK;
    BSW_TRY(try_harder(work));
    /* Small gaps say little if runs are very long, so iteration may have gone astray. */
    if (!proof->trap.signs && !bsw_is_proven(proof, work->errors, 0x1p-30) &&
        bsw_prefer_elimination(&work->improver.evaluation))
        BSW_TRY(try_harder(work));
    if (!proof->trap.signs && isinf(work->errors[0])) {
        /* States whose values are near 0 may have had too little slack. */
        const double size = greater(0x1p40 * largest_rounding(work), largest);
        const bool is_new = size > 2 * proof->least_size;
        proof->least_size = size;
        proof->any_bound_will_do = true;
        if (is_new) BSW_TRY(bsw_prove_thoroughly(proof));
    }
    const bool may_overflow = !(work->graph->model->largest_reward < 0x1p1020);
    if (isinf(work->errors[0]) && !may_overflow && !settling->too_slow)
        settling->too_slow = work->graph->example[0] + 1;
    settling->missed |= !bsw_is_proven(proof, work->errors, 0x1p-40);
    return BSW_OK;
}

static bsw_status solve(solver *work, const bsw_plateau *plateau) {
    BSW_TRY(bsw_improver_new(&work->improver, work->graph));
    BSW_TRY(choose_first(work, plateau));
    const double reward = typical_reward(work->graph->model);
    BSW_TRY(improve(work, false, size_that_counts(work->problem, reward) / 1024));
    forget_errors(work);
    /* Slack must be above the rounding of the errors that it is added to. */
    const double largest = greater(largest_of(work, work->values), 1024 * work->graph->inherited);
    return !work->proof.trap.signs && largest < 0x1p1020 ? prove(work, largest) : BSW_OK;
}

bsw_status bsw_find_paths(bsw_settling *settling, const bsw_graph *graph,
                          const bsw_plateau *plateau, bsw_paths *paths) {
    solver work = {.settling = settling,
                   .problem = settling->problem,
                   .graph = graph,
                   .choice = paths->choice,
                   .values = paths->values,
                   .errors = paths->errors};
    work.proof = (bsw_proof){.problem = work.problem,
                             .improver = &work.improver,
                             .choice = work.choice,
                             .values = work.values,
                             .any_bound_will_do = settling->missed,
                             .errors = work.errors};
    const bsw_status status = solve(&work, plateau);
    paths->trap = work.proof.trap;
    bsw_improver_free(&work.improver);
    return status;
}
