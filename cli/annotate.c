#include "annotate.h"

#include "explain.h"
#include "handover.h"
#include "input.h"
#include "output.h"

#include "files/extend.h"

#include <stdlib.h>

typedef struct result {
    size_t count;
    bsw_excerpt names[BSW_MOST_NEW_COLUMNS];
    double *columns[BSW_MOST_NEW_COLUMNS];
} result;

static bool number_at(void *context, size_t row, size_t column, double *value) {
    *value = ((const result *)context)->columns[column][row];
    return true;
}

static bool write_result(const char *path, const bsw_log *log, result *r, bsw_report *report) {
    bsw_extension extension = {&log->table, log->order.count,
                               r->count,    {r->names[0].text, r->names[1].text},
                               number_at,   r};
    return write_output(path, &log->table.dialect, bsw_put_extended, &extension, report);
}

static bool compute(const bsw_recipe *recipe, bool explain, input *in, result *r,
                    bsw_report *report) {
    static const char *const usual[BSW_MOST_NEW_COLUMNS] = {"advantage", "return"};
    bsw_log *log = &in->log;
    const bsw_order *order = &log->order;
    /* Only a table of episodes shows their ids, so make room for the results. */
    bsw_drop_ids(&log->steps);
    for (size_t i = !recipe->advantages; i < BSW_MOST_NEW_COLUMNS; i++, r->count++) {
        bsw_span *names = bsw_log_names(log);
        if (!names) return BSW_OUT_OF_MEMORY(report);
        r->names[r->count] = bsw_free_name(names, log->table.header.count, usual[i], report);
        free(names);
        r->columns[r->count] = calloc(order->count + 1, sizeof(double));
        if (!r->columns[r->count]) return BSW_OUT_OF_MEMORY(report);
    }
    if (!bsw_estimate(&log->steps, order, recipe, r->columns, report)) return false;
    if (explain)
        explain_returns(log->steps.rewards, r->columns[0], order->count, log->steps.choices.gamma);
    drop_numbers(in);
    for (size_t i = 0; i < r->count; i++) {
        if (!bsw_to_row_order(order, &r->columns[i])) return BSW_OUT_OF_MEMORY(report);
        bsw_warn_of_overflow(r->columns[i], order->count, r->names[i].text, report);
    }
    return true;
}

bool annotate(const options *given, bool advantages, bsw_report *report) {
    bsw_recipe recipe = {given->n, given->lam, advantages};
    input in;
    result r = {0};
    options wanted = *given;
    wanted.choices.values = bsw_values_needed(&recipe);
    bool ok = read_own_input(&in, &wanted, report);
    if (!ok && is_for_package(report)) annotate_in_package(given, in.piped, advantages, report);
    ok = ok && compute(&recipe, given->explain, &in, &r, report) &&
         write_result(given->output, &in.log, &r, report);
    for (size_t i = 0; i < BSW_MOST_NEW_COLUMNS; i++)
        free(r.columns[i]);
    free_input(&in);
    return ok;
}
