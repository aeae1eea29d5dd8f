#include "torch.h"

#include "core/types.h"

PyObject *bsw_tensor_type;
static const DLPackExchangeAPI *exchange;
static PyObject *empty_like, *increment_version, *is_tracing, *forward_ad;
static PyObject *dtype_keywords[BSW_UINT64 + 1]; /* {"dtype": torch.float32} and so on */

static const DLPackExchangeAPI *find_exchange(PyObject *type) {
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const DLPackExchangeAPI *api =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    PyErr_Clear();
    Py_XDECREF(capsule);
    const bool usable = api && api->header.version.major == DLPACK_MAJOR_VERSION &&
                        api->dltensor_from_py_object_no_sync;
    return usable ? api : NULL;
}

PyObject *bsw_register_torch(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *type, *torch;
    if (!PyArg_ParseTuple(arguments, "OOOOO", &type, &empty_like, &increment_version, &is_tracing,
                          &torch)) {
        return NULL;
    }
    Py_INCREF(empty_like);
    Py_INCREF(increment_version);
    Py_INCREF(is_tracing);
    exchange = find_exchange(type);
    if (!exchange) Py_RETURN_NONE;
    forward_ad = PyImport_ImportModule("torch.autograd.forward_ad");
    if (!forward_ad) return NULL;
    for (int tag = BSW_FLOAT64; tag <= BSW_UINT64; tag++) {
        dtype_keywords[tag] =
            Py_BuildValue("{sN}", "dtype", PyObject_GetAttrString(torch, type_name(tag)));
        if (!dtype_keywords[tag]) return NULL;
    }
    bsw_tensor_type = Py_NewRef(type);
    Py_RETURN_NONE;
}

static bool is_false(PyObject *result) {
    Py_XDECREF(result);
    return result == Py_False;
}

/* The name is private to PyTorch. If it goes, tensors take the slower way, which is still right. */
static bool is_outside_forward_mode(void) {
    PyObject *level = PyObject_GetAttr(forward_ad, bsw_python._current_level);
    const bool outside = level && PyLong_Check(level) && PyLong_AsLong(level) < 0;
    Py_XDECREF(level);
    return outside;
}

/* The exchange API checks nothing: it would hand over a tensor that needs a gradient or carries a
 * tangent, drop a lazy negation, give no data for a wrapper, and hide the call from a trace. */
bool bsw_export_tensor(PyObject *tensor, DLTensor *into) {
    if (is_outside_forward_mode() && is_false(PyObject_CallNoArgs(is_tracing)) &&
        is_false(PyObject_GetAttr(tensor, bsw_python.requires_grad)) &&
        is_false(PyObject_CallMethodObjArgs(tensor, bsw_python.is_neg, NULL)) &&
        exchange->dltensor_from_py_object_no_sync(tensor, into) == 0) {
        return true;
    }
    PyErr_Clear();
    return false;
}

static void ignore_error(void *context, const char *kind, const char *message) {
    (void)context, (void)kind, (void)message;
}

DLManagedTensorVersioned *bsw_torch_scratch(int gpu, size_t size) {
    int64_t length = (int64_t)size;
    DLTensor bytes = {
        .device = {kDLCUDA, gpu}, .ndim = 1, .dtype = {kDLUInt, 8, 1}, .shape = &length};
    DLManagedTensorVersioned *managed = NULL;
    return exchange->managed_tensor_allocator(&bytes, &managed, NULL, ignore_error) ? NULL
                                                                                    : managed;
}

/* Not the exchange API's allocator: PyTorch takes what comes from it for foreign memory, which
 * record_stream does not protect and resize_ refuses. */
PyObject *bsw_tensor_like(PyObject *tensor, bsw_type type) {
    PyObject *arguments = PyTuple_Pack(1, tensor);
    PyObject *made = arguments ? PyObject_Call(empty_like, arguments, dtype_keywords[type]) : NULL;
    Py_XDECREF(arguments);
    return made;
}

bool bsw_mark_changed(PyObject *tensor) {
    PyObject *result = PyObject_CallFunctionObjArgs(increment_version, tensor, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

bool bsw_torch_stream(int gpu, void **stream) {
    return exchange->current_work_stream(kDLCUDA, gpu, stream) == 0;
}
