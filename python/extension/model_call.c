#include "model_call.h"

#include "errors.h"

#include "core/os/machine.h"

#include <assert.h>
#include <math.h>

/* Taking the GIL from a busy thread costs 5 ms, so this keeps the loss to a twentieth. */
static const double SECONDS_BETWEEN_REPORTS = 0.1;

static int report_progress(void *data, double fraction) {
    model_call *call = data;
    if (bsw_seconds_now() < call->next_report) return 0;
    PyEval_RestoreThread(call->thread);
    if (!PyErr_Occurred() && PyErr_CheckSignals() == 0) {
        Py_XDECREF(PyObject_CallFunction(call->show_progress, "dd", fraction,
                                         call->bound ? *call->bound : INFINITY));
    }
    const bool stop = PyErr_Occurred() != NULL;
    call->thread = PyEval_SaveThread();
    if (!stop) call->next_report = bsw_seconds_now() + SECONDS_BETWEEN_REPORTS;
    return stop;
}

void bsw_begin_model_call(model_call *call, PyObject *show_progress) {
    call->context = (bsw_context){.size = sizeof(bsw_context),
                                  .message = call->message,
                                  .message_size = sizeof call->message,
                                  .progress = report_progress,
                                  .progress_data = call};
    call->message[0] = '\0';
    call->show_progress = show_progress;
    call->view_count = 0;
    call->bound = NULL;
}

void bsw_end_model_call(model_call *call) {
    while (call->view_count)
        bsw_give_back(&call->views[--call->view_count]);
}

bool bsw_borrow_item(model_call *call, PyObject *dictionary, const char *name, purpose use,
                     bsw_array *into) {
    PyObject *item = PyDict_GetItemString(dictionary, name);
    if (!item || item == Py_None) return true;
    assert(call->view_count < MOST_MODEL_ARRAYS);
    borrowed *view = &call->views[call->view_count++];
    if (!bsw_borrow(view, item, name, use)) return false;
    if (view->place != ON_HOST) {
        PyErr_Format(PyExc_ValueError, "%s is on a GPU or is traced, expected it on the CPU", name);
        return false;
    }
    *into = view->array;
    if (is_array(into->type) && into->ndim == 0 && use == FOR_READING) {
        *into = BSW_NUMBER(read_element(into->type, into->data, 0));
    }
    return true;
}

bool bsw_borrow_policy(model_call *call, PyObject *arrays, bsw_policy *policy) {
    *policy = (bsw_policy){.size = sizeof(bsw_policy), .uniform = PyDict_Size(arrays) == 0};
    return BORROW_INPUT(call, arrays, *policy, states) &&
           BORROW_INPUT(call, arrays, *policy, actions) &&
           BORROW_INPUT(call, arrays, *policy, probabilities) &&
           BORROW_INPUT(call, arrays, *policy, steps);
}

void bsw_release_gil(model_call *call) {
    call->next_report = bsw_seconds_now() + SECONDS_BETWEEN_REPORTS;
    call->thread = PyEval_SaveThread();
}

bool bsw_retake_gil(model_call *call, bsw_status status) {
    PyEval_RestoreThread(call->thread);
    if (PyErr_Occurred()) return false;
    if (status != BSW_OK) bsw_raise(status, call->message);
    return status == BSW_OK;
}
