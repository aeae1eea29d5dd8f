/* Running another program. `words` are its path and its arguments, and end with NULL. `input` is a
 * file at its start, or NULL for our own standard input. A failure sets errno. */
#ifndef BSW_CORE_OS_PROGRAMS_H
#define BSW_CORE_OS_PROGRAMS_H

#include "core/os/files.h"

#include <stdint.h>

/* Beside this program itself, not beside a link to it, such as pipx makes. */
bool bsw_find_program(const char *name, char path[BSW_PATH_SIZE]);

/* This process ends as that program does. Returns only if it cannot be started. */
void bsw_become_program(const char *const *words, FILE *input);

typedef struct {
    FILE *output; /* its standard output */
    intptr_t id;
} bsw_child;

bool bsw_start_program(bsw_child *child, const char *const *words, FILE *input);

/* Closes its output, and tells whether it succeeded. A signal that ended it ends us too, unless
 * that came of the closing. */
bool bsw_wait_for_program(bsw_child *child);

#endif
