/* A bare list of rewards: one a line, all on one line, or in brackets. */
#ifndef BSW_FILES_LIST_H
#define BSW_FILES_LIST_H

#include "text/text.h"

/* Writes the list as a table of step and reward into a zeroed text, so that it is read like any
 * other log. `decimal` is 0 if the user did not say. */
bool bsw_list_to_table(bsw_span list, char decimal, bsw_text *table, bsw_report *report);

#endif
