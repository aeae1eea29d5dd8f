/* Checks the caller's policy and turns it into a weight for each pair. */
#include "core/structs.h"
#include "mdp/model/input.h"
#include "mdp/model/model.h"

#include <stdio.h>

typedef struct {
    bsw_column states, actions, probabilities, steps, lines;
    const bsw_model *model;
    int64_t step_count;
    const bsw_context *context;
} policy_table;

static bsw_status open_table(policy_table *table, const bsw_policy *policy, int64_t horizon) {
    const int maybe_whole = COLUMN_OPTIONAL | COLUMN_WHOLE;
#define OPEN(name, rules, length)                                                                  \
    BSW_TRY(bsw_open_column(&table->name, &policy->name, "the policy's " #name, rules, length,     \
                            table->context))
    OPEN(states, COLUMN_WHOLE, ANY_LENGTH);
    OPEN(actions, COLUMN_WHOLE, table->states.length);
    OPEN(probabilities, COLUMN_OPTIONAL, table->states.length);
    OPEN(steps, maybe_whole, table->states.length);
    OPEN(lines, maybe_whole, table->states.length);
#undef OPEN
    if (!table->steps.type) return BSW_OK;
    table->step_count = horizon;
    if (horizon) return BSW_OK;
    return BSW_FAIL(table->context, BSW_BAD_VALUE, "the policy has steps, so it needs a horizon");
}

/* Whether no action there pays anything, or leads on to another state. */
static bool ends_the_task(const bsw_model *model, int64_t state) {
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
            const bool leads_on =
                model->next[row] != state && model->next[row] != model->state_count;
            if (leads_on || row_reward(model, pair, row) != 0) return false;
        }
    }
    return true;
}

/* Finds where an entry belongs among the weights: -1 if it is to be ignored. */
static bsw_status place_entry(const policy_table *table, int64_t index, double probability,
                              int64_t *place) {
    const bsw_model *model = table->model;
    const int64_t state = whole_at(&table->states, index);
    const int64_t action = whole_at(&table->actions, index);
    const int64_t step = whole_at(&table->steps, index);
    *place = -1;
    BSW_TRY(
        bsw_check_index(state, model->state_count, "the policy's states", index, table->context));
    const bool is_blank = action == -1 || isnan(probability); /* as counts of 0 over 0 are */
    if (!has_rows(model, state) || (is_blank && ends_the_task(model, state))) return BSW_OK;
#define REFUSE(format, ...)                                                                        \
    BSW_FAIL(table->context, BSW_BAD_VALUE, "%sthe policy gives state %s " format,                 \
             bsw_line_phrase(&table->lines, index).text, bsw_state_phrase(model, state).text,      \
             __VA_ARGS__)
    if (step < 0 || step >= table->step_count)
        return REFUSE("step %" PRId64 ", expected 0 to %" PRId64, step, table->step_count - 1);
    if (!is_probability(probability))
        return REFUSE("the probability %.12g, expected a number in [0, 1]", probability);
    if (probability == 0) return BSW_OK;
    const int64_t pair = bsw_find_pair(model, state, action);
    if (action == -1) return REFUSE("%s", "no action, though it does not end the task");
    if (pair < 0)
        return REFUSE("action %s, which it does not have", bsw_action_phrase(model, action).text);
#undef REFUSE
    *place = step * model->pair_count + pair;
    return BSW_OK;
}

/* `lost` carries each sum's rounding (Kahan), so that bounds need not count the repeats. */
static bsw_status add_entries(const policy_table *table, double *weights, double *lost) {
    for (int64_t index = 0; index < table->states.length; index++) {
        const double probability =
            table->probabilities.type ? number_at(&table->probabilities, index) : 1;
        int64_t place;
        BSW_TRY(place_entry(table, index, probability, &place));
        if (place < 0) continue;
        const double term = probability + lost[place];
        const double sum = weights[place] + term;
        lost[place] = term - (sum - weights[place]);
        weights[place] = sum;
    }
    return BSW_OK;
}

