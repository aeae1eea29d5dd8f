/* Turns on the CPU. Jobs may be empty. */
#ifndef BSW_CPU_TURNS_H
#define BSW_CPU_TURNS_H

#include "core/turn_job.h"

/* A mask that is not boolean is read once, for its check, and kept as bits: up to two more passes
 * follow, and verl's int64 mask is twice the size of the data. */
typedef struct {
    const bsw_turn_job *job;
    uint64_t *bits;  /* NULL for a boolean mask, or if there was no memory for them */
    int64_t threads; /* the most to use, or 0 for the default */
} bsw_turns;

/* False if some flag is neither 0 nor 1. Either way, bsw_close_turns must follow. */
bool bsw_open_turns(bsw_turns *turns, const bsw_turn_job *job, int64_t threads);
void bsw_close_turns(bsw_turns *turns);

/* Of any one sequence. */
int64_t bsw_most_turns(const bsw_turns *turns);

void bsw_cpu_turns(const bsw_turns *turns, bsw_turn_action action);

#endif
