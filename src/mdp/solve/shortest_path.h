/* Solves and proves a graph whose every loop has a reward, and that can be left from every state: a
 * stochastic shortest-path problem. */
#ifndef BSW_MDP_SHORTEST_PATH_H
#define BSW_MDP_SHORTEST_PATH_H

#include "mdp/solve/cyclic.h"
#include "mdp/solve/plateau.h"

/* Arrays are [states], and `values` has a 0 for the end too. */
typedef struct {
    int64_t *choice; /* at first the plateau's */
    double *values;  /* at first 0 */
    double *errors;  /* infinite if no bound was found */
    bsw_trap trap;   /* if it has signs, there are no values */
} bsw_paths;

bsw_status bsw_find_paths(bsw_settling *settling, const bsw_graph *graph,
                          const bsw_plateau *plateau, bsw_paths *paths);

#endif
