/* Suppose that u is an upper bound on its own look-ahead, u >= Tu, strictly so at pairs that have a
 * reward. A loop's average reward is the average of its gaps, so a policy that never ends is worth
 * minus infinity; and summing the gaps along a run shows that one that ends is worth at most u. So
 * u is above the optimal values. The same for the chosen pairs alone, with the rewards negated,
 * gives a lower bound on the values of the choice.
 *
 * To find u = v + w, solve the graph again for w, with each reward replaced by the pair's gap under
 * v, rounded up, plus some slack. Then test it. As w is tiny, so is its rounding. */
#include "mdp/solve/proof.h"

#include "mdp/solve/tolerance.h"

#include <string.h>

/* Slack must be above the rounding of w, and a run multiplies it by its length. The first share
 * suits a w of up to 2^-16 of the values, and runs of 2^40 steps; each next one trades 2^16 of the
 * one for the other. A level must be above the noise in v, and far below the tolerance. */
static const double slacks[] = {0x1p-64, 0x1p-80, 0x1p-96};
static const double levels[] = {0x1p-34, 0x1p-46, 0x1p-26};

/* The model for w. All but `graph` and `values` is its own. */
typedef struct {
    const bsw_graph *graph;
    const double *values; /* v */
    double least_size;
    int64_t *choice;
    double *rewards;    /* [pairs] */
    double *margins;    /* [states] */
    double *correction; /* [states + 1]: w */
} correction;

static bsw_status correction_new(correction *work, const bsw_graph *graph, const double *values,
                                 double least_size) {
    const int64_t states = graph->model->state_count;
    *work = (correction){.graph = graph,
                         .values = values,
                         .least_size = least_size,
                         .choice = new_array(states, sizeof(int64_t)),
                         .rewards = new_array(graph->model->pair_count, sizeof(double)),
                         .margins = new_array(states, sizeof(double)),
                         .correction = new_zeros(states + 1, sizeof(double))};
    const bool complete = work->choice && work->rewards && work->margins && work->correction;
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(graph->context);
}

static void correction_free(correction *work) {
    free(work->choice);
    free(work->rewards);
    free(work->margins);
    free(work->correction);
}

enum { MARGINS_PER_SLACK = 2 };

/* With BOTH, w bounds the chosen pairs' gaps in size, and so serves for either side. */
typedef enum { LOWER = -1, BOTH = 0, UPPER = 1 } which_side;

/* A margin is the share `slack` of a state's size. */
static void pose(const correction *work, double slack, which_side sign) {
    const bsw_model *model = work->graph->model;
    for (int64_t state = 0; state < model->state_count; state++) {
        const int64_t first = model->first_pair[state], end = model->first_pair[state + 1];
        double size = work->least_size;
        for (int64_t pair = first; pair < end; pair++) {
            const bsw_pair_facts *facts = &work->graph->facts[pair];
            const bsw_terms gap =
                gap_terms(model, state, pair, model->mean_reward[pair], work->values);
            const bool chosen = pair == work->choice[state];
            const double rounding = facts->roundoff * (gap.size + facts->reward_error) +
                                    (gap.is_zero ? 0 : BSW_UNDERFLOW);
            const double excess = sign == LOWER            ? (chosen ? -gap.sum : -DBL_MAX / 4)
                                  : sign == BOTH && chosen ? fabs(gap.sum)
                                                           : gap.sum;
            work->rewards[pair] = excess + (facts->reward_error + rounding);
            if (chosen) size = greater(fabs(work->values[state]) + gap.size + rounding, size);
        }
        work->margins[state] = size > 0 ? slack * size + 8 * BSW_UNDERFLOW : 0;
        /* A pair that only stays needs no slack, however little it loses. */
        for (int64_t pair = first; pair < end; pair++)
            if (model->first_row[pair] < model->first_row[pair + 1])
                work->rewards[pair] += MARGINS_PER_SLACK * work->margins[state];
    }
}

