/* Random trials of moments and of reward scaling, for either device. */
#ifndef TESTS_STATISTICS_TRIALS_H
#define TESTS_STATISTICS_TRIALS_H

#include "problem.h"

/* Fills the problem's outputs. */
typedef void solver(const estimator *which, problem *made);

/* Measures, merges with other parts, and whitens by the union. */
void try_moments(const family *sizes, solver *solve);

/* The family's sequences are the steps, and its steps the environments. */
void try_reward_scaling(const family *sizes, solver *solve);

#endif
