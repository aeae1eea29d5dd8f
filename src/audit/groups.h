/* The audit of group advantages, which have no recurrence. */
#ifndef BSW_AUDIT_GROUPS_H
#define BSW_AUDIT_GROUPS_H

#include <backsweep/audit.h>

/* As bsw_audit, which has checked `options` and the pointers. */
bsw_status bsw_audit_groups(const bsw_array *result, const bsw_args *args, uint32_t options,
                            bsw_verdict **verdict, const bsw_context *context);

#endif
