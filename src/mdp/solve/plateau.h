/* The states of a component that graph search alone can settle. */
#ifndef BSW_MDP_PLATEAU_H
#define BSW_MDP_PLATEAU_H

#include "mdp/solve/graph.h"

typedef struct {
    double top;       /* no state is worth more; INFINITY if that is not known */
    bsw_bounded best; /* the value of the states that can be sure of the best payoff */
} bsw_plateau;

/* For a graph whose every loop has a reward. Gives those states a pair that earns their value, and
 * the others NO_PAIR. */
bsw_status bsw_find_plateau(const bsw_graph *graph, int64_t *choice, bsw_plateau *plateau);

/* A good first choice for the states that have none: to head for the best payoff, by pairs that
 * risk nothing in the near future. States that cannot do so are left alone. */
bsw_status bsw_head_for_top(const bsw_graph *graph, const bsw_plateau *plateau, int64_t *choice);

#endif
