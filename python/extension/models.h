/* Making models and looking inside them. Python holds a model as a capsule. _core.pyi has the
 * signatures. */
#ifndef BSW_PYTHON_MODELS_H
#define BSW_PYTHON_MODELS_H

#include "state.h"

PyObject *bsw_python_new_model(PyObject *module, PyObject *arguments);
PyObject *bsw_python_read_model(PyObject *module, PyObject *arguments);
PyObject *bsw_python_write_model(PyObject *module, PyObject *arguments);
PyObject *bsw_python_model_columns(PyObject *module, PyObject *arguments);
PyObject *bsw_python_describe_model(PyObject *module, PyObject *capsule);
PyObject *bsw_python_model_rows(PyObject *module, PyObject *capsule);

/* For PyArg_ParseTuple's "O&": stores a const bsw_model *. */
int bsw_unwrap_model(PyObject *capsule, void *model);

#endif
