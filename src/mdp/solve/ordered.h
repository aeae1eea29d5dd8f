/* A copy of a model, arranged so that one pass in place carries values a long way. */
#ifndef BSW_MDP_ORDERED_H
#define BSW_MDP_ORDERED_H

#include "mdp/model/model.h"

/* States are renumbered so that most rows lead to an earlier one. A pair's rows are sorted and
 * merged, and hold gamma; those to the end are dropped, and that to the state itself is divided
 * out. So its look-ahead at gamma 1 has the same true values as the original's. */
typedef struct {
    bsw_model *model;
    int32_t *original; /* [states]: the number that each had */
    int32_t *rank;     /* [states + 1]: the number that each has now */
    int64_t depth;     /* how many steps the search for that order went back */
    double *values;    /* [states] */
} bsw_ordered;

/* Copies the values too, which hint at where runs are headed. Every reward is lowered by `toll`.
 * Free it even after a failure. */
bsw_status bsw_order(bsw_ordered *ordered, const bsw_model *model, double gamma, double toll,
                     const double *values, const bsw_context *context);

/* Copies the values back. */
void bsw_unorder(const bsw_ordered *ordered, double *values);

void bsw_ordered_free(bsw_ordered *ordered);

#endif
