/* What needs no more than names, or one block of cells. */
#include "datasets.h"

#include "errors.h"

#include "files/formats.h"
#include "text/cells.h"

#include <stdlib.h>

int bsw_to_request(PyObject *options, void *result) {
    request *r = result;
    *r = (request){0};
    bsw_choices *choices = &r->choices;
    int advantages, autoreset, unordered, is_duration, values, labels;
    PyObject *per_file, *names;
    if (!PyArg_Parse(options, "(dddpppO(dp)iiO!)", &choices->gamma, &r->recipe.n, &r->recipe.lam,
                     &advantages, &autoreset, &unordered, &per_file, &choices->time_unit.size,
                     &is_duration, &values, &labels, &PyDict_Type, &names))
        return false;
    r->recipe.advantages = advantages;
    choices->autoreset = autoreset;
    choices->unordered = unordered;
    choices->time_unit.is_duration = is_duration;
    choices->files = per_file == Py_None   ? BSW_FILES_UNSAID
                     : per_file == Py_True ? BSW_FILES_APART
                                           : BSW_FILES_JOINED;
    choices->values = values < 0 ? bsw_values_needed(&r->recipe) : (bsw_value_use)values;
    choices->states = labels > 0;
    choices->actions = labels > 1;
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++) {
        PyObject *name = PyDict_GetItemString(names, bsw_role_name(role));
        if (name && !PyArg_Parse(name, "s", &choices->names[role])) return false;
    }
    return true;
}

int bsw_to_role(PyObject *name, void *result) {
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        if (PyUnicode_Check(name) && !PyUnicode_CompareWithASCIIString(name, bsw_role_name(role))) {
            *(bsw_role *)result = role;
            return true;
        }
    return PyErr_Format(PyExc_ValueError, "%R is no role", name) != NULL;
}

/* For the caller to free. NULL comes with an exception. */
static bsw_span *spans_of(PyObject *list) {
    Py_ssize_t count = PyList_Size(list);
    if (count < 0) return NULL;
    bsw_span *names = calloc((size_t)count + 1, sizeof *names);
    if (!names) return (bsw_span *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t size = 0;
        names[i].data = PyUnicode_AsUTF8AndSize(PyList_GetItem(list, i), &size);
        names[i].size = (size_t)size;
        if (names[i].data) continue;
        free(names);
        return NULL;
    }
    return names;
}

bool bsw_find_named_columns(PyObject *names, const bsw_choices *choices, bsw_columns *columns,
                            bsw_report *report) {
    bsw_span *spans = spans_of(names);
    bool ok =
        spans && bsw_find_columns(spans, (size_t)PyList_Size(names), choices, columns, report);
    free(spans);
    return ok;
}

static PyObject *column_list(const bsw_columns *columns, const bsw_keys *keys) {
    static const char *const contents[] = {"numbers", "positions", "flags", "hints", "ids", "own"};
    PyObject *list = PyList_New(0);
    for (bsw_role role = 0; list && role < BSW_ROLE_COUNT; role++) {
        if (!bsw_has(columns, role)) continue;
        PyObject *column = Py_BuildValue(
            "snsiiiii", bsw_role_name(role), (Py_ssize_t)columns->index[role],
            contents[bsw_role_content(role)], columns->negated[role], columns->guessed[role],
            columns->optional[role], keys->envs >> role & 1, keys->episodes >> role & 1);
        if (!column || PyList_Append(list, column)) Py_CLEAR(list);
        Py_XDECREF(column);
    }
    return list;
}

/* (request, names, whether they are final) -> for each role, the fields of columns.Column. Final
 * ones get their note, and must be enough to order the rows. */
static PyObject *find_columns(PyObject *module, PyObject *arguments) {
    (void)module;
    request r;
    PyObject *names;
    int is_final;
    if (!PyArg_ParseTuple(arguments, "O&Op", bsw_to_request, &r, &names, &is_final)) return NULL;
    inbox box;
    bsw_open_inbox(&box);
    bsw_columns columns;
    bsw_keys keys;
    r.choices.unordered &= is_final != 0;
    bool ok = bsw_find_named_columns(names, &r.choices, &columns, &box.report) &&
              bsw_find_keys(&columns, &r.choices, &keys, &box.report);
    if (ok && is_final) bsw_note_columns(&columns, &box.report);
    return bsw_answer(&box, ok                 ? column_list(&columns, &keys)
                            : PyErr_Occurred() ? NULL
                                               : Py_NewRef(Py_None));
}

static PyObject *may_have_role(PyObject *module, PyObject *arguments) {
    (void)module;
    request r;
    const char *name;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", bsw_to_request, &r, &name, &size)) return NULL;
    return PyBool_FromLong(bsw_may_have_role((bsw_span){name, (size_t)size}, &r.choices));
}

static PyObject *free_name(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *names;
    const char *wanted;
    bsw_span *spans = PyArg_ParseTuple(arguments, "Os", &names, &wanted) ? spans_of(names) : NULL;
    if (!spans) return NULL;
    inbox box;
    bsw_open_inbox(&box);
    bsw_excerpt name = bsw_free_name(spans, (size_t)PyList_Size(names), wanted, &box.report);
    free(spans);
    return bsw_answer(&box, bsw_decode_message(name.text));
}

static PyObject *read_time_unit(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *text;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    inbox box;
    bsw_open_inbox(&box);
    bsw_time_unit unit;
    bsw_read_time_unit(text, &unit, &box.report);
    return bsw_answer(&box, Py_BuildValue("di", unit.size, unit.is_duration));
}

