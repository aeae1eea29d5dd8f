#include "model_file.h"

#include "formats.h"
#include "text/cells.h"

#include <stdlib.h>

typedef struct loader {
    bsw_model_file *model;
    bsw_fields fields;
    bsw_labels next_states; /* numbered apart until every state with rows is known */
    size_t capacity;
    size_t blank_flag_line;
    bool seen_false;
} loader;

static bool grow(loader *l) {
    bsw_model_file *m = l->model;
    size_t count = l->capacity += l->capacity / 4 + 1024;
    bool ok = true;
    m->line = bsw_resized(m->line, count, sizeof *m->line, &ok);
    m->state = bsw_resized(m->state, count, sizeof *m->state, &ok);
    m->action = bsw_resized(m->action, count, sizeof *m->action, &ok);
    m->next_state = bsw_resized(m->next_state, count, sizeof *m->next_state, &ok);
    m->probability = bsw_resized(m->probability, count, sizeof *m->probability, &ok);
    m->reward = bsw_resized(m->reward, count, sizeof *m->reward, &ok);
    if (bsw_has_field(&l->fields, BSW_FIELD_TERMINATED))
        m->terminated = bsw_resized(m->terminated, count, sizeof *m->terminated, &ok);
    return ok;
}

static bool load_label(bsw_fields *f, bsw_field field, bsw_labels *labels, uint32_t *code) {
    bsw_span label;
    if (!bsw_field_label(f, field, &label)) return false;
    if (label.size == 0 && bsw_has_field(f, field))
        return bsw_blame_field(f, field, "is empty, and a label is needed");
    if (bsw_contains(label, '\0')) return bsw_blame_field(f, field, "holds a NUL byte");
    return bsw_label_code(labels, label, code) || BSW_OUT_OF_MEMORY(f->report);
}

/* As in a log, a column of marks and blanks is clear; a blank among trues and falses is a hole. */
static bool load_flag(loader *l, uint8_t *terminated) {
    bsw_fields *f = &l->fields;
    bsw_span cell = bsw_cell(&f->row, f->column[BSW_FIELD_TERMINATED]);
    bool flag;
    if (bsw_read_flag(cell, &flag) != BSW_READ && cell.size > 0)
        return bsw_blame_field(f, BSW_FIELD_TERMINATED,
                               "is not a flag, such as 0 or 1, true or false, yes or no");
    *terminated = flag;
    if (cell.size == 0 && !l->blank_flag_line) l->blank_flag_line = f->row.line;
    l->seen_false |= cell.size > 0 && !flag;
    return !l->blank_flag_line || !l->seen_false ||
           BSW_FAIL_AT(f->report, l->blank_flag_line,
                       "terminated is empty, where other rows say true or false");
}

static bool load_row(void *context) {
    loader *l = context;
    bsw_fields *f = &l->fields;
    bsw_model_file *m = l->model;
    size_t i = (size_t)m->count;
    if (i == l->capacity && !grow(l)) return BSW_OUT_OF_MEMORY(f->report);
    if (m->terminated && !load_flag(l, &m->terminated[i])) return false;
    /* Nothing follows a terminated row, so its own state will do for a missing next one. */
    const bool stays = m->terminated && m->terminated[i] &&
                       bsw_cell(&f->row, f->column[BSW_FIELD_NEXT_STATE]).size == 0;
    const bsw_field next = stays ? BSW_FIELD_STATE : BSW_FIELD_NEXT_STATE;
    if (!load_label(f, BSW_FIELD_STATE, &m->states, &m->state[i]) ||
        !load_label(f, BSW_FIELD_ACTION, &m->actions, &m->action[i]) ||
        !load_label(f, next, &l->next_states, &m->next_state[i]) ||
        !bsw_field_number(f, BSW_FIELD_PROBABILITY, &m->probability[i]) ||
        !bsw_field_number(f, BSW_FIELD_REWARD, &m->reward[i]))
        return false;
    m->line[m->count++] = (int64_t)f->row.line;
    return true;
}

static bool join_next_states(loader *l) {
    bsw_model_file *m = l->model;
    m->states_with_rows = m->states.count;
    uint32_t *codes = calloc(l->next_states.count, sizeof *codes);
    bool ok = codes != NULL;
    for (uint32_t i = 0; ok && i < l->next_states.count; i++)
        ok = bsw_label_code(&m->states, bsw_label_name(&l->next_states, i), &codes[i]);
    for (int64_t i = 0; ok && i < m->count; i++)
        m->next_state[i] = codes[m->next_state[i]];
    free(codes);
    return ok || BSW_OUT_OF_MEMORY(l->fields.report);
}

typedef struct state_use {
    uint32_t action;                     /* of its last row, plus 1 */
    bool has_choice, reached, continued; /* continued: reached by a row that does not terminate */
} state_use;

static bool is_dead_end(state_use use) { return use.continued && !use.action; }
static bool is_stray(state_use use) { return !use.reached && !use.has_choice; }

static void note_states(const bsw_model_file *m, const state_use *uses, bool (*picks)(state_use),
                        const char *what, bsw_report *report) {
    enum { SHOWN = 5 };
    char list[BSW_REPORT_SIZE] = "";
    size_t count = 0;
    for (uint32_t state = 0; state < m->states.count; state++)
        if (picks(uses[state]) && count++ < SHOWN)
            bsw_append(list, sizeof list, "%s'%s'", *list ? ", " : "",
                       bsw_show(bsw_label_name(&m->states, state)).text);
    if (count > SHOWN) bsw_append(list, sizeof list, " and %zu more", count - SHOWN);
    if (count) BSW_NOTE_SOURCE(report, "%s: %s", what, list);
}

