#include "model_reading.h"

#include "messages.h"

#include "files/formats.h"
#include "files/model_file.h"

struct file_reading {
    const char *path;
    bsw_text_options options;
    inbox box;
};

file_reading *bsw_begin_reading(const char *path, const char *names) {
    file_reading *reading = PyMem_Malloc(sizeof *reading);
    if (!reading) return (file_reading *)PyErr_NoMemory();
    *reading = (file_reading){.path = path, .options.names = names};
    bsw_open_inbox(&reading->box);
    return reading;
}

PyObject *bsw_end_reading(file_reading *reading, PyObject *result) {
    PyObject *answer = bsw_answer(&reading->box, result);
    PyMem_Free(reading);
    return answer;
}

static bool may_go_on(void *data, double done) {
    const bsw_context *context = ((inbox *)data)->context;
    return context->progress(context->progress_data, done) == 0;
}

bsw_status bsw_read_model_file(file_reading *reading, bsw_model **model, bsw_context *context) {
    inbox *box = &reading->box;
    bsw_report *report = &box->report;
    report->progress = may_go_on;
    box->context = context;
    bsw_text text = {0};
    bsw_model_file file = {0};
    const bool is_read = bsw_text_read(&text, reading->path, report) &&
                         bsw_finish_delimited(&text, report) &&
                         bsw_model_file_read(&file, &text, &reading->options, report);
    bsw_text_free(&text);
    const bsw_status status = is_read ? bsw_model_from_file(&file, model, context, report) : BSW_OK;
    bsw_model_file_free(&file);
    return status == BSW_BAD_VALUE ? BSW_OK : status;
}
