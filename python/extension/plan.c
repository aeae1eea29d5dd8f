/* What a framework must know of a call before its arrays exist. */
#include "plan.h"

#include "outputs.h"

/* Never read. It is aligned like a framework's arrays, so that the same kernels are planned. */
static _Alignas(256) const char nowhere[1];

static void make_dense(bsw_array *array) {
    if (!is_array(array->type)) return;
    array->data = nowhere;
    array->strides = NULL;
}

/* Options are the numbers that no array could stand in for. */
static PyObject *list_numbers(const bsw_args *args, bool options) {
    PyObject *numbers = PyDict_New();
    for (int id = 0; numbers && id < ARG_COUNT; id++) {
        const bsw_array *array = argument_in(args, id);
        const bsw_form form = bsw_arguments[id].form;
        const bool is_option = form != FORM_PARAMETER && form != FORM_PER_SEQUENCE;
        if (array->type != BSW_SCALAR || is_option != options) continue;
        PyObject *number = takes_integers(id) ? PyLong_FromDouble(array->number)
                                              : PyFloat_FromDouble(array->number);
        if (!number || PyDict_SetItem(numbers, bsw_python.argument_names[id], number)) {
            Py_CLEAR(numbers);
        }
        Py_XDECREF(number);
    }
    return numbers;
}

static PyObject *list_outputs(const bsw_array *forms, int count) {
    PyObject *list = PyList_New(count);
    for (int index = 0; list && index < count; index++) {
        const bsw_array *form = &forms[index];
        PyObject *pair =
            Py_BuildValue("Ns", bsw_tuple_of(form->shape, form->ndim), type_name(form->type));
        if (!pair || PyList_SetItem(list, index, pair)) Py_CLEAR(list);
    }
    return list;
}

static PyObject *plan(python_call *call) {
    if (bsw_needs_count(call)) {
        const bsw_estimator_row *row = &bsw_estimators[call->estimator->id];
        return PyErr_Format(PyExc_ValueError, "%s %s", row->signature.name, row->uncounted);
    }
    for (int id = 0; id < ARG_COUNT; id++)
        make_dense((bsw_array *)argument_in(&call->args, id));
    const int count = call->estimator->signature->output_count;
    bsw_array forms[BSW_MAX_OUTPUTS];
    int64_t lengths[BSW_MAX_OUTPUTS][BSW_MAX_AXES + 1];
    for (int index = 0; index < count; index++) {
        forms[index] = bsw_output_form(call, index, lengths[index]);
        make_dense(&forms[index]);
        call->outputs[index] = &forms[index];
    }
    size_t scratch_size = 0;
    if (!bsw_find_scratch_size(call, &scratch_size)) return NULL;
    return Py_BuildValue("NnNN", list_outputs(forms, count), (Py_ssize_t)scratch_size,
                         list_numbers(&call->args, true), list_numbers(&call->args, false));
}

PyObject *bsw_plan_estimator(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                             PyObject *keywords) {
    (void)module;
    python_call call;
    if (!bsw_begin_call(&call, stack, positional)) return NULL;
    call.context.device = stack[1] == Py_True ? BSW_CUDA : BSW_CPU;
    call.context.device_index = -1;
    PyObject *result =
        bsw_read_arguments(&call, stack + positional, keywords, STAND_INS) ? plan(&call) : NULL;
    bsw_end_call(&call);
    return result;
}

static PyObject *name_or_none(int argument) {
    return argument < 0 ? Py_None : bsw_python.argument_names[argument];
}

static PyObject *describe_output(const python_call *call, int index) {
    bsw_shape shape;
    bsw_find_shape(call->estimator, &call->args, index, &shape);
    PyObject *lengths = PyList_New(shape.ndim);
    for (int axis = 0; lengths && axis < shape.ndim; axis++) {
        const bsw_length length = shape.length[axis];
        PyObject *source =
            Py_BuildValue("Oii", name_or_none(length.argument), length.axis, length.less);
        if (!source || PyList_SetItem(lengths, axis, source)) Py_CLEAR(lengths);
    }
    return Py_BuildValue("sON", type_name(bsw_output_type(call, index)), name_or_none(shape.like),
                         lengths);
}

PyObject *bsw_describe_outputs(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                               PyObject *keywords) {
    (void)module;
    python_call call;
    if (!bsw_begin_call(&call, stack, positional)) return NULL;
    const int count = call.estimator->signature->output_count;
    const bool is_read = bsw_read_arguments(&call, stack + positional, keywords, STAND_INS);
    PyObject *list = is_read ? PyList_New(count) : NULL;
    for (int index = 0; list && index < count; index++) {
        PyObject *output = describe_output(&call, index);
        if (!output || PyList_SetItem(list, index, output)) Py_CLEAR(list);
    }
    bsw_end_call(&call);
    return list;
}
