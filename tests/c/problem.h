/* Random valid arguments for a call. */
#ifndef TESTS_PROBLEM_H
#define TESTS_PROBLEM_H

#include "arrays.h"
#include "estimators.h"

enum { MAX_ARRAYS = 16 };

/* A range of sizes, and how many problems to draw from it. */
typedef struct family {
    const char *name;
    int trials;
    int64_t fewest_sequences, most_sequences, fewest_steps, most_steps;
} family;

typedef struct problem {
    bsw_args args;
    bsw_type result_type;
    owned_array outputs[MAX_OUTPUTS];

    int ndim, axis;
    int64_t shape[MAX_AXES];
    bool is_plain; /* one floating type and one layout throughout, as the fastest kernels want */
    bsw_type plain_type, plain_flag_type;
    layout plain_layout;
    owned_array inputs[MAX_ARRAYS];
    int input_count;
} problem;

problem *problem_create(const family *sizes, unsigned takes, int outputs);
void problem_free(problem *made);

/* Prints the arguments' types, shapes and strides, to go with a failure. */
void problem_print(const problem *made);

#endif
