/* Mistakes in the sum itself: its direction, its discounts and its rounding. */
#include "audit/alterations.h"

#include <math.h>

static double *discounted(attempt *a, const double *numbers) {
    double *product = bsw_spare_numbers(a);
    for (int64_t t = 0; t < a->steps.count; t++)
        product[t] = numbers[t] * gamma_at(&a->steps, t);
    return product;
}

bool bsw_has_discount(attempt *a, int form) {
    (void)form;
    return a->steps.gammas || a->steps.gamma < 1;
}

enum { EACH_REWARD, WHOLE_RESULT };

bool bsw_discount_first_reward(attempt *a, int form) {
    if (form == EACH_REWARD) a->steps.rewards = discounted(a, a->steps.rewards);
    return bsw_has_discount(a, form);
}

void bsw_discount_once_more(attempt *a, double *y, int form) {
    for (int64_t t = 0; form == WHOLE_RESULT && t < a->steps.count; t++)
        y[t] *= gamma_at(&a->steps, t);
}

bool bsw_miscount_window(attempt *a, int form) {
    a->steps.n += form ? 1 : -1;
    return a->steps.estimator == BSW_NSTEP_RETURNS && a->steps.n >= 1;
}

/* gamma moves into v+, or into the reward, and leaves the weight to lam. GAE's result is the same
 * either way. Lambda returns differ by whether they were written directly or as GAE plus values. */
bool bsw_trace_without_gamma(attempt *a, int form) {
    enum { DIRECTLY, THROUGH_GAE };
    audit_steps *s = &a->steps;
    if (s->estimator != BSW_LAMBDA_RETURNS && (s->estimator != BSW_GAE || form != DIRECTLY))
        return false;
    bsw_spell_out(a);
    double *changed = discounted(a, s->next_values);
    for (int64_t t = 0; form == THROUGH_GAE && t < s->count; t++)
        changed[t] += s->rewards[t] - s->next_values[t];
    *(form == DIRECTLY ? &s->next_values : &s->rewards) = changed;
    s->gammas = NULL;
    s->gamma = 1;
    return true;
}

bool bsw_discount_bootstrap_once(attempt *a, int form) {
    (void)form;
    audit_steps *s = &a->steps;
    if (s->estimator != BSW_NSTEP_RETURNS) return false;
    audit_steps value_alone = *s;
    value_alone.rewards = value_alone.gammas = NULL;
    value_alone.gamma = 1;
    a->addend = discounted(a, bsw_run_kernel(a, &value_alone));
    s->values = s->next_values = s->truncated_values = s->bootstraps = NULL;
    return true;
}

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

/* The backward loop's body, which stops the sum before a flagged step; or a loop that restarts the
 * sum after one. */
enum { SAME_BODY, RESTARTING };

bool bsw_run_forwards(attempt *a, int form) {
    audit_steps *s = &a->steps;
    if (form == RESTARTING && !s->terminated && !s->truncated) return false;
    const double *next_values = s->next_values;
    if (form == RESTARTING || s->estimator != BSW_RETURNS) bsw_spell_out(a);
    a->episode_ends = s->truncated;
    if (form == RESTARTING) s->truncated = bsw_shifted_flags(a, s->truncated, -1);
    if (form == RESTARTING && s->estimator == BSW_RETURNS) {
        s->terminated = s->truncated;
        s->truncated = NULL;
        s->next_values = next_values;
    }
    reverse_time(a);
    return true;
}

void bsw_restore_order(attempt *a, double *y, int form) {
    (void)form;
    reverse_runs(&a->steps, RUN_OF_SEQUENCE, y, sizeof *y);
}

/* As insert(0, G) leaves it, in a loop over the sequence or in one for each episode. */
void bsw_keep_reversed(attempt *a, double *y, int form) {
    if (form == SAME_BODY) return;
    bsw_restore_order(a, y, form);
    const audit_steps episodes = {
        .count = a->steps.count, .offsets = a->steps.offsets, .truncated = a->episode_ends};
    reverse_runs(&episodes, RUN_OF_EPISODE, y, sizeof *y);
}

