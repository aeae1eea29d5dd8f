/* An input that changes during a call may give any numbers or an error, but no access out of bounds
 * and no endless loop. A timer's signal makes the change, since on a busy machine a thread would
 * seldom run at the right moment. AddressSanitizer sees the small overruns. */
#define _XOPEN_SOURCE 700

#include "check.h"
#include "random.h"

#include <backsweep/backsweep.h>
#include <backsweep/mdp.h>
#include <backsweep/sampling.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

/* More steps than the sweep along time takes in one chunk. */
enum { STEPS = 40000, SEQUENCES = 2000, WIDTH = 40, STATES = 100, CHANGES = 40, LATEST_US = 1500 };

typedef int64_t pattern(int64_t index);

static int64_t zeros(int64_t index) { return (void)index, 0; }
static int64_t ones(int64_t index) { return (void)index, 1; }
static int64_t rising(int64_t index) { return index; }
static int64_t cycling(int64_t index) { return index % STATES; }
static int64_t scattered(int64_t index) { return index % 5000 * 7919; }
static int64_t elsewhere(int64_t index) { return index * 104729 + 1; }
static int64_t far_below(int64_t index) { return -1 - index * 104729; }
static int64_t by_pair(int64_t index) { return index / STATES; }
static int64_t even_offsets(int64_t index) { return index * (STEPS / SEQUENCES); }
static int64_t early_offsets(int64_t index) { return index < SEQUENCES ? index : STEPS; }
static int64_t late_offsets(int64_t index) { return index ? STEPS - SEQUENCES + index : 0; }

static size_t bytes_of(const bsw_array *array) {
    return (size_t)array->shape[0] * (array->type == BSW_BOOL ? 1 : 8);
}

static void fill(void *data, const bsw_array *like, pattern *number) {
    for (int64_t index = 0; index < like->shape[0]; index++) {
        if (like->type == BSW_BOOL) ((uint8_t *)data)[index] = (uint8_t)number(index);
        if (like->type == BSW_INT64) ((int64_t *)data)[index] = number(index);
        if (like->type == BSW_FLOAT64) ((double *)data)[index] = (double)number(index);
    }
}

static bsw_array array_of(bsw_type type, const int64_t *length, pattern *number) {
    bsw_array array = {.type = type, .ndim = 1, .shape = length};
    array.data = allocate(bytes_of(&array), 1);
    fill((void *)array.data, &array, number);
    return array;
}

static bsw_array reshaped(bsw_array array, bsw_type type, int ndim, const int64_t *shape) {
    return (bsw_array){.data = array.data, .type = type, .ndim = ndim, .shape = shape};
}

static const int64_t grid[] = {STEPS / WIDTH, WIDTH};
static bsw_array in_rows(bsw_array array) { return reshaped(array, array.type, 2, grid); }
static bsw_array narrowed(bsw_array array) { return reshaped(array, BSW_FLOAT32, 1, array.shape); }

static bsw_array numbers, per_sequence, out, out_2, out_whole; /* that stay as they are */
static bsw_array offsets, flags, indices, ranks;               /* that change */

static bsw_status packed_gae(void) {
    return bsw_gae(BSW_ARGS(.rewards = numbers, .values = numbers, .gamma = BSW_NUMBER(0.5),
                            .lam = BSW_NUMBER(0.5), .bootstrap = per_sequence, .offsets = offsets,
                            .mask = flags),
                   &out, &out_2, NULL);
}

static bsw_status packed_td_targets(void) {
    return bsw_td_targets(BSW_ARGS(.rewards = numbers, .values = numbers, .gamma = BSW_NUMBER(0.5),
                                   .bootstrap = per_sequence, .offsets = offsets),
                          &out, NULL);
}

static bsw_status packed_scan_forwards(void) {
    return bsw_scan(BSW_ARGS(.x = numbers, .decay = BSW_NUMBER(0.5), .initial = per_sequence,
                             .reverse = BSW_NUMBER(0), .offsets = offsets),
                    &out, NULL);
}

static bsw_status packed_gradient(void) {
    return bsw_gradient(BSW_RETURNS,
                        BSW_ARGS(.upstream = numbers, .gamma = BSW_NUMBER(0.5), .offsets = offsets,
                                 .wrt = BSW_NUMBER(BSW_INPUT_REWARDS)),
                        &out, NULL);
}

static bsw_status packed_windows(void) {
    return bsw_nstep_returns(BSW_ARGS(.rewards = numbers, .values = numbers, .n = BSW_NUMBER(5),
                                      .gamma = BSW_NUMBER(0.5), .bootstrap = per_sequence,
                                      .offsets = offsets),
                             &out, NULL);
}

static bsw_status packed_masked_transitions(void) {
    return bsw_nstep_transitions(BSW_ARGS(.rewards = numbers, .n = BSW_NUMBER(5), .mask = flags,
                                          .gamma = BSW_NUMBER(0.5), .offsets = offsets),
                                 &out, &out_2, &out_whole, NULL);
}

