/* What the readers say, as records for backsweep/_messages.py. */
#ifndef BSW_PYTHON_MESSAGES_H
#define BSW_PYTHON_MESSAGES_H

#include "state.h"

#include "text/report.h"

/* It must not move. Only bsw_answer needs the GIL. */
typedef struct {
    bsw_report report;
    bsw_message *kept;
    size_t count;
    bool lost;
    void *context; /* for the report's progress function */
} inbox;

void bsw_open_inbox(inbox *box);

/* (result, records), taking over the result. An error is the last record. A result of NULL stands
 * for an exception. */
PyObject *bsw_answer(inbox *box, PyObject *result);

#endif
