/* Random problems sized to reach each path of the GPU's sweeps, and of their gradients. */
#ifndef TESTS_DEVICE_SWEEPS_H
#define TESTS_DEVICE_SWEEPS_H

#include "problem.h"

/* Calls `check` on new problems, for that share of each family's trials and at least one. Some have
 * bad offsets, and so no right result. */
void run_sweep_trials(const estimator *which, long percent,
                      void (*check)(const estimator *which, problem *made, bool has_bad_offsets));

#endif
