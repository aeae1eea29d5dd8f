/* The loops over a table with a row for each group, which are compiled once for each instruction
 * set. */
#ifndef BSW_CPU_GROUP_KERNELS_H
#define BSW_CPU_GROUP_KERNELS_H

#include "cpu/score_kernels.h"

typedef union {
    _Alignas(sizeof(sums)) sums total; /* its count is 0 in a free row */
    struct {
        double count, origin, sum, weight; /* the sum of weight * (score - origin) */
    } weighted;
    standard by;
} bsw_group_row;

/* Score `at` of a tile belongs to rows[keys[at] & bits], which exists whatever the key holds. */
typedef struct {
    bsw_group_row *rows;
    const int64_t *keys;
    uint64_t bits;
    const void *weights; /* of each score, for `weigh` */
    bsw_type weight_type;
} bsw_membership;

typedef void bsw_group_pass(const bsw_entry_tile *tile, const bsw_membership *members);

typedef struct {
    uint64_t (*differing_bits)(const int64_t *ids, int64_t count, uint64_t from);
    /* Setting origins has a pass of its own, which costs less than a branch at each group's first
     * score. */
    bsw_group_pass *set_origins, *sum, *write;
    bsw_group_pass *weigh; /* for float32, the origins must be 0 */
    /* Turns each row's total into its standard. */
    void (*settle)(bsw_group_row *rows, int64_t count, bsw_scaling how, double batch_std);
} bsw_group_table;

const bsw_group_table *bsw_group_kernels(void);

#endif
