/* A pair that may end has a payoff: its reward over its chance to end. If no other pair gains, no
 * state is worth more than the best payoff. A state is worth just that if it can keep to pairs that
 * have that payoff, or have no reward and cannot end. For a probability of reaching a goal, these
 * are the states where it is 0 or 1. */
#include "mdp/solve/plateau.h"

/* Returns whether the pair may end. */
BSW_INLINE bool find_payoff(const bsw_graph *graph, int64_t pair, bsw_bounded *payoff) {
    const bsw_model *model = graph->model;
    const bsw_pair_facts *facts = &graph->facts[pair];
    const double chance = chance_to_end(model, pair);
    if (chance == 0) return false;
    const double error = facts->reward_error / chance;
    payoff->value = model->mean_reward[pair] / chance;
    payoff->error = error + 2 * facts->roundoff * (fabs(payoff->value) + error);
    return true;
}

static void find_top(const bsw_graph *graph, bsw_plateau *plateau) {
    *plateau = (bsw_plateau){.top = -INFINITY, .best.value = -INFINITY};
    for (int64_t pair = 0; pair < graph->model->pair_count && plateau->top < INFINITY; pair++) {
        bsw_bounded payoff;
        if (find_payoff(graph, pair, &payoff)) {
            const double top = payoff.value + payoff.error;
            plateau->top = isnan(top) ? INFINITY : greater(top, plateau->top);
            plateau->best.value = greater(payoff.value, plateau->best.value);
        } else if (graph->facts[pair].signs & GAINS) {
            plateau->top = INFINITY;
        }
    }
}

/* Payoffs that are truly equal differ by the rounding of the components before. */
static double least_best(const bsw_plateau *plateau) {
    return plateau->best.value - 64 * DBL_EPSILON * fabs(plateau->best.value);
}

static void keep_best_pairs(const bsw_graph *graph, bsw_plateau *plateau, bsw_pruning *pruning) {
    const double best = plateau->best.value, least = least_best(plateau);
    double bottom = best;
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++) {
        bsw_bounded payoff = {0, 0};
        const bool ends = find_payoff(graph, pair, &payoff);
        pruning->open[pair] = ends ? payoff.value >= least : !graph->facts[pair].signs;
        if (ends && pruning->open[pair]) bottom = lesser(payoff.value - payoff.error, bottom);
    }
    plateau->best.error = greater(plateau->top - best, best - bottom) * (1 + DBL_EPSILON);
}

bsw_status bsw_find_plateau(const bsw_graph *graph, int64_t *choice, bsw_plateau *plateau) {
    const bsw_model *model = graph->model;
    for (int64_t state = 0; state < model->state_count; state++)
        choice[state] = NO_PAIR;
    find_top(graph, plateau);
    if (!isfinite(plateau->top)) return BSW_OK;
    bsw_pruning pruning;
    const bsw_status status = bsw_pruning_new(&pruning, graph);
    if (status == BSW_OK) {
        keep_best_pairs(graph, plateau, &pruning);
        bsw_start_pruning(&pruning);
        for (int64_t pair = model->pair_count - 1; pair >= 0; pair--)
            if (pruning.open[pair]) choice[graph->facts[pair].state] = pair;
    }
    bsw_pruning_free(&pruning);
    return status;
}

/* `values` become what a state is worth if the top is granted after a few steps. */
static void mark_safe_pairs(const bsw_graph *graph, double top, double *values, bool *safe) {
    enum { SWEEPS = 8 };
    const bsw_model model = *graph->model;
    for (int64_t state = 0; state < model.state_count; state++)
        values[state] = top;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int64_t i = 0, best; i < model.state_count; i++) {
            const int64_t state = sweep % 2 ? i : model.state_count - 1 - i;
            values[state] = best_lookahead(&model, state, 1, values, NULL, &best);
        }
    for (int64_t state = 0, best; state < model.state_count; state++) {
        const double least =
            best_lookahead(&model, state, 1, values, NULL, &best) - 0x1p-30 * fabs(top);
        for (int64_t pair = model.first_pair[state]; pair < model.first_pair[state + 1]; pair++)
            safe[pair] = pair_lookahead(&model, pair, 1, values) >= least;
    }
}

bsw_status bsw_head_for_top(const bsw_graph *graph, const bsw_plateau *plateau, int64_t *choice) {
    enum { FEW_STATES = 1024 }; /* rounds of improvement then cost less than this */
    const bsw_model *model = graph->model;
    if (!(plateau->top > 0 && plateau->top < INFINITY) || model->state_count <= FEW_STATES)
        return BSW_OK;
    double *values = new_zeros(model->state_count + 1, sizeof *values);
    bool *safe = new_array(model->pair_count, sizeof *safe);
    if (values && safe) mark_safe_pairs(graph, plateau->top, values, safe);
    for (int64_t pair = 0; values && safe && pair < model->pair_count; pair++) {
        bsw_bounded payoff;
        int64_t *chosen = &choice[graph->facts[pair].state];
        if (*chosen == NO_PAIR && safe[pair] && find_payoff(graph, pair, &payoff) &&
            payoff.value >= least_best(plateau))
            *chosen = pair;
    }
    const bsw_status status = values && safe ? bsw_steer_to_chosen(graph, safe, choice)
                                             : BSW_OUT_OF_MEMORY(graph->context);
    free(values);
    free(safe);
    return status;
}
