#include "writer.h"

#include "cells.h"
#include "utf16.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

enum { BUFFER = 1 << 16, WIDEST = 60 /* one long cell should not widen every row */ };

struct bsw_writer {
    FILE *file;
    bsw_dialect dialect;
    char separator; /* of this row */
    bool aligned, measuring, converts;
    int error;
    size_t column, copied; /* cells in this row so far, and those that came from a read one */
    unsigned char widths[BSW_MAX_COLUMNS];
    size_t used;
    char buffer[BUFFER];
};

static void send(bsw_writer *w, const char *bytes, size_t size) {
    if (!w->error && size > 0 && fwrite(bytes, size, 1, w->file) != 1)
        w->error = errno ? errno : EIO;
}

static void flush(bsw_writer *w) {
    bsw_span from = {w->buffer, w->used};
    w->used = 0;
    if (!w->converts) {
        send(w, from.data, from.size);
        return;
    }
    char wide[2 * BUFFER], *to = wide;
    if (!bsw_to_utf16(&from, w->dialect.encoding == BSW_UTF16BE, &to)) {
        w->error = EILSEQ;
        return;
    }
    send(w, wide, (size_t)(to - wide));
    /* The start of a character stays for the next time. */
    memmove(w->buffer, from.data, from.size);
    w->used = from.size;
}

static void put(bsw_writer *w, bsw_span bytes) {
    while (bytes.size > 0 && !w->measuring) {
        size_t size = bytes.size < BUFFER - w->used ? bytes.size : BUFFER - w->used;
        memcpy(w->buffer + w->used, bytes.data, size);
        w->used += size;
        bytes = bsw_after(bytes, size);
        if (w->used == BUFFER) flush(w);
    }
}

static void put_char(bsw_writer *w, char c) { put(w, (bsw_span){&c, 1}); }

/* A control character could drive the terminal, so it shows as a question mark. */
static void put_visible(bsw_writer *w, bsw_span text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        bool c1 = c == 0xC2 && i + 1 < text.size && (text.data[i + 1] & 0xE0) == 0x80;
        put_char(w, (char)(c < ' ' || c == 0x7F || c1 ? '?' : c));
        i += c1;
    }
}

static void put_aligned(bsw_writer *w, bsw_span text) {
    size_t width = 0;
    for (size_t i = 0; i < text.size; i++)
        width += (text.data[i] & 0xC0) != 0x80;
    unsigned char *widest =
        &w->widths[w->column < BSW_MAX_COLUMNS ? w->column : BSW_MAX_COLUMNS - 1];
    if (w->measuring && width > *widest && width <= WIDEST) *widest = (unsigned char)width;
    if (w->column++ > 0) put(w, bsw_span_of("  "));
    for (; width < *widest; width++)
        put_char(w, ' ');
    put_visible(w, text);
}

static void put_cell(bsw_writer *w, bsw_span text, bool quoted, bool quotes_are_doubled) {
    if (w->aligned) {
        put_aligned(w, text);
        return;
    }
    bsw_span guard = bsw_span_of(bsw_is_formula(text) ? "'" : "");
    quoted |= w->column == 0 && bsw_starts_with(text, "#");
    for (size_t i = 0; i < text.size; i++)
        quoted |=
            text.data[i] == w->separator || text.data[i] == '"' || bsw_is_newline(text.data[i]);
    if (w->column++ > 0) put_char(w, w->separator);
    if (quoted) put_char(w, '"');
    put(w, guard);
    if (!quoted) {
        put(w, text);
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        put_char(w, text.data[i]);
        if (text.data[i] != '"') continue;
        put_char(w, '"');
        i += quotes_are_doubled && i + 1 < text.size && text.data[i + 1] == '"';
    }
    put_char(w, '"');
}

void bsw_put_text(bsw_writer *w, bsw_span text) { put_cell(w, text, false, true); }

void bsw_put_label(bsw_writer *w, bsw_span label) {
    bool lost_in_blanks = w->separator == ' ' && (label.size == 0 || bsw_contains(label, '\t'));
    put_cell(w, label, lost_in_blanks || bsw_trim(label).size != label.size, false);
}

bool bsw_put_header(bsw_writer *w, const char *names) {
    while (*names) {
        size_t size = strcspn(names, " ");
        bsw_put_text(w, (bsw_span){names, size});
        names += size + (names[size] == ' ');
    }
    return bsw_end_row(w, NULL);
}

void bsw_put_bytes(bsw_writer *w, bsw_span bytes) { put(w, bytes); }

void bsw_put_exact_number(bsw_writer *w, double value) {
    char text[BSW_NUMBER_SIZE];
    (void)snprintf(text, sizeof text, "%.17g", value + 0.0);
    char *mark = strpbrk(text, ".,"); /* a host program may have set a locale */
    if (mark) *mark = w->dialect.decimal == ',' ? ',' : '.';
    bsw_put_text(w, bsw_span_of(text));
}

void bsw_put_number(bsw_writer *w, double value) {
    char buffer[BSW_NUMBER_SIZE];
    bsw_put_text(w, bsw_format_number(value, w->dialect.decimal, buffer));
}

static const char *end_of_cells(const bsw_record *row, size_t width) {
    bsw_span last = row->cells[(row->count < width ? row->count : width) - 1];
    return last.data + last.size;
}

void bsw_put_cells(bsw_writer *w, const bsw_record *row, size_t width) {
    if (w->aligned) {
        for (size_t i = 0; i < width; i++)
            put_aligned(w, bsw_cell(row, i));
        return;
    }
    if (row->kind == BSW_ROW_HEADER) w->separator = w->dialect.header_separator;
    put(w, bsw_between(row->raw.data, end_of_cells(row, width)));
    for (size_t i = row->count; i < width; i++) {
        put_char(w, w->dialect.separator);
        if (w->dialect.separator == ' ') put(w, bsw_span_of("\"\""));
    }
    w->column = w->copied = width;
}

bool bsw_end_row(bsw_writer *w, const bsw_record *row) {
    if (row && w->column == 0 && w->aligned) put_visible(w, row->raw);
    if (row && w->column == 0 && !w->aligned) put(w, row->raw);
    for (size_t i = w->copied; row && !w->aligned && w->column > 0 && i < row->count; i++) {
        put_char(w, w->dialect.separator);
        put(w, row->cells[i]);
    }
    put(w, row && row->newline.size > 0 && !w->aligned ? row->newline : w->dialect.newline);
    w->column = 0;
    w->separator = w->dialect.separator;
    return !w->error;
}

bool bsw_write_table(FILE *file, const bsw_dialect *dialect, bool aligned, bsw_table_source *source,
                     const void *context, int *write_error, bsw_report *report) {
    *write_error = 0;
    bsw_writer *w = calloc(1, sizeof *w);
    if (!w) return BSW_OUT_OF_MEMORY(report);
    w->file = file;
    w->dialect = *dialect;
    w->separator = dialect->separator;
    w->aligned = w->measuring = aligned;
    bool ok = true;
    if (aligned) {
        w->dialect.newline = bsw_span_of("\n");
        ok = source(w, context, report);
        w->measuring = false;
    } else if (dialect->encoding != BSW_BYTES) {
        w->converts = dialect->encoding != BSW_UTF8_BOM;
        put(w, bsw_span_of("\xEF\xBB\xBF"));
    }
    ok = ok && source(w, context, report);
    flush(w);
    if (!w->error && fflush(file) != 0) w->error = errno;
    *write_error = w->error;
    free(w);
    return ok && !*write_error;
}
