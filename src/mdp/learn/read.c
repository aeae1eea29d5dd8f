/* From the caller's arrays to samples. bsw_episode_returns says where the episodes are. */
#include "core/flat.h"
#include "mdp/learn/learn.h"
#include "mdp/model/input.h"

#include <inttypes.h>
#include <math.h>

enum { STEPS_BETWEEN_REPORTS = 1 << 20 };

/* Steps are numbered sequence by sequence. */
typedef struct {
    bsw_samples *log;
    bsw_walk walk;
    int64_t steps;
    bsw_flat rewards, gamma, mask, states, actions, next_states;
} reader;

typedef struct {
    int64_t count;
    int64_t *sequence, *start, *length; /* the start of one allocation */
    int8_t *ending;
} episode_list;

static void open_reader(reader *from, const bsw_call *call) {
    from->walk = (bsw_walk){.count = 1, .axis = {call->axis}, .shape = call->lead->shape};
    for (int axis = call->lead->ndim - 1; axis >= 0; axis--) {
        if (axis != call->axis) from->walk.axis[from->walk.count++] = axis;
    }
    from->steps = element_count(call->lead);
    const bsw_learn_args *args = from->log->args;
    const bsw_array *mask = &call->args->mask;
    bsw_flatten(&from->rewards, call->lead, &from->walk);
    bsw_flatten(&from->gamma, &call->args->gamma, &from->walk);
    bsw_flatten(&from->mask, mask->type ? mask : &BSW_NUMBER(1), &from->walk);
    bsw_flatten(&from->states, &args->states, &from->walk);
    bsw_flatten(&from->actions, &args->actions, &from->walk);
    bsw_flatten(&from->next_states, &args->next_states, &from->walk);
}

static bsw_phrase place_phrase(const bsw_walk *walk, int64_t step) {
    int64_t index[BSW_MAX_AXES];
    for (int at = 0; at < walk->count; at++) {
        index[walk->axis[at]] = step % walk->shape[walk->axis[at]];
        step /= walk->shape[walk->axis[at]];
    }
    return bsw_list_phrase(index, walk->count);
}

static bsw_status read_code(const reader *from, const bsw_flat *codes, const char *name,
                            int64_t count, int64_t step, int32_t *code) {
    const double number = read_flat(codes, step);
    if (BSW_RARELY(number < 0 || number >= (double)count)) {
        return BSW_FAIL(from->log->context, BSW_BAD_VALUE, "%s%s is %.0f, expected 0 to %" PRId64,
                        name, place_phrase(&from->walk, step).text, number, count - 1);
    }
    *code = (int32_t)number;
    return BSW_OK;
}

static bsw_status read_sample(const reader *from, int64_t step, bool terminated,
                              bsw_sample *sample) {
    const bsw_samples *log = from->log;
    *sample = (bsw_sample){.reward = read_flat(&from->rewards, step),
                           .reach = log->gamma > 0 ? read_flat(&from->gamma, step) / log->gamma : 1,
                           .next = terminated ? (int32_t)log->state_count : UNKNOWN_STATE,
                           .last = true};
    if (!isfinite(sample->reward)) {
        return BSW_FAIL(log->context, BSW_BAD_VALUE, "rewards%s is %s, expected a finite number",
                        place_phrase(&from->walk, step).text,
                        bsw_number_phrase(sample->reward).text);
    }
    BSW_TRY(read_code(from, &from->states, "states", log->state_count, step, &sample->state));
    BSW_TRY(read_code(from, &from->actions, "actions", log->action_count, step, &sample->action));
    if (from->next_states.type && !terminated) {
        BSW_TRY(read_code(from, &from->next_states, "next_states", log->state_count, step,
                          &sample->next));
    }
    if (log->gamma == 0) sample->next = (int32_t)log->state_count; /* it cannot matter */
    return BSW_OK;
}

static bsw_status read_episode(const reader *from, int64_t step, int64_t length, bool terminated) {
    bsw_samples *log = from->log;
    for (int64_t taken = 0; taken < length; step++) {
        if (step >= from->steps) return bsw_refuse_changed(log->context);
        if (read_flat(&from->mask, step) == 0) continue;
        if (log->count % STEPS_BETWEEN_REPORTS == 0) BSW_TRY(bsw_report_progress(log->context, 0));
        bsw_sample *sample = &log->samples[log->count++];
        BSW_TRY(read_sample(from, step, terminated && taken == length - 1, sample));
        if (taken++ == 0) continue;
        bsw_sample *before = sample - 1;
        if (before->next == UNKNOWN_STATE) before->next = sample->state;
        before->last = before->next != sample->state;
    }
    return BSW_OK;
}

static bsw_status list_episodes(episode_list *list, const bsw_call *call) {
    BSW_TRY(bsw_count_episodes(call->args, &list->count, &call->context));
    const int64_t count = list->count;
    list->sequence = new_zeros(count, 4 * sizeof(int64_t) + sizeof(int8_t));
    if (!list->sequence) return BSW_OUT_OF_MEMORY(&call->context);
    list->start = list->sequence + count;
    list->length = list->start + count;
    int64_t *unused_returns = list->length + count;
    list->ending = (int8_t *)(unused_returns + count);
    return bsw_episode_returns(call->args, &BSW_ARRAY(list->sequence, BSW_INT64, count),
                               &BSW_ARRAY(list->start, BSW_INT64, count),
                               &BSW_ARRAY(list->length, BSW_INT64, count),
                               &BSW_ARRAY(unused_returns, bsw_result_type(call->args), count),
                               &BSW_ARRAY(list->ending, BSW_INT8, count), &call->context);
}

static bsw_status read_episodes(bsw_samples *log, const bsw_call *call, const episode_list *list) {
    int64_t steps = 0;
    for (int64_t episode = 0; episode < list->count; episode++)
        steps += list->length[episode];
    log->samples = new_zeros(steps, sizeof *log->samples);
    if (!log->samples) return BSW_OUT_OF_MEMORY(log->context);
    reader from = {.log = log};
    open_reader(&from, call);
    for (int64_t step = 0; call->args->gamma.type != BSW_SCALAR && step < from.steps; step++) {
        const double gamma = read_flat(&from.gamma, step);
        if (gamma > log->gamma && read_flat(&from.mask, step) != 0) log->gamma = gamma;
    }
    if (call->args->gamma.type == BSW_SCALAR) log->gamma = call->args->gamma.number;
    const int64_t sequence_steps = call->args->offsets.type ? 0 : call->lead->shape[call->axis];
    for (int64_t episode = 0; episode < list->count; episode++) {
        BSW_TRY(read_episode(&from, list->sequence[episode] * sequence_steps + list->start[episode],
                             list->length[episode], list->ending[episode] == BSW_TERMINATED));
    }
    return BSW_OK;
}

bsw_status bsw_read_samples(bsw_samples *log, const bsw_call *call) {
    episode_list list = {0};
    bsw_status status = list_episodes(&list, call);
    if (status == BSW_OK) status = read_episodes(log, call, &list);
    free(list.sequence);
    return status;
}
