/* Models from files and to files, through the command's reader and writer. */
#ifndef BSW_PYTHON_MODEL_FILES_H
#define BSW_PYTHON_MODEL_FILES_H

#include "state.h"

#include <backsweep/mdp.h>

/* What the reader or writer says. NULL comes with an exception. */
typedef struct file_work file_work;
file_work *bsw_begin_file_work(bsw_context *context);

/* As bsw_answer. */
PyObject *bsw_end_file_work(file_work *work, PyObject *result);

typedef struct {
    const char *bytes; /* a path, or the text itself */
    Py_ssize_t size;
    int is_path;
    const char *decimal, *names; /* empty, and NULL, if not given */
} model_source;

/* These two touch no Python object. The context has a message and a progress function. A fault of
 * the file is no failure here: it leaves the model NULL. */
bsw_status bsw_read_model_file(file_work *work, const model_source *source, bsw_model **model);

/* Returns an errno, or 0. */
int bsw_write_model_file(file_work *work, const bsw_model *model, const char *path);

#endif
