/* Undoes whitening without knowing the formula that came before it. */
#ifndef BSW_AUDIT_UNWHITEN_H
#define BSW_AUDIT_UNWHITEN_H

#include "audit/formula/regression.h"
#include "audit/whitening.h"

/* Writes the result as it was before, or NaN in a run that cannot tell. The scale is lost for good,
 * so the one is taken that leaves most weights right. */
bool bsw_unwhiten(regression *r, const recurrence *right, whitening how, double *before);

#endif
