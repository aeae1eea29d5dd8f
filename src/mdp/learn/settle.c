/* Passes over a fixed log settle on the values of the model whose probabilities are the log's
 * frequencies (Sutton and Barto, section 6.3). So that model is built, and the solvers go straight
 * there. Samples with the same next state share a row, which keeps it small however long the log.
 */
#include "mdp/learn/learn.h"

#include <stdio.h>

typedef struct {
    int64_t pair_count, row_count;
    int32_t *states, *actions; /* [pairs] */
    double *rewards;
    int64_t *offsets; /* [pairs + 1] */
    int32_t *next;    /* [rows] */
    double *probabilities;
    bool *terminated;
    int64_t *row_after; /* [states + 1]: one more than the latest row that leads there */
} frequencies;

static void add_to_row(frequencies *table, const bsw_samples *log, int64_t next, double amount) {
    if (amount == 0) return;
    if (table->row_after[next] <= table->offsets[table->pair_count]) {
        const bool terminated = next == log->state_count;
        table->terminated[table->row_count] = terminated;
        table->next[table->row_count] = terminated ? 0 : (int32_t)next;
        table->row_after[next] = ++table->row_count;
    }
    table->probabilities[table->row_after[next] - 1] += amount;
}

/* Shares out an amount among the states that a stand-in leads to. */
static void add_loans(frequencies *table, const bsw_samples *log, const bsw_sample_groups *groups,
                      int32_t stand_in, double amount) {
    const int64_t group = group_of(log, estimated_key(log), &(bsw_sample){.state = stand_in});
    double lenders = 0;
    for (int64_t at = groups->first[group]; at < groups->first[group + 1]; at++)
        lenders += log->samples[groups->members[at]].lenders;
    for (int64_t at = groups->first[group]; at < groups->first[group + 1]; at++) {
        const bsw_sample *loan = &log->samples[groups->members[at]];
        add_to_row(table, log, loan->next, amount * loan->lenders / lenders);
    }
}

/* A discount is the same as a chance of ending. The way through a stand-in is discounted twice: a
 * target of several steps has a gamma to spare for that, and one of one step takes a short cut.
 * Returns the number of visits. */
static double add_steps(frequencies *table, const bsw_samples *log, const bsw_sample_groups *groups,
                        int64_t group) {
    double visits = 0;
    double rewards = 0;
    double borrowed = 0;
    int32_t stand_in = UNKNOWN_STATE;
    for (int64_t at = groups->first[group]; at < groups->first[group + 1]; at++) {
        const bsw_sample *sample = &log->samples[groups->members[at]];
        if (sample->state_again) continue;
        visits++;
        rewards += sample->reward;
        double reach = sample->reach;
        if (is_borrower(log, sample)) {
            borrowed += reach;
            stand_in = sample->next;
        } else {
            if (is_stand_in(log, sample->next)) reach /= log->gamma;
            add_to_row(table, log, sample->next, reach);
        }
        add_to_row(table, log, log->state_count, 1 - reach);
    }
    if (borrowed > 0) add_loans(table, log, groups, stand_in, borrowed);
    table->rewards[table->pair_count] = rewards / visits;
    return visits;
}

static void add_pair(frequencies *table, const bsw_samples *log, const bsw_sample_groups *groups,
                     int64_t group) {
    const bsw_sample *first = &log->samples[groups->members[groups->first[group]]];
    double visits = 1;
    if (is_stand_in(log, first->state)) {
        add_loans(table, log, groups, first->state, 1);
    } else {
        visits = add_steps(table, log, groups, group);
    }
    const int64_t pair = table->pair_count++;
    table->states[pair] = first->state;
    table->actions[pair] = first->action;
    table->offsets[pair + 1] = table->row_count;
    for (int64_t row = table->offsets[pair]; row < table->row_count; row++)
        table->probabilities[row] /= visits;
}

/* In a message, a stand-in goes by the name of the state that it follows. */
static void name_states(const bsw_samples *log, const char **labels) {
    for (int64_t state = 0; state < log->state_count; state++)
        labels[state] = is_stand_in(log, state) ? "" : log->args->state_labels[state];
    for (const bsw_sample *sample = log->samples; sample < log->samples + log->count; sample++) {
        if (is_borrower(log, sample)) labels[sample->next] = labels[sample->state];
    }
}

