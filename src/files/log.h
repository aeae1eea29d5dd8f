/* A log in delimited text. */
#ifndef BSW_FILES_LOG_H
#define BSW_FILES_LOG_H

#include "steps/steps.h"

/* Codes of labels, in episode order once the log is read. NULL unless wanted and known. */
typedef struct bsw_visits {
    uint32_t *states, *actions, *next_states;
} bsw_visits;

typedef struct bsw_log {
    bsw_text text;
    bsw_table table; /* points to `text`, so a log must not move */
    /* Of another file's rows, so its lines would mean nothing to the user. Its first column is no
     * data, and has a name only if the times were dates. */
    bool is_copy;
    bsw_steps steps; /* once read: rewards and values in episode order, and ids in row order */
    bsw_order order;
    bsw_labels states, actions; /* exact text, unlike the ids; next states are among the states */
    bsw_visits visits;
} bsw_log;

/* Finds the dialect and the columns. The caller has set `text` and `steps.choices`, and perhaps
 * `is_copy` and `steps.is_list`. A bare list is rewritten as a table. Free after a failure too. */
bool bsw_log_open(bsw_log *log, const bsw_text_options *options, bsw_report *report);

/* Reads an open log. Every number that an estimator will use is then finite. */
bool bsw_log_read(bsw_log *log, bsw_report *report);
void bsw_log_free(bsw_log *log);

/* The cells of the header, for the caller to free. NULL means out of memory. */
bsw_span *bsw_log_names(const bsw_log *log);

/* A pass over the rows. Start from a zeroed one, and free its row. */
typedef struct bsw_log_pass {
    bsw_record row;
    size_t steps, short_rows, comments, headers, totals;
    size_t hidden, first_hidden; /* comments that look like steps, and the line of the first */
} bsw_log_pass;

/* Moves to the next row of data, or to the end, where it tells what it passed over. */
bool bsw_next_step(const bsw_log *log, bsw_log_pass *pass, bsw_report *report);

/* Moves a zeroed record to the row with this number among the data. Lines are not stored, so this
 * reads the table again. */
bool bsw_find_step(const bsw_log *log, size_t index, bsw_record *row, bsw_report *report);

/* Turns a message's row into a line, and shows the cell that it is about. */
void bsw_locate(const bsw_log *log, bsw_message *message);

/* The middle and the end of bsw_log_read. They speak of rows, not of lines. */
bool bsw_load_steps(bsw_log *log, bsw_report *report);
bool bsw_order_visits(bsw_log *log, bsw_report *report);

#endif
