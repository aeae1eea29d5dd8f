/* Policy iteration among the policies that end. A state keeps its pair unless another is better by
 * more than the noise, so ties do not cycle. */
#include "mdp/solve/undiscounted.h"

#include <string.h>

/* Gauss-Seidel sweeps between evaluations carry an improvement far, for less than a solve. */
enum { SWEEPS = 16 };

/* Multiplications that elimination may spend: first, and after iteration has failed. */
enum { QUICK_BUDGET = 1 << 22, QUICK_BUDGET_PER_ROW = 8, LAST_BUDGET = 1 << 30 };

typedef struct {
    const bsw_graph *graph;
    int64_t *choice, *previous;
    double *values;
    double *highest; /* [states]: the most that each value has been */
    bool *chosen;    /* [pairs] */
    int32_t *distance, *order;
    bool eliminated; /* how the values were last found */
} iteration;

/* How large a gap may be from rounding alone. */
static double resolution(const iteration *work) {
    double largest = 0;
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        largest = greater(fabs(work->values[state]), largest);
    return 4 * DBL_EPSILON * largest;
}

static double residual(const iteration *work) {
    double largest = 0;
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        const bsw_gap gap = pair_gap(work->graph, work->choice[state], work->values);
        if (isnan(gap.value)) return INFINITY;
        largest = greater(fabs(gap.value), largest);
    }
    return largest;
}

/* With these rewards for the states or, if they are NULL, the choice's own. */
static bsw_status solve_iteratively(const iteration *work, const double *rewards, double wanted,
                                    double *values) {
    const bsw_graph *graph = work->graph;
    const bsw_problem problem = {.model = graph->model, .gamma = 1, .context = graph->context};
    const bsw_equations equations = {.choice = work->choice, .rewards = rewards};
    return bsw_solve_equations(&problem, &equations, wanted, values);
}

static bsw_status evaluate(iteration *work, double wanted) {
    const bsw_graph *graph = work->graph;
    const int64_t budget = QUICK_BUDGET + QUICK_BUDGET_PER_ROW * graph->model->row_count;
    BSW_TRY(bsw_eliminate(graph, work->choice, budget, work->values, &work->eliminated));
    if (work->eliminated) return BSW_OK;
    BSW_TRY(solve_iteratively(work, NULL, wanted, work->values));
    if (residual(work) <= 2 * wanted + 64 * resolution(work)) return BSW_OK;
    return bsw_eliminate(graph, work->choice, LAST_BUDGET, work->values, &work->eliminated);
}

/* An iteration leaves an error in the last bit at every step, and long runs add those up. Gaps are
 * far more exact, so solving for them as rewards finds that sum. */
static bsw_status refine(iteration *work) {
    const int64_t states = work->graph->model->state_count;
    double *gaps = new_zeros(2 * states + 1, sizeof(double));
    if (!gaps) return BSW_OUT_OF_MEMORY(work->graph->context);
    double *errors = gaps + states;
    for (int64_t state = 0; state < states; state++)
        gaps[state] = pair_gap(work->graph, work->choice[state], work->values).value;
    const bsw_status status = solve_iteratively(work, gaps, 0x1p-16 * residual(work), errors);
    for (int64_t state = 0; state < states; state++)
        work->values[state] += errors[state];
    free(gaps);
    return status;
}

/* Orders the states by the choice's distance to the end. Returns whether they all get there. */
static bool order_states(iteration *work) {
    const bsw_model *model = work->graph->model;
    memset(work->chosen, 0, model->pair_count * sizeof(bool));
    for (int64_t state = 0; state < model->state_count; state++) {
        work->chosen[work->choice[state]] = true;
        work->distance[state] = UNREACHED;
    }
    return bsw_search_back(work->graph, work->chosen, work->distance, work->order) >
           model->state_count;
}

/* Returns whether any state changed its pair. */
static bool sweep(iteration *work, double margin, bool backwards) {
    const bsw_model *model = work->graph->model;
    bool changed = false;
    for (int64_t i = 0; i < model->state_count; i++) {
        const int32_t state = work->order[backwards ? model->state_count - i : i + 1];
        const int64_t kept = work->choice[state];
        double rise = pair_gap(work->graph, kept, work->values).value;
        double to_beat = fmax(rise, 0) + margin;
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            if (pair == kept) continue;
            const bsw_gap gap = pair_gap(work->graph, pair, work->values);
            if (gap.value - gap.rounding > to_beat) {
                rise = to_beat = gap.value;
                work->choice[state] = pair;
                changed = true;
            }
        }
        if (rise > margin) work->values[state] += rise;
    }
    return changed;
}

/* Whether any value set a record. Noise cannot go on doing that, so the iteration ends. */
static bool has_risen(iteration *work, double margin) {
    bool risen = false;
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        risen |= work->values[state] > work->highest[state] + margin / 2;
        work->highest[state] = fmax(work->highest[state], work->values[state]);
    }
    return risen;
}

static bsw_status iterate(iteration *work, double least_margin, bsw_trap *trap) {
    const bsw_graph *graph = work->graph;
    const int64_t states = graph->model->state_count;
    for (int64_t state = 0; state < states; state++)
        work->highest[state] = -INFINITY;
    order_states(work);
    for (;;) {
        BSW_TRY(evaluate(work, least_margin / 4));
        const double margin = fmax(least_margin, fmax(2 * residual(work), resolution(work)));
        if (!has_risen(work, margin)) return BSW_OK;

        memcpy(work->previous, work->choice, states * sizeof(int64_t));
        int sweeps = 0;
        for (; sweeps < SWEEPS && sweep(work, margin, sweeps % 2); sweeps++)
            BSW_TRY(bsw_report_progress(graph->context, 0));
        if (sweeps == 0) return BSW_OK;
        if (order_states(work)) continue;

        /* A loop's average reward is the average of its gaps, which were not negative. If it has
         * no gains, noise made it. */
        BSW_TRY(bsw_find_trap(graph, work->chosen, trap));
        if (trap->signs & GAINS) return BSW_OK;
        *trap = (bsw_trap){0};
        for (int64_t state = 0; state < states; state++)
            if (work->distance[state] == UNREACHED) work->choice[state] = work->previous[state];
        order_states(work);
    }
}

bsw_status bsw_improve(const bsw_graph *graph, double margin, int64_t *choice, double *values,
                       bsw_trap *trap) {
    const int64_t states = graph->model->state_count;
    iteration work = {.graph = graph,
                      .choice = choice,
                      .previous = new_zeros(states, sizeof(int64_t)),
                      .values = values,
                      .highest = new_zeros(states, sizeof(double)),
                      .chosen = new_zeros(graph->model->pair_count, sizeof(bool)),
                      .distance = new_zeros(states + 1, sizeof(int32_t)),
                      .order = new_zeros(states + 1, sizeof(int32_t))};
    *trap = (bsw_trap){0};
    bsw_status status = work.previous && work.highest && work.chosen && work.distance && work.order
                            ? iterate(&work, margin, trap)
                            : BSW_OUT_OF_MEMORY(graph->context);
    if (status == BSW_OK && margin == 0 && !trap->signs && !work.eliminated) status = refine(&work);
    free(work.previous);
    free(work.highest);
    free(work.chosen);
    free(work.distance);
    free(work.order);
    return status;
}
