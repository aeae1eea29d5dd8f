/* From explanations to findings. */
#ifndef BSW_AUDIT_FINDINGS_H
#define BSW_AUDIT_FINDINGS_H

#include "audit/search.h"
#include "audit/verdict.h"

/* The audit of one output. */
typedef struct {
    const bsw_call *call;
    bsw_estimator estimator;
    const bsw_array *result;
    bool is_from_text;
    audit_bench bench;
    audit_steps steps;
    attempt right; /* its arrays are its own */
} audit;

/* What accounts for a result. The first of these that is set holds; none, if nothing does. */
typedef struct {
    explanations known;
    recovery *formulas;
    whitening rescaling; /* the right result, times a number and plus another */
    bool is_all_zero;
    bool is_shuffled;
    bool is_from_whitened; /* returns that are whitened advantages plus the values */

    /* What was done to a result that follows `formulas`. */
    whitening whitening;
    bool is_in_16_bits;
} diagnosis;

void bsw_add_findings(audit *what, const diagnosis *found, whole_verdict *v);

/* The steps compared, what went untested, and the notes on masked steps. */
void bsw_describe_data(const audit *what, whole_verdict *v);

#endif
