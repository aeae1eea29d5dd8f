#include "audit.h"

#include "call.h"

#include <backsweep/audit.h>

/* The library refuses any other. */
static bsw_estimator audited(const char *name) {
    if (strcmp(name, "returns") == 0) return BSW_RETURNS;
    if (strcmp(name, "gae") == 0) return BSW_GAE;
    if (strcmp(name, "lambda_returns") == 0) return BSW_LAMBDA_RETURNS;
    return strcmp(name, "nstep_returns") == 0 ? BSW_NSTEP_RETURNS : BSW_SCAN;
}

static PyObject *describe(const bsw_finding *f) {
    return Py_BuildValue("{ss ss ss ss sL sL sd sd sd sd sN sN}", "kind", f->kind, "message",
                         f->message, "cause", f->cause, "fix", f->fix, "first_step",
                         (long long)f->first_step, "first_index", (long long)f->first_index, "got",
                         f->got, "right", f->right, "share", f->share, "used", f->used, "is_note",
                         PyBool_FromLong(f->is_note), "is_ambiguous",
                         PyBool_FromLong(f->is_ambiguous));
}

static PyObject *list_verdict(const bsw_verdict *verdict) {
    PyObject *untested = PyTuple_New(verdict->untested_count);
    for (int index = 0; untested && index < verdict->untested_count; index++) {
        PyObject *name = PyUnicode_FromString(verdict->untested[index]);
        if (!name || PyTuple_SetItem(untested, index, name)) Py_CLEAR(untested);
    }
    PyObject *findings = untested ? PyTuple_New(verdict->finding_count) : NULL;
    for (int index = 0; findings && index < verdict->finding_count; index++) {
        PyObject *finding = describe(verdict->findings[index]);
        if (!finding || PyTuple_SetItem(findings, index, finding)) Py_CLEAR(findings);
    }
    return Py_BuildValue("NLNN", PyBool_FromLong(verdict->ok), (long long)verdict->steps, untested,
                         findings);
}

static PyObject *judge(python_call *call, PyObject *result) {
    /* Borrowed apart from the arguments, so that an array of no axes keeps its type. */
    borrowed *view = &call->views[call->view_count++];
    if (!bsw_borrow(view, result, "result", FOR_READING)) return NULL;
    if (view->place != ON_HOST || call->place != ON_HOST)
        return PyErr_Format(
            PyExc_TypeError,
            "an audit reads the numbers, so it runs on the CPU, outside jit and compile");
    bsw_verdict *verdict = NULL;
    PyThreadState *saved = PyEval_SaveThread();
    const bsw_status status = bsw_audit(audited(call->estimator->name), &view->array, &call->args,
                                        0, &verdict, &call->context);
    PyEval_RestoreThread(saved);
    PyObject *listed = bsw_succeeded(call, status) ? list_verdict(verdict) : NULL;
    bsw_verdict_free(verdict);
    return listed;
}

PyObject *bsw_python_audit(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                           PyObject *keywords) {
    (void)module;
    python_call call;
    if (!bsw_begin_call(&call, stack, positional)) return NULL;
    PyObject *listed = bsw_read_arguments(&call, stack + positional, keywords, REAL_ARRAYS)
                           ? judge(&call, stack[1])
                           : NULL;
    bsw_end_call(&call);
    return listed;
}
