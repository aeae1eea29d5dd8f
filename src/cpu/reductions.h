/* The CPU's reductions. `threads` is the most to use, or 0 for the default. */
#ifndef BSW_CPU_REDUCTIONS_H
#define BSW_CPU_REDUCTIONS_H

#include "core/statistics.h"

void bsw_cpu_q_targets(const bsw_q_job *job, int64_t threads);

/* `rewards` are the job's, numbered in the order of memory. */
void bsw_cpu_add_scores(const bsw_entries *rewards, const bsw_score_job *job, int64_t threads);

/* The first two are for one line, and of weights the second takes only those of a mean. False, with
 * nothing written, means no memory. */
void bsw_standardize_by_size(const bsw_group_job *job, int64_t threads);
bool bsw_standardize_by_id(const bsw_group_job *job, int64_t threads);
bool bsw_standardize_by_line(const bsw_group_job *job, int64_t threads);

/* Of all the unmasked entries. */
double bsw_batch_std(const bsw_group_job *job, int64_t threads);

void bsw_cpu_moments(const bsw_moments_job *job, int64_t threads);
void bsw_cpu_whiten_by(const bsw_entries *entries, const bsw_known_moments *known,
                       bsw_scaling scaling, int64_t threads);
void bsw_cpu_scale_rewards(const bsw_scaler_job *job);

#endif
