#include "problem.h"

#include "files/values_file.h"
#include "input.h"
#include "mdp/model/blame.h"
#include "terminal.h"

#include "core/os/files.h"

#include <stdlib.h>

static bool is_standard_input(const char *path) { return path && strcmp(path, "-") == 0; }

static bool read_model(problem *p, const options *given, bsw_report *report) {
    bsw_text text;
    bool ok = read_bytes(&text, given->input, report) && bsw_finish_model_text(&text, report) &&
              bsw_model_file_read(&p->file, &text, &given->text, report);
    bsw_text_free(&text);
    if (!ok || bsw_model_from_file(&p->file, &p->model, &p->context, report) != BSW_OK)
        return false;
    p->info = bsw_model_describe(p->model);
    return true;
}

/* What names no file may have been meant as the policy or the values themselves. */
static bool read_table(bsw_text *text, const char *path, const char *hint, bsw_report *report) {
    if (read_file(text, path, report)) return true;
    if (!is_standard_input(path) && bsw_kind_of_file(path) == BSW_NO_FILE)
        bsw_append(report->error.text, sizeof report->error.text, "; %s", hint);
    return false;
}

static bool read_policy_and_values(problem *p, const options *given, bsw_report *report) {
    bsw_text text = {0};
    bool ok = true;
    if (given->policy && strcmp(given->policy, "uniform") == 0) {
        p->policy.policy = (bsw_policy){.size = sizeof(bsw_policy), .uniform = 1};
    } else if (given->policy) {
        ok = read_table(&text, given->policy, "--policy takes a file, or the word uniform",
                        report) &&
             bsw_policy_file_read(&p->policy, &text, &p->file, given->text.decimal, report);
        p->policy_source = report->source;
        if (ok && p->policy.step && given->horizon == 0)
            ok = BSW_FAIL(report, "a policy with a step column is only for evaluate --horizon and "
                                  "simulate --horizon");
    }
    /* One table from solve may be both, and a pipe can be read only once. */
    bool both = p->policy_source && given->policy && given->values &&
                strcmp(given->values, given->policy) == 0;
    if (ok && given->values && !both) {
        bsw_text_free(&text);
        ok = read_table(&text, given->values, "--values takes a file with the columns state,value",
                        report);
    }
    if (ok && given->values)
        ok = bsw_values_file_read(&p->claimed, &text, &p->file, given->text.decimal, report);
    bsw_text_free(&text);
    return ok;
}

bool read_problem(problem *p, const options *given, const char *task, bsw_report *report) {
    *p = (problem){.context = {.size = sizeof p->context,
                               .message = p->message,
                               .message_size = sizeof p->message,
                               .progress = show_progress,
                               .progress_data = (void *)task}};
    if (is_standard_input(given->input) &&
        (is_standard_input(given->policy) || is_standard_input(given->values)))
        return BSW_FAIL(report, "standard input cannot hold both the model and another table");
    if (!read_model(p, given, report) || !read_policy_and_values(p, given, report)) return false;
    report->source = NULL;
    p->args = (bsw_mdp_args){.size = sizeof p->args,
                             .model = p->model,
                             .policy = given->policy ? &p->policy.policy : NULL,
                             .gamma = BSW_NUMBER(given->gamma),
                             .tol = given->has_tol ? BSW_NUMBER(given->tol) : (bsw_array){0},
                             .rtol = number_if_given(given->rtol),
                             .horizon = number_if_given(given->horizon),
                             .minimize = given->minimize};
    if (p->claimed) p->args.values = bsw_vector(p->claimed, BSW_FLOAT64, &p->info->state_count);
    return true;
}

void free_problem(problem *p) {
    bsw_model_free(p->model);
    bsw_model_file_free(&p->file);
    bsw_policy_file_free(&p->policy);
    free(p->claimed);
}

bool require_policy(const problem *p, bsw_report *report) {
    for (uint32_t state = 0; !p->args.policy && state < p->file.states.count; state++)
        if (p->info->pair_offsets[state + 1] - p->info->pair_offsets[state] > 1)
            return BSW_FAIL(report,
                            "state '%s' has a choice of actions, so this needs --policy FILE or "
                            "--policy uniform",
                            bsw_show(bsw_label_name(&p->file.states, state)).text);
    return true;
}

bool find_state(const problem *p, const char *option, const char *label, int64_t *state,
                bsw_report *report) {
    uint32_t code;
    bool found = bsw_find_label(&p->file.states, bsw_span_of(label), &code);
    *state = code;
    return found || BSW_FAIL(report, "%s: '%s' is not a state of the model", option,
                             bsw_show(bsw_span_of(label)).text);
}

bool succeeded(const problem *p, bsw_status status, bsw_report *report) {
    clear_progress();
    if (status == BSW_OK) return true;
    if (bsw_blamed.max_steps) return BSW_FAIL(report, "%s (--max-steps)", p->message);
    if (bsw_blamed.minimize) return BSW_FAIL(report, "%s (--minimize)", p->message);
    if (bsw_blamed.policy) report->source = p->policy_source;
    bsw_take_failure(&p->context, report);
    return false;
}

void put_state(bsw_writer *writer, const problem *p, int64_t state) {
    bsw_put_label(writer, bsw_label_name(&p->file.states, (uint32_t)state));
}

void put_action(bsw_writer *writer, const problem *p, int64_t action) {
    bsw_put_label(writer, action < 0 ? bsw_span_of("")
                                     : bsw_label_name(&p->file.actions, (uint32_t)action));
}

bsw_row *rows_of_pair(const problem *p, int64_t pair, int64_t *count) {
    *count = bsw_model_rows(p->model, pair, NULL, 0);
    bsw_row *rows = calloc((size_t)*count + 1, sizeof *rows);
    if (rows) bsw_model_rows(p->model, pair, rows, *count);
    return rows;
}
