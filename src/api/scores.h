/* What group advantages share with their audit. */
#ifndef BSW_API_SCORES_H
#define BSW_API_SCORES_H

#include "core/call.h"
#include "core/reductions.h"

/* Checks the arguments of bsw_group_advantages, and fills in their defaults. */
bsw_status bsw_open_groups(bsw_call *call, bsw_scaling *scaling, const bsw_args *args,
                           const bsw_context *context);

#endif
