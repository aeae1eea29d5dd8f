/* The formulas of a known mistake. The data that showed it may be too little, or too plain, to give
 * them, so the mistake is made again on random numbers, with each kind of end that the data has. */
#include "audit/formula/recovery.h"

#include <stdlib.h>

enum {
    COPIES = 12,  /* so that a place with one step in a sequence has rows enough */
    STRETCHES = 4 /* of plain steps, between a termination, a truncation and a masked step */
};
typedef enum { GOES_ON, TERMINATES, IS_TRUNCATED, LAST_STEPS } last_step;

/* From -1 to 1. Knuth's 64-bit linear congruential generator. */
static double next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ldexp((double)(*state >> 11), -52) - 1;
}

/* An input of zeros could not show what the loop does with it, and stays so. */
static void randomize(const double *numbers, int64_t count, const double *given,
                      int64_t given_count, uint64_t *state) {
    const bool stays = is_zero(given, given_count);
    for (int64_t t = 0; !stays && t < count; t++)
        ((double *)numbers)[t] = next_random(state);
}

static int list_last_steps(const audit_steps *s, last_step *into) {
    bool has[LAST_STEPS] = {false};
    for (int64_t sequence = 0; sequence < s->sequences; sequence++) {
        const int64_t t = last_live(s, sequence);
        if (t >= 0)
            has[is_set(s->terminated, t)  ? TERMINATES
                : is_set(s->truncated, t) ? IS_TRUNCATED
                                          : GOES_ON] = true;
    }
    int count = 0;
    for (last_step kind = GOES_ON; kind < LAST_STEPS; kind++) {
        if (has[kind]) into[count++] = kind;
    }
    return count;
}

static void set_flag(const uint8_t *flags, int64_t t, bool value) {
    if (flags) ((uint8_t *)flags)[t] = value;
}

static void lay_out(audit_steps *s, int64_t stretch, const last_step *kinds) {
    if (s->mask) memset((uint8_t *)s->mask, 1, (size_t)s->count);
    for (int64_t sequence = 0; sequence < s->sequences; sequence++) {
        const int64_t begin = sequence * STRETCHES * stretch, end = begin + STRETCHES * stretch;
        ((int64_t *)s->offsets)[sequence + 1] = end;
        set_flag(s->terminated, begin + stretch, true);
        set_flag(s->truncated, begin + 2 * stretch, true);
        set_flag(s->mask, begin + 3 * stretch, false);
        set_flag(s->terminated, end - 1, kinds[sequence / COPIES] == TERMINATES);
        set_flag(s->truncated, end - 1, kinds[sequence / COPIES] == IS_TRUNCATED);
    }
}

static void fill(audit_steps *s, const audit_steps *given) {
    uint64_t state = 1;
#define RANDOMIZE(member) randomize(s->member, s->count, given->member, given->count, &state)
    RANDOMIZE(rewards), RANDOMIZE(values), RANDOMIZE(next_values);
    RANDOMIZE(truncated_values), RANDOMIZE(q_values);
#undef RANDOMIZE
    randomize(s->bootstraps, s->sequences, given->bootstraps, given->sequences, &state);
    for (int64_t t = 0; s->log_ratios && t < s->count; t++)
        ((double *)s->log_ratios)[t] = given->log_ratios[live_from(given, 0, given->count)];
    for (audit_run run = {0};
         s->values && s->next_values && bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        for (int64_t t = run.begin, next; (next = live_from(s, t + 1, run.end)) < run.end; t = next)
            ((double *)s->next_values)[t] = s->values[next];
    }
}

/* Free them after a failure too. */
static bool make_trials(const audit_steps *given, audit_steps *s) {
    const int64_t first = live_from(given, 0, given->count),
                  stretch = 3 * NEARBY + 2 + (int64_t)given->n;
    last_step kinds[LAST_STEPS] = {GOES_ON};
    *s = *given;
    s->gamma = gamma_at(given, first);
    s->lam = lam_at(given, first);
    s->gammas = s->lams = NULL;
    s->sequences = COPIES * larger(list_last_steps(given, kinds), 1);
    s->judged_begin = 0;
    s->judged_end = s->count = s->sequences * STRETCHES * stretch;
    s->offsets = calloc((size_t)s->sequences + 1, sizeof *s->offsets);
    s->bootstraps = calloc((size_t)s->sequences, sizeof *s->bootstraps);
    bool failed = !s->offsets || !s->bootstraps;
#define X(member, slot)                                                                            \
    if (s->member) failed |= !(s->member = calloc((size_t)s->count, sizeof *s->member));
    AUDIT_NUMBERS(X)
    AUDIT_FLAGS(X)
#undef X
    if (failed) return false;
    lay_out(s, stretch, kinds);
    fill(s, given);
    return true;
}

recovery *bsw_recover_hypothesis(audit_bench *bench, const audit_steps *steps, hypothesis h) {
    if (!can_have_formulas(steps)) return NULL;
    h.whitening = (whitening){0};
    audit_steps trials;
    audit_bench own = {.precision = bsw_exact_precision()};
    recovery *found = NULL;
    attempt a;
    if (!make_trials(steps, &trials) || !bsw_open_room(&own.room, &trials, 1)) {
        own.room.failed = true;
    } else if (bsw_predict(&a, &own, &trials, &h, RESULT_ONLY)) {
        memcpy((double *)trials.theirs, a.y, (size_t)trials.count * sizeof *a.y);
        found = bsw_recover(&own, &trials, h.whitening);
    }
    bench->room.failed |= own.room.failed;
    bsw_close_room(&own.room);
    bsw_free_audit_steps(&trials);
    return found;
}
