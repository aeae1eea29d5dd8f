/* A model from the bytes of a file, and what it holds. */
#include "page.h"

#include "files/model_file.h"
#include "terminal.h"

#include <stdlib.h>

/* Gives the page the file as UTF-8, if it is text. NULL is a failure. */
bsw_model *EXPORT(read_model)(const char *name, const char *bytes, size_t size) {
    bsw_report report = {.source = name, .tell = say};
    bsw_text text = {0};
    bsw_model_file file = {0};
    bsw_model *model = NULL;
    bool ok = bsw_text_add(&text, (bsw_span){bytes, size}, &report);
    text.content = (bsw_span){bytes, size};
    ok = ok && bsw_finish_model_text(&text, &report);
    if (ok) take_text(text.content.data, text.content.size);
    ok = ok && bsw_model_file_read(&file, &text, &(bsw_text_options){0}, &report) &&
         bsw_model_from_file(&file, &model, new_context(), &report) == BSW_OK;
    if (!ok) say(NULL, &report.error);
    bsw_model_file_free(&file);
    bsw_text_free(&text);
    return model;
}

void EXPORT(free_model)(bsw_model *model) { bsw_model_free(model); }

int EXPORT(count_states)(const bsw_model *model) { return bsw_model_describe(model)->state_count; }
bool EXPORT(has_costs)(const bsw_model *model) { return bsw_model_describe(model)->costs; }

int EXPORT(count_rows)(const bsw_model *model, int pair) {
    return bsw_model_rows(model, pair, NULL, 0);
}

/* Gives the page the label of each state, and then that of each pair's action. */
void EXPORT(describe_model)(const bsw_model *model, int32_t *first_pairs) {
    const bsw_model_info *info = bsw_model_describe(model);
    for (int64_t state = 0; state <= info->state_count; state++)
        first_pairs[state] = info->pair_offsets[state];
    for (int64_t state = 0; state < info->state_count; state++)
        take_text(info->state_labels[state], strlen(info->state_labels[state]));
    for (int64_t pair = 0; pair < info->pair_count; pair++) {
        const char *label = info->has_actions ? info->action_labels[info->pair_actions[pair]] : "";
        take_text(label, strlen(label));
    }
}

/* A pair's first rows, each with its term of the look-ahead. */
bool EXPORT(list_rows)(const bsw_model *model, int pair, int count, double gamma,
                       const double *values, int32_t *next, double *probabilities, double *rewards,
                       bool *terminated, double *terms) {
    bsw_row *rows = calloc((size_t)count, sizeof *rows);
    if (!rows) return succeeded(BSW_NO_MEMORY);
    bsw_model_rows(model, pair, rows, count);
    for (int i = 0; i < count; i++) {
        next[i] = rows[i].next_state;
        terminated[i] = rows[i].terminated;
        probabilities[i] = rows[i].probability;
        rewards[i] = rows[i].reward;
        terms[i] = probabilities[i] * (rewards[i] + gamma * (terminated[i] ? 0 : values[next[i]]));
    }
    free(rows);
    return true;
}

bsw_policy *new_policy(const bsw_model *model, const bool *chosen) {
    const bsw_model_info *info = bsw_model_describe(model);
    const size_t pairs = (size_t)info->pair_count;
    bsw_policy *policy = malloc(sizeof *policy + pairs * (sizeof(double) + sizeof(int32_t)));
    if (!policy) return NULL;
    double *chances = (double *)(policy + 1);
    int32_t *states = (int32_t *)(chances + pairs);
    for (int32_t state = 0; state < info->state_count; state++) {
        const int64_t first = info->pair_offsets[state], end = info->pair_offsets[state + 1];
        double count = 0;
        for (int64_t pair = first; pair < end; pair++)
            count += chosen[pair];
        for (int64_t pair = first; pair < end; pair++) {
            states[pair] = state;
            chances[pair] = chosen[pair] / count;
        }
    }
    *policy =
        (bsw_policy){.size = sizeof *policy,
                     .states = {states, BSW_INT32, 1, .shape = &info->pair_count},
                     .actions = {info->pair_actions, BSW_INT64, 1, .shape = &info->pair_count},
                     .probabilities = {chances, BSW_FLOAT64, 1, .shape = &info->pair_count}};
    return policy;
}
