/* A checked call of categorical_targets, or of two_hot, which is that of states that have all
 * terminated. It has at least one state and one atom. */
#ifndef BSW_CORE_PROJECTION_JOB_H
#define BSW_CORE_PROJECTION_JOB_H

#include "core/reductions.h"

typedef struct {
    bsw_flat rewards, gamma, terminated; /* numbered by state */
    bsw_lines next_probs, out;           /* a line of atoms for each state */
    bsw_operand support;
    int64_t states, atoms;
} bsw_projection_job;

/* Whether the result is two_hot of the reward. */
BSW_INLINE bool ends_at(const bsw_projection_job *job, int64_t state) {
    return !job->next_probs.first.type || read_flat(&job->terminated, state) != 0;
}

#endif
