/* n-step windows on a GPU. Jobs are not empty, and their data is unchecked. */
#ifndef BSW_CUDA_NSTEP_H
#define BSW_CUDA_NSTEP_H

#include "core/nstep_job.h"
#include "cuda/cuda.h"

BSW_EXTERN bsw_status bsw_cuda_nstep_windows(const bsw_job *job, const bsw_nstep *nstep,
                                             const bsw_ring *ring, const bsw_context *context);

BSW_EXTERN bsw_status bsw_cuda_nstep_samples(const bsw_samples *samples, const bsw_ring *ring,
                                             const bsw_context *context);

#endif
