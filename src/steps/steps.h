/* From typed columns to episodes to estimates, for any source. Every rule about names, cells, ids,
 * order and where a log may be cut is here. A caller goes through these in turn:
 *
 *   bsw_find_columns, bsw_start_steps, bsw_feed_cells or bsw_feed_text, bsw_settle_steps,
 *   bsw_prepare_steps, bsw_estimate
 */
#ifndef BSW_STEPS_STEPS_H
#define BSW_STEPS_STEPS_H

#include "text/labels.h"
#include "text/table.h"

#include <backsweep/backsweep.h>

/* ---- Columns, by their names alone */

typedef enum bsw_role {
    BSW_ROLE_REWARD,
    BSW_ROLE_TERMINATED,
    BSW_ROLE_TRUNCATED,
    BSW_ROLE_DONE,
    BSW_ROLE_START,
    BSW_ROLE_LAST, /* RLDS's is_last */
    /* These three change no result. They are read to warn where they would have. */
    BSW_ROLE_UNUSED_DISCOUNT,
    BSW_ROLE_UNUSED_STEP_TYPE,
    BSW_ROLE_UNUSED_MASK,
    BSW_ROLE_EPISODE,
    BSW_ROLE_ENV,
    BSW_ROLE_AGENT, /* parts the rows of one environment further */
    BSW_ROLE_STEP,
    BSW_ROLE_VALUE,
    BSW_ROLE_NEXT_VALUE,
    BSW_ROLE_STATE, /* these three are labels, and only `learn` looks for them */
    BSW_ROLE_ACTION,
    BSW_ROLE_NEXT_STATE,
    BSW_ROLE_AUDITED, /* these three are only ever named, never recognised */
    BSW_ROLE_TIME,
    BSW_ROLE_DISCOUNT,
    BSW_ROLE_FILE, /* BSW_FILE_COLUMN */
    BSW_ROLE_COUNT
} bsw_role;

/* A source of several files adds this column, with an id for each. */
#define BSW_FILE_COLUMN "__backsweep_file"
#define BSW_NO_COLUMN SIZE_MAX

typedef enum bsw_content {
    BSW_NUMBERS,
    BSW_POSITIONS, /* numbers or dates that put rows in order */
    BSW_FLAGS,
    BSW_HINTS, /* the unused columns, in which any cell will do */
    BSW_IDS,
    BSW_CALLERS_OWN /* not fed */
} bsw_content;

bsw_content bsw_role_content(bsw_role role);
const char *bsw_role_name(bsw_role role);
/* The option that settles a role: env for agent. */
const char *bsw_role_option(bsw_role role);

typedef enum bsw_value_use {
    BSW_NO_VALUES,
    BSW_VALUES_AT_CUTS,     /* only to finish episodes that were cut off */
    BSW_VALUES_AFTER_STEPS, /* next-values, else values, else none */
    BSW_ALL_VALUES
} bsw_value_use;

typedef enum bsw_file_use { BSW_FILES_UNSAID, BSW_FILES_APART, BSW_FILES_JOINED } bsw_file_use;

typedef struct bsw_time_unit {
    double size;      /* 0 unless given */
    bool is_duration; /* then in microseconds, as dates are */
} bsw_time_unit;

/* What the user asked for. */
typedef struct bsw_choices {
    /* A column's name, "none", or NULL to recognise it. That of env may be two, with a comma. */
    const char *names[BSW_ROLE_COUNT];
    double gamma;
    bsw_time_unit time_unit;
    bsw_value_use values;
    bsw_file_use files;
    bool states, actions; /* whether these columns are needed; next states come with states */
    bool autoreset;       /* the row after each episode's end is a filler */
    /* The order of the rows is chance, and they may be any share of the log: see bsw_find_keys. */
    bool unordered;
} bsw_choices;

/* A number, or a duration such as 30s or 1d. */
bool bsw_read_time_unit(const char *text, bsw_time_unit *unit, bsw_report *report);

typedef struct bsw_columns {
    size_t index[BSW_ROLE_COUNT]; /* or BSW_NO_COLUMN */
    bsw_excerpt name[BSW_ROLE_COUNT];
    bool negated[BSW_ROLE_COUNT];   /* a flag such as not_done */
    bool step_type[BSW_ROLE_COUNT]; /* a flag that is read from first, mid and last */
    bool guessed[BSW_ROLE_COUNT];   /* from a name that often means something else, as start does */
    bool optional[BSW_ROLE_COUNT];  /* ids that are passed over if no row has one */
    bool dated_time;                /* the caller sets this, if its times were dates */
} bsw_columns;

