/* n-step windows on a GPU against a direct sum.
 *
 *   test_cuda_nstep [PERCENT]   runs that share of the trials, and at least one of each family */
#include "check.h"
#include "device.h"
#include "nstep_trials.h"
#include "random.h"

#include <stdio.h>
#include <stdlib.h>

static void spoil_indices(line indices, int64_t limit) {
    for (int64_t i = 0; i < indices.length; i++) {
        if (random_chance(0.5)) continue;
        const double nearby = (double)random_between(-limit, 2 * limit);
        line_set(indices, i,
                 RANDOM_OF(double, nearby, nearby, -1, (double)limit, 0x1p31 - 1, -0x1p31, 0x1p61,
                           -0x1p61));
    }
}

static void check_bad_indices(nstep_kind kind) {
    static const family sizes = {"bad offsets, indices and rings", 0, 1, 1, 1, 5000};
    problem *made = nstep_problem(kind, &sizes);
    const int64_t steps = made->shape[made->axis];
    if (made->args.offsets.type) spoil_indices(column_of(&made->args.offsets), steps);
    if (made->args.at.type) spoil_indices(batch_row(made, &made->args.at, 0), steps);
    respell_nstep(made);
    const bsw_array *const ring[] = {&made->args.head, &made->args.ring_size};
    for (size_t i = 0; i < COUNT(ring); i++)
        if (ring[i]->data) spoil_indices(element_of(ring[i], ring[i], 0), steps);
    solve_on_device(nstep_estimator(kind), made);
    check_nstep_stays_inside(kind, made);
    problem_free(made);
}

int main(int argc, char **argv) {
    enum { BAD_TRIALS = 60 };
    const long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    CHECK(percent > 0, "usage: test_cuda_nstep [PERCENT]");
    if (skips_for_no_device()) return EXIT_SKIPPED;
    start_test();
    run_nstep_trials(solve_on_device, percent);
    for (nstep_kind kind = 0; kind < NSTEP_KINDS; kind++) {
        for (long trial = 0; trial * 100 < BAD_TRIALS * percent; trial++)
            check_bad_indices(kind);
    }
    return 0;
}