/* A misspelt label is a new state, and the model is still valid. As a next state it is a dead end.
 * As a state it takes one action away from the real one, and nothing leads to it. */
static bool note_likely_misspellings(const bsw_model_file *m, bsw_report *report) {
    state_use *uses = calloc(m->states.count, sizeof *uses);
    if (!uses) return BSW_OUT_OF_MEMORY(report);
    bool any_choice = false;
    for (int64_t i = 0; i < m->count; i++) {
        state_use *from = &uses[m->state[i]], *to = &uses[m->next_state[i]];
        from->has_choice |= from->action && from->action != m->action[i] + 1;
        from->action = m->action[i] + 1;
        any_choice |= from->has_choice;
        to->reached = true;
        to->continued |= !m->terminated || !m->terminated[i];
    }
    note_states(m, uses, is_dead_end, "worth 0, for having no rows of their own", report);
    if (any_choice)
        note_states(m, uses, is_stray,
                    "perhaps misspelt, with one action and no row that leads there", report);
    free(uses);
    return true;
}

static bool make_args(bsw_model_file *m, bsw_report *report) {
    m->state_labels = bsw_label_strings(&m->states);
    m->action_labels = bsw_label_strings(&m->actions);
    m->args = (bsw_model_args){
        .size = sizeof m->args,
        .state_count = m->states.count,
        .action_count = m->has_actions ? m->actions.count : 0,
        .states = bsw_column(m->state, BSW_UINT32, &m->count),
        .actions = bsw_column(m->has_actions ? m->action : NULL, BSW_UINT32, &m->count),
        .next_states = bsw_column(m->next_state, BSW_UINT32, &m->count),
        .probabilities = bsw_column(m->probability, BSW_FLOAT64, &m->count),
        .rewards = bsw_column(m->reward, BSW_FLOAT64, &m->count),
        .terminated = bsw_column(m->terminated, BSW_BOOL, &m->count),
        .lines = bsw_column(m->line, BSW_INT64, &m->count),
        .state_labels = (const char *const *)m->state_labels,
        .action_labels = m->has_actions ? (const char *const *)m->action_labels : NULL,
    };
    return (m->state_labels && m->action_labels) || BSW_OUT_OF_MEMORY(report);
}

static const char description[] =
    "a model has the columns state,action,next_state,probability,reward[,terminated] and a row for "
    "each outcome, such as rich,net,poor,0.5,10";

static const bsw_format format = {.description = description,
                                  .needed = 1 << BSW_FIELD_STATE | 1 << BSW_FIELD_NEXT_STATE |
                                            1 << BSW_FIELD_PROBABILITY | 1 << BSW_FIELD_REWARD,
                                  .optional = 1 << BSW_FIELD_ACTION | 1 << BSW_FIELD_TERMINATED,
                                  .takes_names = true};

bool bsw_finish_model_text(bsw_text *text, bsw_report *report) {
    if (bsw_finish_delimited(text, report)) return true;
    bsw_append(report->error.text, BSW_REPORT_SIZE, "; %s", description);
    return false;
}

bool bsw_model_columns(const char *names, size_t columns[BSW_FIELD_COUNT], bool *costs,
                       bsw_report *report) {
    const bsw_text no_rows = {.content = bsw_span_of("")};
    bsw_fields f;
    const bool ok =
        bsw_fields_open(&f, &no_rows, &format, &(bsw_text_options){.names = names}, report);
    memcpy(columns, f.column, sizeof f.column);
    *costs = ok && bsw_has_costs(&f);
    bsw_fields_close(&f);
    return ok;
}

bool bsw_model_file_read(bsw_model_file *model, const bsw_text *text,
                         const bsw_text_options *options, bsw_report *report) {
    *model = (bsw_model_file){0};
    loader l = {.model = model};
    bool ok = bsw_fields_open(&l.fields, text, &format, options, report);
    model->has_actions = ok && bsw_has_field(&l.fields, BSW_FIELD_ACTION);
    ok = ok && bsw_fields_read(&l.fields, load_row, &l) && join_next_states(&l) &&
         note_likely_misspellings(model, report) && make_args(model, report);
    model->args.costs = ok && bsw_has_costs(&l.fields);
    model->dialect = l.fields.table.dialect;
    model->dialect.newline =
        bsw_span_of(bsw_ends_with(model->dialect.newline, "\r\n") ? "\r\n" : "\n");
    bsw_fields_close(&l.fields);
    bsw_labels_free(&l.next_states);
    return ok;
}

void bsw_model_file_drop_rows(bsw_model_file *model) {
    free(model->state);
    free(model->action);
    free(model->next_state);
    free(model->probability);
    free(model->reward);
    free(model->terminated);
    free(model->line);
    free((void *)model->state_labels);
    free((void *)model->action_labels);
    *model = (bsw_model_file){.states = model->states,
                              .actions = model->actions,
                              .states_with_rows = model->states_with_rows,
                              .has_actions = model->has_actions,
                              .dialect = model->dialect};
}

void bsw_model_file_free(bsw_model_file *model) {
    bsw_model_file_drop_rows(model);
    bsw_labels_free(&model->states);
    bsw_labels_free(&model->actions);
    *model = (bsw_model_file){0};
}