/* Whether v + w is an upper bound. */
static bool holds(const correction *work) {
    const bsw_model *model = work->graph->model;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        const bsw_pair_facts *facts = &work->graph->facts[pair];
        const bsw_terms gap =
            gap_terms(model, facts->state, pair, work->rewards[pair], work->correction);
        const bool moves = model->first_row[pair] < model->first_row[pair + 1];
        const double slack = moves ? MARGINS_PER_SLACK * work->margins[facts->state] : 0;
        const double rounding = facts->roundoff * (gap.size + slack) + BSW_UNDERFLOW;
        if (!gap.is_zero && !(gap.sum + rounding <= slack)) return false;
    }
    return true;
}

/* Slack gathers at every step, even of the slowest policy that ties with the best. So the search
 * for that policy stops once w is too large to be of use. */
static bsw_status correct(const correction *work, const bsw_proof *proof, bsw_improver *improver,
                          bool *proven, bsw_trap *trap) {
    double largest = greater(work->least_size, 0x1p-900);
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        largest = greater(fabs(work->values[state]), largest);
    bsw_improvement job = {.rewards = work->rewards,
                           .accuracy = {.margins = work->margins, .share = 2 * DBL_EPSILON},
                           .limit = allowed_error(proof->problem, largest) + 0x1p-16 * largest +
                                    2 * work->graph->inherited,
                           .choice = work->choice,
                           .values = work->correction};
    BSW_TRY(bsw_improve(improver, &job));
    *trap = job.trap;
    *proven = holds(work);
    return BSW_OK;
}

/* Lowers `heights` [states], the distances from the values to that side of the truth. */
static bsw_status bound_unmerged(bsw_proof *proof, which_side sign, double slack, double *heights) {
    const bsw_graph *graph = proof->improver->graph;
    const int64_t states = graph->model->state_count;
    correction work;
    bool proven = false;
    bsw_trap trap = {0};
    bsw_status status = correction_new(&work, graph, proof->values, proof->least_size);
    if (status == BSW_OK) {
        memcpy(work.choice, proof->choice, (size_t)states * sizeof *work.choice);
        pose(&work, slack, sign);
        status = correct(&work, proof, proof->improver, &proven, &trap);
    }
    for (int64_t state = 0; proven && state < states; state++)
        heights[state] = lesser(work.correction[state], heights[state]);
    if (sign == UPPER && trap.signs) proof->trap = trap;
    correction_free(&work);
    return status;
}

/* One side of a thorough proof. */
typedef struct {
    bsw_proof *proof;
    const bsw_graph *graph;
    which_side sign; /* UPPER or LOWER */
    int rounds;      /* of attempts */
    double *heights; /* [states]: how far that side of the truth can be from the values */

    bool *chosen, *flags; /* [pairs] */
    int32_t *group;       /* [states + 1] */
    double *base;         /* [states + 1]: the highest of sign * value in each group */
} side;

static const bool *pairs_in_play(const side *work) { return work->sign > 0 ? NULL : work->chosen; }

/* Whether a pair keeps to its state's value, to within the share `level`, and has no reward of the
 * signs `against`. */
BSW_INLINE bool is_level(const bsw_proof *proof, int64_t pair, double level, int against) {
    const bsw_graph *graph = proof->improver->graph;
    const bsw_model *model = graph->model;
    const double here = proof->values[graph->facts[pair].state];
    const double width = level * greater(fabs(here), proof->least_size);
    if (graph->facts[pair].signs & against || fabs(model->mean_reward[pair]) > width) return false;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (fabs(proof->values[model->next[row]] - here) > width) return false;
    return true;
}

/* Where a policy can dawdle for astronomically long among states of one value, those are merged: u
 * is then the same at all of them, and a pair that stays among them needs no slack. */
static bsw_status group_level_states(const side *work, double level) {
    const bool *allowed = pairs_in_play(work);
    for (int64_t pair = 0; pair < work->graph->model->pair_count; pair++)
        work->flags[pair] = (!allowed || allowed[pair]) &&
                            is_level(work->proof, pair, level, work->sign > 0 ? GAINS : LOSES);
    return bsw_group_connected(work->graph, work->flags, work->group);
}

