/* The best gains, by Howard's policy iteration for several recurrent classes. Each of its two
 * improvements looks far ahead, as a model for the other solvers: the gains' as a total reward, and
 * the bias's as a discounted one.
 *
 * A run ends up in a maximal end component, and uses only pairs that stay there. For any h, it then
 * gains at most the greatest of those pairs' gaps r + P h - h. If no such upper bound exceeds w by
 * more than d, and w >= P w for all pairs, no policy gains more than w + d. */
#include "mdp/longrun/derived.h"
#include "mdp/longrun/gains.h"
#include "mdp/model/progress.h"

#include <string.h>

typedef struct {
    bsw_problem problem; /* with the choice's weights */
    double *weights;
    bsw_gains *found; /* of the choice */
    bsw_graph graph;
    int64_t states;

    int32_t *component;       /* [states + 1]: its end component, or a number of its own */
    bool *stays;              /* [pairs]: within an end component */
    double *upper, *greatest; /* [components]: bounds on the gain of staying; the next ones */

    double *reachable; /* [states]: w, the best mean of the classes' gains that a policy reaches */
    double reachable_error, reachable_range; /* the second of the gains that it came from */
    int64_t too_slow;                        /* as in the answer that gave it */

    int64_t *choice, *best_choice; /* [states] */
    bsw_wide potential;            /* [states + 1]: the sum of discounted values */
    double horizon;                /* 1 / (1 - gamma) */
    bool keeps_exits;              /* improving the bias may not change how runs leave */

    double *rewards; /* [pairs], of a derived model */
    bsw_answer answer;
    bsw_descent descent; /* of the bound */
} search;

/* They are the idle loops of the same model with no rewards. */
static bsw_status find_end_components(search *work) {
    bsw_graph *graph = &work->graph;
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++)
        graph->facts[pair].signs = 0;
    BSW_TRY(bsw_group_idle(graph, work->component));
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++)
        work->stays[pair] = idles(graph, pair, work->component);
    for (int32_t number = 0; number < work->component[work->states]; number++)
        work->upper[number] = INFINITY;
    return BSW_OK;
}

static void lower_upper_bounds(const search *work, bsw_wide h) {
    const int32_t components = work->component[work->states];
    for (int32_t number = 0; number < components; number++)
        work->greatest[number] = -INFINITY;
    for (int64_t pair = 0; pair < work->graph.model->pair_count; pair++) {
        if (!work->stays[pair]) continue;
        const bsw_gap gap = wide_gap(&work->graph, pair, 1, h);
        const double above = gap.value + gap.rounding;
        double *greatest = &work->greatest[work->component[work->graph.facts[pair].state]];
        *greatest = isnan(above) ? INFINITY : greater(above, *greatest);
    }
    for (int32_t number = 0; number < components; number++)
        work->upper[number] = lesser(work->greatest[number], work->upper[number]);
}

static double error_bound(const search *work) {
    double excess = 0, shortfall = 0;
    for (int64_t state = 0; state < work->states; state++) {
        excess = greater(work->upper[work->component[state]] - work->reachable[state], excess);
        shortfall = greater(work->reachable[state] - work->found->gains.high[state], shortfall);
    }
    const double above = (excess + shortfall + 2 * work->reachable_error) * (1 + 4 * DBL_EPSILON);
    return isnan(above) ? INFINITY : fmax(above, work->found->error_bound);
}

static bsw_status evaluate_choice(const search *work) {
    memset(work->weights, 0, (size_t)work->problem.model->pair_count * sizeof(double));
    for (int64_t state = 0; state < work->states; state++) {
        const int64_t origin = work->graph.facts[work->choice[state]].origin;
        if (origin != NO_PAIR) work->weights[origin] = 1;
    }
    BSW_TRY(bsw_evaluate_gains(&work->problem, work->found));
    lower_upper_bounds(work, work->found->bias);
    return BSW_OK;
}

/* Differences in gain below this are not worth a round. */
static double negligible(const search *work) {
    double size = 0;
    for (int64_t state = 0; state < work->states; state++)
        size = greater(work->graph.facts[work->choice[state]].reward_size, size);
    return fmin(work->problem.tol / 16, 0x1p-34 * size);
}

static bsw_status refuse_differences(const search *work) {
    return BSW_FAIL(work->problem.context, BSW_NOT_PROVEN,
                    "the differences between the rewards are too large for float64");
}

/* Runs may stop in a recurrent state, for its gain. Going on for ever must be worth less than any
 * stop, so all gains are raised above 0. */
