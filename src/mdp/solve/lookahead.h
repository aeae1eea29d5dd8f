/* The best look-ahead at one state, and the arithmetic that loops over states share. */
#ifndef BSW_MDP_LOOKAHEAD_H
#define BSW_MDP_LOOKAHEAD_H

#include "mdp/model/model.h"

#include <math.h>

/* One instruction each, unlike fmax and fmin. They give b if a is NaN. */
BSW_INLINE double greater(double a, double b) { return a > b ? a : b; }
BSW_INLINE double lesser(double a, double b) { return a < b ? a : b; }

/* Stores the first best pair, or -1 if there is none, and each pair's look-ahead if q is given. */
BSW_INLINE double best_lookahead(const bsw_model *model, int64_t state, double gamma,
                                 const double *values, double *q, int64_t *choice) {
    double best = -INFINITY;
    int64_t chosen = -1;
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        const double ahead =
            gamma == 0 ? model->mean_reward[pair] : pair_lookahead(model, pair, gamma, values);
        if (q) q[pair] = ahead;
        chosen = ahead > best ? pair : chosen;
        best = greater(ahead, best);
    }
    *choice = chosen;
    return has_rows(model, state) ? best : 0;
}

static inline int32_t likeliest_next(const bsw_model *model, int64_t pair) {
    int32_t next = (int32_t)model->state_count;
    double most = 0;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
        if (model->probability[row] <= most) continue;
        most = model->probability[row];
        next = model->next[row];
    }
    return next;
}

/* For a pass that jumps about the model, with `left` states to go at order[0], order[step], ...
 * Each look-up needs the one before, so they are staggered. */
BSW_INLINE void prefetch_states(const bsw_model *model, const int32_t *order, int64_t left,
                                int64_t step) {
    enum { LEAD = 4 };
    if (left <= 3 * LEAD) return;
    BSW_PREFETCH(model->first_pair + order[step * 3 * LEAD]);
    const int64_t pair = model->first_pair[order[step * 2 * LEAD]];
    BSW_PREFETCH(model->first_row + pair);
    BSW_PREFETCH(model->mean_reward + pair);
    const int64_t row = model->first_row[model->first_pair[order[step * LEAD]]];
    BSW_PREFETCH(model->next + row);
    BSW_PREFETCH(model->probability + row);
}

/* The rounding of a gap, where `size` bounds |reward| + |value| and `terms` is n + m. With
 * u = DBL_EPSILON / 2, rescaling n probabilities and summing their products costs (2n + 3) u of
 * that, and a policy's average over m pairs (2m + 6) u more. The rest of the constant covers the
 * gap's subtraction and terms in u^2, and DBL_MIN covers underflow. */
static inline double rounding_of(int64_t terms, double size) {
    return (double)(terms + 8) * DBL_EPSILON * size + DBL_MIN;
}

#endif