static inline bool bsw_has(const bsw_columns *columns, bsw_role role) {
    return columns->index[role] != BSW_NO_COLUMN;
}

/* Fails if a needed column is missing, if two fit equally, or if the rows are whole episodes. */
bool bsw_find_columns(const bsw_span *names, size_t count, const bsw_choices *choices,
                      bsw_columns *columns, bsw_report *report);
void bsw_note_columns(const bsw_columns *columns, bsw_report *report);

/* For a bsw_header_rule, whose context is a bsw_choices. */
int bsw_weigh_log_name(bsw_span name, const void *context);

/* If not, the column's cells need not be looked at. */
bool bsw_may_have_role(bsw_span name, const bsw_choices *choices);

/* Whether a name, however it is spelt, is in a list such as " next_state s_prime ". */
bool bsw_name_is_among(bsw_span name, const char *list);

/* `wanted`, or wanted_2 and so on if the log has that already. */
bsw_excerpt bsw_free_name(const bsw_span *names, size_t count, const char *wanted,
                          bsw_report *report);

/* ---- Cells */

#define BSW_MAX_ROWS 4000000000U /* rows are counted in 32 bits, to save memory */

typedef struct bsw_ids {
    uint32_t *codes; /* by row; NULL if there is no such column */
    bsw_labels labels;
    bool is_text;
} bsw_ids;

typedef struct bsw_parts bsw_parts;

/* A log's columns, in the order of its rows. */
typedef struct bsw_steps {
    bsw_choices choices;
    bsw_columns columns;
    bsw_dialect *dialect; /* of numbers in text */
    bsw_parts *parts;     /* NULL unless these rows are part of a longer log */
    bool borrows_numbers; /* the caller has set the arrays of doubles, and keeps them */
    bool is_list;         /* a bare list of rewards, which needs no note that it is one episode */

    size_t count;
    double *rewards, *values, *next_values, *discount; /* NaN where missing */
    double *step, *time;                               /* finite */
    uint8_t *flags;                                    /* a bit for each role */
    unsigned flag_columns;                             /* the flags that the log has a column for */
    bsw_ids episode, env, agent;
    bsw_ids file, origin; /* the files: the first if they are apart, else the second */

    size_t first_empty[BSW_ROLE_COUNT]; /* a flag's row, plus 1 */
    bool says_false[BSW_ROLE_COUNT], wrong_guess[BSW_ROLE_COUNT];
    bool start_follows; /* the first row of the next part has a start flag */
} bsw_steps;

/* For steps with the first group of fields set, and all else zero. */
bool bsw_start_steps(bsw_steps *steps, bsw_report *report);
/* Makes room for so many rows. Those from `count` on are new. */
bool bsw_reserve_steps(bsw_steps *steps, size_t rows, bsw_report *report);
/* NULL for a role that is not numbers. */
double **bsw_numbers_of(bsw_steps *steps, bsw_role role);

/* The first leaves the ids, and the numbers that estimators read. */
void bsw_drop_marks(bsw_steps *steps);
void bsw_drop_ids(bsw_steps *steps);
void bsw_steps_free(bsw_steps *steps);

typedef enum bsw_cell_type {
    BSW_BOOLEANS, /* bytes, 0 or 1 */
    BSW_INTEGERS, /* int64_t */
    BSW_FLOATS,   /* double; NaN is empty */
    BSW_TEXTS,    /* int64_t offsets into `text` */
    BSW_OBJECTS   /* nothing that can be read */
} bsw_cell_type;

typedef struct bsw_cells {
    bsw_cell_type type;
    size_t count;
    const void *values;
    const char *text;
    const int32_t *indices; /* for texts: which one each cell is; may be NULL */
    const uint8_t *valid;   /* 0 where a cell is empty; may be NULL */
} bsw_cells;

static inline bsw_span bsw_text_at(const bsw_cells *cells, size_t i) {
    const int64_t *ends =
        (const int64_t *)cells->values + (cells->indices ? (size_t)cells->indices[i] : i);
    return bsw_between(cells->text + ends[0], cells->text + ends[1]);
}

/* Two threads may feed at once, if one has the flags, hints and ids, and the other the rest. A step
 * or time that may be a date fails with the code "dates". */
bool bsw_feed_cells(bsw_steps *steps, bsw_role role, size_t first_row, const bsw_cells *cells,
                    bsw_report *report);
bool bsw_feed_text(bsw_steps *steps, bsw_role role, size_t row, bsw_span cell, bsw_report *report);

/* Mixes each cell's id into its hash. Equal ids hash alike in every process, and in every type. */
void bsw_hash_ids(const bsw_cells *cells, uint64_t *hashes);

