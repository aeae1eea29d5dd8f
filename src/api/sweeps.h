/* What the sweeps share with their gradients. */
#ifndef BSW_API_SWEEPS_H
#define BSW_API_SWEEPS_H

#include "core/job.h"
#include "formulas/list.h"

void bsw_fold_sweep(bsw_job *job, const bsw_call *call, bsw_formula formula,
                    const bsw_array *const *outputs, int output_count);

#endif
