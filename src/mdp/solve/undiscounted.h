/* The parts of the solver for gamma 1. They take a graph that bsw_graph_merge made, and a `choice`
 * of a pair at each state that ends with probability 1. */
#ifndef BSW_MDP_UNDISCOUNTED_H
#define BSW_MDP_UNDISCOUNTED_H

#include "mdp/solve/graph.h"

/* The values of a choice, by elimination. Gives up, leaving `values` alone, after `budget`
 * multiplications or when its memory would outgrow the graph's. */
bsw_status bsw_eliminate(const bsw_graph *graph, const int64_t *choice, int64_t budget,
                         double *values, bool *solved);

/* Policy iteration, until no pair's gap is above `margin` or rounding hides what is left; 0 asks
 * for values that are right to the last bits. It proves nothing. It stops early at a policy that
 * never ends, and gains: `trap` then has signs. */
bsw_status bsw_improve(const bsw_graph *graph, double margin, int64_t *choice, double *values,
                       bsw_trap *trap);

/* Proves that the optimal values, and those of the choice, are within `bound` of `values`; it tries
 * harder while that is above `tol`. If it is infinite, `trap` may show why. */
bsw_status bsw_prove(const bsw_graph *graph, const int64_t *choice, const double *values,
                     double tol, double *bound, bsw_trap *trap);

#endif
