/* Where the runs of a policy spend their steps. Arrays are [states], and results start as zeros. */
#ifndef BSW_MDP_VISITS_H
#define BSW_MDP_VISITS_H

#include "mdp/model/model.h"

/* Both use up `start`, a distribution. */
bsw_status bsw_find_occupancy(const bsw_problem *problem, double *start, double *visits);

/* `start` may be all zeros, if every start gives the same shares. */
bsw_status bsw_find_stationary(const bsw_problem *problem, double *start, double *shares);

#endif
