/* Progress of work that shrinks an error by a steady factor. */
#ifndef BSW_MDP_PROGRESS_H
#define BSW_MDP_PROGRESS_H

#include "mdp/model/model.h"

typedef struct {
    const bsw_context *context;
    double first_error, goal;
    double done, share; /* of the whole work: what precedes this, and its own part */
    double *bound;      /* optional: the least error bound so far */
    double horizon;     /* turns a gap into that */
} bsw_descent;

bsw_status bsw_report_descent(const bsw_descent *descent, double error);

/* For values whose best look-ahead is no further than this from them. */
void bsw_note_gap(const bsw_descent *descent, double gap);

/* The caller's progress function, behind one that never lets the fraction fall. */
typedef struct {
    int (*progress)(void *progress_data, double fraction);
    void *progress_data;
    double fraction;
} bsw_ratchet;

/* The ratchet must last as long as the context. */
void bsw_add_ratchet(bsw_context *context, bsw_ratchet *ratchet);

#endif
