#include "datasets.h"

#include "errors.h"

#include "logs/cells.h"
#include "logs/estimate.h"
#include "logs/labels.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_NOTES = 12, MOST_BUFFERS = 8, TABLE_ROLES = BSW_ROLE_NEXT_VALUE + 1 };

static const char order_capsule[] = "backsweep.order";

/* One call's options, borrowed buffers and notes. Only the buffers need the GIL. */
typedef struct {
    bsw_recipe recipe;
    bsw_choices choices;
    bsw_report report;
    int buffer_count, note_count;
    Py_buffer buffers[MOST_BUFFERS];
    struct {
        size_t row;
        char text[BSW_REPORT_SIZE];
    } notes[MOST_NOTES];
} table_call;

static void keep_row_note(void *context, size_t row, const char *text) {
    table_call *call = context;
    if (call->note_count == MOST_NOTES) return;
    call->notes[call->note_count].row = row;
    bsw_append(call->notes[call->note_count++].text, BSW_REPORT_SIZE, "%s", text);
}

static void keep_note(void *context, const char *text) { keep_row_note(context, SIZE_MAX, text); }

/* `options` is Request.for_library(), and owns the names. */
static table_call *begin(PyObject *options) {
    table_call *call = PyMem_Calloc(1, sizeof *call);
    if (!call) return (table_call *)PyErr_NoMemory();
    call->report = (bsw_report){.note = keep_note, .note_row = keep_row_note, .context = call};
    bsw_recipe *recipe = &call->recipe;
    int advantages = 0, autoreset = 0;
    PyObject *names;
    bool ok = PyArg_ParseTuple(options, "dddppO!", &recipe->gamma, &recipe->n, &recipe->lam,
                               &advantages, &autoreset, &PyTuple_Type, &names);
    for (int role = 0; ok && role < TABLE_ROLES; role++) {
        PyObject *name = PyTuple_GetItem(names, role);
        ok = name && PyArg_Parse(name, "z", &call->choices.names[role]);
    }
    recipe->advantages = advantages;
    call->choices.autoreset = autoreset;
    call->choices.values = bsw_values_needed(recipe);
    if (ok) return call;
    PyMem_Free(call);
    return NULL;
}

/* SIZE_MAX, for no row, becomes -1. */
static PyObject *note_list(const table_call *call) {
    PyObject *list = PyList_New(call->note_count);
    for (int i = 0; list && i < call->note_count; i++) {
        PyObject *note = Py_BuildValue("Nn", bsw_decode_message(call->notes[i].text),
                                       (Py_ssize_t)call->notes[i].row);
        if (!note || PyList_SetItem(list, i, note)) Py_CLEAR(list);
    }
    return list;
}

/* Ends the call with (result, error, notes), taking over the result. NULL stands for an exception.
 */
static PyObject *finish(table_call *call, PyObject *result) {
    while (call->buffer_count)
        PyBuffer_Release(&call->buffers[--call->buffer_count]);
    PyObject *answer = result ? Py_BuildValue("NNN", result, bsw_decode_message(call->report.error),
                                              note_list(call))
                              : NULL;
    PyMem_Free(call);
    return answer;
}

/* NULL for None, and from the first exception on. */
static void *borrow(table_call *call, PyObject *array, size_t bytes, int flags) {
    if (array == Py_None || PyErr_Occurred()) return NULL;
    assert(call->buffer_count < MOST_BUFFERS);
    Py_buffer *buffer = &call->buffers[call->buffer_count];
    if (PyObject_GetBuffer(array, buffer, flags)) return NULL;
    call->buffer_count++;
    if ((size_t)buffer->len == bytes) return buffer->buf;
    PyErr_Format(PyExc_ValueError, "a column has %zd bytes, expected %zu", buffer->len, bytes);
    return NULL;
}

