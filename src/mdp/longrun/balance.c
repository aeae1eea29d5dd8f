/* Iterative refinement. A correction comes from complete factors where those are cheap, and
 * otherwise from BiCGSTAB (van der Vorst, 1992) with incomplete ones, which are made more complete
 * whenever it is slow. */
#include "mdp/longrun/balance.h"

#include "mdp/simulate/random.h"
#include "mdp/solve/lookahead.h"

#include <string.h>

enum { TIMES, CORRECTION, RESIDUAL, SHADOW, DIRECTION, DIRECTION_IMAGE, STEP, STEP_IMAGE, VECTORS };

/* With samples, the iterations hardly grow with the size of a grid or a cycle. But samples misjudge
 * rare steps between clusters, where dropping does well. */
enum { LEVELS = 6 };
static const bsw_thinning thinnings[LEVELS] = {{1.0 / 24, true}, {0x1p-6, false},  {0x1p-7, true},
                                               {0x1p-10, false}, {0x1p-16, false}, {0, false}};

/* Beyond this many steps, a flow that underflowed could matter. */
static const double LONGEST_TIME = 0x1p900;

static double *vector(const bsw_balance *balance, int which) {
    return balance->vectors + (int64_t)which * balance->rates.count;
}

static int64_t size_of(const bsw_balance *balance) {
    return balance->rates.count + balance->rates.rows.first[balance->rates.count];
}

bsw_status bsw_balance_new(bsw_balance *balance, int64_t states, int64_t rows,
                           const bsw_context *context) {
    *balance = (bsw_balance){
        .right = new_zeros(states, sizeof(double)),
        .solution = {new_zeros(states, sizeof(double)), new_zeros(states, sizeof(double))},
        .factors = bsw_factors_new(states),
        .vectors = new_zeros(states, VECTORS * sizeof(double)),
        .context = context};
    BSW_TRY(bsw_rates_new(&balance->rates, states, rows, context));
    const bool complete = balance->right && balance->solution.high && balance->solution.low &&
                          balance->factors && balance->vectors;
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(context);
}

void bsw_balance_free(bsw_balance *balance) {
    bsw_rates_free(&balance->rates);
    bsw_clusters_free(&balance->clusters);
    free(balance->right);
    free(balance->solution.high);
    free(balance->solution.low);
    bsw_factors_free(balance->factors);
    free(balance->vectors);
}

/* (A x)[state], and the sum of the sizes of its terms. */
BSW_INLINE double row_product(const bsw_rates *rates, int32_t state, const double *x,
                              double *size) {
    double sum = rates->exit[state] * x[state];
    *size = fabs(sum);
    for (int64_t at = rates->rows.first[state]; at < rates->rows.first[state + 1]; at++) {
        const double term = rates->rows.rate[at] * (x[state] - x[rates->rows.state[at]]);
        sum += term;
        *size += fabs(term);
    }
    return sum;
}

/* Adds sign * x A. Each flow leaves one state and enters another as the same number. With a low
 * part no flow is lost to rounding either, which a slow chain would magnify. */
BSW_INLINE void add_flows(const bsw_rates *rates, const double *x, double sign, bsw_wide sums,
                          bool wide) {
    for (int32_t state = 0; state < rates->count; state++) {
        double out = sign * x[state] * rates->exit[state];
        if (wide) add_wide(sums, state, out);
        for (int64_t at = rates->rows.first[state]; at < rates->rows.first[state + 1]; at++) {
            const double flow = sign * x[state] * rates->rows.rate[at];
            if (wide) {
                add_wide(sums, state, flow);
                add_wide(sums, rates->rows.state[at], -flow);
            } else {
                out += flow;
                sums.high[rates->rows.state[at]] -= flow;
            }
        }
        if (!wide) sums.high[state] += out;
    }
}

