#include "annotate.h"

#include "explain.h"
#include "input.h"
#include "output.h"

#include "logs/extend.h"

#include <stdlib.h>

enum { NAME_SIZE = 48 };

typedef struct result {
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

static bool number_at(void *context, size_t row, size_t column, double *value) {
    *value = ((const result *)context)->columns[column][row];
    return true;
}

static bool write_result(const char *path, const bsw_log *log, result *r, bsw_report *report) {
    bsw_extension extension = {log, r->count, {r->names[0], r->names[1]}, number_at, r};
    return write_output(path, &log->table.dialect, bsw_put_extended, &extension, report);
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
    result r = {0};
    bool ok = read_input(&in, given, bsw_values_needed(&recipe), report) &&
              compute(&recipe, given->explain, &in, &r, report) &&
              write_result(given->output, &in.log, &r, report);
    for (size_t i = 0; i < BSW_MOST_NEW_COLUMNS; i++)
        free(r.columns[i]);
    free_input(&in);
    return ok;
}
