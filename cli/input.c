#include "input.h"

#include "handover.h"

#include "core/os/files.h"
#include "files/formats.h"

#include <stdlib.h>

bool read_bytes(bsw_text *text, const char *path, bsw_report *report) {
    report->source = strcmp(path, "-") == 0 ? "standard input" : path;
    return bsw_text_read(text, path, report);
}

bool read_file(bsw_text *text, const char *path, bsw_report *report) {
    return read_bytes(text, path, report) && bsw_finish_delimited(text, report);
}

static bool read_text(input *in, const options *given, bsw_report *report) {
    bsw_text *text = &in->log.text;
    if (given->rewards) {
        report->source = "--rewards";
        in->log.steps.is_list = true;
        return bsw_text_add(text, bsw_span_of(given->rewards), report) &&
               bsw_text_finish(text, report);
    }
    const bsw_file_kind kind =
        strcmp(given->input, "-") == 0 ? BSW_DEVICE_OR_PIPE : bsw_kind_of_file(given->input);
    if (given->input_count > 1)
        return BSW_FAIL_AS(report, "other_format", "this log is in several files");
    report->source = given->input;
    if (kind == BSW_FOLDER)
        return BSW_FAIL_AS(report, "other_format", "this is not delimited text but a directory");
    if (kind != BSW_ORDINARY_FILE) in->piped = text;
    return read_file(text, given->input, report) &&
           (!given->time_format || BSW_FAIL_AS(report, "dates", "--time-format is for dates"));
}

static bool read_log(input *in, const bsw_text_options *text, bsw_report *report) {
    bsw_log *log = &in->log;
    if (!bsw_log_open(log, text, report) || !bsw_log_read(log, report)) return false;
    if (log->order.count == 0) bsw_note(report, "the log has a header but no rows");
    in->args = bsw_step_arguments(&log->steps, &log->order, &in->length, &in->offset_count);
    in->context = bsw_context_for(report);
    return true;
}

bool read_own_input(input *in, const options *given, bsw_report *report) {
    *in = (input){.log.steps.choices = given->choices};
    return read_text(in, given, report) && read_log(in, &given->text, report);
}

bool read_input(input *in, const options *given, bsw_value_use use, bsw_report *report) {
    options wanted = *given;
    wanted.choices.values = use;
    if (read_own_input(in, &wanted, report)) return true;
    bsw_text copy = {0};
    bool ok = is_for_package(report) && copy_from_package(&wanted, in->piped, &copy, report);
    free_input(in);
    *in = (input){.log = {.text = copy, .is_copy = true, .steps.choices = wanted.choices}};
    if (ok) report->error = (bsw_message){0};
    return ok && read_log(in, &(bsw_text_options){.decimal = '.'}, report);
}

void drop_numbers(input *in) {
    bsw_steps *steps = &in->log.steps;
    free(steps->rewards);
    free(steps->values);
    free(steps->next_values);
    steps->rewards = steps->values = steps->next_values = NULL;
}

void free_input(input *in) { bsw_log_free(&in->log); }
