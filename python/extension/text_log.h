/* Logs in delimited text, through the command's reader. _datasets/delimited.py makes the calls. */
#ifndef BSW_PYTHON_TEXT_LOG_H
#define BSW_PYTHON_TEXT_LOG_H

#include "state.h"

#include "logs/log.h"

/* The log in a capsule from bsw_python_open_log, or NULL with an exception. */
bsw_log *bsw_log_in(PyObject *capsule);

/* (path, names by role, use of values, autoreset, decimal mark or 0, whether it is the whole log)
 * -> (log, rows, header, column by role, notes) */
PyObject *bsw_python_open_log(PyObject *module, PyObject *arguments);

/* (log, path, header of the new columns, take): the log as the command writes it. take() gives the
 * next rows' new numbers, row after row, as the bytes of doubles. */
PyObject *bsw_python_write_log(PyObject *module, PyObject *arguments);

/* log -> a letter for each column: the narrowest kind that holds all its cells. */
PyObject *bsw_python_log_kinds(PyObject *module, PyObject *capsule);

/* (log, kinds, place, most bytes) -> (next place, cells, valid, text), for some rows, and the
 * columns whose kind is not '-'. Row after row, each cell has a byte in `valid`, and eight in
 * `cells`: its value, or its length in `text`. The first place is 0. */
PyObject *bsw_python_log_cells(PyObject *module, PyObject *arguments);

#endif
