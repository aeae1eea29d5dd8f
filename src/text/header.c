/* Finds a table's header and separator. The header is the first line that can be one: it has names,
 * and the rows below share its separator. A row of data is never taken for a header, whatever words
 * it holds. */
#include "cells.h"
#include "table.h"

#include <stdlib.h>

/* Blanks come last, since names may hold them too. */
static const char separators[] = ",;\t| ";

/* A line, cut at one separator, as a possible header. */
typedef struct candidate {
    size_t start, lines_before;
    char separator, row_separator;
    int weight;   /* of its names */
    bool fits;    /* the row below has a number, and about as many cells */
    size_t width; /* 0 if it cannot be a header */
    size_t rows;  /* of data, seen below it so far */
    size_t key;   /* the column of its strongest name */
    bool is_real; /* some row has a number there, as settings under a title do not */
} candidate;

typedef struct search {
    bsw_span content;
    const bsw_header_rule *rule;
    bool in_list; /* below a line that is one number, an unknown word is a bad item */
    bsw_record row, other;
    bsw_report ignored; /* a line that cannot be cut at some separator is just no candidate */
} search;

static size_t count_numbers(const bsw_record *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->count; i++)
        count += bsw_is_number(bsw_cell(row, i));
    return count;
}

static bool has_number(const bsw_record *row) {
    for (size_t i = 0; i < row->count; i++)
        if (bsw_is_number(bsw_cell(row, i))) return true;
    return false;
}

static size_t filled_width(const bsw_record *row) {
    size_t width = row->count;
    while (width > 0 && bsw_cell(row, width - 1).size == 0)
        width--;
    return width;
}

static bool cut_line(bsw_span content, size_t start, size_t lines_before, char separator,
                     bool header, bsw_record *row, bsw_report *report) {
    row->next = start;
    row->lines_before_next = lines_before;
    return bsw_take_line(content, row, report) &&
           bsw_split_row(content, separator, header, row, report);
}

static bool row_fits(const search *s, char separator, size_t width) {
    const bsw_record *row = &s->row;
    size_t filled = filled_width(row);
    if (separator == ' ' && row->count != width) return false; /* blanks show no empty cell */
    return filled <= width && 2 * row->count > width &&
           (s->rule->labelled ? filled > 0 : has_number(row));
}

static bool row_below_fits(search *s, char separator, size_t width) {
    bsw_record *row = &s->row;
    size_t limit = row->next + BSW_SAMPLE_BYTES;
    for (int i = 0; i < BSW_SAMPLE_LINES && row->next < limit; i++) {
        if (!bsw_take_line(s->content, row, &s->ignored) || row->kind == BSW_ROW_END) break;
        if (row->kind == BSW_ROW_EMPTY || bsw_starts_with(row->raw, "# ")) continue;
        if (!bsw_split_row(s->content, separator, false, row, &s->ignored)) break;
        if (row_fits(s, separator, width)) return true;
        if (filled_width(row) > 0 && row->raw.data[0] != '#') break;
    }
    return false;
}

/* What pandas writes for columns with no names: nothing for the index, then 0, 1, 2. */
static bool is_numbered_header(const bsw_record *row) {
    size_t first = 0;
    while (first < row->count && bsw_cell(row, first).size == 0)
        first++;
    for (size_t i = first; first > 0 && i < row->count; i++) {
        char number[BSW_NUMBER_SIZE] = "";
        bsw_append(number, sizeof number, "%zu", i - first);
        if (!bsw_same(bsw_cell(row, i), bsw_span_of(number))) return false;
    }
    return first > 0;
}

static size_t start_of(const search *s, const bsw_record *line) {
    return (size_t)(line->raw.data - s->content.data);
}

static candidate judge(search *s, const bsw_record *line, char separator, char row_separator) {
    candidate c = {.start = start_of(s, line),
                   .lines_before = line->line - 1,
                   .separator = separator,
                   .row_separator = row_separator};
    bsw_record *row = &s->row;
    if (!cut_line(s->content, c.start, c.lines_before, separator, true, row, &s->ignored) ||
        filled_width(row) == 0)
        return c;
    size_t width = row->count;
    for (size_t i = 0, strongest = 0; i < width; i++) {
        int weight = s->rule->weigh(bsw_cell(row, i), s->rule->context);
        c.weight += weight;
        if ((size_t)weight <= strongest) continue;
        strongest = (size_t)weight;
        c.key = i;
    }
    if (c.weight == 0 &&
        (s->in_list || ((row->raw.data[0] == '#' || has_number(row)) && !is_numbered_header(row))))
        return c;
    c.fits = row_below_fits(s, row_separator, width);
    /* Without a row to match, blanks more likely part the words of a title. */
    if (c.fits || (c.weight > 0 && separator != ' ')) c.width = width;
    return c;
}

