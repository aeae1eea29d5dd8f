/* What is not delimited text, or holds dates, goes to the Python package that pip installs beside
 * the command. backsweep/_datasets/command.py is the other end. */
#ifndef BSW_CLI_HANDOVER_H
#define BSW_CLI_HANDOVER_H

#include "options.h"

/* Whether the report's error is one that the package may get past. */
bool is_for_package(const bsw_report *report);

/* For both of these, `piped` has the bytes of an input that cannot be read twice, or is NULL. They
 * fail by adding to the report's error if the package is not there, and end the program if it
 * fails. */

/* The package does all of `returns` or `advantages`, so this returns only after a failure. */
void annotate_in_package(const options *given, const bsw_text *piped, bool advantages,
                         bsw_report *report);

/* The package writes the columns that have a role, as CSV. */
bool copy_from_package(const options *given, const bsw_text *piped, bsw_text *copy,
                       bsw_report *report);

#endif
