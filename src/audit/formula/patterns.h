/* Known mistakes as patterns of weights, however the loop was spelt. */
#ifndef BSW_AUDIT_PATTERNS_H
#define BSW_AUDIT_PATTERNS_H

#include "audit/formula/recovery.h"

/* The mistake that accounts for a wrong formula of `found`, or NULL. */
const mistake *bsw_match_pattern(const recovery *found, const place_formulas *at);

#endif
