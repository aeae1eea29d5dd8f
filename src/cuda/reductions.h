/* The reductions on CUDA. Their data is unchecked. */
#ifndef BSW_CUDA_REDUCTIONS_H
#define BSW_CUDA_REDUCTIONS_H

#include "core/statistics.h"
#include "cuda/cuda.h"

/* These two need no scratch. `rewards` are the job's, numbered in the order of memory. */
BSW_EXTERN bsw_status bsw_cuda_q_targets(const bsw_q_job *job, const bsw_context *context);
BSW_EXTERN bsw_status bsw_cuda_add_scores(const bsw_entries *rewards, const bsw_score_job *job,
                                          const bsw_context *context);

BSW_EXTERN bsw_status bsw_cuda_standardize(const bsw_group_job *job, const bsw_context *context);
BSW_EXTERN bsw_status bsw_cuda_moments(const bsw_moments_job *job, const bsw_context *context);
BSW_EXTERN bsw_status bsw_cuda_whiten_by(const bsw_entries *entries, const bsw_known_moments *known,
                                         bsw_scaling scaling, const bsw_context *context);
BSW_EXTERN bsw_status bsw_cuda_scale_rewards(const bsw_scaler_job *job, const bsw_context *context);

#endif
