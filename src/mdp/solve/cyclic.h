/* Solves and proves one component that has cycles, once those that it leads to are settled. */
#ifndef BSW_MDP_CYCLIC_H
#define BSW_MDP_CYCLIC_H

#include "mdp/solve/graph.h"

typedef struct {
    const bsw_problem *problem;
    bsw_bounded *known;  /* [states + 1]: zeros until a state is settled */
    int64_t *choice;     /* [states], or NULL */
    int32_t *place;      /* [states + 1]: all 0 between components; see bsw_graph_of_component */
    const double *guess; /* [states], optional, below gamma 1 */
    bool thorough;       /* a quick proof will not do */
    double done, share;  /* of the whole work: what precedes the component in hand, and its own */

    bool missed;      /* a component is beyond the tolerance, so more effort is of no use */
    int64_t too_slow; /* as in bsw_answer */
} bsw_settling;

/* Settles some of the states, and moves the rest, in order, to the end of `members`.
 * An error is infinite where no bound was found. */
bsw_status bsw_settle_cyclic(bsw_settling *settling, int32_t *members, int32_t count,
                             int32_t *settled);

#endif
