#include "commands.h"
#include "input.h"
#include "output.h"

#include <backsweep/audit.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct inquiry {
    input in;
    double *theirs;
    bsw_verdict *verdict;
} inquiry;

static bool mentions(const char *name, const char *word) {
    bsw_span wanted = bsw_span_of(word);
    for (bsw_span rest = bsw_span_of(name); rest.size >= wanted.size; rest = bsw_after(rest, 1))
        if (bsw_same_in_any_case((bsw_span){rest.data, wanted.size}, wanted)) return true;
    return false;
}

static bool holds_advantages(const options *given) {
    const char *name = given->choices.names[BSW_ROLE_AUDITED];
    if (given->holds) return strcmp(given->holds, "advantages") == 0;
    if (mentions(name, "adv")) return isnan(given->n);
    return !isnan(given->lam) && !mentions(name, "ret") && !mentions(name, "target");
}

/* In episode order. An empty cell is NaN, which the audit reports like any wrong number. */
static bool read_theirs(inquiry *q, bsw_report *report) {
    bsw_log *log = &q->in.log;
    if (!bsw_has(&log->steps.columns, BSW_ROLE_AUDITED))
        return BSW_FAIL(report, "--column: no column is named 'none'");
    q->theirs = calloc(log->order.count + 1, sizeof *q->theirs);
    if (!q->theirs) return BSW_OUT_OF_MEMORY(report);
    bsw_record row = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < log->order.count; i++)
        ok = bsw_next_data(&log->table, &row, report) &&
             bsw_cell_number(&log->table, &row, log->steps.columns.index[BSW_ROLE_AUDITED],
                             &q->theirs[i], report);
    bsw_row_free(&row);
    return ok && (bsw_to_episode_order(&log->order, &q->theirs) || BSW_OUT_OF_MEMORY(report));
}

static bool judge(inquiry *q, const bsw_recipe *recipe, bsw_report *report) {
    input *in = &q->in;
    bsw_estimate_plan plan;
    if (!bsw_plan_estimate(&plan, &in->log.steps, &in->log.order, recipe, report)) return false;
    bsw_array result = bsw_vector(q->theirs, BSW_FLOAT64, &plan.length);
    bsw_status status = bsw_audit(plan.estimator, &result, &plan.args, BSW_AUDIT_FROM_TEXT,
                                  &q->verdict, &in->context);
    free(plan.cut_values);
    return status == BSW_OK;
}

static void append_on_one_line(char *line, size_t size, const char *formulas) {
    bsw_append(line, size, "%c", toupper((unsigned char)*formulas));
    for (const char *at = formulas + 1; *at; at++) {
        if (*at != ' ' || at[-1] != ' ') bsw_append(line, size, "%c", *at == '\n' ? ' ' : *at);
    }
    bsw_append(line, size, ". ");
}

static bool put_finding(bsw_writer *writer, const bsw_log *log, const bsw_finding *finding,
                        bsw_report *report) {
    uint32_t index = bsw_row_at(&log->order, (size_t)finding->first_step);
    bsw_record row = {0};
    bool ok = bsw_find_step(log, index, &row, report);
    char message[2048] = "";
    bsw_append(message, sizeof message, "%s ", finding->cause);
    /* With no name to go by, the formulas are the finding. */
    for (int i = 0; i < finding->formula_count && !strcmp(finding->kind, "other_formula"); i++)
        append_on_one_line(message, sizeof message, finding->formulas[i]->text);
    bsw_append(message, sizeof message, "%s", finding->fix);
    bsw_put_text(writer, bsw_span_of(finding->kind));
    bsw_put_text(writer, bsw_span_of(finding->is_note        ? "note"
                                     : finding->is_ambiguous ? "possible"
                                                             : "fault"));
    bsw_put_number(writer, index);
    if (log->is_copy)
        bsw_put_text(writer, bsw_span_of(""));
    else
        bsw_put_number(writer, (double)row.line);
    bsw_put_number(writer, finding->got);
    bsw_put_number(writer, finding->right);
    bsw_put_number(writer, ceil(finding->share * 1e4) / 1e4);
    bsw_put_label(writer, bsw_span_of(message));
    bsw_row_free(&row);
    return ok && bsw_end_row(writer, NULL);
}

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    const inquiry *q = context;
    bool ok = bsw_put_header(writer, "kind status first_step line got right share message");
    for (int i = 0; ok && i < q->verdict->finding_count; i++)
        ok = put_finding(writer, &q->in.log, q->verdict->findings[i], report);
    return ok;
}

