/* What `returns` and `advantages` share: read a log, and write it back with new columns. */
#ifndef BSW_CLI_ANNOTATE_H
#define BSW_CLI_ANNOTATE_H

#include "options.h"

bool annotate(const options *given, bool advantages, bsw_report *report);

#endif
