/* A call's arguments in one plain form, which mistakes can alter: float64, sequences end to end. */
#ifndef BSW_AUDIT_STEPS_H
#define BSW_AUDIT_STEPS_H

#include "core/call.h"
#include "core/job.h"

/* X(member, slot) */
#define AUDIT_NUMBERS(X)                                                                           \
    X(rewards, SLOT_REWARDS)                                                                       \
    X(values, SLOT_VALUES)                                                                         \
    X(next_values, SLOT_NEXT_VALUES)                                                               \
    X(truncated_values, SLOT_TRUNCATED_VALUES)                                                     \
    X(q_values, SLOT_Q_VALUES)                                                                     \
    X(log_ratios, SLOT_LOG_RATIOS)                                                                 \
    X(gammas, SLOT_GAMMA) X(lams, SLOT_LAM) X(theirs, SLOT_OUT)
#define AUDIT_FLAGS(X)                                                                             \
    X(terminated, SLOT_TERMINATED) X(truncated, SLOT_TRUNCATED) X(mask, SLOT_MASK)

/* An array that is absent, or flags that say nothing, are NULL. */
typedef struct {
    bsw_estimator estimator; /* TD targets are n-step returns of one step */
    int output;              /* which of its outputs is under audit */
    int64_t count, sequences;
    const int64_t *offsets;
    const double *bootstraps; /* one for each sequence */
    const double *rewards, *values, *next_values, *truncated_values, *q_values, *log_ratios;
    bsw_limits limits;
    const double *gammas, *lams; /* NULL if the number below serves every step */
    double gamma, lam, n;
    const uint8_t *terminated, *truncated, *mask;
    const double *theirs;             /* the result under audit */
    int64_t judged_begin, judged_end; /* the steps at which it is known, and may be compared */
    int64_t cut_after;                /* what a window lacks of its last sequence */
} audit_steps;

/* As malloc, for an array that may be large. */
void *bsw_allocate_steps(int64_t bytes);

/* Copies up to `most_sequences` of a checked call. Free the steps after a failure too. */
bool bsw_load_audit_steps(audit_steps *steps, bsw_estimator estimator, int output,
                          const bsw_call *call, const bsw_array *result, int64_t most_sequences);
void bsw_free_audit_steps(audit_steps *steps);

/* Steps `begin` to `end` as a problem of their own, in place. The caller frees its offsets, which
 * are NULL if memory ran out. */
audit_steps bsw_audit_window(const audit_steps *steps, int64_t begin, int64_t end);

int64_t bsw_audit_sequence_at(const audit_steps *steps, int64_t t);

/* Whether all unmasked steps have the same number. True of NULL. */
bool bsw_is_constant(const audit_steps *steps, const double *numbers);

static inline bool is_set(const uint8_t *flags, int64_t t) { return flags && flags[t]; }
static inline bool is_live(const audit_steps *s, int64_t t) { return !s->mask || s->mask[t]; }

static inline bool is_end(const audit_steps *s, int64_t t) {
    return is_set(s->terminated, t) || is_set(s->truncated, t);
}

static inline double gamma_at(const audit_steps *s, int64_t t) {
    return s->gammas ? s->gammas[t] : s->gamma;
}

static inline double lam_at(const audit_steps *s, int64_t t) {
    return s->lams ? s->lams[t] : s->lam;
}

static inline bool has_ratios(const audit_steps *s) {
    return s->estimator == BSW_VTRACE || s->estimator == BSW_RETRACE;
}

static inline bool has_trace(const audit_steps *s) {
    return s->estimator == BSW_GAE || s->estimator == BSW_LAMBDA_RETURNS || has_ratios(s);
}

/* A TD target has no running sum that could be carried across an end. */
static inline bool is_one_step(const audit_steps *s) {
    return s->estimator == BSW_NSTEP_RETURNS && s->n == 1;
}

static inline bool has_advantages(const audit_steps *s) {
    return (s->estimator == BSW_GAE || s->estimator == BSW_VTRACE) && s->output == 0;
}

static inline void drop_values(audit_steps *s) {
    s->values = s->next_values = s->truncated_values = s->q_values = s->bootstraps = NULL;
}

/* What the result at t+ counts for at t, if t goes on. */
static inline double weight_at(const audit_steps *s, int64_t t) {
    return gamma_at(s, t) * lam_at(s, t);
}

/* The first unmasked step from t on, or else `end`. */
static inline int64_t live_from(const audit_steps *s, int64_t t, int64_t end) {
    while (t < end && !is_live(s, t))
        t++;
    return t;
}

/* -1 if the sequence has none. */
static inline int64_t last_live(const audit_steps *s, int64_t sequence) {
    for (int64_t t = s->offsets[sequence + 1] - 1; t >= s->offsets[sequence]; t--) {
        if (is_live(s, t)) return t;
    }
    return -1;
}

/* The value after a sequence, even if its last step ends an episode. */
static inline double bootstrap_of(const audit_steps *s, int64_t sequence) {
    const int64_t last = last_live(s, sequence);
    if (s->next_values) return last < 0 ? 0 : s->next_values[last];
    return s->bootstraps ? s->bootstraps[sequence] : 0;
}

/* Runs of consecutive steps. */
typedef enum { RUN_OF_ALL, RUN_OF_SEQUENCE, RUN_OF_EPISODE } run_kind;

typedef struct {
    int64_t begin, end, sequence;
} audit_run;

/* Start from a zeroed run. False after the last. */
bool bsw_next_run(const audit_steps *steps, run_kind kind, audit_run *run);

#endif
