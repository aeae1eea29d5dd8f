#include "list.h"

#include "text/cells.h"
#include "text/table.h"

#include <math.h>

typedef struct list_reader {
    bsw_text *table;
    bsw_report *report;
    const char *separator; /* of the table being written */
    bool commas_part;      /* else they are decimal marks */
    char decimal;
    size_t count, pointed; /* items, and those with a point */
} list_reader;

static bool parts(const list_reader *list, char c) {
    return c == ';' || (c == ',' && list->commas_part);
}

static bool add_item(list_reader *list, bsw_span item, size_t line) {
    if (item.size > 2 && item.data[0] == '"' && item.data[item.size - 1] == '"')
        item = (bsw_span){item.data + 1, item.size - 2};
    double value;
    bsw_read_number(item, &list->decimal, &value);
    if (!isfinite(value))
        return BSW_FAIL_AT(list->report, line, "item %zu: '%s' is not a finite number",
                           list->count + 1, bsw_show(item).text);
    list->pointed += bsw_contains(item, '.');
    char step[BSW_NUMBER_SIZE] = "";
    bsw_append(step, sizeof step, "\n%zu%s", list->count++, list->separator);
    return bsw_text_add(list->table, bsw_span_of(step), list->report) &&
           bsw_text_add(list->table, item, list->report);
}

static bool add_line(list_reader *list, bsw_span text, size_t line) {
    bool comma_inside = false, blanks_alone = false;
    const char *at = text.data, *end = at + text.size;
    while (at < end) {
        const char *start = at;
        while (at < end && !bsw_is_blank(*at) && !parts(list, *at))
            at++;
        if (!add_item(list, bsw_between(start, at), line)) return false;
        bsw_span rest = bsw_trim(bsw_between(at, end));
        if (rest.size == 0) break;
        bool parted = parts(list, rest.data[0]);
        comma_inside |= *at == ',' && at + 1 < end && bsw_is_digit(at[1]);
        blanks_alone |= !parted;
        at = parted ? bsw_trim(bsw_after(rest, 1)).data : rest.data;
    }
    if (!comma_inside || !blanks_alone) return true;
    return BSW_FAIL_AT(list->report, line,
                       "both blanks and commas part the numbers in '%s'; if the commas are decimal "
                       "marks, pass <:decimal=comma:>",
                       bsw_show(text).text);
}

static bool add_lines(list_reader *list, bsw_span content) {
    bsw_record row = {0};
    bool bracketed = false;
    for (size_t lines = 0;;) {
        if (!bsw_take_line(content, &row, list->report)) return false;
        if (row.kind == BSW_ROW_END) return true;
        bsw_span text = bsw_trim(row.raw);
        if (text.size == 0 || text.data[0] == '#') continue;
        if (lines == 0 && text.data[0] == '[' &&
            (!bsw_ends_with(text, "]") || !bsw_is_number(text))) {
            bracketed = true;
            text = bsw_trim(bsw_after(text, 1));
        }
        if (bracketed && bsw_ends_with(text, "]")) text.size--;
        bool only_line = row.line == 1 && row.next == content.size;
        if (!add_line(list, bsw_trim(text), only_line ? 0 : row.line)) return false;
        if (++lines > 1 && !bracketed && list->count > lines)
            return BSW_FAIL_AT(
                list->report, row.line,
                "several columns but no header; add a line of names, such as reward,done, or give "
                "them with <:names=:> (or pass <:decimal=comma:> if these are numbers like 0,5)");
    }
}

bool bsw_list_to_table(bsw_span content, char decimal, bsw_text *table, bsw_report *report) {
    bool commas = decimal == ',' || (!decimal && bsw_contains(content, ';') &&
                                     bsw_contains(content, ',') && !bsw_contains(content, '#'));
    list_reader list = {table, report, commas ? ";" : ",", !commas, commas ? ',' : '.', 0, 0};
    if (!bsw_text_add(table, bsw_span_of(commas ? "step;reward" : "step,reward"), report) ||
        !add_lines(&list, content))
        return false;
    if (list.count == 0) return BSW_FAIL(report, "it is empty: there are no rewards");
    if (list.pointed > 0 && list.pointed == list.count - 1 &&
        (bsw_starts_with(content, "0\n") || bsw_starts_with(content, "0\r")))
        bsw_note(report, "the 0 on the first line counts as a reward; if it is the header that "
                         "pandas gives a Series with no name, remove it");
    return bsw_text_add(table, bsw_span_of("\n"), report) && bsw_text_finish(table, report);
}
