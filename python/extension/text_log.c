#include "text_log.h"

#include "errors.h"

#include "logs/extend.h"

#include <errno.h>
#include <stdlib.h>

static const char CAPSULE[] = "backsweep.text_log";

bsw_log *bsw_log_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, CAPSULE); }

static void free_log(PyObject *capsule) {
    bsw_log *log = bsw_log_in(capsule);
    bsw_log_free(log);
    free(log);
}

typedef struct {
    const bsw_log *log;
    char text[4 * BSW_REPORT_SIZE];
} reading_notes;

/* Only what concerns the text. The columns and episodes get their notes when results are made. */
static void keep_note(void *context, const char *note) {
    reading_notes *notes = context;
    bsw_span span = bsw_span_of(note);
    if (notes->log->order.count || bsw_starts_with(span, "columns:") ||
        bsw_starts_with(span, "warning:"))
        return;
    bsw_append(notes->text, sizeof notes->text, "%s\n", note);
}

static bool read_names(PyObject *names, bsw_choices *choices) {
    for (bsw_role role = 0; role <= BSW_ROLE_NEXT_VALUE; role++) {
        PyObject *name = PyDict_GetItemString(names, bsw_role_name(role));
        if (name) choices->names[role] = PyUnicode_AsUTF8AndSize(name, NULL);
        if (name && !choices->names[role]) return false;
    }
    return true;
}

static PyObject *header_of(const bsw_log *log) {
    const bsw_record *header = &log->table.header;
    PyObject *names = PyTuple_New((Py_ssize_t)header->count);
    bsw_label_buffer buffer = {0};
    for (size_t i = 0; names && i < header->count; i++) {
        bsw_span label;
        PyObject *name =
            bsw_cell_label(header, i, &buffer, &label)
                ? PyUnicode_DecodeUTF8(label.data, (Py_ssize_t)label.size, "backslashreplace")
                : PyErr_NoMemory();
        if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name)) Py_CLEAR(names);
    }
    bsw_label_buffer_free(&buffer);
    return names;
}

static PyObject *roles_of(const bsw_columns *columns) {
    PyObject *roles = PyDict_New();
    for (bsw_role role = 0; roles && role < BSW_ROLE_COUNT; role++) {
        if (!bsw_has(columns, role)) continue;
        PyObject *index = PyLong_FromSize_t(columns->index[role]);
        if (!index || PyDict_SetItemString(roles, bsw_role_name(role), index)) Py_CLEAR(roles);
        Py_XDECREF(index);
    }
    return roles;
}

/* The reading has checked the rows and settled the dialect; cells are read again as asked for. */
static void keep_only_table(bsw_log *log) {
    bsw_log rest = *log;
    *log = (bsw_log){.text = rest.text, .table = rest.table, .columns = rest.columns};
    log->order.count = rest.order.count;
    rest.text = (bsw_text){0};
    rest.table = (bsw_table){0};
    bsw_log_free(&rest);
}

PyObject *bsw_python_open_log(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path;
    PyObject *names;
    int use, autoreset, decimal, is_whole;
    bsw_choices choices = {0};
    if (!PyArg_ParseTuple(arguments, "yO!ipip", &path, &PyDict_Type, &names, &use, &autoreset,
                          &decimal, &is_whole) ||
        !read_names(names, &choices))
        return NULL;
    choices.values = (bsw_value_use)use;
    choices.autoreset = autoreset;
    bsw_log *log = calloc(1, sizeof *log);
    if (!log) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(log, CAPSULE, free_log);
    if (!capsule) {
        free(log);
        return NULL;
    }
    reading_notes notes = {.log = log};
    bsw_report report = {.note = keep_note, .context = &notes};
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = bsw_text_read(&log->text, path, &report) &&
              bsw_log_read(log, &choices, (char)decimal, &report);
    PyEval_RestoreThread(thread);
    /* One file of several has only part of the steps, so their order is judged later, on all. */
    bool has_steps = log->order.count > 0;
    if (!ok && (is_whole || !has_steps)) {
        Py_DECREF(capsule);
        bsw_raise(BSW_BAD_VALUE, report.error);
        return NULL;
    }
    Py_ssize_t rows = (Py_ssize_t)log->order.count;
    keep_only_table(log);
    PyObject *header = header_of(log), *roles = header ? roles_of(&log->columns) : NULL;
    return Py_BuildValue("(NnNNN)", capsule, rows, header, roles,
                         roles ? bsw_decode_message(notes.text) : NULL);
}

typedef struct {
    PyObject *take;
    PyObject *owner; /* what `take` gave last */
    bsw_span left;
} numbers;

static bool next_number(void *context, size_t row, size_t column, double *value) {
    (void)row;
    (void)column;
    numbers *from = context;
    if (from->left.size == 0) {
        Py_XDECREF(from->owner);
        from->owner = PyObject_CallNoArgs(from->take);
        const char *data = from->owner ? PyBytes_AsString(from->owner) : NULL;
        if (!data) return false;
        from->left = (bsw_span){data, (size_t)PyBytes_Size(from->owner)};
    }
    if (from->left.size < sizeof *value) {
        bsw_raise(BSW_BAD_VALUE, "there are fewer new numbers than rows");
        return false;
    }
    memcpy(value, from->left.data, sizeof *value);
    from->left = bsw_after(from->left, sizeof *value);
    return true;
}

PyObject *bsw_python_write_log(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule, *names;
    const char *path;
    numbers from = {0};
    bsw_extension new = {.number = next_number, .context = &from};
    if (!PyArg_ParseTuple(arguments, "OyO!O", &capsule, &path, &PyTuple_Type, &names, &from.take) ||
        !PyArg_ParseTuple(names, "s|s", &new.names[0], &new.names[1]))
        return NULL;
    new.count = (size_t)PyTuple_Size(names);
    new.log = bsw_log_in(capsule);
    if (!new.log) return NULL;
    FILE *file = fopen(path, "w");
    if (!file) return PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    bsw_report report = {0};
    int error;
    bool ok = bsw_write_table(file, &new.log->table.dialect, false, bsw_put_extended, &new, &error,
                              &report);
    if (fclose(file) != 0 && !error) error = errno;
    Py_XDECREF(from.owner);
    if (PyErr_Occurred()) return NULL;
    if (error) {
        errno = error;
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    if (ok) Py_RETURN_NONE;
    bsw_raise(BSW_BAD_VALUE, report.error);
    return NULL;
}
