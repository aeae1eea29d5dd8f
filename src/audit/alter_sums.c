/* Mistakes in the sum itself: its terms and its discounts. */
#include "audit/alterations.h"

#include <math.h>

static double *discounted(attempt *a, const double *numbers) {
    double *product = bsw_spare_numbers(a);
    for (int64_t t = 0; t < a->steps.count; t++)
        product[t] = numbers[t] * gamma_at(&a->steps, t);
    return product;
}

static bool has_discount(const audit_steps *s) { return s->gammas || s->gamma < 1; }

static void drop_discount(audit_steps *s) {
    s->gammas = NULL;
    s->gamma = 1;
}

enum { EACH_REWARD, WHOLE_RESULT, WHOLE_TRACE };

bool bsw_discount_first_reward(attempt *a, int form) {
    if (form == EACH_REWARD) a->steps.rewards = discounted(a, a->steps.rewards);
    return form == WHOLE_TRACE ? a->steps.estimator == BSW_GAE : has_discount(&a->steps);
}

void bsw_discount_once_more(attempt *a, double *y, int form) {
    for (int64_t t = 0; form != EACH_REWARD && t < a->steps.count; t++)
        y[t] *= form == WHOLE_TRACE ? weight_at(&a->steps, t) : gamma_at(&a->steps, t);
}

bool bsw_miscount_window(attempt *a, int form) {
    a->steps.n += form ? 1 : -1;
    return a->steps.estimator == BSW_NSTEP_RETURNS && a->steps.n >= 1;
}

/* gamma moves into v+, and leaves the weight to lam. */
bool bsw_trace_without_gamma(attempt *a, int form) {
    (void)form;
    audit_steps *s = &a->steps;
    if (!has_trace(s)) return false;
    bsw_spell_out(a);
    s->next_values = discounted(a, s->next_values);
    drop_discount(s);
    return true;
}

bool bsw_discount_bootstrap_once(attempt *a, int form) {
    (void)form;
    audit_steps *s = &a->steps;
    if (has_trace(s)) return false;
    audit_steps value_alone = *s;
    value_alone.rewards = NULL;
    drop_discount(&value_alone);
    a->addend = discounted(a, bsw_run_kernel(a, &value_alone));
    drop_values(s);
    return true;
}

/* The forms are every choice of a start and of what is discounted from it. */
enum { OF_EPISODE, OF_SEQUENCE, STARTS };
enum { RESULTS, RESULTS_BY_WEIGHT, REWARDS_ALONE, REWARDS_BUT_NO_VALUE };

static void scale_from_start(const attempt *a, double *y, int form, bool discounts, bool widens) {
    const audit_steps *s = &a->steps;
    const int start = form % STARTS;
    for (audit_run run = {0};
         bsw_next_run(s, start == OF_EPISODE ? RUN_OF_EPISODE : RUN_OF_SEQUENCE, &run);) {
        double discount = 1;
        for (int64_t t = run.begin; t < run.end; t++) {
            if (discounts) y[t] *= discount;
            /* Each power of a rounded gamma is further off, and the last ones underflow. */
            if (widens)
                y[t] = y[t] * (1 + (double)(t - run.begin) / ROUNDINGS_IN_A_STEP) + 0x1p-900;
            if (is_live(s, t))
                discount *= form / STARTS == RESULTS_BY_WEIGHT ? weight_at(s, t) : gamma_at(s, t);
            if (discount < DBL_MIN) discount = 0; /* subnormals are slow, and would stick */
        }
    }
}

bool bsw_count_from_start(attempt *a, int form) {
    audit_steps *s = &a->steps;
    const int what = form / STARTS;
    if (what == RESULTS_BY_WEIGHT) return has_trace(s) && (s->lams || s->lam < 1);
    if (!has_discount(s) || what == RESULTS) return has_discount(s);
    if (has_trace(s)) return false;
    double *rewards = bsw_copy_numbers(a, s->rewards);
    scale_from_start(a, rewards, form, true, false);
    s->rewards = rewards;
    if (what == REWARDS_ALONE) bsw_set_values_aside(a);
    drop_discount(s);
    return true;
}

