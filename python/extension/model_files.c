#include "model_files.h"

#include "messages.h"
#include "models.h"

#include "files/formats.h"
#include "files/model_file.h"

struct file_work {
    inbox box;
};

static bool may_go_on(void *data, double done) {
    const bsw_context *context = ((inbox *)data)->context;
    return context->progress(context->progress_data, done) == 0;
}

file_work *bsw_begin_file_work(bsw_context *context) {
    file_work *work = PyMem_Malloc(sizeof *work);
    if (!work) return (file_work *)PyErr_NoMemory();
    bsw_open_inbox(&work->box);
    work->box.report.progress = may_go_on;
    work->box.context = context;
    return work;
}

PyObject *bsw_end_file_work(file_work *work, PyObject *result) {
    PyObject *answer = bsw_answer(&work->box, result);
    PyMem_Free(work);
    return answer;
}

bsw_status bsw_read_model_file(file_work *work, const model_source *source, bsw_model **model) {
    bsw_report *report = &work->box.report;
    const bsw_text_options options = {.decimal = *source->decimal, .names = source->names};
    const bsw_span bytes = {source->bytes, (size_t)source->size};
    bsw_text text = {.content = bytes};
    bsw_model_file file = {0};
    const bool is_read = (source->is_path ? bsw_text_read(&text, source->bytes, report)
                                          : bsw_text_add(&text, bytes, report)) &&
                         bsw_finish_model_text(&text, report) &&
                         bsw_model_file_read(&file, &text, &options, report);
    bsw_text_free(&text);
    const bsw_status status =
        is_read ? bsw_model_from_file(&file, model, work->box.context, report) : BSW_OK;
    bsw_model_file_free(&file);
    return status == BSW_BAD_VALUE ? BSW_OK : status;
}

int bsw_write_model_file(file_work *work, const bsw_model *model, const char *path) {
    int error;
    bsw_warn_of_name(path, &work->box.report);
    (void)bsw_model_file_write(model, path, &error, &work->box.report);
    return error;
}

PyObject *bsw_python_model_columns(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *names;
    if (!PyArg_ParseTuple(arguments, "y", &names)) return NULL;
    inbox box;
    bsw_open_inbox(&box);
    size_t columns[BSW_FIELD_COUNT];
    bool costs;
    if (!bsw_model_columns(names, columns, &costs, &box.report))
        return bsw_answer(&box, Py_NewRef(Py_None));
    Py_ssize_t at[BSW_FIELD_COUNT];
    for (bsw_field field = 0; field < BSW_FIELD_COUNT; field++)
        at[field] = columns[field] == BSW_NO_COLUMN ? -1 : (Py_ssize_t)columns[field];
    return bsw_answer(
        &box, Py_BuildValue("{snsnsnsnsnsn}", "state", at[BSW_FIELD_STATE], "action",
                            at[BSW_FIELD_ACTION], "next_state", at[BSW_FIELD_NEXT_STATE],
                            "probability", at[BSW_FIELD_PROBABILITY], costs ? "cost" : "reward",
                            at[BSW_FIELD_REWARD], "terminated", at[BSW_FIELD_TERMINATED]));
}