static bsw_status find_reachable(search *work, double least, double greatest) {
    const bsw_gains *found = work->found;
    const double range = greatest - least, lift = range - least;
    if (!isfinite(greatest + lift)) return refuse_differences(work);
    for (int64_t state = 0; state < work->states; state++)
        work->rewards[state] = found->recurrent[state] ? found->gains.high[state] + lift : NAN;
    const bsw_derived stopping = {
        .stops = work->rewards, .ending = lift, .gamma = 1, .tol = work->problem.tol / 8};
    BSW_TRY(bsw_solve_derived(&work->graph, &stopping, &work->answer));
    for (int64_t state = 0; state < work->states; state++)
        work->reachable[state] = work->answer.values[state] - lift;
    work->too_slow = work->answer.too_slow;
    work->reachable_range = range;
    work->reachable_error = work->answer.error_bound + DBL_EPSILON * fmax(-least, greatest);
    return BSW_OK;
}

static bool is_coarse(const search *work) { return work->reachable_error > work->problem.tol / 4; }

/* Sends runs to the best recurrent classes that they can reach. */
static bsw_status redirect_runs(search *work) {
    const double *gains = work->found->gains.high;
    const double error = work->found->error_bound;
    const bool unknown = work->found->outcome != SOLVED && error > work->problem.tol;
    const double margin = fmax(negligible(work), unknown ? 0 : 2 * error);
    double least = INFINITY, greatest = -INFINITY, lost = 0, won = 0;
    for (int64_t state = 0; state < work->states + work->problem.model->can_end; state++) {
        least = lesser(gains[state], least);
        greatest = greater(gains[state], greatest);
        lost = greater(work->reachable[state] - gains[state], lost);
        won = greater(gains[state] - work->reachable[state], won);
    }
    if (greatest - least <= margin) {
        for (int64_t state = 0; state < work->states; state++)
            work->reachable[state] = greatest;
        work->reachable_error = 0;
        return BSW_OK;
    }
    const bool is_stale = is_coarse(work) && greatest - least < work->reachable_range / 16;
    if (!unknown && !is_stale &&
        fmax(lost, won) <= margin + fmin(work->reachable_error, work->problem.tol / 8))
        return BSW_OK;
    /* A pair that seemed to keep the gain lost a little, many times. */
    work->keeps_exits |= !unknown && lost > margin && won <= margin;

    BSW_TRY(find_reachable(work, least, greatest));
    const double worthwhile = margin + fmin(work->reachable_error, work->problem.tol / 8);
    bool improves = unknown;
    for (int64_t state = 0; state < work->states; state++)
        improves |= work->reachable[state] > gains[state] + worthwhile;
    for (int64_t state = 0; improves && state < work->states; state++) {
        const bool settles =
            work->found->recurrent[state] && work->reachable[state] <= gains[state] + worthwhile;
        if (!settles && work->answer.choice[state] != NO_PAIR)
            work->choice[state] = work->answer.choice[state];
    }
    return improves ? evaluate_choice(work) : BSW_OK;
}

/* A class with a huge loss makes w coarse. Once runs avoid that class, a finer w can be had. */
static bsw_status improve_gains(search *work) {
    BSW_TRY(redirect_runs(work));
    return is_coarse(work) ? redirect_runs(work) : BSW_OK;
}

/* Takes the actions that are best for the discounted sum of the advantages in `rewards`, and leaves
 * those sums in the answer. Other pairs pay a toll, so that ties keep the chosen ones. */
static bsw_status look_ahead(search *work, double noise) {
    const bsw_model *model = work->graph.model;
    double least = 0, greatest = 0;
    for (int64_t state = 0; state < work->states; state++)
        least = lesser(work->rewards[work->choice[state]], least);
    for (int64_t pair = 0; pair < model->pair_count; pair++)
        greatest = greater(work->rewards[pair], greatest);
    /* Advantages are scaled to at most 1, so that their sums stay in range. */
    const double scale = fmax(greatest - least, DBL_MIN);
    const double toll = fmax(noise / 2, 0x1p-16 * greatest) / scale;
    if (!isfinite(scale)) return refuse_differences(work);
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        const double reward = work->rewards[pair] / scale;
        work->rewards[pair] = pair == work->choice[work->graph.facts[pair].state] ? reward
                              : reward > -2 * work->horizon                       ? reward - toll
                                                                                  : NAN;
    }
    const bsw_derived ahead = {.rewards = work->rewards,
                               .gamma = 1 - 1 / work->horizon,
                               .tol = fmax(toll, DBL_EPSILON) * work->horizon / 4};
    BSW_TRY(bsw_solve_derived(&work->graph, &ahead, &work->answer));
    for (int64_t state = 0; state < work->states; state++) {
        work->answer.values[state] *= scale;
        if (work->answer.choice[state] != NO_PAIR) work->choice[state] = work->answer.choice[state];
    }
    return BSW_OK;
}

