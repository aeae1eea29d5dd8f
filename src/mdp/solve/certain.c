/* Here only pairs that may end have rewards, all of one sign, so every value lies between the least
 * and the greatest payoff (see plateau.c), one of which is 0. Finding the states at either extreme
 * takes a few searches backwards, which cost far less than dividing the model into components. */
#include "mdp/solve/certain.h"

#include <string.h>

enum { ENDS_HIGH = 1, ENDS_LOW = 2, ENDS_BETWEEN = 4 };

typedef struct {
    const bsw_model *model;
    double low, high; /* payoffs */
    uint8_t *ending;  /* [pairs]: 0 if it cannot end */
    bool *open;       /* [pairs]: may be part of a policy that is sure of the high payoff */
    int32_t *owner;   /* [pairs] */
    int32_t *first_inbound, *inbound; /* as in bsw_graph */
    int32_t *distance, *queue, *ways_on;
} search;

/* Payoffs this close count as one. */
static double spread_of(double payoff) { return 16 * DBL_EPSILON * fabs(payoff); }

BSW_INLINE double chance_to_finish(const bsw_model *model, int64_t pair) {
    double chance = 0;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
        const int32_t next = model->next[row];
        chance +=
            next == model->state_count || !has_rows(model, next) ? model->probability[row] : 0;
    }
    return chance;
}

/* Returns whether the model is of the right kind. */
static bool find_payoffs(search *work) {
    const bsw_model *model = work->model;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        if (reward_size(model, pair) == 0) continue;
        const double payoff = model->mean_reward[pair] / chance_to_finish(model, pair);
        if (!isfinite(payoff) || fabs(model->mean_reward[pair]) < 0x1p-900) return false;
        work->low = lesser(payoff, work->low);
        work->high = greater(payoff, work->high);
    }
    return (work->low == 0) != (work->high == 0) && model->cancelled_reward == 0;
}

static void list_inbound(const search *work) {
    const bsw_model model = *work->model;
    int32_t *first = work->first_inbound;
    for (int64_t row = 0; row < model.row_count; row++)
        first[model.next[row]]++;
    for (int64_t state = 0; state <= model.state_count; state++)
        first[state + 1] += first[state];
    for (int32_t state = 0; state < model.state_count; state++)
        for (int64_t pair = model.first_pair[state]; pair < model.first_pair[state + 1]; pair++) {
            work->owner[pair] = state;
            for (int64_t row = model.first_row[pair]; row < model.first_row[pair + 1]; row++)
                work->inbound[--first[model.next[row]]] = (int32_t)pair;
        }
}

static bool is_end(const search *work, int64_t state) {
    return state == work->model->state_count || !has_rows(work->model, state);
}

static void classify_endings(const search *work) {
    const bsw_model *model = work->model;
    for (int64_t end = 0; end <= model->state_count; end++) {
        if (!is_end(work, end)) continue;
        for (int32_t i = work->first_inbound[end]; i < work->first_inbound[end + 1]; i++) {
            const int32_t pair = work->inbound[i];
            if (work->ending[pair]) continue;
            const double reward = model->mean_reward[pair];
            const double payoff = reward == 0 ? 0 : reward / chance_to_finish(model, pair);
            work->ending[pair] = payoff >= work->high - spread_of(work->high) ? ENDS_HIGH
                                 : payoff <= work->low + spread_of(work->low) ? ENDS_LOW
                                                                              : ENDS_BETWEEN;
        }
    }
}

/* From the pairs with one of these endings, and with `from_open` from those that are open, by the
 * `allowed` pairs. An end has the distance 0. */
static void search_back(const search *work, int endings, bool from_open, const bool *allowed) {
    const bsw_model *model = work->model;
    int32_t *distance = work->distance, count = 0;
    for (int64_t state = 0; state <= model->state_count; state++)
        distance[state] = is_end(work, state) ? 0 : UNREACHED;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        const bool starts = work->ending[pair] & endings || (from_open && work->open[pair]);
        if (!starts || (allowed && !allowed[pair]) || distance[work->owner[pair]] == 1) continue;
        distance[work->queue[count++] = work->owner[pair]] = 1;
    }
    for (int32_t done = 0; done < count; done++) {
        const int32_t state = work->queue[done];
        for (int32_t i = work->first_inbound[state]; i < work->first_inbound[state + 1]; i++) {
            const int32_t pair = work->inbound[i], earlier = work->owner[pair];
            if (distance[earlier] != UNREACHED || (allowed && !allowed[pair])) continue;
            distance[work->queue[count++] = earlier] = distance[state] + 1;
        }
    }
}

/* Closes the pairs of the states that the last search missed, and then every pair that may lead to
 * a state with none open. Returns whether any state lost its last. */
