/* Mistakes about masks, the ends of episodes, and what follows them. */
#include "audit/alterations.h"

static const double *zero_where_masked(attempt *a, const double *numbers) {
    if (!numbers) return NULL;
    double *copy = bsw_copy_numbers(a, numbers);
    for (int64_t t = 0; t < a->steps.count; t++)
        copy[t] = a->steps.mask[t] ? copy[t] : 0;
    return copy;
}

bool bsw_ignore_mask(attempt *a, int form) {
    enum { AS_STORED, REWARDS_ZEROED, VALUES_ZEROED_TOO };
    audit_steps *s = &a->steps;
    if (!s->mask || (form == VALUES_ZEROED_TOO && !s->values)) return false;
    if (form != AS_STORED) s->rewards = zero_where_masked(a, s->rewards);
    if (form == VALUES_ZEROED_TOO) s->values = zero_where_masked(a, s->values);
    s->mask = NULL;
    return true;
}

bool bsw_end_at_mask(attempt *a, int form) {
    enum { ANY_GAP, INNER_GAPS, SUM_ONLY, MASK_AS_FLAG };
    audit_steps *s = &a->steps;
    if (!s->mask) return false;
    if (form == SUM_ONLY) bsw_spell_out(a);
    const uint8_t **flags = form == SUM_ONLY ? &s->truncated : &s->terminated;
    uint8_t *ends = bsw_copy_flags(a, *flags);
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        const int64_t end = form == INNER_GAPS ? last_live(s, run.sequence) : run.end;
        for (int64_t t = run.begin; t < end; t++) {
            if (s->mask[t]) continue;
            if (form == MASK_AS_FLAG) {
                ends[t] = 1;
            } else if (t > run.begin && !is_set(s->truncated, t - 1)) {
                ends[t - 1] = 1;
            }
        }
    }
    *flags = ends;
    if (form == MASK_AS_FLAG) s->mask = NULL;
    return true;
}

/* Elements at a sequence's edge keep what they held. */
static void shift(const audit_steps *s, void *elements, int64_t size, int by) {
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        char *first = (char *)elements + run.begin * size;
        memmove(by > 0 ? first : first + size, by > 0 ? first + size : first,
                (size_t)((run.end - run.begin - 1) * size));
    }
}

static uint8_t *shifted_but_for_edges(attempt *a, const uint8_t *flags, int by) {
    if (!flags) return NULL;
    uint8_t *copy = bsw_copy_flags(a, flags);
    shift(&a->steps, copy, 1, by);
    return copy;
}

uint8_t *bsw_shifted_flags(attempt *a, const uint8_t *flags, int by) {
    uint8_t *copy = shifted_but_for_edges(a, flags, by);
    for (audit_run run = {0}; copy && bsw_next_run(&a->steps, RUN_OF_SEQUENCE, &run);)
        copy[by > 0 ? run.end - 1 : run.begin] = 0;
    return copy;
}

/* Each of three ways leaves the truncated values where they are, or takes them along. */
bool bsw_shift_flags(attempt *a, int form) {
    enum { LATE, EARLY, EARLY_BUT_THE_LAST, WAYS };
    audit_steps *s = &a->steps;
    const bool moves_values = form >= WAYS;
    if (!(s->terminated || s->truncated) ||
        (moves_values && !(s->truncated && s->truncated_values)))
        return false;
    const int by = form % WAYS == LATE ? -1 : 1;
    uint8_t *(*const shifted)(attempt *, const uint8_t *, int) =
        form % WAYS == EARLY_BUT_THE_LAST ? shifted_but_for_edges : bsw_shifted_flags;
    s->terminated = shifted(a, s->terminated, by);
    s->truncated = shifted(a, s->truncated, by);
    if (!moves_values) return true;
    double *values = bsw_copy_numbers(a, s->truncated_values);
    shift(s, values, sizeof *values, by);
    s->truncated_values = values;
    return true;
}

bool bsw_terminate_at_truncation(attempt *a, int form) {
    (void)form;
    a->steps.truncated_values = bsw_copy_numbers(a, NULL);
    return a->steps.truncated;
}

bool bsw_ignore_truncation(attempt *a, int form) {
    (void)form;
    const bool applies = a->steps.truncated;
    a->steps.truncated = NULL;
    return applies;
}

static bool has_trace(const audit_steps *s) {
    return s->estimator == BSW_GAE || s->estimator == BSW_LAMBDA_RETURNS;
}

/* Without a trace apart from the value, this is trace_not_cut. */
bool bsw_ignore_termination(attempt *a, int form) {
    (void)form;
    const bool applies = a->steps.terminated && has_trace(&a->steps);
    a->steps.terminated = NULL;
    return applies;
}

/* v+ as it would be if no episode ended. */
static double *values_in_next_rows(attempt *a, bool from_values) {
    attempt endless = *a;
    endless.steps.terminated = endless.steps.truncated = NULL;
    if (from_values && a->steps.next_values) {
        double *bootstraps = bsw_spare_numbers(a);
        for (int64_t sequence = 0; sequence < a->steps.sequences; sequence++) {
            const int64_t last = last_live(&a->steps, sequence);
            bootstraps[sequence] = last < 0 ? 0 : a->steps.next_values[last];
        }
        endless.steps.bootstraps = bootstraps;
        endless.steps.next_values = NULL;
    }
    bsw_spell_out(&endless);
    return (double *)endless.steps.next_values;
}

