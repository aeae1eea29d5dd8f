/* Reads values: state,value. */
#ifndef BSW_FILES_VALUES_FILE_H
#define BSW_FILES_VALUES_FILE_H

#include "model_file.h"

/* Stores a new array with a value for each state, which the caller frees, after a failure too. A
 * state with no rows may be left out, and then gets 0. */
bool bsw_values_file_read(double **values, const bsw_text *text, const bsw_model_file *model,
                          char decimal, bsw_report *report);

#endif
