/* Random projections onto a support, and their results written plainly from the definitions. */
#ifndef TESTS_PROJECTION_PROBLEM_H
#define TESTS_PROJECTION_PROBLEM_H

#include "reduction_problem.h"

enum { TWO_HOT, CATEGORICAL_TARGETS, PROJECTION_COUNT };

/* Their rows are states, and their width the atoms: at least one. */
extern const reduction projections[PROJECTION_COUNT];

#endif
