/* At gamma 1 a loop with no reward supports any value, so each is first merged into one state,
 * which may stop with nothing or take any way out. Every loop left has a reward. The values are
 * then finite if the component can be left, and every loop loses on average. One policy is the case
 * of one pair at each state. */
#include "mdp/solve/cyclic.h"

#include "mdp/solve/shortest_path.h"

typedef struct {
    bsw_settling *settling;
    const bsw_problem *problem;
    int32_t *members;
    bsw_graph whole, merged;
    const bsw_graph *graph; /* `merged`, or `whole` if there was nothing to merge */
    int32_t *group;         /* [states + 1]: each state's place in `merged`, if there is one */
    bool *allowed;          /* [the pairs of `whole`] */
    bsw_paths paths;        /* of `graph` */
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
    const bsw_model *model = work->whole.model;
    work->graph = &work->whole;
    bool may_idle = false;
    for (int64_t pair = 0; pair < model->pair_count && !may_idle; pair++)
        may_idle = !work->whole.facts[pair].signs && chance_to_end(model, pair) == 0;
    /* With no choice, the only loop that is never left is the whole component. */
    if (!may_idle || (model->pair_count == model->state_count)) return BSW_OK;
    work->group = new_array(model->state_count + 1, sizeof(int32_t));
    if (!work->group) return BSW_OUT_OF_MEMORY(work->problem->context);
    BSW_TRY(bsw_group_idle(&work->whole, work->group));
    bool idle = false;
    for (int64_t pair = 0; pair < model->pair_count && !idle; pair++)
        idle = idles(&work->whole, pair, work->group);
    if (!idle) return BSW_OK;
    work->graph = &work->merged;
    return bsw_graph_merge(&work->whole, NULL, work->group, true, &work->merged);
}

static int32_t place_of(const solver *work, int64_t state) {
    return work->graph == &work->merged ? work->group[state] : (int32_t)state;
}

/* Within a merged loop, the state that has the chosen way out takes it and the others walk there.
 * Picking any best pair would not do: all the idle ones tie. */
static bsw_status spread_choice(const solver *work, int64_t *choice) {
    const bsw_graph *whole = &work->whole;
    for (int64_t state = 0; state < whole->model->state_count; state++)
        choice[state] = NO_PAIR;
    for (int64_t pair = whole->model->pair_count - 1; pair >= 0; pair--) {
        const int32_t state = whole->facts[pair].state;
        const int64_t chosen = work->paths.choice[work->group[state]];
        const int64_t way_out = chosen == NO_PAIR ? NO_PAIR : work->merged.facts[chosen].origin;
        work->allowed[pair] = idles(whole, pair, work->group);
        if (way_out == NO_PAIR ? work->allowed[pair] : pair == way_out) choice[state] = pair;
    }
    return bsw_steer(whole, work->allowed, choice);
}

/* Improvement misses a loop whose gains are below the rounding of the values. But as idle loops are
 * merged, any that a policy can keep to without a loss gains. */
static bsw_status find_lossless_loop(const bsw_graph *graph, bsw_trap *trap) {
    bsw_pruning loops;
    bsw_status status = bsw_pruning_new(&loops, graph);
    if (status == BSW_OK) {
        for (int64_t pair = 0; pair < graph->model->pair_count; pair++)
            loops.open[pair] =
                !(graph->facts[pair].signs & LOSES) && chance_to_end(graph->model, pair) == 0;
        bsw_start_pruning(&loops);
        status = bsw_find_trap(graph, loops.open, trap);
    }
    bsw_pruning_free(&loops);
    return status;
}

