#include "tables.h"

#include "files/policy_file.h"
#include "files/values_file.h"
#include "text/writer.h"

#include <math.h>

static bool put_values(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const bsw_model_file *model = context;
    require(bsw_put_header(writer, "state value"));
    for (uint32_t state = 0; state < model->states.count; state++) {
        bsw_put_label(writer, bsw_label_name(&model->states, state));
        bsw_put_number(writer, state);
        require(bsw_end_row(writer, NULL));
    }
    return true;
}

static void check_labels_read_back(const bsw_model_file *model, bsw_report *report) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    int error;
    require(file &&
            bsw_write_table(file, &model->dialect, false, put_values, model, &error, report));
    require(fclose(file) == 0);
    bsw_text text = {0};
    double *values = NULL;
    require(bsw_text_add(&text, (bsw_span){bytes, size}, report) &&
            bsw_text_finish(&text, report) &&
            bsw_values_file_read(&values, &text, model, 0, report));
    for (uint32_t state = 0; state < model->states.count; state++)
        require(values[state] == state);
    free(values);
    bsw_text_free(&text);
    free(bytes);
}

void fuzz_tables(const bsw_text *text, char decimal, bsw_report *report) {
    bsw_model_file model;
    if (bsw_model_file_read(&model, text, &(bsw_text_options){.decimal = decimal}, report)) {
        for (int64_t i = 0; i < model.count; i++)
            require(model.state[i] < model.states_with_rows &&
                    model.next_state[i] < model.states.count && model.probability[i] >= 0 &&
                    isfinite(model.reward[i]));
        check_labels_read_back(&model, report);
        /* Other columns are passed over, so the same text may be a policy and values too. */
        bsw_policy_file policy;
        double *values;
        require(bsw_policy_file_read(&policy, text, &model, decimal, report) ||
                report->error.text[0]);
        report->error.text[0] = '\0';
        require(bsw_values_file_read(&values, text, &model, decimal, report) ||
                report->error.text[0]);
        bsw_policy_file_free(&policy);
        free(values);
    } else {
        require(report->error.text[0] != '\0');
    }
    bsw_model_file_free(&model);
}
