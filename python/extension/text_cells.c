/* The cells of a log in delimited text: cut out once, in batches, and then typed. */
#include "datasets.h"

#include "text/cells.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A batch is row after row of cells: where each ends in one text, and its mark. */
enum { EMPTY, PLAIN, QUOTED /* where nothing calls for it */ };

typedef struct {
    char *bytes;
    size_t size, capacity;
} pile;

static bool append(pile *to, const void *bytes, size_t size) {
    if (to->size + size >= to->capacity) {
        size_t capacity = 2 * (to->size + size) + 64;
        char *larger = realloc(to->bytes, capacity);
        if (!larger) return false;
        *to = (pile){larger, to->size, capacity};
    }
    memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
    return true;
}

typedef struct {
    pile ends, marks, text;
    bsw_label_buffer buffer;
} new_batch;

static bool add_cell(new_batch *to, const bsw_table *table, const bsw_record *row, size_t column) {
    bsw_span label;
    if (!bsw_cell_label(row, column, &to->buffer, &label)) return false;
    bool quoted = column < row->count && label.size < row->cells[column].size &&
                  bsw_starts_with(bsw_trim(row->cells[column]), "\"") &&
                  !bsw_contains(row->cells[column], table->dialect.separator);
    char mark = (char)(quoted ? QUOTED : label.size > 0 ? PLAIN : EMPTY);
    return append(&to->text, label.data, label.size) && append(&to->marks, &mark, 1) &&
           append(&to->ends, &(int64_t){(int64_t)to->text.size}, sizeof(int64_t));
}

/* (log, place, a byte for each column that is 1 if it is wanted, most bytes) -> (next place, rows
 * so far, share of the text so far, whether that is all, (ends, marks, text)). The first place is
 * b"". */
static PyObject *next_batch(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    const char *place, *wanted;
    Py_ssize_t place_size, width, most;
    if (!PyArg_ParseTuple(arguments, "Oy#y#n", &capsule, &place, &place_size, &wanted, &width,
                          &most))
        return NULL;
    const bsw_log *log = bsw_log_in(capsule);
    if (!log) return NULL;
    bsw_log_pass pass = {0};
    if (place_size == sizeof pass) memcpy(&pass, place, sizeof pass);
    new_batch to = {0};
    inbox box;
    bsw_open_inbox(&box);
    PyThreadState *thread = PyEval_SaveThread();
    bool has_room = append(&to.ends, &(int64_t){0}, sizeof(int64_t)) && append(&to.marks, "", 0) &&
                    append(&to.text, "", 0);
    while (has_room && to.ends.size + to.text.size < (size_t)most &&
           bsw_next_step(log, &pass, &box.report) && pass.row.kind != BSW_ROW_END)
        for (size_t i = 0; has_room && i < (size_t)width; i++)
            has_room = !wanted[i] || add_cell(&to, &log->table, &pass.row, i);
    PyEval_RestoreThread(thread);
    bsw_record row = pass.row;
    pass.row = (bsw_record){.next = row.next, .lines_before_next = row.lines_before_next};
    PyObject *result =
        has_room ? Py_BuildValue("y#ndi(y#y#y#)", (const char *)&pass, (Py_ssize_t)sizeof pass,
                                 (Py_ssize_t)pass.steps,
                                 (double)row.next / (double)(log->text.content.size + 1),
                                 row.kind == BSW_ROW_END, to.ends.bytes, (Py_ssize_t)to.ends.size,
                                 to.marks.bytes, (Py_ssize_t)to.marks.size, to.text.bytes,
                                 (Py_ssize_t)to.text.size)
                 : PyErr_NoMemory();
    bsw_row_free(&row);
    bsw_label_buffer_free(&to.buffer);
    free(to.ends.bytes);
    free(to.marks.bytes);
    free(to.text.bytes);
    return bsw_answer(&box, result);
}

/* (log, role, first row, block, array): reads numbers with the log's decimal mark. */
static PyObject *read_numbers(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule, *tuple, *array;
    bsw_role role;
    Py_ssize_t first;
    if (!PyArg_ParseTuple(arguments, "OO&nOO", &capsule, bsw_to_role, &role, &first, &tuple,
                          &array))
        return NULL;
    const bsw_log *log = bsw_log_in(capsule);
    block b;
    if (!log || !bsw_borrow_block(tuple, &b)) return NULL;
    bsw_steps steps = log->steps;
    steps.columns.guessed[role] = false;
    double **numbers = bsw_numbers_of(&steps, role);
    inbox box;
    bsw_open_inbox(&box);
    Py_buffer to;
    if (numbers && bsw_borrow_column(array, b.cells.count * sizeof(double), &to)) {
        *numbers = to.buf;
        if (!bsw_feed_cells(&steps, role, 0, &b.cells, &box.report)) {
            box.report.error.about.row += (size_t)first;
            bsw_locate(log, &box.report.error);
        }
        PyBuffer_Release(&to);
    }
    bsw_release_block(&b);
    return bsw_answer(&box, PyErr_Occurred() ? NULL : Py_NewRef(Py_None));
}

/* From the narrowest. */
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

/* One with every column. */
typedef struct {
    const bsw_log *log;
    const int64_t *ends;
    const char *marks, *text;
    size_t count, width;
} batch;

