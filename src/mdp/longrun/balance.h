/* Solves the equations of one class of a Markov chain: A x = b for what runs collect before they
 * leave it, and x A = b for how often they visit each state. */
#ifndef BSW_MDP_BALANCE_H
#define BSW_MDP_BALANCE_H

#include "mdp/longrun/clusters.h"

/* Numbers in twice the precision: high + low. A bias can be 10^12 where its steps are 1. */
typedef struct {
    double *high, *low;
} bsw_wide;

/* Knuth's two-sum. */
static inline void add_wide(bsw_wide numbers, int64_t index, double term) {
    const double old = numbers.high[index], sum = old + term, taken = sum - old;
    numbers.high[index] = sum;
    numbers.low[index] += (old - (sum - taken)) + (term - taken);
}

typedef enum { SOLVED, OUT_OF_RANGE, STALLED } bsw_solving;

typedef struct {
    bsw_rates rates;
    double *right;     /* b, which a solve uses up */
    bsw_wide solution; /* x */

    bsw_solving outcome; /* once it is not SOLVED, solves do nothing until the next preparation */
    double longest;      /* proven to be above the expected time to leave; may be INFINITY */
    bsw_factoring factoring;
    double refined; /* the most by which the last solve changed what complete factors gave */

    bsw_factors *factors;
    bsw_clusters clusters; /* only with incomplete factors */
    int level, top_level;  /* of the factors' completeness */
    int64_t effort; /* the work that iteration may spend on a digit, or better factors take */
    double *vectors;
    const bsw_context *context;
} bsw_balance;

/* Has room for this much. Free it even after a failure. */
bsw_status bsw_balance_new(bsw_balance *balance, int64_t states, int64_t rows,
                           const bsw_context *context);
void bsw_balance_free(bsw_balance *balance);

/* Follows each change of the rates. With `alike`, only their exits have changed. */
bsw_status bsw_prepare_balance(bsw_balance *balance, bool alike);

/* These two go on until about 13 digits are right. For visits, b is not negative. */
bsw_status bsw_solve_totals(bsw_balance *balance);
bsw_status bsw_solve_visits(bsw_balance *balance);

/* To a digit or two. It needs no preparation. */
bsw_status bsw_estimate_visits(bsw_balance *balance);

#endif
