/* A state keeps its pair unless another is better by more than the noise, so ties do not cycle. */
#include "mdp/solve/improvement.h"

#include "mdp/model/progress.h"
#include "mdp/solve/iteration.h"

#include <string.h>

bsw_status bsw_improver_new(bsw_improver *improver, const bsw_graph *graph) {
    const int64_t states = graph->model->state_count;
    *improver = (bsw_improver){.graph = graph,
                               .previous = new_array(states, sizeof(int64_t)),
                               .highest = new_array(states, sizeof(double)),
                               .chosen = new_array(graph->model->pair_count, sizeof(bool)),
                               .distance = new_array(states + 1, sizeof(int32_t)),
                               .order = new_array(states + 1, sizeof(int32_t))};
    if (!improver->previous || !improver->highest || !improver->chosen || !improver->distance ||
        !improver->order)
        return BSW_OUT_OF_MEMORY(graph->context);
    improver->always_ends = true;
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++) {
        const double chance = chance_to_end(graph->model, pair);
        improver->always_ends &= chance > 0;
        improver->may_dawdle |= chance < 0x1p-10 && graph->model->mean_reward[pair] >=
                                                        -0x1p-26 * graph->model->largest_reward;
    }
    return bsw_evaluation_new(&improver->evaluation, graph);
}

void bsw_improver_free(bsw_improver *improver) {
    bsw_evaluation_free(&improver->evaluation);
    free(improver->previous);
    free(improver->highest);
    free(improver->chosen);
    free(improver->distance);
    free(improver->order);
}

bool bsw_order_by_choice(bsw_improver *work, const int64_t *choice) {
    const bsw_model *model = work->graph->model;
    memset(work->chosen, 0, (size_t)model->pair_count * sizeof(bool));
    for (int64_t state = 0; state < model->state_count; state++) {
        work->chosen[choice[state]] = true;
        work->distance[state] = UNREACHED;
    }
    work->distance[model->state_count] = 0;
    work->is_ordered = bsw_search_back(work->graph, work->chosen, work->distance, work->order) >
                       model->state_count;
    return work->is_ordered;
}

/* Where every pair may end, the distance to the end says nothing. News then spreads from the best
 * state. */
static void order_from_best(bsw_improver *work, const double *values) {
    const int32_t states = (int32_t)work->graph->model->state_count;
    int32_t best = 0;
    for (int32_t state = 0; state <= states; state++) {
        work->distance[state] = UNREACHED;
        if (state < states && values[state] > values[best]) best = state;
    }
    work->distance[best] = 0;
    int64_t count = bsw_search_back(work->graph, NULL, work->distance, work->order + 1);
    for (int32_t state = 0; state < states; state++)
        if (work->distance[state] == UNREACHED) work->order[++count] = state;
    work->is_ordered = true;
}

typedef struct {
    double gain; /* the most that a state gained by changing its pair */
    int64_t changes;
} swept;

/* Gauss-Seidel. Gains of less than the margin may be taken too, but do not count: where values are
 * exact in their own size, however small, they show the way across a desert of tiny ones. */
static swept sweep(const bsw_improver *work, const bsw_improvement *job, bool backwards) {
    const bsw_model model = *work->graph->model;
    const bsw_accuracy accuracy = job->accuracy;
    const double *rewards = job->rewards;
    const double finest = work->in_desert ? accuracy.share : INFINITY;
    double *values = job->values;
    swept found = {0};
    for (int64_t i = 0; i < model.state_count; i++) {
        const int32_t *at = work->order + (backwards ? model.state_count - i : i + 1), state = *at;
        prefetch_states(&model, at, model.state_count - i, backwards ? -1 : 1);
        const int64_t kept = job->choice[state];
        const bsw_terms own = gap_terms(&model, state, kept, rewards[kept] - accuracy.toll, values);
        const double size = fabs(values[state]) + own.size;
        const double margin = margin_at(&accuracy, state, size),
                     least = lesser(finest * size, margin);
        double rise = own.sum, to_beat = greater(rise, 0) + least + 2 * accuracy.rough + DBL_MIN;
        for (int64_t pair = model.first_pair[state]; pair < model.first_pair[state + 1]; pair++) {
            if (pair == kept) continue;
            const bsw_terms gap =
                gap_terms(&model, state, pair, rewards[pair] - accuracy.toll, values);
            if (gap.sum > to_beat &&
                gap.sum - work->graph->facts[pair].roundoff * gap.size > to_beat) {
                rise = to_beat = gap.sum;
                job->choice[state] = pair;
            }
        }
        if (rise > least) values[state] += rise;
        if (job->choice[state] == kept) continue;
        found.changes++;
        if (rise > margin) found.gain = greater(rise - own.sum, found.gain);
    }
    return found;
}

