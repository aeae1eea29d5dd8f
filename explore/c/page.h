/* What the page calls, through js/library.js. Arrays are the caller's. A failure is explained on
 * standard error, in the command's words, and the page shows that text. */
#ifndef EXPLORE_PAGE_H
#define EXPLORE_PAGE_H

#include "text/report.h"

#include <backsweep/mdp.h>
#include <stdbool.h>

#define EXPORT(name) __attribute__((export_name(#name))) name
#define IMPORT(name) __attribute__((import_module("page"), import_name(#name))) name

/* Hands the page a copy. */
void IMPORT(take_text)(const char *text, size_t size);
double IMPORT(milliseconds)(void);

/* For the next call of the library, which it stops before the page seems to hang. */
const bsw_context *new_context(void);

/* False, with the reason said, unless the status of the latest context's call is BSW_OK. */
bool succeeded(bsw_status status);

/* Equal chances among the pairs that are `chosen` in each state. NULL means out of memory. Free it
 * with free(). */
bsw_policy *new_policy(const bsw_model *model, const bool *chosen);

#endif
