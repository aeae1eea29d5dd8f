/* One call from Python: its arguments as the library wants them, and the device that they are on.
 * Functions that return false or NULL have set an exception. */
#ifndef BSW_PYTHON_CALL_H
#define BSW_PYTHON_CALL_H

#include "borrow.h"
#include "estimators.h"

typedef struct {
    const estimator *estimator;
    bsw_args args;
    bsw_context context;
    char message[512];
    PyObject *owner; /* the first array, whose library the results come in; or NULL */
    const bsw_array *owner_view;
    int place;             /* of every array */
    const char *placed_by; /* the name of the first */
    int64_t counted;       /* the length of an output's COUNTED axis */
    PyObject *results[BSW_MAX_OUTPUTS];
    const bsw_array *outputs[BSW_MAX_OUTPUTS];
    int view_count;
    borrowed views[ARG_COUNT + BSW_MAX_OUTPUTS + 1]; /* the last is for scratch */
} python_call;

/* A stand-in has the shape and type of an array that does not exist yet. */
typedef enum { REAL_ARRAYS, STAND_INS } array_kind;

static inline bool takes_integers(int id) {
    const bsw_range range = bsw_arguments[id].range;
    return range == RANGE_WHOLE || range == RANGE_INDEX || range == RANGE_COUNT || id == ARG_at ||
           id == ARG_groups;
}

/* `stack` starts with the estimator's name. If this succeeds, call bsw_end_call. */
bool bsw_begin_call(python_call *call, PyObject *const *stack, Py_ssize_t positional);
void bsw_end_call(python_call *call);

/* Stops early if the call's place turns out to be IN_FRAMEWORK. */
bool bsw_read_arguments(python_call *call, PyObject *const *values, PyObject *keywords,
                        array_kind kind);
const bsw_array *bsw_borrow_output(python_call *call, PyObject *object, const char *name);

bool bsw_succeeded(const python_call *call, bsw_status status);
/* Also checks shapes, types and numbers. */
bool bsw_find_scratch_size(const python_call *call, size_t *size);

PyObject *bsw_tuple_of(const int64_t *numbers, int count);

#endif
