#include "log.h"

#include "cells.h"
#include "list.h"

#include <stdlib.h>

bool bsw_find_step(const bsw_log *log, size_t index, bsw_record *row, bsw_report *report) {
    for (size_t i = 0; i <= index; i++)
        if (!bsw_next_data(&log->table, row, report)) return false;
    return true;
}

void bsw_blame_step(const bsw_log *log, size_t index, bsw_role role, const char *problem,
                    bsw_report *report) {
    bsw_record row = {0};
    if (bsw_find_step(log, index, &row, report))
        bsw_blame_cell(&log->table, &row, log->columns.index[role], problem, report);
    bsw_row_free(&row);
}

static bool open_table(bsw_log *log, const bsw_choices *choices, char decimal, bsw_report *report) {
    if (!log->steps.is_list) {
        if (!bsw_table_open(&log->table, &log->text, bsw_weigh_log_name, choices, report))
            return false;
        log->table.dialect.decimal = decimal;
        if (log->table.header.kind == BSW_ROW_HEADER) return true;
    }
    bsw_text table = {0};
    bool ok = bsw_list_to_table(log->text.content, decimal, &table, report);
    bsw_text_free(&log->text);
    log->text = table;
    log->steps.is_list = true;
    if (!ok || !bsw_table_open(&log->table, &log->text, bsw_weigh_log_name, choices, report))
        return false;
    log->table.dialect.decimal = log->table.dialect.separator == ';' ? ',' : '.';
    return true;
}

/* A start of 3 is a position and a frame of a.png is a picture, whatever their names suggest. */
static bool drop_wrong_guesses(bsw_log *log, bsw_report *report) {
    bsw_columns *columns = &log->columns;
    bsw_record row = {0};
    bool ok = bsw_next_data(&log->table, &row, report);
    for (bsw_role role = BSW_ROLE_TERMINATED; ok && role <= BSW_ROLE_STEP; role++) {
        if (!columns->guessed[role] || !bsw_has(columns, role)) continue;
        bsw_span cell = bsw_cell(&row, columns->index[role]);
        bool flag, wrong = role == BSW_ROLE_STEP ? !bsw_is_missing(cell) && !bsw_is_number(cell)
                                                 : role <= BSW_ROLE_LAST &&
                                                       bsw_read_flag(cell, &flag) == BSW_UNREADABLE;
        if (!wrong) continue;
        bsw_note(report, "the column '%s' is not used, since '%s' is no %s",
                 bsw_show(bsw_cell(&log->table.header, columns->index[role])).text,
                 bsw_show(cell).text, role == BSW_ROLE_STEP ? "step number" : "flag");
        columns->index[role] = BSW_NO_COLUMN;
    }
    bsw_row_free(&row);
    return ok;
}

static bool is_blank_column(const bsw_table *table, size_t column) {
    bsw_record row = {0};
    bsw_report ignored = {0};
    size_t blanks = 0;
    while (bsw_next_data(table, &row, &ignored) && row.kind != BSW_ROW_END &&
           bsw_is_missing(bsw_cell(&row, column)))
        blanks++;
    bool blank = blanks > 0 && row.kind == BSW_ROW_END;
    bsw_row_free(&row);
    return blank;
}

/* With a single agent, RLlib writes an agent_id of nulls. */
static void drop_blank_envs(bsw_log *log) {
    for (bsw_role role = BSW_ROLE_ENV; role <= BSW_ROLE_AGENT; role++)
        if (bsw_has(&log->columns, role) && is_blank_column(&log->table, log->columns.index[role]))
            log->columns.index[role] = BSW_NO_COLUMN;
}

static bool refuse_numbers_across(const bsw_log *log, bsw_report *report) {
    const bsw_record *header = &log->table.header;
    for (size_t i = 0; log->steps.count == 0 && i < header->count; i++)
        if (bsw_is_number(bsw_cell(header, i)))
            return BSW_FAIL_AT(report, header->line,
                               "names and numbers share this line, and no rows follow; put each "
                               "step on a row of its own, or give the numbers alone");
    return true;
}