static void multiply(const bsw_rates *rates, bool transposed, const double *x, double *image) {
    double size;
    for (int32_t state = 0; state < rates->count; state++)
        image[state] = transposed ? 0 : row_product(rates, state, x, &size);
    if (transposed) add_flows(rates, x, 1, (bsw_wide){image, NULL}, false);
}

static double dot(const double *a, const double *b, int32_t count) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* INFINITY if any is NaN. */
static double largest(const double *numbers, int32_t count) {
    double most = 0;
    for (int32_t i = 0; i < count; i++)
        most = isnan(numbers[i]) ? INFINITY : greater(fabs(numbers[i]), most);
    return most;
}

static void copy(const bsw_balance *balance, double *to, const double *from) {
    memcpy(to, from, (size_t)balance->rates.count * sizeof *to);
}

typedef enum { TOTALS, VISITS, ROUGH_VISITS } problem_kind;

/* How far off a residual leaves the solution: for visits, a bound on the sum of their errors. */
static double error_of(const bsw_balance *balance, problem_kind kind, const double *residual) {
    if (kind == TOTALS) return largest(residual, balance->rates.count);
    const double *times = vector(balance, TIMES);
    double sum = 0;
    for (int32_t state = 0; state < balance->rates.count; state++)
        sum += fabs(residual[state]) * (kind == VISITS ? times[state] : 1);
    return sum;
}

/* STEP becomes the factors' solution for `right`, and `image` its product with A. */
static void find_step(const bsw_balance *balance, bool transposed, const double *right,
                      double *image) {
    copy(balance, vector(balance, STEP), right);
    bsw_substitute(balance->factors, transposed, vector(balance, STEP));
    bsw_add_cluster_solution(&balance->clusters, transposed, right, vector(balance, STEP));
    multiply(&balance->rates, transposed, vector(balance, STEP), image);
}

static void take_step(const bsw_balance *balance, double length, const double *image) {
    double *correction = vector(balance, CORRECTION), *residual = vector(balance, RESIDUAL);
    const double *step = vector(balance, STEP);
    for (int32_t state = 0; state < balance->rates.count; state++) {
        correction[state] += length * step[state];
        residual[state] -= length * image[state];
    }
}

/* Finds CORRECTION. It is `slow` if a stretch of iterations does not gain a digit. */
static bsw_status run_bicgstab(const bsw_balance *balance, problem_kind kind, double shrink,
                               bool *slow) {
    const int64_t stretch =
        8 + balance->effort / (2 * (size_of(balance) + balance->factoring.entries));
    const int32_t count = balance->rates.count;
    const bool transposed = kind != TOTALS;
    double *correction = vector(balance, CORRECTION), *residual = vector(balance, RESIDUAL);
    double *shadow = vector(balance, SHADOW), *direction = vector(balance, DIRECTION);
    double *direction_image = vector(balance, DIRECTION_IMAGE);
    double *step_image = vector(balance, STEP_IMAGE);
    const double scale = largest(balance->right, count); /* so that squares stay in range */
    uint64_t stream = 0;
    for (int32_t state = 0; state < count; state++) {
        correction[state] = 0;
        direction[state] = residual[state] = balance->right[state] / scale;
        /* The usual choice, the residual, breaks down where that is one state's alone. */
        shadow[state] = (double)(random_bits(&stream) >> 11) * 0x1p-53;
    }
    double rho = dot(shadow, residual, count), record = dot(residual, residual, count);
    const double goal = shrink * error_of(balance, kind, residual);
    int64_t idle = 0;
    for (; idle < stretch; idle++) {
        BSW_TRY(bsw_report_progress(balance->context, 0));
        find_step(balance, transposed, direction, direction_image);
        const double alpha = rho / dot(shadow, direction_image, count);
        if (!isfinite(alpha)) break;
        take_step(balance, alpha, direction_image);

        find_step(balance, transposed, residual, step_image);
        const double along = dot(step_image, residual, count),
                     length = dot(step_image, step_image, count);
        const double omega = copysign(
            fmax(fabs(along) / length, 0.7 * sqrt(dot(residual, residual, count) / length)), along);
        if (!isfinite(omega)) break;
        take_step(balance, omega, step_image);
        const double square = dot(residual, residual, count);
        const double next_rho = dot(shadow, residual, count);
        const double beta = next_rho / rho * (alpha / omega);
        if (error_of(balance, kind, residual) <= goal || !isfinite(beta)) break;
        for (int32_t state = 0; state < count; state++)
            direction[state] =
                residual[state] + beta * (direction[state] - omega * direction_image[state]);
        rho = next_rho;
        if (square < record / 100) {
            record = square;
            idle = 0;
        }
    }
    *slow = idle == stretch;
    for (int32_t state = 0; state < count; state++)
        correction[state] *= scale;
    return BSW_OK;
}

