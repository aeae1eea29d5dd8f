#include "mdp/longrun/derived.h"

#include <string.h>

/* The arrays of bsw_model_args. A pair's action is its place in its state plus 1, or 0 to stop. */
typedef struct {
    int64_t pairs, rows;
    int32_t *states, *next;
    int64_t *actions, *offsets;
    double *probabilities, *rewards;
    bool *terminated;
} table;

static void add_row(table *t, int32_t next, bool ends, double probability, double reward) {
    t->next[t->rows] = ends ? 0 : next;
    t->terminated[t->rows] = ends;
    t->probabilities[t->rows] = probability;
    t->rewards[t->rows++] = reward;
}

static void add_pair(table *t, int32_t state, int64_t action) {
    t->states[t->pairs] = state;
    t->actions[t->pairs++] = action;
    t->offsets[t->pairs] = t->rows;
}

static void fill_table(table *t, const bsw_model *model, const bsw_derived *derived) {
    for (int32_t state = 0; state < model->state_count; state++) {
        if (derived->stops && !isnan(derived->stops[state])) {
            add_row(t, state, true, 1, derived->stops[state]);
            add_pair(t, state, 0);
        }
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            const double reward = derived->rewards ? derived->rewards[pair] : 0;
            if (isnan(reward)) continue;
            for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
                const bool ends = model->next[row] == model->state_count;
                add_row(t, model->next[row], ends, model->probability[row],
                        ends ? reward + derived->ending : reward);
            }
            add_pair(t, state, pair - model->first_pair[state] + 1);
        }
    }
}

static bsw_status make_model(const bsw_graph *graph, const bsw_derived *derived, bsw_model **made) {
    const bsw_model *model = graph->model;
    const int64_t pairs = model->pair_count + model->state_count;
    const int64_t rows = model->row_count + model->state_count;
    table t = {.states = new_zeros(pairs, sizeof(int32_t)),
               .next = new_zeros(rows, sizeof(int32_t)),
               .actions = new_zeros(pairs, sizeof(int64_t)),
               .offsets = new_zeros(pairs + 1, sizeof(int64_t)),
               .probabilities = new_zeros(rows, sizeof(double)),
               .rewards = new_zeros(rows, sizeof(double)),
               .terminated = new_zeros(rows, sizeof(bool))};
    bsw_status status;
    if (t.states && t.next && t.actions && t.offsets && t.probabilities && t.rewards &&
        t.terminated) {
        fill_table(&t, model, derived);
        status = bsw_model_new(
            BSW_MODEL_ARGS(.state_count = model->state_count,
                           .states = BSW_ARRAY(t.states, BSW_INT32, t.pairs),
                           .actions = BSW_ARRAY(t.actions, BSW_INT64, t.pairs),
                           .offsets = BSW_ARRAY(t.offsets, BSW_INT64, t.pairs + 1),
                           .next_states = BSW_ARRAY(t.next, BSW_INT32, t.rows),
                           .probabilities = BSW_ARRAY(t.probabilities, BSW_FLOAT64, t.rows),
                           .rewards = BSW_ARRAY(t.rewards, BSW_FLOAT64, t.rows),
                           .terminated = BSW_ARRAY(t.terminated, BSW_BOOL, t.rows)),
            made, graph->context);
    } else {
        status = BSW_OUT_OF_MEMORY(graph->context);
    }
    free(t.states);
    free(t.next);
    free(t.actions);
    free(t.offsets);
    free(t.probabilities);
    free(t.rewards);
    free(t.terminated);
    return status;
}

/* The share done of one solve says nothing of the whole work. */
static int report_no_share(void *data, double fraction) {
    (void)fraction;
    const bsw_context *context = data;
    return context->progress(context->progress_data, 0);
}

bsw_status bsw_solve_derived(const bsw_graph *graph, const bsw_derived *derived,
                             bsw_answer *answer) {
    bsw_model *model = NULL;
    BSW_TRY(make_model(graph, derived, &model));
    bsw_context outer = *graph->context, context = outer;
    context.progress = outer.progress ? report_no_share : NULL;
    context.progress_data = &outer;
    const bsw_problem problem = {
        .model = model, .gamma = derived->gamma, .tol = derived->tol, .context = &context};
    memset(answer->values, 0, (size_t)model->state_count * sizeof *answer->values);
    const bsw_status status = derived->gamma == 1 ? bsw_answer_by_components(&problem, NULL, answer)
                                                  : bsw_answer_discounted(&problem, answer);
    for (int64_t state = 0; status == BSW_OK && state < model->state_count; state++) {
        const int64_t pair = answer->choice[state];
        const int64_t action = pair < 0 ? 0 : model->action[pair];
        answer->choice[state] = action ? graph->model->first_pair[state] + action - 1 : NO_PAIR;
    }
    bsw_model_free(model);
    return status;
}
