/* Tries explanations of one output, from the simplest on. */
#ifndef BSW_AUDIT_DIAGNOSIS_H
#define BSW_AUDIT_DIAGNOSIS_H

#include "audit/findings.h"

/* Sets what->right, whose arrays the caller frees, as it does the formulas. `is_from_whitened` says
 * that the result is whitened advantages plus the values. */
diagnosis bsw_diagnose(audit *what, bool is_from_whitened);

#endif
