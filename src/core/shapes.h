/* An output's shape, told by where each length comes from. A framework can so follow it with sizes
 * that are still symbols, and see which axes of the inputs and outputs go together. */
#ifndef BSW_CORE_SHAPES_H
#define BSW_CORE_SHAPES_H

#include "core/arguments.h"
#include "core/array.h"

enum { NO_ARGUMENT = -1, COUNTED = NO_ARGUMENT, FIXED = -2, ITS_VALUE = -1 };

typedef struct {
    int argument; /* or COUNTED; or FIXED, and then `axis` is the length, at least 1 */
    int axis;     /* or ITS_VALUE, of a number */
    int less;
} bsw_length;

typedef struct {
    int like; /* the argument whose shape and layout it has; if NO_ARGUMENT, the rest applies */
    int ndim;
    bsw_length length[BSW_MAX_AXES + 1];
} bsw_shape;

/* Fills in a shape that starts like the argument `lead`, with an ndim of 0. It may look at which
 * arguments are given, at their ndim and at options. Nothing is checked yet, and for a call that
 * will be refused any shape will do. */
typedef void bsw_shape_rule(const bsw_args *args, int lead, int output, bsw_shape *shape);

static inline void add_length(bsw_shape *shape, bsw_length length) {
    shape->like = NO_ARGUMENT;
    if (shape->ndim <= BSW_MAX_AXES) shape->length[shape->ndim++] = length;
}

/* Adds an argument's axes from `first` up to `end`. */
static inline void add_axes(bsw_shape *shape, int argument, int first, int end) {
    shape->like = NO_ARGUMENT;
    for (int axis = first; axis < end; axis++)
        add_length(shape, (bsw_length){argument, axis, 0});
}

/* 0 where the argument has no such axis. */
static inline int64_t length_in(const bsw_args *args, bsw_length length, int64_t counted) {
    if (length.argument == COUNTED) return counted;
    if (length.argument == FIXED) return length.axis;
    const bsw_array *array = argument_in(args, length.argument);
    if (length.axis == ITS_VALUE)
        return array->number >= 0 && array->number < 0x1p62 ? (int64_t)array->number : 0;
    return length.axis < array->ndim ? larger(array->shape[length.axis] - length.less, 0) : 0;
}

#endif