static bsw_status packed_scores(void) {
    return bsw_add_scores(
        BSW_ARGS(.rewards = numbers, .scores = per_sequence, .offsets = offsets, .mask = flags),
        &out, NULL);
}

static bsw_status sampled_transitions(void) {
    const bsw_array sums = narrowed(out), discounts = narrowed(out_2);
    return bsw_nstep_transitions(BSW_ARGS(.rewards = narrowed(numbers), .terminated = flags,
                                          .n = BSW_NUMBER(3), .gamma = BSW_NUMBER(0.5),
                                          .at = indices),
                                 &sums, &discounts, &out_whole, NULL);
}

static bsw_status list_episodes(const bsw_args *args) {
    static const bsw_type types[] = {BSW_INT64, BSW_INT64, BSW_INT64, BSW_FLOAT64, BSW_INT8};
    int64_t count = 0;
    bsw_status status = bsw_count_episodes(args, &count, NULL);
    bsw_array columns[COUNT(types)];
    for (size_t at = 0; at < COUNT(types); at++) {
        void *data = allocate((size_t)count, types[at] == BSW_INT8 ? 1 : 8);
        columns[at] = (bsw_array){.data = data, .type = types[at], .ndim = 1, .shape = &count};
    }
    if (status == BSW_OK) {
        status = bsw_episode_returns(args, &columns[0], &columns[1], &columns[2], &columns[3],
                                     &columns[4], NULL);
    }
    for (size_t at = 0; at < COUNT(types); at++)
        free((void *)columns[at].data);
    return status;
}

static bsw_status packed_episodes(void) {
    return list_episodes(BSW_ARGS(.rewards = numbers, .terminated = flags, .offsets = offsets));
}

static bsw_status episodes_side_by_side(void) {
    return list_episodes(
        BSW_ARGS(.rewards = in_rows(numbers), .terminated = in_rows(flags), .axis = BSW_NUMBER(0)));
}

static bsw_status groups(void) {
    return bsw_group_advantages(BSW_ARGS(.scores = numbers, .groups = indices, .mask = flags), &out,
                                NULL);
}

static bsw_status double_q_targets(void) {
    const bsw_array targets = reshaped(out, BSW_FLOAT64, 1, grid);
    return bsw_q_targets(BSW_ARGS(.rewards = reshaped(numbers, BSW_FLOAT64, 1, grid),
                                  .next_q = in_rows(numbers), .select_q = in_rows(ranks),
                                  .legal = in_rows(flags), .gamma = BSW_NUMBER(0.5)),
                         &targets, NULL);
}

/* Columns that the calls on models take beside the one that changes. */
static bsw_array some_states, many_actions, pair_states, pair_actions, equal_chances;

static bsw_status learn(void) {
    bsw_learn_results results = {.size = sizeof results};
    const bsw_args *steps =
        BSW_ARGS(.rewards = numbers, .gamma = BSW_NUMBER(0), .offsets = offsets, .mask = flags);
    return bsw_learn(BSW_LEARN_ARGS(.steps = steps, .method = BSW_TD, .states = some_states,
                                    .state_count = STATES),
                     &results, NULL);
}

static bsw_status build_and_check(const bsw_model_args *args) {
    bsw_model *model = NULL;
    bsw_status status = bsw_model_new(args, &model, NULL);
    if (status != BSW_OK) return status;
    const bsw_model_info *info = bsw_model_describe(model);
    for (int64_t pair = 0; pair < info->pair_count; pair++) {
        CHECK(info->pair_actions[pair] >= 0 && info->pair_actions[pair] < info->action_count,
              "the model has an action that it does not count");
    }
    bsw_mdp_results results = {.size = sizeof results};
    status =
        bsw_check(BSW_MDP_ARGS(.model = model, .gamma = BSW_NUMBER(0.5),
                               .values = reshaped(numbers, BSW_FLOAT64, 1, &info->state_count)),
                  &results, NULL);
    bsw_model_free(model);
    return status;
}

static bsw_status model_of(bsw_array states, bsw_array actions, bsw_array next_states) {
    return build_and_check(BSW_MODEL_ARGS(.state_count = STATES, .states = states,
                                          .actions = actions, .next_states = next_states,
                                          .probabilities = numbers, .rewards = numbers));
}

static bsw_status model_by_states(void) { return model_of(indices, many_actions, some_states); }
static bsw_status model_by_actions(void) { return model_of(some_states, indices, some_states); }
static bsw_status model_by_next(void) { return model_of(some_states, many_actions, indices); }

static bsw_status packed_model(void) {
    return build_and_check(BSW_MODEL_ARGS(.states = pair_states, .actions = pair_actions,
                                          .offsets = offsets, .next_states = some_states,
                                          .probabilities = equal_chances,
                                          .pair_rewards = per_sequence));
}

