/* Mistakes about the ends of episodes, and what follows them. */
#include "audit/alterations.h"

/* Leaves a loop that reads each v+ from the next row of values. */
static void forget_next_values(attempt *a) {
    double *bootstraps = bsw_spare_numbers(a);
    for (int64_t sequence = 0; sequence < a->steps.sequences; sequence++)
        bootstraps[sequence] = bootstrap_of(&a->steps, sequence);
    a->steps.bootstraps = bootstraps;
    a->steps.next_values = NULL;
}

/* v+ as it would be if no episode ended. */
static double *values_in_next_rows(attempt *a, bool from_values) {
    attempt endless = *a;
    endless.steps.terminated = endless.steps.truncated = NULL;
    if (from_values) forget_next_values(&endless);
    bsw_spell_out(&endless);
    return (double *)endless.steps.next_values;
}

/* What a loop reads at index t + by, among the unmasked steps. Past the edge it reads 0. */
BSW_INLINE void *shifted(attempt *a, const void *elements, int64_t size, int by) {
    if (!elements) return NULL;
    const audit_steps *s = &a->steps;
    const char *from = elements;
    char *to = memmove(bsw_spare_numbers(a), from, (size_t)(s->count * size));
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        int64_t reader = -1;
        for (int64_t t = by > 0 ? run.begin : run.end - 1; t >= run.begin && t < run.end; t += by) {
            if (!is_live(s, t)) continue;
            if (reader >= 0) memmove(to + reader * size, from + t * size, (size_t)size);
            reader = t;
        }
        if (reader >= 0) memset(to + reader * size, 0, (size_t)size);
    }
    return to;
}

static const uint8_t *shifted_flags(attempt *a, const uint8_t *flags, int by, bool keeps_last) {
    uint8_t *moved = shifted(a, flags, 1, by);
    for (int64_t sequence = 0; moved && keeps_last && sequence < a->steps.sequences; sequence++) {
        const int64_t last = last_live(&a->steps, sequence);
        if (last >= 0) moved[last] = flags[last];
    }
    return moved;
}

/* The forms are every choice of a way and of what the truncations do. Other spellings show in the
 * recovered formulas: see formula/patterns.c. */
bool bsw_shift_flags(attempt *a, int form) {
    enum { EARLIER, LATER, LATER_BUT_THE_LAST, WAYS };
    enum { MOVE_ALONE, MOVE_WITH_VALUES, STAY };
    audit_steps *s = &a->steps;
    const int way = form % WAYS, truncations = form / WAYS, by = way == EARLIER ? -1 : 1;
    if (!s->truncated && (!s->terminated || truncations != MOVE_ALONE)) return false;
    if (truncations == MOVE_WITH_VALUES)
        s->truncated_values = shifted(a, s->truncated_values ? s->truncated_values : s->next_values,
                                      sizeof(double), by);
    s->terminated = shifted_flags(a, s->terminated, by, way == LATER_BUT_THE_LAST);
    if (truncations != STAY)
        s->truncated = shifted_flags(a, s->truncated, by, way == LATER_BUT_THE_LAST);
    return s->terminated || truncations != STAY;
}

bool bsw_terminate_at_truncation(attempt *a, int form) {
    (void)form;
    a->steps.truncated_values = bsw_copy_numbers(a, NULL);
    return a->steps.truncated;
}

bool bsw_ignore_truncation(attempt *a, int form) {
    enum { WITH_GIVEN_VALUES, WITH_NEXT_ROW };
    audit_steps *s = &a->steps;
    if (!s->truncated || is_one_step(s) ||
        (form == WITH_NEXT_ROW && !(s->values && s->next_values)))
        return false;
    if (form == WITH_NEXT_ROW) forget_next_values(a);
    s->truncated = NULL;
    return true;
}

/* Without a trace apart from the value, this is trace_not_cut. */
bool bsw_ignore_termination(attempt *a, int form) {
    (void)form;
    const bool applies = a->steps.terminated && (has_trace(&a->steps) || is_one_step(&a->steps));
    a->steps.terminated = NULL;
    return applies;
}

bool bsw_continue_after_termination(attempt *a, int form) {
    enum { WITH_NEXT_ROW, WITH_TRUNCATED_VALUE };
    audit_steps *s = &a->steps;
    const uint8_t *terminated = s->terminated;
    if (!terminated || (form == WITH_NEXT_ROW && is_one_step(s)) ||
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

bool bsw_read_own_value(attempt *a, int form) {
    (void)form;
    a->steps.truncated_values = NULL;
    a->steps.next_values = a->steps.values;
    return a->steps.values;
}

static void terminate_last_steps(attempt *a, double *rewards) {
    audit_steps *s = &a->steps;
    uint8_t *terminated = bsw_copy_flags(a, s->terminated);
    for (int64_t sequence = 0; sequence < s->sequences; sequence++) {
        const int64_t last = last_live(s, sequence);
        if (last < 0) continue;
        terminated[last] = 1;
        if (rewards)
            rewards[last] =
                s->estimator == BSW_GAE || s->estimator == BSW_VTRACE ? s->values[last] : 0;
    }
    s->terminated = terminated;
}

bool bsw_drop_bootstrap(attempt *a, int form) {
    enum { UNLESS_TRUNCATED, EVEN_IF_TRUNCATED, AFTER_EVERY_WINDOW };
    audit_steps *s = &a->steps;
    if (form == UNLESS_TRUNCATED) replace_bootstraps(a, NULL);
    if (form == EVEN_IF_TRUNCATED) terminate_last_steps(a, NULL);
    if (form != AFTER_EVERY_WINDOW) return form == UNLESS_TRUNCATED || s->truncated;
    drop_values(s);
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

bool bsw_drop_last_reward(attempt *a, int form) {
    enum { AT_TERMINATIONS, AT_ANY_END };
    audit_steps *s = &a->steps;
    if (!(form == AT_TERMINATIONS ? s->terminated : s->truncated)) return false;
    double *rewards = bsw_copy_numbers(a, s->rewards);
    for (int64_t t = 0; t < s->count; t++) {
        if (form == AT_TERMINATIONS ? s->terminated[t] : is_end(s, t)) rewards[t] = 0;
    }
    s->rewards = rewards;
    if (form == AT_ANY_END) s->truncated_values = bsw_copy_numbers(a, NULL);
    return true;
}

bool bsw_shift_rewards(attempt *a, int form) {
    a->steps.rewards = shifted(a, a->steps.rewards, sizeof(double), form ? 1 : -1);
    return true;
}

bool bsw_shift_ratios(attempt *a, int form) {
    a->steps.log_ratios = shifted(a, a->steps.log_ratios, sizeof(double), form ? 1 : -1);
    return a->steps.log_ratios;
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
    enum {
        AT_ANY_END,
        AT_TERMINATIONS,
        AT_TRUNCATIONS,
        SUM_SEES_NO_TERMINATION,
        ONLY_ITS_VALUE_DOES
    };
    audit_steps *s = &a->steps;
    const uint8_t *terminated = s->terminated;
    const uint8_t *truncated = s->truncated;
    if (is_one_step(s)) return false;
    if (form >= SUM_SEES_NO_TERMINATION) {
        if (!terminated || has_trace(s)) return false;
        if (form == ONLY_ITS_VALUE_DOES) bsw_set_values_aside(a);
        s->terminated = NULL;
        return true;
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