/* Judges each column by all its cells, and drops those that are not what their names suggest. */
bool bsw_settle_steps(bsw_steps *steps, bsw_report *report);

/* ---- Episodes */

/* The arguments of an estimator, by position in episode order. */
typedef struct bsw_order {
    size_t count;
    uint32_t *rows; /* the row at each position, or NULL if every row is in its place */
    uint8_t *terminated, *truncated, *mask;
    int64_t *offsets;  /* a new sequence starts wherever an episode stops without a flag */
    double *discounts; /* NULL where gamma is the discount of every step */
    size_t sequences;
    size_t episodes, cut_off; /* cut off: truncated or unfinished */
} bsw_order;

/* Orders the steps, and tells of every choice that changes results. Every number that an estimator
 * will use is then finite. Free the order after a failure too. */
bool bsw_prepare_steps(bsw_steps *steps, bsw_order *order, bsw_report *report);
void bsw_order_free(bsw_order *order);

static inline uint32_t bsw_row_at(const bsw_order *order, size_t position) {
    return order->rows ? order->rows[position] : (uint32_t)position;
}

/* Copy a column into episode order, or back into the order of the rows. `rows` must be there. */
void bsw_gather(const bsw_order *order, const double *from, double *to);
void bsw_scatter(const bsw_order *order, const double *from, double *to);

/* Replace a column on the heap by one in episode order, or back in the order of the rows. NULL
 * stays NULL. False means out of memory. */
bool bsw_to_episode_order(const bsw_order *order, double **column);
bool bsw_to_row_order(const bsw_order *order, double **column);

/* ---- Logs in parts */

/* Sets of roles. Rows that differ in `envs` never bear on each other. Nor do those that differ in
 * `episodes`, which is 0 if an episode's rows are not enough, for the reason given. */
typedef struct bsw_keys {
    unsigned envs, episodes;
    const char *reason;
} bsw_keys;

/* Fails for unordered rows that the columns cannot put in order. */
bool bsw_find_keys(const bsw_columns *columns, const bsw_choices *choices, bsw_keys *keys,
                   bsw_report *report);

/* What the parts so far have shown. With it, a call may fail with the code "scattered", if rows
 * that belong together lie apart, or "whole", if only the whole log can decide. Either voids the
 * results of the parts before. NULL means out of memory. */
bsw_parts *bsw_new_parts(void);
void bsw_parts_free(bsw_parts *parts);

/* Begins another series of bsw_cut_steps, on rows that do not bear on those before. */
void bsw_restart_cuts(bsw_parts *parts);

/* Lowers the count of settled steps, perhaps to 0, to rows that can be computed alone. The rest
 * must open the next part. The last part is only checked. */
bool bsw_cut_steps(bsw_steps *steps, bool is_last, bsw_report *report);

/* ---- Estimates */

enum { BSW_MOST_NEW_COLUMNS = 2 };

typedef struct bsw_recipe {
    double n, lam;   /* NaN unless given */
    bool advantages; /* GAE, which needs lam and writes advantages and returns */
} bsw_recipe;

bsw_value_use bsw_values_needed(const bsw_recipe *recipe);

/* Rewards, gamma and endings as the library takes them. The shapes are the two numbers given. */
bsw_args bsw_step_arguments(const bsw_steps *steps, const bsw_order *order, int64_t *length,
                            int64_t *offset_count);

/* The call that a recipe stands for. `args` points into this struct, so it must not move. */
typedef struct bsw_estimate_plan {
    bsw_estimator estimator;
    bsw_args args;
    int64_t length, offset_count;
    double *cut_values; /* for the caller to free */
} bsw_estimate_plan;

/* Rewards and values are in episode order. Notes how cut-off episodes are finished. */
bool bsw_plan_estimate(bsw_estimate_plan *plan, const bsw_steps *steps, const bsw_order *order,
                       const bsw_recipe *recipe, bsw_report *report);

/* Plans the call and makes it. `columns` come in episode order. */
bool bsw_estimate(const bsw_steps *steps, const bsw_order *order, const bsw_recipe *recipe,
                  double *const *columns, bsw_report *report);

void bsw_warn_of_overflow(const double *column, size_t count, const char *name, bsw_report *report);

static inline bsw_array bsw_vector(const void *data, bsw_type type, const int64_t *length) {
    return (bsw_array){.data = data, .type = (int32_t)type, .ndim = 1, .shape = length};
}

/* For the library to put its message in the report. */
static inline bsw_context bsw_context_for(bsw_report *report) {
    return (bsw_context){.size = sizeof(bsw_context),
                         .message = report->error.text,
                         .message_size = sizeof report->error.text};
}

#endif
