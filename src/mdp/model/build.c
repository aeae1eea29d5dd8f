/* Checks the caller's rows and sorts them into a model. An "entry" is one element of `states`: a
 * row, or with offsets a whole pair. An index is bounded each time that it is read, since another
 * thread may write it. */
#include "mdp/model/input.h"
#include "mdp/model/model.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_INDICES = INT32_MAX - 1, STATES_PER_REPORT = 1 << 16 };

typedef struct {
    int64_t action, index;
} entry;

typedef struct {
    bsw_column states, actions, offsets, next_states, probabilities, rewards, pair_rewards,
        terminated, lines;
    int32_t *state_of;  /* [entries]: a copy of `states` */
    entry *sorted;      /* by state, then action, then index */
    int64_t *state_end; /* [states]: where each state's part of `sorted` ends */
    bool normalize;
    bsw_model *model;
    const bsw_context *context;
} builder;

static bsw_status check_offsets(const builder *build) {
    const int64_t rows = build->next_states.length;
    int64_t before = 0;
    for (int64_t index = 0; index < build->offsets.length; index++) {
        const int64_t offset = whole_at(&build->offsets, index);
        if (offset < before || offset > rows || (index == 0 && offset != 0) ||
            (index == build->states.length && offset != rows)) {
            return BSW_FAIL(build->context, BSW_BAD_VALUE,
                            "offsets[%" PRId64 "] is %" PRId64
                            ", expected them to rise from 0 to %" PRId64,
                            index, offset, rows);
        }
        before = offset;
    }
    return BSW_OK;
}

static bsw_status open_columns(builder *build, const bsw_model_args *args) {
    const bsw_context *context = build->context;
    const int maybe_whole = COLUMN_OPTIONAL | COLUMN_WHOLE;
#define OPEN(name, rules, length)                                                                  \
    BSW_TRY(bsw_open_column(&build->name, &args->name, #name, rules, length, context))
    OPEN(states, COLUMN_WHOLE, ANY_LENGTH);
    const int64_t entries = build->states.length;
    OPEN(actions, maybe_whole, entries);
    OPEN(lines, maybe_whole, entries);
    OPEN(offsets, maybe_whole, entries + 1);
    OPEN(pair_rewards, COLUMN_OPTIONAL, entries);
    OPEN(next_states, COLUMN_WHOLE, build->offsets.type ? ANY_LENGTH : entries);
    const int64_t rows = build->next_states.length;
    OPEN(probabilities, 0, rows);
    OPEN(rewards, build->pair_rewards.type ? COLUMN_OPTIONAL : 0, rows);
    OPEN(terminated, COLUMN_OPTIONAL, rows);
#undef OPEN
    if (build->pair_rewards.type && (build->rewards.type || !build->offsets.type)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "pair_rewards needs offsets, and replaces rewards");
    }
    if (!entries) return BSW_FAIL(context, BSW_BAD_VALUE, "the model has no rows");
    return check_offsets(build);
}

/* Raises *count to cover the column, whose numbers must be below `stated` unless that is 0. */
static bsw_status count_indices(const bsw_column *column, const char *name, int64_t stated,
                                int64_t *count, const bsw_context *context) {
    const int64_t limit = stated ? stated : MOST_INDICES;
    for (int64_t index = 0; index < column->length; index++) {
        const int64_t number = whole_at(column, index);
        if (number >= 0 && number < *count) continue;
        BSW_TRY(bsw_check_index(number, limit, name, index, context));
        *count = number + 1;
    }
    return BSW_OK;
}

/* The pointers and their text share one allocation. */
static bsw_status copy_labels(const char *const *labels, int64_t count, const char *kind,
                              const char *const **copy, const bsw_context *context) {
    if (count < 0 || count > MOST_INDICES || (labels && !count)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s_count is %" PRId64 ", expected %d to %d", kind,
                        count, labels != NULL, MOST_INDICES);
    }
    if (!labels) return BSW_OK;
    size_t bytes = (size_t)count * sizeof(char *);
    for (int64_t index = 0; index < count; index++) {
        if (!labels[index]) {
            return BSW_FAIL(context, BSW_BAD_VALUE, "%s_labels[%" PRId64 "] is NULL", kind, index);
        }
        bytes += strlen(labels[index]) + 1;
    }
    const char **pointers = malloc(bytes);
    if (!pointers) return BSW_OUT_OF_MEMORY(context);
    char *text = (char *)(pointers + count);
    for (int64_t index = 0; index < count; index++) {
        const size_t size = strlen(labels[index]) + 1;
        pointers[index] = memcpy(text, labels[index], size);
        text += size;
    }
    *copy = pointers;
    return BSW_OK;
}

