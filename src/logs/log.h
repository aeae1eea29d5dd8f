/* A log in delimited text, read into columns in episode order. */
#ifndef BSW_LOGS_LOG_H
#define BSW_LOGS_LOG_H

#include "labels.h"
#include "order.h"
#include "table.h"

/* Codes of labels, in episode order once the log is read. NULL unless wanted and known. */
typedef struct bsw_visits {
    uint32_t *states, *actions, *next_states;
} bsw_visits;

typedef struct bsw_log {
    bsw_text text;
    bsw_table table; /* points to `text`, so a log must not move */
    bsw_columns columns;
    bsw_labels episodes, envs, agents;
    bsw_steps steps; /* rewards and values in episode order; ids in row order; nothing else */
    bsw_order order;
    bsw_labels states, actions; /* exact text, unlike the ids; next states are among the states */
    bsw_visits visits;
} bsw_log;

/* Reads the log whose `text` the caller has filled, all else being zero but `steps.is_list`. A bare
 * list is rewritten as a table. `decimal` is 0 unless the
 * user gave it. Every number that an estimator will use is then finite. Free after a failure too.
 */
bool bsw_log_read(bsw_log *log, const bsw_choices *choices, char decimal, bsw_report *report);
void bsw_log_drop_ids(bsw_log *log);
void bsw_log_free(bsw_log *log);

/* The middle of bsw_log_read: fills `steps`, in row order, from the table. */
bool bsw_load_steps(bsw_log *log, bsw_report *report);

/* The end of bsw_log_read, for a log with states. */
bool bsw_order_visits(bsw_log *log, bsw_report *report);

/* Moves a zeroed record to the row with this number among the data. Lines are not stored, so this
 * reads the table again. */
bool bsw_find_step(const bsw_log *log, size_t index, bsw_record *row, bsw_report *report);

/* Sets an error about one cell, by the number of its row among the data. */
void bsw_blame_step(const bsw_log *log, size_t index, bsw_role role, const char *problem,
                    bsw_report *report);

#endif
