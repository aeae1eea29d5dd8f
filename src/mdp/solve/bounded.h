/* The look-ahead at one state, of values that each have an error bound of their own. */
#ifndef BSW_MDP_BOUNDED_H
#define BSW_MDP_BOUNDED_H

#include "mdp/solve/lookahead.h"

/* The truth is within `error` of `value`. Only an exact 0 has no error. */
typedef struct {
    double value, error;
} bsw_bounded;

/* Added to an error wherever a product may have underflowed. */
#define BSW_UNDERFLOW DBL_MIN

/* The mean of |reward|, or nearly: it is 0 only if no row has a reward. */
BSW_INLINE double reward_size(const bsw_model *model, int64_t pair) {
    if (!model->reward) return fabs(model->mean_reward[pair]);
    double size = 0;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (model->reward[row] != 0)
            size += greater(model->probability[row] * fabs(model->reward[row]), BSW_UNDERFLOW);
    return size;
}

BSW_INLINE bsw_bounded bounded_q(const bsw_model *model, int64_t pair, double gamma,
                                 const bsw_bounded *next) {
    const int64_t first = model->first_row[pair], end = model->first_row[pair + 1];
    double sum = 0, size = 0, error = 0, any_error = 0;
    for (int64_t row = first; row < end; row++) {
        const bsw_bounded after = next[model->next[row]];
        const double term = model->probability[row] * after.value;
        sum += term;
        size += fabs(term);
        error += model->probability[row] * after.error;
        any_error += after.error;
    }
    const double reward = reward_size(model, pair);
    if (reward + gamma * (any_error > 0) == 0) return (bsw_bounded){0, 0};
    return (bsw_bounded){model->mean_reward[pair] + gamma * sum,
                         gamma * error + rounding_of(end - first, reward + gamma * (size + error))};
}

/* Returns whether `other` is the better. The error comes to cover both the better of the true
 * values, and the true value of the one that looks better. */
BSW_INLINE bool take_better(bsw_bounded *best, bsw_bounded other) {
    const bool wins = other.value > best->value;
    const bsw_bounded behind = wins ? *best : other;
    if (wins) *best = other;
    const double excess = behind.error * (1 + 2 * DBL_EPSILON) - (best->value - behind.value);
    if (!(excess <= best->error) && !isnan(best->error)) best->error = excess;
    return wins;
}

BSW_INLINE bsw_bounded bounded_average(const bsw_model *model, const double *weights, int64_t state,
                                       double gamma, const bsw_bounded *next) {
    const int64_t first = model->first_pair[state], end = model->first_pair[state + 1];
    bsw_bounded sum = {0, 0};
    double size = 0;
    for (int64_t pair = first; pair < end; pair++) {
        if (weights[pair] == 0) continue;
        const bsw_bounded q = bounded_q(model, pair, gamma, next);
        sum.value += weights[pair] * q.value;
        sum.error += weights[pair] * q.error;
        if (q.error != 0) size += weights[pair] * (fabs(q.value) + q.error) + BSW_UNDERFLOW;
    }
    if (size != 0) sum.error += rounding_of(end - first, size);
    return sum;
}

/* The weights' average or, without them, the best. `choice` gets the first best pair, or -1. */
BSW_INLINE bsw_bounded bounded_lookahead(const bsw_model *model, const double *weights,
                                         int64_t state, double gamma, const bsw_bounded *next,
                                         int64_t *choice) {
    const int64_t first = model->first_pair[state], end = model->first_pair[state + 1];
    *choice = first < end ? first : -1;
    if (first == end) return (bsw_bounded){0, 0};
    if (weights) return bounded_average(model, weights, state, gamma, next);
    bsw_bounded best = bounded_q(model, first, gamma, next);
    for (int64_t pair = first + 1; pair < end; pair++)
        if (take_better(&best, bounded_q(model, pair, gamma, next))) *choice = pair;
    return best;
}

#endif
