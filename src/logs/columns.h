/* Recognises a log's columns from their names alone. */
#ifndef BSW_LOGS_COLUMNS_H
#define BSW_LOGS_COLUMNS_H

#include "report.h"

#include <stdint.h>

typedef enum bsw_role {
    BSW_ROLE_REWARD,
    BSW_ROLE_TERMINATED,
    BSW_ROLE_TRUNCATED,
    BSW_ROLE_DONE,
    BSW_ROLE_START,
    BSW_ROLE_LAST, /* RLDS's is_last */
    BSW_ROLE_EPISODE,
    BSW_ROLE_ENV,
    BSW_ROLE_AGENT, /* parts the rows of one environment further */
    BSW_ROLE_STEP,
    BSW_ROLE_VALUE,
    BSW_ROLE_NEXT_VALUE,
    BSW_ROLE_STATE, /* these three are labels, and only `learn` looks for them */
    BSW_ROLE_ACTION,
    BSW_ROLE_NEXT_STATE,
    BSW_ROLE_AUDITED, /* only ever named, never recognised */
    BSW_ROLE_COUNT
} bsw_role;

#define BSW_NO_COLUMN SIZE_MAX

typedef enum bsw_value_use {
    BSW_NO_VALUES,
    BSW_VALUES_AT_CUTS,     /* only to finish episodes that were cut off */
    BSW_VALUES_AFTER_STEPS, /* next-values, else values, else none */
    BSW_ALL_VALUES
} bsw_value_use;

/* What the user asked for. */
typedef struct bsw_choices {
    /* A column's name, "none", or NULL to recognise it. That of env may be two names with a comma.
     */
    const char *names[BSW_ROLE_COUNT];
    bsw_value_use values;
    bool states, actions; /* whether these columns are needed; next states come with states */
    bool autoreset;       /* the row after each episode's end is a filler */
} bsw_choices;

typedef struct bsw_columns {
    size_t index[BSW_ROLE_COUNT]; /* or BSW_NO_COLUMN */
    bool negated[BSW_ROLE_COUNT]; /* a flag such as not_done */
    bool guessed[BSW_ROLE_COUNT]; /* from a name that often means something else, such as start */
} bsw_columns;

static inline bool bsw_has(const bsw_columns *columns, bsw_role role) {
    return columns->index[role] != BSW_NO_COLUMN;
}

/* "reward", "next-value": as in the command's options. */
const char *bsw_role_name(bsw_role role);

/* Fails if a needed column is missing, if two fit equally, or if the rows are whole episodes. */
bool bsw_find_columns(const bsw_span *names, size_t count, const bsw_choices *choices,
                      bsw_columns *columns, bsw_report *report);

/* Notes which column has which role. */
void bsw_note_columns(const bsw_span *names, const bsw_columns *columns, const bsw_report *report);

/* A bsw_name_weight whose context is a bsw_choices. */
int bsw_weigh_log_name(bsw_span name, const void *context);

#endif
