#include "annotate.h"

#include "explain.h"
#include "input.h"
#include "output.h"

#include <stdlib.h>

enum { NAME_SIZE = 48 };

typedef struct result {
    const bsw_log *log;
    size_t count;
    char names[BSW_MOST_NEW_COLUMNS][NAME_SIZE];
    double *columns[BSW_MOST_NEW_COLUMNS];
} result;

/* The log's own columns are never overwritten or shadowed: a taken name gets a higher number. */
static void choose_name(const bsw_record *header, const char *usual, char name[NAME_SIZE],
                        const bsw_report *report) {
    size_t size = strlen(usual);
    unsigned long highest = 1;
    bool taken = false;
    for (size_t i = 0; i < header->count; i++) {
        bsw_span cell = bsw_cell(header, i);
        if (cell.size < size ||
            !bsw_same_in_any_case((bsw_span){cell.data, size}, bsw_span_of(usual)))
            continue;
        taken |= cell.size == size;
        if (cell.size < size + 2 || cell.size > size + 9 || cell.data[size] != '_') continue;
        unsigned long number = strtoul(bsw_show(bsw_after(cell, size + 1)).text, NULL, 10);
        if (number > highest && bsw_is_digit(cell.data[size + 1])) highest = number;
    }
    bsw_append(name, NAME_SIZE, "%s", usual);
    if (!taken) return;
    bsw_append(name, NAME_SIZE, "_%lu", highest + 1);
    bsw_note(report, "the log already has a column '%s', which is kept; the new one is '%s'", usual,
             name);
}

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    const result *r = context;
    const bsw_table *table = &r->log->table;
    bsw_record row = {0};
    size_t index = 0;
    bool ok = true;
    while (ok && (ok = bsw_next_row(table, &row, report)) && row.kind != BSW_ROW_END) {
        bool data = row.kind == BSW_ROW_DATA;
        if (data && index++ == r->log->order.count) break;
        if (data || row.kind == BSW_ROW_HEADER) bsw_put_cells(writer, &row, table->header.count);
        for (size_t i = 0; i < r->count; i++) {
            if (data) bsw_put_number(writer, r->columns[i][index - 1]);
            if (row.kind == BSW_ROW_HEADER) bsw_put_text(writer, bsw_span_of(r->names[i]));
        }
        ok = bsw_end_row(writer, &row);
    }
    bsw_row_free(&row);
    return ok &&
           (index == r->log->order.count || BSW_FAIL(report, "it changed while it was being read"));
}

static bool compute(const bsw_recipe *recipe, bool explain, input *in, result *r,
                    bsw_report *report) {
    static const char *const usual[BSW_MOST_NEW_COLUMNS] = {"advantage", "return"};
    bsw_log *log = &in->log;
    const bsw_order *order = &log->order;
    /* Only a table of episodes shows their ids, so make room for the results. */
    bsw_log_drop_ids(log);
    for (size_t i = !recipe->advantages; i < BSW_MOST_NEW_COLUMNS; i++, r->count++) {
        choose_name(&log->table.header, usual[i], r->names[r->count], report);
        r->columns[r->count] = calloc(order->count + 1, sizeof(double));
        if (!r->columns[r->count]) return BSW_OUT_OF_MEMORY(report);
    }
    if (!bsw_estimate(&log->steps, order, &in->choices, recipe, r->columns, report)) return false;
    if (explain) explain_returns(log->steps.rewards, r->columns[0], order->count, recipe->gamma);
    drop_numbers(in);
    for (size_t i = 0; i < r->count; i++) {
        if (!bsw_to_row_order(order, &r->columns[i])) return BSW_OUT_OF_MEMORY(report);
        bsw_warn_of_overflow(r->columns[i], order->count, r->names[i], report);
    }
    return true;
}

bool annotate(const options *given, bool advantages, bsw_report *report) {
    bsw_recipe recipe = {given->gamma, given->n, given->lam, advantages};
    input in;
    result r = {.log = &in.log};
    bool ok = read_input(&in, given, bsw_values_needed(&recipe), report) &&
              compute(&recipe, given->explain, &in, &r, report) &&
              write_output(given->output, &in.log.table.dialect, put_rows, &r, report);
    for (size_t i = 0; i < BSW_MOST_NEW_COLUMNS; i++)
        free(r.columns[i]);
    free_input(&in);
    return ok;
}
