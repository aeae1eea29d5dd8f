/* What a command needs: its arguments, the standard streams, and interrupts. */
#ifndef BSW_CORE_OS_CONSOLE_H
#define BSW_CORE_OS_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

/* Call it first. The standard streams then pass bytes unchanged. Returns main's arguments, which on
 * Windows become UTF-8 and have their wildcards expanded; NULL if there is no memory for that. */
char **bsw_start_command(char **arguments);

/* Whether it shows UTF-8 and obeys escape sequences. */
bool bsw_is_terminal(FILE *file);

/* Whether this errno, from a write, says that the reader has gone. */
bool bsw_means_closed_pipe(int error);

/* `tidy_up` runs before Ctrl-C and its kin end the process: in a signal's handler, or on a thread
 * of its own. */
void bsw_before_interrupt(void (*tidy_up)(void));

/* Writes to standard error, also from `tidy_up`. */
void bsw_write_urgently(const char *text, size_t size);

#endif
