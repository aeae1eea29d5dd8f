/* Baselines that are weighted means. The includer defines `real` and its operations, as for step.h.
 *
 * The heaviest member is kept apart and is the origin. So equal scores give exactly 0, and leaving
 * out a member that outweighs all the others subtracts nothing. */
#ifndef BSW_WALKS_WEIGHING_H
#define BSW_WALKS_WEIGHING_H

#include "walks/moments.h"

/* All zero for no members. */
typedef struct {
    real origin, heaviest; /* that member's score and weight */
    real others;           /* the weight of the rest */
    real sum;              /* of weight * (score - origin) */
} weighing;

BSW_INLINE real weighted(real weight, real distance) {
    return choose(less(splat(0), weight), weight * distance, splat(0));
}

BSW_INLINE weighing join_weighings(weighing a, weighing b) {
    const lanes b_leads = less(a.heaviest, b.heaviest);
    const real origin = choose(b_leads, b.origin, a.origin);
    const real lighter = choose(b_leads, a.heaviest + a.others, b.heaviest + b.others);
    const real gap = choose(b_leads, a.origin, b.origin) - origin;
    const weighing joined = {origin, at_least(a.heaviest, b.heaviest),
                             choose(b_leads, b.others, a.others) + lighter,
                             a.sum + (b.sum + weighted(lighter, gap))};
    return joined;
}

/* The compiler drops additions of -0, and not those of 0. */
BSW_INLINE weighing with_member(weighing group, real score, real weight) {
    const weighing alone = {score, weight, splat(-0.0), splat(-0.0)};
    return join_weighings(group, alone);
}

/* For the factor 1 / (std + eps), in which the weights and the kind of baseline have no say. */
BSW_INLINE bsw_scaling scaling_under_weights(bsw_scaling how) {
    how.baseline = BSW_BASELINE_MEAN;
    return how;
}

/* (score - sum(weights * scores) / sum(weights)) * factor, with sums over the group or over the
 * others in it; 0 if those have no weight. */
BSW_INLINE real weighted_advantage(real score, real weight, weighing group, real factor,
                                   int baseline) {
    const real distance = score - group.origin;
    real sum = group.sum, total = group.heaviest + group.others;
    if (baseline == BSW_BASELINE_LEAVE_ONE_OUT) {
        sum = sum - weighted(weight, distance);
        total = choose(less(weight, group.heaviest), total - weight, group.others);
    }
    const lanes defined = less(splat(0), total) & ~less(factor, splat(DBL_TRUE_MIN));
    return choose(defined, (distance - sum / total) * factor, splat(0));
}

#endif
