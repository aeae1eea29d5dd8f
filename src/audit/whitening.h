/* Results that were shifted and scaled by their own statistics. */
#ifndef BSW_AUDIT_WHITENING_H
#define BSW_AUDIT_WHITENING_H

#include "audit/attempt.h"

typedef struct {
    bool centred, scaled;
    run_kind over;
} whitening;

static inline bool is_whitened(whitening how) { return how.centred || how.scaled; }

/* Whether the result has a mean of 0 or a standard deviation of 1, over all or over each run. */
whitening bsw_find_whitening(const audit_steps *steps, const audit_precision *precision);

typedef struct {
    double scale, shift;
} affine;

/* Brings a->y as near to the result as `how` allows, and any tolerance with it. Fitting spares
 * knowing their eps and ddof, and works on a window too. Returns the last run's map. */
affine bsw_whiten_like_theirs(attempt *a, const audit_steps *given, whitening how);

#endif
