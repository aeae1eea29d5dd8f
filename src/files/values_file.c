#include "values_file.h"

#include "fields.h"

#include <math.h>
#include <stdlib.h>

typedef struct loader {
    double *values; /* NaN until read */
    const bsw_model_file *model;
    bsw_fields fields;
} loader;

static bool load_row(void *context) {
    loader *l = context;
    bsw_fields *f = &l->fields;
    uint32_t state;
    if (!bsw_field_code(f, BSW_FIELD_STATE, &l->model->states, &state)) return false;
    if (isnan(l->values[state])) return bsw_field_number(f, BSW_FIELD_VALUE, &l->values[state]);
    return bsw_blame_field(f, BSW_FIELD_STATE,
                           bsw_has_field(f, BSW_FIELD_STEP)
                               ? "already has a value; those of a finite horizon cannot be checked"
                               : "already has a value");
}

static bool check_complete(const loader *l, bsw_report *report) {
    const bsw_labels *states = &l->model->states;
    uint32_t missing = 0, first = 0;
    for (uint32_t state = 0; state < states->count; state++) {
        if (!isnan(l->values[state])) continue;
        l->values[state] = 0;
        if (state < l->model->states_with_rows && missing++ == 0) first = state;
    }
    if (missing == 0) return true;
    char more[64] = "";
    if (missing > 1) bsw_append(more, sizeof more, " (%u states have none)", missing);
    return BSW_FAIL(report, "state '%s' has no value%s",
                    bsw_show(bsw_label_name(states, first)).text, more);
}

bool bsw_values_file_read(double **values, const bsw_text *text, const bsw_model_file *model,
                          char decimal, bsw_report *report) {
    static const bsw_format format = {.description = "values have the columns state,value",
                                      .needed = 1 << BSW_FIELD_STATE | 1 << BSW_FIELD_VALUE,
                                      .optional = 1 << BSW_FIELD_STEP,
                                      .ignored = 1 << BSW_FIELD_ACTION};
    loader l = {.values = *values = calloc(model->states.count, sizeof **values), .model = model};
    if (!l.values) return BSW_OUT_OF_MEMORY(report);
    for (uint32_t state = 0; state < model->states.count; state++)
        l.values[state] = NAN;
    bool ok = bsw_fields_open(&l.fields, text, &format, &(bsw_text_options){.decimal = decimal},
                              report) &&
              bsw_fields_read(&l.fields, load_row, &l) && check_complete(&l, report);
    bsw_fields_close(&l.fields);
    return ok;
}
