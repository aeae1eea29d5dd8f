/* Writes a table: delimited, in a given dialect, or aligned for a terminal. */
#ifndef BSW_TEXT_WRITER_H
#define BSW_TEXT_WRITER_H

#include "table.h"

typedef struct bsw_writer bsw_writer;

/* Puts every row. For an aligned table it runs twice, first to measure the columns. */
typedef bool bsw_table_source(bsw_writer *writer, const void *context, bsw_report *report);

/* If the file refuses the bytes, `*write_error` is the errno; after any other failure it is 0. */
bool bsw_write_table(FILE *file, const bsw_dialect *dialect, bool aligned, bsw_table_source *source,
                     const void *context, int *write_error, bsw_report *report);

/* A cell as bsw_cell gives it, quoted again where it must be. Here and in bsw_put_label, what a
 * spreadsheet would run as a formula gets a leading '. */
void bsw_put_text(bsw_writer *writer, bsw_span text);

/* Any text, quoted so that bsw_cell_label gives it back. */
void bsw_put_label(bsw_writer *writer, bsw_span label);

/* With 15 digits, or with the 17 that read back as the same double. */
void bsw_put_number(bsw_writer *writer, double value);
void bsw_put_exact_number(bsw_writer *writer, double value);

/* Names with blanks between them, and the end of the row. False once writing has failed. */
bool bsw_put_header(bsw_writer *writer, const char *names);

/* Bytes as they are, for a document that is no table. */
void bsw_put_bytes(bsw_writer *writer, bsw_span bytes);

/* The first `width` cells of a row, byte for byte, with empty ones for those that it lacks. */
void bsw_put_cells(bsw_writer *writer, const bsw_record *row, size_t width);

/* Ends the row. If it was begun from `row`, that gives it its newline and any further cells, or,
 * for a title, comment or empty row, its whole text. False once writing has failed. */
bool bsw_end_row(bsw_writer *writer, const bsw_record *row);

#endif
