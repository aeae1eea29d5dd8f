/* Elimination is exact, and cheap on narrow or small graphs; iteration is cheap where runs mix
 * fast. Neither cost can be foreseen, so they take turns, with a budget that grows until one of
 * them finishes. */
#include "mdp/solve/evaluation.h"

#include "mdp/model/chain.h"

#include <string.h>

static int64_t size_of(const bsw_evaluation *work) {
    const bsw_model *model = work->graph->model;
    return model->state_count + model->row_count * model->state_count / model->pair_count;
}

/* Enough to eliminate any 2,000 states, or a square grid of 250,000. */
static int64_t largest_budget(const bsw_evaluation *work) {
    return (INT64_C(6) << 30) + 2048 * size_of(work);
}

bsw_status bsw_evaluation_new(bsw_evaluation *evaluation, const bsw_graph *graph) {
    const int64_t states = graph->model->state_count;
    *evaluation = (bsw_evaluation){.graph = graph,
                                   .choice = new_array(states, sizeof(int64_t)),
                                   .factors = bsw_factors_new(states)};
    evaluation->budget = (1 << 16) + 16 * size_of(evaluation);
    if (!evaluation->choice || !evaluation->factors) return BSW_OUT_OF_MEMORY(graph->context);
    evaluation->choice[0] = NO_PAIR;
    return bsw_rates_new(&evaluation->rates, states, most_chosen_rows(graph->model),
                         graph->context);
}

static void forget_choice(bsw_evaluation *work) {
    work->factoring.finished = work->leaks = false;
    if (work->linear)
        work->sampled_choices = bsw_linear_samples(work->linear) ? work->sampled_choices + 1 : 0;
    bsw_linear_free(work->linear);
    bsw_ordered_free(&work->ordered);
    work->linear = NULL;
    work->ordered = (bsw_ordered){0};
}

void bsw_evaluation_free(bsw_evaluation *evaluation) {
    forget_choice(evaluation);
    free(evaluation->choice);
    bsw_rates_free(&evaluation->rates);
    bsw_factors_free(evaluation->factors);
}

/* Elimination is cheap up to this much work, in sweeps. */
enum { CHEAP = 256 };

bool bsw_is_costly(const bsw_evaluation *evaluation) {
    return evaluation->too_little > 0 && (evaluation->budget == evaluation->too_little ||
                                          evaluation->factoring.work > CHEAP * size_of(evaluation));
}

bool bsw_prefer_elimination(bsw_evaluation *evaluation) {
    const bool changes =
        !evaluation->factoring.finished && evaluation->too_little < largest_budget(evaluation);
    evaluation->insists = true;
    evaluation->budget = largest_budget(evaluation);
    return changes;
}

static bsw_status factor(bsw_evaluation *work, double leak) {
    const bsw_model *model = work->graph->model;
    bsw_rates *rates = &work->rates;
    rates->count = (int32_t)model->state_count;
    rates->roundoff = 0;
    int64_t count = 0;
    for (int32_t state = 0; state < rates->count; state++) {
        const int64_t pair = work->choice[state];
        rates->exit[state] = leak;
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
            if (model->next[row] == rates->count) {
                rates->exit[state] += model->probability[row];
                continue;
            }
            rates->rows.state[count] = model->next[row];
            rates->rows.rate[count++] = model->probability[row];
        }
        rates->rows.first[state + 1] = count;
        rates->roundoff = greater(work->graph->facts[pair].roundoff, rates->roundoff);
    }
    BSW_TRY(
        bsw_factor(work->factors, rates, 0, work->budget, &work->factoring, work->graph->context));
    if (!work->factoring.finished) work->too_little = work->budget;
    return BSW_OK;
}

/* Returns whether the values are finite. */
static bool substitute(const bsw_evaluation *work, const double *rewards, double toll,
                       double *values) {
    for (int32_t state = 0; state < work->rates.count; state++)
        values[state] = rewards[work->choice[state]] - toll;
    bsw_substitute(work->factors, false, values);
    bool finite = true;
    for (int32_t state = 0; state < work->rates.count; state++)
        finite &= fabs(values[state]) <= DBL_MAX;
    return finite;
}

/* A poor choice may take 2^2000 steps to end. With a small chance to end at each, its values stay
 * in range, and still show the way to a better one. */
static bsw_status eliminate(bsw_evaluation *work, const double *rewards, double toll,
                            double *values) {
    if (substitute(work, rewards, toll, values) || work->leaks) return BSW_OK;
    work->leaks = true;
    BSW_TRY(factor(work, 0x1p-400));
    (void)substitute(work, rewards, toll, values);
    return BSW_OK;
}

static bsw_status prepare_iteration(bsw_evaluation *work, const double *values) {
    const bsw_graph *graph = work->graph;
    bsw_model *chain = bsw_blank_chain(graph->model, NULL);
    if (!chain) return BSW_OUT_OF_MEMORY(graph->context);
    bsw_fill_chain(chain, graph->model, &(bsw_equations){.choice = work->choice});
    const bsw_status status = bsw_order(&work->ordered, chain, 1, 0, values, graph->context);
    bsw_model_free(chain);
    BSW_TRY(status);
    work->linear = bsw_linear_new(&work->ordered);
    /* One hard choice may be a poor first one. After two, the rest are likely to be hard too. */
    if (!work->linear || (work->sampled_choices >= 2 && !bsw_linear_start_sampling(work->linear)))
        return BSW_OUT_OF_MEMORY(graph->context);
    bsw_linear_choose(work->linear, work->ordered.model->first_pair);
    return BSW_OK;
}