static bool borrow_numbers(table_call *call, PyObject *const numbers[3], bsw_steps *steps) {
    size_t bytes = steps->count * sizeof(double);
    steps->rewards = borrow(call, numbers[0], bytes, PyBUF_SIMPLE);
    steps->values = borrow(call, numbers[1], bytes, PyBUF_SIMPLE);
    steps->next_values = borrow(call, numbers[2], bytes, PyBUF_SIMPLE);
    return !PyErr_Occurred();
}

static PyObject *column_list(const bsw_columns *columns) {
    PyObject *list = PyList_New(TABLE_ROLES);
    for (int role = 0; list && role < TABLE_ROLES; role++) {
        PyObject *column = Py_BuildValue("nii", (Py_ssize_t)columns->index[role],
                                         columns->negated[role], columns->guessed[role]);
        if (!column || PyList_SetItem(list, role, column)) Py_CLEAR(list);
    }
    return list;
}

PyObject *bsw_python_find_columns(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *options, *list;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &options, &PyList_Type, &list))
        return NULL;
    table_call *call = begin(options);
    if (!call) return NULL;
    Py_ssize_t count = PyList_Size(list);
    bsw_span *names = calloc((size_t)count + 1, sizeof *names);
    if (!names) return finish(call, PyErr_NoMemory());
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        Py_ssize_t size = 0;
        names[i].data = PyUnicode_AsUTF8AndSize(PyList_GetItem(list, i), &size);
        names[i].size = (size_t)size;
        ok = names[i].data != NULL;
    }
    bsw_columns columns;
    if (ok) bsw_find_columns(names, (size_t)count, &call->choices, &columns, &call->report);
    free(names);
    return finish(call, ok ? column_list(&columns) : NULL);
}

PyObject *bsw_python_read_flag(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "s#", &text, &size)) return NULL;
    bool flag;
    if (bsw_read_flag((bsw_span){text, (size_t)size}, &flag) != BSW_READ) Py_RETURN_NONE;
    return PyBool_FromLong(flag);
}

static bool number_block(bsw_labels *labels, PyObject *pair) {
    Py_buffer ids, codes;
    if (!PyArg_Parse(pair, "(y*w*)", &ids, &codes)) return false;
    size_t count = (size_t)Py_MIN(ids.len / 8, codes.len / 4);
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = bsw_label_integers(labels, ids.buf, count, codes.buf);
    PyEval_RestoreThread(thread);
    PyBuffer_Release(&ids);
    PyBuffer_Release(&codes);
    if (!ok) PyErr_NoMemory();
    return ok;
}

PyObject *bsw_python_number_ids(PyObject *module, PyObject *iterable) {
    (void)module;
    PyObject *blocks = PyObject_GetIter(iterable);
    if (!blocks) return NULL;
    bsw_labels labels = {0};
    bool ok = true;
    for (PyObject *pair; ok && (pair = PyIter_Next(blocks)); Py_DECREF(pair))
        ok = number_block(&labels, pair);
    Py_DECREF(blocks);
    uint32_t count = labels.count;
    bsw_labels_free(&labels);
    return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLong(count);
}

static void free_order(PyObject *capsule) {
    bsw_order *order = PyCapsule_GetPointer(capsule, order_capsule);
    bsw_order_free(order);
    free(order);
}

