/* An array of any axes and strides, with its elements numbered in one order. Arrays flattened by
 * the same walk give the same number to elements that belong together. */
#ifndef BSW_CORE_FLAT_H
#define BSW_CORE_FLAT_H

#include "core/types.h"

enum { BSW_MAX_FLAT_AXES = 32 };

typedef struct {
    const void *data; /* NULL for a number, or if absent */
    double number;
    int type;
    int ndim; /* at least 1; fastest first, and merged where memory allows */
    struct {
        int64_t length, stride;
    } axis[BSW_MAX_FLAT_AXES];
} bsw_flat;

/* In elements from `data`. */
BSW_INLINE int64_t flat_offset(const bsw_flat *flat, int64_t index) {
    int64_t offset = 0;
    const int slowest = flat->ndim - 1;
    for (int at = 0; at < slowest; at++) {
        const int64_t outer = index / flat->axis[at].length;
        offset += (index - outer * flat->axis[at].length) * flat->axis[at].stride;
        index = outer;
    }
    return offset + index * flat->axis[slowest].stride;
}

BSW_INLINE double read_flat(const bsw_flat *flat, int64_t index) {
    if (!flat->data) return flat->number;
    return read_element(flat->type, flat->data, flat_offset(flat, index));
}

BSW_INLINE bool is_packed(const bsw_flat *flat) {
    return flat->ndim == 1 && flat->axis[0].stride == 1;
}

#ifndef __cplusplus
/* The axes that the numbering runs over, fastest first. */
typedef struct {
    int count;
    int axis[BSW_MAX_FLAT_AXES];
    const int64_t *shape;
} bsw_walk;

void bsw_walk_in_c_order(bsw_walk *walk, const bsw_array *array);

/* Over every axis but `skipped`, which may be -1. */
void bsw_walk_in_memory_order(bsw_walk *walk, const bsw_array *array, int skipped);

/* For a walk that skips `axis`, and an array that may lack it. */
static inline void walk_without_axis(bsw_walk *walk, const bsw_array *array, int axis) {
    if (array->ndim > walk->count) return;
    walk->shape = array->shape;
    for (int at = 0; at < walk->count; at++)
        walk->axis[at] -= walk->axis[at] > axis;
}

/* `array` has the walk's shape with any axes at size 1, or is a number, or is absent. */
void bsw_flatten(bsw_flat *flat, const bsw_array *array, const bsw_walk *walk);
#endif

#endif
