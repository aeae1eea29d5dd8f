/* The cells of a log in delimited text, as typed columns. */
#include "text_log.h"

#include "errors.h"

#include "logs/cells.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* From the narrowest. Besides these, 'm' is a flag that is false where empty, and 's' a step. */
static const char KINDS[] = "iufbtx";
enum { INTEGER = 1, UNSIGNED = 2, FLOAT = 4, FLAG = 8, TEXT = 16, BYTES = 32, ANY = 63 };

typedef union {
    int64_t integer;
    uint64_t bits;
    double number;
} cell_value;

static bool is_whole(bsw_span cell) {
    size_t sign = bsw_starts_with(cell, "-");
    for (size_t i = sign; i < cell.size; i++)
        if (!bsw_is_digit(cell.data[i])) return false;
    return cell.size > sign;
}

/* Returns the kinds that hold a whole number exactly. */
static unsigned read_whole(bsw_span cell, cell_value *value) {
    char digits[24] = "";
    if (cell.size == 0 || cell.size >= sizeof digits) return 0;
    memcpy(digits, cell.data, cell.size);
    errno = 0;
    bool negative = digits[0] == '-';
    uint64_t size = strtoull(digits + negative, NULL, 10);
    if (errno) return 0;
    value->bits = negative ? 0 - size : size;
    return (size <= (uint64_t)INT64_MAX + negative ? INTEGER : 0) | (negative ? 0 : UNSIGNED) |
           (size <= (uint64_t)1 << 53 ? FLOAT : 0);
}

static bool is_utf8(bsw_span cell) {
    bool ascii = true;
    for (size_t i = 0; i < cell.size; i++)
        ascii &= (unsigned char)cell.data[i] < 0x80;
    if (ascii) return true;
    PyObject *text = PyUnicode_DecodeUTF8(cell.data, (Py_ssize_t)cell.size, NULL);
    if (!text) PyErr_Clear();
    Py_XDECREF(text);
    return text != NULL;
}

static bool has_role(const bsw_log *log, size_t column, bsw_role first, bsw_role last) {
    for (bsw_role role = first; role <= last; role++)
        if (log->columns.index[role] == column) return true;
    return false;
}

/* Quotes that nothing calls for mark text, unless rewards have them too. */
static bool is_quoted(const bsw_log *log, const bsw_record *row, size_t column) {
    return column < row->count && bsw_starts_with(bsw_trim(row->cells[column]), "\"") &&
           !bsw_contains(row->cells[column], log->table.dialect.separator);
}

static char decimal_of(const bsw_log *log) { return log->table.dialect.decimal == ',' ? ',' : '.'; }

static unsigned kinds_of(const bsw_log *log, const bsw_record *row, size_t column) {
    bsw_span cell = bsw_cell(row, column);
    if (bsw_is_missing(cell)) return ANY;
    unsigned kinds = is_utf8(cell) ? TEXT | BYTES : BYTES;
    bool flag, in_use = has_role(log, column, BSW_ROLE_REWARD, BSW_ROLE_LAST) ||
                        has_role(log, column, BSW_ROLE_STEP, BSW_ROLE_NEXT_VALUE);
    if (has_role(log, column, BSW_ROLE_TERMINATED, BSW_ROLE_LAST)) kinds |= FLAG;
    /* 007, +4930123 and 1e5 as an id would not come back as they were written. */
    bool is_code = (cell.size > 1 && cell.data[0] == '0' && bsw_is_digit(cell.data[1])) ||
                   (cell.data[0] == '+' && is_whole(bsw_after(cell, 1)));
    bool is_marked =
        is_quoted(log, row, column) && !is_quoted(log, row, log->columns.index[BSW_ROLE_REWARD]);
    if (!in_use && (is_code || is_marked)) return kinds;
    cell_value value;
    if (is_whole(cell)) return kinds | read_whole(cell, &value) | (in_use ? FLOAT : 0);
    if (has_role(log, column, BSW_ROLE_EPISODE, BSW_ROLE_AGENT)) return kinds;
    char decimal = decimal_of(log);
    if (bsw_read_number(cell, &decimal, &value.number) == BSW_READ) return kinds | FLOAT;
    /* Shorter words, such as no and y, are as often labels. */
    return kinds | (cell.size > 3 && bsw_read_flag(cell, &flag) == BSW_READ ? FLAG : 0);
}

