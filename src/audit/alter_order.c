/* Loops that run the wrong way, and results in the wrong order. */
#include "audit/alterations.h"

BSW_INLINE void reverse_runs(const audit_steps *s, run_kind kind, void *elements, size_t size) {
    for (audit_run run = {0}; bsw_next_run(s, kind, &run);) {
        char *low = (char *)elements + (size_t)run.begin * size;
        for (char *high = (char *)elements + (size_t)(run.end - 1) * size; low < high;
             low += size, high -= size) {
            double held;
            memcpy(&held, low, size);
            memcpy(low, high, size);
            memcpy(high, &held, size);
        }
    }
}

static void reverse_time(attempt *a) {
    audit_steps *s = &a->steps;
    const double *theirs = s->theirs;
    s->theirs = NULL;
#define REVERSE(member, copy)                                                                      \
    if (s->member) {                                                                               \
        s->member = copy(a, s->member);                                                            \
        reverse_runs(s, RUN_OF_SEQUENCE, (void *)s->member, sizeof *s->member);                    \
    }
#define X(member, slot) REVERSE(member, bsw_copy_numbers)
    AUDIT_NUMBERS(X)
#undef X
#define X(member, slot) REVERSE(member, bsw_copy_flags)
    AUDIT_FLAGS(X)
#undef X
#undef REVERSE
    s->theirs = theirs;
}

/* A forward loop keeps the backward one's body, which stops the sum before a flagged step, or it
 * restarts the sum after one. Other spellings show in the recovered formulas: see patterns.c. */
enum { RESTARTS = 1, WITHOUT_VALUES = 2, STARTS_FROM_BOOTSTRAP = 4 };

static void rearrange_terms(attempt *a, int form) {
    audit_steps *s = &a->steps;
    const audit_steps before = *s;
    const double *after = bsw_reduce_to_terms(a);
    double *terms = (double *)s->rewards;
    uint8_t *stops = bsw_copy_flags(a, s->terminated);
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_SEQUENCE, &run);) {
        const int64_t first = live_from(s, run.begin, run.end), last = last_live(s, run.sequence);
        bool has_ended = false;
        for (int64_t t = first; form & RESTARTS && t <= last; t = live_from(s, t + 1, run.end)) {
            stops[t] = has_ended;
            has_ended = s->terminated[t];
        }
        if (!(form & STARTS_FROM_BOOTSTRAP) || last < 0) continue;
        if (!stops[first]) terms[first] += gamma_at(s, first) * bootstrap_of(&before, run.sequence);
        if (!s->terminated[last]) terms[last] -= gamma_at(s, last) * after[last];
    }
    s->terminated = stops;
}

bool bsw_run_forwards(attempt *a, int form) {
    audit_steps *s = &a->steps;
    if (s->estimator == BSW_NSTEP_RETURNS || (form & RESTARTS && !s->terminated && !s->truncated) ||
        (form & WITHOUT_VALUES && s->estimator != BSW_RETURNS) ||
        (form & STARTS_FROM_BOOTSTRAP && s->estimator == BSW_GAE))
        return false;
    if (form & WITHOUT_VALUES) drop_values(s);
    rearrange_terms(a, form);
    reverse_time(a);
    return true;
}

/* G = r + gamma * G, from a window's first step to its last. */
bool bsw_fold_windows_forwards(attempt *a, int form) {
    (void)form;
    enum { LONGEST = 256 }; /* each window is added up by itself */
    const audit_steps *s = &a->steps;
    if (s->estimator != BSW_NSTEP_RETURNS || s->n > LONGEST) return false;
    double *change = bsw_copy_numbers(a, a->addend);
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        for (int64_t t = live_from(s, run.begin, run.end); t < run.end;
             t = live_from(s, t + 1, run.end)) {
            double folded = 0, discount = 1;
            for (int64_t k = t, left = (int64_t)s->n; k < run.end && left--;
                 k = live_from(s, k + 1, run.end)) {
                folded = s->rewards[k] + gamma_at(s, k) * folded;
                change[t] -= discount * s->rewards[k];
                discount *= gamma_at(s, k);
            }
            change[t] += folded;
        }
    }
    a->addend = change;
    return true;
}

bool bsw_alter_nothing(attempt *a, int form) {
    (void)form;
    return !a->values_added;
}

void bsw_restore_order(attempt *a, double *y, int form) {
    (void)form;
    reverse_runs(&a->steps, RUN_OF_SEQUENCE, y, sizeof *y);
}

static void reverse_live_steps(const audit_steps *s, run_kind kind, double *y) {
    for (audit_run run = {0}; bsw_next_run(s, kind, &run);) {
        for (int64_t low = run.begin, high = run.end - 1; (low = live_from(s, low, high)) < high;
             high--) {
            if (!is_live(s, high)) continue;
            const double held = y[low];
            y[low++] = y[high];
            y[high] = held;
        }
    }
}

void bsw_reverse_results(attempt *a, double *y, int form) {
    (void)form;
    reverse_live_steps(a->given, RUN_OF_SEQUENCE, y);
}

/* As insert(0, G) leaves them. */
void bsw_insert_in_front(attempt *a, double *y, int form) {
    bsw_restore_order(a, y, form);
    bsw_reverse_results(a, y, form);
}

/* The same in a loop for each episode. */
void bsw_insert_in_front_by_episode(attempt *a, double *y, int form) {
    bsw_restore_order(a, y, form);
    reverse_live_steps(a->given, RUN_OF_EPISODE, y);
}

bool bsw_run_episodes_forwards(attempt *a, int form) {
    return bsw_run_forwards(a, RESTARTS | (form ? WITHOUT_VALUES : 0));
}