/* Sweeps between evaluations carry an improvement far, for less than a solve. Returns the gain of
 * the first. */
static double sweep_often(bsw_improver *work, const bsw_improvement *job) {
    enum { MOST_SWEEPS = 16 };
    if (!work->is_ordered && work->always_ends) order_from_best(work, job->values);
    if (!work->is_ordered) (void)bsw_order_by_choice(work, job->choice);
    const swept first = sweep(work, job, false);
    for (int sweeps = 1; first.gain > 0 && sweeps < MOST_SWEEPS; sweeps++)
        if (sweep(work, job, sweeps % 2).changes <= first.changes / 8) break;
    return first.gain;
}

/* The largest share of its size by which a value set a record. */
static double record_rise(const bsw_improver *work, const bsw_improvement *job) {
    double most = 0;
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        const double value = job->values[state], rise = value - work->highest[state];
        if (!(rise > 0)) continue;
        const double size = greater(fabs(value), job->accuracy.least_size);
        if (rise > most * size) most = rise / size;
        work->highest[state] = value;
    }
    return most;
}

static bool is_in_range(const bsw_improver *work, const bsw_improvement *job) {
    bool within = true;
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        within &= job->values[state] <= job->limit && job->values[state] >= -DBL_MAX;
    return within;
}

/* For a choice that does not end. A loop's average reward is the average of its gaps, which were
 * not negative if the values were exact. Otherwise, or if it has no gains, noise made it. */
static bsw_status undo_loops(bsw_improver *work, bsw_improvement *job, bool exact) {
    BSW_TRY(bsw_find_trap(work->graph, work->chosen, &job->trap));
    if (exact ? job->trap.signs & GAINS : job->trap.signs == GAINS) return BSW_OK;
    job->trap = (bsw_trap){0};
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        if (work->distance[state] == UNREACHED) job->choice[state] = work->previous[state];
    (void)bsw_order_by_choice(work, job->choice);
    return BSW_OK;
}

static double largest_reward(const bsw_improvement *job, int64_t states) {
    double largest = 0;
    for (int64_t state = 0; state < states; state++)
        largest = greater(fabs(job->rewards[job->choice[state]]), largest);
    return largest;
}

/* Of a solve, as a share of what pairs still gain. Where runs may dawdle, they may be long, and
 * magnify it. The shares here are the best of a few tried on slippery lakes and grids. */
static double roughness(const bsw_improver *work) { return work->may_dawdle ? 0x1p-20 : 0x1p-8; }

/* Where solves are costly, the early ones are rough. A toll on each step, which falls slowly, keeps
 * out choices whose runs are astronomically long: no iteration could evaluate those. */
static void set_roughness(const bsw_improver *work, bsw_improvement *job, double gain,
                          double scale) {
    bsw_accuracy *accuracy = &job->accuracy;
    const bool tolls = work->may_dawdle && !accuracy->margins;
    const double before = accuracy->rough;
    accuracy->rough =
        greater(lesser(roughness(work) * gain, before / 2), tolls ? 0x1p-8 * before : 0);
    if (!bsw_is_costly(&work->evaluation) || accuracy->rough < 16 * DBL_EPSILON * scale)
        accuracy->rough = 0;
    accuracy->toll = tolls ? 4 * accuracy->rough : 0;
}

/* The iteration for discounted models has cheaper rounds, since it keeps no choice that must end,
 * and is exact only in the size of the largest value. Its values lead to a nearly best choice. */
static bsw_status run_ahead(const bsw_improver *work, const bsw_improvement *job, double goal) {
    const bsw_model *model = work->graph->model;
    const bsw_descent descent = {.context = work->graph->context, .goal = goal};
    bool gave_up = false;
    BSW_TRY(bsw_iterate_policies(model, 1, 0, job->values, &descent, &gave_up));
    for (int64_t state = 0, best; state < model->state_count; state++) {
        (void)best_lookahead(model, state, 1, job->values, NULL, &best);
        if (best != NO_PAIR) job->choice[state] = best;
    }
    return BSW_OK;
}

