#include "audit.h"

#include "call.h"

#include <backsweep/audit.h>

static PyObject *list_terms(const bsw_term *terms, int count) {
    PyObject *weights = PyDict_New();
    for (int index = 0; weights && index < count; index++) {
        PyObject *weight = PyFloat_FromDouble(terms[index].weight);
        if (!weight || PyDict_SetItemString(weights, terms[index].name, weight)) Py_CLEAR(weights);
        Py_XDECREF(weight);
    }
    return weights;
}

static PyObject *list_formulas(const bsw_finding *finding) {
    PyObject *formulas = PyTuple_New(finding->formula_count);
    for (int index = 0; formulas && index < finding->formula_count; index++) {
        const bsw_recurrence *f = finding->formulas[index];
        PyObject *formula = Py_BuildValue("sNN", f->where, list_terms(f->yours, f->yours_count),
                                          list_terms(f->right, f->right_count));
        if (!formula || PyTuple_SetItem(formulas, index, formula)) Py_CLEAR(formulas);
    }
    return formulas;
}

static PyObject *describe(const bsw_finding *f) {
    return Py_BuildValue(
        "{ss ss ss ss sL sL sd sd sd sd sN sN si sN}", "kind", f->kind, "message", f->message,
        "cause", f->cause, "fix", f->fix, "first_step", (long long)f->first_step, "first_index",
        (long long)f->first_index, "got", f->got, "right", f->right, "share", f->share, "used",
        f->used, "is_note", PyBool_FromLong(f->is_note), "is_ambiguous",
        PyBool_FromLong(f->is_ambiguous), "output", (int)f->output, "formulas", list_formulas(f));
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

/* `given` is the first output and the second. Either may be None. */
static PyObject *judge(python_call *call, PyObject *const *given) {
    const bsw_array *results[2] = {NULL, NULL};
    bool is_on_host = call->place == ON_HOST;
    for (int output = 0; output < 2; output++) {
        if (given[output] == Py_None) continue;
        /* Borrowed apart from the arguments, so that an array of no axes keeps its type. */
        borrowed *view = &call->views[call->view_count++];
        if (!bsw_borrow(view, given[output], "result", FOR_READING)) return NULL;
        is_on_host &= view->place == ON_HOST;
        results[output] = &view->array;
    }
    if (!is_on_host)
        return PyErr_Format(
            PyExc_TypeError,
            "an audit reads the numbers, so it runs on the CPU, outside jit and compile");
    bsw_verdict *verdict = NULL;
    PyThreadState *saved = PyEval_SaveThread();
    const bsw_estimator which = (bsw_estimator)call->estimator->id;
    const bsw_status status =
        results[1] ? bsw_audit_pair(which, results[0], results[1], &call->args, 0, &verdict,
                                    &call->context)
                   : bsw_audit(which, results[0], &call->args, 0, &verdict, &call->context);
    PyEval_RestoreThread(saved);
    PyObject *listed = bsw_succeeded(call, status) ? list_verdict(verdict) : NULL;
    bsw_verdict_free(verdict);
    return listed;
}

PyObject *bsw_python_audit(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                           PyObject *keywords) {
    (void)module;
    python_call call;
    if (positional != 3)
        return PyErr_Format(PyExc_TypeError, "expected an estimator's name and two results");
    if (!bsw_begin_call(&call, stack, positional - 1)) return NULL;
    PyObject *listed = bsw_read_arguments(&call, stack + positional, keywords, REAL_ARRAYS)
                           ? judge(&call, stack + 1)
                           : NULL;
    bsw_end_call(&call);
    return listed;
}
