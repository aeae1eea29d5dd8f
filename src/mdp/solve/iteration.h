/* For models in which values spread slowly: policy iteration on an ordered copy, on one thread. */
#ifndef BSW_MDP_ITERATION_H
#define BSW_MDP_ITERATION_H

#include "mdp/model/progress.h"

/* Moves the values towards the optimum of the model, with its rewards lowered by `toll`, until no
 * gap is above the descent's goal or they get no closer. It proves nothing. It gives up where
 * solving by components promises to be faster. */
bsw_status bsw_iterate_policies(const bsw_model *model, double gamma, double toll, double *values,
                                const bsw_descent *descent, bool *gave_up);

#endif
