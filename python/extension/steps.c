/* The steps of one table: new_steps, feed, settle, estimate. */
#include "datasets.h"

#include <stdlib.h>

static const char STEPS[] = "backsweep.steps", PARTS[] = "backsweep.parts";

typedef struct {
    bsw_steps steps;
    bsw_recipe recipe;
    bsw_dialect dialect;
    PyObject *arguments; /* of new_steps, which own the names and the parts */
    Py_buffer numbers[BSW_ROLE_COUNT];
} table;

static void free_parts(PyObject *capsule) { bsw_parts_free(PyCapsule_GetPointer(capsule, PARTS)); }

static PyObject *new_parts(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    bsw_parts *parts = bsw_new_parts();
    PyObject *capsule = parts ? PyCapsule_New(parts, PARTS, free_parts) : PyErr_NoMemory();
    if (!capsule) bsw_parts_free(parts);
    return capsule;
}

static PyObject *restart_cuts(PyObject *module, PyObject *capsule) {
    (void)module;
    bsw_parts *parts = PyCapsule_GetPointer(capsule, PARTS);
    if (parts) bsw_restart_cuts(parts);
    return parts ? Py_NewRef(Py_None) : NULL;
}

static void free_table(PyObject *capsule) {
    table *t = PyCapsule_GetPointer(capsule, STEPS);
    bsw_steps_free(&t->steps);
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        PyBuffer_Release(&t->numbers[role]);
    Py_DECREF(t->arguments);
    free(t);
}

static int to_table(PyObject *capsule, void *result) {
    table *t = *(table **)result = PyCapsule_GetPointer(capsule, STEPS);
    if (t && !t->steps.flags) PyErr_SetString(PyExc_ValueError, "these steps are done with");
    return t && t->steps.flags;
}

static bool borrow_numbers(table *t, PyObject *arrays) {
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        double **numbers = bsw_numbers_of(&t->steps, role);
        if (!numbers || !bsw_has(&t->steps.columns, role)) continue;
        PyObject *array = PyMapping_GetItemString(arrays, bsw_role_name(role));
        bool ok = array && !PyObject_GetBuffer(array, &t->numbers[role], PyBUF_SIMPLE);
        Py_XDECREF(array);
        if (!ok) return false;
        if ((size_t)t->numbers[role].len != t->steps.count * sizeof(double))
            return PyErr_Format(PyExc_ValueError, "%s has another length", bsw_role_name(role));
        *numbers = t->numbers[role].buf;
    }
    return true;
}

/* (request, names, rows, doubles by role, parts or None, decimal mark or 0, whether times are
 * dates). An array that is not fed holds its numbers already. */
static PyObject *new_steps(PyObject *module, PyObject *arguments) {
    (void)module;
    request r;
    PyObject *names, *arrays, *parts;
    Py_ssize_t rows;
    int decimal, dated;
    if (!PyArg_ParseTuple(arguments, "O&OnOOip", bsw_to_request, &r, &names, &rows, &arrays, &parts,
                          &decimal, &dated))
        return NULL;
    table *t = calloc(1, sizeof *t);
    if (!t) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(t, STEPS, free_table);
    if (!capsule) {
        free(t);
        return NULL;
    }
    t->arguments = Py_NewRef(arguments);
    t->recipe = r.recipe;
    t->dialect.decimal = (char)decimal;
    bsw_steps *steps = &t->steps;
    *steps = (bsw_steps){.choices = r.choices,
                         .dialect = &t->dialect,
                         .parts = parts == Py_None ? NULL : PyCapsule_GetPointer(parts, PARTS),
                         .borrows_numbers = true,
                         .count = (size_t)rows};
    inbox box;
    bsw_open_inbox(&box);
    if (!PyErr_Occurred() &&
        bsw_find_named_columns(names, &r.choices, &steps->columns, &box.report) &&
        borrow_numbers(t, arrays) && bsw_start_steps(steps, &box.report))
        bsw_reserve_steps(steps, steps->count, &box.report);
    steps->columns.dated_time = dated;
    box.count = 0; /* what the names call for was said when they were first looked at */
    if (PyErr_Occurred()) Py_CLEAR(capsule);
    return bsw_answer(&box, capsule);
}

