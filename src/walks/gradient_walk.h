/* A gradient one step at a time, on either device, for any input, layout and type. The includer
 * defines a `real` of one double. */
#ifndef BSW_WALKS_GRADIENT_WALK_H
#define BSW_WALKS_GRADIENT_WALK_H

#include "core/job.h"
#include "formulas/slopes.h"

/* Constants make an instance of the walk. */
typedef struct {
    bsw_formula formula;
    bsw_input wrt;
    bool common; /* is_common_gradient holds, so types need no look */
} gradient_kind;

/* One sequence. `line` numbers it in the per-step arrays, and `sequence` in the bootstrap. */
typedef struct {
    int64_t line, sequence, end;
} gradient_span;

BSW_INLINE value_sources sources_of(const bsw_operand *operand) {
    const value_sources given = {operand[SLOT_NEXT_VALUES].type != BSW_ABSENT,
                                 operand[SLOT_TRUNCATED_VALUES].type != BSW_ABSENT};
    return given;
}

BSW_INLINE bool is_common_gradient(const bsw_operand *operand) {
    bool common = true;
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        if (operand[slot].data)
            common &= operand[slot].type == (IS_FLAG_SLOT(slot) ? BSW_BOOL : BSW_FLOAT32);
    }
    return common;
}

BSW_INLINE double gradient_input(gradient_kind kind, const bsw_operand *operand, bsw_slot slot,
                                 gradient_span span, int64_t t) {
    bsw_operand typed = operand[slot];
    if (kind.common) typed.type = BSW_FLOAT32;
    return read_operand(&typed, span.line, t);
}

BSW_INLINE lanes gradient_flag(gradient_kind kind, const bsw_operand *operand, bsw_slot slot,
                               gradient_span span, int64_t t) {
    const bsw_operand *flags = &operand[slot];
    if (!flags->data) return slot == SLOT_MASK;
    if (!kind.common) return read_operand(flags, span.line, t) != 0;
    return ((const uint8_t *)
                flags->data)[span.line * flags->sequence_stride + t * flags->step_stride] != 0;
}

/* The slope of y[t] in gamma or lam, which alone need the numbers that follow the step. */
BSW_INLINE double slope_in_discount(gradient_kind kind, const bsw_operand *operand,
                                    gradient_span span, int64_t t, int64_t next, step s,
                                    step_flags flags) {
    const double following =
        operand[SLOT_NEXT_VALUES].type ? gradient_input(kind, operand, SLOT_NEXT_VALUES, span, t)
        : flags.has_next               ? gradient_input(kind, operand, SLOT_VALUES, span, next)
                                       : read_operand(&operand[SLOT_BOOTSTRAP], span.sequence, 0);
    settle_ending(&s, flags, following,
                  operand[SLOT_TRUNCATED_VALUES].type
                      ? gradient_input(kind, operand, SLOT_TRUNCATED_VALUES, span, t)
                      : following);
    const double y_next =
        flags.has_next ? gradient_input(kind, operand, SLOT_RESULT, span, next) : 0;
    return kind.wrt == BSW_INPUT_GAMMA ? slope_in_gamma(kind.formula, &s, y_next)
                                       : slope_in_lam(kind.formula, &s, y_next);
}

/* For any input but gamma and lam. */
BSW_INLINE double slope_in(bsw_input wrt, adjoint in) {
    switch (wrt) {
    case BSW_INPUT_VALUES: return in.value;
    case BSW_INPUT_NEXT_VALUES: return in.following;
    case BSW_INPUT_TRUNCATED_VALUES: return in.truncated_value;
    default: return in.reward;
    }
}

/* The gradient at the unmasked step t. `next` is t+, or span.end if there is none. */
BSW_INLINE double gradient_of_step(gradient_kind kind, const bsw_operand *operand,
                                   gradient_span span, int64_t t, int64_t next,
                                   adjoint_carry *carry) {
    const step_flags flags = {gradient_flag(kind, operand, SLOT_TERMINATED, span, t),
                              gradient_flag(kind, operand, SLOT_TRUNCATED, span, t),
                              next < span.end};
    step s;
    memset(&s, 0, sizeof s);
    s.gamma = gradient_input(kind, operand, SLOT_GAMMA, span, t);
    s.lam = gradient_input(kind, operand, SLOT_LAM, span, t);
    const results upstream = {gradient_input(kind, operand, SLOT_UPSTREAM, span, t),
                              gradient_input(kind, operand, SLOT_UPSTREAM_2, span, t)};
    const adjoint in = adjoint_step(kind.formula, s, flags, sources_of(operand), upstream, carry);
    if (kind.wrt != BSW_INPUT_GAMMA && kind.wrt != BSW_INPUT_LAM) return slope_in(kind.wrt, in);
    return in.reward * slope_in_discount(kind, operand, span, t, next, s, flags);
}

BSW_INLINE void write_gradient(int type, const bsw_operand *out, int64_t line, int64_t t,
                               double gradient) {
    write_result(type, (void *)out->data, line * out->sequence_stride + t * out->step_stride,
                 gradient);
}

BSW_INLINE void keep_gradient(gradient_kind kind, const bsw_operand *operand, gradient_span span,
                              int64_t t, double gradient) {
    if (kind.wrt == BSW_INPUT_BOOTSTRAP) return;
    const bsw_operand *out = &operand[SLOT_OUT];
    write_gradient(kind.common ? (int)BSW_FLOAT32 : out->type, out, span.line, t, gradient);
}

BSW_INLINE void walk_step(gradient_kind kind, const bsw_operand *operand, gradient_span span,
                          int64_t t, adjoint_carry *carry) {
    double gradient = 0;
    if (gradient_flag(kind, operand, SLOT_MASK, span, t)) {
        int64_t next = t + 1;
        while (next < span.end && !gradient_flag(kind, operand, SLOT_MASK, span, next))
            next++;
        gradient = gradient_of_step(kind, operand, span, t, next, carry);
    }
    keep_gradient(kind, operand, span, t, gradient);
}

BSW_INLINE void finish_walk(gradient_kind kind, const bsw_operand *operand, int64_t sequence,
                            adjoint_carry carry) {
    const bsw_operand *out = &operand[SLOT_BOOTSTRAP];
    if (kind.wrt == BSW_INPUT_BOOTSTRAP)
        write_gradient(out->type, out, sequence, 0, carry.to_value);
}

/* Offsets are clamped, as they may have changed since their check. */
BSW_INLINE void walk_sequence(gradient_kind kind, const bsw_operand *operand,
                              const bsw_offsets *offsets, int64_t steps, int64_t sequence) {
    gradient_span span = {sequence, sequence, steps};
    int64_t t = 0;
    if (offsets->data) {
        span.line = 0;
        span.end = smaller(packed_start(offsets, sequence + 1), steps);
        t = larger(packed_start(offsets, sequence), 0);
    }
    adjoint_carry carry = {0, 0};
    for (; t < span.end; t++)
        walk_step(kind, operand, span, t, &carry);
    finish_walk(kind, operand, sequence, carry);
}

#endif