/* gamma ** t * r */
bool bsw_leave_unsummed(attempt *a, int form) {
    if (a->steps.estimator != BSW_RETURNS ||
        !bsw_count_from_start(a, REWARDS_BUT_NO_VALUE * STARTS + form))
        return false;
    a->steps.gamma = 0;
    return true;
}

/* cumsum(gamma ** t * r), with or without restarts. */
bool bsw_accumulate_forwards(attempt *a, int form) {
    if (a->steps.estimator != BSW_RETURNS) return false;
    drop_values(&a->steps);
    return bsw_count_from_start(a, REWARDS_BUT_NO_VALUE * STARTS + OF_EPISODE) &&
           bsw_run_forwards(a, form);
}

/* For each step, G = r + gamma * G from there on: the discount counts from the episode's end. */
bool bsw_fold_tails_forwards(attempt *a, int form) {
    enum { WITH_THE_TERMS, VALUE_FIRST, WITHOUT_VALUES };
    audit_steps *s = &a->steps;
    if (s->estimator == BSW_NSTEP_RETURNS || (form != WITH_THE_TERMS && has_trace(s))) return false;
    if (form == VALUE_FIRST) bsw_set_values_aside(a);
    if (form == WITHOUT_VALUES) drop_values(s);
    bsw_reduce_to_terms(a);
    double *terms = (double *)s->rewards;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        double discount = 1;
        for (int64_t t = run.end - 1; t >= run.begin; t--) {
            terms[t] *= discount;
            if (is_live(s, t)) discount = discount < 0x1p-900 ? 0 : discount * gamma_at(s, t);
        }
    }
    const bool applies = has_discount(s);
    drop_discount(s);
    return applies;
}

void bsw_discount_from_start(attempt *a, double *y, int form) {
    scale_from_start(a, y, form, form / STARTS < REWARDS_ALONE, y == a->tolerance);
}

/* A glance at the result spares most large problems a run over whole sequences. */
static bool first_results_differ(const attempt *a) {
    const audit_steps *s = &a->steps;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        const int64_t first = live_from(s, run.begin, run.end);
        const int64_t second = live_from(s, first + 1, run.end);
        if (second >= run.end) continue;
        if (first < s->judged_begin || second >= s->judged_end) return false;
        const double *values = a->given->values;
        const double gap = a->values_added ? a->values_added * (values[first] - values[second]) : 0;
        return fabs(s->theirs[first] - s->theirs[second] - gap) > 1e-2 * fabs(gap);
    }
    return false;
}

bool bsw_share_one_return(attempt *a, int form) {
    enum { UNDISCOUNTED = 1, WITHOUT_VALUES = 2, MONTE_CARLO = 4 };
    audit_steps *s = &a->steps;
    /* One number cannot show that it is shared. */
    if (s->judged_end - s->judged_begin < 2) return false;
    if ((form & UNDISCOUNTED && !has_discount(s)) || (s->count > 1024 && first_results_differ(a)))
        return false;
    if (form & UNDISCOUNTED) drop_discount(s);
    if (form & MONTE_CARLO) {
        if (s->estimator == BSW_RETURNS || s->estimator == BSW_GAE) return false;
        s->estimator = BSW_RETURNS;
        s->lams = NULL;
        s->lam = 1;
    }
    if (form & WITHOUT_VALUES) drop_values(s);
    return !(form & WITHOUT_VALUES) || s->estimator == BSW_RETURNS;
}

void bsw_repeat_first_return(attempt *a, double *y, int form) {
    (void)form;
    for (audit_run run = {0}; bsw_next_run(&a->steps, RUN_OF_EPISODE, &run);) {
        const int64_t first = live_from(&a->steps, run.begin, run.end);
        for (int64_t t = first + 1; t < run.end; t++)
            y[t] = y[first];
    }
}

bool bsw_keep_values(attempt *a, int form) {
    (void)form;
    a->addend = a->steps.values;
    return a->steps.estimator == BSW_GAE && has_advantages(a->given);
}
