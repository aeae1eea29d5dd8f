/* LU factors of the equations of one class of a Markov chain, for solving them in both directions.
 */
#ifndef BSW_MDP_FACTORS_H
#define BSW_MDP_FACTORS_H

#include "mdp/model/model.h"

/* Rows of a sparse matrix. A row may name a state twice. */
typedef struct {
    int64_t *first; /* [rows + 1] */
    int32_t *state;
    double *rate;
    int64_t capacity; /* of `state` and `rate` */
} bsw_sparse;

/* The matrix A, for which (A x)[s] = exit[s] * x[s] + the sum of rate * (x[s] - x[next]). For a
 * chain that is I - P. No row names its own state. */
typedef struct {
    int32_t count;
    bsw_sparse rows;
    double *exit;    /* [count] */
    double roundoff; /* covers the relative error of each number, and of a sum over a row */
} bsw_rates;

/* Zeroed, for this many states and entries. Free it even after a failure. */
bsw_status bsw_rates_new(bsw_rates *rates, int64_t states, int64_t entries,
                         const bsw_context *context);
void bsw_rates_free(bsw_rates *rates);

typedef struct bsw_factors bsw_factors;

/* For up to this many states. NULL if memory ran out. */
bsw_factors *bsw_factors_new(int64_t states);
void bsw_factors_free(bsw_factors *factors);

typedef struct {
    bool finished; /* within the budget, and in memory that grows only as the matrix does */
    bool complete; /* nothing was dropped */
    int64_t work, entries;
    /* If complete, this bounds the relative error of each element of a solution, for a right side
     * of one sign, barring underflow. */
    double roundoff;
} bsw_factoring;

/* In long rows, what is below this share of its row is dropped, or replaced by a sample. */
typedef struct {
    double share;
    bool samples;
} bsw_thinning;

/* Work is counted in entries visited. */
bsw_status bsw_factor_thinly(bsw_factors *factors, const bsw_rates *rates, bsw_thinning thinning,
                             int64_t budget, bsw_factoring *outcome, const bsw_context *context);

static inline bsw_status bsw_factor(bsw_factors *factors, const bsw_rates *rates, double drop,
                                    int64_t budget, bsw_factoring *outcome,
                                    const bsw_context *context) {
    return bsw_factor_thinly(factors, rates, (bsw_thinning){drop, false}, budget, outcome, context);
}

/* Replaces b by the x of A x = b, or of x A = b. */
void bsw_substitute(const bsw_factors *factors, bool transposed, double *x);

#endif
