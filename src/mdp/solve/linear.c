/* The equations are (I - W) x = b, with W >= 0 and no diagonal. I - W is an M-matrix, so its
 * incomplete factors exist and correcting x by them converges (Meijerink and van der Vorst, 1977).
 * That is the fallback for BiCGSTAB (van der Vorst, 1992), which is faster but can break down.
 * Relaxed or lifted factors have no such guarantee, so they are given up first. */
#include "mdp/solve/linear.h"

#include "mdp/model/chain.h"
#include "mdp/solve/factors.h"
#include "mdp/solve/lookahead.h"

#include <string.h>

enum {
    TRIAL,
    RESIDUAL,
    SHADOW,
    DIRECTION,
    DIRECTION_IMAGE,
    STEP,
    STEP_IMAGE,
    PIVOTS,
    LIFT,
    VECTORS
};

struct bsw_linear {
    const bsw_model *model;
    bsw_model *chain; /* W and b */
    /* (I - L) diag(1 / pivots) (I - U) is near I - W. L and U stand where W's elements do. */
    double *factors;
    bool factored;
    double depth;         /* of the order */
    bool lifts;           /* see prepare_lift */
    double relaxation;    /* the share of dropped fill that goes to the diagonal */
    bool stays_plain;     /* one of those two has failed */
    int64_t *first_upper; /* [states] */
    int32_t *slot;        /* [states]: a column's place in the row being factored, plus 1; else 0 */
    double *vector[VECTORS];
    bsw_factors *sampled; /* NULL until ILU(0) has proved slow */
    bool is_sampled;      /* those are the factors in use */
};

bsw_linear *bsw_linear_new(const bsw_ordered *ordered) {
    const bsw_model *model = ordered->model;
    const int64_t states = model->state_count;
    bsw_linear *system = new_zeros(1, sizeof *system);
    if (!system) return NULL;
    system->model = model;
    system->depth = (double)ordered->depth;
    system->chain = bsw_blank_chain(model, NULL);
    system->factors = new_zeros(most_chosen_rows(model), sizeof(double));
    system->first_upper = new_zeros(states, sizeof(int64_t));
    system->slot = new_zeros(states, sizeof(int32_t));
    bool complete = system->chain && system->factors && system->first_upper && system->slot;
    for (int index = 0; index < VECTORS; index++)
        complete &= (system->vector[index] = new_zeros(states, sizeof(double))) != NULL;
    if (complete) return system;
    bsw_linear_free(system);
    return NULL;
}

void bsw_linear_free(bsw_linear *system) {
    if (!system) return;
    bsw_model_free(system->chain);
    free(system->factors);
    free(system->first_upper);
    free(system->slot);
    bsw_factors_free(system->sampled);
    for (int index = 0; index < VECTORS; index++)
        free(system->vector[index]);
    free(system);
}

BSW_INLINE void factor_row(const bsw_linear *system, int64_t state) {
    /* A state that leads everywhere and is reached from everywhere would make this quadratic.
     * Dropping more of the fill keeps the splitting regular. */
    enum { MOST_FILL = 64 };
    const int64_t *first_row = system->chain->first_row;
    const int32_t *column = system->chain->next;
    const int64_t first = first_row[state];
    const int64_t end = first_row[state + 1];
    double *factors = system->factors;
    double *pivots = system->vector[PIVOTS];
    for (int64_t at = first; at < end; at++) {
        factors[at] = system->chain->probability[at];
        system->slot[column[at]] = (int32_t)(at - first + 1);
    }
    double diagonal = 1;
    int64_t at = first;
    for (; at < end && column[at] < state; at++) {
        const int32_t earlier = column[at];
        const int64_t last =
            smaller(first_row[earlier + 1], system->first_upper[earlier] + MOST_FILL);
        for (int64_t above = system->first_upper[earlier]; above < last; above++) {
            const double fill = factors[at] * factors[above];
            const int32_t slot = system->slot[column[above]];
            diagonal -= column[above] == state ? fill : slot ? 0 : system->relaxation * fill;
            if (slot) factors[first + slot - 1] += fill;
        }
        factors[at] *= pivots[earlier];
    }
    system->first_upper[state] = at;
    pivots[state] = 1 / (diagonal > DBL_EPSILON ? diagonal : DBL_EPSILON);
    for (; at < end; at++)
        factors[at] *= pivots[state];
    for (at = first; at < end; at++)
        system->slot[column[at]] = 0;
}

