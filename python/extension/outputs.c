#include "outputs.h"

#include "torch.h"

bool bsw_take_outputs(python_call *call, PyObject *out) {
    const int count = call->estimator->signature->output_count;
    if (count == 1 && !PyTuple_Check(out)) {
        call->results[0] = Py_NewRef(out);
        return true;
    }
    const bool is_tuple = PyTuple_Check(out) || PyList_Check(out);
    if (!is_tuple || PySequence_Size(out) != count) {
        PyErr_Format(is_tuple ? PyExc_ValueError : PyExc_TypeError,
                     "out is %s, expected a tuple of %d array%s for %s",
                     is_tuple ? "a tuple of another length" : "not a tuple", count,
                     count == 1 ? "" : "s", call->estimator->signature->name);
        return false;
    }
    for (int index = 0; index < count; index++) {
        call->results[index] = PySequence_GetItem(out, index);
        if (!call->results[index]) return false;
    }
    return true;
}

static bool is_in_c_order(const bsw_array *array) {
    if (!array->strides) return true;
    int64_t inner = 0;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        const int64_t stride = magnitude(stride_of(array, axis));
        if (stride && stride < inner) return false;
        inner = larger(inner, stride);
    }
    return true;
}

static bool results_are_numpy(const python_call *call) {
    return !call->owner || (PyObject *)Py_TYPE(call->owner) == bsw_python.ndarray;
}

/* Results lie in memory as the input does, so that a transposed input costs nothing. */
static PyObject *allocate(const python_call *call, const bsw_array *like) {
    const bsw_type type = (bsw_type)like->type;
    if (call->owner && is_plain_tensor(call->owner) && like->shape == call->owner_view->shape) {
        return bsw_tensor_like(call->owner,
                               type == (bsw_type)call->owner_view->type ? BSW_ABSENT : type);
    }
    const bool in_c_order = is_in_c_order(like);
    PyObject *shape = bsw_tuple_of(like->shape, like->ndim);
    if (!shape) return NULL;
    PyObject *result;
    if (in_c_order && results_are_numpy(call)) {
        result =
            PyObject_CallFunctionObjArgs(bsw_python.empty, shape, bsw_python.dtypes[type], NULL);
    } else {
        result = PyObject_CallFunction(
            bsw_python.allocate, "OONs", call->owner ? call->owner : Py_None, shape,
            in_c_order ? Py_NewRef(Py_None) : bsw_tuple_of(like->strides, like->ndim),
            type_name(type));
    }
    Py_DECREF(shape);
    return result;
}

bsw_type bsw_output_type(const python_call *call, int index) {
    const bsw_type type = call->estimator->signature->output[index].type;
    return type ? type : bsw_result_type(&call->args);
}

bsw_array bsw_output_form(const python_call *call, int index, int64_t lengths[BSW_MAX_AXES + 1]) {
    bsw_shape shape;
    bsw_find_shape(call->estimator, &call->args, index, &shape);
    bsw_array form = {.ndim = shape.ndim, .shape = lengths};
    for (int axis = 0; axis < shape.ndim; axis++)
        lengths[axis] = length_in(&call->args, shape.length[axis], call->counted);
    /* With too many axes any output will do, as the library refuses the input first. */
    if (shape.like != NO_ARGUMENT && argument_in(&call->args, shape.like)->ndim <= BSW_MAX_AXES)
        form = *argument_in(&call->args, shape.like);
    form.type = bsw_output_type(call, index);
    return form;
}

bool bsw_needs_count(const python_call *call) {
    if (!bsw_estimators[call->estimator->id].count) return false;
    bsw_shape shape;
    bsw_find_shape(call->estimator, &call->args, 0, &shape);
    for (int axis = 0; axis < shape.ndim; axis++) {
        if (shape.length[axis].argument == COUNTED) return true;
    }
    return false;
}

bool bsw_make_outputs(python_call *call) {
    for (int index = 0; index < call->estimator->signature->output_count; index++) {
        int64_t lengths[BSW_MAX_AXES + 1];
        const bsw_array form = bsw_output_form(call, index, lengths);
        call->results[index] = allocate(call, &form);
        if (!call->results[index]) return false;
    }
    return true;
}

static PyObject *deliver(const python_call *call, int index, bool is_callers) {
    PyObject *result = call->results[index];
    const bool is_numpy = (PyObject *)Py_TYPE(result) == bsw_python.ndarray;
    if (is_callers ? is_numpy : !is_numpy || results_are_numpy(call)) return Py_NewRef(result);
    if (is_plain_tensor(result)) return bsw_mark_changed(result) ? Py_NewRef(result) : NULL;
    return PyObject_CallFunctionObjArgs(bsw_python.deliver, result,
                                        is_callers ? result : call->owner, NULL);
}

PyObject *bsw_deliver_outputs(const python_call *call, bool is_callers) {
    const int count = call->estimator->signature->output_count;
    if (count == 1) return deliver(call, 0, is_callers);
    PyObject *tuple = PyTuple_New(count);
    for (int index = 0; tuple && index < count; index++) {
        PyObject *result = deliver(call, index, is_callers);
        if (!result || PyTuple_SetItem(tuple, index, result)) Py_CLEAR(tuple);
    }
    return tuple;
}
