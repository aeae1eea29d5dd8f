/* What this thread's latest failure was about. The public calls give only a message; the command
 * and the package link statically, and clear this before a call. */
#ifndef BSW_MDP_BLAME_H
#define BSW_MDP_BLAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t line; /* of a file, or 0 */
    size_t skip;  /* the start of the message, which names that line */
    bool policy, max_steps, minimize;
} bsw_blame;

extern _Thread_local bsw_blame bsw_blamed;

#endif
