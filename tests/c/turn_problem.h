/* Random problems of turns, and their results written plainly from the definitions. */
#ifndef TESTS_TURN_PROBLEM_H
#define TESTS_TURN_PROBLEM_H

#include "reduction_problem.h"

enum { TURN_ENDS, TOTALS, SPREAD, TURN_CALL_COUNT };

/* Their rows are sequences. */
extern const reduction turn_calls[TURN_CALL_COUNT];

#endif
