/* What models, policies and values share: a table whose columns are a fixed set of fields, and
 * whose cells are labels, or numbers that may be fractions. */
#ifndef BSW_FILES_FIELDS_H
#define BSW_FILES_FIELDS_H

#include "steps/steps.h"
#include "text/labels.h"
#include "text/table.h"

#include <backsweep/backsweep.h>

typedef enum bsw_field {
    BSW_FIELD_STEP,
    BSW_FIELD_STATE,
    BSW_FIELD_ACTION,
    BSW_FIELD_NEXT_STATE,
    BSW_FIELD_PROBABILITY,
    BSW_FIELD_REWARD,
    BSW_FIELD_TERMINATED,
    BSW_FIELD_VALUE,
    BSW_FIELD_COUNT
} bsw_field;

/* A row may bring two new labels, and the library counts states in 31 bits. */
enum { BSW_MAX_LABELLED_ROWS = 1000000000 };

/* A kind of table. The sets have a bit for each field. */
typedef struct bsw_format {
    const char *description; /* "a model has the columns ..." */
    unsigned needed, optional;
    unsigned ignored; /* expected, so that they get no note */
    bool takes_names; /* in place of a header */
} bsw_format;

typedef struct bsw_fields {
    bsw_table table;
    size_t column[BSW_FIELD_COUNT]; /* or BSW_NO_COLUMN */
    bsw_record row;
    size_t rows; /* of data, so far */
    size_t comments;
    bsw_label_buffer buffer;
    bsw_report *report;
} bsw_fields;

/* Close after a failure too. */
bool bsw_fields_open(bsw_fields *fields, const bsw_text *text, const bsw_format *format,
                     const bsw_text_options *options, bsw_report *report);
void bsw_fields_close(bsw_fields *fields);

/* Hands each row of data to `take`, which finds it in `fields->row`. */
bool bsw_fields_read(bsw_fields *fields, bool (*take)(void *context), void *context);

static inline bool bsw_has_field(const bsw_fields *fields, bsw_field field) {
    return fields->column[field] != BSW_NO_COLUMN;
}

/* Whether the column of rewards is named as one of costs. */
bool bsw_has_costs(const bsw_fields *fields);

/* Empty without the column. Valid until the next label is read. */
bool bsw_field_label(bsw_fields *fields, bsw_field field, bsw_span *label);

/* The code of a label that the model has. */
bool bsw_field_code(bsw_fields *fields, bsw_field field, const bsw_labels *known, uint32_t *code);

/* A whole number, from 0. */
bool bsw_field_step(bsw_fields *fields, int64_t *step);

/* A finite number. A probability is not negative, and may be a percentage. */
bool bsw_field_number(bsw_fields *fields, bsw_field field, double *value);

/* Sets an error about a cell of this row, naming the row's state. Returns false. */
bool bsw_blame_field(const bsw_fields *fields, bsw_field field, const char *problem);

/* For growing several arrays at once. A failure clears `ok` and leaves the array as it was. */
void *bsw_resized(void *array, size_t count, size_t size, bool *ok);

/* An argument for the library, which is absent if `data` is NULL. */
static inline bsw_array bsw_column(const void *data, bsw_type type, const int64_t *count) {
    if (!data) return (bsw_array){0};
    return (bsw_array){.data = data, .type = (int32_t)type, .ndim = 1, .shape = count};
}

#endif
