/* Delimited text, row by row. Nothing is copied: rows and cells point into the text. */
#ifndef BSW_TEXT_TABLE_H
#define BSW_TEXT_TABLE_H

#include "text.h"

enum { BSW_MAX_COLUMNS = 1000000 };

/* How far the header and the dialect are looked for. */
enum { BSW_SAMPLE_LINES = 1000, BSW_SAMPLE_BYTES = 1 << 20 };

typedef struct bsw_dialect {
    char separator; /* ' ' stands for any run of blanks */
    char decimal;   /* '.', ',' or 0 while unknown */
    bsw_span newline;
    bsw_encoding encoding;
    char header_separator; /* numpy.savetxt lets it differ */
} bsw_dialect;

typedef enum bsw_row_kind {
    BSW_ROW_DATA,
    BSW_ROW_HEADER, /* or a repeat of it, where files were joined */
    BSW_ROW_TEXT,   /* a title or a comment */
    BSW_ROW_EMPTY,
    BSW_ROW_END
} bsw_row_kind;

/* A row, and the place of the next one. A zeroed one stands before the first. */
typedef struct bsw_record {
    bsw_row_kind kind;
    bsw_span raw;     /* without its newline */
    bsw_span newline; /* empty at the end of the text */
    size_t line;      /* counted from 1 */
    bsw_span *cells;  /* as written, with any quotes; only for data and headers */
    size_t count, capacity;
    size_t next, lines_before_next;
} bsw_record;

typedef struct bsw_table {
    const bsw_text *text;
    bsw_dialect dialect;
    bsw_record header; /* of kind BSW_ROW_END if the text has none */
    size_t start;      /* of the header in the text; titles stand before it */
    char *names;       /* the header's text, if the user gave it */
    bool hash_is_data; /* the first column holds labels such as #12 */
    bool labelled;     /* any row may start with such a label */
} bsw_table;

/* What the user said of a text. */
typedef struct bsw_text_options {
    char decimal;      /* '.', ',' or 0 */
    const char *names; /* a line of CSV, for a text that has no header; or NULL */
} bsw_text_options;

/* What a kind of table looks like. */
typedef struct bsw_header_rule {
    /* How strongly a name says that its row is the header: from 0, for a name that means nothing,
     * to BSW_KEY_NAME. */
    int (*weigh)(bsw_span name, const void *context);
    const void *context;
    bool labelled; /* rows need not hold a number */
} bsw_header_rule;

enum { BSW_OTHER_NAME = 1, BSW_KEY_NAME = 4 };

/* Finds the header and the dialect. The table borrows the text. Free it after a failure too. */
bool bsw_table_open(bsw_table *table, const bsw_text *text, const bsw_header_rule *rule,
                    const bsw_text_options *options, bsw_report *report);
void bsw_table_free(bsw_table *table);

/* If the decimal mark is unknown, looks for it in the first rows: in these columns, else in any,
 * unless the others are labels. */
bool bsw_find_decimal(bsw_table *table, const size_t *columns, size_t count, bsw_report *report);

/* Moves to the next row of any kind. Data may have fewer cells than the header, but more only if
 * those are empty. */
bool bsw_next_row(const bsw_table *table, bsw_record *row, bsw_report *report);
bool bsw_next_data(const bsw_table *table, bsw_record *row, bsw_report *report);
void bsw_row_free(bsw_record *row);

/* A cell without its quotes and outer blanks; quotes inside stay doubled. Empty past the last. */
bsw_span bsw_cell(const bsw_record *row, size_t column);

/* Holds a label whose quotes had to be undone. Start from a zeroed one. */
typedef struct bsw_label_buffer {
    char *bytes;
    size_t capacity;
} bsw_label_buffer;

/* A cell's exact text: blanks inside quotes stay, and "" is one quote. It may lie in the buffer.
 * False means out of memory. */
bool bsw_cell_label(const bsw_record *row, size_t column, bsw_label_buffer *buffer,
                    bsw_span *label);
void bsw_label_buffer_free(bsw_label_buffer *buffer);

/* Reads a number with the table's decimal mark, which it may settle. A missing one is NaN. */
bool bsw_cell_number(bsw_table *table, const bsw_record *row, size_t column, double *value,
                     bsw_report *report);

/* The same for any text. Returns what is wrong with it, or NULL. */
const char *bsw_dialect_number(bsw_dialect *dialect, bsw_span text, double *value);

/* Starts an error's text with "column 2 (reward): 'x' ", and gives it the row's line. */
void bsw_point_at_cell(const bsw_table *table, const bsw_record *row, size_t column, bool numbered,
                       bsw_message *error);

/* Sets such an error. Returns false. */
bool bsw_blame_cell(const bsw_table *table, const bsw_record *row, size_t column,
                    const char *problem, bsw_report *report);

/* The steps of bsw_next_row, for the search for the header: take one line whole, then cut it into
 * cells, going on to further lines inside quotes. A leading '#' is no part of a header's cells. */
bool bsw_take_line(bsw_span content, bsw_record *row, bsw_report *report);
bool bsw_split_row(bsw_span content, char separator, bool header, bsw_record *row,
                   bsw_report *report);

#endif
