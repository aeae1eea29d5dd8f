/* The CPU back end. Jobs are not empty; `threads` is the most to use, or 0 for the default. */
#ifndef BSW_CPU_CPU_H
#define BSW_CPU_CPU_H

#include "core/job.h"
#include "formulas/list.h"

/* The checks that must read the data: offsets, flags, and per-step gamma and lam. */
bsw_status bsw_check_data(const bsw_call *call, const bsw_job *job);

/* Two parts of that. The second is a slow walk over one argument, which forgives masked steps and
 * can say where the fault is. */
bsw_status bsw_check_offsets(const bsw_call *call, const bsw_offsets *offsets);
bsw_status bsw_find_fault(const bsw_call *call, int id);

/* bsw_check_data that also fills in job->bits, so that flags wider than a byte are read from memory
 * only once. If it succeeds, bsw_free_bits must follow. Time may not be reversed in between. */
bsw_status bsw_check_and_pack(const bsw_call *call, bsw_job *job);
void bsw_free_bits(bsw_job *job);

void bsw_sweep_along(const bsw_job *job, bsw_formula formula, int64_t threads);
void bsw_sweep_across(const bsw_job *job, bsw_formula formula, int64_t threads);

/* This job may have no steps, and still sequences whose bootstraps get a gradient of 0. */
void bsw_sweep_gradient(const bsw_job *job, bsw_formula formula, bsw_input wrt, int64_t threads);

enum { BSW_EPISODE_PARTS = 256 };

/* The job's sequences in parts, and the row at which each part's episodes end. */
typedef struct {
    int64_t end_row[BSW_EPISODE_PARTS];
    int64_t total;
} bsw_episode_counts;

void bsw_tally_episodes(const bsw_job *job, bsw_episode_counts *counts, int64_t threads);

/* `columns` are those of bsw_episode_returns, with counts->total rows. */
void bsw_list_episodes(const bsw_job *job, const bsw_episode_counts *counts,
                       const bsw_array *const *columns, int64_t threads);

#endif