void bsw_discount_from_start(attempt *a, double *y, int form) {
    enum { OF_EPISODE, OF_SEQUENCE, OF_SEQUENCE_WITH_MASKED_STEPS };
    const audit_steps *s = &a->steps;
    for (audit_run run = {0};
         bsw_next_run(s, form == OF_EPISODE ? RUN_OF_EPISODE : RUN_OF_SEQUENCE, &run);) {
        double discount = 1;
        for (int64_t t = run.begin; t < run.end; t++) {
            y[t] *= discount;
            if (is_live(s, t) || form == OF_SEQUENCE_WITH_MASKED_STEPS) discount *= gamma_at(s, t);
            if (discount < DBL_MIN) discount = 0; /* subnormals are slow, and would stick */
        }
    }
}

bool bsw_share_one_return(attempt *a, int form) {
    enum { DISCOUNTED, UNDISCOUNTED };
    audit_steps *s = &a->steps;
    /* A glance at the result spares most problems a run over whole sequences. */
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        const int64_t first = live_from(s, run.begin, run.end);
        const int64_t second = live_from(s, first + 1, run.end);
        if (second >= run.end) continue;
        const bool is_judged = first >= s->judged_begin && second < s->judged_end;
        if (is_judged && s->estimator != BSW_GAE && s->theirs[first] != s->theirs[second])
            return false;
        break;
    }
    if (form == DISCOUNTED) return true;
    const bool applies = bsw_has_discount(a, form);
    s->gammas = NULL;
    s->gamma = 1;
    return applies;
}

void bsw_repeat_first_return(attempt *a, double *y, int form) {
    (void)form;
    for (audit_run run = {0}; bsw_next_run(&a->steps, RUN_OF_EPISODE, &run);) {
        const int64_t first = live_from(&a->steps, run.begin, run.end);
        for (int64_t t = first + 1; t < run.end; t++)
            y[t] = y[first];
    }
}

static const bsw_type narrow_types[] = {BSW_FLOAT32, BSW_FLOAT16, BSW_BFLOAT16};
enum { NARROW_TYPES = sizeof narrow_types / sizeof *narrow_types };

static const double *rounded(attempt *a, const double *numbers, int64_t count, bsw_type type) {
    if (!numbers) return NULL;
    double *copy = bsw_spare_numbers(a);
    for (int64_t t = 0; t < count; t++)
        copy[t] = bsw_round_to(type, numbers[t]);
    return copy;
}

/* For each type, the data or else the discounts. */
bool bsw_round_inputs(attempt *a, int form) {
    audit_steps *s = &a->steps;
    const bsw_type type = narrow_types[form % NARROW_TYPES];
    if (bsw_rounding_of(type).relative < a->precision.each_step.relative) return false;
    if (form >= NARROW_TYPES) {
        s->gamma = bsw_round_to(type, s->gamma);
        s->lam = bsw_round_to(type, s->lam);
        return !s->gammas;
    }
    s->rewards = rounded(a, s->rewards, s->count, type);
    s->values = rounded(a, s->values, s->count, type);
    s->next_values = rounded(a, s->next_values, s->count, type);
    s->truncated_values = rounded(a, s->truncated_values, s->count, type);
    s->bootstraps = rounded(a, s->bootstraps, s->sequences, type);
    return true;
}

/* That needs the result at every step, and a recurrence. */
static bool can_follow_theirs(const audit_steps *s) {
    return s->estimator != BSW_NSTEP_RETURNS &&
           (s->judged_end - s->judged_begin > 1 || s->count == 1);
}

/* Each of three ways rounds the results alone, or the running sum too. */
bool bsw_round_to_whole(attempt *a, int form) {
    static double (*const ways[])(double) = {trunc, floor, rint};
    a->to_whole = ways[form % 3];
    a->stepwise = form >= 3;
    return a->precision.whole && (!a->stepwise || can_follow_theirs(&a->steps));
}

bool bsw_round_each_step(attempt *a, int form) {
    audit_precision *precision = &a->precision;
    if (form == NARROW_TYPES) {
        precision->stored.absolute += precision->digits.absolute;
        precision->stored.relative += precision->digits.relative;
        return precision->digits.absolute > 0;
    }
    const bsw_type type = narrow_types[form];
    precision->stored = precision->each_step = bsw_rounding_of(type);
    precision->each_step.relative *= ROUNDINGS_IN_A_STEP / 2.0;
    a->stepwise = can_follow_theirs(&a->steps);
    /* Summed over many steps, the bound of a 16-bit type would cover any mistake. */
    return precision->fits[type] &&
           (a->stepwise || type == BSW_FLOAT32 || a->steps.estimator == BSW_NSTEP_RETURNS);
}
