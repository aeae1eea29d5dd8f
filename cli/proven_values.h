/* What `evaluate` and `solve` share: values, and an error bound that survives printing them. */
#ifndef BSW_CLI_PROVEN_VALUES_H
#define BSW_CLI_PROVEN_VALUES_H

#include "options.h"
#include "text/charconv.h"

/* Solves if `optimal`, else evaluates, and writes the table. */
bool write_proven_values(const options *given, bool optimal, bsw_report *report);

/* Where 15 digits would use up much of the tolerance, values need all 17, and read back exactly.
 * Otherwise their rounding is added to the bound. */
bool needs_every_digit(const double *values, int64_t count, double tol, double *bound);

typedef struct bound_text {
    char text[BSW_NUMBER_SIZE];
} bound_text;

/* Three digits, rounded up so that the bound still holds. */
bound_text show_bound(double bound);

#endif
