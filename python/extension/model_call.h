/* What the calls on models share: arrays borrowed by name, and work without the GIL that Ctrl-C can
 * stop. Functions that return false or NULL have set an exception. */
#ifndef BSW_PYTHON_MODEL_CALL_H
#define BSW_PYTHON_MODEL_CALL_H

#include "borrow.h"

#include <backsweep/mdp.h>

enum { MOST_MODEL_ARRAYS = 16 };

typedef struct {
    bsw_context context;
    char message[1024];
    PyObject *show_progress; /* takes the fraction done, and the bound reached */
    const double *bound;     /* NULL if the work has none */
    PyThreadState *thread;   /* while the GIL is released */
    double next_report;      /* in seconds */
    int view_count;
    borrowed views[MOST_MODEL_ARRAYS];
} model_call;

void bsw_begin_model_call(model_call *call, PyObject *show_progress);
void bsw_end_model_call(model_call *call);

/* Views the dictionary's array or number called `name`, unless it is missing or None. */
bool bsw_borrow_item(model_call *call, PyObject *dictionary, const char *name, purpose use,
                     bsw_array *into);
#define BORROW_INPUT(call, dictionary, owner, member)                                              \
    bsw_borrow_item(call, dictionary, #member, FOR_READING, &(owner).member)
#define BORROW_OUTPUT(call, dictionary, owner, member)                                             \
    bsw_borrow_item(call, dictionary, #member, FOR_WRITING, &(owner).member)

/* Fills in `policy` from a dictionary of its arrays, which is empty for the uniform one. */
bool bsw_borrow_policy(model_call *call, PyObject *arrays, bsw_policy *policy);

/* The library's call goes between these two. */
void bsw_release_gil(model_call *call);
bool bsw_retake_gil(model_call *call, bsw_status status);

#endif
