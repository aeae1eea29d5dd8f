#include "device_sweeps.h"

#include "check.h"
#include "cuda/sizes.h"
#include "random.h"

#include <stdio.h>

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

static problem *with_bad_offsets(const estimator *which, const family *sizes) {
    problem *made = problem_create(sizes, which->takes, which->outputs);
    while (!made->args.offsets.type) {
        problem_free(made);
        made = problem_create(sizes, which->takes, which->outputs);
    }
    spoil_offsets(column_of(&made->args.offsets), made->shape[0]);
    return made;
}

void run_sweep_trials(const estimator *which, long percent,
                      void (*check)(const estimator *which, problem *made, bool has_bad_offsets)) {
    puts(which->name);
    fflush(stdout);
    for (size_t i = 0; i < COUNT(families) + COUNT(packed_families); i++) {
        const bool is_bad = i >= COUNT(families);
        const family *sizes = is_bad ? &packed_families[i - COUNT(families)] : &families[i];
        for (long trial = 0; trial * 100 < sizes->trials * percent; trial++) {
            problem *made = is_bad ? with_bad_offsets(which, sizes)
                                   : problem_create(sizes, which->takes, which->outputs);
            check(which, made, is_bad);
            problem_free(made);
        }
    }
}
