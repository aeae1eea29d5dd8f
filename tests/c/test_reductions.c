/* Q targets, scores, group advantages and whitening on the CPU. */
#include "check.h"
#include "reduction_problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const family families[] = {
    {"empty or tiny", 400, 0, 6, 0, 6},
    {"narrow", 200, 1, 40, 1, 70},
    {"wide", 40, 8, 40, 100, 300},
    {"many rows", 30, 500, 1500, 1, 9},
    {"rows of about a tile", 30, 1, 5, 1000, 5000},
    {"rows of several parts", 3, 1, 2, 65537, 70000},
};

static const family threaded_families[] = {
    {"many rows", 1, 270000, 270000, 8, 8},
    {"two long rows", 1, 2, 2, 1100000, 1100000},
};

/* Sums measured from the first or the last score would lose 17 bits here. */
static void test_outliers_at_the_ends(void) {
    enum { SCORES = 200000 };
    static double scores[SCORES], out[SCORES];
    static int8_t ids[SCORES];
    static expectation expected[SCORES];
    for (int i = 0; i < SCORES; i++)
        scores[i] = i == 0 || i == SCORES - 1 ? 1e9 : 0.1;
    const bsw_array groups[] = {BSW_NUMBER(SCORES), BSW_ARRAY(ids, BSW_INT8, SCORES)};
    for (size_t i = 0; i < COUNT(groups); i++) {
        const bsw_args *args =
            BSW_ARGS(.scores = BSW_ARRAY(scores, BSW_FLOAT64, SCORES), .groups = groups[i]);
        CHECK(bsw_group_advantages(args, &BSW_ARRAY(out, BSW_FLOAT64, SCORES), NULL) == BSW_OK,
              "refused");
        expect_group_advantages(args, expected);
        for (int at = 0; at < 2; at++)
            CHECK(fabs(out[at] - expected[at].value) <= 1e-10 * expected[at].size,
                  "groups %zu: %.17g, expected %.17g", i, out[at], expected[at].value);
    }
}

/* The same in two lines, of which the second has no outlier; and then with weights. */
static void test_outliers_in_one_line(void) {
    enum { LENGTH = 100000 };
    static double scores[2 * LENGTH], out[2 * LENGTH];
    static expectation expected[2 * LENGTH];
    const double one = 1;
    for (int i = 0; i < 2 * LENGTH; i++)
        scores[i] = i == 0 ? 1e9 : i % 4 == 1 ? 0.3 : 0.1;
    bsw_args args = *BSW_ARGS(.scores = BSW_ARRAY(scores, BSW_FLOAT64, LENGTH, 2),
                              .groups = BSW_NUMBER(LENGTH), .axis = BSW_NUMBER(0));
    const bsw_array weights[] = {{0}, BSW_ARRAY(&one, BSW_FLOAT64, 1, 1)};
    for (size_t i = 0; i < COUNT(weights); i++) {
        args.weights = weights[i];
        CHECK(bsw_group_advantages(&args, &BSW_ARRAY(out, BSW_FLOAT64, LENGTH, 2), NULL) == BSW_OK,
              "refused");
        expect_group_advantages(&args, expected);
        for (int at = 0; at < 4; at++)
            CHECK(fabs(out[at] - expected[at].value) <= 1e-10 * expected[at].size,
                  "weights %zu: %.17g, expected %.17g", i, out[at], expected[at].value);
    }
}

static void check_refused(int which, const bsw_args *args, bsw_status expected, const char *words) {
    double out[2] = {7, 7};
    char message[512];
    const bsw_status status = reductions[which].entry.call(
        args, &BSW_ARRAY(out, BSW_FLOAT64, 2),
        BSW_CONTEXT(.message = message, .message_size = sizeof message));
    CHECK(status == expected && strstr(message, words), "expected \"%s\", got status %d: %s", words,
          status, message);
    CHECK(out[0] == 7 && out[1] == 7, "a call that failed with \"%s\" wrote its output", message);
}

