/* What the files of this folder share. */
#ifndef BSW_STEPS_ROWS_H
#define BSW_STEPS_ROWS_H

#include "steps.h"

enum {
    BSW_FLAG_TERMINATED = 1 << BSW_ROLE_TERMINATED,
    BSW_FLAG_TRUNCATED = 1 << BSW_ROLE_TRUNCATED,
    BSW_FLAG_DONE = 1 << BSW_ROLE_DONE,
    BSW_FLAG_START = 1 << BSW_ROLE_START,
    BSW_FLAG_LAST = 1 << BSW_ROLE_LAST,
    BSW_HINT_DISCOUNTED = 1 << BSW_ROLE_UNUSED_DISCOUNT,
    BSW_HINT_FIRST = 1 << BSW_ROLE_UNUSED_STEP_TYPE,
    BSW_HINT_MASKED = 1, /* the rewards need no bit */
    BSW_FLAGS_ENDING = BSW_FLAG_TERMINATED | BSW_FLAG_TRUNCATED | BSW_FLAG_DONE | BSW_FLAG_LAST
};

struct bsw_parts {
    bool begun, shuffled;
    bool wrong_guess[BSW_ROLE_COUNT];
    unsigned char seen[BSW_ROLE_COUNT]; /* kinds of cell: see settle.c */
    struct bsw_cuts {
        bsw_labels episodes; /* their hashes */
        uint64_t env;
        double lowest;
        size_t lowest_count;
        bool begun, restarts, by_flags;
    } cuts;
};

/* Sets an error that is to follow the cell's text. */
#define BSW_BLAME(report, steps, role, at, kind, ...)                                              \
    (bsw_say(report,                                                                               \
             BSW_ABOUT(BSW_ERROR, .code = (kind), .row = (size_t)(at) + 1,                         \
                       .column = (steps)->columns.index[role] + 1),                                \
             __VA_ARGS__),                                                                         \
     false)
#define BSW_REFUSE_ROW(report, at, ...)                                                            \
    (bsw_say(report, BSW_ABOUT(BSW_ERROR, .row = (size_t)(at) + 1), __VA_ARGS__), false)
#define BSW_NEEDS_WHOLE(report) BSW_FAIL_AS(report, "whole", "only the whole log can decide")

bsw_ids *bsw_ids_of(bsw_steps *steps, bsw_role role);
void bsw_drop_role(bsw_steps *steps, bsw_role role);

/* All zero, for the caller to free. NULL means out of memory. */
void *bsw_new_column(size_t count, size_t size);

/* True of NULL. */
bool bsw_all_finite(const double *column, size_t count);

static inline uint64_t bsw_mix_hash(uint64_t hash, uint64_t more) {
    hash = (hash ^ more) * UINT64_C(0x9E3779B97F4A7C15); /* 2^64 over the golden ratio */
    return hash ^ hash >> 32;
}

/* Whether only the steps can show if the column holds ids. */
bool bsw_is_doubtful_id(const bsw_columns *columns, bsw_role role);
bool bsw_judge_doubtful_ids(bsw_steps *steps, bsw_report *report);

/* Fills `rows`, or leaves it NULL if they are in order. */
bool bsw_sort_rows(const bsw_steps *steps, bsw_order *order, bsw_report *report);

/* Orders each environment's rows, or each episode's, by step or time. `scratch` is as long as the
 * rows. */
bool bsw_follow_steps(const bsw_steps *steps, bool by_id, uint32_t *rows, uint32_t *scratch,
                      bsw_report *report);
void bsw_sort_by(const double *position, uint32_t *rows, size_t count, uint32_t *scratch);

/* A plain row only goes on from the row before: the same ids, the next step, and no flag on either.
 * `plain` has room for one more than the rows. */
void bsw_find_plain_rows(const bsw_steps *steps, uint8_t *restrict plain);

/* If true, sorting would move no row, and find nothing to note or refuse. */
bool bsw_is_in_order(const bsw_steps *steps, const uint8_t *plain);

/* For autoreset, on the sorted rows. `scratch` has room for every episode id. */
bool bsw_check_fillers(const bsw_steps *steps, const uint32_t *rows, uint32_t *scratch,
                       bsw_report *report);

/* From the sorted rows to everything else. The mask comes in true where a row is known to be plain.
 */
bool bsw_mark_endings(const bsw_steps *steps, bsw_order *order, bsw_report *report);
bool bsw_find_discounts(const bsw_steps *steps, bsw_order *order, bsw_report *report);

/* Whether the row at this position is a step after which its episode was cut off. */
bool bsw_is_cut_off(const bsw_order *order, size_t position, size_t sequence_end);

/* The first row from `row` on that is not plain, or `count`. */
static inline size_t bsw_skip_plain(const uint8_t *plain, size_t row, size_t count) {
    return plain[row] ? (size_t)((const uint8_t *)memchr(plain + row, 0, count + 1 - row) - plain)
                      : row;
}

/* What orders the rows, or NULL. */
static inline const double *bsw_positions(const bsw_steps *steps) {
    return steps->step ? steps->step : steps->time;
}

/* Times may tie, and steps may not. */
static inline bool bsw_falls(const bsw_steps *steps, uint32_t before, uint32_t row) {
    return steps->step ? steps->step[row] <= steps->step[before]
                       : steps->time && steps->time[row] < steps->time[before];
}

static inline bool bsw_flags_part(const bsw_steps *steps, uint32_t before, uint32_t row) {
    return (steps->flags[before] & BSW_FLAGS_ENDING) || (steps->flags[row] & BSW_FLAG_START);
}

/* Where start flags are all there is, each is the `done` of the step before. */
static inline bool bsw_starts_terminate(const bsw_columns *columns) {
    return bsw_has(columns, BSW_ROLE_START) && !bsw_has(columns, BSW_ROLE_TERMINATED) &&
           !bsw_has(columns, BSW_ROLE_DONE) && !bsw_has(columns, BSW_ROLE_LAST);
}

static inline bool bsw_same_id(const bsw_ids *ids, uint32_t a, uint32_t b) {
    return !ids->codes || ids->codes[a] == ids->codes[b];
}

static inline bool bsw_same_env(const bsw_steps *steps, uint32_t a, uint32_t b) {
    return bsw_same_id(&steps->env, a, b) && bsw_same_id(&steps->agent, a, b) &&
           bsw_same_id(&steps->file, a, b);
}

#endif