/* Fills `rewards` with the advantages under the bias, and returns the greatest. */
static double find_advantages(const search *work, double *noise) {
    const bsw_gains *found = work->found;
    double greatest = 0;
    /* Tolls add up along a run. Much larger ones would leave advantages that are not negligible. */
    *noise = negligible(work) / 8;
    for (int64_t pair = 0; pair < work->graph.model->pair_count; pair++) {
        const int32_t state = work->graph.facts[pair].state;
        const bsw_gap gap = wide_gap(&work->graph, pair, 1, found->bias);
        if (pair == work->choice[state]) {
            *noise = fmax(*noise, 2 * distance_of(gap, found->gains.high[state]));
            work->rewards[pair] = 0;
            continue;
        }
        bool keeps_gain = work->stays[pair];
        if (!keeps_gain && !work->keeps_exits) {
            const bsw_gap rise = wide_gap(&work->graph, pair, 0, found->gains);
            const double slack = 4 * DBL_EPSILON * fabs(found->gains.high[state]);
            keeps_gain = rise.value + rise.rounding + slack >= 0;
        }
        const double advantage = gap.value - gap.rounding - found->gains.high[state];
        work->rewards[pair] = keeps_gain && isfinite(advantage) ? advantage : NAN;
        greatest = greater(work->rewards[pair], greatest);
    }
    return greatest;
}

/* An implicit step of value iteration within the end components. It gives upper bounds where a bias
 * is too large to give them. */
static bsw_status advance_potential(search *work) {
    for (int64_t pair = 0; pair < work->graph.model->pair_count; pair++) {
        const double gain = work->found->gains.high[work->graph.facts[pair].state];
        work->rewards[pair] =
            work->stays[pair] ? wide_gap(&work->graph, pair, 1, work->potential).value - gain : NAN;
    }
    /* A state that can stay starts from a pair that does. */
    for (int64_t pair = 0; pair < work->graph.model->pair_count; pair++) {
        int64_t *chosen = &work->choice[work->graph.facts[pair].state];
        if (isnan(work->rewards[*chosen]) && !isnan(work->rewards[pair])) *chosen = pair;
    }
    for (int64_t state = 0; state < work->states; state++)
        if (isnan(work->rewards[work->choice[state]])) work->rewards[work->choice[state]] = 0;
    BSW_TRY(look_ahead(work, 0));
    for (int64_t state = 0; state < work->states; state++)
        add_wide(work->potential, state, work->answer.values[state]);
    lower_upper_bounds(work, work->potential);
    return BSW_OK;
}

/* Where the answer has no choice, heads for the states where it has, if the allowed pairs can. */
static bsw_status gather_runs(const search *work, const bool *allowed) {
    BSW_TRY(bsw_steer_to_chosen(&work->graph, allowed, work->answer.choice));
    for (int64_t state = 0; state < work->states; state++)
        if (work->answer.choice[state] != NO_PAIR) work->choice[state] = work->answer.choice[state];
    return BSW_OK;
}

/* Heads for the greatest reward. Improvement would spread news of it a few states a round. */
static bsw_status choose_first(search *work) {
    const bsw_model *model = work->graph.model;
    double greatest = -INFINITY;
    for (int64_t state = 0; state < work->states; state++) {
        greatest =
            greater(best_lookahead(model, state, 0, NULL, NULL, &work->choice[state]), greatest);
        work->reachable[state] = -INFINITY;
    }
    for (int64_t state = 0; state < work->states; state++) {
        const int64_t pair = work->choice[state];
        work->answer.choice[state] = model->mean_reward[pair] == greatest ? pair : NO_PAIR;
    }
    lower_upper_bounds(work, work->potential);
    return gather_runs(work, NULL);
}

/* Likewise heads for the best well, where the bias is near its greatest. */
static bsw_status drain_wells(const search *work) {
    const double *bias = work->found->bias.high;
    double least = INFINITY, greatest = -INFINITY;
    for (int64_t state = 0; state < work->states; state++) {
        least = lesser(bias[state], least);
        greatest = greater(bias[state], greatest);
    }
    const double rim = greatest - 0x1p-10 * (greatest - least);
    for (int64_t state = 0; state < work->states; state++)
        work->answer.choice[state] = bias[state] >= rim ? work->choice[state] : NO_PAIR;
    return gather_runs(work, work->stays);
}

/* Rounding could make improvements go round for ever, but not set records for ever. */
typedef struct {
    double total_gain, advantage, bound;
    int idle_rounds;
} records;

static void note_round(records *past, const search *work, double advantage, double bound) {
    double total = 0;
    for (int64_t state = 0; state < work->states; state++)
        total += work->found->gains.high[state];
    const double step = fmax(negligible(work), 2 * work->found->error_bound);
    const bool gains = total > past->total_gain + step * (double)work->states;
    const bool halves = advantage > 0 && advantage < past->advantage / 2;
    past->idle_rounds = gains || halves || bound < past->bound / 2 ? 0 : past->idle_rounds + 1;
    if (gains) past->total_gain = total;
    if (gains || halves) past->advantage = advantage > 0 ? advantage : INFINITY;
    past->bound = fmin(bound, past->bound);
}

