/* Turns, and projections onto a support, on the CPU. */
#include "check.h"
#include "projection_problem.h"
#include "turn_problem.h"

#include <string.h>

static const family turn_families[] = {
    {"empty or tiny", 300, 0, 6, 0, 6},
    {"narrow", 100, 1, 40, 1, 150},
    {"square", 12, 30, 200, 30, 200},
    {"many rows", 12, 500, 1500, 1, 9},
    {"rows of several tiles", 16, 1, 5, 2000, 7000},
};

static const family projection_families[] = {
    {"empty or tiny", 300, 0, 6, 1, 6},
    {"usual", 100, 1, 12, 7, 60},
    {"many states", 4, 500, 1500, 1, 9},
    {"many atoms", 3, 1, 2, 200, 400},
};

static void test_refusals(void) {
    const bsw_array mask = BSW_ARRAY(((const bool[]){1, 0, 1}), BSW_BOOL, 3);
    const bsw_array turn = BSW_NUMBER(BSW_PER_TURN);
    double out[3] = {7, 7, 7};
    char message[512];
    const bsw_context *context = BSW_CONTEXT(.message = message, .message_size = sizeof message);
#define REFUSES(call, length, words, ...)                                                          \
    CHECK(call(BSW_ARGS(__VA_ARGS__), &BSW_ARRAY(out, BSW_FLOAT64, length), context) != BSW_OK &&  \
              strstr(message, words) && out[0] == 7,                                               \
          "expected \"%s\", got \"%s\"", words, message)
    REFUSES(bsw_totals, 2, "per is 2", .x = mask, .per = BSW_NUMBER(2));
    REFUSES(bsw_totals, 3, "out has a length of 3", .x = mask, .mask = mask, .per = turn);
    REFUSES(bsw_totals, 1, "out has a length of 1", .x = mask, .mask = mask, .per = turn);
    REFUSES(bsw_totals, 2, "out has shape [2]", .x = mask, .per = turn, .turns = BSW_NUMBER(3));
    REFUSES(bsw_spread, 3, "spread needs per", .values = mask, .mask = mask);
#undef REFUSES
    int64_t count = 0;
    const bsw_args *args = BSW_ARGS(.x = mask, .mask = mask, .per = turn);
    CHECK(bsw_count_turns(args, &count, NULL) == BSW_OK && count == 2, "counted %d", (int)count);
    CHECK(bsw_totals(args, &BSW_ARRAY(out, BSW_FLOAT64, count), NULL) == BSW_OK && out[1] == 1,
          "the second total is %g", out[1]);
}

int main(void) {
    start_test();
    test_refusals();
    for (const reduction *which = turn_calls; which < turn_calls + TURN_CALL_COUNT; which++) {
        for (size_t i = 0; i < COUNT(turn_families); i++)
            test_against_reference(which, &turn_families[i]);
        test_same_bits_on_threads(which, &(family){"threaded", 1, 1100, 1100, 1000, 1000});
    }
    for (const reduction *which = projections; which < projections + PROJECTION_COUNT; which++) {
        for (size_t i = 0; i < COUNT(projection_families); i++)
            test_against_reference(which, &projection_families[i]);
        test_same_bits_on_threads(which, &(family){"threaded", 1, 40000, 40000, 5, 5});
    }
    return 0;
}
