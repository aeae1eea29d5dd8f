/* The chain that a policy makes of a model, as communicating classes. A class that nothing leaves
 * is recurrent, and the others are transient. */
#ifndef BSW_MDP_CLASSES_H
#define BSW_MDP_CLASSES_H

#include "mdp/longrun/balance.h"
#include "mdp/solve/graph.h"

typedef struct {
    const bsw_problem *problem;
    bsw_graph chain; /* pair s belongs to state s */

    /* Rows lead only to the same class, an earlier one, or the end. */
    int32_t count;
    int32_t *class_of;     /* [states + 1]: the end has `count` */
    int32_t *first_member; /* [count + 1] */
    int32_t *members;      /* [states] */
    int32_t *place;        /* [states]: among its class's members */
    bool *recurrent;       /* [count] */

    /* The class in hand. Its equations number the states by their places. */
    const int32_t *states;
    int32_t size;
    bsw_balance balance;
    int64_t *slot; /* [size]: where a place was last written into their rows */
} bsw_classes;

/* Under the problem's weights. Free it even after a failure. */
bsw_status bsw_classes_new(bsw_classes *classes, const bsw_problem *problem);
void bsw_classes_free(bsw_classes *classes);

/* Takes a class in hand. */
bsw_status bsw_open_class(bsw_classes *classes, int32_t number);

/* Prepares its equations, those of I - gamma P. */
bsw_status bsw_pose_class(bsw_classes *classes, double gamma);

/* For a recurrent class: leaves its stationary distribution in the solution's high part, if the
 * outcome is SOLVED. The equations are then those of I - P, with an exit of 1 at `root`, the place
 * of a frequent state. */
bsw_status bsw_find_shares(bsw_classes *classes, int32_t *root);

/* Fails, with the reason, unless the class's equations were solved. */
bsw_status bsw_require_solved(const bsw_classes *classes);
bsw_status bsw_refuse_unsolved(const bsw_problem *problem, bsw_solving outcome, int64_t state);

#endif
