/* Projections onto a support, on a GPU. The job's data is unchecked, and it needs no scratch. */
#ifndef BSW_CUDA_PROJECTION_H
#define BSW_CUDA_PROJECTION_H

#include "core/projection_job.h"
#include "cuda/cuda.h"

BSW_EXTERN bsw_status bsw_cuda_project(const bsw_projection_job *job, const bsw_context *context);

#endif
