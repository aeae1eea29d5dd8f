/* The Python objects that the extension looks up once. */
#ifndef BSW_PYTHON_STATE_H
#define BSW_PYTHON_STATE_H

#include <Python.h>

#include "core/arguments.h"

/* The headers of Python 3.12 and later define these to take no reference, even for the limited API
 * of 3.11, which still counts them. So every file gets Python.h from here. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)

/* Those of 3.13 and later also forget that, before 3.13, only these functions take "#". */
#if defined(Py_LIMITED_API) && PY_VERSION_HEX >= 0x030D0000
PyAPI_FUNC(int) _PyArg_Parse_SizeT(PyObject *, const char *, ...);
PyAPI_FUNC(int)
    _PyArg_ParseTupleAndKeywords_SizeT(PyObject *, PyObject *, const char *, char **, ...);
PyAPI_FUNC(int) _PyArg_ParseTuple_SizeT(PyObject *, const char *, ...);
PyAPI_FUNC(PyObject *) _Py_BuildValue_SizeT(const char *, ...);
PyAPI_FUNC(PyObject *) _PyObject_CallFunction_SizeT(PyObject *, const char *, ...);
PyAPI_FUNC(PyObject *) _PyObject_CallMethod_SizeT(PyObject *, const char *, const char *, ...);
#define PyArg_Parse _PyArg_Parse_SizeT
#define PyArg_ParseTupleAndKeywords _PyArg_ParseTupleAndKeywords_SizeT
#define PyArg_ParseTuple _PyArg_ParseTuple_SizeT
#define Py_BuildValue _Py_BuildValue_SizeT
#define PyObject_CallFunction _PyObject_CallFunction_SizeT
#define PyObject_CallMethod _PyObject_CallMethod_SizeT
#endif

/* variable, module, attribute */
#define IMPORTS(X)                                                                                 \
    X(ndarray, "numpy", "ndarray")                                                                 \
    X(empty, "numpy", "empty")                                                                     \
    X(adapt, "backsweep._frameworks.arrays", "adapt")                                              \
    X(allocate, "backsweep._frameworks.arrays", "allocate")                                        \
    X(allocate_scratch, "backsweep._frameworks.arrays", "allocate_scratch")                        \
    X(copy_to_gpu, "backsweep._frameworks.arrays", "copy_to_gpu")                                  \
    X(current_stream, "backsweep._frameworks.arrays", "current_stream")                            \
    X(deliver, "backsweep._frameworks.arrays", "deliver")                                          \
    X(run_in_framework, "backsweep._frameworks.arrays", "run_in_framework")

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
