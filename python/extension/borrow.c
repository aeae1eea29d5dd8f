/* NumPy arrays are read in place or by the buffer protocol, and plain PyTorch tensors come by
 * DLPack's exchange API. Whatever those refuse goes to backsweep._frameworks.arrays.adapt, which
 * converts it or says what is wrong. */
#include "borrow.h"

#include "ndarray.h"
#include "torch.h"

static bsw_type whole_type(int64_t size, bool is_signed) {
    const int rank = size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : size == 8 ? 3 : -1;
    return rank < 0 ? BSW_ABSENT : (bsw_type)((is_signed ? BSW_INT8 : BSW_UINT8) + rank);
}

static bsw_type type_of_format(const char *format, int64_t size) {
    const uint16_t probe = 1;
    const char native_order = *(const char *)&probe ? '<' : '>';
    format += *format == native_order || *format == '=' || *format == '@';
    if (!format[0] || format[1]) return BSW_ABSENT;
    switch (*format) {
    case 'd': return BSW_FLOAT64;
    case 'f': return BSW_FLOAT32;
    case 'e': return BSW_FLOAT16;
    case '?': return BSW_BOOL;
    default: break;
    }
    if (strchr("bhilq", *format)) return whole_type(size, true);
    return strchr("BHILQ", *format) ? whole_type(size, false) : BSW_ABSENT;
}

static bsw_type type_of_dlpack(DLDataType type) {
    if (type.lanes != 1 || type.bits % 8) return BSW_ABSENT;
    switch (type.code) {
    case kDLInt: return whole_type(type.bits / 8, true);
    case kDLUInt: return whole_type(type.bits / 8, false);
    case kDLBool: return type.bits == 8 ? BSW_BOOL : BSW_ABSENT;
    case kDLBfloat: return type.bits == 16 ? BSW_BFLOAT16 : BSW_ABSENT;
    case kDLFloat:
        return type.bits == 64   ? BSW_FLOAT64
               : type.bits == 32 ? BSW_FLOAT32
               : type.bits == 16 ? BSW_FLOAT16
                                 : BSW_ABSENT;
    default: return BSW_ABSENT;
    }
}

static void point_at(borrowed *into, const void *data, bsw_type type, int ndim) {
    into->array = (bsw_array){
        .data = data, .type = type, .ndim = ndim, .shape = into->shape, .strides = into->strides};
}

/* These return false, with no exception, for what they cannot take as it is. */
static bool view_memory(borrowed *into, const void *data, bsw_type type, int ndim,
                        const Py_ssize_t *shape, const Py_ssize_t *byte_strides) {
    if (!type) return false;
    const int64_t size = type_size(type);
    const int shift = (size > 1) + (size > 2) + (size > 4);
    uintptr_t byte_offsets = (uintptr_t)data;
    bool empty = false;
    for (int axis = 0; axis < ndim && axis < BSW_MAX_AXES; axis++) {
        into->shape[axis] = shape[axis];
        into->strides[axis] = byte_strides[axis] >> shift;
        if (shape[axis] > 1) byte_offsets |= (uintptr_t)byte_strides[axis];
        empty |= shape[axis] == 0;
    }
    point_at(into, data, type, ndim);
    return empty || !(byte_offsets & (uintptr_t)(size - 1));
}

static bool view_ndarray(borrowed *into, PyObject *object, purpose use) {
    const ndarray_head *array = (const ndarray_head *)object;
    if (use == FOR_WRITING && !is_freely_writable(array)) return false;
    if (!view_memory(into, array->data, shared_type_of(array), array->ndim, array->shape,
                     array->strides)) {
        return false;
    }
    into->keeper = Py_NewRef(object);
    return true;
}

static bool view_buffer(borrowed *into, PyObject *object, purpose use) {
    Py_buffer *buffer = &into->buffer;
    if (PyObject_GetBuffer(object, buffer, use == FOR_WRITING ? PyBUF_RECORDS : PyBUF_RECORDS_RO)) {
        PyErr_Clear();
        buffer->obj = NULL;
        return false;
    }
    const bsw_type type = type_of_format(buffer->format, buffer->itemsize);
    if (view_memory(into, buffer->buf, type, buffer->ndim, buffer->shape, buffer->strides))
        return true;
    PyBuffer_Release(buffer);
    return false;
}

