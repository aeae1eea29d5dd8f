/* Turns on a GPU. The job has at least one sequence, and its data is unchecked. */
#ifndef BSW_CUDA_TURNS_H
#define BSW_CUDA_TURNS_H

#include "core/turn_job.h"
#include "cuda/cuda.h"

/* Any action but TURNS_COUNT. It needs no scratch. */
BSW_EXTERN bsw_status bsw_cuda_turns(const bsw_turn_job *job, bsw_turn_action action,
                                     const bsw_context *context);

#endif
