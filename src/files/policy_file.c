#include "policy_file.h"

#include "fields.h"

#include <stdlib.h>

typedef struct loader {
    bsw_policy_file *policy;
    const bsw_model_file *model;
    bsw_fields fields;
    size_t capacity;
} loader;

static bool grow(loader *l) {
    bsw_policy_file *p = l->policy;
    size_t count = l->capacity += l->capacity / 4 + 1024;
    bool ok = true;
    p->state = bsw_resized(p->state, count, sizeof *p->state, &ok);
    p->action = bsw_resized(p->action, count, sizeof *p->action, &ok);
    p->line = bsw_resized(p->line, count, sizeof *p->line, &ok);
    if (bsw_has_field(&l->fields, BSW_FIELD_STEP))
        p->step = bsw_resized(p->step, count, sizeof *p->step, &ok);
    if (bsw_has_field(&l->fields, BSW_FIELD_PROBABILITY))
        p->probability = bsw_resized(p->probability, count, sizeof *p->probability, &ok);
    return ok || BSW_OUT_OF_MEMORY(l->fields.report);
}

static bool load_row(void *context) {
    loader *l = context;
    bsw_fields *f = &l->fields;
    bsw_policy_file *p = l->policy;
    size_t i = (size_t)p->count;
    uint32_t state, action = 0;
    if (!bsw_field_code(f, BSW_FIELD_STATE, &l->model->states, &state)) return false;
    if (state >= l->model->states_with_rows) return true; /* there is nothing to choose */
    bsw_span label;
    if (!bsw_field_label(f, BSW_FIELD_ACTION, &label)) return false;
    /* The library knows which states need no action. */
    const bool is_blank = label.size == 0 && l->model->has_actions;
    if ((i == l->capacity && !grow(l)) ||
        (!is_blank && !bsw_field_code(f, BSW_FIELD_ACTION, &l->model->actions, &action)) ||
        (p->step && !bsw_field_step(f, &p->step[i])) ||
        (p->probability && !is_blank &&
         !bsw_field_number(f, BSW_FIELD_PROBABILITY, &p->probability[i])))
        return false;
    p->state[i] = state;
    p->action[i] = is_blank ? -1 : (int64_t)action;
    if (p->probability && is_blank) p->probability[i] = 1;
    p->line[i] = (int64_t)f->row.line;
    p->count++;
    return true;
}

bool bsw_policy_file_read(bsw_policy_file *p, const bsw_text *text, const bsw_model_file *model,
                          char decimal, bsw_report *report) {
    static const bsw_format format = {
        .description = "a policy has the columns [step,]state,action[,probability]",
        .needed = 1 << BSW_FIELD_STATE | 1 << BSW_FIELD_ACTION,
        .optional = 1 << BSW_FIELD_STEP | 1 << BSW_FIELD_PROBABILITY,
        .ignored = 1 << BSW_FIELD_VALUE};
    *p = (bsw_policy_file){0};
    loader l = {.policy = p, .model = model};
    bool ok = bsw_fields_open(&l.fields, text, &format, &(bsw_text_options){.decimal = decimal},
                              report) &&
              grow(&l) && bsw_fields_read(&l.fields, load_row, &l);
    bsw_fields_close(&l.fields);
    p->policy = (bsw_policy){.size = sizeof p->policy,
                             .states = bsw_column(p->state, BSW_INT64, &p->count),
                             .actions = bsw_column(p->action, BSW_INT64, &p->count),
                             .probabilities = bsw_column(p->probability, BSW_FLOAT64, &p->count),
                             .steps = bsw_column(p->step, BSW_INT64, &p->count),
                             .lines = bsw_column(p->line, BSW_INT64, &p->count)};
    return ok;
}

void bsw_policy_file_free(bsw_policy_file *p) {
    free(p->step);
    free(p->state);
    free(p->action);
    free(p->line);
    free(p->probability);
    *p = (bsw_policy_file){0};
}
