#include "extend.h"

static bool put_numbers(bsw_writer *writer, const bsw_extension *extension, size_t row) {
    for (size_t i = 0; i < extension->count; i++) {
        double value;
        if (!extension->number(extension->context, row, i, &value)) return false;
        bsw_put_number(writer, value);
    }
    return true;
}

static void put_new_names(bsw_writer *writer, const bsw_extension *extension) {
    for (size_t i = 0; i < extension->count; i++)
        bsw_put_label(writer, bsw_span_of(extension->names[i]));
}

/* For text that came without one. */
static bool put_header(bsw_writer *writer, const bsw_extension *extension) {
    const bsw_record *header = &extension->table->header;
    for (size_t i = 0; i < header->count; i++)
        bsw_put_text(writer, bsw_cell(header, i));
    put_new_names(writer, extension);
    return bsw_end_row(writer, NULL);
}

bool bsw_put_extended(bsw_writer *writer, const void *context, bsw_report *report) {
    const bsw_extension *extension = context;
    const bsw_table *table = extension->table;
    size_t steps = extension->rows, seen = 0;
    bsw_record row = {0};
    bool ok = true, has_header = !table->names;
    while (ok && (ok = bsw_next_row(table, &row, report)) && row.kind != BSW_ROW_END) {
        bool data = row.kind == BSW_ROW_DATA, header = row.kind == BSW_ROW_HEADER;
        if (data && seen++ == steps) break;
        if (data && !has_header && !put_header(writer, extension)) ok = false;
        has_header |= data || header;
        if (data || header) bsw_put_cells(writer, &row, table->header.count);
        if (header) put_new_names(writer, extension);
        ok = ok && (!data || put_numbers(writer, extension, seen - 1)) && bsw_end_row(writer, &row);
    }
    bsw_row_free(&row);
    return ok && (seen == steps || BSW_FAIL(report, "it changed while it was being read"));
}
