/* Random runs from one state, and what each method learns from them. */
#include "page.h"

#include <backsweep/sampling.h>
#include <math.h>
#include <stdlib.h>

/* The steps of the latest runs. */
static struct {
    bsw_step *steps;
    int64_t count, capacity;
    bool overflowed;
} kept;

static int keep(void *data, const bsw_step *steps, int64_t count) {
    (void)data;
    kept.overflowed = kept.count + count > kept.capacity;
    if (kept.overflowed) return 1;
    memcpy(kept.steps + kept.count, steps, (size_t)count * sizeof *steps);
    kept.count += count;
    return 0;
}

/* Returns the number of steps: 0 after a failure, and -1 if there would be more than `most_steps`.
 * `summary` gets the mean, its standard error, the runs that were cut off, where, and the bias. */
int EXPORT(send_runs)(const bsw_model *model, double gamma, const bool *chosen, int start, int runs,
                      int seed, int most_steps, double *returns, double *summary) {
    free(kept.steps);
    kept.steps = malloc((size_t)most_steps * sizeof *kept.steps);
    kept.count = 0;
    kept.capacity = most_steps;
    kept.overflowed = false;
    bsw_policy *policy = new_policy(model, chosen);
    bsw_simulate_results results = {.size = sizeof results,
                                    .means = BSW_ARRAY(&summary[0], BSW_FLOAT64, 1),
                                    .standard_errors = BSW_ARRAY(&summary[1], BSW_FLOAT64, 1),
                                    .returns = BSW_ARRAY(returns, BSW_FLOAT64, 1, runs)};
    const bsw_simulate_args *args =
        BSW_SIMULATE_ARGS(.model = model, .policy = policy, .gamma = BSW_NUMBER(gamma),
                          .start = BSW_NUMBER(start), .runs = runs, .seed = (uint64_t)seed,
                          .max_steps = BSW_NUMBER(most_steps), .record = keep);
    const bsw_status status =
        policy && kept.steps ? bsw_simulate(args, &results, new_context()) : BSW_NO_MEMORY;
    free(policy);
    if (kept.overflowed) return -1;
    summary[2] = results.cut_runs;
    summary[3] = results.cut_off;
    summary[4] = results.bias_bound;
    return succeeded(status) ? kept.count : 0;
}

/* The states that the last run starts its steps in. Returns how many it stored. */
int EXPORT(last_path)(int32_t *states, int capacity) {
    const int64_t length = kept.steps[kept.count - 1].step + 1;
    int stored = 0;
    for (; stored < length && stored < capacity; stored++)
        states[stored] = kept.steps[kept.count - length + stored].state;
    return stored;
}

/* One member of every kept step. */
static bsw_array column(const void *first, bsw_type type) {
    static const int64_t stride = sizeof(bsw_step) / sizeof(int64_t);
    return (bsw_array){first, type, 1, .shape = &kept.count, .strides = &stride};
}

/* `method` is a bsw_method. A state that the runs say nothing of gets NaN. */
bool EXPORT(learn)(const bsw_model *model, double gamma, int method, double *values) {
    const bsw_model_info *info = bsw_model_describe(model);
    const bsw_step *first = kept.steps;
    bsw_learn_results results = {.size = sizeof results,
                                 .values = BSW_ARRAY(values, BSW_FLOAT64, info->state_count)};
    const bsw_args *steps =
        BSW_ARGS(.rewards = column(&first->reward, BSW_FLOAT64),
                 .terminated = column(&first->terminated, BSW_INT64),
                 .truncated = column(&first->truncated, BSW_INT64), .gamma = BSW_NUMBER(gamma));
    return succeeded(bsw_learn(
        BSW_LEARN_ARGS(.steps = steps, .method = method, .states = column(&first->state, BSW_INT64),
                       .actions = column(&first->action, BSW_INT64),
                       .next_states = column(&first->next_state, BSW_INT64),
                       .state_count = info->state_count, .action_count = info->action_count,
                       .state_labels = info->state_labels),
        &results, new_context()));
}
