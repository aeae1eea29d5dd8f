/* From the command line to a model, with any policy and claimed values. */
#ifndef BSW_CLI_PROBLEM_H
#define BSW_CLI_PROBLEM_H

#include "files/policy_file.h"
#include "options.h"
#include "text/writer.h"

/* `args` and `context` point into this struct, so it must not move. */
typedef struct problem {
    bsw_model_file file; /* its labels and dialect */
    bsw_model *model;
    const bsw_model_info *info;
    bsw_policy_file policy;
    const char *policy_source; /* NULL unless the policy came from a file */
    double *claimed;           /* from --values */
    bsw_mdp_args args;
    bsw_context context;
    char message[BSW_REPORT_SIZE / 2];
} problem;

/* `task` names the library's work in the line of progress. Free after a failure too. */
bool read_problem(problem *p, const options *given, const char *task, bsw_report *report);
void free_problem(problem *p);

/* Fails if a state has several actions and no policy chooses among them. */
bool require_policy(const problem *p, bsw_report *report);

/* The state that an option names. */
bool find_state(const problem *p, const char *option, const char *label, int64_t *state,
                bsw_report *report);

/* Takes the status of a library call that had this context, and reports any failure. */
bool succeeded(const problem *p, bsw_status status, bsw_report *report);

void put_state(bsw_writer *writer, const problem *p, int64_t state);

/* An empty cell for -1. */
void put_action(bsw_writer *writer, const problem *p, int64_t action);

/* Returns a new array of a pair's rows, or NULL if there is no memory. */
bsw_row *rows_of_pair(const problem *p, int64_t pair, int64_t *count);

#endif