static int to_batch(PyObject *pair, void *result) {
    batch *b = result;
    PyObject *capsule;
    Py_ssize_t sizes[3];
    const char *ends;
    if (!PyArg_ParseTuple(pair, "O(y#y#y#)", &capsule, &ends, &sizes[0], &b->marks, &sizes[1],
                          &b->text, &sizes[2]))
        return false;
    b->log = bsw_log_in(capsule);
    b->ends = (const int64_t *)(const void *)ends;
    b->count = (size_t)sizes[1];
    b->width = b->log ? b->log->table.header.count : 0;
    return b->log != NULL;
}

static bsw_span cell_at(const batch *b, size_t i) {
    return bsw_trim(bsw_between(b->text + b->ends[i], b->text + b->ends[i + 1]));
}

static char decimal_of(const bsw_log *log) { return log->table.dialect.decimal == ',' ? ',' : '.'; }

/* Quotes that nothing calls for mark text, unless rewards have them too. */
static unsigned kinds_of(const batch *b, size_t row, size_t column, bsw_content content) {
    bsw_span cell = cell_at(b, row + column);
    unsigned kinds = is_utf8(cell) ? TEXT | BYTES : BYTES;
    bool flag, in_use = content == BSW_NUMBERS || content == BSW_POSITIONS || content == BSW_FLAGS;
    if (content == BSW_FLAGS && bsw_read_flag(cell, &flag) == BSW_READ) kinds |= FLAG;
    /* 007, +4930123 and 1e5 as an id would not come back as they were written. */
    bool is_code = (cell.size > 1 && cell.data[0] == '0' && bsw_is_digit(cell.data[1])) ||
                   (cell.data[0] == '+' && is_whole(bsw_after(cell, 1)));
    bool is_marked = b->marks[row + column] == QUOTED &&
                     b->marks[row + b->log->steps.columns.index[BSW_ROLE_REWARD]] != QUOTED;
    if (!in_use && (is_code || is_marked)) return kinds;
    cell_value value;
    if (is_whole(cell)) return kinds | read_whole(cell, &value) | (in_use ? FLOAT : 0);
    if (content == BSW_IDS) return kinds;
    char decimal = decimal_of(b->log);
    if (bsw_read_number(cell, &decimal, &value.number) == BSW_READ) return kinds | FLOAT;
    /* Shorter words, such as no and y, are as often labels. */
    return kinds | (cell.size > 3 && bsw_read_flag(cell, &flag) == BSW_READ ? FLAG : 0);
}

static bsw_content content_of(const bsw_columns *columns, size_t column) {
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        if (columns->index[role] == column) return bsw_role_content(role);
    return BSW_CALLERS_OWN;
}

/* ((log, batch), what earlier batches ruled out: a byte for each column, at first 0) -> a letter
 * for each column: the narrowest kind that holds all its cells so far. */
static PyObject *narrow_kinds(PyObject *module, PyObject *arguments) {
    (void)module;
    enum { HAS_VALUE = ANY + 1 }; /* and not only words such as None */
    batch b;
    PyObject *state;
    Py_buffer known;
    if (!PyArg_ParseTuple(arguments, "O&O", to_batch, &b, &state) ||
        !bsw_borrow_column(state, b.width, &known))
        return NULL;
    PyObject *letters = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)b.width);
    for (size_t column = 0; letters && column < b.width; column++) {
        unsigned char *ruled_out = (unsigned char *)known.buf + column;
        bsw_content content = content_of(&b.log->steps.columns, column);
        for (size_t row = 0; row + b.width <= b.count; row += b.width)
            if (!bsw_is_missing(cell_at(&b, row + column)))
                *ruled_out |=
                    (unsigned char)(HAS_VALUE | (ANY & ~kinds_of(&b, row, column, content)));
        unsigned fitting = *ruled_out & HAS_VALUE ? ~(unsigned)*ruled_out : TEXT, narrowest = 0;
        while (!(fitting >> narrowest & 1))
            narrowest++;
        PyBytes_AsString(letters)[column] = KINDS[narrowest];
    }
    PyBuffer_Release(&known);
    return letters;
}

/* Returns whether the cell has a value. */
static bool read_value(const bsw_log *log, bsw_span cell, int kind, cell_value *value) {
    if (kind == 'i' || kind == 'u') return is_whole(cell) && read_whole(cell, value);
    if (kind == 'b') {
        bool flag, is_read = bsw_read_flag(cell, &flag) == BSW_READ;
        value->integer = flag;
        return is_read;
    }
    char decimal = decimal_of(log);
    bsw_read_number(cell, &decimal, &value->number);
    return !isnan(value->number);
}

/* ((log, batch), column, its kind, eight bytes for each row, a byte for each that says it is empty)
 */
static PyObject *read_values(PyObject *module, PyObject *arguments) {
    (void)module;
    batch b;
    Py_ssize_t column;
    int kind;
    Py_buffer values, empty;
    if (!PyArg_ParseTuple(arguments, "O&nCw*w*", to_batch, &b, &column, &kind, &values, &empty))
        return NULL;
    size_t rows = (size_t)Py_MIN(values.len / 8, empty.len);
    for (size_t row = 0, i = (size_t)column; row < rows && i < b.count; row++, i += b.width)
        ((bool *)empty.buf)[row] =
            !read_value(b.log, cell_at(&b, i), kind, (cell_value *)values.buf + row);
    PyBuffer_Release(&values);
    PyBuffer_Release(&empty);
    return Py_NewRef(Py_None);
}

PyMethodDef bsw_text_cell_methods[] = {
    {"next_batch", next_batch, METH_VARARGS, NULL},
    {"read_numbers", read_numbers, METH_VARARGS, NULL},
    {"narrow_kinds", narrow_kinds, METH_VARARGS, NULL},
    {"read_values", read_values, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
