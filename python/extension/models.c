#include "models.h"

#include "errors.h"
#include "label_list.h"
#include "model_call.h"
#include "model_files.h"

#include <errno.h>

static const char CAPSULE_NAME[] = "backsweep.model";

static void free_capsule(PyObject *capsule) {
    bsw_model_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* Takes over the model, which an interrupted call may have finished making. */
static PyObject *wrap_model(bsw_model *model, bool ok) {
    PyObject *capsule = ok ? PyCapsule_New(model, CAPSULE_NAME, free_capsule) : NULL;
    if (!capsule) bsw_model_free(model);
    return capsule;
}

int bsw_unwrap_model(PyObject *capsule, void *model) {
    const bsw_model *found = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    *(const bsw_model **)model = found;
    return found != NULL;
}

static bool borrow_rows(model_call *call, PyObject *arrays, bsw_model_args *args) {
    return BORROW_INPUT(call, arrays, *args, states) &&
           BORROW_INPUT(call, arrays, *args, actions) &&
           BORROW_INPUT(call, arrays, *args, offsets) &&
           BORROW_INPUT(call, arrays, *args, next_states) &&
           BORROW_INPUT(call, arrays, *args, probabilities) &&
           BORROW_INPUT(call, arrays, *args, rewards) &&
           BORROW_INPUT(call, arrays, *args, pair_rewards) &&
           BORROW_INPUT(call, arrays, *args, terminated);
}

PyObject *bsw_python_new_model(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *arrays, *state_labels, *action_labels, *show_progress;
    long long state_count, action_count;
    if (!PyArg_ParseTuple(arguments, "O!LLOOO", &PyDict_Type, &arrays, &state_count, &action_count,
                          &state_labels, &action_labels, &show_progress)) {
        return NULL;
    }
    bsw_model_args args = {
        .size = sizeof args, .state_count = state_count, .action_count = action_count};
    args.costs = PyDict_GetItemString(arrays, "costs") == Py_True;
    args.normalize = PyDict_GetItemString(arrays, "normalize") == Py_True;
    label_list states = {0}, actions = {0};
    bsw_model *model = NULL;

    model_call call;
    bsw_begin_model_call(&call, show_progress);
    bool ok = bsw_encode_labels(&states, state_labels, state_count) &&
              bsw_encode_labels(&actions, action_labels, action_count) &&
              borrow_rows(&call, arrays, &args);
    if (ok) {
        args.state_labels = states.labels;
        args.action_labels = actions.labels;
        bsw_release_gil(&call);
        ok = bsw_retake_gil(&call, bsw_model_new(&args, &model, &call.context));
    }
    bsw_end_model_call(&call);
    bsw_free_label_list(&states);
    bsw_free_label_list(&actions);
    return wrap_model(model, ok);
}

PyObject *bsw_python_read_model(PyObject *module, PyObject *arguments) {
    (void)module;
    model_source source;
    PyObject *show_progress;
    if (!PyArg_ParseTuple(arguments, "y#pszO", &source.bytes, &source.size, &source.is_path,
                          &source.decimal, &source.names, &show_progress))
        return NULL;
    model_call call;
    bsw_begin_model_call(&call, show_progress);
    file_work *work = bsw_begin_file_work(&call.context);
    if (!work) return NULL;
    bsw_model *model = NULL;
    bsw_release_gil(&call);
    const bool ok = bsw_retake_gil(&call, bsw_read_model_file(work, &source, &model));
    bsw_end_model_call(&call);
    return bsw_end_file_work(work, ok && !model ? Py_NewRef(Py_None) : wrap_model(model, ok));
}

PyObject *bsw_python_write_model(PyObject *module, PyObject *arguments) {
    (void)module;
    const bsw_model *model;
    const char *path;
    PyObject *show_progress;
    if (!PyArg_ParseTuple(arguments, "O&yO", bsw_unwrap_model, &model, &path, &show_progress))
        return NULL;
    model_call call;
    bsw_begin_model_call(&call, show_progress);
    file_work *work = bsw_begin_file_work(&call.context);
    if (!work) return NULL;
    bsw_release_gil(&call);
    const int error = bsw_write_model_file(work, model, path);
    const bool ok = bsw_retake_gil(&call, BSW_OK);
    bsw_end_model_call(&call);
    errno = error;
    if (ok && error) PyErr_SetFromErrno(PyExc_OSError);
    return bsw_end_file_work(work, ok && !error ? Py_NewRef(Py_None) : NULL);
}

static PyObject *bytes_of(const int64_t *numbers, int64_t count) {
    return PyBytes_FromStringAndSize((const char *)numbers, count * (Py_ssize_t)sizeof *numbers);
}

PyObject *bsw_python_describe_model(PyObject *module, PyObject *capsule) {
    (void)module;
    const bsw_model *model;
    if (!bsw_unwrap_model(capsule, &model)) return NULL;
    const bsw_model_info *info = bsw_model_describe(model);
    return Py_BuildValue("LNNNNNN", (long long)info->action_count,
                         PyBool_FromLong(info->has_actions), PyBool_FromLong(info->costs),
                         bytes_of(info->pair_offsets, info->state_count + 1),
                         bytes_of(info->pair_actions, info->pair_count),
                         bsw_decode_labels(info->state_labels, info->state_count),
                         bsw_decode_labels(info->action_labels, info->action_count));
}

PyObject *bsw_python_model_rows(PyObject *module, PyObject *capsule) {
    (void)module;
    const bsw_model *model;
    if (!bsw_unwrap_model(capsule, &model)) return NULL;
    const bsw_model_info *info = bsw_model_describe(model);
    PyObject *offset_bytes =
        PyByteArray_FromStringAndSize(NULL, (info->pair_count + 1) * (Py_ssize_t)sizeof(int64_t));
    if (!offset_bytes) return NULL;
    PyObject *row_bytes =
        PyByteArray_FromStringAndSize(NULL, info->row_count * (Py_ssize_t)sizeof(bsw_row));
    if (row_bytes) {
        int64_t *offsets = (int64_t *)PyByteArray_AsString(offset_bytes);
        bsw_row *rows = (bsw_row *)PyByteArray_AsString(row_bytes);
        offsets[0] = 0;
        for (int64_t pair = 0; pair < info->pair_count; pair++) {
            const int64_t at = offsets[pair];
            offsets[pair + 1] = at + bsw_model_rows(model, pair, rows + at, info->row_count - at);
        }
    }
    return Py_BuildValue("NN", offset_bytes, row_bytes);
}
