/* Turns, and projections onto a support, on a GPU.
 *
 *   test_cuda_turns [PERCENT]   runs that share of the trials, and at least one of each family */
#include "check.h"
#include "device.h"
#include "projection_problem.h"
#include "random.h"
#include "turn_problem.h"

#include <stdlib.h>

static const family turn_families[] = {
    {"empty or tiny", 150, 0, 6, 0, 6},
    {"teams within a warp", 100, 1, 40, 1, 256},
    {"many rows", 20, 300, 900, 1, 9},
    {"several rounds", 60, 1, 10, 300, 5000},
};

static const family projection_families[] = {
    {"empty or tiny", 150, 0, 6, 1, 6},
    {"teams within a warp", 100, 1, 30, 7, 64},
    {"teams of several warps", 20, 1, 3, 65, 600},
};

static void check_family(const reduction *which, const family *sizes, long percent) {
    for (long trial = 0; trial * 100 < sizes->trials * percent; trial++)
        check_on_device(which, sizes);
}

/* Falling offsets and supports, and too few turns. The sanitizers see any access out of bounds. */
static void check_bad_data(const reduction *which) {
    problem *made = reduction_create(which, &(family){"bad data", 1, 1, 20, 1, 300});
    bsw_args *args = &made->args;
    const bsw_array *rising = args->support.type ? &args->support : &args->offsets;
    for (int64_t i = 0; rising->type && i < rising->shape[0]; i++) {
        const double nearby = (double)random_between(-3000, 6000);
        line_set(column_of(rising), i, RANDOM_OF(double, nearby, nearby, 0, 0x1p31 - 1, -0x1p61));
    }
    for (int64_t i = 0; args->mask.type && i < count_elements(&args->mask); i++)
        line_set(element_of(&args->mask, &args->mask, i), 0, random_chance(0.5));
    solve_on_device(&which->entry, made);
    const bsw_array *out = &made->outputs[0].view;
    for (int64_t i = 0; i < count_elements(out); i++)
        line_erase(element_of(out, out, i));
    CHECK(array_is_erased(&made->outputs[0]), "%s wrote outside its output", which->entry.name);
    problem_free(made);
}

int main(int argc, char **argv) {
    const long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    CHECK(percent > 0, "usage: test_cuda_turns [PERCENT]");
    if (skips_for_no_device()) return EXIT_SKIPPED;
    start_test();
    for (const reduction *which = turn_calls; which < turn_calls + TURN_CALL_COUNT; which++) {
        for (size_t i = 0; i < COUNT(turn_families); i++)
            check_family(which, &turn_families[i], percent);
        for (long trial = 0; trial < percent; trial++)
            check_bad_data(which);
    }
    for (const reduction *which = projections; which < projections + PROJECTION_COUNT; which++) {
        for (size_t i = 0; i < COUNT(projection_families); i++)
            check_family(which, &projection_families[i], percent);
        for (long trial = 0; trial * 2 < percent; trial++)
            check_bad_data(which);
    }
    return 0;
}
