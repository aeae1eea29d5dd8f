#include "audit/evidence.h"

#include <stdlib.h>

enum {
    BEFORE = 256, /* steps of a window that are compared, around the one that it is for */
    AFTER = 64,
    SHORT = 1024 /* a sequence or a problem that is taken whole */
};

/* The steps after which a recurrence has forgotten what follows. */
static int64_t memory_of(const evidence *e, double weight) {
    const audit_steps *s = e->whole;
    if (s->estimator == BSW_NSTEP_RETURNS && !s->mask) return (int64_t)fmin(s->n + 2, 0x1p60);
    if (s->gammas || s->lams || weight >= 1) return s->count;
    return (int64_t)fmin(log(e->bench->precision.each_step.relative / 1024) / log(weight), 0x1p60) +
           2;
}

/* The end of a window whose steps up to t are to come out as in the whole. */
static int64_t find_cut(const evidence *e, int64_t t, int64_t end, double weight,
                        bool trusts_ends) {
    const audit_steps *s = e->whole;
    for (int64_t left = memory_of(e, weight); t < end && left > 0; t++) {
        if (!is_live(s, t)) continue;
        /* Two steps more let a shifted flag arrive. */
        left = trusts_ends && is_set(s->terminated, t) ? smaller(left - 1, 2) : left - 1;
    }
    return t;
}

static void add_window(evidence *e, int64_t t, double weight, bool trusts_ends) {
    const audit_steps *s = e->whole;
    if (e->count == MOST_WINDOWS) return;
    const int64_t sequence_end = s->offsets[bsw_audit_sequence_at(s, t) + 1];
    int64_t begin = larger(t - BEFORE, 0);
    const int64_t start = s->offsets[bsw_audit_sequence_at(s, begin)];
    const int64_t own_start = s->offsets[bsw_audit_sequence_at(s, t)];
    if (own_start > begin && begin - start > BEFORE) {
        begin = s->offsets[bsw_audit_sequence_at(s, begin) + 1];
    } else if (t - start <= SHORT) {
        begin = start;
    }
    int64_t end = sequence_end - t <= SHORT
                      ? sequence_end
                      : find_cut(e, t + AFTER, sequence_end, weight, trusts_ends);
    if (s->count <= SHORT) begin = 0, end = s->count;

    evidence_window *window = &e->windows[e->count];
    window->steps = bsw_audit_window(s, begin, end);
    e->bench->room.failed |= !window->steps.offsets;
    if (!window->steps.offsets) return;
    const bool has_start = begin == s->offsets[bsw_audit_sequence_at(s, begin)];
    const bool has_end = end >= sequence_end;
    window->serves = end - begin == s->count ? SEES_ALL
                     : !has_start            ? SEES_AHEAD
                     : has_end               ? SEES_SEQUENCE
                                             : SEES_BEHIND;
    /* A flag that is read late comes from the step before. */
    if (!has_start)
        window->steps.judged_begin =
            larger(window->steps.judged_begin, live_from(s, begin, end) - begin + 1);
    if (!has_end) window->steps.judged_end = smaller(window->steps.judged_end, t + AFTER - begin);
    e->count++;
}

void bsw_open_evidence(evidence *e, audit_bench *bench, const audit_steps *whole,
                       int64_t last_miss) {
    *e = (evidence){.bench = bench, .whole = whole};
    /* All is right after the last miss, so the ends and discounts there are as given. A single
     * number shows nothing of what follows it. */
    const bool is_complete = whole->judged_end == whole->count;
    add_window(e, last_miss, is_complete ? whole->gamma * whole->lam : 1, is_complete);
    if (!e->count || e->windows[0].serves >= SEES_BEHIND) return;
    /* A forward loop needs nothing of what follows, so an endless memory is not worth waiting for.
     */
    const double weight = whole->gamma < 1 ? whole->gamma : 0.99;
    add_window(e, smaller(live_from(whole, 0, last_miss) + BEFORE, last_miss), weight, false);
    e->windows[1].is_for_looking_back = true;
}

void bsw_close_evidence(evidence *e) {
    for (int index = 0; index < e->count; index++)
        free((void *)e->windows[index].steps.offsets);
}

static mistake_reach reach_of(const hypothesis *h) {
    mistake_reach reach = SEES_AHEAD;
    for (const slip *made = h->slips; made < h->slips + 2 && made->mistake; made++)
        reach = made->mistake->reach > reach ? made->mistake->reach : reach;
    return reach;
}

static const audit_steps *window_serving(const evidence *e, mistake_reach reach) {
    for (int index = 0; index < e->count; index++) {
        if (e->windows[index].serves >= reach) return &e->windows[index].steps;
    }
    return NULL;
}

const audit_steps *bsw_window_for(const evidence *e, const hypothesis *h) {
    return window_serving(e, reach_of(h));
}

/* Under whitening an error anywhere shifts every step a little, so only the largest shows where. */
static int64_t worst_miss(const attempt *a, const audit_steps *s, int64_t last_miss) {
    int64_t worst = last_miss;
    double largest = fabs(a->y[worst] - s->theirs[worst]);
    for (int64_t t = s->judged_begin; t < last_miss; t++) {
        const double miss = fabs(a->y[t] - s->theirs[t]);
        if (!(miss > largest && is_live(s, t))) continue;
        largest = miss;
        worst = t;
    }
    return worst;
}

/* Results in reverse order end with those that a window on the sequence's start predicts. */
static bool matches_far_end(evidence *e, const hypothesis *h) {
    const audit_steps *start = window_serving(e, SEES_BEHIND);
    attempt a;
    if (e->whole->judged_end < e->whole->count) return true;
    if (!start || is_whitened(h->whitening) || !bsw_predict(&a, e->bench, start, h, WITH_TOLERANCE))
        return false;
    int64_t far = start->count + start->cut_after;
    const int64_t first = start->offsets[start->sequences - 1];
    for (int64_t t = start->count - 1, left = AFTER; t >= first && left > 0; t--) {
        if (!is_live(start, t)) continue;
        do {
            far--;
        } while (!is_live(start, far));
        if (!agrees(&a, t, start->theirs[far])) return false;
        left--;
    }
    return true;
}

bool bsw_reproduces(evidence *e, const hypothesis *h) {
    attempt a;
    const mistake_reach reach = reach_of(h);
    bool is_screened = false;
    for (const evidence_window *window = e->windows; window < e->windows + e->count; window++) {
        if (window->serves < reach || (window->is_for_looking_back && reach == SEES_AHEAD))
            continue;
        is_screened = true;
        if (!bsw_predict(&a, e->bench, &window->steps, h, WITH_TOLERANCE) ||
            bsw_last_miss(&a, &window->steps) >= 0)
            return false;
        if (window->serves == SEES_ALL) return true;
    }
    if (!is_screened && reach == SEES_FAR_END && !matches_far_end(e, h)) return false;
    if (!bsw_predict(&a, e->bench, e->whole, h, WITH_TOLERANCE)) return false;
    const int64_t miss = bsw_last_miss(&a, e->whole);
    if (miss < 0 || !is_screened) return miss < 0;
    const double weight = fmax(a.steps.gamma * a.steps.lam, e->whole->gamma * e->whole->lam);
    add_window(e, is_whitened(h->whitening) ? worst_miss(&a, e->whole, miss) : miss, weight, false);
    return false;
}
