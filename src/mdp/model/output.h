/* The caller's optional result arrays, as the calls on models check and fill them. */
#ifndef BSW_MDP_OUTPUT_H
#define BSW_MDP_OUTPUT_H

#include "core/array.h"

/* Fails unless the view is absent, or has the type and shape of `like` and does not overlap itself.
 */
bsw_status bsw_check_result(const bsw_array *view, const char *name, const bsw_array *like,
                            const bsw_context *context);

/* Copies float64 or int64 elements along the last axis of a view, if it is there. `line` indexes
 * the first of two axes. */
void bsw_store_line(const bsw_array *view, int64_t line, const void *elements);

#endif
