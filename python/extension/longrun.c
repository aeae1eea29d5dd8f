#include "longrun.h"

#include "model_call.h"
#include "models.h"

#include <backsweep/longrun.h>

typedef bsw_status longrun_call(const bsw_longrun_args *, bsw_longrun_results *,
                                const bsw_context *);

static PyObject *run(longrun_call *function, PyObject *arguments) {
    bsw_longrun_args args = {.size = sizeof args};
    bsw_longrun_results results = {.size = sizeof results};
    PyObject *policy_arrays, *inputs, *outputs, *show_progress;
    if (!PyArg_ParseTuple(arguments, "O&OO!O!O", bsw_unwrap_model, &args.model, &policy_arrays,
                          &PyDict_Type, &inputs, &PyDict_Type, &outputs, &show_progress)) {
        return NULL;
    }
    bsw_policy policy;
    if (policy_arrays != Py_None) args.policy = &policy;
    args.minimize = PyDict_GetItemString(inputs, "minimize") == Py_True;

    model_call call;
    bsw_begin_model_call(&call, show_progress);
    if (function == bsw_average) call.bound = &results.error_bound;
    bool ok = (!args.policy || bsw_borrow_policy(&call, policy_arrays, &policy)) &&
              BORROW_INPUT(&call, inputs, args, tol) && BORROW_INPUT(&call, inputs, args, gamma) &&
              BORROW_INPUT(&call, inputs, args, start) &&
              BORROW_OUTPUT(&call, outputs, results, gains) &&
              BORROW_OUTPUT(&call, outputs, results, bias) &&
              BORROW_OUTPUT(&call, outputs, results, policy) &&
              BORROW_OUTPUT(&call, outputs, results, visits);
    if (ok) {
        bsw_release_gil(&call);
        ok = bsw_retake_gil(&call, function(&args, &results, &call.context));
    }
    bsw_end_model_call(&call);
    return ok ? PyFloat_FromDouble(results.error_bound) : NULL;
}

PyObject *bsw_python_average(PyObject *module, PyObject *arguments) {
    (void)module;
    return run(bsw_average, arguments);
}

PyObject *bsw_python_occupancy(PyObject *module, PyObject *arguments) {
    (void)module;
    return run(bsw_occupancy, arguments);
}

PyObject *bsw_python_stationary(PyObject *module, PyObject *arguments) {
    (void)module;
    return run(bsw_stationary, arguments);
}
