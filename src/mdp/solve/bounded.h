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

/* The weights' average or, without them, the best. The error then covers both the optimum and the
 * first best pair, which goes to `choice`: -1 if there is none. */
BSW_INLINE bsw_bounded bounded_lookahead(const bsw_model *model, const double *weights,
                                         int64_t state, double gamma, const bsw_bounded *next,
                                         int64_t *choice) {
    const int64_t first = model->first_pair[state], end = model->first_pair[state + 1];
    bsw_bounded found = {0, 0};
    *choice = first < end ? first : -1;
    if (first == end) return found;
    if (weights) {
        double size = 0;
        for (int64_t pair = first; pair < end; pair++) {
            if (weights[pair] == 0) continue;
            const bsw_bounded q = bounded_q(model, pair, gamma, next);
            found.value += weights[pair] * q.value;
            found.error += weights[pair] * q.error;
            if (q.error != 0) size += weights[pair] * (fabs(q.value) + q.error) + BSW_UNDERFLOW;
        }
        if (size != 0) found.error += rounding_of(end - first, size);
        return found;
    }
    found = bounded_q(model, first, gamma, next);
    for (int64_t pair = first + 1; pair < end; pair++) {
        bsw_bounded other = bounded_q(model, pair, gamma, next);
        if (other.value > found.value) {
            const bsw_bounded beaten = found;
            found = other;
            other = beaten;
            *choice = pair;
        }
        /* A pair that is behind matters only if its error could make up for that. */
        const double excess = other.error * (1 + 2 * DBL_EPSILON) - (found.value - other.value);
        if (!(excess <= found.error) && other.value != -INFINITY) found.error = excess;
    }
    return found;
}

#endif
