/* The error bound at gamma 1, where a backup is no contraction.
 *
 * Suppose that every pair's gap under u is negative. A loop's average reward is the average of its
 * gaps, so a policy that never ends is worth minus infinity; and summing the gaps along a run shows
 * that one that ends is worth at most u. So u is a ceiling over the optimal values. A ceiling over
 * the chosen pairs alone, with the rewards negated, is a floor under the values of the choice.
 *
 * To find u = v + w, solve the model again for w, with each reward replaced by the pair's gap under
 * v, rounded up, plus some slack. Then test it. As w is tiny, so is its rounding: it shows the real
 * error of v, not the worst that a long run could gather. */
#include "mdp/solve/undiscounted.h"

/* Slack is paid at every step, even by the slowest policy that ties with the best, and must be less
 * than any loop loses; too little is lost in rounding. Where a policy can dawdle for astronomically
 * long among states of one value, those are merged: u is then the same at all of them, and a pair
 * that idles there has a gap of exactly 0. That will do, since every loop left has a reward. */
typedef struct {
    double slack; /* as a share of the largest gap that is positive, or a chosen pair's */
    double level; /* values this close, as a share of the largest, are merged; 0 for none */
} attempt;

/* Merging lets a run jump within a group. That gains little for the best policy, but may cost the
 * chosen one dearly, so only the ceiling starts with it. */
enum { ATTEMPTS = 5 };
static const attempt for_ceiling[ATTEMPTS] = {
    {0x1p-12, 0x1p-34}, {0x1p-16, 0x1p-26}, {0x1p-4, 0}, {0x1p-22, 0}, {0x1p-40, 0}};
static const attempt for_floor[ATTEMPTS] = {
    {0x1p-8, 0}, {0x1p-22, 0}, {0x1p-40, 0}, {0x1p-12, 0x1p-48}, {0x1p-12, 0x1p-42}};

static const double least_slack = 0x1p-400; /* far from underflow, even when squared */

typedef struct {
    const bsw_graph *graph;
    const double *values;
    const bool *chosen; /* [pairs] */
    double sign;        /* 1 for a ceiling over all pairs, -1 for a floor under the chosen */

    /* Working memory, of the graph's size. */
    bool *flags;
    int32_t *group;
    int64_t *choice;
    double *base, *correction;
} proof;

static const bool *pairs_in_play(const proof *work) { return work->sign > 0 ? NULL : work->chosen; }

static bsw_status group_level_states(const proof *work, double level) {
    const bsw_model *model = work->graph->model;
    const bool *allowed = pairs_in_play(work);
    double width = 0;
    for (int64_t state = 0; state < model->state_count; state++)
        width = fmax(width, level * fabs(work->values[state]));
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        const bsw_pair_facts *facts = &work->graph->facts[pair];
        bool is_level = level > 0 && !facts->signs && (!allowed || allowed[pair]);
        for (int64_t row = model->first_row[pair]; is_level && row < model->first_row[pair + 1];
             row++)
            is_level = fabs(work->values[model->next[row]] - work->values[facts->state]) <= width;
        work->flags[pair] = is_level;
    }
    return bsw_group_connected(work->graph, work->flags, work->group);
}

/* Merging can close new loops with no reward, on which slack would gather for ever. */
static bsw_status widen_groups(const proof *work) {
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

/* Sets the base values, the first choice and the rewards of the model for w. */
static bsw_status pose_correction(const proof *work, bsw_graph *merged, double *slack) {
    bsw_model *model = merged->model;
    for (int64_t state = 0; state <= model->state_count; state++) {
        work->base[state] = -INFINITY;
        work->correction[state] = 0;
        work->choice[state] = NO_PAIR;
    }
    for (int64_t state = 0; state <= work->graph->model->state_count; state++) {
        double *base = &work->base[work->group[state]];
        *base = fmax(*base, work->sign * work->values[state]);
    }

    double largest = 0;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        model->mean_reward[pair] *= work->sign;
        const bsw_gap gap = pair_gap(merged, pair, work->base);
        model->mean_reward[pair] = gap.value + gap.rounding;
        work->flags[pair] = work->chosen[merged->facts[pair].origin];
        const double size = work->flags[pair] ? fabs(gap.value) : gap.value;
        largest = greater(size + gap.rounding, largest);
    }
    *slack = fmax(*slack * largest, least_slack);
    model->largest_reward = 0;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        model->mean_reward[pair] += *slack;
        merged->facts[pair].reward_size = fabs(model->mean_reward[pair]);
        model->largest_reward = fmax(model->largest_reward, merged->facts[pair].reward_size);
    }
    return bsw_steer(merged, work->flags, work->choice);
}