bool bsw_continue_after_termination(attempt *a, int form) {
    enum { WITH_NEXT_ROW, WITH_TRUNCATED_VALUE };
    audit_steps *s = &a->steps;
    const uint8_t *terminated = s->terminated;
    if (!terminated ||
        !(form == WITH_NEXT_ROW ? s->values || s->next_values : s->truncated_values != NULL))
        return false;
    const double *after =
        form == WITH_NEXT_ROW ? values_in_next_rows(a, false) : s->truncated_values;
    bsw_spell_out(a);
    for (int64_t t = 0; t < s->count; t++) {
        if (terminated[t]) ((double *)s->next_values)[t] = after[t];
    }
    return true;
}

bool bsw_bootstrap_from_reset_state(attempt *a, int form) {
    (void)form;
    if (!a->steps.truncated || !a->steps.values) return false;
    a->steps.truncated_values = values_in_next_rows(a, true);
    return true;
}

/* Continues each sequence with `values` at its last step, or with 0 if they are NULL. */
static void replace_bootstraps(attempt *a, const double *values) {
    audit_steps *s = &a->steps;
    double *next_values = s->next_values ? bsw_copy_numbers(a, s->next_values) : NULL;
    double *bootstraps = bsw_spare_numbers(a);
    for (int64_t sequence = 0; sequence < s->sequences; sequence++) {
        const int64_t last = last_live(s, sequence);
        bootstraps[sequence] = values && last >= 0 ? values[last] : 0;
        if (next_values && last >= 0) next_values[last] = bootstraps[sequence];
    }
    s->next_values = next_values;
    s->bootstraps = bootstraps;
}

bool bsw_bootstrap_from_current_state(attempt *a, int form) {
    enum { AT_TRUNCATIONS, AT_SEQUENCE_ENDS, AT_BOTH };
    audit_steps *s = &a->steps;
    if (!s->values || (form != AT_SEQUENCE_ENDS && !s->truncated)) return false;
    if (form != AT_SEQUENCE_ENDS) s->truncated_values = s->values;
    if (form != AT_TRUNCATIONS) replace_bootstraps(a, s->values);
    return true;
}

static void terminate_last_steps(attempt *a, double *rewards) {
    audit_steps *s = &a->steps;
    uint8_t *terminated = bsw_copy_flags(a, s->terminated);
    for (int64_t sequence = 0; sequence < s->sequences; sequence++) {
        const int64_t last = last_live(s, sequence);
        if (last < 0) continue;
        terminated[last] = 1;
        if (rewards) rewards[last] = s->estimator == BSW_GAE ? s->values[last] : 0;
    }
    s->terminated = terminated;
}

bool bsw_drop_bootstrap(attempt *a, int form) {
    enum { UNLESS_TRUNCATED, EVEN_IF_TRUNCATED, AFTER_EVERY_WINDOW };
    audit_steps *s = &a->steps;
    if (form == UNLESS_TRUNCATED) replace_bootstraps(a, NULL);
    if (form == EVEN_IF_TRUNCATED) terminate_last_steps(a, NULL);
    if (form != AFTER_EVERY_WINDOW) return form == UNLESS_TRUNCATED || s->truncated;
    s->values = s->next_values = s->truncated_values = s->bootstraps = NULL;
    return s->estimator == BSW_NSTEP_RETURNS;
}

/* Its result stays 0. */
bool bsw_skip_last_step(attempt *a, int form) {
    (void)form;
    double *rewards = bsw_copy_numbers(a, a->steps.rewards);
    terminate_last_steps(a, rewards);
    a->steps.rewards = rewards;
    return true;
}

bool bsw_join_sequences(attempt *a, int form) {
    (void)form;
    audit_steps *s = &a->steps;
    if (s->sequences < 2) return false;
    if (s->bootstraps) s->bootstraps += s->sequences - 1;
    a->joined_offsets[1] = s->count;
    s->offsets = a->joined_offsets;
    s->sequences = 1;
    return true;
}

bool bsw_keep_trace(attempt *a, int form) {
    enum { AT_ANY_END, AT_TERMINATIONS, AT_TRUNCATIONS, WINDOW_SEES_NO_TERMINATION };
    audit_steps *s = &a->steps;
    const uint8_t *terminated = s->terminated;
    const uint8_t *truncated = s->truncated;
    if (form == WINDOW_SEES_NO_TERMINATION) {
        s->terminated = NULL;
        return terminated && s->estimator == BSW_NSTEP_RETURNS;
    }
    /* Without a trace apart from the value, keeping it at truncations is truncation_ignored. */
    const bool applies = form == AT_TERMINATIONS  ? terminated && truncated
                         : form == AT_TRUNCATIONS ? truncated && has_trace(s) && s->truncated_values
                                                  : terminated || (truncated && has_trace(s));
    if (!applies) return false;
    bsw_spell_out(a);
    s->truncated = form == AT_TERMINATIONS ? truncated : form == AT_TRUNCATIONS ? terminated : NULL;
    return true;
}