PyObject *bsw_python_order_steps(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *options, *numbers[3], *step, *flags, *codes[3];
    Py_ssize_t count;
    bsw_steps steps = {0};
    if (!PyArg_ParseTuple(arguments, "O!n(OOO)O(OI)((OI)(OI)(OI))", &PyTuple_Type, &options, &count,
                          &numbers[0], &numbers[1], &numbers[2], &step, &flags, &steps.flag_columns,
                          &codes[0], &steps.episode.count, &codes[1], &steps.env.count, &codes[2],
                          &steps.agent.count))
        return NULL;
    steps.count = (size_t)count;
    if (steps.count > BSW_MAX_ROWS)
        return PyErr_Format(PyExc_ValueError, "there are more than the limit of %u rows",
                            BSW_MAX_ROWS);
    table_call *call = begin(options);
    if (!call) return NULL;
    steps.step = borrow(call, step, steps.count * sizeof(double), PyBUF_SIMPLE);
    steps.flags = borrow(call, flags, steps.count, PyBUF_SIMPLE);
    bsw_ids *ids[] = {&steps.episode, &steps.env, &steps.agent};
    for (int i = 0; i < 3; i++)
        ids[i]->codes = borrow(call, codes[i], steps.count * sizeof(uint32_t), PyBUF_SIMPLE);
    if (!borrow_numbers(call, numbers, &steps)) return finish(call, NULL);
    bsw_order *order = calloc(1, sizeof *order);
    if (!order) return finish(call, PyErr_NoMemory());
    PyObject *capsule = PyCapsule_New(order, order_capsule, free_order);
    if (!capsule) {
        free(order);
        return finish(call, NULL);
    }
    PyThreadState *thread = PyEval_SaveThread();
    bsw_prepare_steps(&steps, &call->choices, order, &call->report);
    PyEval_RestoreThread(thread);
    int role = order->bad_role == BSW_ROLE_COUNT ? -1 : (int)order->bad_role;
    return finish(call, Py_BuildValue("Nni", capsule, (Py_ssize_t)order->bad_row, role));
}

/* The caller's numbers are only borrowed, so rows out of order go through copies. */
static bool estimate_in_row_order(table_call *call, bsw_steps *steps, const bsw_order *order,
                                  double *const *columns) {
    double **numbers[] = {&steps->rewards, &steps->values, &steps->next_values}, *copies[3] = {0};
    bool ok = true;
    for (int i = 0; ok && order->rows && i < 3; i++) {
        if (!*numbers[i]) continue;
        copies[i] = malloc(order->count * sizeof(double));
        ok = copies[i] || BSW_OUT_OF_MEMORY(&call->report);
        if (ok) bsw_gather(order, *numbers[i], copies[i]);
        *numbers[i] = copies[i];
    }
    ok = ok && bsw_estimate(steps, order, &call->choices, &call->recipe, columns, &call->report);
    for (int i = 0; ok && copies[0] && i < BSW_MOST_NEW_COLUMNS && columns[i]; i++) {
        memcpy(copies[0], columns[i], order->count * sizeof(double));
        bsw_scatter(order, copies[0], columns[i]);
    }
    for (int i = 0; i < 3; i++)
        free(copies[i]);
    return ok;
}

PyObject *bsw_python_estimate_steps(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *options, *capsule, *numbers[3], *outputs[BSW_MOST_NEW_COLUMNS] = {Py_None, Py_None};
    const char *names[BSW_MOST_NEW_COLUMNS];
    if (!PyArg_ParseTuple(arguments, "O!O(OOO)(sO)|(sO)", &PyTuple_Type, &options, &capsule,
                          &numbers[0], &numbers[1], &numbers[2], &names[0], &outputs[0], &names[1],
                          &outputs[1]))
        return NULL;
    const bsw_order *order = PyCapsule_GetPointer(capsule, order_capsule);
    table_call *call = order ? begin(options) : NULL;
    if (!call) return NULL;
    bsw_steps steps = {.count = order->count};
    double *columns[BSW_MOST_NEW_COLUMNS];
    for (int i = 0; i < BSW_MOST_NEW_COLUMNS; i++)
        columns[i] = borrow(call, outputs[i], steps.count * sizeof(double), PyBUF_WRITABLE);
    if (!borrow_numbers(call, numbers, &steps)) return finish(call, NULL);
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = estimate_in_row_order(call, &steps, order, columns);
    for (int i = 0; ok && i < BSW_MOST_NEW_COLUMNS && columns[i]; i++)
        bsw_warn_of_overflow(columns[i], steps.count, names[i], &call->report);
    PyEval_RestoreThread(thread);
    return finish(call, Py_NewRef(Py_None));
}
