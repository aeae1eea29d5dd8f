#include "commands.h"
#include "output.h"
#include "problem.h"
#include "proven_values.h"
#include "terminal.h"

#include <backsweep/longrun.h>
#include <stdlib.h>

typedef struct answer {
    problem problem;
    double *gains, *bias;
    int64_t *actions;
    double bound;
    bool every_digit;
} answer;

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const answer *a = context;
    bool ok = bsw_put_header(writer, "state gain bias action");
    for (int64_t state = 0; ok && state < a->problem.info->state_count; state++) {
        put_state(writer, &a->problem, state);
        (a->every_digit ? bsw_put_exact_number : bsw_put_number)(writer, a->gains[state]);
        bsw_put_number(writer, a->bias[state]);
        put_action(writer, &a->problem, a->actions[state]);
        ok = bsw_end_row(writer, NULL);
    }
    return ok;
}

static bool compute(answer *a, const options *given, bsw_report *report) {
    const problem *p = &a->problem;
    const int64_t *states = &p->info->state_count;
    a->gains = calloc((size_t)*states, sizeof *a->gains);
    a->bias = calloc((size_t)*states, sizeof *a->bias);
    a->actions = calloc((size_t)*states, sizeof *a->actions);
    if (!a->gains || !a->bias || !a->actions) return BSW_OUT_OF_MEMORY(report);
    bsw_longrun_args args = {.size = sizeof args,
                             .model = p->model,
                             .policy = p->args.policy,
                             .tol = p->args.tol,
                             .minimize = given->minimize};
    bsw_longrun_results results = {.size = sizeof results,
                                   .gains = bsw_vector(a->gains, BSW_FLOAT64, states),
                                   .bias = bsw_vector(a->bias, BSW_FLOAT64, states),
                                   .policy = bsw_vector(a->actions, BSW_INT64, states)};
    watch_bound(&results.error_bound);
    const bsw_status status = bsw_average(&args, &results, &p->context);
    watch_bound(NULL);
    if (!succeeded(p, status, report)) return false;
    a->bound = results.error_bound;
    a->every_digit = needs_every_digit(a->gains, *states, given->tol, &a->bound);
    return true;
}

static exit_status run(const options *given, bsw_report *report) {
    answer a = {0};
    bool ok = read_problem(&a.problem, given, "averaging", report) && compute(&a, given, report) &&
              write_output(given->output, &a.problem.file.dialect, put_rows, &a, report);
    if (ok)
        bsw_note(report, "error bound: every gain is within %s of the truth",
                 show_bound(a.bound).text);
    free(a.gains);
    free(a.bias);
    free(a.actions);
    free_problem(&a.problem);
    return done_if(ok);
}

const subcommand average_command = {
    .name = "average",
    .summary = "find the reward a step in the long run, with a proven error",
    .help = "Usage: backsweep average MODEL [--policy FILE|uniform] [OPTIONS]\n\n"
            "Writes state,gain,bias,action. The gain is the reward a step in the long run, and\n"
            "the bias is what a start in that state earns beyond it. Without --policy the gains\n"
            "are the best, and --policy reads the table. An end earns 0 for ever. A note gives\n"
            "the proven error bound; if --tol cannot be met, that is an error.\n\n" ABOUT_MODEL,
    .takes = TAKES_MODEL | TAKES_POLICY | TAKES_TOL | TAKES_MINIMIZE | TAKES_OUTPUT,
    .run = run,
};