static bsw_status model_of(const frequencies *table, const bsw_samples *log, bsw_model **model) {
    const int64_t pairs = table->pair_count;
    const int64_t rows = table->row_count;
    const bsw_array actions = BSW_ARRAY(table->actions, BSW_INT32, pairs);
    const char **labels = NULL;
    if (log->args->state_labels) {
        labels = new_zeros(log->state_count, sizeof *labels);
        if (!labels) return BSW_OUT_OF_MEMORY(log->context);
        name_states(log, labels);
    }
    const bsw_status status = bsw_model_new(
        BSW_MODEL_ARGS(.state_count = log->state_count,
                       .states = BSW_ARRAY(table->states, BSW_INT32, pairs),
                       .actions = log->args->method == BSW_Q_LEARNING ? actions : (bsw_array){0},
                       .offsets = BSW_ARRAY(table->offsets, BSW_INT64, pairs + 1),
                       .pair_rewards = BSW_ARRAY(table->rewards, BSW_FLOAT64, pairs),
                       .next_states = BSW_ARRAY(table->next, BSW_INT32, rows),
                       .probabilities = BSW_ARRAY(table->probabilities, BSW_FLOAT64, rows),
                       .terminated = BSW_ARRAY(table->terminated, BSW_BOOL, rows),
                       .state_labels = labels),
        model, log->context);
    free((void *)labels);
    return status;
}

static bsw_status count_frequencies(const bsw_samples *log, const bsw_sample_groups *groups,
                                    bsw_model **model) {
    const int64_t most_pairs = smaller(groups->count, log->count);
    const int64_t most_rows = 2 * log->count + most_pairs; /* a loan may make two */
    frequencies table = {.states = new_zeros(most_pairs, sizeof *table.states),
                         .actions = new_zeros(most_pairs, sizeof *table.actions),
                         .rewards = new_zeros(most_pairs, sizeof *table.rewards),
                         .offsets = new_zeros(most_pairs + 1, sizeof *table.offsets),
                         .next = new_zeros(most_rows, sizeof *table.next),
                         .probabilities = new_zeros(most_rows, sizeof *table.probabilities),
                         .terminated = new_zeros(most_rows, sizeof *table.terminated),
                         .row_after = new_zeros(log->state_count + 1, sizeof(int64_t))};
    const bool allocated = table.states && table.actions && table.rewards && table.offsets &&
                           table.next && table.probabilities && table.terminated && table.row_after;
    for (int64_t group = 0; allocated && group < groups->count; group++) {
        if (groups->first[group] < groups->first[group + 1]) add_pair(&table, log, groups, group);
    }
    const bsw_status status =
        allocated ? model_of(&table, log, model) : BSW_OUT_OF_MEMORY(log->context);
    free(table.states);
    free(table.actions);
    free(table.rewards);
    free(table.offsets);
    free(table.next);
    free(table.probabilities);
    free(table.terminated);
    free(table.row_after);
    return status;
}

/* Asks for far less error than sampling leaves, and allows more only if rounding demands it, as it
 * may with gamma near 1. */
static bsw_status solve_closely(const bsw_samples *log, const bsw_model *model, double *values,
                                int64_t *policy) {
    enum { ATTEMPTS = 3 };
    static const double relative_tolerances[ATTEMPTS] = {1e-10, 1e-7, 1e-4};
    const bool optimal = log->args->method == BSW_Q_LEARNING;
    const bsw_array actions = BSW_ARRAY(policy, BSW_INT64, log->state_count);
    bsw_mdp_results results = {.size = sizeof results,
                               .values = BSW_ARRAY(values, BSW_FLOAT64, log->state_count),
                               .policy = optimal ? actions : (bsw_array){0}};
    const double scale = model->largest_reward > 0x1p-900 ? model->largest_reward : 1;
    bsw_status status = BSW_NOT_PROVEN;
    for (int attempt = 0; attempt < ATTEMPTS && status == BSW_NOT_PROVEN; attempt++) {
        const bsw_mdp_args *args =
            BSW_MDP_ARGS(.model = model, .gamma = BSW_NUMBER(log->gamma),
                         .tol = BSW_NUMBER(scale * relative_tolerances[attempt]));
        status = (optimal ? bsw_solve : bsw_evaluate)(args, &results, log->context);
    }
    return status;
}

/* The solvers speak of a model, and the caller gave none. */
static void blame_the_log(const bsw_context *context) {
    if (!context->message || !context->message_size) return;
    char reason[512];
    (void)snprintf(reason, sizeof reason, "%s", context->message);
    bsw_explain(context, "going by the log, %s", reason);
}

bsw_status bsw_settle_values(const bsw_samples *log, double *values, int64_t *policy) {
    bsw_sample_groups groups;
    BSW_TRY(bsw_group_samples(log, estimated_key(log), &groups));
    bsw_model *model = NULL;
    bsw_status status = count_frequencies(log, &groups, &model);
    free(groups.first);
    if (status == BSW_OK) status = solve_closely(log, model, values, policy);
    if (status == BSW_BAD_VALUE || status == BSW_NOT_PROVEN) blame_the_log(log->context);
    bsw_model_free(model);
    return status;
}
