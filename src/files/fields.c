#include "fields.h"

#include "text/cells.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_PER_PROGRESS = 1 << 16, SHOWN_COLUMNS = 20 };

/* The lists are in the plain form of names.c, each between blanks. */
static const struct {
    const char *name, *own, *others;
} usual[BSW_FIELD_COUNT] = {
    [BSW_FIELD_STEP] = {"step", " step ", " t time_step timestep "},
    [BSW_FIELD_STATE] = {"state", " state ",
                         " s from from_state current_state idstatefrom idstate "},
    [BSW_FIELD_ACTION] = {"action", " action ", " a idaction "},
    [BSW_FIELD_NEXT_STATE] = {"next_state", " next_state nextstate ",
                              " s_prime sp s2 s_next next_s next to to_state new_state idstateto "},
    [BSW_FIELD_PROBABILITY] = {"probability", " probability probabilities ", " p prob "},
    [BSW_FIELD_REWARD] = {"reward", " reward ", " r "},
    [BSW_FIELD_TERMINATED] = {"terminated", " terminated ",
                              " terminal done is_terminal is_terminated is_done "},
    [BSW_FIELD_VALUE] = {"value", " value ", " v "},
};

/* The command writes these beside values, so they are no slip. */
static const char written_beside[] = " lookahead gap standard_error visits ";

/* Serves as the reward where nothing else does. */
static bool is_cost(bsw_span name) { return bsw_name_is_among(name, " cost "); }

/* Higher is better; 0 is no fit. */
static int fit(bsw_field field, bsw_span name) {
    return bsw_name_is_among(name, usual[field].own)      ? BSW_KEY_NAME
           : bsw_name_is_among(name, usual[field].others) ? BSW_OTHER_NAME
                                                          : 0;
}

/* Each field counts alike in every kind of table, so that the wrong kind is told what it lacks. */
static int weigh(bsw_span name, const void *context) {
    (void)context;
    int weight = 0;
    for (bsw_field field = 0; field < BSW_FIELD_COUNT && !weight; field++)
        weight = fit(field, name);
    return weight;
}

static bool find_column(bsw_fields *f, bsw_field field) {
    const bsw_record *header = &f->table.header;
    size_t rival = BSW_NO_COLUMN;
    int best = 0;
    for (size_t i = 0; i < header->count; i++) {
        bsw_span name = bsw_cell(header, i);
        int its = 2 * fit(field, name) + (field == BSW_FIELD_REWARD && is_cost(name));
        if (its == 0 || its < best) continue;
        rival = its == best ? f->column[field] : BSW_NO_COLUMN;
        f->column[field] = i;
        best = its;
    }
    return rival == BSW_NO_COLUMN ||
           BSW_FAIL_AT(f->report, header->line,
                       "the columns '%s' and '%s' fit %s equally; rename or remove one",
                       bsw_show(bsw_cell(header, rival)).text,
                       bsw_show(bsw_cell(header, f->column[field])).text, usual[field].name);
}

/* Lists the header's names, or only those that have no use. */
static void list_columns(const bsw_fields *f, bool only_unused, char list[BSW_REPORT_SIZE]) {
    size_t count = 0;
    for (size_t i = 0; i < f->table.header.count; i++) {
        bsw_span name = bsw_cell(&f->table.header, i);
        bool used = name.size == 0 || bsw_name_is_among(name, written_beside);
        for (bsw_field field = 0; field < BSW_FIELD_COUNT; field++)
            used |= f->column[field] == i;
        if ((used && only_unused) || count++ >= SHOWN_COLUMNS) continue;
        bsw_append(list, BSW_REPORT_SIZE, "%s'%s'", *list ? ", " : "", bsw_show(name).text);
    }
    if (count > SHOWN_COLUMNS)
        bsw_append(list, BSW_REPORT_SIZE, " and %zu more", count - SHOWN_COLUMNS);
}

static const char *advise_names(const bsw_fields *f, const bsw_format *format) {
    return format->takes_names && !f->table.names
               ? " For such rows with no header, list the columns with <:names:>."
               : "";
}

static bool find_columns(bsw_fields *f, const bsw_format *format) {
    char list[BSW_REPORT_SIZE] = "";
    for (bsw_field field = 0; field < BSW_FIELD_COUNT; field++) {
        f->column[field] = BSW_NO_COLUMN;
        if (!((format->needed | format->optional | format->ignored) >> field & 1)) continue;
        if (!find_column(f, field)) return false;
        if (bsw_has_field(f, field) || !(format->needed >> field & 1)) continue;
        list_columns(f, false, list);
        return BSW_FAIL_AT(f->report, f->table.header.line,
                           "no column is named '%s'; %s.%s The columns are %s", usual[field].name,
                           format->description,
                           field == BSW_FIELD_STATE ? advise_names(f, format) : "", list);
    }
    list_columns(f, true, list);
    if (*list) BSW_NOTE_SOURCE(f->report, "these columns are not used: %s", list);
    for (bsw_field field = 0; field < BSW_FIELD_COUNT; field++)
        if (format->ignored >> field & 1) f->column[field] = BSW_NO_COLUMN;
    return true;
}

