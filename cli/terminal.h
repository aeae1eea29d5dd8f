/* Standard error: notes, and on a terminal a line of progress that they replace. */
#ifndef BSW_CLI_TERMINAL_H
#define BSW_CLI_TERMINAL_H

#include "text/report.h"

/* For a bsw_report. */
void say(void *context, const bsw_message *message);
bool show_reading(void *context, double done);

/* For a bsw_context. `task` is a string such as "solving". */
int show_progress(void *task, double done);

/* Safe in a signal handler. */
void clear_progress(void);

/* Adds to the line the error bound that stands here, until this is called with NULL. */
void watch_bound(const double *bound);

#endif
