#include "audit/search.h"

enum {
    FEW_STEPS = 8,          /* too few to show a second mistake beside a rounding */
    LONGEST_WINDOW = 32768, /* on which thousands of pairs are still worth the wait */
    MOST_DECIMALS = 7,
    ROUND_DECIMALS = 3
};

static bool is_same_kind(const mistake *a, const mistake *b) {
    return a && b ? strcmp(a->kind, b->kind) == 0 : a == b;
}

static bool is_new(const explanations *known, const hypothesis *h) {
    for (const hypothesis *other = known->found; other < known->found + known->count; other++) {
        if (is_same_kind(other->slips[0].mistake, h->slips[0].mistake) &&
            is_same_kind(other->slips[1].mistake, h->slips[1].mistake) &&
            other->replaces[GAMMA] == h->replaces[GAMMA] &&
            other->replaces[LAM] == h->replaces[LAM] && other->on_wrong_axis == h->on_wrong_axis)
            return false;
    }
    return known->count < MOST_EXPLANATIONS;
}

static bool try_hypothesis(evidence *e, const hypothesis *h, explanations *into) {
    if (!is_new(into, h) || !bsw_reproduces(e, h)) return false;
    into->found[into->count++] = *h;
    return true;
}

/* A fit can match as many steps as it has free numbers, whatever the truth. It must match more. */
static bool is_overdetermined(evidence *e, const audit_steps *window, const hypothesis *h) {
    hypothesis unfitted = *h;
    unfitted.replaces[GAMMA] = unfitted.replaces[LAM] = false;
    attempt a;
    if (!bsw_predict(&a, e->bench, window, &unfitted, WITH_TOLERANCE)) return true;
    int spare =
        -(h->replaces[GAMMA] + h->replaces[LAM] + h->whitening.centred + h->whitening.scaled);
    double before = NAN;
    for (int64_t t = window->judged_begin; t < window->judged_end && spare < 2; t++) {
        if (!is_live(window, t) || agrees(&a, t, window->theirs[t])) continue;
        spare += window->theirs[t] != before;
        before = window->theirs[t];
    }
    return spare >= 2;
}

static bool comes_close(evidence *e, const audit_steps *window, const hypothesis *h) {
    attempt a;
    if (!bsw_predict(&a, e->bench, window, h, WITH_TOLERANCE)) return false;
    double largest = 0;
    for (int64_t t = window->judged_begin; t < window->judged_end; t++) {
        if (is_live(window, t) && isfinite(a.y[t]))
            largest = fmax(largest, a.tolerance[t] + a.precision.stored.relative * fabs(a.y[t]));
    }
    a.precision.stored.absolute = 16 * (largest + a.precision.stored.absolute);
    return bsw_last_miss(&a, window) < 0;
}

/* People type short numbers, so the shortest that reproduces the result is the one reported. With
 * little data, being short is also the only evidence for it. */
static void try_fitting(evidence *e, hypothesis h, bool gamma, bool lam, explanations *into) {
    const audit_steps *window = bsw_window_for(e, &h);
    h.replaces[GAMMA] = gamma;
    h.replaces[LAM] = lam;
    if (!window || (lam && !has_trace(window)) || !is_new(into, &h)) return;
    if (!bsw_fit_discounts(e->bench, window, &h) || !comes_close(e, window, &h)) return;
    const bool is_proven = is_overdetermined(e, window, &h);
    const bool is_simple = !h.slips[0].mistake && !(gamma && lam) && !is_whitened(h.whitening);
    const bool is_exact =
        e->bench->precision.stored.relative + e->bench->precision.stored.absolute < 1e-12;
    const int most = is_proven ? MOST_DECIMALS : !is_simple ? -1 : is_exact ? ROUND_DECIMALS : 2;
    /* Some short number would pass an allowance for float32 terms by chance. */
    const audit_precision usual = e->bench->precision;
    if (!is_proven) e->bench->precision.each_step = usual.declared;
    bool is_found = false;
    double scale = 1;
    for (int decimals = 0; !is_found && decimals <= most; decimals++, scale *= 10) {
        hypothesis shortened = h;
        for (int which = 0; which < DISCOUNTS; which++)
            shortened.discount[which] = rint(h.discount[which] * scale) / scale;
        is_found = try_hypothesis(e, &shortened, into);
    }
    e->bench->precision = usual;
    if (is_proven && !is_found) try_hypothesis(e, &h, into);
}

/* Start from {bsw_mistakes, -1}. False after the last. */
static bool next_slip(slip *at, mistake_sharpness bluntest) {
    at->form++;
    for (; at->mistake->kind; at->mistake++, at->form = 0) {
        if (at->form < at->mistake->forms && at->mistake->sharpness <= bluntest) return true;
    }
    return false;
}

static void try_both_statements(evidence *e, hypothesis h, explanations *into) {
    if (try_hypothesis(e, &h, into) || h.slips[0].mistake->sharpness != EXACT) return;
    h.is_restated = true;
    try_hypothesis(e, &h, into);
}

void bsw_search_discounts(evidence *e, const hypothesis *base, explanations *into) {
    try_fitting(e, *base, true, false, into);
    try_fitting(e, *base, false, true, into);
}

/* False if no window can test pairs with this first mistake. */
static bool can_pair(evidence *e, const hypothesis *h) {
    const audit_steps *window = bsw_window_for(e, h);
    attempt a;
    return h->slips[0].mistake->sharpness == EXACT && window && window->count <= LONGEST_WINDOW &&
           bsw_alter(&a, e->bench, window, h);
}

static void search_beside(evidence *e, hypothesis h, mistake_sharpness bluntest,
                          explanations *into) {
    const mistake *first = h.slips[0].mistake;
    for (slip second = {first + 1, -1}; next_slip(&second, bluntest);) {
        h.slips[1] = second;
        if (is_same_kind(first, second.mistake) || !bsw_window_for(e, &h)) continue;
        /* Lambda returns are often GAE plus values. The reverse is too rare to pay for here. */
        if (e->whole->estimator == BSW_LAMBDA_RETURNS || e->whole->output) {
            try_both_statements(e, h, into);
        } else {
            try_hypothesis(e, &h, into);
        }
    }
}

static void search_pairs(evidence *e, hypothesis h, mistake_sharpness bluntest,
                         explanations *into) {
    for (h.slips[0] = (slip){bsw_mistakes, -1}; next_slip(&h.slips[0], EXACT);) {
        if (can_pair(e, &h)) search_beside(e, h, bluntest, into);
    }
    if (into->count || bluntest == BLURRED) return;
    h.slips[0] = (slip){0};
    try_fitting(e, h, true, true, into);
    for (h.slips[0] = (slip){bsw_mistakes, -1}; next_slip(&h.slips[0], EXACT);) {
        if (can_pair(e, &h)) bsw_search_discounts(e, &h, into);
    }
}

void bsw_search(evidence *e, const hypothesis *base, int mistakes, mistake_sharpness bluntest,
                explanations *into) {
    hypothesis h = *base;
    const bool is_alone = mistakes + h.on_wrong_axis == 1;
    if (!is_alone && e->whole->judged_end - e->whole->judged_begin < FEW_STEPS) bluntest = EXACT;
    if (mistakes == 0) try_hypothesis(e, &h, into);
    if (mistakes == 2) search_pairs(e, h, bluntest, into);
    for (h.slips[0] = (slip){bsw_mistakes, -1}; mistakes == 1 && next_slip(&h.slips[0], bluntest);)
        try_both_statements(e, h, into);
}
