/* What group advantages share with their audit, and with the statistics. */
#ifndef BSW_API_SCORES_H
#define BSW_API_SCORES_H

#include "core/call.h"
#include "core/reductions.h"

/* Checks the arguments of bsw_group_advantages, and fills in their defaults. */
bsw_status bsw_open_groups(bsw_call *call, bsw_scaling *scaling, const bsw_args *args,
                           const bsw_context *context);

/* `out` may be absent. */
void bsw_describe_entries(bsw_entries *entries, const bsw_call *call, const bsw_array *out,
                          const bsw_walk *walk);

/* The checks that read the data, where the call makes those. */
bsw_status bsw_check_entries(const bsw_call *call);

/* The job may be empty. */
bsw_status bsw_standardize(const bsw_call *call, const bsw_group_job *job);

#endif
