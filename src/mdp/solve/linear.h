/* Solves one policy's equations in an ordered model: BiCGSTAB, preconditioned by ILU(0). */
#ifndef BSW_MDP_LINEAR_H
#define BSW_MDP_LINEAR_H

#include "mdp/model/progress.h"

typedef struct bsw_linear bsw_linear;

/* The model must outlive it. NULL if memory ran out. */
bsw_linear *bsw_linear_new(const bsw_model *ordered);
void bsw_linear_free(bsw_linear *system);

/* Takes a pair, or -1, for each state. */
void bsw_linear_choose(bsw_linear *system, const int64_t *choice);

/* One pass of Gauss-Seidel. Returns the largest change. */
double bsw_linear_sweep(const bsw_linear *system, double *values);

/* Improves the values until no equation is out by more than `goal`, or it gets no closer. Fails
 * only when stopped. */
bsw_status bsw_linear_solve(bsw_linear *system, double *values, double goal,
                            const bsw_descent *descent);

#endif
