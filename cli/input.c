#include "input.h"

#include "datasets.h"

#include <stdlib.h>

bool read_file(bsw_text *text, const char *path, bsw_report *report) {
    report->source = strcmp(path, "-") == 0 ? "standard input" : path;
    return bsw_text_read(text, path, report);
}

static bool read_text(bsw_log *log, const options *given, bsw_value_use use, bsw_report *report) {
    if (!given->rewards) {
        bool is_text = read_file(&log->text, given->input, report);
        return !refer_to_python(given, use, log->text.content, report) && is_text;
    }
    report->source = "--rewards";
    log->steps.is_list = true;
    return bsw_text_add(&log->text, bsw_span_of(given->rewards), report) &&
           bsw_text_finish(&log->text, report);
}

bool read_input(input *in, const options *given, bsw_value_use use, bsw_report *report) {
    *in = (input){.context = {.size = sizeof in->context,
                              .message = report->error,
                              .message_size = sizeof report->error}};
    bsw_log *log = &in->log;
    in->choices = given->choices;
    in->choices.values = use;
    if (!read_text(log, given, use, report) ||
        !bsw_log_read(log, &in->choices, given->decimal, report))
        return false;
    if (log->order.count == 0) bsw_note(report, "the log has a header but no rows");
    in->args =
        bsw_step_arguments(&log->steps, &log->order, given->gamma, &in->length, &in->offset_count);
    return true;
}

void drop_numbers(input *in) {
    bsw_steps *steps = &in->log.steps;
    free(steps->rewards);
    free(steps->values);
    free(steps->next_values);
    steps->rewards = steps->values = steps->next_values = NULL;
}

void free_input(input *in) {
    drop_numbers(in);
    bsw_log_free(&in->log);
}
