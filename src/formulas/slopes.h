/* How y[t] moves with each thing that a step reads. The formulas without ratios are affine in each
 * of them, so a slope is the formula itself, with that thing at 1 and what it adds to at 0. */
#ifndef BSW_FORMULAS_SLOPES_H
#define BSW_FORMULAS_SLOPES_H

#include "formulas/formulas.h"

BSW_INLINE step without_inputs(step s) {
    s.reward = s.value = s.value_after = splat(0);
    return s;
}

/* `add` is the slope in v+[t], and `weight` that in y[t+]. */
BSW_INLINE terms slopes_in_next(bsw_formula formula, const step *s) {
    step unit = without_inputs(*s);
    unit.value_after = splat(1);
    return terms_of(formula, &unit);
}

BSW_INLINE lanes recurring(bsw_formula formula, const step *s) {
    return has_trait(formula, LOCAL) ? 0 : s->goes_on;
}

BSW_INLINE real slope_in_gamma(bsw_formula formula, const step *s, real y_next) {
    step unit = without_inputs(*s);
    unit.value_after = s->value_after;
    unit.gamma = splat(1);
    return apply_terms(terms_of(formula, &unit), recurring(formula, s), y_next);
}

BSW_INLINE real slope_in_lam(bsw_formula formula, const step *s, real y_next) {
    step unit = *s;
    unit.lam = splat(1);
    const terms high = slopes_in_next(formula, &unit);
    unit.lam = splat(0);
    const terms low = slopes_in_next(formula, &unit);
    const real slope =
        mul_add(high.add - low.add, s->value_after, (high.weight - low.weight) * y_next);
    return choose(recurring(formula, s), slope, splat(0));
}

/* The gradient of a backward sweep is a forward one. Each step hands the next the loss's slopes in
 * y[t+] and in what follows it: values[t+], or the bootstrap. */
typedef struct {
    real to_y, to_value;
} adjoint_carry;

/* The loss's slopes in what a step reads. */
typedef struct {
    real reward; /* which is also that in y[t] */
    real value, following, truncated_value;
} adjoint;

typedef struct {
    lanes next_values, truncated_values; /* all set where that argument is given */
} value_sources;

/* `s` has the discounts, and `upstream` the loss's slopes in the step's results. */
BSW_INLINE adjoint adjoint_step(bsw_formula formula, step s, step_flags flags, value_sources given,
                                results upstream, adjoint_carry *carry) {
    const real through_first = upstream.first + carry->to_y;
    adjoint in;
    /* A second result is y + values, in which a step's own value cancels. */
    in.reward = through_first;
    if (has_trait(formula, TWO_RESULTS)) in.reward = through_first + upstream.second;
    in.value = carry->to_value;
    if (has_trait(formula, OWN_VALUE)) in.value = in.value - through_first;
    s.goes_on = going_on(flags);
    const terms slopes = slopes_in_next(formula, &s);
    /* v+ is chosen from its sources, so the same choice sends its slope back to them. */
    const real in_value_after = slopes.add * in.reward;
    settle_ending(&s, flags, splat(0), in_value_after);
    in.truncated_value = s.value_after;
    settle_ending(&s, flags, in_value_after,
                  choose(given.truncated_values, splat(0), in_value_after));
    in.following = s.value_after;
    carry->to_y = choose(recurring(formula, &s), slopes.weight * in.reward, splat(0));
    carry->to_value = choose(given.next_values, splat(0), in.following);
    return in;
}

#endif
