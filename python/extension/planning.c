#include "planning.h"

#include "errors.h"
#include "model_call.h"
#include "models.h"

typedef bsw_status planner(const bsw_mdp_args *, bsw_mdp_results *, const bsw_context *);

static PyObject *run_planner(planner *plan, PyObject *arguments) {
    bsw_mdp_args args = {.size = sizeof args};
    bsw_mdp_results results = {.size = sizeof results};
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
    if (plan != bsw_check) call.bound = &results.error_bound;
    bool ok = (!args.policy || bsw_borrow_policy(&call, policy_arrays, &policy)) &&
              BORROW_INPUT(&call, inputs, args, gamma) && BORROW_INPUT(&call, inputs, args, tol) &&
              BORROW_INPUT(&call, inputs, args, rtol) &&
              BORROW_INPUT(&call, inputs, args, horizon) &&
              BORROW_INPUT(&call, inputs, args, values) &&
              BORROW_INPUT(&call, inputs, args, terminal_values) &&
              BORROW_OUTPUT(&call, outputs, results, values) &&
              BORROW_OUTPUT(&call, outputs, results, q) &&
              BORROW_OUTPUT(&call, outputs, results, policy) &&
              BORROW_OUTPUT(&call, outputs, results, lookahead) &&
              BORROW_OUTPUT(&call, outputs, results, gaps);
    if (ok) {
        bsw_release_gil(&call);
        ok = bsw_retake_gil(&call, plan(&args, &results, &call.context));
    }
    bsw_end_model_call(&call);
    if (!ok) return NULL;
    return Py_BuildValue("dNN", results.error_bound, PyBool_FromLong(results.consistent),
                         bsw_decode_message(call.message));
}

PyObject *bsw_python_check(PyObject *module, PyObject *arguments) {
    (void)module;
    return run_planner(bsw_check, arguments);
}

PyObject *bsw_python_evaluate(PyObject *module, PyObject *arguments) {
    (void)module;
    return run_planner(bsw_evaluate, arguments);
}

PyObject *bsw_python_solve(PyObject *module, PyObject *arguments) {
    (void)module;
    return run_planner(bsw_solve, arguments);
}