static bsw_status report_bound(search *work, double bound) {
    if (isinf(work->descent.first_error)) work->descent.first_error = bound;
    bsw_note_gap(&work->descent, bound);
    return bsw_report_descent(&work->descent, bound);
}

static bsw_status iterate(search *work) {
    enum { MOST_IDLE_ROUNDS = 8 };
    const double tol = work->problem.tol;
    const size_t bytes = (size_t)work->states * sizeof *work->choice;
    records past = {.total_gain = -INFINITY, .advantage = INFINITY, .bound = INFINITY};
    double earlier = INFINITY; /* advantage */
    BSW_TRY(choose_first(work));
    for (bool drained = false;;) {
        BSW_TRY(evaluate_choice(work));
        BSW_TRY(improve_gains(work));
        double noise;
        /* A policy with no bias is no answer, however good its gains. */
        const double bound = error_bound(work) + (work->found->outcome == SOLVED ? 0 : 2 * tol);
        const double advantage = find_advantages(work, &noise);
        const bool improves = advantage > fmax(noise, negligible(work));
        const bool is_best = bound <= fmax(past.bound, tol);
        if (is_best) memcpy(work->best_choice, work->choice, bytes);
        note_round(&past, work, improves ? advantage : 0, bound);
        const bool settled = !improves && bound <= fmax(tol, 4 * work->found->error_bound);
        if (settled || past.idle_rounds == MOST_IDLE_ROUNDS) {
            if (is_best) return BSW_OK;
            memcpy(work->choice, work->best_choice, bytes);
            BSW_TRY(evaluate_choice(work));
            return improve_gains(work);
        }
        BSW_TRY(report_bound(work, past.bound));
        drained = !drained && work->found->has_wells && bound > tol && past.idle_rounds < 2;
        if (drained) {
            BSW_TRY(drain_wells(work));
            continue;
        }
        /* A long look ahead is costly, so it lengthens only when rounds achieve little. */
        if (!improves || advantage > earlier / 16) work->horizon = fmin(16 * work->horizon, 0x1p32);
        earlier = advantage;
        /* A second goal as good as the first leaves large advantages that lead nowhere. */
        const bool is_stuck = !improves || (bound > tol && past.idle_rounds % 2);
        BSW_TRY(is_stuck ? advance_potential(work) : look_ahead(work, noise));
    }
}

static bsw_status optimize(search *work, const bsw_problem *problem) {
    const int64_t states = work->states;
    BSW_TRY(bsw_graph_new(problem, &work->graph));
    const int64_t pairs = work->graph.model->pair_count;
    work->component = new_zeros(states + 1, sizeof(int32_t));
    work->stays = new_zeros(pairs, sizeof(bool));
    work->upper = new_zeros(states + 1, 6 * sizeof(double));
    work->choice = new_zeros(states, 3 * sizeof(int64_t));
    work->rewards = new_zeros(pairs, sizeof(double));
    if (!work->component || !work->stays || !work->upper || !work->choice || !work->rewards)
        return BSW_OUT_OF_MEMORY(problem->context);
    work->greatest = work->upper + states + 1;
    work->reachable = work->greatest + states + 1;
    work->potential.high = work->reachable + states + 1;
    work->potential.low = work->potential.high + states + 1;
    work->answer.values = work->potential.low + states + 1;
    work->best_choice = work->choice + states;
    work->answer.choice = work->best_choice + states;

    BSW_TRY(find_end_components(work));
    BSW_TRY(iterate(work));
    bsw_gains *found = work->found;
    found->error_bound = error_bound(work);
    if (found->outcome == SOLVED && isinf(found->error_bound) && work->too_slow) {
        found->outcome = OUT_OF_RANGE;
        found->unsolved = work->too_slow - 1;
    }
    return BSW_OK;
}

bsw_status bsw_optimize_gains(const bsw_problem *problem, double *weights, bsw_gains *found) {
    const int64_t states = problem->model->state_count;
    /* The first horizon, like the toll, is the best of a few tried on chains and grids. */
    search work = {.problem = *problem,
                   .weights = weights,
                   .found = found,
                   .states = states,
                   .horizon = 128 * sqrt((double)states + 64)};
    work.problem.weights = weights;
    work.descent = (bsw_descent){.context = problem->context,
                                 .first_error = INFINITY,
                                 .goal = problem->tol,
                                 .share = 1,
                                 .bound = problem->bound_reached,
                                 .horizon = 1};
    const bsw_status status = optimize(&work, problem);
    bsw_graph_free(&work.graph);
    free(work.component);
    free(work.stays);
    free(work.upper);
    free(work.choice);
    free(work.rewards);
    return status;
}
