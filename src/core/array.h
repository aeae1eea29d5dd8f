/* Questions about one or two array views. */
#ifndef BSW_CORE_ARRAY_H
#define BSW_CORE_ARRAY_H

#include "core/error.h"
#include "core/types.h"

enum { BSW_MAX_AXES = 32 };

static inline int64_t element_count(const bsw_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->ndim; axis++)
        count *= array->shape[axis];
    return count;
}

/* 0 along an axis of size 1, which makes it broadcast. */
static inline int64_t stride_of(const bsw_array *array, int axis) {
    if (array->shape[axis] == 1) return 0;
    if (array->strides) return array->strides[axis];
    int64_t stride = 1;
    for (int later = axis + 1; later < array->ndim; later++)
        stride *= array->shape[later];
    return stride;
}

static inline bool is_single(const bsw_array *array) {
    return array->type == BSW_SCALAR || array->ndim == 0;
}

static inline bool same_shape(const bsw_array *a, const bsw_array *b) {
    if (a->ndim != b->ndim) return false;
    for (int axis = 0; axis < a->ndim; axis++) {
        if (a->shape[axis] != b->shape[axis]) return false;
    }
    return true;
}

static inline bsw_phrase shape_phrase(const bsw_array *array) {
    return bsw_list_phrase(array->shape, array->type == BSW_SCALAR ? 0 : array->ndim);
}

/* Whether the view can be walked at all: its type, axes and pointer. */
bsw_status bsw_check_view(const bsw_array *array, const char *name, const bsw_context *context);

/* The addresses that a view's bytes lie between. Both are 0 if it has no elements. */
typedef struct {
    int64_t start, end;
} bsw_extent;

static inline bsw_extent extent_of(const bsw_array *array) {
    const bsw_extent none = {0, 0};
    const int64_t size = type_size(array->type);
    bsw_extent range = {(int64_t)(uintptr_t)array->data, (int64_t)(uintptr_t)array->data + size};
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] == 0) return none;
        const int64_t span = stride_of(array, axis) * size * (array->shape[axis] - 1);
        range.start += smaller(span, 0);
        range.end += larger(span, 0);
    }
    return range;
}

static inline bool extents_meet(bsw_extent a, bsw_extent b) {
    return larger(a.start, b.start) < smaller(a.end, b.end);
}

/* Exact, except that strides too tangled to settle quickly count as overlapping. */
bool bsw_overlap(const bsw_array *a, const bsw_array *b);
bool bsw_overlaps_itself(const bsw_array *array);

#endif