static void *target, *replacement;
static size_t bytes;
static volatile sig_atomic_t has_changed;

static void change(int signal) {
    (void)signal;
    memcpy(target, replacement, bytes);
    has_changed = 1;
}

/* The call succeeds with `before`, and at some moment meets `after`. */
static void race(const char *name, bsw_status (*call)(void), const bsw_array *array,
                 pattern *before, pattern *after) {
    target = (void *)array->data;
    bytes = bytes_of(array);
    void *usual = memcpy(allocate(bytes, 1), target, bytes);
    void *first = allocate(bytes, 1);
    replacement = allocate(bytes, 1);
    fill(first, array, before);
    fill(replacement, array, after);
    memcpy(target, first, bytes);
    CHECK(call() == BSW_OK, "%s fails before anything changes", name);
    for (int round = 0; round < CHANGES; round++) {
        memcpy(target, first, bytes);
        has_changed = 0;
        const struct itimerval once = {.it_value.tv_usec = (int)random_between(1, LATEST_US)};
        CHECK(setitimer(ITIMER_REAL, &once, NULL) == 0, "cannot set a timer");
        while (!has_changed) {
            const bsw_status status = call();
            CHECK(status == BSW_OK || status == BSW_BAD_VALUE, "%s: status %d", name, status);
        }
    }
    memcpy(target, usual, bytes);
    free(usual);
    free(first);
    free(replacement);
}

#define RACE(call, array, before, after) race(#call " on " #array, call, &(array), before, after)
#define RACE_OFFSETS(call)                                                                         \
    (RACE(call, offsets, early_offsets, late_offsets),                                             \
     RACE(call, offsets, late_offsets, early_offsets), RACE(call, offsets, even_offsets, zeros),   \
     RACE(call, offsets, even_offsets, elsewhere), RACE(call, offsets, even_offsets, far_below))

static void make_arrays(void) {
    static const int64_t steps = STEPS, sequences = SEQUENCES, bounds = SEQUENCES + 1;
    numbers = array_of(BSW_FLOAT64, &steps, ones);
    per_sequence = array_of(BSW_FLOAT64, &sequences, ones);
    out = array_of(BSW_FLOAT64, &steps, zeros);
    out_2 = array_of(BSW_FLOAT64, &steps, zeros);
    out_whole = array_of(BSW_INT64, &steps, zeros);
    offsets = array_of(BSW_INT64, &bounds, even_offsets);
    flags = array_of(BSW_BOOL, &steps, ones);
    indices = array_of(BSW_INT64, &steps, scattered);
    ranks = array_of(BSW_FLOAT64, &steps, ones);
    some_states = array_of(BSW_INT64, &steps, cycling);
    many_actions = array_of(BSW_INT64, &steps, rising);
    pair_states = array_of(BSW_INT64, &sequences, cycling);
    pair_actions = array_of(BSW_INT64, &sequences, by_pair);
    equal_chances = array_of(BSW_FLOAT64, &steps, zeros);
    for (int64_t row = 0; row < STEPS; row++)
        ((double *)equal_chances.data)[row] = (double)SEQUENCES / STEPS;
}

int main(void) {
    start_test();
    make_arrays();
    bsw_set_num_threads(1);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = change}, NULL) == 0, "no handler");

    RACE_OFFSETS(packed_gae);
    RACE_OFFSETS(packed_td_targets);
    RACE_OFFSETS(packed_scan_forwards);
    RACE_OFFSETS(packed_gradient);
    RACE_OFFSETS(packed_windows);
    RACE_OFFSETS(packed_masked_transitions);
    RACE_OFFSETS(packed_scores);
    RACE_OFFSETS(packed_episodes);
    RACE_OFFSETS(learn);
    RACE(packed_model, offsets, even_offsets, elsewhere);
    RACE(packed_model, offsets, even_offsets, far_below);

    RACE(packed_gae, flags, ones, zeros);
    RACE(packed_masked_transitions, flags, ones, zeros);
    RACE(packed_episodes, flags, zeros, ones);
    RACE(episodes_side_by_side, flags, zeros, ones);
    RACE(episodes_side_by_side, flags, ones, zeros);
    RACE(groups, flags, zeros, ones);
    RACE(double_q_targets, flags, ones, zeros);
    RACE(learn, flags, ones, zeros);

    RACE(groups, indices, cycling, elsewhere);
    RACE(groups, indices, scattered, far_below);
    RACE(sampled_transitions, indices, rising, elsewhere);
    RACE(sampled_transitions, indices, rising, far_below);
    RACE(double_q_targets, ranks, ones, zeros);
    RACE(model_by_states, indices, cycling, zeros);
    RACE(model_by_states, indices, cycling, elsewhere);
    RACE(model_by_actions, indices, by_pair, far_below);
    RACE(model_by_next, indices, cycling, elsewhere);
    return 0;
}
