/* Projections onto a support, on the CPU. */
#ifndef BSW_CPU_PROJECTION_H
#define BSW_CPU_PROJECTION_H

#include "core/projection_job.h"
#include "cpu/isa.h"

/* A copy of a job's support, which no other thread can change after its check. */
typedef struct {
    double *atom; /* followed by NaN, as far as a vector from the last one reads, and one more */
    double *inverse_gap; /* up to the next atom; 0 from the last on */
    int64_t last;
    double density; /* gaps to a unit of length, on average */
} bsw_support;

/* False if there is no memory. Otherwise the caller frees support->atom. */
bool bsw_copy_support(bsw_support *support, const bsw_projection_job *job);

/* The first atom that is not finite, or not above the one before by a usable gap; or -1. */
int64_t bsw_find_bad_atom(const bsw_support *support);

/* `threads` is the most to use, or 0 for the default. */
void bsw_cpu_project(const bsw_projection_job *job, const bsw_support *support, int64_t threads);

typedef struct {
    void (*project)(const bsw_projection_job *job, const bsw_support *support, int64_t first,
                    int64_t end);
} bsw_projection_table;

const bsw_projection_table *bsw_projection_kernels(void);

#endif
