/* The loops over groups in which each lane of a vector is a line of its own. They are compiled once
 * for each instruction set. */
#ifndef BSW_CPU_GROUP_LINE_KERNELS_H
#define BSW_CPU_GROUP_LINE_KERNELS_H

#include "core/reductions.h"
#include "cpu/isa.h"

/* Contiguous arrays of `count` float32, float64 or bytes. */
typedef struct {
    const void *x, *weights; /* the weights may be NULL */
    const uint8_t *mask;     /* or NULL */
    void *out;
    bsw_type type, weight_type;
    int64_t count;
} bsw_packed_scores;

/* Lines are counted in whole units, which hold whole vectors. */
enum { BSW_STRIP_LINES = 256, BSW_STRIP_UNIT = 8 };

/* The same group in `lines` lines. In line i, its members are the entries
 * start + i * line_stride + position * position_stride. */
typedef struct {
    int64_t start, lines;
    const int64_t *positions; /* or NULL, if they count from 0 */
    int64_t size;
    double *batch_std; /* of each line, under BSW_SCALE_BATCH; else NULL */
} bsw_group_strip;

/* Narrow strips go together, up to BSW_STRIP_LINES, so that their divisions and roots overlap. */
typedef struct {
    const bsw_packed_scores *scores;
    int64_t line_stride, position_stride;
    int count;
    bsw_group_strip strip[BSW_STRIP_LINES / BSW_STRIP_UNIT];
} bsw_strips;

typedef void bsw_strip_pass(const bsw_strips *strips, const bsw_scaling *how);

typedef struct {
    bsw_strip_pass *measure; /* takes the group for the whole batch, and sets batch_std */
    bsw_strip_pass *standardize;
} bsw_group_line_table;

const bsw_group_line_table *bsw_group_line_kernels(void);

#endif
