/* Solves a model that has a graph's transitions and other rewards. */
#ifndef BSW_MDP_DERIVED_H
#define BSW_MDP_DERIVED_H

#include "mdp/solve/graph.h"

typedef struct {
    const double *rewards; /* [pairs]: NaN leaves a pair out. NULL for all pairs, with no reward */
    const double *stops;   /* [states], optional: the reward for ending there; NaN if it cannot */
    double ending;         /* the reward added to each row that ends */
    double gamma, tol;
} bsw_derived;

/* The answer's choice has pairs of the graph, and NO_PAIR to stop. Its bound may be above tol. */
bsw_status bsw_solve_derived(const bsw_graph *graph, const bsw_derived *derived,
                             bsw_answer *answer);

#endif
