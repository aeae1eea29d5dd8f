#include "proven_values.h"

#include "output.h"
#include "problem.h"
#include "terminal.h"

#include <math.h>
#include <stdlib.h>

typedef struct answer {
    problem problem;
    int64_t shape[2]; /* steps (1 without a horizon) and states */
    bool has_steps, every_digit;
    double *values;
    int64_t *actions; /* NULL for evaluate */
    double *q;        /* only for --per action */
    double bound;
} answer;

bound_text show_bound(double bound) {
    bound_text shown;
    double raised = bound;
    do {
        (void)snprintf(shown.text, sizeof shown.text, "%.3g", raised);
        raised *= 1.0005;
    } while (strtod(shown.text, NULL) < bound);
    return shown;
}

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const answer *a = context;
    if (a->has_steps) bsw_put_text(writer, bsw_span_of("step"));
    bool ok = bsw_put_header(writer, a->actions ? "state value action" : "state value");
    for (int64_t step = 0, i = 0; step < a->shape[0]; step++)
        for (int64_t state = 0; ok && state < a->shape[1]; state++, i++) {
            if (a->has_steps) bsw_put_number(writer, (double)step);
            put_state(writer, &a->problem, state);
            (a->every_digit ? bsw_put_exact_number : bsw_put_number)(writer, a->values[i]);
            if (a->actions) put_action(writer, &a->problem, a->actions[i]);
            ok = bsw_end_row(writer, NULL);
        }
    return ok;
}

static bool put_pairs(bsw_writer *writer, const void *context, bsw_report *report) {
    (void)report;
    const answer *a = context;
    const bsw_model_info *info = a->problem.info;
    if (a->has_steps) bsw_put_text(writer, bsw_span_of("step"));
    bool ok = bsw_put_header(writer, "state action value");
    for (int64_t i = 0, state = 0; ok && i < a->shape[0] * info->pair_count; i++) {
        const int64_t step = i / info->pair_count, pair = i % info->pair_count;
        if (pair == 0) state = 0;
        while (info->pair_offsets[state + 1] <= pair)
            state++;
        if (a->has_steps) bsw_put_number(writer, (double)step);
        put_state(writer, &a->problem, state);
        put_action(writer, &a->problem, info->pair_actions[pair]);
        (a->every_digit ? bsw_put_exact_number : bsw_put_number)(writer, a->q[i]);
        ok = bsw_end_row(writer, NULL);
    }
    return ok;
}

static bsw_array view(const answer *a, const void *data, bsw_type type) {
    return (bsw_array){.data = data,
                       .type = (int32_t)type,
                       .ndim = 1 + a->has_steps,
                       .shape = a->shape + !a->has_steps};
}

bool needs_every_digit(const double *values, int64_t count, double tol, double *bound) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        if (fabs(values[i]) > largest) largest = fabs(values[i]);
    double rounding = 6e-15 * largest; /* 5e-15 to print, and the rest to read back */
    if (rounding > tol / 8 || *bound + rounding > tol) return true;
    *bound += rounding;
    return false;
}

static bool compute(answer *a, const options *given, bool optimal, bsw_report *report) {
    const problem *p = &a->problem;
    a->has_steps = given->horizon > 0;
    a->shape[0] = a->has_steps ? (int64_t)given->horizon : 1;
    a->shape[1] = p->info->state_count;
    size_t steps = (size_t)a->shape[0], states = (size_t)a->shape[1];
    a->values = calloc(steps, states * sizeof *a->values);
    if (optimal) a->actions = calloc(steps, states * sizeof *a->actions);
    if (!a->values || (optimal && !a->actions)) return BSW_OUT_OF_MEMORY(report);
    bsw_mdp_results results = {.size = sizeof results, .values = view(a, a->values, BSW_FLOAT64)};
    if (optimal) results.policy = view(a, a->actions, BSW_INT64);
    const int64_t q_shape[] = {a->shape[0], p->info->pair_count};
    if (given->per && strcmp(given->per, "action") == 0) {
        a->q = calloc(steps, (size_t)q_shape[1] * sizeof *a->q);
        if (!a->q) return BSW_OUT_OF_MEMORY(report);
        results.q = view(a, a->q, BSW_FLOAT64);
        results.q.shape = q_shape + !a->has_steps;
    }
    watch_bound(&results.error_bound);
    const bsw_status status = (optimal ? bsw_solve : bsw_evaluate)(&p->args, &results, &p->context);
    watch_bound(NULL);
    if (!succeeded(p, status, report)) return false;
    a->bound = results.error_bound;
    a->every_digit = given->rtol > 0 ||
                     needs_every_digit(a->values, a->shape[0] * a->shape[1], given->tol, &a->bound);
    return true;
}

bool write_proven_values(const options *given, bool optimal, bsw_report *report) {
    answer a = {0};
    bool ok = read_problem(&a.problem, given, optimal ? "solving" : "evaluating", report) &&
              (optimal || require_policy(&a.problem, report)) &&
              compute(&a, given, optimal, report) &&
              write_output(given->output, &a.problem.file.dialect, a.q ? put_pairs : put_rows, &a,
                           report);
    if (ok)
        bsw_note(report, "error bound: every value is %swithin %s of the truth",
                 a.q ? "the look-ahead of values that are " : "", show_bound(a.bound).text);
    free(a.values);
    free(a.actions);
    free(a.q);
    free_problem(&a.problem);
    return ok;
}