static bool prune(const search *work) {
    const bsw_model *model = work->model;
    int32_t count = 0;
    for (int32_t state = 0; state < model->state_count; state++) {
        if (work->ways_on[state] == 0) continue;
        int32_t ways = 0;
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            ways += work->open[pair] &= work->distance[state] != UNREACHED;
        if ((work->ways_on[state] = ways) == 0) work->queue[count++] = state;
    }
    for (int32_t done = 0; done < count; done++) {
        const int32_t state = work->queue[done];
        for (int32_t i = work->first_inbound[state]; i < work->first_inbound[state + 1]; i++) {
            const int32_t pair = work->inbound[i];
            if (!work->open[pair]) continue;
            work->open[pair] = false;
            if (--work->ways_on[work->owner[pair]] == 0) work->queue[count++] = work->owner[pair];
        }
    }
    return count > 0;
}

static bsw_bounded bounded_payoff(const search *work, double payoff) {
    if (payoff == 0) return (bsw_bounded){0, 0};
    return (bsw_bounded){payoff,
                         spread_of(payoff) + rounding_of(2 * work->model->most_rows, fabs(payoff))};
}

/* Those that the last search missed, whatever they do. */
static void settle_low(const search *work, const bsw_settling *settling, bool *settled) {
    for (int64_t state = 0; state < work->model->state_count; state++) {
        if (work->distance[state] != UNREACHED) continue;
        settled[state] = true;
        settling->known[state] = bounded_payoff(work, work->low);
        if (settling->choice) settling->choice[state] = work->model->first_pair[state];
    }
}

/* Those with an open pair. Going on for ever is worth 0, so only a gain must be headed for. */
static void settle_high(const search *work, const bsw_settling *settling, bool *settled) {
    for (int64_t state = 0; state < work->model->state_count; state++) {
        if (work->ways_on[state] == 0) continue;
        settled[state] = true;
        settling->known[state] = bounded_payoff(work, work->high);
        if (!settling->choice) continue;
        int64_t pair = work->model->first_pair[state];
        while (!work->open[pair])
            pair++;
        if (work->high > 0 && work->ways_on[state] > 1)
            pair = bsw_nearest_pair(work->model, work->open, work->distance, state, true);
        settling->choice[state] = pair;
    }
}

static void settle(const search *work, const bsw_settling *settling, bool *settled) {
    enum { MOST_SEARCHES = 4 }; /* each may remove only one state; components can do the rest */
    const bsw_model *model = work->model;
    list_inbound(work);
    classify_endings(work);
    for (int64_t pair = 0; pair < model->pair_count; pair++)
        work->open[pair] = !(work->ending[pair] & ~ENDS_HIGH);
    for (int64_t state = 0; state < model->state_count; state++)
        work->ways_on[state] = has_rows(model, state);
    if (work->high == 0) {
        (void)prune(work);
        settle_high(work, settling, settled);
    }
    search_back(work, ENDS_HIGH | ENDS_BETWEEN, work->high == 0, NULL);
    settle_low(work, settling, settled);
    if (work->high == 0) return;
    /* If every pair is open, that search went by open pairs already. */
    bool changed = memchr(work->open, false, (size_t)model->pair_count) != NULL;
    changed |= prune(work);
    for (int searches = 0; changed && searches < MOST_SEARCHES; searches++) {
        search_back(work, ENDS_HIGH, false, work->open);
        changed = prune(work);
    }
    if (!changed) settle_high(work, settling, settled);
}

bsw_status bsw_settle_certain(const bsw_settling *settling, bool *settled) {
    const bsw_problem *problem = settling->problem;
    const bsw_model *model = problem->model;
    const int64_t states = model->state_count, pairs = model->pair_count;
    search work = {.model = model};
    if (problem->gamma < 1 || problem->weights || model->row_count > INT32_MAX ||
        !find_payoffs(&work))
        return BSW_OK;
    work.ending = new_zeros(pairs, sizeof(uint8_t));
    work.open = new_array(pairs, sizeof(bool));
    work.owner = new_zeros(pairs + model->row_count, sizeof(int32_t));
    work.first_inbound = new_zeros(4 * (states + 2), sizeof(int32_t));
    const bool complete = work.ending && work.open && work.owner && work.first_inbound;
    if (complete) {
        work.inbound = work.owner + pairs;
        work.distance = work.first_inbound + states + 2;
        work.queue = work.distance + states + 2;
        work.ways_on = work.queue + states + 2;
        settle(&work, settling, settled);
    }
    free(work.ending);
    free(work.open);
    free(work.owner);
    free(work.first_inbound);
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(problem->context);
}
