#include "table.h"

#include "cells.h"

#include <stdlib.h>

enum { RELEASE_SHIFT = 23 }; /* pages go back every 8 MiB */

static const char *find_newline(const char *at, const char *end) {
    /* In windows, so that a file with only one kind of newline is not searched whole for the other.
     */
    for (size_t window = 256; at < end; at += window) {
        if (window > (size_t)(end - at)) window = (size_t)(end - at);
        const char *feed = memchr(at, '\n', window);
        const char *back = memchr(at, '\r', feed ? (size_t)(feed - at) : window);
        if (back || feed) return back ? back : feed;
    }
    return end;
}

/* Stretches the row to the end of the line that `at` is on. */
static bool end_row(bsw_span content, const char *at, bsw_record *row, bsw_report *report) {
    const char *end = content.data + content.size, *start = row->raw.data;
    at = find_newline(at, end - start > BSW_MAX_LINE ? start + BSW_MAX_LINE + 1 : end);
    if (at - start > BSW_MAX_LINE)
        return BSW_FAIL_AT(report, row->line, "this line is longer than the limit of %d MiB",
                           BSW_MAX_LINE >> 20);
    bsw_span rest = bsw_between(at, end);
    row->raw = bsw_between(start, at);
    /* Python's csv module writes \r\r\n on Windows unless it is given newline="". */
    size_t size = bsw_starts_with(rest, "\r\r\n") ? 3
                  : bsw_starts_with(rest, "\r\n") ? 2
                                                  : at < end;
    row->newline = (bsw_span){at, size};
    row->next = (size_t)(at - content.data) + size;
    return true;
}

bool bsw_take_line(bsw_span content, bsw_record *row, bsw_report *report) {
    row->count = 0;
    row->line = ++row->lines_before_next;
    row->raw = (bsw_span){content.data + row->next, 0};
    row->kind = BSW_ROW_END;
    if (row->next == content.size) return true;
    if (!end_row(content, row->raw.data, row, report)) return false;
    row->kind = bsw_trim(row->raw).size > 0 ? BSW_ROW_TEXT : BSW_ROW_EMPTY;
    return true;
}

static bool grow(bsw_record *row, bsw_report *report) {
    if (row->count == BSW_MAX_COLUMNS)
        return BSW_FAIL_AT(report, row->line, "this line has more than the limit of %d columns",
                           BSW_MAX_COLUMNS);
    size_t capacity = 2 * row->capacity + 16;
    if (capacity > BSW_MAX_COLUMNS) capacity = BSW_MAX_COLUMNS;
    bsw_span *cells = realloc(row->cells, capacity * sizeof *cells);
    if (!cells) return BSW_OUT_OF_MEMORY(report);
    row->cells = cells;
    row->capacity = capacity;
    return true;
}

/* Returns the place after the quote that closes the one at `at`, or NULL with an error. */
static const char *skip_quoted(bsw_span content, const char *at, char separator, bsw_record *row,
                               bsw_report *report) {
    const char *end = content.data + content.size;
    if (end - row->raw.data > BSW_MAX_LINE) end = row->raw.data + BSW_MAX_LINE;
    size_t lines = 0;
    for (at++; at < end; at++) {
        lines += *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
        if (*at != '"') continue;
        if (++at < end && *at == '"') continue;
        if (lines == 0) return at;
        /* A stray quote that swallowed rows would seem to close in the middle of a later cell. */
        if (at < end && *at != separator && !bsw_is_newline(*at)) break;
        row->lines_before_next += lines;
        return end_row(content, at, row, report) ? at : NULL;
    }
    (void)BSW_FAIL_AT(report, row->line, "the quote that opens column %zu is not closed",
                      row->count + 1);
    return NULL;
}

static const char *skip_blanks(const char *at, const char *end, char separator) {
    while (at < end && (*at == ' ' || (*at == '\t' && separator != '\t')))
        at++;
    return at;
}

