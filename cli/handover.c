#include "handover.h"

#include "output.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#define SCRIPT "backsweep-datasets"

bool is_for_package(const bsw_report *report) {
    return bsw_failed_as(report, "other_format") || bsw_failed_as(report, "dates");
}

/* Beside the program itself, not beside a link to it, such as pipx makes. */
static bool find_script(char path[PATH_MAX + sizeof SCRIPT], bsw_report *report) {
    char self[PATH_MAX] = "/proc/self/exe";
#ifdef __APPLE__
    _NSGetExecutablePath(self, &(uint32_t){sizeof self});
#endif
    if (realpath(self, path)) {
        memcpy(strrchr(path, '/') + 1, SCRIPT, sizeof SCRIPT);
        if (access(path, X_OK) == 0) return true;
    }
    bsw_append(report->error.text, sizeof report->error.text,
               ". The command reads %s if it is installed with pip install 'backsweep[datasets]'",
               bsw_failed_as(report, "dates") ? "dates" : "it as it is");
    return false;
}

/* Pairs of a keyword and its value, then "--" and the paths. */
typedef struct call {
    char script[PATH_MAX + sizeof SCRIPT];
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

static bool pipe_in(const bsw_text *piped, bsw_report *report) {
    FILE *file = bsw_temporary_file(report);
    if (!file) return false;
    /* UTF-16 has become UTF-8 by now, and stays so. */
    bool ok = fwrite(piped->content.data, 1, piped->content.size, file) == piped->content.size &&
              fseek(file, 0, SEEK_SET) == 0 && dup2(fileno(file), STDIN_FILENO) >= 0;
    if (!ok) (void)BSW_FAIL(report, "cannot keep a temporary copy: %s", strerror(errno));
    (void)fclose(file);
    return ok;
}

/* Returns only after a failure. */
static void run(call *c, const options *given, bool piped, bsw_report *report) {
    c->words[c->count++] = "--";
    for (size_t i = 0; i < given->input_count; i++)
        c->words[c->count++] = piped ? "-" : given->inputs[i];
    execv(c->script, (char *const *)c->words);
    (void)BSW_FAIL(report, "cannot run %s: %s", c->script, strerror(errno));
}

void annotate_in_package(const options *given, const bsw_text *piped, bool advantages,
                         bsw_report *report) {
    call c;
    if (!begin(&c, given, report)) return;
    add_number(&c, "n", given->n);
    add_number(&c, "lam", given->lam);
    add_text(&c, "advantages", advantages ? "" : NULL);
    add_text(&c, "output", means_standard_output(given->output) ? NULL : given->output);
    if (!piped || pipe_in(piped, report)) run(&c, given, piped, report);
    free((void *)c.words);
}

/* The child has said why it failed. */
static void end_if_failed(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(status)) (void)raise(WTERMSIG(status));
    if (status != 0) _exit(EXIT_BAD_INPUT);
}

bool copy_from_package(const options *given, const bsw_text *piped, bsw_text *copy,
                       bsw_report *report) {
    call c;
    if (!begin(&c, given, report)) return false;
    add_number(&c, "values", given->choices.values);
    add_number(&c, "labels", given->choices.states + given->choices.actions);
    int ends[2] = {-1, -1};
    bool ok = !piped || pipe_in(piped, report);
    pid_t child = ok && pipe(ends) == 0 ? fork() : -1;
    if (child == 0) {
        close(ends[0]);
        if (dup2(ends[1], STDOUT_FILENO) >= 0) run(&c, given, piped, report);
        perror("backsweep: error: cannot run " SCRIPT);
        _exit(EXIT_BAD_INPUT);
    }
    if (ok && child < 0) ok = BSW_FAIL(report, "cannot run %s: %s", c.script, strerror(errno));
    free((void *)c.words);
    if (ends[1] >= 0) close(ends[1]);
    ok = ok && bsw_text_read_open(copy, ends[0], report);
    if (ends[0] >= 0) close(ends[0]);
    if (ok) end_if_failed(child);
    return ok;
}
