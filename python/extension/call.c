#include "call.h"

#include "errors.h"

bool bsw_begin_call(python_call *call, PyObject *const *stack, Py_ssize_t positional) {
    const char *name = positional == 2 ? PyUnicode_AsUTF8AndSize(stack[0], NULL) : NULL;
    call->estimator = name ? bsw_find_estimator(name) : NULL;
    if (!call->estimator) {
        PyErr_SetString(PyExc_TypeError, "expected an estimator's name and one more argument");
        return false;
    }
    call->args = (bsw_args){.size = sizeof(bsw_args)};
    call->context = (bsw_context){.size = sizeof(bsw_context),
                                  .message = call->message,
                                  .message_size = sizeof call->message};
    call->owner = NULL;
    call->place = ON_HOST;
    call->placed_by = NULL;
    call->counted = 0;
    call->view_count = 0;
    memset(call->results, 0, sizeof call->results);
    return true;
}

void bsw_end_call(python_call *call) {
    while (call->view_count)
        bsw_give_back(&call->views[--call->view_count]);
    for (int index = 0; index < BSW_MAX_OUTPUTS; index++)
        Py_XDECREF(call->results[index]);
}

static int find_argument(const bsw_signature *signature, PyObject *keyword) {
    for (bsw_argument_set left = signature->needs | signature->takes; left; left &= left - 1) {
        const int id = __builtin_ctzll(left);
        if (keyword == bsw_python.argument_names[id]) return id;
    }
    for (int id = 0; id < ARG_COUNT; id++) {
        if (PyUnicode_Compare(keyword, bsw_python.argument_names[id]) == 0) return id;
    }
    PyErr_Format(PyExc_TypeError, "unexpected keyword argument %.100R", keyword);
    return -1;
}

/* The library sees only a double, so it could not tell True or 1.0 from 1. */
static bool check_integer(PyObject *value, const bsw_array *array, int id) {
    const char *name = bsw_arguments[id].name;
    if (PyLong_CheckExact(value)) {
        if (id != ARG_axis || (array->number > -0x1p63 && array->number < 0x1p63)) return true;
        PyErr_Format(PyExc_ValueError, "%s is %.100R, which is far out of range", name, value);
        return false;
    }
    const bool is_integer = array->type == BSW_SCALAR ? PyLong_Check(value) && !PyBool_Check(value)
                                                      : is_whole(array->type);
    if (is_integer) return true;
    PyErr_Format(PyExc_TypeError, "%s is %.100R, expected an integer", name, value);
    return false;
}

static bsw_phrase place_phrase(int place) {
    bsw_phrase phrase = {"cpu"};
    if (place != ON_HOST) PyOS_snprintf(phrase.text, sizeof phrase.text, "cuda:%d", place);
    return phrase;
}

/* The first array decides where the call runs. */
static bool join_place(python_call *call, const borrowed *view, const char *name) {
    if (!call->placed_by) {
        call->place = view->place;
        call->placed_by = name;
    }
    if (view->place == call->place) return true;
    PyErr_Format(PyExc_ValueError, "%s is on %s, but %s is on %s: expected all on one device", name,
                 place_phrase(view->place).text, call->placed_by, place_phrase(call->place).text);
    return false;
}

/* These have no library and no device of their own. */
static bool is_list(PyObject *value) {
    /* Under the limited API the checks below are calls, so the usual types skip them. */
    if ((PyObject *)Py_TYPE(value) == bsw_python.ndarray || PyFloat_CheckExact(value) ||
        PyLong_CheckExact(value)) {
        return false;
    }
    return PyList_Check(value) || PyTuple_Check(value) || PyRange_Check(value);
}

static bool read_argument(python_call *call, int id, PyObject *value, array_kind kind) {
    const char *name = bsw_arguments[id].name;
    borrowed *view = &call->views[call->view_count++];
    if (!bsw_borrow(view, value, name, FOR_READING)) return false;
    if (view->place == IN_FRAMEWORK) {
        call->place = IN_FRAMEWORK;
        return true;
    }
    bsw_array *array = (bsw_array *)argument_in(&call->args, id);
    *array = view->array;
    const bool is_number = array->type == BSW_SCALAR ||
                           (array->ndim == 0 && view->place == ON_HOST && kind == REAL_ARRAYS);
    if (is_number) {
        if (takes_integers(id) && !check_integer(value, array, id)) return false;
        if (is_array(array->type)) *array = BSW_NUMBER(read_element(array->type, array->data, 0));
        return true;
    }
    if (kind == STAND_INS) return true;
    if (!call->owner && !is_list(value)) {
        call->owner = value;
        call->owner_view = array;
    }
    return join_place(call, view, name);
}

static bool read_list(python_call *call, int id, PyObject *list, array_kind kind) {
    if (call->place == ON_HOST) return read_argument(call, id, list, kind);
    PyObject *copy = PyObject_CallFunction(bsw_python.copy_to_gpu, "OOs", call->owner, list,
                                           bsw_arguments[id].name);
    if (!copy) return false;
    borrowed *view = &call->views[call->view_count];
    const bool is_read = read_argument(call, id, copy, kind);
    view->copy = copy;
    return is_read;
}

bool bsw_read_arguments(python_call *call, PyObject *const *values, PyObject *keywords,
                        array_kind kind) {
    const Py_ssize_t count = keywords ? PyTuple_Size(keywords) : 0;
    /* Lists wait until the arrays have shown where the call runs. */
    struct {
        int id;
        PyObject *value;
    } lists[ARG_COUNT];
    int list_count = 0;
    for (Py_ssize_t at = 0; at < count; at++) {
        if (values[at] == Py_None) continue;
        const int id = find_argument(call->estimator->signature, PyTuple_GetItem(keywords, at));
        if (id < 0) return false;
        if (is_list(values[at])) {
            lists[list_count].id = id;
            lists[list_count++].value = values[at];
            continue;
        }
        if (!read_argument(call, id, values[at], kind)) return false;
        if (call->place == IN_FRAMEWORK) return true;
    }
    for (int at = 0; at < list_count; at++) {
        if (!read_list(call, lists[at].id, lists[at].value, kind)) return false;
    }
    if (call->place != ON_HOST) {
        call->context.device = BSW_CUDA;
        call->context.device_index = call->place;
    }
    return true;
}

const bsw_array *bsw_borrow_output(python_call *call, PyObject *object, const char *name) {
    borrowed *view = &call->views[call->view_count++];
    const bool taken = bsw_borrow(view, object, name, FOR_WRITING) && join_place(call, view, name);
    return taken ? &view->array : NULL;
}

bool bsw_succeeded(const python_call *call, bsw_status status) {
    if (status != BSW_OK) bsw_raise(status, call->message);
    return status == BSW_OK;
}

bool bsw_find_scratch_size(const python_call *call, size_t *size) {
    bsw_context query = call->context;
    query.scratch_needed = size;
    return bsw_succeeded(call, bsw_enter(call->estimator, &call->args, call->outputs, &query));
}

PyObject *bsw_tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int index = 0; tuple && index < count; index++) {
        PyObject *number = PyLong_FromLongLong(numbers[index]);
        if (!number || PyTuple_SetItem(tuple, index, number)) Py_CLEAR(tuple);
    }
    return tuple;
}
