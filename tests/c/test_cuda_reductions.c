/* Q targets, scores, group advantages and whitening on a GPU.
 *
 *   test_cuda_reductions [PERCENT]   runs that share of the trials, and at least one of each family
 */
#include "check.h"
#include "cuda/sizes.h"
#include "device.h"
#include "random.h"
#include "reduction_problem.h"

#include <stdio.h>
#include <stdlib.h>

static const family families[] = {
    {"empty or tiny", 80, 0, 6, 0, 6},
    {"teams within a warp", 80, 1, 80, 1, 256},
    {"many rows", 30, 500, 3000, 1, 9},
    {"teams of several warps", 40, 1, 7, 257, 8192},
    {"rows of several blocks", 16, 1, 3, LEAST_PART + 1, 6L * LEAST_PART},
    {"a row of more blocks than one has threads", 1, 1, 1, 260L * LEAST_PART, 270L * LEAST_PART},
};

static void check_bad_offsets(void) {
    static const family sizes = {"bad offsets", 1, 1, 40, 1, 600};
    const reduction *which = &reductions[ADD_SCORES];
    problem *made = reduction_create(which, &sizes);
    while (!made->args.offsets.type) {
        problem_free(made);
        made = reduction_create(which, &sizes);
    }
    const line offsets = column_of(&made->args.offsets);
    for (int64_t i = 0; i < offsets.length; i++) {
        const double nearby = (double)random_between(-made->shape[0], 2 * made->shape[0]);
        line_set(offsets, i, RANDOM_OF(double, nearby, nearby, -1, 0x1p31 - 1, 0x1p61, -0x1p61));
    }
    solve_on_device(&which->entry, made);
    line_erase(column_of(&made->outputs[0].view));
    CHECK(array_is_erased(&made->outputs[0]), "add_scores wrote outside its output");
    problem_free(made);
}

/* This needs no GPU. */
static void check_scratch_query(void) {
    enum { SCORES = 1 << 20 };
    size_t needed = 0;
    const bsw_array scores = BSW_ARRAY(NULL, BSW_FLOAT32, SCORES);
    const bsw_context *query = BSW_CONTEXT(.device = BSW_CUDA, .scratch_needed = &needed);
    bsw_status status = bsw_whiten(BSW_ARGS(.x = scores), &scores, query);
    CHECK(status == BSW_OK && needed > 0 && needed < (size_t)SCORES / LEAST_PART * 64,
          "whiten: status %d, and %zu bytes", status, needed);
    status = bsw_group_advantages(
        BSW_ARGS(.scores = scores, .groups = BSW_ARRAY(NULL, BSW_INT64, SCORES)), &scores, query);
    CHECK(status == BSW_OK && needed > SCORES && needed < (size_t)41 * SCORES,
          "groups by id: status %d, and %zu bytes", status, needed);
}

int main(int argc, char **argv) {
    const long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    CHECK(percent > 0, "usage: test_cuda_reductions [PERCENT]");
    check_scratch_query();
    if (skips_for_no_device()) return EXIT_SKIPPED;
    start_test();
    for (const family *sizes = families; sizes < families + COUNT(families); sizes++) {
        printf("%s\n", sizes->name);
        fflush(stdout);
        for (int which = 0; which < REDUCTION_COUNT; which++)
            for (long trial = 0; trial * 100 < sizes->trials * percent; trial++)
                check_on_device(&reductions[which], sizes);
    }
    for (long trial = 0; trial * 2 < percent; trial++)
        check_bad_offsets();
    return 0;
}
