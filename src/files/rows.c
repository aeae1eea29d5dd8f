/* Which rows of a log are steps. */
#include "log.h"

#include "text/cells.h"

bool bsw_find_step(const bsw_log *log, size_t index, bsw_record *row, bsw_report *report) {
    for (size_t i = 0; i <= index; i++)
        if (!bsw_next_data(&log->table, row, report)) return false;
    return true;
}

/* A spreadsheet's sum under the table would count as one more reward. */
static bool is_total(bsw_span cell) {
    static const char *const words[] = {"total", "totals",     "grand total", "sum",
                                        "summe", "gesamt",     "mean",        "average",
                                        "avg",   "mittelwert", NULL};
    if (cell.size == 0 || bsw_is_digit(cell.data[0])) return false;
    if (bsw_ends_with(cell, ":")) cell.size--;
    for (const char *const *word = words; *word; word++)
        if (bsw_same_in_any_case(cell, bsw_span_of(*word))) return true;
    return false;
}

/* A label that repeats, such as mean, names a group of steps instead. */
static bool only_totals_follow(const bsw_table *table, const bsw_record *first) {
    bsw_record row = {.next = first->next};
    bsw_report ignored = {0};
    bool total = true;
    while (total && bsw_next_data(table, &row, &ignored) && row.kind != BSW_ROW_END)
        total = is_total(bsw_cell(&row, 0)) && !bsw_same(bsw_cell(&row, 0), bsw_cell(first, 0));
    total &= row.kind == BSW_ROW_END;
    bsw_row_free(&row);
    return total;
}

/* A first cell such as #12, or a Markdown heading, makes a comment of a step. */
static bool hides_step(const bsw_log *log, const bsw_record *comment) {
    const bsw_table *table = &log->table;
    if (comment->line < table->header.line || table->header.count < 2) return false;
    if (table->dialect.separator == ' ' && bsw_starts_with(comment->raw, "# ")) return false;
    bsw_record row = {0};
    bsw_report ignored = {0};
    bool hides = bsw_take_line(comment->raw, &row, &ignored) &&
                 bsw_split_row(comment->raw, table->dialect.separator, true, &row, &ignored) &&
                 row.count == table->header.count && !is_total(bsw_cell(&row, 0)) &&
                 bsw_is_number(bsw_cell(&row, log->steps.columns.index[BSW_ROLE_REWARD]));
    bsw_row_free(&row);
    return hides;
}

static bool finish(const bsw_log *log, const bsw_log_pass *pass, bsw_report *report) {
    const bsw_record *header = &log->table.header;
    for (size_t i = 0; pass->steps == 0 && !log->table.names && i < header->count; i++)
        if (bsw_is_number(bsw_cell(header, i)))
            return BSW_FAIL_AT(report, header->line,
                               "names and numbers share this line, and no rows follow; put each "
                               "step on a row of its own, or give the numbers alone");
    if (pass->comments)
        bsw_note(report, "%zu title or comment line%s passed over", pass->comments,
                 bsw_plural(pass->comments));
    if (pass->hidden)
        bsw_say(report, BSW_ABOUT(BSW_WARNING, .code = "hidden_steps", .line = pass->first_hidden),
                "%zu line%s with # in front had the cells of a step, and counted as a comment; to "
                "keep such a step, put its first cell in quotes",
                pass->hidden, bsw_plural(pass->hidden));
    if (pass->headers > 1)
        bsw_note(report, "the header comes %zu times; by itself a repeat ends no episode",
                 pass->headers);
    if (pass->short_rows)
        bsw_note(report, "%zu row%s had fewer cells than the header; the last ones count as empty",
                 pass->short_rows, bsw_plural(pass->short_rows));
    return true;
}

bool bsw_next_step(const bsw_log *log, bsw_log_pass *pass, bsw_report *report) {
    const bsw_table *table = &log->table;
    bsw_record *row = &pass->row;
    do {
        if (!bsw_next_row(table, row, report)) return false;
        if (row->kind == BSW_ROW_END) return finish(log, pass, report);
        pass->headers += row->kind == BSW_ROW_HEADER;
        pass->comments += row->kind == BSW_ROW_TEXT;
        if (row->kind == BSW_ROW_TEXT && hides_step(log, row) && pass->hidden++ == 0)
            pass->first_hidden = row->line;
    } while (row->kind != BSW_ROW_DATA);
    if (is_total(bsw_cell(row, 0)) && pass->totals++ == 0 && pass->steps > 0 &&
        only_totals_follow(table, row))
        return bsw_blame_cell(table, row, 0,
                              "looks like a total, not a step; remove the row, or put # before it",
                              report);
    pass->short_rows += row->count < table->header.count;
    pass->steps++;
    return true;
}
