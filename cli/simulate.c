#include "commands.h"
#include "input.h"
#include "output.h"
#include "problem.h"
#include "proven_values.h"

#include <backsweep/sampling.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct simulation {
    problem problem;
    int64_t first, starts; /* the states that runs start from */
    double *means, *errors;
    bsw_simulate_args args;
    bsw_simulate_results results;
    bsw_writer *log;
} simulation;

static bool simulate(simulation *s, bsw_report *report) {
    return succeeded(&s->problem, bsw_simulate(&s->args, &s->results, &s->problem.context), report);
}

static int put_steps(void *data, const bsw_step *steps, int64_t count) {
    const simulation *s = data;
    for (const bsw_step *step = steps; step < steps + count; step++) {
        bsw_put_number(s->log, (double)step->episode);
        bsw_put_number(s->log, (double)step->step);
        put_state(s->log, &s->problem, step->state);
        if (s->problem.file.has_actions) put_action(s->log, &s->problem, step->action);
        bsw_put_number(s->log, step->reward);
        put_state(s->log, &s->problem, step->next_state);
        bsw_put_text(s->log, bsw_span_of(step->terminated ? "1" : "0"));
        bsw_put_text(s->log, bsw_span_of(step->truncated ? "1" : "0"));
        if (!bsw_end_row(s->log, NULL)) return 1;
    }
    return 0;
}

/* The runs are made while the log is written, so that it is never held in memory. */
static bool put_log(bsw_writer *writer, const void *context, bsw_report *report) {
    simulation *s = (simulation *)context;
    s->log = writer;
    s->args.record = put_steps;
    s->args.record_data = s;
    return bsw_put_header(writer,
                          s->problem.file.has_actions
                              ? "episode step state action reward next_state terminated truncated"
                              : "episode step state reward next_state terminated truncated") &&
           simulate(s, report);
}

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const simulation *s = context;
    bool ok = bsw_put_header(writer, "state value standard_error");
    for (int64_t i = 0; ok && i < s->starts; i++) {
        put_state(writer, &s->problem, s->first + i);
        bsw_put_number(writer, s->means[i]);
        bsw_put_number(writer, s->errors[i]);
        ok = bsw_end_row(writer, NULL);
    }
    return ok;
}

static bool compute(simulation *s, const options *given, bsw_report *report) {
    const problem *p = &s->problem;
    if (given->start && !find_state(p, "--start", given->start, &s->first, report)) return false;
    s->starts = given->start ? 1 : p->info->state_count;
    s->means = calloc((size_t)s->starts, sizeof *s->means);
    s->errors = calloc((size_t)s->starts, sizeof *s->errors);
    if (!s->means || !s->errors) return BSW_OUT_OF_MEMORY(report);
    s->args = (bsw_simulate_args){.size = sizeof s->args,
                                  .model = p->model,
                                  .policy = p->args.policy,
                                  .gamma = p->args.gamma,
                                  .runs = (int64_t)given->runs,
                                  .seed = given->seed,
                                  .tol = p->args.tol,
                                  .max_steps = number_if_given(given->max_steps),
                                  .horizon = p->args.horizon};
    if (given->start) s->args.start = BSW_NUMBER((double)s->first);
    s->results =
        (bsw_simulate_results){.size = sizeof s->results,
                               .means = bsw_vector(s->means, BSW_FLOAT64, &s->starts),
                               .standard_errors = bsw_vector(s->errors, BSW_FLOAT64, &s->starts)};
    if (!given->log) return simulate(s, report);
    if (!write_output(given->log, &p->file.dialect, put_log, s, report)) return false;
    /* The log's reader may have left early, as head does, and stopped the runs. */
    s->args.record = NULL;
    return s->results.cut_off > 0 || simulate(s, report);
}

static void note_cut_off(const simulation *s, const options *given, const bsw_report *report) {
    const bsw_simulate_results *results = &s->results;
    if (results->cut_runs == 0)
        bsw_note(report, "cut-off: none was needed; every run ended within %" PRId64 " step%s",
                 results->cut_off, bsw_plural((size_t)results->cut_off));
    else if ((double)results->cut_off == given->horizon)
        bsw_note(report, "cut-off: none but the horizon, reached by %" PRId64 " run%s",
                 results->cut_runs, bsw_plural((size_t)results->cut_runs));
    else
        bsw_note(report,
                 "cut-off: %" PRId64 " step%s, reached by %" PRId64 " run%s; what would follow is "
                 "worth at most %s",
                 results->cut_off, bsw_plural((size_t)results->cut_off), results->cut_runs,
                 bsw_plural((size_t)results->cut_runs), show_bound(results->bias_bound).text);
}

static exit_status run(const options *given, bsw_report *report) {
    if (given->log && is_same_output(given->log, given->output))
        return done_if(BSW_FAIL(report, "the log and the values need a place each; change --log, "
                                        "or send the values elsewhere with -o"));
    simulation s = {0};
    bool ok = read_problem(&s.problem, given, "simulating", report) &&
              require_policy(&s.problem, report) && compute(&s, given, report) &&
              write_output(given->output, &s.problem.file.dialect, put_rows, &s, report);
    if (ok) note_cut_off(&s, given, report);
    free(s.means);
    free(s.errors);
    free_problem(&s.problem);
    return done_if(ok);
}

const subcommand simulate_command = {
    .name = "simulate",
    .summary = "average the returns of random runs of a policy",
    .help = "Usage: backsweep simulate MODEL --gamma G --policy FILE|uniform --runs N --seed S\n"
            "                          [OPTIONS]\n\n"
            "Writes state,value,standard_error: the mean return of N runs from each state. A\n"
            "seed gives the same runs with any number of threads. Below gamma 1 a run is cut\n"
            "off once the rest is worth at most --tol, and a note says where. At gamma 1 it goes\n"
            "on to its end, and reaching --max-steps (a million unless given) is an "
            "error.\nWith --horizon only that many steps count, and the policy may have a step "
            "column.\n\n" ABOUT_MODEL,
    .takes = TAKES_GAMMA | TAKES_MODEL | TAKES_POLICY | TAKES_RUNS | TAKES_SIMULATING |
             TAKES_HORIZON | TAKES_OUTPUT,
    .needs = TAKES_GAMMA | TAKES_RUNS,
    .run = run,
};
