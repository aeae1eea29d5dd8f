/* Solves one policy's equations in an ordered model: BiCGSTAB, preconditioned by ILU(0) or, where
 * that is slow, by sampled factors. */
#ifndef BSW_MDP_LINEAR_H
#define BSW_MDP_LINEAR_H

#include "mdp/model/progress.h"
#include "mdp/solve/ordered.h"

typedef struct bsw_linear bsw_linear;

/* The model must outlive it. NULL if memory ran out. */
bsw_linear *bsw_linear_new(const bsw_ordered *ordered);
void bsw_linear_free(bsw_linear *system);

/* Whether ILU(0) has proved slow. If it did on equations like these, its trial can be skipped. */
bool bsw_linear_samples(const bsw_linear *system);
bool bsw_linear_start_sampling(bsw_linear *system); /* false if memory ran out */

/* Takes a pair, or -1, for each state. */
void bsw_linear_choose(bsw_linear *system, const int64_t *choice);

/* [states]: the right side, which may be changed between solves. */
double *bsw_linear_rewards(bsw_linear *system);

/* One pass of Gauss-Seidel. Returns the largest change. */
double bsw_linear_sweep(const bsw_linear *system, double *values);

/* Improves the values until no equation is out by more than `goal`, it gets no closer, or it has
 * counted `iterations` down to 0. Fails only for memory or when stopped. */
bsw_status bsw_linear_solve(bsw_linear *system, double *values, double goal, int64_t *iterations,
                            const bsw_descent *descent);

#endif
