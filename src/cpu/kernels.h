/* What is compiled once for each instruction set. Kernels see only tiles: contiguous rows of one
 * floating type, and flags as bytes. Whatever else the caller has is converted by stage.h, which
 * also turns log-ratios into float64 ratios. */
#ifndef BSW_CPU_KERNELS_H
#define BSW_CPU_KERNELS_H

#include "core/job.h"
#include "cpu/isa.h"
#include "formulas/list.h"

enum {
    BSW_BLOCK = 16,           /* steps whose flags are read at once */
    BSW_WIDEST_STRIP = 16384, /* long rows stream best from memory, while their state fits in L2 */
    BSW_WORD = 64             /* steps whose flags make one word of bits */
};

enum { BSW_SOURCES = 2 };

typedef struct {
    void *data[SLOT_BOOTSTRAP];    /* NULL if absent, or constant over the tile */
    int64_t pitch[SLOT_BOOTSTRAP]; /* elements from a row to the next */
    double number[SLOT_BOOTSTRAP]; /* of a constant parameter */
    int64_t rows, columns;
    unsigned packed; /* the slots whose flags are bits, if the kernel takes those */
    bool has_truncated_values;
    bsw_limits limits;
    /* Where some inputs were copied from, to prefetch for the next tile; a size of 0 ends the list.
     */
    struct {
        const void *data;
        int64_t size;
    } source[BSW_SOURCES];
    int64_t source_lead; /* in elements */
} bsw_tile;

/* Walks down the ends of sequences that lie one after another. */
typedef struct {
    const bsw_offsets *offsets; /* or NULL, if all have `length` steps */
    const bsw_operand *bootstrap;
    int64_t length;
    int64_t sequence; /* the next one to end */
    int64_t end;      /* one past its last step; 0 when none is left */
} bsw_ends;

/* Offsets may have changed since their check. Whatever they hold, ends fall, and the first sequence
 * starts at 0. */
BSW_INLINE void pass_end(bsw_ends *ends) {
    const bsw_offsets *offsets = ends->offsets;
    if (!offsets || ends->sequence == 0) {
        ends->end = ends->sequence-- * ends->length;
        return;
    }
    const int64_t start = packed_start(offsets, ends->sequence);
    ends->end = clamped(start, 0, ends->end - 1);
    do {
        ends->sequence--;
    } while (ends->sequence > 0 && start > 0 && packed_start(offsets, ends->sequence) == start);
}

/* Where a sweep along time stands: all of it concerns the next unmasked step. */
typedef struct {
    double y;
    double value; /* the bootstrap if there is no such step */
    bool has_next;
    /* Unless the sweep has passed the end of an episode, y is sum + weight * (its first y). */
    bool stopped;
    double sum, weight;
    bsw_ends ends;
} bsw_along;

/* The same for sequences side by side, padded to whole blocks. */
typedef struct {
    double *y, *value;  /* on cache lines */
    uint64_t *has_next; /* a bit for each */
} bsw_across;

/* Sweeps a tile's columns, which are the steps from `origin` on. Writes nothing if it has no
 * outputs. */
typedef void bsw_along_kernel(const bsw_tile *tile, int64_t origin, bsw_along *state);

/* Sweeps a tile's rows, which are steps, from the last. */
typedef void bsw_across_kernel(const bsw_tile *tile, const bsw_across *state);

/* A rectangle of the caller's array. */
typedef struct {
    void *data;
    int type;
    int64_t rows, row_stride, columns, column_stride;
} bsw_patch;

/* The same elements in one long row if they allow it, which the converters do faster. */
static inline bsw_patch straightened(bsw_patch patch) {
    if (patch.columns == 1) patch.column_stride = patch.row_stride;
    if (patch.row_stride == patch.columns * patch.column_stride) {
        patch.columns *= patch.rows;
        patch.rows = 1;
    }
    return patch;
}

/* Up to `rows` by `columns` of its elements. */
static inline bsw_patch part_of(const bsw_patch *patch, int64_t row, int64_t rows, int64_t column,
                                int64_t columns) {
    bsw_patch part = *patch;
    part.data = (char *)patch->data +
                (row * patch->row_stride + column * patch->column_stride) * type_size(patch->type);
    part.rows = smaller(rows, patch->rows - row);
    part.columns = smaller(columns, patch->columns - column);
    return part;
}

/* For each formula, over float64 and float32. */
typedef struct {
    bsw_along_kernel *of[FORMULA_COUNT][2];
} bsw_along_table;

typedef struct {
    bsw_across_kernel *of[FORMULA_COUNT][2];
} bsw_across_table;

typedef struct {
    /* To and from packed rows of float32, float64 or (only to) bool. */
    void (*gather)(const bsw_patch *from, void *to, bsw_type type);
    void (*scatter)(const void *from, bsw_type type, const bsw_patch *to);
    void (*exponentiate)(const bsw_patch *from, double *to);
    /* `range` is RANGE_FLAG, RANGE_UNIT or RANGE_NOT_NEGATIVE. */
    bool (*all_in_range)(const bsw_patch *patch, bsw_range range);
    /* A bit for each, and whole words for each row. Returns whether all were 0 or 1. */
    bool (*pack_flags)(const bsw_patch *from, uint64_t *bits);
    /* To bytes, of which it writes a multiple of BSW_WORD. */
    void (*unpack_flags)(const uint64_t *bits, int64_t first, int64_t count, uint8_t *to);
} bsw_convert_table;

const bsw_along_table *bsw_along_kernels(void);
const bsw_across_table *bsw_across_kernels(void);
const bsw_convert_table *bsw_convert_kernels(void);

#endif
