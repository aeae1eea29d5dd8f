/* Finds a table's decimal mark from its first rows. */
#include "cells.h"
#include "table.h"

static char decimal_of(bsw_span cell) {
    char decimal = 0;
    double value;
    bsw_read_number(cell, &decimal, &value);
    return decimal;
}

/* A spreadsheet that writes these also expects decimal commas. */
static bool is_continental_flag(bsw_span cell) {
    static const char *const words[] = {"WAHR",  "FALSCH", "VRAI",   "FAUX", "VERO",
                                        "FALSO", "WAAR",   "ONWAAR", NULL};
    for (const char *const *word = words; *word; word++)
        if (bsw_same(cell, bsw_span_of(*word))) return true;
    return false;
}

bool bsw_find_decimal(bsw_table *table, const size_t *columns, size_t count, bsw_report *report) {
    bsw_dialect *dialect = &table->dialect;
    bsw_record row = {0};
    size_t points = 0, commas = 0, limit = table->header.next + BSW_SAMPLE_BYTES;
    bool ok = true, continental = false;
    for (int i = 0; i < BSW_SAMPLE_LINES && !dialect->decimal && row.next < limit; i++) {
        ok = bsw_next_data(table, &row, report);
        if (!ok || row.kind == BSW_ROW_END) break;
        for (size_t j = 0; j < count && !dialect->decimal; j++)
            dialect->decimal = decimal_of(bsw_cell(&row, columns[j]));
        for (size_t j = 0; j < row.count; j++) {
            char decimal = (char)(table->labelled ? 0 : decimal_of(bsw_cell(&row, j)));
            points += decimal == '.';
            commas += decimal == ',';
            continental |= is_continental_flag(bsw_cell(&row, j));
        }
    }
    bsw_row_free(&row);
    if (!dialect->decimal && points > 0 && commas == 0) dialect->decimal = '.';
    commas += continental && points == 0 && dialect->separator == ';';
    /* Between commas, a quoted "3,4" in some other column is as likely a pair. */
    if (!dialect->decimal && commas > 0 && points == 0 && dialect->separator != ',')
        dialect->decimal = ',';
    return ok;
}
