/* Tables and files, through src/steps and src/files. backsweep/_datasets makes the calls, and those
 * that can fail give what bsw_answer does. */
#ifndef BSW_PYTHON_DATASETS_H
#define BSW_PYTHON_DATASETS_H

#include "messages.h"

#include "files/log.h"

/* Adds the functions of datasets.c, and those of the tables below. */
int bsw_add_datasets(PyObject *module);
extern PyMethodDef bsw_step_methods[], bsw_text_log_methods[], bsw_text_cell_methods[];

typedef struct {
    bsw_recipe recipe;
    bsw_choices choices;
} request;

/* For "O&": from Request.for_library(), which owns the names, to a request. */
int bsw_to_request(PyObject *options, void *result);

/* For "O&": from a role's name to a bsw_role. */
int bsw_to_role(PyObject *name, void *result);

/* From a list of names. A failure with no exception is in the report. */
bool bsw_find_named_columns(PyObject *names, const bsw_choices *choices, bsw_columns *columns,
                            bsw_report *report);

/* Cells from (type, count, values, text, indices, valid). Release it only after a success. */
typedef struct {
    bsw_cells cells;
    Py_buffer buffers[4];
} block;
bool bsw_borrow_block(PyObject *tuple, block *b);
void bsw_release_block(block *b);

/* Writable, and of so many bytes. */
bool bsw_borrow_column(PyObject *array, size_t bytes, Py_buffer *buffer);

/* The log in a capsule from open_log, or NULL with an exception. */
bsw_log *bsw_log_in(PyObject *capsule);

#endif