static bool view_tensor(borrowed *into, const DLTensor *tensor) {
    const bsw_type type = type_of_dlpack(tensor->dtype);
    const DLDeviceType device = tensor->device.device_type;
    if (!type || (device != kDLCPU && device != kDLCUDAHost && device != kDLCUDA)) return false;
    bool empty = false;
    for (int axis = 0; axis < tensor->ndim && axis < BSW_MAX_AXES; axis++) {
        into->shape[axis] = tensor->shape[axis];
        if (tensor->strides) into->strides[axis] = tensor->strides[axis];
        empty |= tensor->shape[axis] == 0;
    }
    if (!tensor->data && !empty) return false;
    point_at(into, tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL, type,
             tensor->ndim);
    if (!tensor->strides) into->array.strides = NULL;
    if (device == kDLCUDA) into->place = tensor->device.device_id;
    return true;
}

static bool view_capsule(borrowed *into, PyObject *capsule) {
    /* Left unconsumed, so that the capsule frees the tensor when it goes. */
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    PyErr_Clear();
    return managed && view_tensor(into, &managed->dl_tensor);
}

static bsw_type type_named(const char *name) {
    for (int type = BSW_FLOAT64; type <= BSW_UINT64; type++) {
        if (strcmp(name, type_name(type)) == 0) return (bsw_type)type;
    }
    return BSW_ABSENT;
}

/* (address, GPU, name of the type, shape, strides in bytes) */
static bool view_description(borrowed *into, PyObject *description) {
    unsigned long long address;
    const char *name;
    PyObject *shape, *strides;
    if (!PyArg_ParseTuple(description, "KisOO", &address, &into->place, &name, &shape, &strides)) {
        PyErr_Clear();
        return false;
    }
    const bsw_type type = type_named(name);
    const int64_t size = type_size(type);
    if (!size) return false;
    const int ndim = (int)PyTuple_Size(shape);
    for (int axis = 0; axis < ndim && axis < BSW_MAX_AXES; axis++) {
        const int64_t stride = PyLong_AsLongLong(PyTuple_GetItem(strides, axis));
        into->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        into->strides[axis] = stride / size;
        if (into->shape[axis] > 1 && stride % size) return false;
    }
    point_at(into, (const void *)(uintptr_t)address, type, ndim);
    return true;
}

static bool view_adapted(borrowed *into, PyObject *object, const char *name, purpose use) {
    into->keeper = PyObject_CallFunction(bsw_python.adapt, "OsO", object, name,
                                         use == FOR_WRITING ? Py_True : Py_False);
    if (!into->keeper) return false;
    PyObject *memory = PyTuple_GetItem(into->keeper, 0);
    if (memory == Py_None) {
        into->place = IN_FRAMEWORK;
        return true;
    }
    if (PyCapsule_CheckExact(memory) ? view_capsule(into, memory)
        : PyTuple_CheckExact(memory) ? view_description(into, memory)
                                     : view_buffer(into, memory, use)) {
        if (PyTuple_GetItem(into->keeper, 1) == Py_True) into->array.type = BSW_BFLOAT16;
        return true;
    }
    PyErr_Format(PyExc_TypeError,
                 "%s has no memory that backsweep can read, expected an ordinary array of float64, "
                 "float32, float16, bfloat16, integers or booleans",
                 name);
    return false;
}

bool bsw_borrow(borrowed *into, PyObject *object, const char *name, purpose use) {
    into->buffer.obj = NULL;
    into->keeper = NULL;
    into->copy = NULL;
    into->place = ON_HOST;
    PyObject *type = (PyObject *)Py_TYPE(object);
    const bool is_int = PyLong_CheckExact(object);
    if (type == bsw_python.ndarray) {
        if (view_ndarray(into, object, use) || view_buffer(into, object, use)) return true;
    } else if (is_plain_tensor(object)) {
        DLTensor tensor;
        if (bsw_export_tensor(object, &tensor) && view_tensor(into, &tensor)) return true;
    } else if (use == FOR_READING && (is_int || PyFloat_Check(object) || PyLong_Check(object))) {
        into->array = BSW_NUMBER(is_int ? PyLong_AsDouble(object) : PyFloat_AsDouble(object));
        if (into->array.number != -1 || !PyErr_Occurred()) return true;
        PyErr_Format(PyExc_ValueError, "%s is too large for a float", name);
        return false;
    }
    return view_adapted(into, object, name, use);
}

void bsw_give_back(borrowed *view) {
    if (view->buffer.obj) PyBuffer_Release(&view->buffer);
    Py_XDECREF(view->keeper);
    Py_XDECREF(view->copy);
}
