/* Gains and biases: of one policy, and of the best. */
#ifndef BSW_MDP_GAINS_H
#define BSW_MDP_GAINS_H

#include "mdp/longrun/classes.h"

/* Arrays are [states + 1]. The end has a gain and a bias of 0. */
typedef struct {
    bsw_wide gains, bias;
    bool *recurrent;
    bool has_wells;     /* that gain differently: states of one class that runs hardly ever leave */
    double error_bound; /* of the gains' high parts */

    /* A bias that could not be found is NaN, or only shows the way to a better policy. This is
     * the first, and why. */
    bsw_solving outcome;
    int64_t unsolved;
} bsw_gains;

/* Free it even after a failure. */
bsw_status bsw_gains_new(bsw_gains *found, const bsw_problem *problem);
void bsw_gains_free(bsw_gains *found);

/* Those of the problem's weights. */
bsw_status bsw_evaluate_gains(const bsw_problem *problem, bsw_gains *found);

/* Stores a best policy in `weights` [pairs]. The bound holds for its gains and the optimal ones,
 * and is within the problem's tol if that can be proven. */
bsw_status bsw_optimize_gains(const bsw_problem *problem, double *weights, bsw_gains *found);

/* As pair_gap, with `reward` times the pair's reward. */
static inline bsw_gap wide_gap(const bsw_graph *graph, int64_t pair, double reward,
                               bsw_wide values) {
    const bsw_model *model = graph->model;
    const bsw_pair_facts *facts = &graph->facts[pair];
    const double high = values.high[facts->state], low = values.low[facts->state];
    double sum = reward * model->mean_reward[pair], size = reward * facts->reward_size;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
        const double step = values.high[model->next[row]] - high;
        const double rest = values.low[model->next[row]] - low;
        sum += model->probability[row] * (step + rest);
        size += model->probability[row] * (fabs(step) + fabs(rest));
    }
    return (bsw_gap){sum, facts->roundoff * size + DBL_MIN};
}

/* How far a gap may be from `target`: INFINITY if it is NaN. */
static inline double distance_of(bsw_gap gap, double target) {
    const double distance = (fabs(gap.value - target) + gap.rounding) * (1 + 2 * DBL_EPSILON);
    return isnan(distance) ? INFINITY : distance;
}

#endif