bool bsw_split_row(bsw_span content, char separator, bool header, bsw_record *row,
                   bsw_report *report) {
    const char *at = row->raw.data, *end = at + row->raw.size;
    if (header && at < end && *at == '#') at = skip_blanks(at + 1, end, separator);
    char or_else = (char)(separator == ' ' ? '\t' : separator);
    for (row->count = 0;; at++) {
        const char *start = at;
        at = skip_blanks(at, end, separator);
        if (separator == ' ' && at == end) return true;
        if (at < end && *at == '"') {
            at = skip_quoted(content, at, separator, row, report);
            if (!at) return false;
            end = row->raw.data + row->raw.size;
        }
        while (at < end && *at != separator && *at != or_else)
            at++;
        if (row->count == row->capacity && !grow(row, report)) return false;
        row->cells[row->count++] = bsw_between(start, at);
        if (at == end) return true;
    }
}

bsw_span bsw_cell(const bsw_record *row, size_t column) {
    if (column >= row->count) return bsw_span_of("");
    bsw_span cell = bsw_trim(row->cells[column]);
    if (cell.size >= 2 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"')
        return bsw_trim((bsw_span){cell.data + 1, cell.size - 2});
    return cell;
}

bool bsw_cell_label(const bsw_record *row, size_t column, bsw_label_buffer *buffer,
                    bsw_span *label) {
    bsw_span cell = *label = column < row->count ? bsw_trim(row->cells[column]) : bsw_span_of("");
    if (cell.size < 2 || cell.data[0] != '"' || cell.data[cell.size - 1] != '"') return true;
    cell = *label = (bsw_span){cell.data + 1, cell.size - 2};
    if (!bsw_contains(cell, '"')) return true;
    if (cell.size > buffer->capacity) {
        char *larger = realloc(buffer->bytes, cell.size);
        if (!larger) return false;
        *buffer = (bsw_label_buffer){larger, cell.size};
    }
    size_t size = 0;
    for (size_t i = 0; i < cell.size; i++) {
        buffer->bytes[size++] = cell.data[i];
        i += bsw_starts_with(bsw_after(cell, i), "\"\"");
    }
    *label = (bsw_span){buffer->bytes, size};
    return true;
}

void bsw_label_buffer_free(bsw_label_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (bsw_label_buffer){0};
}

static bool empty_from(const bsw_record *row, size_t column) {
    for (; column < row->count; column++)
        if (bsw_cell(row, column).size > 0) return false;
    return true;
}

static bool repeats_header(const bsw_table *table, const bsw_record *row) {
    bsw_span line = row->raw;
    if (bsw_starts_with(line, "\xEF\xBB\xBF")) line = bsw_after(line, 3);
    return bsw_same(line, table->header.raw);
}

static bool is_comment(const bsw_table *table, bsw_span line) {
    line = bsw_trim(line);
    if (!bsw_starts_with(line, "#") || bsw_is_spreadsheet_error(line)) return false;
    bool is_row = table->labelled && bsw_contains(line, table->dialect.separator);
    return !(table->hash_is_data || is_row) || bsw_starts_with(line, "# ");
}

static bool refuse_wide_row(const bsw_table *table, const bsw_record *row, bsw_report *report) {
    size_t width = table->header.count;
    if (table->names)
        return BSW_FAIL_AT(report, row->line, "this row has %zu cells, but <:names:> has %zu",
                           row->count, width);
    bool is_header = bsw_same(bsw_cell(row, 0), bsw_cell(&table->header, 0));
    return BSW_FAIL_AT(report, row->line,
                       "this row has %zu cells, but the header (line %zu) has %zu; %s", row->count,
                       table->header.line, width,
                       is_header ? "if a run with other columns starts here, put it in a file of "
                                   "its own"
                                 : "a cell that holds the separator needs quotes");
}

bool bsw_next_row(const bsw_table *table, bsw_record *row, bsw_report *report) {
    bsw_span content = table->text->content;
    size_t start = row->next;
    if (!bsw_take_line(content, row, report)) return false;
    if (start >> RELEASE_SHIFT != row->next >> RELEASE_SHIFT) bsw_text_release(table->text);
    if (row->kind != BSW_ROW_TEXT || start < table->start) return true;
    bool header = row->raw.data == table->header.raw.data || repeats_header(table, row);
    if (!header && is_comment(table, row->raw)) return true;
    char separator = (char)(header ? table->dialect.header_separator : table->dialect.separator);
    if (!bsw_split_row(content, separator, header, row, report)) return false;
    row->kind = header ? BSW_ROW_HEADER : BSW_ROW_DATA;
    /* A lone "" is how pandas writes a missing value in a table of one column. */
    if (!header && row->count > 1 && empty_from(row, 0)) row->kind = BSW_ROW_EMPTY;
    return empty_from(row, table->header.count) || refuse_wide_row(table, row, report);
}

bool bsw_next_data(const bsw_table *table, bsw_record *row, bsw_report *report) {
    do {
        if (!bsw_next_row(table, row, report)) return false;
    } while (row->kind != BSW_ROW_DATA && row->kind != BSW_ROW_END);
    return true;
}

void bsw_point_at_cell(const bsw_table *table, const bsw_record *row, size_t column, bool numbered,
                       bsw_message *error) {
    char text[BSW_REPORT_SIZE] = "";
    bsw_excerpt name = bsw_show(bsw_cell(&table->header, column));
    if (numbered)
        bsw_append(text, sizeof text, "column %zu (%s)", column + 1, name.text);
    else
        bsw_append(text, sizeof text, "column '%s'", name.text);
    if (column >= row->count) {
        bsw_append(text, sizeof text, " is missing: the row has only %zu cell%s", row->count,
                   bsw_plural(row->count));
        error->option_count = 0;
    } else {
        bsw_append(text, sizeof text, ": '%s' %s", bsw_show(bsw_cell(row, column)).text,
                   error->text);
    }
    memcpy(error->text, text, sizeof text);
    error->about.line = row->line;
    error->about.column = 0;
}

bool bsw_blame_cell(const bsw_table *table, const bsw_record *row, size_t column,
                    const char *problem, bsw_report *report) {
    (void)BSW_FAIL(report, "%s", problem);
    bsw_point_at_cell(table, row, column, true, &report->error);
    return false;
}

const char *bsw_dialect_number(bsw_dialect *dialect, bsw_span text, double *value) {
    bsw_reading reading = bsw_read_number(text, &dialect->decimal, value);
    char usual = dialect->separator == ';' ? ',' : '.';
    if (reading == BSW_AMBIGUOUS && bsw_contains(text, usual)) {
        dialect->decimal = usual;
        reading = bsw_read_number(text, &dialect->decimal, value);
    }
    if (reading == BSW_READ || reading == BSW_MISSING) return NULL;
    if (reading == BSW_AMBIGUOUS)
        return "may be a decimal or a count of thousands; pass <:decimal=point:> or "
               "<:decimal=comma:>";
    if (reading == BSW_OTHER_MARK && dialect->decimal == ',')
        return "is not a number where the decimal mark is a comma (see <:decimal:>)";
    if (reading == BSW_OTHER_MARK)
        return "is not a number where the decimal mark is a point (see <:decimal:>)";
    return "is not a number";
}

bool bsw_cell_number(bsw_table *table, const bsw_record *row, size_t column, double *value,
                     bsw_report *report) {
    const char *problem = bsw_dialect_number(&table->dialect, bsw_cell(row, column), value);
    return !problem || bsw_blame_cell(table, row, column, problem, report);
}

void bsw_row_free(bsw_record *row) {
    free(row->cells);
    *row = (bsw_record){0};
}

void bsw_table_free(bsw_table *table) {
    bsw_row_free(&table->header);
    free(table->names);
    table->names = NULL;
}