/* The column may be right, but another quantity than the options and its name implied. */
static void suggest_other_quantity(const char *kind, const options *given, const bsw_recipe *recipe,
                                   const bsw_report *report) {
    if (strcmp(kind, "unexplained") != 0 && strcmp(kind, "other_formula") != 0 &&
        strcmp(kind, "values_not_subtracted") != 0)
        return;
    if (isnan(recipe->lam) && isnan(recipe->n))
        bsw_note(report,
                 "if it is meant to hold GAE, lambda-returns or n-step returns, pass --lam or --n");
    else if (!isnan(recipe->lam) && !given->holds)
        bsw_note(report, "if it is meant to hold something else, pass --holds %s",
                 recipe->advantages ? "returns" : "advantages");
}

/* They follow the first line of a message. The findings of one explanation share them. */
static void note_formulas(const bsw_verdict *verdict, const bsw_report *report) {
    const char *shown = "";
    for (int i = 0; i < verdict->finding_count; i++) {
        const char *line = strchr(verdict->findings[i]->message, '\n');
        if (!line || !strcmp(line, shown)) continue;
        for (shown = line; line; line = strchr(line + 1, '\n'))
            bsw_note(report, "%.*s", (int)strcspn(line + 1, "\n"), line + 1);
    }
}

static void note_verdict(const bsw_verdict *verdict, const options *given, const bsw_recipe *recipe,
                         const bsw_report *report) {
    const char *what = recipe->advantages    ? "advantages (GAE)"
                       : !isnan(recipe->n)   ? "n-step returns"
                       : !isnan(recipe->lam) ? "lambda-returns"
                                             : "returns";
    bsw_excerpt name = bsw_show(bsw_span_of(given->choices.names[BSW_ROLE_AUDITED]));
    size_t steps = (size_t)verdict->steps;
    if (verdict->ok)
        bsw_note(report, "ok: '%s' holds the right %s at %zu step%s, up to rounding", name.text,
                 what, steps, bsw_plural(steps));
    else
        bsw_note(report, "wrong: '%s' does not hold the right %s", name.text, what);
    note_formulas(verdict, report);
    if (!verdict->ok) suggest_other_quantity(verdict->findings[0]->kind, given, recipe, report);
    char untested[128] = "";
    for (int i = 0; i < verdict->untested_count; i++)
        bsw_append(untested, sizeof untested, "%s%s", i ? ", " : "", verdict->untested[i]);
    if (*untested) bsw_note(report, "untested, since the log has none: %s", untested);
}

static exit_status run(const options *given, bsw_report *report) {
    bsw_recipe recipe = {given->n, given->lam, holds_advantages(given)};
    if (recipe.advantages && isnan(given->lam))
        return done_if(BSW_FAIL(report, "an audit of advantages needs --lam L; if the column holds "
                                        "returns, pass --holds returns"));
    inquiry q = {0};
    bool ok = read_input(&q.in, given, bsw_values_needed(&recipe), report) &&
              read_theirs(&q, report) && judge(&q, &recipe, report) &&
              write_output(given->output, &q.in.log.table.dialect, put_rows, &q, report);
    if (ok) note_verdict(q.verdict, given, &recipe, report);
    exit_status status = ok && !q.verdict->ok ? EXIT_FAULT : done_if(ok);
    bsw_verdict_free(q.verdict);
    free(q.theirs);
    free_input(&q.in);
    return status;
}

const subcommand audit_command = {
    .name = "audit",
    .summary = "say what is wrong with your own returns or advantages",
    .help =
        "Usage: backsweep audit LOG --gamma G [--lam L | --n N] --column NAME [OPTIONS]\n\n"
        "Confirms the column to the digits that it has, or gives its formula and names its known\n"
        "mistakes. Each finding is a row: its kind, the first step affected (counting rows\n"
        "from 0) and its line, your number and the right one, the share of steps affected,\n"
        "and what to do. The status 'possible' means that the log cannot tell it from another.\n\n"
        "The column holds returns, or with --n n-step returns. With --lam it holds advantages\n"
        "(GAE), or lambda-returns if its name has 'ret' or 'target' in it.\n\n"
        "LOG is delimited text with a row per step; - is standard input.\n" OTHER_LOGS,
    .takes = TAKES_GAMMA | TAKES_LAM | TAKES_N | TAKES_COLUMN | TAKES_AUDITING | TAKES_LOG |
             TAKES_VALUES | TAKES_OUTPUT,
    .needs = TAKES_GAMMA | TAKES_COLUMN,
    .fault = "the column is wrong",
    .run = run,
};