static bsw_status factor(bsw_balance *balance, int64_t budget) {
    const bsw_thinning thinning = thinnings[balance->level];
    bsw_clusters_free(&balance->clusters);
    BSW_TRY(bsw_factor_thinly(balance->factors, &balance->rates, thinning, budget,
                              &balance->factoring, balance->context));
    balance->outcome = balance->factoring.finished ? SOLVED : STALLED;
    if (!balance->factoring.finished || balance->factoring.complete || thinning.samples)
        return BSW_OK;
    return bsw_find_clusters(&balance->clusters, &balance->rates, balance->factors, thinning.share,
                             balance->context);
}

/* There is no telling whether better factors or more iterations will pay, so both get the same
 * effort, and it doubles. The limit lets any class of 2,000 states be eliminated. */
static bsw_status try_harder(bsw_balance *balance) {
    if (balance->effort > (INT64_C(6) << 30) + 1024 * size_of(balance)) {
        balance->outcome = STALLED;
        return BSW_OK;
    }
    balance->effort *= 2;
    if (balance->level == balance->top_level || balance->effort < 2 * balance->factoring.work)
        return BSW_OK;
    balance->level++;
    BSW_TRY(factor(balance, balance->effort));
    if (balance->factoring.finished) return BSW_OK;
    balance->level--;
    if (balance->factoring.work <= balance->effort) balance->top_level = balance->level;
    return factor(balance, INT64_MAX);
}

/* RESIDUAL becomes what CORRECTION would leave of the right side. */
static void try_correction(const bsw_balance *balance, bool transposed) {
    const bsw_rates *rates = &balance->rates;
    const bsw_wide left = {vector(balance, RESIDUAL), vector(balance, STEP)};
    double size;
    for (int32_t state = 0; state < rates->count; state++) {
        left.high[state] = balance->right[state];
        left.low[state] =
            transposed ? 0 : -row_product(rates, state, vector(balance, CORRECTION), &size);
    }
    if (transposed) add_flows(rates, vector(balance, CORRECTION), -1, left, true);
    for (int32_t state = 0; state < rates->count; state++)
        left.high[state] += left.low[state];
}

static void accept_correction(const bsw_balance *balance) {
    for (int32_t state = 0; state < balance->rates.count; state++)
        add_wide(balance->solution, state, vector(balance, CORRECTION)[state]);
    copy(balance, balance->right, vector(balance, RESIDUAL));
}

static void correct_by_factors(const bsw_balance *balance, bool transposed) {
    copy(balance, vector(balance, CORRECTION), balance->right);
    bsw_substitute(balance->factors, transposed, vector(balance, CORRECTION));
    try_correction(balance, transposed);
}

/* Visits are right to the last digits at once. Totals are too, but their differences may not be. */
static void solve_directly(bsw_balance *balance, problem_kind kind, double goal) {
    const int32_t count = balance->rates.count;
    correct_by_factors(balance, kind != TOTALS);
    const double size = largest(vector(balance, CORRECTION), count);
    accept_correction(balance);
    if (isinf(size)) balance->outcome = OUT_OF_RANGE;
    const double error = largest(balance->right, count);
    if (kind != TOTALS || error <= goal) return;
    correct_by_factors(balance, false);
    /* A larger one is only the rounding of the residual, times the length of a run. */
    const double change = largest(vector(balance, CORRECTION), count);
    if (change > 0x1p-30 * size || largest(vector(balance, RESIDUAL), count) > error) return;
    accept_correction(balance);
    balance->refined = change;
}

