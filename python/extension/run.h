#ifndef BSW_PYTHON_RUN_H
#define BSW_PYTHON_RUN_H

#include "state.h"

/* run(name, out, **arguments): an estimator's result, or a tuple of its results. */
PyObject *bsw_run_estimator(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                            PyObject *keywords);

#endif
