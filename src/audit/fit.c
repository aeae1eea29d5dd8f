/* The gamma and lam that were really used, by least squares: the best of a grid, then Gauss-Newton.
 */
#include "audit/hypothesis.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 40, MOST_HALVINGS = 4, MOST_SLOW_ROUNDS = 3 };

typedef struct {
    audit_bench *bench;
    const audit_steps *given;
    int64_t count;
} fitting;

/* Returns the sum of squares, which is infinite if the hypothesis cannot be made. */
static double find_misses(const fitting *f, const hypothesis *h, double *misses) {
    attempt a;
    if (!bsw_predict(&a, f->bench, f->given, h, RESULT_ONLY)) return INFINITY;
    double squares = 0;
    for (int64_t index = 0; index < f->count; index++) {
        const int64_t t = f->given->judged_begin + index;
        const double miss = a.y[t] - f->given->theirs[t];
        misses[index] = is_live(f->given, t) && isfinite(miss) ? miss : 0;
        squares += misses[index] * misses[index];
    }
    return squares;
}

static double search_grid(const fitting *f, hypothesis *h, double *misses) {
    static const double grid[] = {0.05, 0.5, 0.8, 0.9, 0.97, 0.99, 0.998, 1};
    double least = find_misses(f, h, misses);
    for (int which = 0; which < DISCOUNTS; which++) {
        hypothesis trial = *h;
        for (size_t index = 0; h->replaces[which] && index < sizeof grid / sizeof *grid; index++) {
            trial.discount[which] = grid[index];
            const double squares = find_misses(f, &trial, misses);
            if (!(squares < least)) continue;
            least = squares;
            *h = trial;
        }
    }
    return least;
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t index = 0; index < count; index++)
        sum += a[index] * b[index];
    return sum;
}

/* `misses` holds those of `h`, and is followed by room for their slopes in each discount. */
static bool find_step(const fitting *f, const hypothesis *h, double *misses,
                      double step[DISCOUNTS]) {
    double *slopes[DISCOUNTS] = {misses + f->count, misses + 2 * f->count};
    double square[DISCOUNTS] = {1, 1};
    double toward[DISCOUNTS] = {0, 0};
    for (int which = 0; which < DISCOUNTS; which++) {
        if (!h->replaces[which]) continue;
        const double nudge = h->discount[which] > 0.5 ? -1e-7 : 1e-7;
        hypothesis nudged = *h;
        nudged.discount[which] += nudge;
        if (isinf(find_misses(f, &nudged, slopes[which]))) return false;
        for (int64_t index = 0; index < f->count; index++)
            slopes[which][index] = (slopes[which][index] - misses[index]) / nudge;
        square[which] = dot(slopes[which], slopes[which], f->count);
        toward[which] = -dot(slopes[which], misses, f->count);
    }
    const double cross =
        h->replaces[GAMMA] && h->replaces[LAM] ? dot(slopes[GAMMA], slopes[LAM], f->count) : 0;
    const double determinant = square[GAMMA] * square[LAM] - cross * cross;
    step[GAMMA] = (toward[GAMMA] * square[LAM] - toward[LAM] * cross) / determinant;
    step[LAM] = (toward[LAM] * square[GAMMA] - toward[GAMMA] * cross) / determinant;
    return isfinite(step[GAMMA]) && isfinite(step[LAM]);
}

/* Returns the new sum of squares, or `squares` if no step lowers it. */
static double descend(const fitting *f, hypothesis *h, double *misses, double squares) {
    double step[DISCOUNTS];
    if (!find_step(f, h, misses, step)) return squares;
    for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++) {
        hypothesis trial = *h;
        for (int which = 0; which < DISCOUNTS; which++)
            trial.discount[which] =
                fmin(fmax(h->discount[which] + ldexp(step[which], -halvings), 0), 1);
        if (trial.discount[GAMMA] == h->discount[GAMMA] && trial.discount[LAM] == h->discount[LAM])
            break;
        const double lower = find_misses(f, &trial, misses);
        if (!(lower < squares)) continue;
        *h = trial;
        return lower;
    }
    return squares;
}

bool bsw_fit_discounts(audit_bench *bench, const audit_steps *given, hypothesis *h) {
    const fitting f = {bench, given, given->judged_end - given->judged_begin};
    double *misses = calloc((size_t)f.count * 3 + 1, sizeof *misses);
    bench->room.failed |= !misses;
    if (!misses) return false;
    h->discount[GAMMA] = given->gamma;
    h->discount[LAM] = given->lam;
    const bool applies = !isinf(search_grid(&f, h, misses));
    double squares = applies ? find_misses(&f, h, misses) : 0;
    /* Towards an exact fit the squares fall fast, so slow progress means that there is none. */
    int patience = h->replaces[GAMMA] && h->replaces[LAM] ? MOST_ROUNDS : MOST_SLOW_ROUNDS;
    for (int round = 0; round < MOST_ROUNDS && squares > 0 && patience > 0; round++) {
        const double lower = descend(&f, h, misses, squares);
        if (lower > 0.99 * squares) break;
        patience -= lower > 0.5 * squares;
        squares = lower;
    }
    free(misses);
    return applies;
}
