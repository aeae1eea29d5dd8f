/* The simplest hypotheses that reproduce a result. */
#ifndef BSW_AUDIT_SEARCH_H
#define BSW_AUDIT_SEARCH_H

#include "audit/evidence.h"

enum { MOST_EXPLANATIONS = 24 };

/* All equally simple, and no two with the same kinds. */
typedef struct {
    hypothesis found[MOST_EXPLANATIONS];
    int count;
} explanations;

/* Adds those that make `mistakes` (0, 1 or 2) more than `base` does. A wrong discount is one. */
void bsw_search(evidence *e, const hypothesis *base, int mistakes, mistake_sharpness bluntest,
                explanations *into);
void bsw_search_discounts(evidence *e, const hypothesis *base, explanations *into);

#endif
