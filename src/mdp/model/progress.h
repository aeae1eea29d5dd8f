/* Progress of work that shrinks an error by a steady factor. */
#ifndef BSW_MDP_PROGRESS_H
#define BSW_MDP_PROGRESS_H

#include "mdp/model/model.h"

typedef struct {
    const bsw_context *context;
    double first_error, goal;
    double done, share; /* of the whole work: what precedes this, and its own part */
} bsw_descent;

bsw_status bsw_report_descent(const bsw_descent *descent, double error);

#endif
