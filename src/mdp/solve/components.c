/* Values at any gamma, with a bound for each state: one strongly connected component at a time,
 * from the last to the first. A state that is on no cycle needs only one look-ahead. */
#include "mdp/solve/certain.h"
#include "mdp/solve/connected.h"
#include "mdp/solve/cyclic.h"
#include "mdp/solve/tolerance.h"

#include <string.h>

BSW_INLINE bool may_stay(const bsw_model *model, int32_t state) {
    const int64_t end = model->first_row[model->first_pair[state + 1]];
    bool stays = false;
    for (int64_t row = model->first_row[model->first_pair[state]]; row < end; row++)
        stays |= model->next[row] == state;
    return stays;
}

/* Summed, since 1 minus the chance to stay could cancel to nothing. */
static double chance_to_leave(const bsw_problem *problem, int32_t state, int64_t pair) {
    const bsw_model *model = problem->model;
    double chance = 0;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        chance += model->next[row] == state ? 0 : model->probability[row];
    return (1 - problem->gamma) + problem->gamma * chance;
}

/* What a step is worth if it is repeated until the state is left. */
static bsw_bounded repeated(const bsw_model *model, bsw_bounded step, double leaving) {
    if (step.error == 0) return step;
    const double value = step.value / leaving, error = step.error / leaving;
    return (bsw_bounded){
        value, error + rounding_of(model->most_rows + model->most_pairs, fabs(value) + error)};
}

/* For a state whose only cycles are rows to itself. Gives up if it may have no value. */
static bool repeat_best(const bsw_problem *problem, int32_t state, const bsw_bounded *known,
                        bsw_bounded *best, int64_t *choice) {
    const bsw_model *model = problem->model;
    const int64_t first = model->first_pair[state], end = model->first_pair[state + 1];
    if (problem->weights) {
        double leaving = 0;
        for (int64_t pair = first; pair < end; pair++)
            leaving += problem->weights[pair] * chance_to_leave(problem, state, pair);
        *best = bounded_average(model, problem->weights, state, problem->gamma, known);
        const bool exists = leaving > 0 || best->error == 0;
        if (exists) *best = repeated(model, *best, leaving);
        return exists;
    }
    *choice = NO_PAIR;
    for (int64_t pair = first; pair < end; pair++) {
        const double leaving = chance_to_leave(problem, state, pair);
        bsw_bounded q = bounded_q(model, pair, problem->gamma, known);
        if (leaving == 0 && q.error != 0) {
            if (q.value + q.error < 0) continue;
            return false;
        }
        q = repeated(model, q, leaving);
        if (*choice == NO_PAIR) *best = q;
        if (*choice == NO_PAIR || take_better(best, q)) *choice = pair;
    }
    return *choice != NO_PAIR;
}

BSW_INLINE bool settle_alone(const bsw_settling *settling, const bsw_model *model, int32_t state) {
    const bsw_problem *problem = settling->problem;
    bsw_bounded best = {0, 0};
    int64_t choice = NO_PAIR;
    if (!may_stay(model, state)) {
        best = bounded_lookahead(model, problem->weights, state, problem->gamma, settling->known,
                                 &choice);
    } else if (!repeat_best(problem, state, settling->known, &best, &choice)) {
        return false;
    }
    settling->known[state] = best;
    if (settling->choice) settling->choice[state] = choice;
    return true;
}

static bsw_status settle_all(bsw_settling *settling, const bsw_components *found, bool *cyclic) {
    enum { STATES_PER_REPORT = 1 << 12 };
    const bsw_model model = *settling->problem->model;
    const int32_t states = found->count;
    for (int32_t done = 0, reported = 0; done < states;) {
        if (done - reported >= STATES_PER_REPORT) {
            reported = done;
            BSW_TRY(bsw_report_progress(settling->problem->context, (double)done / states));
        }
        prefetch_states(&model, found->order + done, states - done, 1);
        const int32_t size = found->size[done];
        if (size == 1 && settle_alone(settling, &model, found->order[done])) {
            done++;
            continue;
        }
        int32_t settled = 0;
        settling->done = (double)done / states;
        settling->share = (double)size / states;
        *cyclic = true;
        BSW_TRY(bsw_settle_cyclic(settling, found->order + done, size, &settled));
        done += settled;
        if (settled < size) bsw_split_components(found, done, size - settled);
    }
    return BSW_OK;
}

static void store(const bsw_settling *settling, bsw_answer *answer) {
    const int64_t states = settling->problem->model->state_count;
    double bound = 0;
    for (int64_t state = 0; state < states; state++) {
        const bsw_bounded known = settling->known[state];
        const double error = known.error <= DBL_MAX ? known.error : INFINITY;
        answer->values[state] = known.value;
        if (answer->errors) answer->errors[state] = error;
        bound = greater(error, bound);
    }
    answer->error_bound = bound;
    answer->too_slow = settling->too_slow;
}

/* Errors gather from one component to the next, so only the whole shows whether quick proofs will
 * do. */
static bsw_status answer_closely(bsw_settling *settling, const bool *allowed, bsw_answer *answer) {
    bsw_problem aim = *settling->problem;
    for (;; settling->thorough = true) {
        settling->missed = false;
        settling->too_slow = 0;
        bsw_components found = {0};
        bool *settled = new_zeros(aim.model->state_count, sizeof *settled);
        bool cyclic = false;
        bsw_status status =
            settled ? bsw_settle_certain(settling, settled) : BSW_OUT_OF_MEMORY(aim.context);
        if (status == BSW_OK)
            status = bsw_components_new(&found, aim.model, allowed, settled, aim.context);
        free(settled);
        if (status == BSW_OK) status = settle_all(settling, &found, &cyclic);
        bsw_components_free(&found);
        BSW_TRY(status);
        store(settling, answer);
        aim.tol_may_scale = settling->problem->tol_may_scale && settling->missed;
        if (settling->thorough || !cyclic || isinf(answer->error_bound) ||
            bsw_is_close_enough(&aim, answer))
            return BSW_OK;
        memset(settling->known, 0, (size_t)aim.model->state_count * sizeof *settling->known);
    }
}

bsw_status bsw_answer_by_components(const bsw_problem *problem, const double *guess,
                                    bsw_answer *answer) {
    const bsw_model *model = problem->model;
    bsw_settling settling = {.problem = problem,
                             .known = new_zeros(model->state_count + 1, sizeof(bsw_bounded)),
                             .choice = answer->choice,
                             .place = new_zeros(model->state_count + 1, sizeof(int32_t)),
                             .guess = guess};
    bool *allowed = problem->weights ? new_array(model->pair_count, sizeof(bool)) : NULL;
    for (int64_t pair = 0; allowed && pair < model->pair_count; pair++)
        allowed[pair] = problem->weights[pair] > 0;
    const bsw_status status = settling.known && settling.place && (allowed || !problem->weights)
                                  ? answer_closely(&settling, allowed, answer)
                                  : BSW_OUT_OF_MEMORY(problem->context);
    free(settling.known);
    free(settling.place);
    free(allowed);
    return status;
}