/* (steps, role, first row, block) */
static PyObject *feed(PyObject *module, PyObject *arguments) {
    (void)module;
    table *t;
    bsw_role role;
    Py_ssize_t first;
    PyObject *tuple;
    block b;
    if (!PyArg_ParseTuple(arguments, "O&O&nO", to_table, &t, bsw_to_role, &role, &first, &tuple) ||
        !bsw_borrow_block(tuple, &b))
        return NULL;
    inbox box;
    bsw_open_inbox(&box);
    PyThreadState *thread = PyEval_SaveThread();
    if (first < 0 || (size_t)first + b.cells.count > t->steps.count ||
        !bsw_has(&t->steps.columns, role))
        (void)BSW_FAIL(&box.report, "these cells have no place among the steps");
    else
        bsw_feed_cells(&t->steps, role, (size_t)first, &b.cells, &box.report);
    PyEval_RestoreThread(thread);
    bsw_release_block(&b);
    return bsw_answer(&box, Py_NewRef(Py_None));
}

/* (steps, whether no rows follow) -> how many can be computed */
static PyObject *settle(PyObject *module, PyObject *arguments) {
    (void)module;
    table *t;
    int is_last;
    if (!PyArg_ParseTuple(arguments, "O&p", to_table, &t, &is_last)) return NULL;
    inbox box;
    bsw_open_inbox(&box);
    PyThreadState *thread = PyEval_SaveThread();
    if (bsw_settle_steps(&t->steps, &box.report) && t->steps.parts)
        bsw_cut_steps(&t->steps, is_last, &box.report);
    PyEval_RestoreThread(thread);
    return bsw_answer(&box, PyLong_FromSize_t(t->steps.count));
}

/* The caller's numbers are only borrowed, so rows out of order go through copies. */
static bool estimate_in_row_order(const table *t, const bsw_order *order, double *const *columns,
                                  bsw_report *report) {
    bsw_steps steps = t->steps;
    double **numbers[] = {&steps.rewards, &steps.values, &steps.next_values}, *copies[3] = {0};
    bool ok = true;
    for (int i = 0; ok && order->rows && i < 3; i++) {
        if (!*numbers[i]) continue;
        copies[i] = malloc(order->count * sizeof(double));
        ok = copies[i] || BSW_OUT_OF_MEMORY(report);
        if (ok) bsw_gather(order, *numbers[i], copies[i]);
        *numbers[i] = copies[i];
    }
    ok = ok && bsw_estimate(&steps, order, &t->recipe, columns, report);
    for (int i = 0; ok && copies[0] && i < BSW_MOST_NEW_COLUMNS && columns[i]; i++) {
        memcpy(copies[0], columns[i], order->count * sizeof(double));
        bsw_scatter(order, copies[0], columns[i]);
    }
    for (int i = 0; i < 3; i++)
        free(copies[i]);
    return ok;
}

/* (steps, (name, array)[, (name, array)]). An array may be that of the step column. */
static PyObject *estimate(PyObject *module, PyObject *arguments) {
    (void)module;
    table *t;
    PyObject *arrays[BSW_MOST_NEW_COLUMNS] = {NULL, NULL};
    const char *names[BSW_MOST_NEW_COLUMNS];
    if (!PyArg_ParseTuple(arguments, "O&(sO)|(sO)", to_table, &t, &names[0], &arrays[0], &names[1],
                          &arrays[1]))
        return NULL;
    Py_buffer buffers[BSW_MOST_NEW_COLUMNS] = {0};
    double *columns[BSW_MOST_NEW_COLUMNS] = {NULL, NULL};
    bool borrowed = true;
    for (int i = 0; borrowed && i < BSW_MOST_NEW_COLUMNS && arrays[i]; i++) {
        borrowed = bsw_borrow_column(arrays[i], t->steps.count * sizeof(double), &buffers[i]);
        columns[i] = buffers[i].buf;
    }
    inbox box;
    bsw_open_inbox(&box);
    PyThreadState *thread = PyEval_SaveThread();
    bsw_order order = {0};
    bool ok = borrowed && bsw_prepare_steps(&t->steps, &order, &box.report);
    bsw_drop_marks(&t->steps);
    bsw_drop_ids(&t->steps);
    ok = ok && estimate_in_row_order(t, &order, columns, &box.report);
    for (int i = 0; ok && i < BSW_MOST_NEW_COLUMNS && columns[i]; i++)
        bsw_warn_of_overflow(columns[i], order.count, names[i], &box.report);
    bsw_order_free(&order);
    PyEval_RestoreThread(thread);
    for (int i = 0; i < BSW_MOST_NEW_COLUMNS; i++)
        PyBuffer_Release(&buffers[i]);
    return bsw_answer(&box, borrowed ? Py_NewRef(Py_None) : NULL);
}

PyMethodDef bsw_step_methods[] = {
    {"new_parts", new_parts, METH_NOARGS, NULL},
    {"restart_cuts", restart_cuts, METH_O, NULL},
    {"new_steps", new_steps, METH_VARARGS, NULL},
    {"feed", feed, METH_VARARGS, NULL},
    {"settle", settle, METH_VARARGS, NULL},
    {"estimate", estimate, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
