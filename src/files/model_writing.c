/* From the library's model back to a model's rows. */
#include "model_file.h"

#include "core/os/files.h"
#include "text/cells.h"
#include "text/writer.h"

#include <errno.h>
#include <stdlib.h>

enum { STATES_PER_PROGRESS = 1 << 10 };

typedef struct exporter {
    const bsw_model *model;
    const bsw_model_info *info;
    bsw_row *rows; /* with room for any pair's */
} exporter;

static void put_name(bsw_writer *writer, const char *const *labels, int64_t number) {
    if (labels)
        bsw_put_label(writer, bsw_span_of(labels[number]));
    else
        bsw_put_number(writer, (double)number);
}

/* 0.1 stays 0.1, and a third gets every digit. */
static void put_without_loss(bsw_writer *writer, double value) {
    char buffer[BSW_NUMBER_SIZE], decimal = '.';
    const bsw_span text = bsw_format_number(value, decimal, buffer);
    double read_back;
    if (bsw_read_number(text, &decimal, &read_back) == BSW_READ && read_back == value)
        bsw_put_text(writer, text);
    else
        bsw_put_exact_number(writer, value);
}

static bool put_pair(bsw_writer *writer, const exporter *e, int64_t state, int64_t pair) {
    const bsw_model_info *info = e->info;
    const int64_t count = bsw_model_rows(e->model, pair, e->rows, INT64_MAX);
    for (const bsw_row *row = e->rows; row < e->rows + count; row++) {
        put_name(writer, info->state_labels, state);
        if (info->has_actions) put_name(writer, info->action_labels, info->pair_actions[pair]);
        put_name(writer, info->state_labels, row->next_state);
        put_without_loss(writer, row->probability);
        put_without_loss(writer, row->reward);
        bsw_put_number(writer, (double)row->terminated);
        if (!bsw_end_row(writer, NULL)) return false;
    }
    return true;
}

static bool put_model(bsw_writer *writer, const void *context, bsw_report *report) {
    const exporter *e = context;
    const bsw_model_info *info = e->info;
    char names[80] = "";
    bsw_append(names, sizeof names, "state %snext_state probability %s terminated",
               info->has_actions ? "action " : "", info->costs ? "cost" : "reward");
    bool ok = bsw_put_header(writer, names);
    for (int64_t state = 0, pair = 0; ok && state < info->state_count; state++) {
        for (; ok && pair < info->pair_offsets[state + 1]; pair++)
            ok = put_pair(writer, e, state, pair);
        if (state % STATES_PER_PROGRESS == 0 && report->progress &&
            !report->progress(report->context, (double)pair / (double)info->pair_count))
            return BSW_FAIL(report, "writing was interrupted");
    }
    return ok;
}

bool bsw_model_file_write(const bsw_model *model, const char *path, int *write_error,
                          bsw_report *report) {
    exporter e = {.model = model, .info = bsw_model_describe(model)};
    int64_t most_rows = 1;
    for (int64_t pair = 0; pair < e.info->pair_count; pair++) {
        const int64_t count = bsw_model_rows(model, pair, NULL, 0);
        if (count > most_rows) most_rows = count;
    }
    *write_error = 0;
    e.rows = calloc((size_t)most_rows, sizeof *e.rows);
    if (!e.rows) return BSW_OUT_OF_MEMORY(report);
    const bsw_dialect dialect = {.separator = bsw_ends_with(bsw_span_of(path), ".tsv") ? '\t' : ',',
                                 .decimal = '.',
                                 .newline = bsw_span_of("\n")};
    FILE *file = bsw_open_to_write(path);
    const bool ok =
        file && bsw_write_table(file, &dialect, false, put_model, &e, write_error, report);
    if (!file || (fclose(file) != 0 && ok)) *write_error = errno;
    free(e.rows);
    return ok && !*write_error;
}