bool bsw_fields_open(bsw_fields *f, const bsw_text *text, const bsw_format *format,
                     const bsw_text_options *options, bsw_report *report) {
    *f = (bsw_fields){.report = report};
    if (!bsw_table_open(&f->table, text, &(bsw_header_rule){weigh, NULL, true}, options, report))
        return false;
    if (f->table.header.kind != BSW_ROW_HEADER)
        return BSW_FAIL(report, "no header was found; %s.%s", format->description,
                        advise_names(f, format));
    return find_columns(f, format);
}

bool bsw_has_costs(const bsw_fields *f) {
    return is_cost(bsw_cell(&f->table.header, f->column[BSW_FIELD_REWARD]));
}

void bsw_fields_close(bsw_fields *f) {
    bsw_table_free(&f->table);
    bsw_row_free(&f->row);
    bsw_label_buffer_free(&f->buffer);
}

bool bsw_fields_read(bsw_fields *f, bool (*take)(void *context), void *context) {
    bsw_report *report = f->report;
    size_t numbers[] = {f->column[BSW_FIELD_PROBABILITY], f->column[BSW_FIELD_REWARD],
                        f->column[BSW_FIELD_VALUE]};
    if (!bsw_find_decimal(&f->table, numbers, sizeof numbers / sizeof *numbers, report))
        return false;
    for (;;) {
        if (!bsw_next_row(&f->table, &f->row, report)) return false;
        if (f->row.kind == BSW_ROW_END) break;
        f->comments += f->row.kind == BSW_ROW_TEXT;
        if (f->row.kind != BSW_ROW_DATA) continue;
        if (f->rows == BSW_MAX_LABELLED_ROWS)
            return BSW_FAIL(report, "there are more than the limit of %d rows",
                            BSW_MAX_LABELLED_ROWS);
        if (!take(context)) return false;
        if (++f->rows % ROWS_PER_PROGRESS == 0 && report->progress &&
            !report->progress(report->context,
                              (double)f->row.next / (double)f->table.text->content.size))
            return BSW_FAIL(report, "reading was interrupted");
    }
    if (f->comments)
        BSW_NOTE_SOURCE(report, "%zu title or comment line%s passed over", f->comments,
                        bsw_plural(f->comments));
    return f->rows > 0 || BSW_FAIL(report, "there is a header but no rows");
}

bool bsw_blame_field(const bsw_fields *f, bsw_field field, const char *problem) {
    bsw_blame_cell(&f->table, &f->row, f->column[field], problem, f->report);
    bsw_span state = bsw_cell(&f->row, f->column[BSW_FIELD_STATE]);
    if (field != BSW_FIELD_STATE && state.size > 0)
        bsw_append(f->report->error.text, BSW_REPORT_SIZE, " (state '%s')", bsw_show(state).text);
    return false;
}

bool bsw_field_label(bsw_fields *f, bsw_field field, bsw_span *label) {
    return bsw_cell_label(&f->row, f->column[field], &f->buffer, label) ||
           BSW_OUT_OF_MEMORY(f->report);
}

bool bsw_field_code(bsw_fields *f, bsw_field field, const bsw_labels *known, uint32_t *code) {
    bsw_span label;
    if (!bsw_field_label(f, field, &label)) return false;
    /* As it is first, and then without the guard that it was written with. */
    bool is_guarded = bsw_starts_with(label, "'") && bsw_is_formula(bsw_after(label, 1));
    return bsw_find_label(known, label, code) ||
           (is_guarded && bsw_find_label(known, bsw_after(label, 1), code)) ||
           bsw_blame_field(f, field,
                           field == BSW_FIELD_STATE ? "is not a state of the model"
                                                    : "is not an action of the model");
}

bool bsw_field_step(bsw_fields *f, int64_t *step) {
    /* A mark of its own, since 1.0 as a step should not settle the table's. */
    char decimal = 0;
    double number;
    bsw_read_number(bsw_cell(&f->row, f->column[BSW_FIELD_STEP]), &decimal, &number);
    bool whole = number >= 0 && number < 1e15 && number == (double)(int64_t)number;
    *step = whole ? (int64_t)number : 0;
    return whole || bsw_blame_field(f, BSW_FIELD_STEP, "is not a step number: 0, 1, 2 and so on");
}

bool bsw_field_number(bsw_fields *f, bsw_field field, double *value) {
    bsw_span cell = bsw_cell(&f->row, f->column[field]);
    const char *slash = cell.size > 0 ? memchr(cell.data, '/', cell.size) : NULL, *problem = NULL;
    double divisor = 1;
    if (slash) {
        problem = bsw_dialect_number(
            &f->table.dialect, bsw_trim(bsw_between(slash + 1, cell.data + cell.size)), &divisor);
        cell = bsw_trim(bsw_between(cell.data, slash));
    } else if (field == BSW_FIELD_PROBABILITY && bsw_ends_with(cell, "%")) {
        divisor = 100;
        cell = bsw_trim((bsw_span){cell.data, cell.size - 1});
    }
    if (!problem) problem = bsw_dialect_number(&f->table.dialect, cell, value);
    if (problem) return bsw_blame_field(f, field, problem);
    *value /= divisor;
    if (!isfinite(*value) || !isfinite(divisor))
        return bsw_blame_field(f, field, "is not a finite number");
    return field != BSW_FIELD_PROBABILITY || *value >= 0 ||
           bsw_blame_field(f, field, "is negative");
}

void *bsw_resized(void *array, size_t count, size_t size, bool *ok) {
    void *larger = realloc(array, count * size);
    *ok &= larger != NULL;
    return larger ? larger : array;
}
