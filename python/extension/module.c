/* backsweep._core */
#include "audit.h"
#include "datasets.h"
#include "longrun.h"
#include "models.h"
#include "plan.h"
#include "planning.h"
#include "run.h"
#include "sampling.h"
#include "torch.h"
#include "xla.h"

#include "core/types.h"

python_state bsw_python;

static PyObject *set_num_threads(PyObject *module, PyObject *arguments) {
    (void)module;
    int count;
    if (!PyArg_ParseTuple(arguments, "i", &count)) return NULL;
    bsw_set_num_threads(count);
    Py_RETURN_NONE;
}

static PyObject *get_num_threads(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromLong(bsw_get_num_threads());
}

static PyObject *isa(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyUnicode_FromString(bsw_isa());
}

static PyObject *built_for_cuda(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(bsw_built_for(BSW_CUDA));
}

static PyObject *capsule_of(xla_handler *handler) {
    return PyCapsule_New((void *)(uintptr_t)handler, NULL, NULL);
}

static PyObject *xla_handlers(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return Py_BuildValue("{sNsN}", "cpu", capsule_of(bsw_xla_on_cpu), "CUDA",
                         capsule_of(bsw_xla_on_cuda));
}

static PyObject *import_from(const char *module_name, const char *attribute) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, attribute) : NULL;
    Py_XDECREF(module);
    return found;
}

static bool find_dtypes(void) {
    PyObject *dtype = import_from("numpy", "dtype");
    bool found = dtype != NULL;
    for (int type = BSW_FLOAT64; found && type <= BSW_UINT64; type++) {
        if (type == BSW_BFLOAT16) continue;
        bsw_python.dtypes[type] = PyObject_CallFunction(dtype, "s", type_name(type));
        found = bsw_python.dtypes[type] != NULL;
    }
    Py_XDECREF(dtype);
    return found;
}

static bool find_objects(void) {
#define X(variable, module, attribute)                                                             \
    bsw_python.variable = import_from(module, attribute);                                          \
    if (!bsw_python.variable) return false;
    IMPORTS(X)
#undef X
#define X(name)                                                                                    \
    bsw_python.name = PyUnicode_InternFromString(#name);                                           \
    if (!bsw_python.name) return false;
    ATTRIBUTES(X)
#undef X
    for (int id = 0; id < ARG_COUNT; id++) {
        bsw_python.argument_names[id] = PyUnicode_InternFromString(bsw_arguments[id].name);
        if (!bsw_python.argument_names[id]) return false;
    }
    return find_dtypes();
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)(void (*)(void))bsw_run_estimator, METH_FASTCALL | METH_KEYWORDS, NULL},
    {"plan", (PyCFunction)(void (*)(void))bsw_plan_estimator, METH_FASTCALL | METH_KEYWORDS, NULL},
    {"describe_outputs", (PyCFunction)(void (*)(void))bsw_describe_outputs,
     METH_FASTCALL | METH_KEYWORDS, NULL},
    {"audit", (PyCFunction)(void (*)(void))bsw_python_audit, METH_FASTCALL | METH_KEYWORDS, NULL},
    {"estimators", bsw_describe_estimators, METH_NOARGS, NULL},
    {"register_torch", bsw_register_torch, METH_VARARGS, NULL},
    {"xla_handlers", xla_handlers, METH_NOARGS, NULL},
    {"built_for_cuda", built_for_cuda, METH_NOARGS, NULL},
    {"set_num_threads", set_num_threads, METH_VARARGS, NULL},
    {"get_num_threads", get_num_threads, METH_NOARGS, NULL},
    {"isa", isa, METH_NOARGS, NULL},
    {"new_model", bsw_python_new_model, METH_VARARGS, NULL},
    {"read_model", bsw_python_read_model, METH_VARARGS, NULL},
    {"write_model", bsw_python_write_model, METH_VARARGS, NULL},
    {"model_columns", bsw_python_model_columns, METH_VARARGS, NULL},
    {"describe_model", bsw_python_describe_model, METH_O, NULL},
    {"model_rows", bsw_python_model_rows, METH_O, NULL},
    {"check", bsw_python_check, METH_VARARGS, NULL},
    {"evaluate", bsw_python_evaluate, METH_VARARGS, NULL},
    {"solve", bsw_python_solve, METH_VARARGS, NULL},
    {"average", bsw_python_average, METH_VARARGS, NULL},
    {"occupancy", bsw_python_occupancy, METH_VARARGS, NULL},
    {"stationary", bsw_python_stationary, METH_VARARGS, NULL},
    {"simulate", bsw_python_simulate, METH_VARARGS, NULL},
    {"learn", bsw_python_learn, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "backsweep._core", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__core(void) { /* NOLINT: Python fixes the name */
    bsw_list_estimators();
    PyObject *module = find_objects() ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddStringConstant(module, "version", bsw_version())) Py_CLEAR(module);
    if (module && bsw_add_datasets(module)) Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    /* Calls share only objects that are set once, and models, which never change. */
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED)) Py_CLEAR(module);
#endif
    return module;
}
