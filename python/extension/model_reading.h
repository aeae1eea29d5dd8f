/* A model from a file, through the command's reader. */
#ifndef BSW_PYTHON_MODEL_READING_H
#define BSW_PYTHON_MODEL_READING_H

#include "state.h"

#include <backsweep/mdp.h>

typedef struct file_reading file_reading;

/* NULL comes with an exception. `names` may be NULL. */
file_reading *bsw_begin_reading(const char *path, const char *names);

/* Touches no Python object. The context has a message and a progress function. A fault of the file
 * is no failure here: it leaves the model NULL. */
bsw_status bsw_read_model_file(file_reading *reading, bsw_model **model, bsw_context *context);

/* As bsw_answer, with what the reader said. */
PyObject *bsw_end_reading(file_reading *reading, PyObject *result);

#endif
