/* Puts a log's rows in episode order and marks how each episode ends. It works on columns in memory
 * and knows nothing of files. */
#ifndef BSW_LOGS_ORDER_H
#define BSW_LOGS_ORDER_H

#include "columns.h"

#define BSW_MAX_ROWS 4000000000U /* rows are counted in 32 bits, to save memory */

/* A row's flags: a bit for each role from BSW_ROLE_TERMINATED to BSW_ROLE_LAST. */
enum {
    BSW_FLAG_TERMINATED = 1 << BSW_ROLE_TERMINATED,
    BSW_FLAG_TRUNCATED = 1 << BSW_ROLE_TRUNCATED,
    BSW_FLAG_DONE = 1 << BSW_ROLE_DONE,
    BSW_FLAG_START = 1 << BSW_ROLE_START,
    BSW_FLAG_LAST = 1 << BSW_ROLE_LAST,
    BSW_FLAGS_ENDING = BSW_FLAG_TERMINATED | BSW_FLAG_TRUNCATED | BSW_FLAG_DONE | BSW_FLAG_LAST
};

/* A column of ids as codes from bsw_labels. */
typedef struct bsw_ids {
    uint32_t *codes; /* NULL if there is no such column */
    uint32_t count;
} bsw_ids;

/* A log's columns, in the order of its rows. Only rewards and flags must be there. */
typedef struct bsw_steps {
    size_t count;
    double *rewards, *values, *next_values; /* NaN where missing */
    double *step;                           /* finite */
    uint8_t *flags;
    unsigned flag_columns; /* the flags that the log has a column for */
    bsw_ids episode, env, agent;
    bool is_list; /* a bare list of rewards, which needs no note that it is one episode */
} bsw_steps;

/* The arguments of an estimator, by position in episode order. */
typedef struct bsw_order {
    size_t count;
    uint32_t *rows; /* the row at each position, or NULL if every row is in its place */
    uint8_t *terminated, *truncated, *mask;
    int64_t *offsets; /* a new sequence starts wherever an episode stops without a flag */
    size_t sequences;
    size_t episodes, cut_off; /* cut off: truncated or unfinished */
    size_t bad_row;           /* after a failure, the row at fault, or SIZE_MAX */
    bsw_role bad_role; /* and the cell, or BSW_ROLE_COUNT. The error is then to follow its text */
} bsw_order;

/* Checks and orders the steps, and notes every choice that changes results. Every number that an
 * estimator will use is then finite. Free the order after a failure too. */
bool bsw_prepare_steps(const bsw_steps *steps, const bsw_choices *choices, bsw_order *order,
                       bsw_report *report);
void bsw_order_free(bsw_order *order);

/* Copy a column into episode order, or back into the order of the rows. `rows` must be there. */
void bsw_gather(const bsw_order *order, const double *from, double *to);
void bsw_scatter(const bsw_order *order, const double *from, double *to);

/* Replace a column on the heap by one in episode order, or back in the order of the rows. NULL
 * stays NULL. False means out of memory. */
bool bsw_to_episode_order(const bsw_order *order, double **column);
bool bsw_to_row_order(const bsw_order *order, double **column);

/* Whether the row at this position is a step after which its episode was cut off. */
bool bsw_is_cut_off(const bsw_order *order, size_t position, size_t sequence_end);

/* True of NULL. */
bool bsw_all_finite(const double *column, size_t count);

/* All false, for the caller to free. NULL means out of memory. */
uint8_t *bsw_new_flags(size_t count);

/* The middle of bsw_prepare_steps. */
bool bsw_order_steps(const bsw_steps *steps, bool autoreset, bsw_order *order, bsw_report *report);

/* A plain row only goes on from the row before: the same ids, the next step, and no flag on either.
 * `plain` has room for one more than the rows. */
void bsw_find_plain_rows(const bsw_steps *steps, uint8_t *restrict plain);

/* If true, sorting would move no row, and find nothing to note or refuse. */
bool bsw_is_in_order(const bsw_steps *steps, bool autoreset, const uint8_t *plain);

/* For autoreset, on the sorted rows. `scratch` is as long as they are. */
bool bsw_check_fillers(const bsw_steps *steps, bsw_order *order, uint32_t *scratch,
                       bsw_report *report);

/* From the sorted rows to everything else. The mask comes in true where a row is known to be plain.
 */
bool bsw_mark_endings(const bsw_steps *steps, bool autoreset, bsw_order *order, bsw_report *report);

/* The first row from `row` on that is not plain, or `count`. */
static inline size_t bsw_skip_plain(const uint8_t *plain, size_t row, size_t count) {
    return plain[row] ? (size_t)((const uint8_t *)memchr(plain + row, 0, count + 1 - row) - plain)
                      : row;
}

static inline uint32_t bsw_row_at(const bsw_order *order, size_t position) {
    return order->rows ? order->rows[position] : (uint32_t)position;
}

static inline bool bsw_flags_part(const bsw_steps *steps, uint32_t before, uint32_t row) {
    return (steps->flags[before] & BSW_FLAGS_ENDING) || (steps->flags[row] & BSW_FLAG_START);
}

static inline bool bsw_same_id(const bsw_ids *ids, uint32_t a, uint32_t b) {
    return !ids->codes || ids->codes[a] == ids->codes[b];
}

static inline bool bsw_same_env(const bsw_steps *steps, uint32_t a, uint32_t b) {
    return bsw_same_id(&steps->env, a, b) && bsw_same_id(&steps->agent, a, b);
}

#endif
