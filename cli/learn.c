#include "commands.h"
#include "input.h"
#include "output.h"
#include "terminal.h"

#include <backsweep/sampling.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct learning {
    input in;
    bool per_action, with_policy;
    int64_t shape[2]; /* states, and actions (1 for a row per state) */
    double *values;
    int64_t *visits, *policy;
} learning;

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const learning *l = context;
    const bsw_log *log = &l->in.log;
    bool ok = bsw_put_header(writer, l->per_action    ? "state action value visits"
                                     : l->with_policy ? "state value action visits"
                                                      : "state value visits");
    for (int64_t i = 0; ok && i < l->shape[0] * l->shape[1]; i++) {
        if (l->visits[i] == 0) continue;
        bsw_put_label(writer, bsw_label_name(&log->states, (uint32_t)(i / l->shape[1])));
        if (l->per_action)
            bsw_put_label(writer, bsw_label_name(&log->actions, (uint32_t)(i % l->shape[1])));
        bsw_put_number(writer, l->values[i]);
        if (l->with_policy)
            bsw_put_label(writer, bsw_label_name(&log->actions, (uint32_t)l->policy[i]));
        bsw_put_number(writer, (double)l->visits[i]);
        ok = bsw_end_row(writer, NULL);
    }
    return ok;
}

/* Tables need labels that come again. Measurements do not, and would fill a table of every pair. */
static bool check_labels(const bsw_log *log, bsw_report *report) {
    enum { FEW_STEPS = 100, SMALL_TABLE = 1 << 24, PAIRS_PER_STEP = 16 };
    uint64_t steps = log->order.count, pairs = (uint64_t)log->states.count * log->actions.count;
    if (steps == 0) return BSW_FAIL(report, "there are no steps to learn from");
    if (pairs > SMALL_TABLE && pairs > PAIRS_PER_STEP * steps)
        return BSW_FAIL(report,
                        "%u states and %u actions are too many for a table learnt from %" PRIu64
                        " steps; if they are measurements, put them in bins first",
                        log->states.count, log->actions.count, steps);
    if (steps >= FEW_STEPS && log->states.count > steps - steps / 4)
        BSW_WARN(report, "measurements", 0,
                 "few states come twice; if they are measurements, put them in "
                 "bins first");
    return true;
}

static bool make_results(learning *l, bsw_learn_results *results) {
    const bsw_log *log = &l->in.log;
    l->shape[0] = log->states.count;
    l->shape[1] = l->per_action ? log->actions.count : 1;
    size_t count = (size_t)(l->shape[0] * l->shape[1]);
    l->values = calloc(count, sizeof *l->values);
    l->visits = calloc(count, sizeof *l->visits);
    if (l->with_policy) l->policy = calloc(count, sizeof *l->policy);
    bsw_array values = bsw_vector(l->values, BSW_FLOAT64, l->shape),
              visits = bsw_vector(l->visits, BSW_INT64, l->shape);
    values.ndim = visits.ndim = 1 + l->per_action;
    *results = (bsw_learn_results){.size = sizeof *results};
    *(l->per_action ? &results->q : &results->values) = values;
    *(l->per_action ? &results->pair_visits : &results->visits) = visits;
    if (l->with_policy) results->policy = bsw_vector(l->policy, BSW_INT64, l->shape);
    return l->values && l->visits && (l->policy || !l->with_policy);
}

static void note_cuts(const bsw_log *log, const bsw_learn_results *results, bsw_report *report) {
    if (log->order.cut_off)
        bsw_note(report,
                 "%zu cut-off episode%s of %zu continued with the estimate of the next state",
                 log->order.cut_off, bsw_plural(log->order.cut_off), log->order.episodes);
    if (results->borrowed)
        bsw_note(report,
                 "%" PRId64 " step%s borrowed the next states of other steps from the same state; "
                 "--next-state names a column of them",
                 results->borrowed, bsw_plural((size_t)results->borrowed));
    if (results->left_out)
        BSW_WARN(report, "left_out", 0,
                 "%" PRId64 " step%s left out, for leading only to states whose value "
                 "the log does not show",
                 results->left_out, bsw_plural((size_t)results->left_out));
}

static bool compute(learning *l, bsw_method method, bsw_report *report) {
    input *in = &l->in;
    const bsw_log *log = &in->log;
    bsw_learn_results results;
    if (!make_results(l, &results)) return BSW_OUT_OF_MEMORY(report);
    char **labels = bsw_label_strings(&log->states);
    if (!labels) return BSW_OUT_OF_MEMORY(report);
    bsw_learn_args args = {.size = sizeof args,
                           .steps = &in->args,
                           .method = method,
                           .states = bsw_vector(log->visits.states, BSW_UINT32, &in->length),
                           .state_count = log->states.count,
                           .action_count = log->actions.count,
                           .state_labels = (const char *const *)labels};
    if (log->visits.actions)
        args.actions = bsw_vector(log->visits.actions, BSW_UINT32, &in->length);
    if (log->visits.next_states)
        args.next_states = bsw_vector(log->visits.next_states, BSW_UINT32, &in->length);
    in->context.progress = show_progress;
    in->context.progress_data = "learning";
    if (!log->steps.flag_columns)
        BSW_WARN(report, "no_ends", 0,
                 "no column marks an end, so every episode counts as cut off; if they "
                 "really ended, add a column that is 1 on each last step, and name it with --done");
    bool ok = bsw_learn(&args, &results, &in->context) == BSW_OK;
    free((void *)labels);
    if (ok) note_cuts(log, &results, report);
    return ok;
}

static exit_status run(const options *given, bsw_report *report) {
    bool mc = strcmp(given->method, "mc") == 0, q = strcmp(given->method, "q") == 0;
    if (given->visit && !mc) return done_if(BSW_FAIL(report, "--visit is only for --method mc"));
    bool every = given->visit && strcmp(given->visit, "every") == 0;
    bsw_method method = q       ? BSW_Q_LEARNING
                        : !mc   ? BSW_TD
                        : every ? BSW_EVERY_VISIT
                                : BSW_FIRST_VISIT;
    learning l = {.per_action = given->per ? strcmp(given->per, "action") == 0 : q};
    l.with_policy = q && !l.per_action;
    options wanted = *given;
    wanted.choices.states = true;
    wanted.choices.actions = q || l.per_action;
    bool ok = read_input(&l.in, &wanted, BSW_NO_VALUES, report) &&
              check_labels(&l.in.log, report) && compute(&l, method, report) &&
              write_output(given->output, &l.in.log.table.dialect, put_rows, &l, report);
    free(l.values);
    free(l.visits);
    free(l.policy);
    free_input(&l.in);
    return done_if(ok);
}

const subcommand learn_command = {
    .name = "learn",
    .summary = "estimate values from a log of states, without a model",
    .help = "Usage: backsweep learn LOG --gamma G --method mc|td|q [OPTIONS]\n\n"
            "Monte Carlo and TD(0) estimate the values of the policy that was logged, and write\n"
            "state,value,visits. Q-learning estimates the optimal action values, and writes\n"
            "state,action,value,visits, or with --per state each state's best action. There is\n"
            "no step size: the result is where ever smaller steps would settle. After an episode\n"
            "that was cut off comes the estimate of its next state.\n\n"
            "LOG is delimited text with a row per step, such as 'simulate --log' writes; - is\n"
            "standard input.\n" OTHER_LOGS,
    .takes = TAKES_GAMMA | TAKES_METHOD | TAKES_LEARNING | TAKES_LOG | TAKES_OUTPUT,
    .needs = TAKES_GAMMA | TAKES_METHOD,
    .run = run,
};