void bsw_linear_choose(bsw_linear *system, const int64_t *choice) {
    bsw_fill_chain(system->chain, system->model, &(bsw_equations){.choice = choice});
    system->factored = false;
}

bool bsw_linear_samples(const bsw_linear *system) { return system->is_sampled; }

bool bsw_linear_start_sampling(bsw_linear *system) {
    system->factored = false;
    system->sampled = bsw_factors_new(system->chain->state_count);
    return system->sampled != NULL;
}

double *bsw_linear_rewards(bsw_linear *system) { return system->chain->mean_reward; }

static double exit_of(const bsw_model *chain, int64_t state) {
    double exit = 1;
    for (int64_t row = chain->first_row[state]; row < chain->first_row[state + 1]; row++)
        exit -= chain->probability[row];
    return exit;
}

/* Where runs wander, as in a random walk on a grid, ILU(0) needs as many iterations as the grid is
 * wide. These factors cost some fifty of them, but then a few dozen do for any size. */
static bsw_status factor_by_sampling(bsw_linear *system, const bsw_context *context) {
    const bsw_model *chain = system->chain;
    const bsw_rates rates = {.count = (int32_t)chain->state_count,
                             .rows = {chain->first_row, chain->next, chain->probability, 0},
                             .exit = system->vector[PIVOTS]};
    for (int64_t state = 0; state < chain->state_count; state++)
        rates.exit[state] = greater(exit_of(chain, state), DBL_EPSILON);
    bsw_factoring outcome;
    BSW_TRY(bsw_factor_thinly(system->sampled, &rates, (bsw_thinning){1.0 / 24, true},
                              1024 * (chain->state_count + chain->row_count), &outcome, context));
    system->is_sampled = outcome.finished;
    return BSW_OK;
}

double bsw_linear_sweep(const bsw_linear *system, double *values) {
    const bsw_model chain = *system->chain;
    double change = 0;
    for (int64_t state = 0; state < chain.state_count; state++) {
        const double ahead = pair_lookahead(&chain, state, 1, values);
        change = greater(fabs(ahead - values[state]), change);
        values[state] = ahead;
    }
    return change;
}

/* Solves the factors' equations for `right`. */
static void precondition(const bsw_linear *system, const double *right, double *x) {
    const bsw_model chain = *system->chain;
    const double *factors = system->factors;
    if (system->is_sampled) {
        memcpy(x, right, (size_t)chain.state_count * sizeof *x);
        bsw_substitute(system->sampled, false, x);
        return;
    }
    for (int64_t state = 0; state < chain.state_count; state++) {
        double sum = right[state];
        for (int64_t at = chain.first_row[state]; at < system->first_upper[state]; at++)
            sum += factors[at] * x[chain.next[at]];
        x[state] = sum;
    }
    for (int64_t state = chain.state_count - 1; state >= 0; state--) {
        double sum = x[state] * system->vector[PIVOTS][state];
        for (int64_t at = chain.first_row[state + 1] - 1; at >= system->first_upper[state]; at--)
            sum += factors[at] * x[chain.next[at]];
        x[state] = sum;
    }
    const double first = x[0];
    for (int64_t state = 0; system->lifts && state < chain.state_count; state++)
        x[state] += first * system->vector[LIFT][state];
}

/* Where runs linger about the first state, an error that is the same everywhere leaves almost no
 * residual, and ILU(0) hardly sees it. A term of rank one makes the factors exact for it. */
static void prepare_lift(bsw_linear *system) {
    double *lift = system->vector[LIFT];
    for (int64_t state = 0; state < system->chain->state_count; state++)
        lift[state] = greater(exit_of(system->chain, state), 0);
    precondition(system, lift, lift);
    const double first = lift[0];
    for (int64_t state = 0; state < system->chain->state_count; state++)
        lift[state] = (1 - lift[state]) / first;
    system->lifts = true;
}

