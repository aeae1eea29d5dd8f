/* Numbers that were kept in too narrow a type. */
#include "audit/alterations.h"

#include <math.h>

static const bsw_type narrow_types[] = {BSW_FLOAT16, BSW_BFLOAT16};
enum { NARROW_TYPES = sizeof narrow_types / sizeof *narrow_types };

static const double *rounded(attempt *a, const double *numbers, int64_t count, bsw_type type) {
    if (!numbers) return NULL;
    double *copy = bsw_spare_numbers(a);
    /* Libraries reach bfloat16 by way of float32, which can change the last bit. */
    const bsw_type first = type == BSW_BFLOAT16 ? BSW_FLOAT32 : type;
    for (int64_t t = 0; t < count; t++)
        copy[t] = bsw_round_to(type, bsw_round_to(first, numbers[t]));
    return copy;
}

/* The forms are every choice of a type and of what is kept in it. */
bool bsw_round_inputs(attempt *a, int form) {
    enum { ALL_DATA, DISCOUNTS, STORED_ROWS, ALL_VALUES };
    audit_steps *s = &a->steps;
    const bsw_type type = narrow_types[form % NARROW_TYPES];
    const int what = form / NARROW_TYPES;
    if (bsw_rounding_of(type).relative < a->precision.each_step.relative) return false;
    if (what == DISCOUNTS) {
        s->gamma = bsw_round_to(type, s->gamma);
        s->lam = bsw_round_to(type, s->lam);
        return !s->gammas;
    }
    if (what != ALL_VALUES) s->rewards = rounded(a, s->rewards, s->count, type);
    s->values = rounded(a, s->values, s->count, type);
    if (what == STORED_ROWS) return true;
    s->next_values = rounded(a, s->next_values, s->count, type);
    s->truncated_values = rounded(a, s->truncated_values, s->count, type);
    s->bootstraps = rounded(a, s->bootstraps, s->sequences, type);
    return true;
}

bool bsw_truncate_deltas(attempt *a, int form) {
    (void)form;
    if (a->steps.estimator != BSW_GAE) return false;
    bsw_reduce_to_terms(a);
    double *deltas = (double *)a->steps.rewards;
    for (int64_t t = 0; t < a->steps.count; t++)
        deltas[t] = trunc(deltas[t]);
    return true;
}

/* `out[t] += ...` loses less than 1 for each term. Discounted sums are not whole by chance. */
bool bsw_truncate_each_term(attempt *a, int form) {
    (void)form;
    a->precision.stored.absolute += a->steps.n;
    return a->precision.whole && a->steps.estimator == BSW_NSTEP_RETURNS && a->steps.gamma < 1 &&
           a->steps.judged_end - a->steps.judged_begin > 2 * (int64_t)fmin(a->steps.n, 0x1p60);
}

/* That needs the result at every step, and a recurrence. */
static bool can_follow_theirs(const audit_steps *s) {
    return s->estimator != BSW_NSTEP_RETURNS && !has_ratios(s) &&
           (s->judged_end - s->judged_begin > 1 || s->count == 1);
}

/* Each of three ways rounds the results alone, or the running sum too. */
bool bsw_round_to_whole(attempt *a, int form) {
    static double (*const ways[])(double) = {trunc, floor, rint};
    a->to_whole = ways[form % 3];
    a->stepwise = form >= 3;
    return a->precision.whole && (!a->stepwise || can_follow_theirs(&a->steps));
}

bool bsw_round_to_digits(attempt *a, int form) {
    (void)form;
    audit_precision *precision = &a->precision;
    precision->stored.absolute += precision->digits.absolute;
    precision->stored.relative += precision->digits.relative;
    return precision->digits.absolute > 0;
}

/* A float32 sum needs no numbers of that type to show: a float64 term may have been added last. */
bool bsw_round_each_step(attempt *a, int form) {
    audit_precision *precision = &a->precision;
    const bsw_type type = form < NARROW_TYPES ? narrow_types[form] : BSW_FLOAT32;
    const bool is_narrower = precision->running_sum < bsw_rounding_of(type).relative;
    precision->stored = precision->each_step = bsw_rounding_of(type);
    precision->running_sum = precision->each_step.relative *= ROUNDINGS_IN_A_STEP / 2.0;
    a->stepwise = can_follow_theirs(&a->steps);
    if (type == BSW_FLOAT32) return is_narrower && a->stepwise;
    /* Summed over many steps, the bound of a 16-bit type would cover any mistake. */
    return precision->fits[type] &&
           (a->stepwise || a->steps.estimator == BSW_NSTEP_RETURNS || has_ratios(&a->steps));
}
