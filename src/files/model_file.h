/* A model as text: state,action,next_state,probability,reward[,terminated]. bsw_model_from_file
 * then checks the sums and names their lines. */
#ifndef BSW_FILES_MODEL_FILE_H
#define BSW_FILES_MODEL_FILE_H

#include "fields.h"
#include "text/labels.h"
#include "text/table.h"

#include <backsweep/mdp.h>

/* `args` points into this struct, so it must not move. */
typedef struct bsw_model_file {
    /* Labels as the user means them, without a file's quotes. States are numbered as they first
     * appear in the state column; those that have no rows follow, from `states_with_rows` on.
     * A reward process has one action, whose label is empty. */
    bsw_labels states, actions;
    uint32_t states_with_rows;
    bool has_actions;
    bsw_dialect dialect; /* borrows nothing from the text */

    bsw_model_args args;
    int64_t count;
    uint32_t *state, *action, *next_state;
    double *probability, *reward;
    uint8_t *terminated; /* NULL without that column */
    int64_t *line;
    char **state_labels, **action_labels;
} bsw_model_file;

/* bsw_finish_delimited, whose error shows the table that was expected. */
bool bsw_finish_model_text(bsw_text *text, bsw_report *report);

/* For a table that is no text: each field's place among `names`, which are a line of CSV. */
bool bsw_model_columns(const char *names, size_t columns[BSW_FIELD_COUNT], bool *costs,
                       bsw_report *report);

/* The text may be freed afterwards. Free the model after a failure too. */
bool bsw_model_file_read(bsw_model_file *model, const bsw_text *text,
                         const bsw_text_options *options, bsw_report *report);

/* bsw_model_new, with its failure in the report. */
bsw_status bsw_model_from_file(bsw_model_file *file, bsw_model **model, const bsw_context *context,
                               bsw_report *report);

/* The library's latest failure as an error of the report's source, with its line if it has one. */
void bsw_take_failure(const bsw_context *context, bsw_report *report);

/* Numbers read back exactly. `*write_error` is as for bsw_write_table. */
bool bsw_model_file_write(const bsw_model *model, const char *path, int *write_error,
                          bsw_report *report);

/* Frees `args` and everything after it, once the library has made its copy. */
void bsw_model_file_drop_rows(bsw_model_file *model);
void bsw_model_file_free(bsw_model_file *model);

#endif
