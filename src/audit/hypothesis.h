/* A guess at how a result was computed, and what it predicts. */
#ifndef BSW_AUDIT_HYPOTHESIS_H
#define BSW_AUDIT_HYPOTHESIS_H

#include "audit/mistakes.h"
#include "audit/whitening.h"

#include <math.h>

enum { GAMMA, LAM, DISCOUNTS };

typedef struct {
    const mistake *mistake;
    int form;
} slip;

/* All zero is the right calculation. */
typedef struct {
    slip slips[2]; /* in the catalogue's order; unused ones have no mistake */
    bool replaces[DISCOUNTS];
    double discount[DISCOUNTS];
    bool is_restated; /* GAE as lambda returns minus values, or those as GAE plus values */
    whitening whitening;
    bool on_wrong_axis;
    int axis;
} hypothesis;

/* What stays the same while hypotheses are tried. */
typedef struct {
    audit_room room;
    audit_precision precision;
} audit_bench;

typedef enum { RESULT_ONLY, WITH_TOLERANCE } prediction;

/* Begins an attempt. False if a mistake cannot be made on these steps. */
bool bsw_alter(attempt *a, audit_bench *bench, const audit_steps *given, const hypothesis *h);

/* The same, and runs it. */
bool bsw_predict(attempt *a, audit_bench *bench, const audit_steps *given, const hypothesis *h,
                 prediction wanted);

/* NaN and infinities stand for each other, since the order of a sum decides which appears. */
BSW_INLINE bool agrees(const attempt *a, int64_t t, double number) {
    const double y = a->y[t];
    const allowance stored = a->precision.stored;
    const double tolerance = a->tolerance[t] + stored.relative * fabs(y) + stored.absolute;
    if (!isfinite(y)) return !isfinite(number);
    if (a->to_whole)
        return number >= a->to_whole(y - tolerance) && number <= a->to_whole(y + tolerance);
    return fabs(number - y) <= tolerance;
}

/* The last compared step at which the result is not what was predicted, or -1. */
int64_t bsw_last_miss(const attempt *a, const audit_steps *given);

/* Sets the discounts that `h` replaces to those that come nearest to the result. */
bool bsw_fit_discounts(audit_bench *bench, const audit_steps *given, hypothesis *h);

#endif
