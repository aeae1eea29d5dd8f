#include "mdp/solve/iteration.h"

#include "mdp/model/chain.h"
#include "mdp/solve/linear.h"
#include "mdp/solve/lookahead.h"
#include "mdp/solve/ordered.h"

typedef struct {
    double change, size; /* the largest of any value */
    double total;        /* of the values */
    int64_t switches;    /* of action */
} sweep;

/* Gauss-Seidel: each state takes its best look-ahead at once. */
static sweep sweep_greedily(const bsw_model *ordered, double *values, int64_t *choice,
                            bool backwards) {
    const bsw_model model = *ordered;
    sweep found = {0};
    for (int64_t done = 0; done < model.state_count; done++) {
        const int64_t state = backwards ? model.state_count - 1 - done : done;
        int64_t chosen;
        const double best = best_lookahead(&model, state, 1, values, NULL, &chosen);
        found.change = greater(fabs(best - values[state]), found.change);
        found.size = greater(fabs(best), found.size);
        found.total += best;
        found.switches += chosen != choice[state];
        values[state] = best;
        choice[state] = chosen;
    }
    return found;
}

typedef struct {
    int64_t rounds, iterations; /* of BiCGSTAB */
} allowance;

/* A long and narrow model is cheap to eliminate. In any other, values take about the square root of
 * its size to get across. */
static allowance allowance_for(const bsw_ordered *ordered) {
    enum { LONG = 8, NARROW = 64 }; /* in sides of a square, and in states */
    const int64_t states = ordered->model->state_count, side = (int64_t)sqrt((double)states);
    if (ordered->depth >= larger(LONG * side, states / NARROW)) return (allowance){8, 32};
    return (allowance){64 + side / 2, 512 + 32 * side};
}

/* How the rounds have gone. Exact policy iteration raises the values every round, but may widen
 * the gaps, so a round is idle only if it neither raises the values nor halves the change. */
typedef struct {
    double least_change, greatest_total;
    int64_t since_halved;
    int idleness;
} history;

enum { MOST_IDLENESS = 24 };

static void remember(history *past, const sweep *swept, double noise) {
    const bool halved = swept->change < past->least_change / 2;
    const bool is_noise = swept->change <= noise;
    const bool rose = !is_noise && swept->total > past->greatest_total;
    if (halved) past->least_change = swept->change;
    past->greatest_total = fmax(past->greatest_total, swept->total);
    past->since_halved = halved ? 0 : past->since_halved + 1;
    past->idleness = halved || rose ? 0 : past->idleness + (is_noise ? MOST_IDLENESS / 3 : 1);
}

/* A few cheap sweeps, and then a real solve only if the policy has nearly settled or the sweeps are
 * getting nowhere. Each setback asks for ten times the accuracy. The constants are the best of
 * a few tried on the benchmark's grid and queue. */
static bsw_status evaluate_choice(const bsw_ordered *ordered, bsw_linear *system,
                                  const sweep *swept, const history *past, allowance *left,
                                  const bsw_descent *descent) {
    enum { MOST_SWEEPS = 8, STATES_PER_SWITCH = 50, MOST_SLOW_ROUNDS = 8 };
    const double rough = swept->change / (swept->switches ? 10 : 100);
    const int64_t setbacks = past->idleness + past->since_halved / MOST_SLOW_ROUNDS;
    const double goal = fmax(rough, descent->goal / 10) * pow(0.1, (double)setbacks);
    /* A long horizon magnifies what a solve leaves, until the next choice goes round in loops. */
    const double finer = goal / fmin(fmax(descent->horizon / 1000, 1), 100);
    if (setbacks)
        return bsw_linear_solve(system, ordered->values, finer, &left->iterations, descent);
    for (int sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
        if (bsw_linear_sweep(system, ordered->values) <= goal) return BSW_OK;
    }
    if (swept->switches * STATES_PER_SWITCH > ordered->model->state_count) return BSW_OK;
    return bsw_linear_solve(system, ordered->values, goal, &left->iterations, descent);
}

/* It stops on the size of the change, never on the policy's holding still, so ties cannot trap it.
 */
static bsw_status iterate(const bsw_ordered *ordered, bsw_linear *system, int64_t *choice,
                          allowance *left, const bsw_descent *descent) {
    const bsw_model *model = ordered->model;
    enum { ROUNDS_BEFORE_TURNING = 4 };
    history past = {.least_change = INFINITY, .greatest_total = -INFINITY};
    for (int64_t state = 0; state < model->state_count; state++)
        choice[state] = INT64_MIN;
    while (past.idleness < MOST_IDLENESS && left->iterations > 0 && --left->rounds > 0) {
        sweep swept = sweep_greedily(model, ordered->values, choice, false);
        if (swept.change <= fmax(descent->goal, 2 * DBL_EPSILON * swept.size)) break;
        if (!isfinite(swept.total)) break;
        bsw_note_gap(descent, swept.change + rounding_of(model->most_rows, swept.size));
        BSW_TRY(bsw_report_descent(descent, swept.change));
        remember(&past, &swept, rounding_of(model->most_rows, swept.size));
        if (swept.switches) {
            /* A second sweep spreads the switches, and saves more rounds than it costs. When rounds
             * are slow, news may be travelling against the order, one state a sweep. */
            const bool backwards = past.since_halved >= ROUNDS_BEFORE_TURNING;
            swept.switches += sweep_greedily(model, ordered->values, choice, backwards).switches;
            bsw_linear_choose(system, choice);
        }
        BSW_TRY(evaluate_choice(ordered, system, &swept, &past, left, descent));
    }
    return BSW_OK;
}

/* With no choice to make, one solve is all there is to do. */
static bsw_status solve_chain(const bsw_ordered *ordered, bsw_linear *system, allowance *left,
                              const bsw_descent *descent) {
    bsw_linear_choose(system, ordered->model->first_pair);
    return bsw_linear_solve(system, ordered->values, descent->goal, &left->iterations, descent);
}

static bsw_status improve(const bsw_ordered *ordered, bool is_chain, allowance *left,
                          const bsw_descent *descent) {
    bsw_linear *system = bsw_linear_new(ordered);
    int64_t *choice = new_zeros(ordered->model->state_count, sizeof *choice);
    const bsw_status status = !system || !choice ? BSW_OUT_OF_MEMORY(descent->context)
                              : is_chain         ? solve_chain(ordered, system, left, descent)
                                                 : iterate(ordered, system, choice, left, descent);
    bsw_linear_free(system);
    free(choice);
    return status;
}

bsw_status bsw_iterate_policies(const bsw_model *model, double gamma, double toll, double *values,
                                const bsw_descent *descent, bool *gave_up) {
    const bool is_chain = model->most_pairs == 1 && model->pair_count == model->state_count;
    bsw_ordered ordered;
    bsw_status status = bsw_order(&ordered, model, gamma, toll, values, descent->context);
    if (status == BSW_OK) {
        allowance left = allowance_for(&ordered);
        status = improve(&ordered, is_chain, &left, descent);
        *gave_up = left.rounds <= 0 || left.iterations <= 0;
    }
    if (status == BSW_OK) bsw_unorder(&ordered, values);
    bsw_ordered_free(&ordered);
    return status;
}