/* How far the ceiling is above the values at most, or INFINITY if it is no ceiling. */
static double tested_height(const proof *work, const bsw_graph *merged, double slack) {
    for (int64_t pair = 0; pair < merged->model->pair_count; pair++) {
        const bsw_gap gap = pair_gap(merged, pair, work->correction);
        if (!(gap.value + gap.rounding < slack)) return INFINITY;
    }
    double height = 0;
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        const double lift = work->base[work->group[state]] - work->sign * work->values[state];
        const double correction = work->correction[work->group[state]];
        const double rounding = 2 * DBL_EPSILON * (lift + fabs(correction));
        if (!isfinite(rounding)) return INFINITY;
        height = fmax(height, lift + correction + rounding);
    }
    return height;
}

/* Lowers `height` if it can. */
static bsw_status try_ceiling(const proof *work, attempt settings, double *height, bsw_trap *trap) {
    const int64_t states = work->graph->model->state_count;
    BSW_TRY(group_level_states(work, settings.level));
    const bool merges = work->group[states] < states;
    if (merges) BSW_TRY(widen_groups(work));

    bsw_graph merged;
    bsw_trap found = {0};
    double slack = settings.slack;
    bsw_status status =
        bsw_graph_merge(work->graph, pairs_in_play(work), work->group, false, &merged);
    if (status == BSW_OK) status = pose_correction(work, &merged, &slack);
    if (status == BSW_OK)
        status = bsw_improve(&merged, slack / 4, work->choice, work->correction, &found);
    if (status == BSW_OK) *height = fmin(*height, tested_height(work, &merged, slack));
    if (found.signs && !merges) *trap = found; /* merging can make loops that are not there */
    bsw_graph_free(&merged);
    return status;
}

static bsw_status prove(proof *work, double tol, double *bound, bsw_trap *trap) {
    *bound = 0;
    for (int sign = 1; sign >= -1 && isfinite(*bound); sign -= 2) {
        double height = INFINITY;
        work->sign = sign;
        for (int i = 0; i < ATTEMPTS && height > tol; i++)
            BSW_TRY(try_ceiling(work, sign > 0 ? for_ceiling[i] : for_floor[i], &height, trap));
        if (isfinite(height)) *trap = (bsw_trap){0};
        *bound = fmax(*bound, height);
    }
    return BSW_OK;
}

bsw_status bsw_prove(const bsw_graph *graph, const int64_t *choice, const double *values,
                     double tol, double *bound, bsw_trap *trap) {
    const int64_t states = graph->model->state_count, pairs = graph->model->pair_count;
    bool *chosen = new_zeros(pairs, sizeof(bool));
    proof work = {.graph = graph,
                  .values = values,
                  .chosen = chosen,
                  .flags = new_zeros(pairs, sizeof(bool)),
                  .group = new_zeros(states + 1, sizeof(int32_t)),
                  .choice = new_zeros(states + 1, sizeof(int64_t)),
                  .base = new_zeros(states + 1, sizeof(double)),
                  .correction = new_zeros(states + 1, sizeof(double))};
    bsw_status status;
    *trap = (bsw_trap){0};
    if (chosen && work.flags && work.group && work.choice && work.base && work.correction) {
        for (int64_t state = 0; state < states; state++)
            chosen[choice[state]] = true;
        status = prove(&work, tol, bound, trap);
    } else {
        status = BSW_OUT_OF_MEMORY(graph->context);
    }
    free(chosen);
    free(work.flags);
    free(work.group);
    free(work.choice);
    free(work.base);
    free(work.correction);
    return status;
}
