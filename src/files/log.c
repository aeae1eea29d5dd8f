#include "log.h"

#include "list.h"

#include <stdlib.h>

static bool open_table(bsw_log *log, const bsw_text_options *options, bsw_report *report) {
    const bsw_header_rule rule = {.weigh = bsw_weigh_log_name, .context = &log->steps.choices};
    if (!log->steps.is_list) {
        if (!bsw_table_open(&log->table, &log->text, &rule, options, report)) return false;
        if (log->table.header.kind == BSW_ROW_HEADER) return true;
    }
    bsw_text table = {0};
    bool ok = bsw_list_to_table(log->text.content, options->decimal, &table, report);
    bsw_text_free(&log->text);
    log->text = table;
    log->steps.is_list = true;
    if (!ok || !bsw_table_open(&log->table, &log->text, &rule, &(bsw_text_options){0}, report))
        return false;
    log->table.dialect.decimal = log->table.dialect.separator == ';' ? ',' : '.';
    return true;
}

/* The spans, and after them the text of those whose doubled quotes had to be undone. */
bsw_span *bsw_log_names(const bsw_log *log) {
    const bsw_record *header = &log->table.header;
    size_t room = 0;
    for (size_t i = 0; i < header->count; i++)
        room += header->cells[i].size;
    bsw_span *names = malloc(header->count * sizeof *names + room + 1);
    if (!names) return NULL;
    char *spare = (char *)(names + header->count);
    for (size_t i = 0; i < header->count; spare += header->cells[i++].size) {
        (void)bsw_cell_label(header, i, &(bsw_label_buffer){spare, header->cells[i].size},
                             &names[i]);
        names[i] = bsw_trim(names[i]);
    }
    return names;
}

bool bsw_log_open(bsw_log *log, const bsw_text_options *options, bsw_report *report) {
    bsw_steps *steps = &log->steps;
    if (!open_table(log, options, report)) return false;
    steps->dialect = &log->table.dialect;
    bsw_span *names = bsw_log_names(log);
    if (!names) return BSW_OUT_OF_MEMORY(report);
    bool ok =
        bsw_find_columns(names, log->table.header.count, &steps->choices, &steps->columns, report);
    free(names);
    if (!ok) return false;
    steps->columns.dated_time = log->is_copy && bsw_cell(&log->table.header, 0).size > 0;
    const size_t *index = steps->columns.index;
    log->table.labelled = index[BSW_ROLE_STATE] == 0 || index[BSW_ROLE_ACTION] == 0;
    size_t numbers[] = {index[BSW_ROLE_REWARD], index[BSW_ROLE_VALUE], index[BSW_ROLE_NEXT_VALUE],
                        index[BSW_ROLE_DISCOUNT]};
    return bsw_find_decimal(&log->table, numbers, sizeof numbers / sizeof *numbers, report);
}

void bsw_locate(const bsw_log *log, bsw_message *message) {
    bsw_about *about = &message->about;
    bsw_record row = {0};
    if (about->row && bsw_find_step(log, about->row - 1, &row, &(bsw_report){0})) {
        if (about->column)
            bsw_point_at_cell(&log->table, &row, about->column - 1, !log->is_copy, message);
        about->line = log->is_copy ? 0 : row.line;
    }
    bsw_row_free(&row);
}

typedef struct relay {
    const bsw_log *log;
    const bsw_report *report;
} relay;

static void pass_on(void *context, const bsw_message *message) {
    const relay *r = context;
    bsw_message located = *message;
    bsw_locate(r->log, &located);
    r->report->tell(r->report->context, &located);
}

bool bsw_log_read(bsw_log *log, bsw_report *report) {
    bsw_steps *steps = &log->steps;
    bsw_report inner = {.source = report->source,
                        .tell = report->tell ? pass_on : NULL,
                        .context = &(relay){log, report}};
    if (!bsw_start_steps(steps, &inner) || !bsw_load_steps(log, &inner) ||
        !bsw_settle_steps(steps, &inner) || !bsw_prepare_steps(steps, &log->order, &inner) ||
        (steps->choices.states && !bsw_order_visits(log, &inner))) {
        report->error = inner.error;
        bsw_locate(log, &report->error);
        return false;
    }
    bsw_drop_marks(steps);
    return (bsw_to_episode_order(&log->order, &steps->rewards) &&
            bsw_to_episode_order(&log->order, &steps->values) &&
            bsw_to_episode_order(&log->order, &steps->next_values)) ||
           BSW_OUT_OF_MEMORY(report);
}

void bsw_log_free(bsw_log *log) {
    bsw_steps_free(&log->steps);
    free(log->visits.states);
    free(log->visits.actions);
    free(log->visits.next_states);
    bsw_labels_free(&log->states);
    bsw_labels_free(&log->actions);
    bsw_order_free(&log->order);
    bsw_table_free(&log->table);
    bsw_text_free(&log->text);
    *log = (bsw_log){0};
}
