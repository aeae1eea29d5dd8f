/* Sends a table to standard output, or to a file that only a complete result replaces. */
#ifndef BSW_CLI_OUTPUT_H
#define BSW_CLI_OUTPUT_H

#include "text/writer.h"

/* `path` is NULL or "-" for standard output. */
bool write_output(const char *path, const bsw_dialect *dialect, bsw_table_source *source,
                  const void *context, bsw_report *report);

/* The same for text that is no table, and so is never aligned. */
bool write_document(const char *path, bsw_table_source *source, const void *context,
                    bsw_report *report);

bool means_standard_output(const char *path);

/* Whether two paths lead to one file, however they are spelt. */
bool is_same_output(const char *path, const char *other);

#endif