/* A choice's rows may fall into pieces. If those are long, the whole graph may be much longer. */
static bsw_status measure_depth(bsw_evaluation *work) {
    const int64_t length = work->graph->model->state_count + 1;
    if (work->depth || work->ordered.depth * work->ordered.depth < length) return BSW_OK;
    int32_t *distance = new_array(2 * length, sizeof *distance);
    if (!distance) return BSW_OUT_OF_MEMORY(work->graph->context);
    int32_t *order = distance + length;
    for (int64_t state = 0; state < length; state++)
        distance[state] = state ? UNREACHED : 0;
    work->depth = 1 + distance[order[bsw_search_back(work->graph, NULL, distance, order) - 1]];
    free(distance);
    return BSW_OK;
}

/* Then the factors stay within a thin band, while iteration must cross the whole length. */
static bool is_narrow(const bsw_evaluation *work) {
    enum { WIDTH = 20 }; /* a search from the middle finds half the length */
    return work->graph->model->state_count <= WIDTH * larger(work->depth, work->ordered.depth);
}

/* Iterative refinement. Each pass solves for the gaps that are still too large, so states with
 * small values get their turn once those with large ones are done. */
static bsw_status iterate(bsw_evaluation *work, const double *rewards, const bsw_accuracy *accuracy,
                          int64_t budget, double *values, bool *solved) {
    const bsw_graph *graph = work->graph;
    const int64_t states = graph->model->state_count;
    double *right = bsw_linear_rewards(work->linear), *steps = work->ordered.values;
    const bsw_descent descent = {.context = graph->context};
    int64_t iterations = budget / size_of(work);
    for (double before = INFINITY;;) {
        double worst = 0, goal = INFINITY, excess = 0;
        for (int64_t state = 0; state < states; state++) {
            const int32_t place = work->ordered.rank[state];
            const int64_t pair = work->choice[state];
            const bsw_terms gap =
                gap_terms(graph->model, state, pair, rewards[pair] - accuracy->toll, values);
            const double size = fabs(values[state]) + gap.size;
            const double allowed = greater(margin_at(accuracy, state, size) / 4, accuracy->rough) +
                                   DBL_EPSILON * size + DBL_MIN;
            /* Rounding could push a gap that is only just allowed over the line. */
            right[place] = fabs(gap.sum) <= allowed / 2 ? 0 : gap.sum;
            if (right[place] == 0) continue;
            worst = isnan(gap.sum) ? INFINITY : greater(fabs(gap.sum), worst);
            excess = greater(fabs(gap.sum) / allowed, excess);
            goal = lesser(allowed, goal);
        }
        const bool stuck = !(worst < before / 2) || iterations <= 0;
        *solved = isfinite(worst) && excess <= (stuck ? 4 : 1);
        if (*solved || stuck) return BSW_OK;
        before = worst;
        for (int64_t place = 0; place < states; place++) {
            right[place] /= worst;
            steps[place] = 0;
        }
        iterations--;
        BSW_TRY(bsw_linear_solve(work->linear, steps, greater(goal / worst / 4, 0x1p-30),
                                 &iterations, &descent));
        for (int64_t place = 0; place < states; place++)
            values[work->ordered.original[place]] += worst * steps[place];
    }
}

bsw_status bsw_evaluate_choice(bsw_evaluation *evaluation, const int64_t *choice,
                               const double *rewards, const bsw_accuracy *accuracy,
                               double *values) {
    bsw_evaluation *work = evaluation;
    const size_t bytes = (size_t)work->graph->model->state_count * sizeof *choice;
    if (work->choice[0] == NO_PAIR || memcmp(work->choice, choice, bytes) != 0) {
        forget_choice(work);
        memcpy(work->choice, choice, bytes);
    }
    work->stalled = false;
    /* Iteration gets a long first turn, and before factors that are known to be costly. */
    enum { FIRST_ITERATIONS = 256 };
    int64_t turn = larger(FIRST_ITERATIONS * size_of(work), work->budget / 4);
    for (bool skips = !work->insists && bsw_is_costly(work);; skips = false) {
        if (!work->factoring.finished && !skips && work->budget > work->too_little)
            BSW_TRY(factor(work, 0));
        if (work->factoring.finished) return eliminate(work, rewards, accuracy->toll, values);
        if (!work->linear) BSW_TRY(prepare_iteration(work, values));
        BSW_TRY(measure_depth(work));
        if (is_narrow(work) && work->budget < CHEAP * size_of(work)) {
            work->budget = CHEAP * size_of(work);
            continue;
        }
        bool solved = false;
        BSW_TRY(iterate(work, rewards, accuracy, turn, values, &solved));
        work->stalled = !solved && work->too_little == largest_budget(work);
        if (solved || work->stalled) return BSW_OK;
        if (work->budget == work->too_little)
            work->budget = smaller(4 * work->budget, largest_budget(work));
        turn = work->budget / 2;
    }
}
