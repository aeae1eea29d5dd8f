/* Numbers and flags as people and programs spell them. */
#ifndef BSW_TEXT_CELLS_H
#define BSW_TEXT_CELLS_H

#include "charconv.h"
#include "span.h"

typedef enum bsw_reading {
    BSW_READ,
    BSW_MISSING,    /* empty, NaN, NA, None and the like */
    BSW_UNREADABLE, /* anything else that is no number, or no flag */
    BSW_AMBIGUOUS,  /* 1,234 or 1.234 while the decimal mark is unknown */
    BSW_OTHER_MARK  /* a number only with the other decimal mark */
} bsw_reading;

/* `*decimal` is '.', ',' or 0 for unknown; a cell that only one mark explains sets an unknown one.
 * The value is NaN unless the cell is read. */
bsw_reading bsw_read_number(bsw_span cell, char *decimal, double *value);

/* Whether the cell is a number with either decimal mark. */
bool bsw_is_number(bsw_span cell);

/* Empty, NaN, NA, None, #N/A and the like. */
bool bsw_is_missing(bsw_span cell);

/* Whether the text starts with what a spreadsheet shows for a failed formula, such as #DIV/0!. */
bool bsw_is_spreadsheet_error(bsw_span text);

/* Whether a spreadsheet would run the text. A leading ' keeps it text. */
bool bsw_is_formula(bsw_span text);

bsw_reading bsw_read_flag(bsw_span cell, bool *flag);

bsw_span bsw_format_number(double value, char decimal, char buffer[BSW_NUMBER_SIZE]);

#endif