/* Settles the states that have a choice. */
static bsw_status store(const solver *work, int32_t *settled) {
    const bsw_settling *settling = work->settling;
    const int32_t count = (int32_t)work->whole.model->state_count;
    const bool spreads = settling->choice && work->graph == &work->merged;
    int64_t *choice = spreads ? new_array(count, sizeof *choice) : work->paths.choice;
    if (!choice) return BSW_OUT_OF_MEMORY(work->problem->context);
    const bsw_status status = spreads ? spread_choice(work, choice) : BSW_OK;
    *settled = count;
    for (int32_t i = count - 1; i >= 0 && status == BSW_OK; i--) {
        const int32_t state = work->members[i], place = place_of(work, i);
        if (work->paths.choice[place] == NO_PAIR) {
            work->members[--*settled] = state;
            continue;
        }
        settling->known[state] =
            (bsw_bounded){work->paths.values[place], work->paths.errors[place]};
        if (settling->choice) settling->choice[state] = work->whole.facts[choice[i]].origin;
    }
    if (spreads) free(choice);
    return status;
}

static bsw_status solve(solver *work, int32_t count, int32_t *settled) {
    const bsw_settling *settling = work->settling;
    BSW_TRY(bsw_graph_of_component(work->problem, work->members, count, settling->known,
                                   settling->place, &work->whole));
    work->allowed = new_array(work->whole.model->pair_count, sizeof(bool));
    work->paths.choice = new_array(count, sizeof(int64_t));
    work->paths.values = new_zeros(count + 1, sizeof(double));
    work->paths.errors = new_array(count, sizeof(double));
    if (!work->allowed || !work->paths.choice || !work->paths.values || !work->paths.errors)
        return BSW_OUT_OF_MEMORY(work->problem->context);
    BSW_TRY(merge_idle_loops(work));
    const bsw_graph *graph = work->graph;
    const int64_t states = graph->model->state_count;
    if (graph->first_inbound[states] == graph->first_inbound[states + 1]) {
        bsw_trap trap;
        BSW_TRY(bsw_find_trap(graph, NULL, &trap));
        return refuse(work->problem, trap, false);
    }

    /* The rest is then divided anew, which pays only if it is much smaller. Exact zeros are taken
     * out all the same: no iteration would leave them exact, and the rest can have no more. */
    bsw_plateau plateau;
    BSW_TRY(bsw_find_plateau(graph, work->paths.choice, &plateau));
    int32_t on_plateau = 0;
    for (int32_t state = 0; state < count; state++)
        on_plateau += work->paths.choice[place_of(work, state)] != NO_PAIR;
    if (on_plateau < (plateau.top == 0 && plateau.best.error == 0 ? 1 : (count + 3) / 4)) {
        BSW_TRY(bsw_find_paths(work->settling, graph, &plateau, &work->paths));
        if (!work->paths.trap.signs && isinf(work->paths.errors[0]))
            BSW_TRY(find_lossless_loop(graph, &work->paths.trap));
        if (work->paths.trap.signs) return refuse(work->problem, work->paths.trap, true);
    } else {
        for (int64_t state = 0; state < states; state++) {
            work->paths.values[state] = plateau.best.value;
            work->paths.errors[state] = plateau.best.error;
        }
    }
    return store(work, settled);
}

/* If no pair can earn anything, here or later. */
static bool settle_worthless(const bsw_settling *settling, const int32_t *members, int32_t count) {
    const bsw_problem *problem = settling->problem;
    const int64_t *first_pair = problem->model->first_pair;
    for (int32_t i = 0; i < count; i++)
        for (int64_t pair = first_pair[members[i]]; pair < first_pair[members[i] + 1]; pair++)
            if ((!problem->weights || problem->weights[pair] > 0) &&
                bounded_q(problem->model, pair, problem->gamma, settling->known).error != 0)
                return false;
    for (int32_t i = 0; settling->choice && i < count; i++)
        settling->choice[members[i]] = first_pair[members[i]];
    return true;
}

bsw_status bsw_settle_cyclic(bsw_settling *settling, int32_t *members, int32_t count,
                             int32_t *settled) {
    *settled = count;
    if (settle_worthless(settling, members, count)) return BSW_OK;
    solver work = {.settling = settling, .problem = settling->problem, .members = members};
    const bsw_status status = solve(&work, count, settled);
    bsw_graph_free(&work.whole);
    bsw_graph_free(&work.merged);
    free(work.group);
    free(work.allowed);
    free(work.paths.choice);
    free(work.paths.values);
    free(work.paths.errors);
    return status;
}