/* ILU(0) treats the runs in dropped fill as ended, so an iteration carries values only so far. In a
 * deep model most of that fill goes to the diagonal instead: relaxed ILU. Where runs linger, that
 * would leave pivots near 0. */
static bsw_status factor(bsw_linear *system, const bsw_context *context) {
    const double shallow = 24, most_relaxation = 0.975; /* the best of a few on layers and grids */
    if (system->factored) return BSW_OK;
    system->factored = true;
    system->lifts = false;
    system->relaxation = 0;
    if (system->sampled) BSW_TRY(factor_by_sampling(system, context));
    if (system->is_sampled) return BSW_OK;
    const double exit = exit_of(system->chain, 0);
    const bool lingers = exit < 0x1p-7;
    if (!system->stays_plain && !lingers && system->depth > shallow)
        system->relaxation = lesser(1 - shallow / system->depth, most_relaxation);
    for (int64_t state = 0; state < system->chain->state_count; state++)
        factor_row(system, state);
    if (!system->stays_plain && lingers && exit > 0x1p-44) prepare_lift(system);
    return BSW_OK;
}

typedef struct {
    double with_other, with_itself;
} products;

/* image = (I - W) x, and its dot products. */
static products multiply(const bsw_model *chain, const double *x, double *image,
                         const double *other) {
    products dots = {0, 0};
    for (int64_t state = 0; state < chain->state_count; state++) {
        const double element = image[state] = x[state] - expected_next(chain, state, x);
        dots.with_other += element * other[state];
        dots.with_itself += element * element;
    }
    return dots;
}

typedef struct {
    double error; /* the largest residual; infinite if any is not finite */
    double size;  /* of the largest value */
} fit;

static fit find_residual(const bsw_linear *system, const double *x) {
    fit found = {0, 0};
    bool finite = true;
    for (int64_t state = 0; state < system->chain->state_count; state++) {
        const double residual = pair_lookahead(system->chain, state, 1, x) - x[state];
        system->vector[RESIDUAL][state] = residual;
        found.error = greater(fabs(residual), found.error);
        found.size = greater(fabs(x[state]), found.size);
        finite &= fabs(residual) <= DBL_MAX;
    }
    return finite ? found : (fit){INFINITY, 0};
}

/* Moves the trial along STEP, and returns the largest residual that is left. */
static double advance(const bsw_linear *system, double length, const double *image,
                      double *with_shadow) {
    double *const *vector = system->vector;
    double error = 0;
    double dot = 0;
    for (int64_t state = 0; state < system->chain->state_count; state++) {
        vector[TRIAL][state] += length * vector[STEP][state];
        const double residual = vector[RESIDUAL][state] -= length * image[state];
        error = greater(fabs(residual), error);
        dot += residual * vector[SHADOW][state];
    }
    *with_shadow = dot;
    return error;
}

/* Adds steps to TRIAL until `patience` iterations in a row fail to halve RESIDUAL. */
static bsw_status run_bicgstab(const bsw_linear *system, double error, double goal,
                               int64_t patience, int64_t *iterations, const bsw_descent *descent) {
    const bsw_model *chain = system->chain;
    double *const *vector = system->vector;
    double rho = 0;
    for (int64_t state = 0; state < chain->state_count; state++) {
        const double residual = vector[RESIDUAL][state];
        vector[SHADOW][state] = vector[DIRECTION][state] = residual;
        rho += residual * residual;
    }
    double record = error;
    for (int64_t idle = 0; idle<patience && * iterations> 0; idle++, --*iterations) {
        BSW_TRY(bsw_report_descent(descent, record));
        double next_rho;
        precondition(system, vector[DIRECTION], vector[STEP]);
        const double alpha =
            rho / multiply(chain, vector[STEP], vector[DIRECTION_IMAGE], vector[SHADOW]).with_other;
        if (!isfinite(alpha) || advance(system, alpha, vector[DIRECTION_IMAGE], &next_rho) <= goal)
            break;

        precondition(system, vector[RESIDUAL], vector[STEP]);
        const products dots = multiply(chain, vector[STEP], vector[STEP_IMAGE], vector[RESIDUAL]);
        const double omega = dots.with_other / dots.with_itself;
        if (!isfinite(omega)) break;
        error = advance(system, omega, vector[STEP_IMAGE], &next_rho);

        const double beta = next_rho / rho * (alpha / omega);
        if (error <= goal || !isfinite(beta)) break;
        for (int64_t state = 0; state < chain->state_count; state++) {
            vector[DIRECTION][state] =
                vector[RESIDUAL][state] +
                beta * (vector[DIRECTION][state] - omega * vector[DIRECTION_IMAGE][state]);
        }
        rho = next_rho;
        if (error < record / 2) {
            record = error;
            idle = 0;
        }
    }
    return BSW_OK;
}

