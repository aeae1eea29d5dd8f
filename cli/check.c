#include "commands.h"
#include "explain.h"
#include "input.h"
#include "output.h"
#include "proven_values.h"

#include <math.h>
#include <stdlib.h>

typedef struct verdict {
    problem problem;
    double *lookahead, *gaps;
    double *q; /* only to explain */
    bsw_mdp_results results;
} verdict;

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const verdict *v = context;
    bool ok = bsw_put_header(writer, "state value lookahead gap");
    for (int64_t state = 0; ok && state < v->problem.info->state_count; state++) {
        put_state(writer, &v->problem, state);
        bsw_put_number(writer, v->problem.claimed[state]);
        bsw_put_number(writer, v->lookahead[state]);
        bsw_put_number(writer, v->gaps[state]);
        ok = bsw_end_row(writer, NULL);
    }
    return ok;
}

static bool compute(verdict *v, bool with_q, bsw_report *report) {
    const problem *p = &v->problem;
    const bsw_model_info *info = p->info;
    v->lookahead = calloc((size_t)info->state_count, sizeof *v->lookahead);
    v->gaps = calloc((size_t)info->state_count, sizeof *v->gaps);
    if (with_q) v->q = calloc((size_t)info->pair_count, sizeof *v->q);
    if (!v->lookahead || !v->gaps || (with_q && !v->q)) return BSW_OUT_OF_MEMORY(report);
    v->results =
        (bsw_mdp_results){.size = sizeof v->results,
                          .lookahead = bsw_vector(v->lookahead, BSW_FLOAT64, &info->state_count),
                          .gaps = bsw_vector(v->gaps, BSW_FLOAT64, &info->state_count)};
    if (with_q) v->results.q = bsw_vector(v->q, BSW_FLOAT64, &info->pair_count);
    return succeeded(p, bsw_check(&p->args, &v->results, &p->context), report);
}

static void note_verdict(const verdict *v, double tol, const bsw_report *report) {
    const problem *p = &v->problem;
    const char *against = p->args.policy ? "the policy's" : "the best action's";
    size_t wrong = 0;
    uint32_t worst = 0;
    for (uint32_t state = 0; state < p->file.states.count; state++) {
        wrong += !(fabs(v->gaps[state]) <= tol);
        if (fabs(v->gaps[state]) > fabs(v->gaps[worst])) worst = state;
    }
    if (v->results.consistent)
        bsw_note(report, "consistent: every value is within %g of %s look-ahead", tol, against);
    else
        bsw_note(
            report,
            "not consistent: %zu of %u values %s more than %g from %s look-ahead; the worst is "
            "state '%s', with %.12g against %.12g",
            wrong, p->file.states.count, wrong == 1 ? "is" : "are", tol, against,
            bsw_show(bsw_label_name(&p->file.states, worst)).text, p->claimed[worst],
            v->lookahead[worst]);
    if (isfinite(v->results.error_bound))
        bsw_note(report, "error bound: every value is within %s of the truth",
                 show_bound(v->results.error_bound).text);
    else
        bsw_note(report, "error bound: infinite: %s", p->message);
}

static exit_status run(const options *given, bsw_report *report) {
    verdict v = {0};
    problem *p = &v.problem;
    int64_t state = -1;
    bool ok = read_problem(p, given, "checking", report) &&
              (!given->explain_state ||
               find_state(p, "--explain", given->explain_state, &state, report)) &&
              compute(&v, state >= 0, report) &&
              write_output(given->output, &p->file.dialect, put_rows, &v, report) &&
              (state < 0 || explain_lookahead(p, state, v.q, v.lookahead[state], report));
    if (ok) note_verdict(&v, given->tol, report);
    free(v.lookahead);
    free(v.gaps);
    free(v.q);
    free_problem(p);
    return ok && !v.results.consistent ? EXIT_FAULT : done_if(ok);
}

const subcommand check_command = {
    .name = "check",
    .summary = "test claimed values against their one-step look-ahead",
    .help = "Usage: backsweep check MODEL --gamma G --values FILE [--policy FILE|uniform] "
            "[OPTIONS]\n\n"
            "Writes state,value,lookahead,gap. A state's look-ahead is its expected reward plus\n"
            "gamma times the expected value of the next state, and true values equal theirs.\n"
            "Without --policy it uses the best action, so it checks that the values are optimal.\n"
            "A note says how far the values can be from the truth.\n\n" ABOUT_MODEL,
    .takes = TAKES_GAMMA | TAKES_MODEL | TAKES_POLICY | TAKES_CLAIM | TAKES_CHECKING |
             TAKES_MINIMIZE | TAKES_OUTPUT,
    .needs = TAKES_GAMMA | TAKES_CLAIM,
    .fault = "a gap is beyond --tol",
    .run = run,
};