/* Merging can close new loops with no reward, on which slack would gather for ever. */
static bsw_status widen_groups(const side *work) {
    const int64_t states = work->graph->model->state_count;
    int32_t *wider = new_zeros(states + 1, sizeof(int32_t));
    if (!wider) return BSW_OUT_OF_MEMORY(work->graph->context);
    bsw_graph merged;
    bsw_status status =
        bsw_graph_merge(work->graph, pairs_in_play(work), work->group, false, &merged);
    if (status == BSW_OK) status = bsw_group_idle(&merged, wider);
    for (int64_t state = 0; status == BSW_OK && state <= states; state++)
        work->group[state] = wider[work->group[state]];
    bsw_graph_free(&merged);
    free(wider);
    return status;
}

/* Sets the base values, the sign of the rewards, and a first choice. */
static bsw_status prepare_merged(const side *work, const bsw_graph *merged, int64_t *choice) {
    bsw_model *model = merged->model;
    for (int64_t state = 0; state < model->state_count; state++) {
        work->base[state] = -INFINITY;
        choice[state] = NO_PAIR;
    }
    work->base[model->state_count] = 0;
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        double *base = &work->base[work->group[state]];
        *base = greater(work->sign * work->proof->values[state], *base);
    }
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        model->mean_reward[pair] *= work->sign;
        work->flags[pair] = work->chosen[merged->facts[pair].origin];
    }
    return bsw_steer(merged, work->flags, choice);
}

static void lower_heights(const side *work, const double *corrections) {
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        const int32_t group = work->group[state];
        const double lift = work->base[group] - work->sign * work->proof->values[state];
        const double rounding = 2 * DBL_EPSILON * (lift + fabs(corrections[group]));
        work->heights[state] = lesser(lift + corrections[group] + rounding, work->heights[state]);
    }
}

static bsw_status bound_merged(const side *work, double level) {
    const int64_t states = work->graph->model->state_count;
    BSW_TRY(group_level_states(work, level));
    if (work->group[states] == states) return BSW_OK;
    BSW_TRY(widen_groups(work));

    bsw_graph merged;
    bsw_improver improver = {0};
    correction model = {0};
    bsw_trap trap; /* shows nothing, since merging can make loops */
    bool proven = false;
    bsw_status status =
        bsw_graph_merge(work->graph, pairs_in_play(work), work->group, false, &merged);
    if (status == BSW_OK)
        status = correction_new(&model, &merged, work->base, work->proof->least_size);
    if (status == BSW_OK) status = prepare_merged(work, &merged, model.choice);
    if (status == BSW_OK) status = bsw_improver_new(&improver, &merged);
    if (status == BSW_OK) {
        pose(&model, slacks[0], UPPER);
        status = correct(&model, work->proof, &improver, &proven, &trap);
    }
    if (proven) lower_heights(work, model.correction);
    bsw_improver_free(&improver);
    correction_free(&model);
    bsw_graph_free(&merged);
    return status;
}

/* Elimination that never subtracts has an error bound of its own, however long the runs are. It is
 * about the choice, so it is an upper bound only where there is no other. */
static bsw_status bound_by_factors(const side *work) {
    const bsw_graph *graph = work->graph;
    const int64_t states = graph->model->state_count;
    bsw_evaluation *evaluation = &work->proof->improver->evaluation;
    const int64_t *choice = work->proof->choice;
    if (work->sign > 0 && graph->model->pair_count > states) return BSW_OK;
    if (!evaluation->factoring.finished) return BSW_OK;
    double *values = work->base, *errors = new_array(states, sizeof(double));
    if (!errors) return BSW_OUT_OF_MEMORY(graph->context);
    values[states] = 0;
    const bsw_status status = bsw_evaluate_choice(evaluation, choice, graph->model->mean_reward,
                                                  &(bsw_accuracy){0}, values);
    const bsw_factoring *factoring = &evaluation->factoring;
    if (status == BSW_OK && factoring->finished && !evaluation->leaks) {
        double largest = 1;
        for (int64_t state = 0; state < states; state++)
            largest = greater(fabs(values[state]), largest);
        const double underflow = BSW_UNDERFLOW * (double)factoring->work * largest;
        for (int64_t state = 0; state < states; state++)
            errors[state] = graph->facts[choice[state]].reward_error + underflow +
                            factoring->roundoff * fabs(graph->model->mean_reward[choice[state]]);
        bsw_substitute(evaluation->factors, false, errors);
        for (int64_t state = 0; state < states; state++) {
            const double height = fabs(values[state] - work->proof->values[state]) + errors[state];
            work->heights[state] =
                lesser(height * (1 + 2 * factoring->roundoff), work->heights[state]);
        }
    }
    free(errors);
    return status;
}

