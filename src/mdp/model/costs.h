/* The solvers only maximise. To minimise, they get the rewards negated, which rounds nothing. */
#ifndef BSW_MDP_COSTS_H
#define BSW_MDP_COSTS_H

#include "mdp/model/model.h"

/* For a call that looks for the best actions: fails if that would maximise costs. */
bsw_status bsw_check_direction(const bsw_model *model, bool minimize, const bsw_context *context);

/* `negated` borrows all but its rewards. Release it even after a failure; it may also be zeros. */
bsw_status bsw_negate_model(const bsw_model *model, bsw_model *negated, const bsw_context *context);
void bsw_release_negated(bsw_model *negated);

/* In place, if the model is negated: from the caller's sign to the solvers', or back. `numbers`
 * may be NULL. */
void bsw_convert_sign(const bsw_model *model, double *numbers, int64_t count);

#endif