bsw_status bsw_improve(bsw_improver *improver, bsw_improvement *job) {
    enum { MANY_ROUNDS = 4 };
    const double noise = 0x1p-40; /* a round that rises less than this share widens the margin */
    bsw_improver *work = improver;
    const bsw_graph *graph = work->graph;
    const int64_t states = graph->model->state_count;
    const bool has_choice = graph->model->pair_count > states;
    const double scale = largest_reward(job, states);
    bsw_accuracy *accuracy = &job->accuracy;
    bsw_descent descent = {.context = graph->context, .done = job->done, .share = job->share};
    accuracy->rough = has_choice && !job->is_close ? roughness(work) * scale : 0;
    for (int64_t state = 0; state < states; state++)
        work->highest[state] = -INFINITY;
    job->trap = (bsw_trap){0};
    for (int64_t round = 0, next_leap = MANY_ROUNDS, leaps = 0;; round++) {
        BSW_TRY(bsw_evaluate_choice(&work->evaluation, job->choice, job->rewards, accuracy,
                                    job->values));
        if (!has_choice || work->evaluation.stalled || !is_in_range(work, job)) return BSW_OK;
        if (work->evaluation.factoring.finished && accuracy->toll == 0) accuracy->rough = 0;
        const bool exact = accuracy->rough == 0;
        if (exact && record_rise(work, job) < noise) accuracy->share *= 2;
        if (accuracy->share > 1) return BSW_OK; /* at a value of 0, no share stops the noise */

        work->in_desert = round >= MANY_ROUNDS && exact && work->evaluation.factoring.finished &&
                          !accuracy->margins;
        memcpy(work->previous, job->choice, (size_t)states * sizeof *job->choice);
        const bool runs_ahead = round == 0 && !exact && !accuracy->margins && !work->may_dawdle;
        if (runs_ahead) BSW_TRY(run_ahead(work, job, 0x1p-30 * scale));
        const double gain = runs_ahead ? 0x1p-48 * scale : sweep_often(work, job);
        if (gain == 0) memcpy(job->choice, work->previous, (size_t)states * sizeof *job->choice);
        if (gain == 0 && exact) return BSW_OK;
        set_roughness(work, job, gain, scale);
        if (gain == 0) continue;

        descent.first_error = greater(gain, descent.first_error);
        descent.goal = DBL_EPSILON * descent.first_error;
        BSW_TRY(bsw_report_descent(&descent, gain));
        if (round >= next_leap && !bsw_is_costly(&work->evaluation)) {
            next_leap += next_leap / 2;
            BSW_TRY(bsw_leap(work, job, leaps++ % 2 == 0));
        }
        if (work->always_ends || bsw_order_by_choice(work, job->choice)) continue;
        BSW_TRY(undo_loops(work, job, exact));
        if (job->trap.signs) return BSW_OK;
        accuracy->rough = accuracy->toll = 0;
    }
}

bsw_status bsw_refine(bsw_improver *improver, bsw_improvement *job) {
    const bsw_graph *graph = improver->graph;
    const bsw_model *model = graph->model;
    double *gaps = new_zeros(model->pair_count + 2 * model->state_count + 1, sizeof(double));
    if (!gaps) return BSW_OUT_OF_MEMORY(graph->context);
    double *margins = gaps + model->pair_count, *rises = margins + model->state_count;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        const bsw_pair_facts *facts = &graph->facts[pair];
        const int32_t state = facts->state;
        const bsw_terms gap = gap_terms(model, state, pair, job->rewards[pair], job->values);
        gaps[pair] = gap.sum - (pair == job->choice[state] ? 0 : facts->roundoff * gap.size);
        /* As much as the slack of a proof, which could not follow any longer run. */
        margins[state] = 0x1p-66 * greater(fabs(job->values[state]), job->accuracy.least_size);
    }
    bsw_improvement finer = {.rewards = gaps,
                             .accuracy = {.margins = margins, .share = 4 * DBL_EPSILON},
                             .limit = DBL_MAX,
                             .choice = job->choice,
                             .values = rises};
    const bsw_status status = bsw_improve(improver, &finer);
    job->trap = finer.trap;
    for (int64_t state = 0; state < model->state_count; state++)
        job->values[state] += rises[state];
    free(gaps);
    if (status != BSW_OK || job->trap.signs || !improver->evaluation.factoring.finished)
        return status;
    /* Elimination is more exact still: the rounding of the gaps is summed over a run. */
    return bsw_evaluate_choice(&improver->evaluation, job->choice, job->rewards, &job->accuracy,
                               job->values);
}
