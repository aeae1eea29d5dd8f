/* A log's rows as they came, with new columns after them. */
#ifndef BSW_FILES_EXTEND_H
#define BSW_FILES_EXTEND_H

#include "steps/steps.h"
#include "text/writer.h"

typedef struct bsw_extension {
    const bsw_table *table;
    size_t rows, count;
    const char *names[BSW_MOST_NEW_COLUMNS];
    /* Asked row by row. False stops the writing, and the caller knows why. */
    bool (*number)(void *context, size_t row, size_t column, double *value);
    void *context;
} bsw_extension;

/* A bsw_table_source, whose context is a bsw_extension. */
bool bsw_put_extended(bsw_writer *writer, const void *context, bsw_report *report);

#endif