static bsw_status refuse_sum(const policy_table *table, int64_t step, int64_t state, double sum) {
    const bsw_phrase name = bsw_state_phrase(table->model, state);
    bsw_phrase when = {""};
    if (table->steps.type) (void)snprintf(when.text, sizeof when.text, " at step %" PRId64, step);
    for (int64_t index = 0; index < table->states.length; index++) {
        if (whole_at(&table->states, index) != state || whole_at(&table->steps, index) != step)
            continue;
        return BSW_FAIL(table->context, BSW_BAD_VALUE,
                        "%sthe policy's probabilities for state %s%s sum to %.12g, expected 1",
                        bsw_line_phrase(&table->lines, index).text, name.text, when.text, sum);
    }
    return BSW_FAIL(table->context, BSW_BAD_VALUE, "state %s is missing from the policy%s",
                    name.text, when.text);
}

static bsw_status rescale(const policy_table *table, int64_t step, double *weights) {
    const bsw_model *model = table->model;
    for (int64_t state = 0; state < model->state_count; state++) {
        if (!has_rows(model, state)) continue;
        double sum = 0;
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            sum += weights[pair];
        if (sum == 0 && ends_the_task(model, state)) sum = weights[model->first_pair[state]] = 1;
        if (!is_nearly_one(sum)) return refuse_sum(table, step, state, sum);
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            weights[pair] /= sum;
    }
    return BSW_OK;
}

static bsw_status weigh_table(const policy_table *table, double *weights) {
    const int64_t pairs = table->model->pair_count;
    double *lost = new_zeros(table->step_count, (size_t)pairs * sizeof *lost);
    if (!lost) return BSW_OUT_OF_MEMORY(table->context);
    const bsw_status status = add_entries(table, weights, lost);
    free(lost);
    BSW_TRY(status);
    for (int64_t step = 0; step < table->step_count; step++)
        BSW_TRY(rescale(table, step, weights + step * pairs));
    return BSW_OK;
}

static void weigh_equally(const bsw_model *model, double *weights) {
    for (int64_t state = 0; state < model->state_count; state++) {
        const int64_t first = model->first_pair[state];
        const int64_t end = model->first_pair[state + 1];
        for (int64_t pair = first; pair < end; pair++)
            weights[pair] = 1 / (double)(end - first);
    }
}

static bsw_status check_no_choice(const bsw_model *model, const bsw_context *context) {
    for (int64_t state = 0; state < model->state_count; state++) {
        if (model->first_pair[state + 1] - model->first_pair[state] < 2) continue;
        return BSW_FAIL(context, BSW_BAD_VALUE,
                        "a policy is needed, since state %s has a choice of actions",
                        bsw_state_phrase(model, state).text);
    }
    return BSW_OK;
}

static bsw_status open_policy(policy_table *table, const bsw_policy *policy, int64_t horizon) {
    if (!policy) return check_no_choice(table->model, table->context);
    BSW_TRY(check_struct(policy, sizeof *policy, "policy", table->context));
    if (!policy->uniform) return open_table(table, policy, horizon);
    if (!policy->states.type && !policy->actions.type && !policy->probabilities.type &&
        !policy->steps.type)
        return BSW_OK;
    return BSW_FAIL(table->context, BSW_BAD_VALUE, "the policy is uniform, but has arrays too");
}

bsw_status bsw_resolve_policy(const bsw_model *model, const bsw_policy *policy, int64_t horizon,
                              bsw_weights *resolved, const bsw_context *context) {
    policy_table table = {.model = model, .step_count = 1, .context = context};
    *resolved = (bsw_weights){0};
    bsw_blamed.policy = true;
    BSW_TRY(open_policy(&table, policy, horizon));
    double *weights = new_zeros(table.step_count, (size_t)model->pair_count * sizeof *weights);
    if (!weights) return BSW_OUT_OF_MEMORY(context);
    if (table.states.type) {
        const bsw_status status = weigh_table(&table, weights);
        if (status != BSW_OK) {
            free(weights);
            return status;
        }
    } else {
        weigh_equally(model, weights);
    }
    bsw_blamed.policy = false;
    *resolved = (bsw_weights){weights, table.steps.type ? model->pair_count : 0};
    return BSW_OK;
}
