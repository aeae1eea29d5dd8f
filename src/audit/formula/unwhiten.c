/* If G[t] = inputs + w * G[t+1], then y = a * G + b has y[t] - w * y[t+1] = a * inputs + (1 - w) *
 * b. One run gives the formula, with a constant term. Every run then gives its own a and b. */
#include "audit/formula/unwhiten.h"

#include <math.h>

enum { MOST_RUNS_TRIED = 8, FEWEST_ROWS = 4 };

/* Of a recurrence and the same solved for its other result, the one that decays counts as shorter.
 */
static int length_of(const recurrence *f) {
    return 2 * f->count + (fabs(carried_term(f).weight) > 1);
}

static bool fit_a_run(regression *r, const recurrence *right, whitening how, recurrence *f) {
    static const int carried[] = {1, -1, 2, 3};
    audit_run run = {0};
    for (int tried = 0; tried < MOST_RUNS_TRIED && bsw_next_run(&r->steps, how.over, &run);
         tried++) {
        bsw_sample_rows(r, INSIDE, run.begin, run.end);
        bool has_one = false;
        for (size_t way = 0; way < sizeof carried / sizeof *carried; way++) {
            recurrence start = *right, fitted;
            bsw_set_term(&start, (term){TERM_RESULT, 1, 0});
            bsw_set_term(&start, (term){TERM_RESULT, carried[way], 1});
            bsw_set_term(&start, (term){TERM_ONE, 0, 1});
            if (!bsw_fit_sample(r, &start, &fitted)) continue;
            bsw_set_term(&fitted, (term){TERM_ONE, 0, 0});
            const bool has_inputs = fitted.count && fitted.terms[0].source != TERM_RESULT;
            const bool is_solved_backwards =
                carried[way] < 0 && fabs(carried_term(&fitted).weight) > 1;
            if (!has_inputs || is_solved_backwards ||
                (has_one && length_of(&fitted) >= length_of(f)))
                continue;
            *f = fitted;
            has_one = true;
        }
        if (has_one) return true;
    }
    return false;
}

/* The line through the points (inputs, y[t] - w * y[t+1]) of the run's steps. */
static affine fit_line(const regression *r, const recurrence *f, audit_run run) {
    double count = 0, x_mean = 0, y_mean = 0, squares = 0, products = 0;
    for (regression_row at = {run.begin, run.sequence}; at.t < run.end; at.t++) {
        while (r->steps.offsets[at.sequence + 1] <= at.t)
            at.sequence++;
        if (r->place[at.t] != INSIDE) continue;
        double x = 0, y = r->steps.theirs[at.t];
        for (const term *each = f->terms; each < f->terms + f->count; each++) {
            const double part = each->weight * bsw_term_at(r, at, *each);
            if (each->source == TERM_RESULT) y -= part;
            if (each->source != TERM_RESULT) x += part;
        }
        count += 1;
        const double from_mean = x - x_mean;
        x_mean += from_mean / count;
        y_mean += (y - y_mean) / count;
        squares += from_mean * (x - x_mean);
        products += from_mean * (y - y_mean);
    }
    const double scale = count >= FEWEST_ROWS ? products / squares : NAN;
    return (affine){scale, y_mean - scale * x_mean};
}

/* The factor by which most of the inputs' weights differ from the right ones. */
static double scale_of(const recurrence *f, const recurrence *right) {
    double scales[MOST_TERMS], best = fabs(f->terms[0].weight);
    int count = 0, most_votes = 0;
    for (const term *each = f->terms; each < f->terms + f->count; each++) {
        const double weight = bsw_weight_of(right, each->source, each->offset);
        if (weight != 0 && each->source != TERM_RESULT)
            scales[count++] = fabs(each->weight / weight);
    }
    for (int index = 0; index < count; index++) {
        int votes = 0;
        for (int other = 0; other < count; other++)
            votes += fabs(scales[other] / scales[index] - 1) < 1e-3;
        if (votes > most_votes) best = scales[index], most_votes = votes;
    }
    return best;
}

bool bsw_unwhiten(regression *r, const recurrence *right, whitening how, double *before) {
    recurrence f = {0};
    if (!fit_a_run(r, right, how, &f)) return false;
    const double unit = scale_of(&f, right);
    for (audit_run run = {0}; bsw_next_run(&r->steps, how.over, &run);) {
        const affine line = fit_line(r, &f, run);
        const double shift = how.centred ? line.shift / (1 - carried_term(&f).weight) : 0;
        /* Unless they were scaled, runs that differ in scale have no formula in common. */
        const double scale = how.scaled ? line.scale * unit : 1;
        for (int64_t t = run.begin; t < run.end; t++)
            before[t] = (r->steps.theirs[t] - shift) / scale;
    }
    return true;
}
