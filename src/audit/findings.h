/* From explanations to the verdict that a caller reads. */
#ifndef BSW_AUDIT_FINDINGS_H
#define BSW_AUDIT_FINDINGS_H

#include "audit/search.h"

#include <backsweep/audit.h>

typedef struct {
    const bsw_call *call;
    audit_bench bench;
    audit_steps steps;
    attempt right;    /* its arrays are its own */
    bool is_rescaled; /* the explanations' whitening is not by the result's own statistics */
} audit;

/* NULL if memory ran out. */
bsw_verdict *bsw_make_verdict(audit *what, const explanations *explained);

#endif
