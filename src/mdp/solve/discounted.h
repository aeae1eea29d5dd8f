/* What a backup proves when gamma is below 1. */
#ifndef BSW_MDP_DISCOUNTED_H
#define BSW_MDP_DISCOUNTED_H

#include "mdp/model/model.h"

/* How far the values that went into the backup can be from the truth. Never NaN. */
double bsw_bound_discounted(const bsw_gaps *gaps, double gamma);

#endif