/* -> the key of the format that each suffix promises. */
static PyObject *suffixes(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *keys = PyDict_New();
    for (const bsw_suffix *suffix = bsw_suffixes; keys && suffix->text; suffix++) {
        PyObject *key = PyUnicode_FromString(suffix->key);
        if (!key || PyDict_SetItemString(keys, suffix->text, key)) Py_CLEAR(keys);
        Py_XDECREF(key);
    }
    return keys;
}

/* A file's first bytes -> its format's key, or "" for what may be delimited text. */
static PyObject *format_of(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *head;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &head, &size)) return NULL;
    const bsw_file_format *format = bsw_format_of((bsw_span){head, (size_t)size});
    return PyUnicode_FromString(format ? format->key : "");
}

static PyObject *is_number(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "s#", &text, &size)) return NULL;
    return PyBool_FromLong(bsw_is_number(bsw_trim((bsw_span){text, (size_t)size})));
}

void bsw_release_block(block *b) {
    for (int i = 0; i < 4; i++)
        PyBuffer_Release(&b->buffers[i]);
}

bool bsw_borrow_block(PyObject *tuple, block *b) {
    static const char types[] = "bifto"; /* in the order of bsw_cell_type */
    Py_buffer *values = b->buffers, *text = values + 1, *indices = values + 2, *valid = values + 3;
    int letter;
    Py_ssize_t count;
    if (!PyArg_Parse(tuple, "(Cnz*z*z*z*)", &letter, &count, values, text, indices, valid))
        return false;
    const char *type = memchr(types, letter, sizeof types - 1);
    b->cells = (bsw_cells){type ? (bsw_cell_type)(type - types) : BSW_OBJECTS,
                           (size_t)count,
                           values->buf,
                           text->buf ? text->buf : "",
                           indices->buf,
                           valid->buf};
    const Py_ssize_t sizes[] = {count, 8 * count, 8 * count, indices->buf ? 0 : 8 * count + 8, 0};
    if (count >= 0 && values->len >= sizes[b->cells.type] &&
        (!indices->buf || indices->len == 4 * count) && (!valid->buf || valid->len == count))
        return true;
    bsw_release_block(b);
    return PyErr_Format(PyExc_ValueError, "a block is shorter than its %zd cells", count) != NULL;
}

bool bsw_borrow_column(PyObject *array, size_t bytes, Py_buffer *buffer) {
    if (PyObject_GetBuffer(array, buffer, PyBUF_WRITABLE)) return false;
    if ((size_t)buffer->len == bytes) return true;
    PyErr_Format(PyExc_ValueError, "a column has %zd bytes, expected %zu", buffer->len, bytes);
    PyBuffer_Release(buffer);
    return false;
}

/* For calls of (block, an array with an entry of so many bytes for each cell). */
static PyObject *fill(PyObject *arguments, size_t size, void (*work)(const bsw_cells *, void *)) {
    PyObject *tuple, *array;
    block b;
    if (!PyArg_ParseTuple(arguments, "OO", &tuple, &array) || !bsw_borrow_block(tuple, &b))
        return NULL;
    Py_buffer to;
    bool ok = bsw_borrow_column(array, b.cells.count * size, &to);
    if (ok) work(&b.cells, to.buf);
    if (ok) PyBuffer_Release(&to);
    bsw_release_block(&b);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static void mix_hashes(const bsw_cells *cells, void *hashes) { bsw_hash_ids(cells, hashes); }

static PyObject *hash_ids(PyObject *module, PyObject *arguments) {
    (void)module;
    return fill(arguments, sizeof(uint64_t), mix_hashes);
}

static void mark_formulas(const bsw_cells *cells, void *marks) {
    for (size_t i = 0; i < cells->count; i++)
        ((uint8_t *)marks)[i] = cells->type == BSW_TEXTS && (!cells->valid || cells->valid[i]) &&
                                bsw_is_formula(bsw_text_at(cells, i));
}

static PyObject *find_formulas(PyObject *module, PyObject *arguments) {
    (void)module;
    return fill(arguments, 1, mark_formulas);
}

int bsw_add_datasets(PyObject *module) {
    static PyMethodDef methods[] = {
        {"find_columns", find_columns, METH_VARARGS, NULL},
        {"may_have_role", may_have_role, METH_VARARGS, NULL},
        {"free_name", free_name, METH_VARARGS, NULL},
        {"read_time_unit", read_time_unit, METH_VARARGS, NULL},
        {"format_of", format_of, METH_VARARGS, NULL},
        {"is_number", is_number, METH_VARARGS, NULL},
        {"hash_ids", hash_ids, METH_VARARGS, NULL},
        {"suffixes", suffixes, METH_NOARGS, NULL},
        {"find_formulas", find_formulas, METH_VARARGS, NULL},
        {NULL, NULL, 0, NULL},
    };
    return PyModule_AddFunctions(module, methods) ||
           PyModule_AddFunctions(module, bsw_step_methods) ||
           PyModule_AddFunctions(module, bsw_text_log_methods) ||
           PyModule_AddFunctions(module, bsw_text_cell_methods) ||
           PyModule_AddStringConstant(module, "FILE_COLUMN", BSW_FILE_COLUMN) ||
           PyModule_AddIntConstant(module, "HEAD_BYTES", BSW_HEAD_BYTES);
}
