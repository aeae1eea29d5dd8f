#include "handover.h"

#include "output.h"

#include "core/os/programs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define SCRIPT "backsweep-datasets"

bool is_for_package(const bsw_report *report) {
    return bsw_failed_as(report, "other_format") || bsw_failed_as(report, "dates");
}

static bool find_script(char path[BSW_PATH_SIZE], bsw_report *report) {
    if (bsw_find_program(SCRIPT, path)) return true;
    bsw_append(report->error.text, sizeof report->error.text,
               ". The command reads %s if it is installed with pip install 'backsweep[datasets]'",
               bsw_failed_as(report, "dates") ? "dates" : "it as it is");
    return false;
}

/* Pairs of a keyword and its value, then "--" and the paths. */
typedef struct call {
    char script[BSW_PATH_SIZE];
    FILE *input; /* a copy of what was piped in, or NULL */
    const char **words;
    size_t count, number_count;
    char numbers[8][32];
} call;

static void add_text(call *c, const char *keyword, const char *value) {
    if (!value) return;
    c->words[c->count++] = keyword;
    c->words[c->count++] = value;
}

static void add_number(call *c, const char *keyword, double value) {
    if (isnan(value)) return;
    char *text = c->numbers[c->number_count++];
    bsw_append(text, sizeof *c->numbers, "%.17g", value);
    add_text(c, keyword, text);
}

static bool begin(call *c, const options *given, bsw_report *report) {
    *c = (call){0};
    if (!find_script(c->script, report)) return false;
    enum { MOST_KEYWORDS = BSW_ROLE_COUNT + 16 };
    c->words =
        (const char **)calloc(2 * (size_t)MOST_KEYWORDS + given->input_count, sizeof *c->words);
    if (!c->words) return BSW_OUT_OF_MEMORY(report);
    c->words[c->count++] = c->script;
    const bsw_choices *choices = &given->choices;
    add_number(c, "gamma", given->gamma);
    add_text(c, "autoreset", choices->autoreset ? "" : NULL);
    add_text(c, "per_file", given->per_file ? "" : NULL);
    add_text(c, "decimal", !given->text.decimal ? NULL : given->text.decimal == ',' ? "," : ".");
    add_text(c, "names", given->text.names);
    add_text(c, "time_unit", given->time_unit);
    add_text(c, "time_format", given->time_format);
    for (bsw_role role = 0; role < BSW_ROLE_COUNT; role++)
        add_text(c, bsw_role_name(role), choices->names[role]);
    return true;
}

static bool add_paths(call *c, const options *given, const bsw_text *piped, bsw_report *report) {
    c->words[c->count++] = "--";
    for (size_t i = 0; i < given->input_count; i++)
        c->words[c->count++] = piped ? "-" : given->inputs[i];
    if (!piped) return true;
    c->input = bsw_temporary_file(report);
    if (!c->input) return false;
    /* UTF-16 has become UTF-8 by now, and stays so. */
    if (fwrite(piped->content.data, 1, piped->content.size, c->input) == piped->content.size &&
        fseek(c->input, 0, SEEK_SET) == 0)
        return true;
    return BSW_FAIL(report, "cannot keep a temporary copy: %s", strerror(errno));
}

static bool cannot_run(const call *c, bsw_report *report) {
    return BSW_FAIL(report, "cannot run %s: %s", c->script, strerror(errno));
}

static void end(call *c) {
    if (c->input) (void)fclose(c->input);
    free((void *)c->words);
}

void annotate_in_package(const options *given, const bsw_text *piped, bool advantages,
                         bsw_report *report) {
    call c;
    if (!begin(&c, given, report)) return;
    add_number(&c, "n", given->n);
    add_number(&c, "lam", given->lam);
    add_text(&c, "advantages", advantages ? "" : NULL);
    add_text(&c, "output", means_standard_output(given->output) ? NULL : given->output);
    if (add_paths(&c, given, piped, report)) {
        bsw_become_program(c.words, c.input);
        cannot_run(&c, report);
    }
    end(&c);
}

bool copy_from_package(const options *given, const bsw_text *piped, bsw_text *copy,
                       bsw_report *report) {
    call c;
    if (!begin(&c, given, report)) return false;
    add_number(&c, "values", given->choices.values);
    add_number(&c, "labels", given->choices.states + given->choices.actions);
    bsw_child child;
    const bool started = add_paths(&c, given, piped, report) &&
                         (bsw_start_program(&child, c.words, c.input) || cannot_run(&c, report));
    end(&c);
    if (!started) return false;
    const bool ok = bsw_text_read_open(copy, child.output, report);
    if (!bsw_wait_for_program(&child) && ok) _Exit(EXIT_BAD_INPUT); /* it has said why */
    return ok;
}
