/* One call of any estimator: borrow the arguments, find or make the outputs, run. */
#include "run.h"

#include "outputs.h"
#include "torch.h"

/* Below this many elements, a call is over before another thread could use the GIL. */
enum { WORTH_RELEASING_GIL = 1 << 14 };

static PyThreadState *release_gil_if_large(const python_call *call) {
    const bsw_args *args = &call->args;
    const bsw_array *work = args->at.type      ? &args->at
                            : args->index.type ? &args->index
                            : args->next_probs.type
                                ? &args->next_probs
                                : argument_in(args, lead_of(call->estimator->signature));
    const bool large = work->ndim <= BSW_MAX_AXES && element_count(work) >= WORTH_RELEASING_GIL;
    return large ? PyEval_SaveThread() : NULL;
}

static void retake_gil(PyThreadState *saved) {
    if (saved) PyEval_RestoreThread(saved);
}

static bool count_if_needed(python_call *call) {
    if (!bsw_needs_count(call)) return true;
    PyThreadState *saved = release_gil_if_large(call);
    const bsw_status status =
        bsw_estimators[call->estimator->id].count(&call->args, &call->counted, &call->context);
    retake_gil(saved);
    return bsw_succeeded(call, status);
}

static bool launch(python_call *call) {
    PyThreadState *saved = release_gil_if_large(call);
    const bsw_status status =
        bsw_enter(call->estimator, &call->args, call->outputs, &call->context);
    retake_gil(saved);
    return bsw_succeeded(call, status);
}

static bool find_stream(python_call *call) {
    if (is_plain_tensor(call->owner)) return bsw_torch_stream(call->place, &call->context.stream);
    PyObject *address = PyObject_CallFunctionObjArgs(bsw_python.current_stream, call->owner, NULL);
    if (!address) return false;
    call->context.stream = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    return !PyErr_Occurred();
}

/* Scratch goes back to its pool as soon as the kernels are queued: the pool hands it out again only
 * to later work on the same stream. */
static bool launch_with_scratch(python_call *call, size_t size) {
    call->context.scratch_size = size;
    DLManagedTensorVersioned *managed =
        is_plain_tensor(call->owner) ? bsw_torch_scratch(call->place, size) : NULL;
    if (managed) {
        call->context.scratch = (char *)managed->dl_tensor.data + managed->dl_tensor.byte_offset;
        const bool launched = launch(call);
        managed->deleter(managed);
        return launched;
    }
    PyObject *room =
        PyObject_CallFunction(bsw_python.allocate_scratch, "On", call->owner, (Py_ssize_t)size);
    const bsw_array *view = room ? bsw_borrow_output(call, room, "scratch") : NULL;
    if (view) call->context.scratch = (void *)view->data;
    const bool launched = view && launch(call);
    Py_XDECREF(room);
    return launched;
}

static bool borrow_outputs(python_call *call) {
    for (int index = 0; index < call->estimator->signature->output_count; index++) {
        call->outputs[index] = bsw_borrow_output(call, call->results[index], "out");
        if (!call->outputs[index]) return false;
    }
    return true;
}

static bool compute(python_call *call) {
    if (!borrow_outputs(call)) return false;
    if (call->context.device == BSW_CPU) return launch(call);
    size_t scratch_size = 0;
    if (!bsw_find_scratch_size(call, &scratch_size) || !find_stream(call)) return false;
    return scratch_size ? launch_with_scratch(call, scratch_size) : launch(call);
}

static PyObject *run_here(python_call *call, PyObject *out) {
    const bool is_callers = out != Py_None;
    const bool ready =
        is_callers ? bsw_take_outputs(call, out) : count_if_needed(call) && bsw_make_outputs(call);
    return ready && compute(call) ? bsw_deliver_outputs(call, is_callers) : NULL;
}

static PyObject *run_in_framework(PyObject *const *stack, PyObject *keywords) {
    PyObject *arguments = PyDict_New();
    for (Py_ssize_t at = 0; arguments && at < PyTuple_Size(keywords); at++) {
        PyObject *value = stack[2 + at];
        if (value != Py_None && PyDict_SetItem(arguments, PyTuple_GetItem(keywords, at), value)) {
            Py_CLEAR(arguments);
        }
    }
    return PyObject_CallFunction(bsw_python.run_in_framework, "OON", stack[0], stack[1], arguments);
}

static PyObject *run_anywhere(python_call *call, PyObject *const *stack, PyObject *keywords) {
    PyObject *out = stack[1];
    if (call->place == IN_FRAMEWORK) return run_in_framework(stack, keywords);
    if (call->place == ON_HOST || bsw_built_for(BSW_CUDA)) return run_here(call, out);
    /* The framework copies the arrays to the host. Their devices must agree as in any build. */
    if (out != Py_None && !(bsw_take_outputs(call, out) && borrow_outputs(call))) return NULL;
    return run_in_framework(stack, keywords);
}

PyObject *bsw_run_estimator(PyObject *module, PyObject *const *stack, Py_ssize_t positional,
                            PyObject *keywords) {
    (void)module;
    python_call call;
    if (!bsw_begin_call(&call, stack, positional)) return NULL;
    PyObject *result = NULL;
    if (bsw_read_arguments(&call, stack + positional, keywords, REAL_ARRAYS))
        result = run_anywhere(&call, stack, keywords);
    bsw_end_call(&call);
    return result;
}