static bool is_likelier(candidate a, candidate b) {
    if (a.width == 0 || b.width == 0) return a.width > 0;
    if ((a.weight > 0) != (b.weight > 0)) return a.weight > 0;
    /* The same names again are a repeated header: the first counts, even above a bad row. */
    if (a.start != b.start && a.weight == b.weight && a.width == b.width && a.width > 1)
        return false;
    if (a.fits != b.fits) return a.fits;
    return a.weight != b.weight ? a.weight > b.weight : a.width > b.width;
}

/* numpy.savetxt copies its header as it is, so that one of it and the rows may have blanks where
 * the other has commas. One row alone is more likely a list below a comment. */
static candidate with_mixed_separators(search *s, const bsw_record *line) {
    bool commas = bsw_contains(line->raw, ',');
    candidate c = judge(s, line, commas ? ',' : ' ', commas ? ' ' : ',');
    bool holds = c.fits && c.weight > 0 && c.width > 1 && count_numbers(&s->row) == c.width &&
                 row_below_fits(s, c.row_separator, c.width);
    /* Cut at its blanks, "1, 2" ends in a comma that passes for a decimal mark. */
    return holds && !(commas && bsw_contains(s->row.raw, ',')) ? c : (candidate){0};
}

/* The line by the separator that suits it best. */
static bool judge_line(search *s, const bsw_record *line, candidate *best, bsw_report *report) {
    *best = (candidate){0};
    bool fitted = false;
    for (const char *mark = separators; *mark && !(*mark == ' ' && fitted); mark++) {
        /* A semicolon is tried on any line, since a lone column may have decimal commas. */
        bool present = bsw_contains(line->raw, *mark);
        if (*mark != ',' && *mark != ';' && !present) continue;
        candidate c = judge(s, line, *mark, *mark);
        /* A list may have any length, but a table that is too wide must be told so. */
        if (s->row.count == BSW_MAX_COLUMNS && c.width == 0 && *mark != ' ' &&
            !bsw_is_number(bsw_cell(&s->row, 1)))
            return BSW_FAIL_AT(report, line->line, "%s", s->ignored.error.text);
        fitted |= c.fits && present;
        if (is_likelier(c, *best)) *best = c;
    }
    if (!bsw_starts_with(line->raw, "# ")) return true;
    candidate mixed = with_mixed_separators(s, line);
    if (is_likelier(mixed, *best)) *best = mixed;
    return true;
}

/* If so, `s->row` is that row, which may go on over further lines. */
static bool is_row_of(search *s, const bsw_record *line, const candidate *header) {
    if (!header->width || !cut_line(s->content, start_of(s, line), line->line - 1,
                                    header->row_separator, false, &s->row, &s->ignored))
        return false;
    if (!has_number(&s->row)) return false;
    /* A title such as "Rewards, run 3" must not take every line with a number for its own. */
    return row_fits(s, header->row_separator, header->width) ||
           (header->fits && header->weight >= BSW_KEY_NAME && header->width > 1);
}

/* As when a run is resumed with a further column. */
static bool has_every_name_of(search *s, const candidate *later, const candidate *first) {
    enum { COMPARED = 8 };
    if (!cut_line(s->content, later->start, 0, later->separator, true, &s->row, &s->ignored) ||
        !cut_line(s->content, first->start, 0, first->separator, true, &s->other, &s->ignored))
        return false;
    for (size_t i = 0; i < s->other.count && i < COMPARED; i++) {
        size_t j = 0;
        while (j < s->row.count && !bsw_same(bsw_cell(&s->row, j), bsw_cell(&s->other, i)))
            j++;
        if (j == s->row.count) return false;
    }
    return true;
}

/* Once a header has rows, only a table of settings or a summary gives way to a later one. */
static bool gives_way(search *s, const candidate *first, const candidate *later, bool after_gap) {
    if (first->rows == 0) return is_likelier(*later, *first);
    if (!first->is_real && later->fits && later->weight >= BSW_KEY_NAME &&
        is_likelier(*later, *first))
        return true;
    if (!later->fits || later->weight <= first->weight) return false;
    if (later->row_separator == ' ' && first->row_separator != ' ' && first->width > 1 &&
        !after_gap)
        return false; /* the words of a cell */
    bool is_summary = after_gap && first->weight <= BSW_KEY_NAME + BSW_OTHER_NAME;
    return first->weight < BSW_KEY_NAME || is_summary ||
           ((first->rows == 1 || after_gap) && !has_every_name_of(s, later, first));
}

static bool find_header(search *s, candidate *best, bsw_report *report) {
    bsw_record line = {0};
    bool after_gap = false;
    for (int i = 0; i < BSW_SAMPLE_LINES && line.next < BSW_SAMPLE_BYTES; i++) {
        if (!bsw_take_line(s->content, &line, report)) return false;
        if (line.kind == BSW_ROW_END) break;
        candidate c = {0};
        if (line.kind == BSW_ROW_TEXT && is_row_of(s, &line, best)) {
            best->rows++;
            best->is_real |= s->rule->labelled || bsw_is_number(bsw_cell(&s->row, best->key));
            line.next = s->row.next;
            line.lines_before_next = s->row.lines_before_next;
        } else if (line.kind == BSW_ROW_TEXT && !judge_line(s, &line, &c, report)) {
            return false;
        }
        if (c.width && gives_way(s, best, &c, after_gap)) {
            if (best->is_real && best->weight >= BSW_KEY_NAME)
                BSW_WARN(
                    report, "two_tables", 0,
                    "line %zu is taken for the header, and the table on line %zu for a "
                    "summary, which is passed over; if it is data, put it in a file of its own",
                    c.lines_before + 1, best->lines_before + 1);
            *best = c;
        }
        s->in_list |= bsw_is_number(bsw_trim(line.raw));
        after_gap = line.kind == BSW_ROW_EMPTY;
    }
    return true;
}