static bsw_status name_and_count(const builder *build, const bsw_model_args *args) {
    const bsw_context *context = build->context;
    const int64_t states = args->state_count;
    const int64_t actions = args->action_count;
    bsw_model_info *info = &build->model->info;
    BSW_TRY(copy_labels(args->state_labels, states, "state", &info->state_labels, context));
    BSW_TRY(copy_labels(args->action_labels, actions, "action", &info->action_labels, context));
    info->state_count = states;
    info->action_count = larger(actions, 1);
    info->has_actions = build->actions.type != BSW_ABSENT;
    BSW_TRY(count_indices(&build->states, "states", states, &info->state_count, context));
    BSW_TRY(count_indices(&build->next_states, "next_states", states, &info->state_count, context));
    build->model->state_count = info->state_count;
    return count_indices(&build->actions, "actions", actions, &info->action_count, context);
}

static bool is_below(int64_t index, int64_t count) { return index >= 0 && index < count; }

static int compare_entries(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    if (a->action != b->action) return a->action < b->action ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Returns how many different actions there are. */
static int64_t sort_by_action(entry *entries, int64_t count) {
    int64_t in_order = 1;
    while (in_order < count && entries[in_order - 1].action <= entries[in_order].action)
        in_order++;
    if (in_order < count) qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    int64_t actions = 0;
    for (int64_t at = 0; at < count; at++)
        actions += at == 0 || entries[at].action != entries[at - 1].action;
    return actions;
}

static bsw_status sort_entries(builder *build) {
    bsw_model *model = build->model;
    int64_t *place = build->state_end = new_zeros(model->state_count + 1, sizeof *place);
    build->sorted = new_zeros(build->states.length, sizeof(entry));
    model->first_pair = new_zeros(model->state_count + 1, sizeof(int64_t));
    build->state_of = new_zeros(build->states.length, sizeof(int32_t));
    if (!place || !build->sorted || !model->first_pair || !build->state_of)
        return BSW_OUT_OF_MEMORY(build->context);

    for (int64_t index = 0; index < build->states.length; index++) {
        const int64_t state = whole_at(&build->states, index);
        if (!is_below(state, model->state_count)) return bsw_refuse_changed(build->context);
        build->state_of[index] = (int32_t)state;
        place[state + 1]++;
    }
    for (int64_t state = 0; state < model->state_count; state++)
        place[state + 1] += place[state];
    for (int64_t index = 0; index < build->states.length; index++) {
        const int64_t action = whole_at(&build->actions, index);
        if (!is_below(action, model->info.action_count)) return bsw_refuse_changed(build->context);
        build->sorted[place[build->state_of[index]]++] = (entry){action, index};
    }
    for (int64_t state = 0, first = 0; state < model->state_count; first = place[state++]) {
        const int64_t pairs = sort_by_action(build->sorted + first, place[state] - first);
        model->first_pair[state + 1] = model->pair_count += pairs;
        model->most_pairs = larger(model->most_pairs, pairs);
        model->can_end |= pairs == 0;
    }
    return BSW_OK;
}

static bsw_status allocate_rows(const builder *build) {
    bsw_model *model = build->model;
    const int64_t rows = build->next_states.length;
    model->action = new_zeros(model->pair_count, sizeof(int64_t));
    model->mean_reward = new_zeros(model->pair_count, sizeof(double));
    model->first_row = new_zeros(model->pair_count + 1, sizeof(int64_t));
    model->next = new_zeros(rows, sizeof(int32_t));
    model->probability = new_zeros(rows, sizeof(double));
    bool complete = model->action && model->mean_reward && model->first_row && model->next &&
                    model->probability;
    if (build->rewards.type) complete &= (model->reward = new_zeros(rows, sizeof(double))) != NULL;
    if (build->terminated.type)
        complete &= (model->arrival = new_zeros(rows, sizeof(int32_t))) != NULL;
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(build->context);
}

/* "line 3: state 'rich', action 'net': the reward is inf, expected a finite number" */
static bsw_status refuse(const builder *build, const entry *at, const char *subject, double number,
                         const char *expected) {
    const bsw_model *model = build->model;
    const bool acts = model->info.has_actions;
    return BSW_FAIL(build->context, BSW_BAD_VALUE, "%sstate %s%s%s: %s %.12g, expected %s",
                    bsw_line_phrase(&build->lines, at->index).text,
                    bsw_state_phrase(model, build->state_of[at->index]).text,
                    acts ? ", action " : "", acts ? bsw_action_phrase(model, at->action).text : "",
                    subject, number, expected);
}

static bsw_status add_rows(const builder *build, const entry *at, double pair_reward) {
    bsw_model *model = build->model;
    const bool packed = build->offsets.type;
    const int64_t first = packed ? whole_at(&build->offsets, at->index) : at->index;
    const int64_t end = packed ? whole_at(&build->offsets, at->index + 1) : first + 1;
    const int64_t rows = build->next_states.length;
    if (first < 0 || end < first || end > rows || end - first > rows - model->row_count)
        return bsw_refuse_changed(build->context);
    for (int64_t source = first; source < end; source++) {
        const double probability = number_at(&build->probabilities, source);
        const double reward =
            build->rewards.type ? number_at(&build->rewards, source) : pair_reward;
        const double ends = number_at(&build->terminated, source);
        if (build->normalize && !(probability >= 0 && isfinite(probability)))
            return refuse(build, at, "the probability is", probability, "0 or a positive number");
        if (!build->normalize && !is_probability(probability))
            return refuse(build, at, "the probability is", probability, "a number in [0, 1]");
        if (!isfinite(reward)) return refuse(build, at, "the reward is", reward, "a finite number");
        if (ends != 0 && ends != 1) return refuse(build, at, "terminated is", ends, "0 or 1");
        if (probability == 0) continue;

        const int64_t row = model->row_count++;
        const int64_t next = whole_at(&build->next_states, source);
        if (!is_below(next, model->state_count)) return bsw_refuse_changed(build->context);
        model->next[row] = (int32_t)(ends == 1 ? model->state_count : next);
        model->probability[row] = probability;
        if (model->reward) model->reward[row] = reward;
        if (model->arrival) model->arrival[row] = (int32_t)next;
        if (fabs(reward) > model->largest_reward) model->largest_reward = fabs(reward);
        model->can_end |= ends == 1;
    }
    return BSW_OK;
}

static void average_rewards(bsw_model *model, int64_t pair) {
    double mean = 0;
    double mean_size = 0;
    bool alike = true;
    const int64_t first = model->first_row[pair];
    for (int64_t row = first; row < model->first_row[pair + 1]; row++) {
        mean += model->probability[row] * model->reward[row];
        mean_size += model->probability[row] * fabs(model->reward[row]);
        alike &= model->reward[row] == model->reward[first];
    }
    model->mean_reward[pair] = alike ? model->reward[first] : mean;
    model->cancelled_reward = fmax(model->cancelled_reward, mean_size - fabs(mean));
}

static bsw_status add_pair(const builder *build, int64_t pair, const entry *entries,
                           int64_t count) {
    bsw_model *model = build->model;
    if (build->offsets.type && count > 1)
        return refuse(build, entries + 1, "the number of its pairs is", (double)count, "1");
    const double pair_reward = number_at(&build->pair_rewards, entries->index);
    for (int64_t at = 0; at < count; at++)
        BSW_TRY(add_rows(build, entries + at, pair_reward));
    const int64_t first = model->first_row[pair];
    const int64_t end = model->first_row[pair + 1] = model->row_count;
    model->action[pair] = entries->action;
    model->most_rows = larger(model->most_rows, end - first);

    double sum = 0;
    for (int64_t row = first; row < end; row++)
        sum += model->probability[row];
    if (build->normalize ? sum == 0 || isinf(sum) : !is_nearly_one(sum)) {
        return refuse(build, entries, "the probabilities sum to", sum,
                      build->normalize ? "a positive number" : "1");
    }
    for (int64_t row = first; row < end; row++)
        model->probability[row] /= sum;
    if (model->reward) {
        average_rewards(model, pair);
    } else {
        model->mean_reward[pair] = pair_reward;
    }
    return BSW_OK;
}

static bsw_status add_pairs(const builder *build) {
    const int64_t states = build->model->state_count;
    for (int64_t state = 0, pair = 0, at = 0; state < states; state++) {
        if ((state + 1) % STATES_PER_REPORT == 0)
            BSW_TRY(bsw_report_progress(build->context, (double)state / (double)states));
        while (at < build->state_end[state]) {
            const int64_t first = at++;
            while (at < build->state_end[state] &&
                   build->sorted[at].action == build->sorted[first].action)
                at++;
            BSW_TRY(add_pair(build, pair++, build->sorted + first, at - first));
        }
    }
    return BSW_OK;
}

static bsw_status fill_model(builder *build, const bsw_model_args *args) {
    bsw_model *model = build->model;
    build->normalize = args->normalize != 0;
    BSW_TRY(open_columns(build, args));
    BSW_TRY(name_and_count(build, args));
    BSW_TRY(sort_entries(build));
    BSW_TRY(allocate_rows(build));
    BSW_TRY(add_pairs(build));
    model->info.size = sizeof model->info;
    model->info.pair_count = model->pair_count;
    model->info.row_count = model->row_count;
    model->info.pair_offsets = model->first_pair;
    model->info.pair_actions = model->action;
    model->info.costs = args->costs != 0;
    return BSW_OK;
}

bsw_status bsw_model_new(const bsw_model_args *args, bsw_model **model,
                         const bsw_context *context) {
    bsw_context whole;
    BSW_TRY(bsw_adopt_cpu_context(&whole, context));
    bsw_model_args own;
    BSW_TRY(bsw_adopt_struct(&own, sizeof own, args, offsetof(bsw_model_args, costs), "model_args",
                             &whole));
    if (!model) return BSW_FAIL(&whole, BSW_BAD_VALUE, "model is NULL, expected a place for it");
    builder build = {.model = new_zeros(1, sizeof(bsw_model)), .context = &whole};
    if (!build.model) return BSW_OUT_OF_MEMORY(&whole);
    const bsw_status status = fill_model(&build, &own);
    free(build.state_of);
    free(build.sorted);
    free(build.state_end);
    if (status == BSW_OK) {
        *model = build.model;
    } else {
        bsw_model_free(build.model);
    }
    return status;
}
