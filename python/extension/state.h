/* The Python objects that the extension looks up once. */
#ifndef BSW_PYTHON_STATE_H
#define BSW_PYTHON_STATE_H

#include <Python.h>

#include "core/arguments.h"

/* variable, module, attribute */
#define IMPORTS(X)                                                                                 \
    X(ndarray, "numpy", "ndarray")                                                                 \
    X(empty, "numpy", "empty")                                                                     \
    X(adapt, "backsweep._arrays", "adapt")                                                         \
    X(allocate, "backsweep._arrays", "allocate")                                                   \
    X(allocate_scratch, "backsweep._arrays", "allocate_scratch")                                   \
    X(copy_to_gpu, "backsweep._arrays", "copy_to_gpu")                                             \
    X(current_stream, "backsweep._arrays", "current_stream")                                       \
    X(deliver, "backsweep._arrays", "deliver")                                                     \
    X(run_in_framework, "backsweep._arrays", "run_in_framework")

#define ATTRIBUTES(X) X(requires_grad) X(is_neg) X(_current_level)

typedef struct {
#define X(variable, module, attribute) PyObject *variable;
    IMPORTS(X)
#undef X
#define X(name) PyObject *name;
    ATTRIBUTES(X)
#undef X
    PyObject *argument_names[ARG_COUNT];
    PyObject *dtypes[BSW_UINT64 + 1]; /* NumPy's, for the types that it has */
} python_state;

extern python_state bsw_python;

#endif
