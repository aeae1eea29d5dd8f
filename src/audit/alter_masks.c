/* Mistakes about masked steps. */
#include "audit/alterations.h"

static const double *zero_where_masked(attempt *a, const double *numbers, const uint8_t *mask) {
    if (!numbers) return NULL;
    double *copy = bsw_spare_numbers(a);
    for (int64_t t = 0; t < a->steps.count; t++)
        copy[t] = mask[t] ? numbers[t] : 0;
    return copy;
}

bool bsw_ignore_mask(attempt *a, int form) {
    enum { AS_STORED, REWARDS_ZEROED, VALUES_ZEROED_TOO, TERMS_ZEROED, ONLY_DISCOUNTED };
    audit_steps *s = &a->steps;
    const uint8_t *mask = s->mask;
    if (!mask || (form == VALUES_ZEROED_TOO && !s->values) ||
        (form >= TERMS_ZEROED && (s->estimator == BSW_NSTEP_RETURNS || has_ratios(s))))
        return false;
    if (form == TERMS_ZEROED) s->mask = NULL;
    if (form >= TERMS_ZEROED) bsw_reduce_to_terms(a);
    if (form != AS_STORED) s->rewards = zero_where_masked(a, s->rewards, mask);
    if (form >= VALUES_ZEROED_TOO) s->values = zero_where_masked(a, s->values, mask);
    s->mask = NULL;
    return true;
}

bool bsw_end_at_mask(attempt *a, int form) {
    enum { ANY_GAP, INNER_GAPS, SUM_ONLY, EVEN_IF_TRUNCATED, SUM_ONLY_ON_NEXT_ROW };
    audit_steps *s = &a->steps;
    const uint8_t *mask = s->mask;
    if (!mask) return false;
    const bool keeps_value = form == SUM_ONLY || form == SUM_ONLY_ON_NEXT_ROW;
    if (keeps_value && is_one_step(s)) return false;
    if (form == SUM_ONLY_ON_NEXT_ROW) s->mask = NULL;
    if (keeps_value) bsw_spell_out(a);
    s->mask = mask;
    const uint8_t **flags = keeps_value ? &s->truncated : &s->terminated;
    uint8_t *ends = bsw_copy_flags(a, *flags);
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        const int64_t end = form == INNER_GAPS ? last_live(s, run.sequence) : run.end;
        for (int64_t t = run.begin; t + 1 < end; t++)
            ends[t] |= !mask[t + 1] && (form == EVEN_IF_TRUNCATED || !is_set(s->truncated, t));
    }
    *flags = ends;
    return true;
}

/* A masked step is a terminated one, on any of the inputs that bsw_ignore_mask leaves. */
bool bsw_use_mask_as_flag(attempt *a, int form) {
    const uint8_t *mask = a->steps.mask;
    if (is_one_step(&a->steps) || !bsw_ignore_mask(a, form)) return false;
    uint8_t *ends = bsw_copy_flags(a, a->steps.terminated);
    for (int64_t t = 0; t < a->steps.count; t++)
        ends[t] |= !mask[t];
    a->steps.terminated = ends;
    return true;
}
