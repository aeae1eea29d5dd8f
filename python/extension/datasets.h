/* The columns of a table, through src/logs. Arrays come as contiguous buffers of the right type and
 * length: backsweep/_datasets sees to that. */
#ifndef BSW_PYTHON_DATASETS_H
#define BSW_PYTHON_DATASETS_H

#include "state.h"

PyObject *bsw_python_find_columns(PyObject *module, PyObject *arguments);
PyObject *bsw_python_read_flag(PyObject *module, PyObject *arguments);
PyObject *bsw_python_number_ids(PyObject *module, PyObject *iterable);
PyObject *bsw_python_order_steps(PyObject *module, PyObject *arguments);
PyObject *bsw_python_estimate_steps(PyObject *module, PyObject *arguments);

#endif
