/* Random valid arguments for the reductions, and holding their outputs against the reference. */
#ifndef TESTS_REDUCTION_PROBLEM_H
#define TESTS_REDUCTION_PROBLEM_H

#include "problem.h"
#include "reduction_reference.h"

/* A problem has `rows` of `width`: states of actions, sequences of steps, or groups of scores. */
typedef struct reduction {
    estimator entry;
    void (*draw)(problem *made, int64_t rows, int64_t width);
    void (*expect)(const bsw_args *args, expectation *expected);
} reduction;

enum { Q_TARGETS, ADD_SCORES, GROUP_ADVANTAGES, WHITEN, REDUCTION_COUNT };

extern const reduction reductions[REDUCTION_COUNT];

/* It only draws: rows are steps, and their width is the environments. */
extern const reduction reward_scaling;

/* The family's sequences are the rows, and its steps their width. */
problem *reduction_create(const reduction *which, const family *sizes);

bool meets(double found, expectation expected, bsw_type type);

/* Checks the output, and that nothing between its elements was written. Erases it. */
void check_reduction(const reduction *which, problem *made);

/* On the CPU: the family's trials, and one of them on one thread and on three. */
void test_against_reference(const reduction *which, const family *sizes);
void test_same_bits_on_threads(const reduction *which, const family *sizes);

/* For a draw. Those that add an input fill it with random numbers, except add_broadcast. */
int draw_rows(int64_t *shape, int64_t rows);
void draw_offsets(problem *made, int64_t rows, int64_t width);
bsw_array add_data(problem *made, int ndim, const int64_t *shape);
bsw_array add_flags(problem *made, const bsw_array *like);
bsw_array add_broadcast(problem *made, bsw_type type, const bsw_array *like);
void scatter_number(const bsw_array *data, double number, int64_t times);
void spoil_hidden(const bsw_array *data, const bsw_array *flags);

#endif
