/* Error bounds for the values of a graph whose every loop has a reward. */
#ifndef BSW_MDP_PROOF_H
#define BSW_MDP_PROOF_H

#include "mdp/solve/improvement.h"

typedef struct {
    const bsw_problem *problem; /* for its tolerance */
    bsw_improver *improver;
    const int64_t *choice; /* ends with probability 1 */
    const double *values;
    double least_size; /* smaller values need be no more exact than one of this size */
    bool any_bound_will_do;

    /* Lowered where a better bound is proven for both the optimum and the choice. */
    double *errors; /* [states] */
    bsw_trap trap;  /* may show why there is none */
} bsw_proof;

/* In one solve, as if every gap along a run had the same sign. */
bsw_status bsw_prove_quickly(bsw_proof *proof);

/* Each side apart, so that gaps may cancel, and in several ways if need be. */
bsw_status bsw_prove_thoroughly(bsw_proof *proof);

/* Whether each error is within the tolerance, or within the share `rounding` of its value. */
bool bsw_is_proven(const bsw_proof *proof, const double *errors, double rounding);

#endif
