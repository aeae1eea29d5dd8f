/* Every estimator against the reference, on random problems sized to reach each kernel. */
#include "check.h"
#include "compare.h"

static const family families[] = {
    {"empty or tiny", 400, 0, 6, 0, 6},
    {"one sequence", 250, 1, 1, 1, 700},
    {"fewer sequences than lanes", 80, 2, 3, 1, 600},
    {"short", 70, 4, 200, 1, 20},
    {"narrow", 50, 4, 64, 1, 300},
    {"narrow, over several tiles", 7, 4, 16, 1000, 3000},
    {"wide", 8, 1025, 2200, 1, 36},
    {"rows of one word of flags", 20, 64, 64, 1, 40},
    {"rows of several words", 30, 320, 320, 1, 24},
    {"one sequence of several chunks", 8, 1, 1, 65530, 210000},
    {"several sequences of two chunks", 2, 2, 6, 65537, 70000},
};

int main(void) {
    start_test();
    for (size_t i = 0; i < COUNT(families); i++)
        for (const estimator *which = estimators; which < estimators + estimator_count; which++)
            for (int trial = 0; trial < families[i].trials; trial++) {
                problem *made = problem_create(&families[i], which->takes, which->outputs);
                bsw_type type = bsw_result_type(&made->args);
                CHECK(type == made->result_type, "%s, trial %d: result type %d, not %d",
                      families[i].name, trial, type, made->result_type);
                solve(which, made, 1);
                check_solution(which, made);
                problem_free(made);
            }
    return 0;
}
