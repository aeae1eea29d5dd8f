/* The steps without their masked ones, so that t + 1 is the next step that counts. */
#ifndef BSW_AUDIT_UNMASKED_H
#define BSW_AUDIT_UNMASKED_H

#include "audit/steps.h"

/* `gaps` gets GAP_BEFORE and GAP_AFTER for each step that is left. Free both after a failure too.
 */
bool bsw_copy_unmasked(const audit_steps *from, audit_steps *to, uint8_t **gaps);

#endif