static bool choose_columns(bsw_log *log, const bsw_choices *choices, bsw_report *report) {
    const bsw_record *header = &log->table.header;
    bsw_span *names = calloc(header->count, sizeof *names);
    if (!names) return BSW_OUT_OF_MEMORY(report);
    for (size_t i = 0; i < header->count; i++)
        names[i] = bsw_cell(header, i);
    bool ok = bsw_find_columns(names, header->count, choices, &log->columns, report) &&
              drop_wrong_guesses(log, report);
    if (ok && !choices->names[BSW_ROLE_ENV]) drop_blank_envs(log);
    if (ok && !log->steps.is_list) bsw_note_columns(names, &log->columns, report);
    free(names);
    const size_t *index = log->columns.index;
    log->table.labelled = ok && (index[BSW_ROLE_STATE] == 0 || index[BSW_ROLE_ACTION] == 0);
    size_t numbers[] = {index[BSW_ROLE_REWARD], index[BSW_ROLE_VALUE], index[BSW_ROLE_NEXT_VALUE]};
    return ok && bsw_find_decimal(&log->table, numbers, sizeof numbers / sizeof *numbers, report);
}

/* Passes on what is said of the steps, with lines for rows. */
typedef struct relay {
    const bsw_log *log;
    const bsw_report *report;
} relay;

static void relay_note(void *context, const char *text) {
    bsw_note(((const relay *)context)->report, "%s", text);
}

static void relay_note_row(void *context, size_t index, const char *text) {
    const relay *r = context;
    bsw_record row = {0};
    if (bsw_find_step(r->log, index, &row, &(bsw_report){0}))
        bsw_note(r->report, "%s (first at line %zu)", text, row.line);
    bsw_row_free(&row);
}

static bool put_in_order(bsw_log *log, const bsw_choices *choices, bsw_report *report) {
    const bsw_order *order = &log->order;
    bsw_report inner = {
        .note = relay_note, .note_row = relay_note_row, .context = &(relay){log, report}};
    if (bsw_prepare_steps(&log->steps, choices, &log->order, &inner)) return true;
    bsw_record row = {0};
    if (order->bad_role != BSW_ROLE_COUNT)
        bsw_blame_step(log, order->bad_row, order->bad_role, inner.error, report);
    else if (order->bad_row == SIZE_MAX || bsw_find_step(log, order->bad_row, &row, report))
        bsw_set_error(report, row.line, "%s", inner.error);
    bsw_row_free(&row);
    return false;
}

bool bsw_log_read(bsw_log *log, const bsw_choices *choices, char decimal, bsw_report *report) {
    bsw_steps *steps = &log->steps;
    if (!open_table(log, choices, decimal, report) || !choose_columns(log, choices, report))
        return false;
    if (!bsw_load_steps(log, report) || !refuse_numbers_across(log, report)) return false;
    if (!put_in_order(log, choices, report)) return false;
    if (choices->states && !bsw_order_visits(log, report)) return false;
    free(steps->step);
    free(steps->flags);
    steps->step = NULL;
    steps->flags = NULL;
    return (bsw_to_episode_order(&log->order, &steps->rewards) &&
            bsw_to_episode_order(&log->order, &steps->values) &&
            bsw_to_episode_order(&log->order, &steps->next_values)) ||
           BSW_OUT_OF_MEMORY(report);
}

static void drop_ids(bsw_ids *ids, bsw_labels *labels) {
    free(ids->codes);
    *ids = (bsw_ids){0};
    bsw_labels_free(labels);
}

void bsw_log_drop_ids(bsw_log *log) {
    drop_ids(&log->steps.episode, &log->episodes);
    drop_ids(&log->steps.env, &log->envs);
    drop_ids(&log->steps.agent, &log->agents);
}

void bsw_log_free(bsw_log *log) {
    free(log->steps.rewards);
    free(log->steps.values);
    free(log->steps.next_values);
    free(log->steps.step);
    free(log->steps.flags);
    bsw_log_drop_ids(log);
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
