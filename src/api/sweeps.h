/* What the sweeps share with their gradients. */
#ifndef BSW_API_SWEEPS_H
#define BSW_API_SWEEPS_H

#include "core/job.h"
#include "formulas/list.h"

typedef struct {
    bsw_formula formula;
    bsw_signature signature;
} bsw_sweep_estimator;

/* By bsw_estimator. One that is no sweep has no name. */
extern const bsw_sweep_estimator bsw_sweep_estimators[BSW_RETRACE + 1];

void bsw_fold_sweep(bsw_job *job, const bsw_call *call, bsw_formula formula,
                    const bsw_array *const *outputs, int output_count);

#endif
