/* Logs in delimited text, through the command's reader. */
#include "datasets.h"

#include "errors.h"

#include "files/extend.h"
#include "files/formats.h"

#include "core/os/files.h"

#include <errno.h>
#include <stdlib.h>

static const char CAPSULE[] = "backsweep.text_log";

bsw_log *bsw_log_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, CAPSULE); }

static void free_log(PyObject *capsule) {
    bsw_log *log = bsw_log_in(capsule);
    bsw_log_free(log);
    free(log);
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

/* (path, request, decimal mark or 0, names or None) -> (log, header) */
static PyObject *open_log(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path;
    request r;
    int decimal;
    bsw_text_options options = {0};
    if (!PyArg_ParseTuple(arguments, "yO&iz", &path, bsw_to_request, &r, &decimal, &options.names))
        return NULL;
    options.decimal = (char)decimal;
    bsw_log *log = calloc(1, sizeof *log);
    if (!log) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(log, CAPSULE, free_log);
    if (!capsule) {
        free(log);
        return NULL;
    }
    log->steps.choices = r.choices;
    inbox box;
    bsw_open_inbox(&box);
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = bsw_text_read(&log->text, path, &box.report) &&
              bsw_finish_delimited(&log->text, &box.report) &&
              bsw_log_open(log, &options, &box.report);
    PyEval_RestoreThread(thread);
    log->steps.choices = (bsw_choices){0}; /* its names were borrowed */
    return bsw_answer(&box, Py_BuildValue("NN", capsule, ok ? header_of(log) : PyTuple_New(0)));
}

/* (log, row) -> its line */
static PyObject *line_of_row(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    Py_ssize_t index;
    const bsw_log *log =
        PyArg_ParseTuple(arguments, "On", &capsule, &index) ? bsw_log_in(capsule) : NULL;
    if (!log) return NULL;
    bsw_record row = {0};
    bsw_find_step(log, (size_t)index, &row, &(bsw_report){0});
    size_t line = row.line;
    bsw_row_free(&row);
    return PyLong_FromSize_t(line);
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

/* (log, rows, path, header of the new columns, take): the log as the command writes it. take()
 * gives the next rows' new numbers, row after row, as the bytes of doubles. */
static PyObject *write_log(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule, *names;
    const char *path;
    Py_ssize_t rows;
    numbers from = {0};
    bsw_extension new = {.number = next_number, .context = &from};
    if (!PyArg_ParseTuple(arguments, "OnyO!O", &capsule, &rows, &path, &PyTuple_Type, &names,
                          &from.take) ||
        !PyArg_ParseTuple(names, "s|s", &new.names[0], &new.names[1]))
        return NULL;
    new.count = (size_t)PyTuple_Size(names);
    const bsw_log *log = bsw_log_in(capsule);
    if (!log) return NULL;
    new.table = &log->table;
    new.rows = (size_t)rows;
    FILE *file = bsw_open_to_write(path);
    if (!file) return PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    bsw_report report = {0};
    int error;
    bool ok =
        bsw_write_table(file, &log->table.dialect, false, bsw_put_extended, &new, &error, &report);
    if (fclose(file) != 0 && !error) error = errno;
    Py_XDECREF(from.owner);
    if (PyErr_Occurred()) return NULL;
    if (error) {
        errno = error;
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    if (ok) Py_RETURN_NONE;
    bsw_raise(BSW_BAD_VALUE, report.error.text);
    return NULL;
}

PyMethodDef bsw_text_log_methods[] = {
    {"open_log", open_log, METH_VARARGS, NULL},
    {"line_of_row", line_of_row, METH_VARARGS, NULL},
    {"write_log", write_log, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
