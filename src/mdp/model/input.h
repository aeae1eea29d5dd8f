/* The caller's context and 1-D arrays, as the calls on models read them. */
#ifndef BSW_MDP_INPUT_H
#define BSW_MDP_INPUT_H

#include "core/array.h"
#include "mdp/model/blame.h"

#include <math.h>

/* Makes a whole context from the caller's, and refuses one that is not for the CPU. */
bsw_status bsw_adopt_cpu_context(bsw_context *whole, const bsw_context *given);

/* Copies a size-led struct from a caller built against any release, zeroing what that one lacks.
 * `oldest` is its size in the first release. */
bsw_status bsw_adopt_struct(void *whole, size_t size, const void *given, size_t oldest,
                            const char *name, const bsw_context *context);

/* Fails unless the option is a number. `fits` says whether option->number is in range. */
bsw_status bsw_check_number(const bsw_context *context, const bsw_array *option, const char *name,
                            bool fits, const char *expected);

typedef struct {
    const void *data;
    int type; /* BSW_ABSENT if it was left out */
    int64_t length, stride;
} bsw_column;

enum { COLUMN_OPTIONAL = 1, COLUMN_WHOLE = 2, ANY_LENGTH = -1 };

bsw_status bsw_open_column(bsw_column *column, const bsw_array *array, const char *name, int rules,
                           int64_t length, const bsw_context *context);

BSW_INLINE double number_at(const bsw_column *column, int64_t index) {
    return read_element(column->type, column->data, index * column->stride);
}

/* 0 in a column that was left out. */
BSW_INLINE int64_t whole_at(const bsw_column *column, int64_t index) {
    return read_whole(column->type, column->data, index * column->stride);
}

/* The start of a message: "line 7: ", or nothing if there are no lines. */
bsw_phrase bsw_line_phrase(const bsw_column *lines, int64_t index);

/* Fails unless 0 <= number < count. */
bsw_status bsw_check_index(int64_t number, int64_t count, const char *name, int64_t index,
                           const bsw_context *context);

/* For what another thread wrote after it was checked. */
bsw_status bsw_refuse_changed(const bsw_context *context);

static inline bool is_probability(double number) { return number >= 0 && isfinite(number); }

/* The slack lets three times 0.333333 in, however it rounds. */
static inline bool is_nearly_one(double sum) { return fabs(sum - 1) <= 1.000001e-6; }

#endif
