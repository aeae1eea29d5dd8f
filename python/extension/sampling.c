#include "sampling.h"

#include "label_list.h"
#include "model_call.h"
#include "models.h"

#include <backsweep/sampling.h>

#include <stdlib.h>
#include <string.h>

/* On C's heap, because it grows while the GIL is released. */
typedef struct {
    char *bytes;
    size_t size, capacity;
    bool out_of_memory;
} step_log;

static int append_steps(void *data, const bsw_step *steps, int64_t count) {
    step_log *log = data;
    const size_t added = (size_t)count * sizeof *steps;
    if (log->size + added >= log->capacity) {
        const size_t capacity = 2 * (log->size + added) + 1;
        char *bytes = realloc(log->bytes, capacity);
        log->out_of_memory = !bytes;
        if (!bytes) return 1;
        log->bytes = bytes;
        log->capacity = capacity;
    }
    memcpy(log->bytes + log->size, steps, added);
    log->size += added;
    return 0;
}

PyObject *bsw_python_simulate(PyObject *module, PyObject *arguments) {
    (void)module;
    step_log log = {0};
    bsw_simulate_args args = {.size = sizeof args};
    bsw_simulate_results results = {.size = sizeof results};
    PyObject *policy_arrays, *inputs, *outputs, *show_progress;
    long long runs;
    unsigned long long seed;
    int keeps_log;
    if (!PyArg_ParseTuple(arguments, "O&OLKpO!O!O", bsw_unwrap_model, &args.model, &policy_arrays,
                          &runs, &seed, &keeps_log, &PyDict_Type, &inputs, &PyDict_Type, &outputs,
                          &show_progress)) {
        return NULL;
    }
    bsw_policy policy;
    if (policy_arrays != Py_None) args.policy = &policy;
    args.runs = runs;
    args.seed = seed;
    if (keeps_log) {
        args.record = append_steps;
        args.record_data = &log;
    }

    model_call call;
    bsw_begin_model_call(&call, show_progress);
    bool ok = (!args.policy || bsw_borrow_policy(&call, policy_arrays, &policy)) &&
              BORROW_INPUT(&call, inputs, args, gamma) && BORROW_INPUT(&call, inputs, args, tol) &&
              BORROW_INPUT(&call, inputs, args, start) &&
              BORROW_INPUT(&call, inputs, args, max_steps) &&
              BORROW_INPUT(&call, inputs, args, horizon) &&
              BORROW_OUTPUT(&call, outputs, results, means) &&
              BORROW_OUTPUT(&call, outputs, results, standard_errors) &&
              BORROW_OUTPUT(&call, outputs, results, returns);
    if (ok) {
        bsw_release_gil(&call);
        ok = bsw_retake_gil(&call, bsw_simulate(&args, &results, &call.context));
    }
    bsw_end_model_call(&call);
    if (log.out_of_memory) PyErr_SetString(PyExc_MemoryError, "the log does not fit in memory");
    PyObject *steps = ok ? PyByteArray_FromStringAndSize(log.bytes, (Py_ssize_t)log.size) : NULL;
    free(log.bytes);
    if (!steps) return NULL;
    return Py_BuildValue("LLdN", (long long)results.cut_off, (long long)results.cut_runs,
                         results.bias_bound, steps);
}

static bool borrow_steps(model_call *call, PyObject *inputs, bsw_args *steps) {
    return BORROW_INPUT(call, inputs, *steps, rewards) &&
           BORROW_INPUT(call, inputs, *steps, gamma) && BORROW_INPUT(call, inputs, *steps, axis) &&
           BORROW_INPUT(call, inputs, *steps, offsets) &&
           BORROW_INPUT(call, inputs, *steps, terminated) &&
           BORROW_INPUT(call, inputs, *steps, truncated) &&
           BORROW_INPUT(call, inputs, *steps, mask);
}

PyObject *bsw_python_learn(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *labels, *inputs, *outputs, *show_progress;
    long long method, state_count, action_count;
    if (!PyArg_ParseTuple(arguments, "LLLOO!O!O", &method, &state_count, &action_count, &labels,
                          &PyDict_Type, &inputs, &PyDict_Type, &outputs, &show_progress)) {
        return NULL;
    }
    bsw_args steps = {.size = sizeof steps};
    bsw_learn_args args = {.size = sizeof args,
                           .steps = &steps,
                           .method = method,
                           .state_count = state_count,
                           .action_count = action_count};
    bsw_learn_results results = {.size = sizeof results};
    label_list states = {0};

    model_call call;
    bsw_begin_model_call(&call, show_progress);
    bool ok =
        bsw_encode_labels(&states, labels, state_count) && borrow_steps(&call, inputs, &steps) &&
        BORROW_INPUT(&call, inputs, args, states) && BORROW_INPUT(&call, inputs, args, actions) &&
        BORROW_INPUT(&call, inputs, args, next_states) &&
        BORROW_OUTPUT(&call, outputs, results, values) &&
        BORROW_OUTPUT(&call, outputs, results, visits) &&
        BORROW_OUTPUT(&call, outputs, results, pair_visits) &&
        BORROW_OUTPUT(&call, outputs, results, q) && BORROW_OUTPUT(&call, outputs, results, policy);
    if (ok) {
        args.state_labels = states.labels;
        bsw_release_gil(&call);
        ok = bsw_retake_gil(&call, bsw_learn(&args, &results, &call.context));
    }
    bsw_end_model_call(&call);
    bsw_free_label_list(&states);
    if (!ok) return NULL;
    return Py_BuildValue("LL", (long long)results.borrowed, (long long)results.left_out);
}
