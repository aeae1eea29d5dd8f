#include "audit/whitening.h"

#include <math.h>

/* Any result can be whitened into any other over fewer steps. */
enum { FEWEST_STEPS = 3 };

static whitening whitening_of_run(const audit_steps *s, audit_run run, bool with_masked,
                                  double slack) {
    double count = 0, sum = 0, squares = 0;
    for (int64_t t = run.begin; t < run.end; t++) {
        if (!with_masked && !is_live(s, t)) continue;
        count += 1;
        sum += s->theirs[t];
        squares += s->theirs[t] * s->theirs[t];
    }
    if (squares == 0) return (whitening){.centred = true, .scaled = true};
    const double spread = squares - sum * sum / count;
    const bool centred = fabs(sum) <= slack * sqrt(squares * count);
    /* An eps in the divisor leaves the deviation short of 1. Without a mean of 0 as well, such a
     * deviation could be chance. */
    const double below = centred ? 20 * slack : slack;
    return (whitening){
        .centred = centred,
        .scaled =
            (spread > count * (1 - 2 * below) && spread < count * (1 + 2 * slack)) ||
            (spread > (count - 1) * (1 - 2 * below) && spread < (count - 1) * (1 + 2 * slack))};
}

static whitening whitening_over(const audit_steps *s, run_kind kind, bool with_masked,
                                double slack) {
    whitening all = {true, true, kind};
    int64_t runs = 0;
    for (audit_run run = {0}; is_whitened(all) && bsw_next_run(s, kind, &run); runs++) {
        const whitening own = whitening_of_run(s, run, with_masked, slack);
        all.centred &= own.centred;
        all.scaled &= own.scaled;
    }
    int64_t nonzero = 0;
    for (int64_t t = 0; is_whitened(all) && nonzero < FEWEST_STEPS * runs && t < s->count; t++)
        nonzero += is_live(s, t) && s->theirs[t] != 0;
    return nonzero >= FEWEST_STEPS * runs ? all : (whitening){0};
}

whitening bsw_find_whitening(const audit_steps *steps, const audit_precision *precision) {
    whitening best = {0};
    if (steps->judged_end - steps->judged_begin < FEWEST_STEPS) return best;
    const double slack = 5e-4 + 2 * precision->stored.relative + precision->stored.absolute;
    for (int kind = RUN_OF_ALL; kind <= RUN_OF_EPISODE; kind++) {
        if (kind == RUN_OF_SEQUENCE && steps->sequences == 1) continue;
        if (kind == RUN_OF_EPISODE && !steps->terminated && !steps->truncated) continue;
        for (int with_masked = 0; with_masked <= (steps->mask != NULL); with_masked++) {
            const whitening found = whitening_over(steps, (run_kind)kind, with_masked, slack);
            /* Runs that are each whitened make a whole that is whitened too. */
            if (is_whitened(found) && found.centred + found.scaled >= best.centred + best.scaled)
                best = found;
        }
    }
    return best;
}

static bool counts(const attempt *a, const audit_steps *given, int64_t t) {
    return is_live(given, t) && isfinite(a->y[t]) && isfinite(given->theirs[t]);
}

static affine whiten_run(attempt *a, const audit_steps *given, whitening how, int64_t begin,
                         int64_t end) {
    const double *theirs = given->theirs;
    double count = 0, mean = 0, their_mean = 0;
    for (int64_t t = begin; t < end; t++) {
        if (!counts(a, given, t)) continue;
        count += 1;
        mean += a->y[t];
        their_mean += theirs[t];
    }
    if (count == 0) return (affine){1, 0};
    mean = how.centred ? mean / count : 0;
    their_mean = how.centred ? their_mean / count : 0;
    double squares = 0, products = 0, errors = 0;
    for (int64_t t = begin; t < end; t++) {
        if (!counts(a, given, t)) continue;
        squares += (a->y[t] - mean) * (a->y[t] - mean);
        products += (a->y[t] - mean) * (theirs[t] - their_mean);
        if (a->tolerance) errors += a->tolerance[t] * a->tolerance[t];
    }
    const double scale = how.scaled && squares > 0 ? fmax(products / squares, 0) : 1;
    /* The fit itself is off by up to the typical error, and by more far from the mean. */
    const allowance stored = a->precision.stored;
    const double spread = sqrt(squares / count);
    const double typical =
        scale * (sqrt(errors / count) + stored.relative * spread) + stored.absolute;
    const double per_distance = spread > 0 ? typical / spread : 0;
    for (int64_t t = begin; t < end; t++) {
        const double distance = a->y[t] - mean;
        a->y[t] = scale * distance + their_mean;
        if (a->tolerance)
            a->tolerance[t] = scale * a->tolerance[t] + typical + per_distance * fabs(distance);
    }
    return (affine){scale, their_mean - scale * mean};
}

affine bsw_whiten_like_theirs(attempt *a, const audit_steps *given, whitening how) {
    affine map = {1, 0};
    for (audit_run run = {0}; is_whitened(how) && bsw_next_run(given, how.over, &run);) {
        map = whiten_run(a, given, how, larger(run.begin, given->judged_begin),
                         smaller(run.end, given->judged_end));
    }
    return map;
}