static void test_refusals(void) {
    const double numbers[] = {1, 0, 1, 0, 1, 0};
    const uint8_t bytes[] = {1, 2, 0, 0, 1, 0};
    const bsw_array two = BSW_ARRAY(numbers, BSW_FLOAT64, 2);
    const bsw_array three = BSW_ARRAY(numbers, BSW_FLOAT64, 3);
    const bsw_array q = BSW_ARRAY(numbers, BSW_FLOAT64, 2, 3);
    const bsw_array bad_flags = BSW_ARRAY(bytes, BSW_UINT8, 2);
#define Q_ARGS(...) BSW_ARGS(.rewards = two, .gamma = BSW_NUMBER(0.9), __VA_ARGS__)
    check_refused(Q_TARGETS, Q_ARGS(.next_q = two), BSW_BAD_VALUE, "next_q has shape [2]");
    check_refused(Q_TARGETS, Q_ARGS(.next_q = BSW_NUMBER(1)), BSW_BAD_TYPE, "next_q is the number");
    check_refused(Q_TARGETS, Q_ARGS(.next_q = q, .select_q = q, .policy = q), BSW_BAD_VALUE,
                  "both given");
    check_refused(Q_TARGETS, Q_ARGS(.next_q = q, .policy = BSW_ARRAY(numbers, BSW_FLOAT64, 1, 3)),
                  BSW_BAD_VALUE, "policy has shape [1, 3], expected [2, 3]");
    check_refused(Q_TARGETS, Q_ARGS(.next_q = q, .legal = three), BSW_BAD_VALUE, "legal has shape");
    check_refused(Q_TARGETS, Q_ARGS(.next_q = q, .legal = BSW_ARRAY(bytes, BSW_UINT8, 2, 3)),
                  BSW_BAD_VALUE, "legal[0, 1] is 2");
    check_refused(Q_TARGETS, Q_ARGS(.next_q = q, .terminated = bad_flags), BSW_BAD_VALUE,
                  "terminated[1] is 2");
#undef Q_ARGS
    check_refused(ADD_SCORES, BSW_ARGS(.rewards = two, .scores = two), BSW_BAD_VALUE,
                  "scores has shape [2]");
    check_refused(ADD_SCORES,
                  BSW_ARGS(.rewards = two, .scores = two,
                           .offsets = BSW_ARRAY(((int32_t[]){0, 3, 2}), BSW_INT32, 3)),
                  BSW_BAD_VALUE, "offsets[1] is 3");
    const double bad_sizes[] = {0, -1, 0.5, 3, NAN, 1e300};
    for (size_t i = 0; i < COUNT(bad_sizes); i++)
        check_refused(GROUP_ADVANTAGES, BSW_ARGS(.scores = two, .groups = BSW_NUMBER(bad_sizes[i])),
                      BSW_BAD_VALUE, "divides the 2 scores");
    check_refused(GROUP_ADVANTAGES, BSW_ARGS(.scores = two, .groups = two), BSW_BAD_TYPE,
                  "groups is float64");
    check_refused(GROUP_ADVANTAGES, BSW_ARGS(.scores = two, .groups = three), BSW_BAD_VALUE,
                  "groups has shape [3]");
#define GROUP_ARGS(...) BSW_ARGS(.scores = two, .groups = BSW_NUMBER(2), __VA_ARGS__)
    check_refused(GROUP_ADVANTAGES, GROUP_ARGS(.baseline = BSW_NUMBER(2)), BSW_BAD_VALUE,
                  "baseline is 2");
    check_refused(GROUP_ADVANTAGES, GROUP_ARGS(.scale = BSW_NUMBER(3)), BSW_BAD_VALUE,
                  "scale is 3");
    check_refused(GROUP_ADVANTAGES, GROUP_ARGS(.mask = bad_flags), BSW_BAD_VALUE, "mask[1] is 2");
    check_refused(GROUP_ADVANTAGES, GROUP_ARGS(.axis = BSW_NUMBER(1)), BSW_BAD_VALUE, "axis is 1");
    check_refused(GROUP_ADVANTAGES, GROUP_ARGS(.weights = three), BSW_BAD_VALUE,
                  "weights has shape");
    check_refused(GROUP_ADVANTAGES,
                  GROUP_ARGS(.weights = BSW_ARRAY(((int8_t[]){9, -1}), BSW_INT8, 2)), BSW_BAD_VALUE,
                  "weights[1] is -1");
    check_refused(GROUP_ADVANTAGES,
                  GROUP_ARGS(.weights = BSW_ARRAY(((float[]){NAN, 9}), BSW_FLOAT32, 2)),
                  BSW_BAD_VALUE, "weights[0] is");
#undef GROUP_ARGS
    check_refused(WHITEN, BSW_ARGS(.x = two, .mask = bad_flags), BSW_BAD_VALUE, "mask[1] is 2");
    check_refused(WHITEN, BSW_ARGS(.x = three), BSW_BAD_VALUE, "out has shape [2]");
}

int main(void) {
    start_test();
    test_refusals();
    test_outliers_at_the_ends();
    test_outliers_in_one_line();
    for (const reduction *which = reductions; which < reductions + REDUCTION_COUNT; which++) {
        for (size_t i = 0; i < COUNT(families); i++)
            test_against_reference(which, &families[i]);
        for (size_t i = 0; i < COUNT(threaded_families); i++)
            if (is_our_turn()) test_same_bits_on_threads(which, &threaded_families[i]);
    }
    return 0;
}
