#ifndef BSW_PYTHON_PLAN_H
#define BSW_PYTHON_PLAN_H

#include "state.h"

/* Call once, before any estimator is looked for. */
void bsw_list_estimators(void);

/* estimators(): the table, as backsweep/_frameworks/table.py reads it. */
PyObject *bsw_describe_estimators(PyObject *module, PyObject *unused);

/* plan(name, on_gpu, **arguments), where each array stands in for a dense one of its shape and
 * type. Checks the call, and returns the (shape, type) of each output, the bytes of scratch, the
 * options, and the other numbers. */
PyObject *bsw_plan_estimator(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                             PyObject *keywords);

/* describe_outputs(name, None, **arguments) checks no shape. It gives each output's type, the
 * argument that it is like, and if that is None the (argument, axis, less) of each bsw_length. */
PyObject *bsw_describe_outputs(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                               PyObject *keywords);

#endif
