/* The CUDA back end. Jobs are not empty, and their data is unchecked. */
#ifndef BSW_CUDA_CUDA_H
#define BSW_CUDA_CUDA_H

#include "core/job.h"
#include "formulas/list.h"

/* Without CUDA, bsw_open_call has already refused the device. */
#ifdef BSW_HAS_CUDA
#define ON_CUDA(call) (call)
#else
#define ON_CUDA(call) BSW_DEVICE_ERROR
#endif

BSW_EXTERN bsw_status bsw_cuda_sweep(const bsw_job *job, bsw_formula formula,
                                     const bsw_context *context);
/* Its job runs the other way in time from the estimator's. */
BSW_EXTERN bsw_status bsw_cuda_gradient(const bsw_job *reversed, bsw_formula formula, bsw_input wrt,
                                        const bsw_context *context);

#endif
