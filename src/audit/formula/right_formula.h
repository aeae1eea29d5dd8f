/* The right formula, read off the kernel's response to each input. */
#ifndef BSW_AUDIT_RIGHT_FORMULA_H
#define BSW_AUDIT_RIGHT_FORMULA_H

#include "audit/formula/regression.h"

/* At INSIDE, or a place before an end. False if memory ran out. */
bool bsw_right_formula(const regression *r, int place, recurrence *right);

#endif
