/* What the sweep across sequences carries from row to row, and a step that takes any flags. */
#ifndef BSW_CPU_ACROSS_STATE_H
#define BSW_CPU_ACROSS_STATE_H

#include "cpu/tile.h"

/* Of each lane's next unmasked step. */
typedef struct {
    real y, value;
} across_carry;

BSW_INLINE real solve_step(instance kind, const step *s, real y_next) {
    return apply_terms(terms_of(kind.formula, s), has_trait(kind.formula, LOCAL) ? 0 : s->goes_on,
                       y_next);
}

BSW_INLINE results across_step(instance kind, const bsw_tile *tile, spot at, block_flags flags,
                               lanes has_next, across_carry *carry) {
    step s = read_step(kind, tile, at);
    finish_step(kind, tile, at, &s, (step_flags){flags.terminated, flags.truncated, has_next},
                carry->value);
    const real y = solve_step(kind, &s, carry->y);
    const real y_next = choose(s.goes_on, carry->y, splat(0));
    *carry =
        (across_carry){choose(flags.live, y, carry->y), choose(flags.live, s.value, carry->value)};
    return masked_results(flags.live, results_of(kind.formula, &s, y, y_next));
}

BSW_INLINE across_carry carry_at(const bsw_across *state, int64_t column) {
    return (across_carry){load_float64(state->y + column, LANES),
                          load_float64(state->value + column, LANES)};
}

/* A formula that uses no values leaves the bootstrap where it is. */
BSW_INLINE void keep_carry(instance kind, const bsw_across *state, int64_t column,
                           across_carry carry) {
    if (!has_trait(kind.formula, LOCAL)) store_float64(state->y + column, carry.y, LANES);
    if (has_trait(kind.formula, USES_VALUES))
        store_float64(state->value + column, carry.value, LANES);
}

#endif
