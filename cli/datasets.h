/* Datasets are read in Python. Given one, the command says how. */
#ifndef BSW_CLI_DATASETS_H
#define BSW_CLI_DATASETS_H

#include "options.h"

/* If the input, whose bytes are `content`, is for backsweep.annotate, sets an error that ends with
 * the call to make, and returns true. */
bool refer_to_python(const options *given, bsw_value_use use, bsw_span content, bsw_report *report);

#endif
