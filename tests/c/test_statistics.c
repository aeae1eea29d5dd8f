/* Moments and reward scaling on the CPU. */
#include "check.h"
#include "compare.h"
#include "statistics_trials.h"

#include <string.h>

static const family families[] = {
    {"empty or tiny", 200, 0, 6, 0, 6},
    {"narrow", 60, 1, 100, 1, 70},
    {"many rows", 8, 500, 1500, 1, 9},
    {"rows of about a tile", 10, 1, 4, 1000, 5000},
    {"rows of several parts", 1, 2, 2, 65537, 70000},
};

static void solve_here(const estimator *which, problem *made) { solve(which, made, 1); }

static char message[512];

static void check_refused(bsw_status status, const char *words) {
    CHECK(status != BSW_OK && strstr(message, words), "expected \"%s\", got status %d: %s", words,
          status, message);
}

static void test_refusals(void) {
    const bsw_context *context = BSW_CONTEXT(.message = message, .message_size = sizeof message);
    const double numbers[] = {1, 0, 1, 0, 1, 0};
    double room[8];
    const bsw_array two = BSW_ARRAY(numbers, BSW_FLOAT64, 2), out = BSW_ARRAY(room, BSW_FLOAT64, 2);
    check_refused(bsw_whiten(BSW_ARGS(.x = two, .mean = BSW_NUMBER(0)), &out, context),
                  "all of count, mean and m2");
    check_refused(bsw_whiten(BSW_ARGS(.x = two, .parts = two), &out, context), "expected [n, 3]");
#define SCALE(next, ...)                                                                           \
    bsw_scale_rewards(BSW_ARGS(.rewards = two, .gamma = BSW_NUMBER(1), __VA_ARGS__), &out, next,   \
                      context)
    const bsw_array next = BSW_ARRAY(room + 2, BSW_FLOAT64, 5);
    check_refused(SCALE(&next, .state = two), "state has 2 numbers");
    check_refused(SCALE(&next, .state = BSW_NUMBER(1)), "state is a number");
    check_refused(SCALE(&next, .state = BSW_ARRAY(numbers, BSW_FLOAT32, 5)), "state is float32");
    check_refused(SCALE(NULL, .eps = BSW_NUMBER(0)), "out (next_state) is nothing");
    check_refused(SCALE(&BSW_ARRAY(room + 2, BSW_FLOAT64, 4), .eps = BSW_NUMBER(0)),
                  "expected [5]");
    check_refused(SCALE(&BSW_ARRAY(room + 1, BSW_FLOAT64, 5), .eps = BSW_NUMBER(0)), "overlaps");
#undef SCALE
}

int main(void) {
    start_test();
    test_refusals();
    for (const family *sizes = families; sizes < families + COUNT(families); sizes++) {
        for (int trial = 0; trial < sizes->trials; trial++) {
            try_moments(sizes, solve_here);
            try_reward_scaling(sizes, solve_here);
        }
    }
    return 0;
}
