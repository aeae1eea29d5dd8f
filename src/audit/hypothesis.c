#include "audit/hypothesis.h"

bool bsw_alter(attempt *a, audit_bench *bench, const audit_steps *given, const hypothesis *h) {
    bench->room.used = 1;
    *a = (attempt){
        .room = &bench->room, .steps = *given, .given = given, .precision = bench->precision};
    a->values_added = given->estimator == BSW_GAE && given->output == 1;
    if (h->is_restated) {
        if (!has_trace(given) || has_ratios(given) || !given->values) return false;
        a->values_added += given->estimator == BSW_GAE ? -1 : 1;
        a->steps.estimator = given->estimator == BSW_GAE ? BSW_LAMBDA_RETURNS : BSW_GAE;
    }
    if (h->replaces[GAMMA]) {
        a->steps.gammas = NULL;
        a->steps.gamma = h->discount[GAMMA];
    }
    if (h->replaces[LAM]) {
        a->steps.lams = NULL;
        a->steps.lam = h->discount[LAM];
    }
    for (const slip *made = h->slips; made < h->slips + 2 && made->mistake; made++) {
        if (made->mistake->needs_plain_sum && has_ratios(given)) return false;
        if (!made->mistake->alter(a, made->form)) return false;
    }
    /* Whitening leaves no whole numbers, so their statistics are chance. */
    return !(a->to_whole && is_whitened(h->whitening));
}

bool bsw_predict(attempt *a, audit_bench *bench, const audit_steps *given, const hypothesis *h,
                 prediction wanted) {
    if (!bsw_alter(a, bench, given, h)) return false;
    a->y = bsw_run_kernel(a, &a->steps);
    for (int64_t t = 0; a->addend && t < given->count; t++)
        a->y[t] += a->addend[t];
    if (a->stepwise) bsw_follow_theirs(a);
    if (wanted == WITH_TOLERANCE) bsw_find_tolerance(a);
    for (const slip *made = h->slips; made < h->slips + 2 && made->mistake; made++) {
        if (!made->mistake->finish) continue;
        made->mistake->finish(a, a->y, made->form);
        if (a->tolerance) made->mistake->finish(a, a->tolerance, made->form);
    }
    for (int64_t t = 0; a->values_added && t < given->count; t++) {
        a->y[t] += a->values_added * given->values[t];
        if (a->tolerance)
            a->tolerance[t] += a->precision.each_step.relative * fabs(given->values[t]);
    }
    bsw_whiten_like_theirs(a, given, h->whitening);
    return true;
}

int64_t bsw_last_miss(const attempt *a, const audit_steps *given) {
    for (int64_t t = given->judged_end - 1; t >= given->judged_begin; t--) {
        if (!agrees(a, t, given->theirs[t]) && is_live(given, t)) return t;
    }
    return -1;
}
