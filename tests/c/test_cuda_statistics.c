/* Moments and reward scaling on a GPU.
 *
 *   test_cuda_statistics [PERCENT]   runs that share of the trials, and at least one of each family
 */
#include "check.h"
#include "cuda/sizes.h"
#include "device.h"
#include "statistics_trials.h"

#include <stdlib.h>

static const family families[] = {
    {"empty or tiny", 300, 0, 6, 0, 6},
    {"teams within a warp", 80, 1, 40, 1, 200},
    {"many rows", 20, 300, 600, 1, 9},
    {"rows of several blocks", 40, 1, 3, LEAST_PART + 1, 4L * LEAST_PART},
};

int main(int argc, char **argv) {
    const long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    CHECK(percent > 0, "usage: test_cuda_statistics [PERCENT]");
    if (skips_for_no_device()) return EXIT_SKIPPED;
    start_test();
    for (const family *sizes = families; sizes < families + COUNT(families); sizes++) {
        for (long trial = 0; trial * 100 < sizes->trials * percent; trial++) {
            try_moments(sizes, solve_on_device);
            try_reward_scaling(sizes, solve_on_device);
        }
    }
    return 0;
}