/* A tol that is only an aim is not worth every attempt. */
static bool is_done(const side *work) {
    const bool lenient = work->proof->problem->tol_may_scale;
    return bsw_is_proven(work->proof, work->heights, lenient ? 0x1p-30 : 0x1p-40);
}

/* Merging lets a run jump within a group. That gains little for the best policy, but may cost the
 * chosen one dearly, so only the upper bound starts with it. */
static bsw_status bound_side(const side *work) {
    for (int64_t state = 0; state < work->graph->model->state_count; state++)
        work->heights[state] = work->proof->errors[state];
    BSW_TRY(bound_by_factors(work));
    for (int i = 0; i < 2 * work->rounds && !is_done(work); i++) {
        const bool merges = (i % 2 == 0) == (work->sign > 0);
        BSW_TRY(merges ? bound_merged(work, levels[i / 2])
                       : bound_unmerged(work->proof, work->sign, slacks[i / 2], work->heights));
    }
    return BSW_OK;
}

static bsw_status bound_sides(side *work, double *lower) {
    bsw_proof *proof = work->proof;
    const int64_t states = work->graph->model->state_count;
    const double *upper = work->heights;
    for (int64_t state = 0; state < states; state++)
        work->chosen[proof->choice[state]] = true;
    BSW_TRY(bound_side(work));
    if (isinf(upper[0])) return BSW_OK;
    proof->trap = (bsw_trap){0};
    work->sign = LOWER;
    work->heights = lower;
    BSW_TRY(bound_side(work));
    for (int64_t state = 0; state < states; state++)
        proof->errors[state] = greater(upper[state], lower[state]);
    return BSW_OK;
}

static bsw_status bound_each_side(bsw_proof *proof, int rounds) {
    const bsw_graph *graph = proof->improver->graph;
    const int64_t states = graph->model->state_count, pairs = graph->model->pair_count;
    double *heights = new_zeros(2 * states, sizeof(double));
    side work = {.proof = proof,
                 .graph = graph,
                 .sign = UPPER,
                 .rounds = rounds,
                 .heights = heights,
                 .chosen = new_zeros(pairs, sizeof(bool)),
                 .flags = new_array(pairs, sizeof(bool)),
                 .group = new_array(states + 1, sizeof(int32_t)),
                 .base = new_array(states + 1, sizeof(double))};
    const bsw_status status = heights && work.chosen && work.flags && work.group && work.base
                                  ? bound_sides(&work, heights + states)
                                  : BSW_OUT_OF_MEMORY(graph->context);
    free(heights);
    free(work.chosen);
    free(work.flags);
    free(work.group);
    free(work.base);
    return status;
}

/* Slack would gather for ever where a policy can dawdle. Finding that out is worth a try only if
 * few pairs could, or solves are cheap. */
bsw_status bsw_prove_quickly(bsw_proof *proof) {
    const bsw_graph *graph = proof->improver->graph;
    int64_t dawdling = 0;
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++)
        dawdling += pair != proof->choice[graph->facts[pair].state] &&
                    is_level(proof, pair, levels[0], GAINS);
    const int64_t few =
        graph->model->state_count / (bsw_is_costly(&proof->improver->evaluation) ? 64 : 1);
    return dawdling > few ? bound_each_side(proof, 1)
                          : bound_unmerged(proof, BOTH, 4 * DBL_EPSILON, proof->errors);
}

bsw_status bsw_prove_thoroughly(bsw_proof *proof) {
    return bound_each_side(proof, sizeof slacks / sizeof *slacks);
}

bool bsw_is_proven(const bsw_proof *proof, const double *errors, double rounding) {
    if (proof->any_bound_will_do) return isfinite(errors[0]);
    for (int64_t state = 0; state < proof->improver->graph->model->state_count; state++) {
        const double size = greater(fabs(proof->values[state]), proof->least_size);
        if (!(errors[state] <= greater(allowed_error(proof->problem, size), rounding * size)))
            return false;
    }
    return true;
}