/* Settles what only the rows from `start` on can show. */
static void look_below(bsw_table *table, size_t start) {
    bsw_record row = {.next = start};
    bsw_report ignored = {0};
    size_t hashes = 0, others = 0, limit = start + BSW_SAMPLE_BYTES;
    while (hashes + others < BSW_SAMPLE_LINES && row.next < limit &&
           bsw_take_line(table->text->content, &row, &ignored) && row.kind != BSW_ROW_END) {
        if (row.kind == BSW_ROW_EMPTY || bsw_starts_with(row.raw, "# ")) continue;
        bool hash = row.raw.data[0] == '#';
        hashes += hash;
        others += !hash;
        if (table->header.count == 1 && bsw_contains(row.raw, ',') && bsw_is_number(row.raw))
            table->dialect.separator = table->dialect.header_separator = ';';
    }
    table->hash_is_data = hashes > 0 && others == 0 && table->header.count > 1;
}

static bool take_header(bsw_table *table, search *s, bsw_report *report) {
    candidate best = {0};
    if (!find_header(s, &best, report)) return false;
    if (best.width == 0) return true;
    bsw_record *header = &table->header;
    if (!cut_line(s->content, best.start, best.lines_before, best.separator, true, header, report))
        return false;
    header->kind = BSW_ROW_HEADER;
    table->start = best.start;
    table->dialect.separator = best.row_separator;
    table->dialect.header_separator = best.separator;
    if (header->newline.size > 0) table->dialect.newline = header->newline;
    look_below(table, header->next);
    return true;
}

/* How many of the first rows, from `first` on, have a cell for each name. */
static int count_fitting(search *s, const bsw_record *first, char separator, size_t width) {
    enum { ENOUGH = 20 };
    bsw_record *row = &s->row;
    int count = 0;
    for (row->next = start_of(s, first); count < ENOUGH; count++)
        if (!cut_line(s->content, row->next, 0, separator, false, row, &s->ignored) ||
            row->kind == BSW_ROW_END || row->count < width || filled_width(row) > width)
            break;
    return count;
}

/* The separator is the one that fits the most rows. A comma may be a decimal mark, so it wins no
 * tie but that with blanks. */
static bool take_names(bsw_table *table, search *s, const char *names, bsw_report *report) {
    bsw_record *header = &table->header, line = {0};
    const size_t size = strlen(names) + 1;
    table->names = malloc(size);
    if (!table->names) return BSW_OUT_OF_MEMORY(report);
    memcpy(table->names, names, size);
    if (!cut_line(bsw_span_of(table->names), 0, 0, ',', false, header, &s->ignored) ||
        filled_width(header) == 0 || header->newline.size > 0)
        return BSW_FAIL(report, "<:names:> needs the name of each column, on one line");
    header->kind = BSW_ROW_HEADER;
    header->line = header->next = 0;
    do {
        if (!bsw_take_line(s->content, &line, report)) return false;
    } while (line.kind == BSW_ROW_EMPTY || bsw_starts_with(line.raw, "#"));
    char separator = ',';
    int most = 0;
    for (const char *mark = header->count > 1 ? "\t;|, " : ",;"; *mark; mark++) {
        int count = count_fitting(s, &line, *mark, header->count);
        if (count > most) separator = *mark;
        if (count > most) most = count;
    }
    if (most == 0 && line.kind != BSW_ROW_END)
        return BSW_FAIL_AT(report, line.line,
                           "no separator gives this row the %zu cells that <:names:> has",
                           header->count);
    table->dialect.separator = table->dialect.header_separator = separator;
    if (line.newline.size > 0) table->dialect.newline = line.newline;
    look_below(table, 0);
    return true;
}

bool bsw_table_open(bsw_table *table, const bsw_text *text, const bsw_header_rule *rule,
                    const bsw_text_options *options, bsw_report *report) {
    *table = (bsw_table){.text = text,
                         .labelled = rule->labelled,
                         .dialect = {',', options->decimal, bsw_span_of("\n"), text->encoding, ','},
                         .header.kind = BSW_ROW_END};
    search s = {.content = text->content, .rule = rule};
    bool ok = options->names ? take_names(table, &s, options->names, report)
                             : take_header(table, &s, report);
    bsw_row_free(&s.row);
    bsw_row_free(&s.other);
    return ok;
}
