#include "messages.h"

#include "errors.h"

#include <stdlib.h>

static void keep(void *context, const bsw_message *message) {
    inbox *box = context;
    bsw_message *kept = realloc(box->kept, (box->count + 1) * sizeof *kept);
    box->lost |= !kept;
    if (!kept) return;
    box->kept = kept;
    kept[box->count++] = *message;
}

void bsw_open_inbox(inbox *box) { *box = (inbox){.report = {.tell = keep, .context = box}}; }

static PyObject *record_of(const bsw_message *message) {
    static const char *const severities[] = {"note", "warning", "error"};
    static const char *const forms[] = {[BSW_OPTION_ITSELF] = "itself",
                                        [BSW_OPTION_TO_FILL] = "to_fill",
                                        [BSW_OPTION_SET] = "set",
                                        [BSW_OPTION_SWITCHED] = "switched"};
    PyObject *options = PyList_New((Py_ssize_t)message->option_count);
    for (size_t i = 0; options && i < message->option_count; i++) {
        const bsw_option *o = &message->options[i];
        PyObject *option = Py_BuildValue("sNN", forms[o->form], bsw_decode_message(o->name),
                                         bsw_decode_message(o->value));
        if (!option || PyList_SetItem(options, (Py_ssize_t)i, option)) Py_CLEAR(options);
    }
    const bsw_about *about = &message->about;
    return Py_BuildValue("sznnnNN", severities[about->severity], about->code,
                         (Py_ssize_t)about->line, (Py_ssize_t)about->row - 1,
                         (Py_ssize_t)about->column - 1, bsw_decode_message(message->text), options);
}

PyObject *bsw_answer(inbox *box, PyObject *result) {
    bsw_message *error = &box->report.error;
    error->about.severity = BSW_ERROR; /* the library's own messages are only text */
    if (error->text[0]) keep(box, error);
    if (result && (box->lost || bsw_failed_as(&box->report, "no_memory"))) {
        Py_CLEAR(result);
        PyErr_NoMemory();
    }
    PyObject *records = result ? PyList_New((Py_ssize_t)box->count) : NULL;
    for (size_t i = 0; records && i < box->count; i++) {
        PyObject *record = record_of(&box->kept[i]);
        if (!record || PyList_SetItem(records, (Py_ssize_t)i, record)) Py_CLEAR(records);
    }
    free(box->kept);
    return result ? Py_BuildValue("NN", result, records) : NULL;
}
