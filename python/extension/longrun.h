/* average, occupancy and stationary. _core.pyi has the signatures. */
#ifndef BSW_PYTHON_LONGRUN_H
#define BSW_PYTHON_LONGRUN_H

#include "state.h"

PyObject *bsw_python_average(PyObject *module, PyObject *arguments);
PyObject *bsw_python_occupancy(PyObject *module, PyObject *arguments);
PyObject *bsw_python_stationary(PyObject *module, PyObject *arguments);

#endif