/* Until the error is the share `shrink` of what it is at x = 0. */
static bsw_status solve(bsw_balance *balance, problem_kind kind, double shrink) {
    const int32_t count = balance->rates.count;
    double error = error_of(balance, kind, balance->right);
    const double goal = shrink * error + DBL_MIN;
    memset(balance->solution.high, 0, (size_t)count * sizeof(double));
    memset(balance->solution.low, 0, (size_t)count * sizeof(double));
    balance->refined = 0;
    if (!isfinite(error) && balance->outcome == SOLVED) balance->outcome = OUT_OF_RANGE;
    for (bool fresh = true; balance->outcome == SOLVED && error > goal;) {
        if (balance->factoring.complete) {
            solve_directly(balance, kind, shrink < 0x1p-20 ? 0 : goal);
            if (!fresh) balance->refined = INFINITY;
            break;
        }
        /* One run can gain only so much before its own rounding shows. */
        bool slow;
        BSW_TRY(run_bicgstab(balance, kind, fmax(goal / error / 2, 0x1p-28), &slow));
        try_correction(balance, kind != TOTALS);
        const double left = error_of(balance, kind, vector(balance, RESIDUAL));
        const bool helps = left < error / 2;
        if (helps) {
            accept_correction(balance);
            error = left;
            fresh = false;
        }
        if (error > goal && (slow || !helps)) BSW_TRY(try_harder(balance));
    }
    return BSW_OK;
}

static bsw_status start_class(bsw_balance *balance) {
    balance->level = 0;
    balance->top_level = LEVELS - 1;
    balance->effort = (1 << 20) + 128 * size_of(balance);
    return factor(balance, INT64_MAX);
}

/* If A t is at least m everywhere, t / m is above the true times. */
static double prove_times(const bsw_balance *balance) {
    const bsw_rates *rates = &balance->rates;
    const double *times = vector(balance, TIMES);
    double least = INFINITY, size;
    for (int32_t state = 0; state < rates->count; state++) {
        const double product = row_product(rates, state, times, &size);
        least = lesser(product - rates->roundoff * size, least);
    }
    return least > 0 ? largest(times, rates->count) / least * (1 + 4 * DBL_EPSILON) : INFINITY;
}

bsw_status bsw_prepare_balance(bsw_balance *balance, bool alike) {
    BSW_TRY(alike ? factor(balance, INT64_MAX) : start_class(balance));
    for (int32_t state = 0; state < balance->rates.count; state++)
        balance->right[state] = 1;
    BSW_TRY(solve(balance, TOTALS, 0.25));
    copy(balance, vector(balance, TIMES), balance->solution.high);
    if (balance->outcome == SOLVED &&
        largest(vector(balance, TIMES), balance->rates.count) > LONGEST_TIME)
        balance->outcome = OUT_OF_RANGE;
    balance->longest = balance->outcome == SOLVED ? prove_times(balance) : INFINITY;
    return BSW_OK;
}

bsw_status bsw_solve_totals(bsw_balance *balance) { return solve(balance, TOTALS, 0x1p-46); }

bsw_status bsw_solve_visits(bsw_balance *balance) {
    BSW_TRY(solve(balance, VISITS, 0x1p-46));
    for (int32_t state = 0; state < balance->rates.count; state++)
        balance->solution.high[state] = greater(balance->solution.high[state], 0);
    return BSW_OK;
}

bsw_status bsw_estimate_visits(bsw_balance *balance) {
    BSW_TRY(start_class(balance));
    return solve(balance, ROUGH_VISITS, 0x1p-6);
}
