/* One run of the right kernel on inputs that mistakes have altered. */
#ifndef BSW_AUDIT_ATTEMPT_H
#define BSW_AUDIT_ATTEMPT_H

#include "audit/precision.h"

enum { MOST_BUFFERS = 48 };

/* Arrays that every attempt uses again, each with room for the whole problem. If memory runs out,
 * `failed` is set and attempts go on, harmlessly, with meaningless numbers. */
typedef struct {
    double *buffer[MOST_BUFFERS]; /* the first is kept for that */
    int used;
    int64_t capacity;
    int64_t threads;
    bool failed;
} audit_room;

bool bsw_open_room(audit_room *room, const audit_steps *steps, int64_t threads);
void bsw_close_room(audit_room *room);

typedef struct {
    audit_room *room;
    audit_steps steps;
    int64_t joined_offsets[2];
    const audit_steps *given; /* before any mistake */
    const double *addend;     /* to the kernel's result; may be NULL */
    int values_added;         /* 1 or -1 if the loop got its result from the other of GAE's pair */

    audit_precision precision;
    double (*to_whole)(double); /* how the result was made whole; or NULL */
    bool stepwise; /* each step went on from the rounded result after it, which is known */

    double *y, *tolerance; /* the outcome */
} attempt;

/* Each lasts until the next attempt begins. A copy of NULL is all 0. */
double *bsw_spare_numbers(attempt *a);
double *bsw_copy_numbers(attempt *a, const double *from);
uint8_t *bsw_copy_flags(attempt *a, const uint8_t *from);

/* Absent values count as 0. */
double *bsw_run_kernel(attempt *a, const audit_steps *steps);

/* The same problem with every v+ in next_values and every end in truncated, so that a mistake can
 * change one without the other. */
void bsw_spell_out(attempt *a);

/* The same problem as `returns` of one term a step, such as GAE's delta, with every end a
 * termination. Not for n-step returns. Returns v+, and the terms may be changed. */
const double *bsw_reduce_to_terms(attempt *a);

/* Moves what values contribute to returns or n-step returns into the addend. */
void bsw_set_values_aside(attempt *a);

/* Sets a->tolerance, from a->y. */
void bsw_find_tolerance(attempt *a);

/* Moves a->y to where each step would be after the given result's own next step. */
void bsw_follow_theirs(attempt *a);

#endif
