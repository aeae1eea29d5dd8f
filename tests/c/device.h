/* Running an estimator on a GPU, on copies of arrays that were made on the host. */
#ifndef TESTS_DEVICE_H
#define TESTS_DEVICE_H

#include "reduction_problem.h"

/* NULL if there is a GPU to run on. */
const char *why_no_device(void);

/* Says why, if there is no GPU. With BACKSWEEP_TEST_GPU set, that fails the test instead. */
bool skips_for_no_device(void);

/* Fills the problem's outputs, which must succeed. Each array and the scratch memory get an
 * allocation of their exact size, so that compute-sanitizer sees any access past them. */
void solve_on_device(const estimator *which, problem *made);

/* The same, and then checks that a second run gives the first output the same bits. */
void solve_twice_on_device(const estimator *which, problem *made);

/* One random problem, against its reference and against a second run. */
void check_on_device(const reduction *which, const family *sizes);

#endif
