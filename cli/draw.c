#include "commands.h"
#include "output.h"
#include "problem.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    PIECE_SIZE = 160,
    LONGEST_STRING = 2000 /* Graphviz reads 16,384 bytes, escapes included */
};

static void put(bsw_writer *writer, const char *text) { bsw_put_bytes(writer, bsw_span_of(text)); }

/* Graphviz reads escapes such as \N, and entities such as &lt;, in every label. */
static void put_label(bsw_writer *writer, bsw_span label) {
    enum { CONTROL_PICTURES = 0x2400 };
    put(writer, "label=\"");
    for (size_t i = 0, start = 0; i < label.size; i++) {
        unsigned char c = (unsigned char)label.data[i];
        if (i - start >= LONGEST_STRING && (c & 0xC0) != 0x80) {
            put(writer, "\" + \"");
            start = i;
        }
        bool c1 = c == 0xC2 && i + 1 < label.size && (label.data[i + 1] & 0xE0) == 0x80;
        if (c1) c = (unsigned char)label.data[++i];
        char escaped[8] = {(char)c};
        if (c == '"' || c == '\\' || c == '\n')
            (void)snprintf(escaped, sizeof escaped, "\\%c", c == '\n' ? 'n' : c);
        else if (c == '&' || c == '\t' || c == '\r' || c == 0x7F || c1)
            (void)snprintf(escaped, sizeof escaped, "&#%u;", c);
        else if (c < ' ') /* XML, and so SVG, cannot hold these, but Unicode has pictures of them */
            (void)snprintf(escaped, sizeof escaped, "&#%u;", CONTROL_PICTURES + c);
        put(writer, escaped);
    }
    put(writer, "\"");
}

static bool end_statement(bsw_writer *writer) {
    put(writer, "];");
    return bsw_end_row(writer, NULL);
}

/* An action is a dot between its state and its outcomes. A reward process needs none. */
static bool put_pair(bsw_writer *writer, const problem *p, int64_t state, int64_t pair,
                     bsw_report *report) {
    char piece[PIECE_SIZE];
    bool dot = p->file.has_actions, ok = true;
    if (dot) {
        (void)snprintf(piece, sizeof piece,
                       "  a%" PRId64 " [shape=point];\n  s%" PRId64 " -> a%" PRId64
                       " [arrowhead=none, ",
                       pair, state, pair);
        put(writer, piece);
        put_label(writer, bsw_label_name(&p->file.actions, (uint32_t)p->info->pair_actions[pair]));
        ok = end_statement(writer);
    }
    int64_t count;
    bsw_row *rows = rows_of_pair(p, pair, &count);
    if (!rows) return BSW_OUT_OF_MEMORY(report);
    for (const bsw_row *row = rows; ok && row < rows + count; row++) {
        (void)snprintf(piece, sizeof piece,
                       "  %c%" PRId64 " -> s%" PRId64 " [label=\"p=%g, r=%g\"%s", dot ? 'a' : 's',
                       dot ? pair : state, row->next_state, row->probability, row->reward,
                       row->terminated ? ", style=dashed" : "");
        put(writer, piece);
        ok = end_statement(writer);
    }
    free(rows);
    return ok;
}

static bool put_graph(bsw_writer *writer, const void *context, bsw_report *report) {
    const problem *p = context;
    const int64_t *offsets = p->info->pair_offsets;
    bool ok = true;
    put(writer, "digraph model {\n  rankdir=LR;\n");
    for (uint32_t state = 0; ok && state < p->file.states.count; state++) {
        char piece[PIECE_SIZE];
        (void)snprintf(piece, sizeof piece, "  s%" PRIu32 " [", state);
        put(writer, piece);
        put_label(writer, bsw_label_name(&p->file.states, state));
        if (offsets[state] == offsets[state + 1]) put(writer, ", peripheries=2");
        ok = end_statement(writer);
    }
    for (int64_t state = 0; state < p->info->state_count; state++)
        for (int64_t pair = offsets[state]; ok && pair < offsets[state + 1]; pair++)
            ok = put_pair(writer, p, state, pair, report);
    put(writer, "}\n");
    return ok;
}

static void warn_if_named_as_picture(const char *path, const bsw_report *report) {
    static const char *const endings[] = {".png", ".svg", ".pdf", ".jpg"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (bsw_ends_with(bsw_span_of(path), endings[i]))
            bsw_note(
                report,
                "warning: '%s' holds DOT text; for a picture, leave out -o and pipe into: dot -T%s",
                bsw_show(bsw_span_of(path)).text, endings[i] + 1);
}

static exit_status run(const options *given, bsw_report *report) {
    problem p;
    bool ok = read_problem(&p, given, "drawing", report) &&
              write_document(given->output, put_graph, &p, report);
    if (ok && given->output) warn_if_named_as_picture(given->output, report);
    free_problem(&p);
    return done_if(ok);
}

const subcommand draw_command = {
    .name = "draw",
    .summary = "write a model as a Graphviz graph",
    .help = "Usage: backsweep draw MODEL [OPTIONS]\n\n"
            "Writes Graphviz DOT, as for: backsweep draw lake.csv | dot -Tsvg > lake.svg\n"
            "States are ovals and actions are dots. An arrow shows its probability and reward,\n"
            "and is dashed if it terminates. A state with no rows has a double "
            "outline.\n\n" ABOUT_MODEL,
    .takes = TAKES_MODEL | TAKES_OUTPUT,
    .run = run,
};
