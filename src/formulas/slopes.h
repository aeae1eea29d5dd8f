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

#endif
