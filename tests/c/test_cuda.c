/* Every estimator on a GPU against the reference, on random problems sized to reach each kernel.
 *
 *   test_cuda [PERCENT]        runs that share of the trials, and at least one of each family
 *   test_cuda without-device   checks what must work where there is no GPU */
#include "check.h"
#include "compare.h"
#include "cuda/sizes.h"
#include "device.h"
#include "random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FULL_CARD_TRIALS = BSW_CARD_SIZE(2, 30) };

/* Only fixed sizes keep every row aligned for the widest loads. */
static const family families[] = {
    {"empty or tiny", 60, 0, 6, 0, 6},
    {"one sequence of a few blocks", 60, 1, 1, 1, 7000},
    {"short", 30, 4, 600, 1, 20},
    {"short and aligned", 16, 256, 256, 16, 16},
    {"narrow", 40, 2, 40, 1, 600},
    {"narrow and aligned", 12, 8, 8, 4112, 4112},
    {"wide and aligned", 8, 528, 528, 80, 80},
    {"one sequence of many blocks", 6, 1, 1, 65530, 150000},
    {"several sequences of many blocks", 4, 2, 6, 20000, 30000},
    {"rows whose blocks walk three tiles", FULL_CARD_TRIALS, ENOUGH_BLOCKS, ENOUGH_BLOCKS + 2, 4097,
     4400},
    {"columns whose blocks walk three tiles or four", FULL_CARD_TRIALS, 32L * ENOUGH_BLOCKS,
     32L * ENOUGH_BLOCKS + 40, 129, 200},
};

static const family packed_families[] = {
    {"bad offsets in one block", 20, 1, 1, 1, 300},
    {"bad offsets over many blocks", 12, 1, 1, 2000, 30000},
};

static void check_random_problem(const estimator *which, const family *sizes) {
    problem *made = problem_create(sizes, which->takes, which->outputs);
    solve_on_device(which, made);
    check_solution(which, made);
    problem_free(made);
}

static void spoil_offsets(line offsets, int64_t steps) {
    const double rate = RANDOM_OF(double, 0, 0.1, 1);
    const int64_t surely = RANDOM_OF(int64_t, 0, offsets.length / 2, offsets.length - 1);
    for (int64_t i = 0; i < offsets.length; i++) {
        if (i != surely && !random_chance(rate)) continue;
        const double nearby = (double)random_between(-steps, 2 * steps);
        line_set(offsets, i,
                 RANDOM_OF(double, nearby, nearby, -1, (double)steps + 1, 0x1p31 - 1, -0x1p31,
                           0x1p61, -0x1p61));
    }
}

static void check_bad_offsets(const estimator *which, const family *sizes) {
    problem *made = problem_create(sizes, which->takes, which->outputs);
    while (!made->args.offsets.type) {
        problem_free(made);
        made = problem_create(sizes, which->takes, which->outputs);
    }
    spoil_offsets(column_of(&made->args.offsets), made->shape[0]);
    solve_on_device(which, made);
    for (int i = 0; i < which->outputs; i++) {
        bsw_array output = made->outputs[i].view;
        line_erase(column_of(&output));
        CHECK(array_is_erased(&made->outputs[i]), "%s wrote outside its output", which->name);
    }
    problem_free(made);
}

static void run_family(const family *sizes, long percent,
                       void (*check)(const estimator *, const family *)) {
    printf("%s\n", sizes->name);
    fflush(stdout);
    for (const estimator *which = estimators; which < estimators + estimator_count; which++)
        for (long trial = 0; trial * 100 < sizes->trials * percent; trial++)
            check(which, sizes);
}

static void test_without_device(void) {
    enum { STEPS = 1 << 20 };
    static float rewards[STEPS], out[STEPS];
    CHECK(why_no_device(), "hide the GPU with CUDA_VISIBLE_DEVICES=-1");
    CHECK(bsw_built_for(BSW_CUDA), "the library denies having CUDA");

    char message[512] = "";
    size_t needed = 0;
    bsw_args *args =
        BSW_ARGS(.rewards = BSW_ARRAY(NULL, BSW_FLOAT32, STEPS), .gamma = BSW_NUMBER(0.9));
    bsw_context *context = BSW_CONTEXT(.message = message, .message_size = sizeof message,
                                       .device = BSW_CUDA, .scratch_needed = &needed);
    bsw_status status = bsw_returns(args, &BSW_ARRAY(NULL, BSW_FLOAT32, STEPS), context);
    CHECK(status == BSW_OK, "the scratch query failed: %s", message);
    CHECK(needed > 0 && needed < sizeof out, "one long sequence needs %zu bytes", needed);

    args->rewards.data = rewards;
    context->scratch_needed = NULL;
    context->scratch = allocate(needed, 1);
    context->scratch_size = needed - 1;
    status = bsw_returns(args, &BSW_ARRAY(out, BSW_FLOAT32, STEPS), context);
    CHECK(status == BSW_BAD_VALUE && strstr(message, "scratch"),
          "too little scratch gave status %d: %s", status, message);

    message[0] = '\0';
    context->scratch_size = needed;
    status = bsw_returns(args, &BSW_ARRAY(out, BSW_FLOAT32, STEPS), context);
    CHECK(status == BSW_DEVICE_ERROR && message[0], "no device gave status %d: %s", status,
          message);
    free(context->scratch);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "without-device") == 0) {
        test_without_device();
        return 0;
    }
    const long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    CHECK(percent > 0, "usage: test_cuda [PERCENT | without-device]");
    if (skips_for_no_device()) return EXIT_SKIPPED;
    start_test();
    for (size_t i = 0; i < COUNT(families); i++)
        run_family(&families[i], percent, check_random_problem);
    for (size_t i = 0; i < COUNT(packed_families); i++)
        run_family(&packed_families[i], percent, check_bad_offsets);
    return 0;
}
