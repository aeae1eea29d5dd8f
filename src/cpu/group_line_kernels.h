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

/* The same group in `lines` lines. In line i, its members are the entries
 * start + i * line_stride + position * position_stride. */
typedef struct {
    int64_t start, lines, line_stride, position_stride;
    const int64_t *positions; /* or NULL, if they count from 0 */
    int64_t size;
    double *batch_std; /* of each line, under BSW_SCALE_BATCH; else NULL */
} bsw_group_strip;

typedef void bsw_strip_pass(const bsw_packed_scores *scores, const bsw_group_strip *strip,
                            const bsw_scaling *how);

typedef struct {
    bsw_strip_pass *measure; /* takes the group for the whole batch, and sets batch_std */
    bsw_strip_pass *standardize;
} bsw_group_line_table;

const bsw_group_line_table *bsw_group_line_kernels(void);

#endif
