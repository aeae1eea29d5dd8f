/* Every estimator on a GPU against the reference, on random problems sized to reach each kernel.
 *
 *   test_cuda [PERCENT]        runs that share of the trials, and at least one of each family
 *   test_cuda without-device   checks what must work where there is no GPU */
#include "check.h"
#include "compare.h"
#include "device.h"
#include "device_sweeps.h"

#include <stdlib.h>
#include <string.h>

static void check_sweep(const estimator *which, problem *made, bool has_bad_offsets) {
    if (!has_bad_offsets) {
        solve_twice_on_device(which, made);
        check_solution(which, made);
        return;
    }
    solve_on_device(which, made);
    for (int i = 0; i < which->outputs; i++) {
        line_erase(column_of(&made->outputs[i].view));
        CHECK(array_is_erased(&made->outputs[i]), "%s wrote outside its output", which->name);
    }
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
    for (int i = 0; i < estimator_count; i++)
        run_sweep_trials(&estimators[i], percent, check_sweep);
    return 0;
}
