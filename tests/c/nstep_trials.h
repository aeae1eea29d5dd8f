/* Random n-step calls on any device, held against a direct sum of each window. */
#ifndef TESTS_NSTEP_TRIALS_H
#define TESTS_NSTEP_TRIALS_H

#include "problem.h"

typedef enum { NSTEP_RETURNS, NSTEP_TRANSITIONS, NSTEP_SAMPLES, NSTEP_KINDS } nstep_kind;

const estimator *nstep_estimator(nstep_kind kind);

/* With n, and for transitions perhaps a ring. Samples also have `at`, as the last input. */
problem *nstep_problem(nstep_kind kind, const family *sizes);

/* May say the same with `index` for `at`, and with arrays for the head and the size. */
void respell_nstep(problem *made);

/* The rows of `at`, or of an output in its shape. */
line batch_row(const problem *made, const bsw_array *array, int64_t row);

/* Erases the outputs, and checks that nothing between their elements was written. */
void check_nstep_stays_inside(nstep_kind kind, problem *made);

/* Runs that share of each family's trials, and at least one. */
void run_nstep_trials(void (*solver)(const estimator *, problem *), long percent);

#endif