PyObject *bsw_python_log_kinds(PyObject *module, PyObject *capsule) {
    (void)module;
    const bsw_log *log = bsw_log_in(capsule);
    if (!log) return NULL;
    size_t width = log->table.header.count;
    /* The second half says whether the column has any value, or only words such as None. */
    unsigned char *kinds = calloc(2, width);
    if (!kinds) return PyErr_NoMemory();
    memset(kinds, ANY, width);
    bsw_record row = {0};
    bsw_report report = {0};
    bool ok;
    while ((ok = bsw_next_data(&log->table, &row, &report)) && row.kind != BSW_ROW_END &&
           !PyErr_CheckSignals())
        for (size_t i = 0; i < width; i++) {
            unsigned found = kinds_of(log, &row, i);
            kinds[i] &= (unsigned char)found;
            kinds[width + i] |= !bsw_is_missing(bsw_cell(&row, i));
        }
    bsw_row_free(&row);
    for (size_t i = 0; i < width; i++) {
        unsigned fitting = kinds[width + i] ? kinds[i] : TEXT, narrowest = 0;
        while (!(fitting >> narrowest & 1))
            narrowest++;
        kinds[i] = (unsigned char)KINDS[narrowest];
    }
    if (!ok) bsw_raise(BSW_BAD_VALUE, report.error);
    PyObject *letters =
        PyErr_Occurred() ? NULL : PyUnicode_FromStringAndSize((char *)kinds, (Py_ssize_t)width);
    free(kinds);
    return letters;
}

/* Returns whether the cell has a value. */
static bool read_value(const bsw_log *log, bsw_span cell, char kind, cell_value *value) {
    if (kind == 'i' || kind == 'u') return is_whole(cell) && read_whole(cell, value);
    if (kind == 'b' || kind == 'm') {
        bool flag, is_read = bsw_read_flag(cell, &flag) == BSW_READ;
        value->integer = flag;
        return is_read || kind == 'm';
    }
    char decimal = decimal_of(log);
    if (bsw_read_number(cell, &decimal, &value->number) == BSW_OTHER_MARK && kind == 's') {
        decimal = 0;
        bsw_read_number(cell, &decimal, &value->number);
    }
    return !isnan(value->number);
}

static bool append(PyObject *array, const void *bytes, size_t size) {
    Py_ssize_t used = PyByteArray_Size(array);
    if (PyByteArray_Resize(array, used + (Py_ssize_t)size)) return false;
    if (size > 0) memcpy(PyByteArray_AsString(array) + used, bytes, size);
    return true;
}

typedef struct {
    PyObject *cells, *valid, *text;
    bsw_label_buffer buffer;
} batch;

static bool add_cell(batch *to, const bsw_log *log, const bsw_record *row, size_t column,
                     char kind) {
    cell_value value = {0};
    bool valid;
    if (kind == 't' || kind == 'x') {
        bsw_span label;
        if (!bsw_cell_label(row, column, &to->buffer, &label)) return PyErr_NoMemory() != NULL;
        if (!append(to->text, label.data, label.size)) return false;
        value.bits = label.size;
        valid = label.size > 0 || is_quoted(log, row, column);
    } else {
        valid = read_value(log, bsw_cell(row, column), kind, &value);
    }
    return append(to->cells, &value, sizeof value) && append(to->valid, &valid, 1);
}

PyObject *bsw_python_log_cells(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    const char *kinds;
    Py_ssize_t place, most;
    if (!PyArg_ParseTuple(arguments, "Osnn", &capsule, &kinds, &place, &most)) return NULL;
    const bsw_log *log = bsw_log_in(capsule);
    if (!log) return NULL;
    if ((size_t)place > log->text.content.size)
        return PyErr_Format(PyExc_ValueError, "there is no byte %zd in the text", place);
    batch to = {PyByteArray_FromStringAndSize("", 0), PyByteArray_FromStringAndSize("", 0),
                PyByteArray_FromStringAndSize("", 0), .buffer = {0}};
    bsw_record row = {.next = (size_t)place};
    bsw_report report = {0};
    bool ok = to.cells && to.valid && to.text;
    while (ok && PyByteArray_Size(to.cells) + PyByteArray_Size(to.text) < most &&
           (ok = bsw_next_data(&log->table, &row, &report)) && row.kind != BSW_ROW_END)
        for (size_t i = 0; ok && kinds[i]; i++)
            ok = kinds[i] == '-' || add_cell(&to, log, &row, i, kinds[i]);
    if (!ok && !PyErr_Occurred()) bsw_raise(BSW_BAD_VALUE, report.error);
    PyObject *result =
        ok ? Py_BuildValue("(nOOO)", (Py_ssize_t)row.next, to.cells, to.valid, to.text) : NULL;
    bsw_row_free(&row);
    bsw_label_buffer_free(&to.buffer);
    Py_XDECREF(to.cells);
    Py_XDECREF(to.valid);
    Py_XDECREF(to.text);
    return result;
}
