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

typedef struct {
    int by; /* the loop reads index t + by */
    enum { EDGE_CLEAR, EDGE_KEPT, EDGE_WRAPPED, EDGES } edge;
    bool skips_masked;
} shifting;

/* Wrapping reads beyond a window, so it needs elements that no other mistake has copied. */
BSW_INLINE void *shifted(attempt *a, const void *elements, int64_t size, shifting how) {
    if (!elements) return NULL;
    const audit_steps *s = &a->steps;
    const char *from = elements;
    char *to = memmove(bsw_spare_numbers(a), from, (size_t)(s->count * size));
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        int64_t t = how.by > 0 ? run.begin : run.end - 1;
        int64_t reader = -1, wrapped = -1;
        for (; t >= run.begin && t < run.end; t += how.by) {
            if (how.skips_masked && !s->mask[t]) continue;
            if (reader >= 0) memmove(to + reader * size, from + t * size, (size_t)size);
            if (reader < 0) wrapped = t;
            reader = t;
        }
        if (reader < 0 || how.edge == EDGE_KEPT) continue;
        if (how.by > 0 && run.begin == 0 && s->cut_before) wrapped = -s->cut_before;
        if (how.by < 0 && run.end == s->count && s->cut_after)
            wrapped = s->count + s->cut_after - 1;
        memset(to + reader * size, 0, (size_t)size);
        if (how.edge == EDGE_WRAPPED)
            memmove(to + reader * size, from + wrapped * size, (size_t)size);
    }
    return to;
}

/* The forms are every choice of a direction, of what the truncations do, of an edge, and of whether
 * masked steps are skipped. */
bool bsw_shift_flags(attempt *a, int form) {
    enum { MOVE_ALONE, MOVE_WITH_VALUES, STAY, MOVE_BUT_VALUES_COUNT, TRUNCATIONS };
    audit_steps *s = &a->steps;
    const int truncations = form / 2 % TRUNCATIONS;
    const shifting how = {form % 2 ? 1 : -1, form / 2 / TRUNCATIONS % EDGES,
                          form >= 2 * TRUNCATIONS * EDGES};
    const bool applies = truncations == MOVE_ALONE ? s->terminated || s->truncated
                         : truncations == STAY     ? s->terminated && s->truncated
                                                   : s->truncated && (s->truncated_values ||
                                                                  truncations == MOVE_WITH_VALUES);
    if (!applies || (how.skips_masked && !s->mask)) return false;
    if (truncations == MOVE_WITH_VALUES)
        s->truncated_values = shifted(a, s->truncated_values ? s->truncated_values : s->next_values,
                                      sizeof(double), how);
    if (truncations == MOVE_BUT_VALUES_COUNT) {
        double *after = values_in_next_rows(a, false);
        for (int64_t t = 0; t < s->count; t++)
            after[t] = s->truncated[t] ? s->truncated_values[t] : after[t];
        s->next_values = after;
        s->truncated_values = NULL;
    }
    s->terminated = shifted(a, s->terminated, 1, how);
    if (truncations != STAY) s->truncated = shifted(a, s->truncated, 1, how);
    return true;
}

/* The flags are right where they end the trace, or else where they decide v+. */
bool bsw_shift_one_use_of_flags(attempt *a, int form) {
    audit_steps *s = &a->steps;
    const shifting how = {form % 2 ? 1 : -1, form / 2 % 2 ? EDGE_KEPT : EDGE_CLEAR, form >= 8};
    const bool moves_trace = form / 4 % 2;
    if (!has_trace(s) || (how.skips_masked && !s->mask) || !(s->terminated || s->truncated))
        return false;
    attempt moved = *a;
    moved.steps.terminated = shifted(a, s->terminated, 1, how);
    moved.steps.truncated = shifted(a, s->truncated, 1, how);
    bsw_spell_out(&moved);
    bsw_spell_out(a);
    if (moves_trace) s->truncated = moved.steps.truncated;
    if (!moves_trace) s->next_values = moved.steps.next_values;
    return true;
}

bool bsw_terminate_at_truncation(attempt *a, int form) {
    (void)form;
    a->steps.truncated_values = bsw_copy_numbers(a, NULL);
    return a->steps.truncated;
}

bool bsw_ignore_truncation(attempt *a, int form) {
    enum { WITH_GIVEN_VALUES, WITH_NEXT_ROW };
    audit_steps *s = &a->steps;
    if (!s->truncated || (form == WITH_NEXT_ROW && !(s->values && s->next_values))) return false;
    if (form == WITH_NEXT_ROW) forget_next_values(a);
    s->truncated = NULL;
    return true;
}

/* Without a trace apart from the value, this is trace_not_cut. */
bool bsw_ignore_termination(attempt *a, int form) {
    (void)form;
    const bool applies = a->steps.terminated && has_trace(&a->steps);
    a->steps.terminated = NULL;
    return applies;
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

bool bsw_read_own_value(attempt *a, int form) {
    enum { AT_EVERY_STEP, UNLESS_TRUNCATED };
    audit_steps *s = &a->steps;
    if (form == AT_EVERY_STEP) s->truncated_values = NULL;
    s->next_values = s->values;
    return s->values && (form == AT_EVERY_STEP || s->truncated_values);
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
    const shifting how = {form ? 1 : -1, EDGE_CLEAR, a->steps.mask != NULL};
    a->steps.rewards = shifted(a, a->steps.rewards, sizeof(double), how);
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
    enum {
        AT_ANY_END,
        AT_TERMINATIONS,
        AT_TRUNCATIONS,
        SUM_SEES_NO_TERMINATION,
        ONLY_ITS_VALUE_DOES,
        SUM_SEES_NO_FLAG
    };
    audit_steps *s = &a->steps;
    const uint8_t *terminated = s->terminated;
    const uint8_t *truncated = s->truncated;
    if (form >= SUM_SEES_NO_TERMINATION) {
        if (!terminated || has_trace(s) || (form == SUM_SEES_NO_FLAG && s->values)) return false;
        if (form == ONLY_ITS_VALUE_DOES) bsw_set_values_aside(a);
        if (form == SUM_SEES_NO_FLAG) s->truncated = NULL;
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
