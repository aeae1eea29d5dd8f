/* n-step windows on the CPU: random problems, threads, and what a replay buffer refuses. */
#include "check.h"
#include "compare.h"
#include "nstep_trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void solve_alone(const estimator *which, problem *made) { solve(which, made, 1); }

static void check_same_bits(nstep_kind kind, const family *sizes) {
    const estimator *which = nstep_estimator(kind);
    const int outputs = which->outputs;
    problem *made = nstep_problem(kind, sizes);
    unsigned char *alone[MAX_OUTPUTS];
    solve(which, made, 1);
    for (int i = 0; i < outputs; i++) {
        owned_array *output = &made->outputs[i];
        alone[i] = memcpy(allocate(output->bytes, 1), output->memory, output->bytes);
        array_erase(output);
    }
    solve(which, made, 3);
    for (int i = 0; i < outputs; i++) {
        const bool same = memcmp(alone[i], made->outputs[i].memory, made->outputs[i].bytes) == 0;
        if (!same) problem_print(made);
        CHECK(same, "%s, n %g: threads changed output %d", which->name, made->args.n.number, i);
        free(alone[i]);
    }
    problem_free(made);
}

static void test_threads(void) {
    static const family large[] = {{"long", 6, 1, 1, 1100000, 1200000},
                                   {"many", 12, 500, 600, 2100, 2300}};
    for (size_t i = 0; i < COUNT(large); i++) {
        for (int trial = 0; trial < large[i].trials; trial++) {
            if (is_our_turn())
                check_same_bits(trial % 2 ? NSTEP_RETURNS : NSTEP_TRANSITIONS, &large[i]);
        }
    }
}

enum { SLOTS = 6, UNTOUCHED = 99 };

typedef struct outcome {
    bsw_status status;
    char message[512];
    double rewards[SLOTS], discounts[SLOTS];
    int64_t last[SLOTS];
} outcome;

/* Of the rewards 1, 2, 4 ... 32, two at a time. */
static outcome transitions(bsw_args *args) {
    static const double rewards[SLOTS] = {1, 2, 4, 8, 16, 32};
    outcome got = {.rewards = {UNTOUCHED}, .discounts = {UNTOUCHED}, .last = {UNTOUCHED}};
    bsw_args whole = *args;
    whole.rewards = BSW_ARRAY(rewards, BSW_FLOAT64, SLOTS);
    if (!whole.gamma.type) whole.gamma = BSW_NUMBER(0.5);
    if (!whole.n.type) whole.n = BSW_NUMBER(2);
    const bsw_array *like = whole.at.type ? &whole.at : &whole.rewards;
    got.status = bsw_nstep_transitions(
        &whole, &(bsw_array){got.rewards, BSW_FLOAT64, like->ndim, like->shape, NULL, 0},
        &(bsw_array){got.discounts, BSW_FLOAT64, like->ndim, like->shape, NULL, 0},
        &(bsw_array){got.last, BSW_INT64, like->ndim, like->shape, NULL, 0},
        BSW_CONTEXT(.message = got.message, .message_size = sizeof got.message));
    return got;
}

static void check_refused(bsw_args *args, const char *words) {
    const outcome got = transitions(args);
    CHECK(got.status != BSW_OK && strstr(got.message, words), "expected \"%s\", got \"%s\"", words,
          got.message);
    CHECK(got.rewards[0] == UNTOUCHED && got.discounts[0] == UNTOUCHED && got.last[0] == UNTOUCHED,
          "wrote before it said \"%s\"", got.message);
}

static void check_first(bsw_args *args, double reward, double discount, int64_t last) {
    const outcome got = transitions(args);
    CHECK(got.status == BSW_OK && !got.message[0], "refused: %s", got.message);
    CHECK(got.rewards[0] == reward && got.discounts[0] == discount && got.last[0] == last,
          "got (%g, %g, %d), expected (%g, %g, %d)", got.rewards[0], got.discounts[0],
          (int)got.last[0], reward, discount, (int)last);
}

#define PAIR(first, second) BSW_ARRAY(((const int64_t[]){first, second}), BSW_INT64, 2)

static void test_ring(void) {
    check_first(BSW_ARGS(.at = BSW_NUMBER(5), .head = BSW_NUMBER(2)), 32.5, 0.25, 0);
    check_first(BSW_ARGS(.at = BSW_NUMBER(1), .head = BSW_NUMBER(2)), 2, 0.5, 1);
    check_first(BSW_ARGS(.head = BSW_NUMBER(2), .ring_size = BSW_NUMBER(4)), 0, 0, -1);
    check_refused(BSW_ARGS(.n = BSW_NUMBER(0)), "n is 0");
    check_refused(BSW_ARGS(.head = BSW_NUMBER(6)), "head is 6");
    check_refused(BSW_ARGS(.ring_size = BSW_NUMBER(7)), "size is 7");
    check_refused(BSW_ARGS(.offsets = PAIR(0, 6), .head = BSW_NUMBER(1)), "offsets came with head");
    check_refused(BSW_ARGS(.at = PAIR(0, 6)), "at[1] is 6");
    check_refused(BSW_ARGS(.at = PAIR(0, -1)), "at[1] is -1");
    check_refused(BSW_ARGS(.at = BSW_NUMBER(0.5)), "at is 0.5");
    check_refused(BSW_ARGS(.at = BSW_ARRAY((const float[]){0}, BSW_FLOAT32, 1)), "at is float32");
    check_refused(BSW_ARGS(.at = PAIR(0, 1), .head = BSW_NUMBER(4), .ring_size = BSW_NUMBER(3)),
                  "at[1] is 1, an empty slot");
    check_refused(BSW_ARGS(.at = PAIR(0, 1), .offsets = PAIR(0, 7)), "offsets[1] is 7");
}

static void test_only_steps_read_are_checked(void) {
    const bsw_array flags = BSW_ARRAY(((const float[]){0, 0, 1, 7, 0, 0}), BSW_FLOAT32, SLOTS);
    const bsw_array gamma = BSW_ARRAY(((const float[]){1, 1, 1, NAN, 1, 1}), BSW_FLOAT32, SLOTS);
    const bsw_array mask = BSW_ARRAY(((const bool[]){1, 1, 1, 0, 1, 1}), BSW_BOOL, SLOTS);
    check_first(BSW_ARGS(.at = PAIR(2, 4), .terminated = flags, .gamma = gamma), 4, 0, 2);
    check_first(BSW_ARGS(.at = PAIR(1, 4), .gamma = gamma), 6, 1, 2);
    check_first(BSW_ARGS(.at = PAIR(2, 3), .gamma = gamma, .mask = mask), 20, 1, 4);
    check_first(BSW_ARGS(.terminated = flags, .gamma = gamma, .ring_size = BSW_NUMBER(3)), 3, 1, 1);
    check_refused(BSW_ARGS(.at = PAIR(0, 2), .gamma = gamma), "gamma[3] is ");
    check_refused(BSW_ARGS(.at = PAIR(0, 3), .truncated = flags), "truncated[3] is 7");
    check_refused(BSW_ARGS(.at = PAIR(0, 2), .mask = flags), "mask[3] is 7");
    check_refused(BSW_ARGS(.terminated = flags, .ring_size = BSW_NUMBER(4)), "terminated[3] is 7");
}

int main(void) {
    start_test();
    test_ring();
    test_only_steps_read_are_checked();
    run_nstep_trials(solve_alone, 100);
    test_threads();
    return 0;
}