static bsw_status run_corrections(const bsw_linear *system, double *values, double goal,
                                  int64_t count, const bsw_descent *descent, fit *now) {
    *now = find_residual(system, values);
    for (; count > 0 && now->error > goal && isfinite(now->error); count--) {
        BSW_TRY(bsw_report_descent(descent, now->error));
        precondition(system, system->vector[RESIDUAL], system->vector[STEP]);
        for (int64_t state = 0; state < system->chain->state_count; state++)
            values[state] += system->vector[STEP][state];
        *now = find_residual(system, values);
    }
    return BSW_OK;
}

bsw_status bsw_linear_solve(bsw_linear *system, double *values, double goal, int64_t *iterations,
                            const bsw_descent *descent) {
    enum { TRIAL_ITERATIONS = 48 }; /* with ILU(0) */
    enum { LEAST_PATIENCE = 32, MOST_SETBACKS = 8, NOISE_FACTOR = 8 };
    const int64_t states = system->chain->state_count;
    const size_t bytes = (size_t)states * sizeof *values;
    /* Nothing seems to happen until values have crossed the model, as wide as this if it is flat.
     */
    const int64_t first_patience = LEAST_PATIENCE + (int64_t)sqrt((double)states);
    fit now = find_residual(system, values);
    double record = now.error;
    for (int setbacks = 0; setbacks < MOST_SETBACKS && isfinite(now.error) && *iterations > 0;) {
        const double reachable = fmax(goal, DBL_EPSILON * now.size + DBL_MIN);
        if (now.error <= reachable) break;
        const int64_t patience = first_patience << setbacks;
        BSW_TRY(factor(system, descent->context));
        const bool on_trial = !system->sampled && *iterations > TRIAL_ITERATIONS;
        int64_t trial_left = TRIAL_ITERATIONS;
        memset(system->vector[TRIAL], 0, bytes); /* the steps are summed apart, to round less */
        BSW_TRY(run_bicgstab(system, now.error, fmax(reachable, DBL_EPSILON * now.error), patience,
                             on_trial ? &trial_left : iterations, descent));
        *iterations -= TRIAL_ITERATIONS - trial_left;
        for (int64_t state = 0; state < states; state++)
            system->vector[TRIAL][state] += values[state];
        const fit trial = find_residual(system, system->vector[TRIAL]);
        if (trial_left == 0 && !bsw_linear_start_sampling(system))
            return BSW_OUT_OF_MEMORY(descent->context);
        if (trial.error < record / 2 || trial.error <= reachable) {
            memcpy(values, system->vector[TRIAL], bytes);
            now = trial;
        } else if (trial_left == 0) {
            now = find_residual(system, values);
        } else if (fmin(now.error, record) <=
                   NOISE_FACTOR * rounding_of(system->model->most_rows, now.size)) {
            break;
        } else if (system->lifts || system->relaxation > 0) {
            system->stays_plain = true;
            system->factored = false;
            now = find_residual(system, values);
        } else {
            BSW_TRY(run_corrections(system, values, reachable, smaller(patience, *iterations),
                                    descent, &now));
            *iterations -= patience / 2;
            setbacks += !(now.error < record / 2);
        }
        record = fmin(record, now.error);
    }
    return BSW_OK;
}
