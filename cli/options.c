#include "options.h"

#include "text/cells.h"

#include "core/os/files.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum option_kind {
    FRACTION,
    COUNT,
    TOLERANCE,
    SEED,
    TEXT,
    PATH,
    WORD,   /* one of those in its argument, such as first|every */
    SWITCH, /* takes no value */
    AUTORESET,
    DECIMAL,
    COLUMN
} option_kind;

typedef struct option {
    const char *name, *argument, *help;
    unsigned set;
    option_kind kind;
    size_t place; /* a column's role, or else where in `options` the value goes */
} option;

#define IN(field) offsetof(options, field)

/* A name may come twice, for subcommands in which it means different things. */
static const option table[] = {
    {"--gamma", "G", "the discount, from 0 to 1", TAKES_GAMMA, FRACTION, IN(gamma)},
    {"--lam", "L", "lambda, from 0 (one step) to 1 (the whole episode)", TAKES_LAM, FRACTION,
     IN(lam)},
    {"--n", "N", "the most rewards to add up before a value stands for the rest", TAKES_N, COUNT,
     IN(n)},
    {"--rewards", "LIST", "one episode's rewards, such as 10,0,2,10, in place of LOG", TAKES_LIST,
     TEXT, IN(rewards)},
    {"--explain", "", "with --rewards, show the backward steps", TAKES_EXPLAIN, SWITCH,
     IN(explain)},
    {"--values", "FILE", "the claim, with the columns state,value", TAKES_CLAIM, PATH, IN(values)},
    {"--policy", "FILE", "with the columns state,action[,probability]; or the word uniform",
     TAKES_POLICY, PATH, IN(policy)},
    {"--tol", "T", "the largest error allowed (default 1e-6)", TAKES_TOL, TOLERANCE, IN(tol)},
    {"--rtol", "R", "the largest error allowed, as a share of each value", TAKES_RTOL, TOLERANCE,
     IN(rtol)},
    {"--horizon", "N", "stop after this many steps (default: never)", TAKES_HORIZON, COUNT,
     IN(horizon)},
    {"--per", "state|action", "what gets a row (default state); an action's value is its Q",
     TAKES_PER, WORD, IN(per)},
    {"--minimize", "", "the rewards are costs, so the least is best", TAKES_MINIMIZE, SWITCH,
     IN(minimize)},
    {"--tol", "T", "the largest gap that passes (default 1e-6)", TAKES_CHECKING, TOLERANCE,
     IN(tol)},
    {"--explain", "STATE", "show the working for this state's look-ahead", TAKES_CHECKING, TEXT,
     IN(explain_state)},
    {"--runs", "N", "how many runs to make from each start", TAKES_RUNS, COUNT, IN(runs)},
    {"--seed", "S", "a whole number that fixes the runs", TAKES_RUNS, SEED, IN(seed)},
    {"--start", "STATE", "start only here (default: from every state)", TAKES_SIMULATING, TEXT,
     IN(start)},
    {"--tol", "T", "the most that the cut-off may lose (default 1e-6)", TAKES_SIMULATING, TOLERANCE,
     IN(tol)},
    {"--max-steps", "N", "the most steps in a run", TAKES_SIMULATING, COUNT, IN(max_steps)},
    {"--log", "FILE", "write every step here, for 'returns' and 'learn'", TAKES_SIMULATING, PATH,
     IN(log)},
    {"--method", "mc|td|q", "Monte Carlo, TD(0) or Q-learning", TAKES_METHOD, WORD, IN(method)},
    {"--visit", "first|every", "which of an episode's visits mc averages (default first)",
     TAKES_LEARNING, WORD, IN(visit)},
    {"--per", "state|action", "what gets a row (default: action for q, else state)", TAKES_LEARNING,
     WORD, IN(per)},
    {"--column", "NAME", "the column that your own code computed", TAKES_COLUMN, COLUMN,
     BSW_ROLE_AUDITED},
    {"--holds", "returns|advantages", "what that column is (default: see above)", TAKES_AUDITING,
     WORD, IN(holds)},
    {"--output", "FILE", "(or -o) write here; FILE is replaced only by a complete result",
     TAKES_OUTPUT, PATH, IN(output)},
    {"--autoreset", "MODE", "next-step: the row after each end is a filler, not a step", TAKES_LOG,
     AUTORESET, 0},
    {"--decimal", "MARK", "point or comma, where the numbers leave it open",
     TAKES_LOG | TAKES_MODEL, DECIMAL, 0},
    {"--names", "A,B,C", "the columns of text that has no header", TAKES_LOG | TAKES_MODEL, TEXT,
     IN(text.names)},
    {"--per-file", "", "no episode spans two files", TAKES_LOG, SWITCH, IN(per_file)},
    {"--time", "NAME", "a column of numbers or dates: gamma applies per unit of time", TAKES_LOG,
     COLUMN, BSW_ROLE_TIME},
    {"--time-unit", "U", "that unit: a number (default 1), or for dates 30s, 5m, 12h, 1d",
     TAKES_LOG, TEXT, IN(time_unit)},
    {"--time-format", "F", "such as %d/%m/%Y, where the dates leave it open", TAKES_LOG, TEXT,
     IN(time_format)},
    {"--discount", "NAME", "a column from 0 to 1 that multiplies gamma at its row", TAKES_LOG,
     COLUMN, BSW_ROLE_DISCOUNT},
    {"--reward", "NAME", "the reward of the step", TAKES_LOG, COLUMN, BSW_ROLE_REWARD},
    {"--state", "NAME", "the state before the step", TAKES_LEARNING, COLUMN, BSW_ROLE_STATE},
    {"--action", "NAME", "the action taken", TAKES_LEARNING, COLUMN, BSW_ROLE_ACTION},
    {"--next-state", "NAME", "the state after the step", TAKES_LEARNING, COLUMN,
     BSW_ROLE_NEXT_STATE},
    {"--terminated", "NAME", "true where the episode really ended", TAKES_LOG, COLUMN,
     BSW_ROLE_TERMINATED},
    {"--truncated", "NAME", "true where it was cut off", TAKES_LOG, COLUMN, BSW_ROLE_TRUNCATED},
    {"--done", "NAME", "true where it ended in either way", TAKES_LOG, COLUMN, BSW_ROLE_DONE},
    {"--start", "NAME", "true on an episode's first step", TAKES_LOG, COLUMN, BSW_ROLE_START},
    {"--episode", "NAME", "the episode's id", TAKES_LOG, COLUMN, BSW_ROLE_EPISODE},
    {"--env", "NAME", "the environment's id; two columns as NAME,NAME", TAKES_LOG, COLUMN,
     BSW_ROLE_ENV},
    {"--step", "NAME", "the step's number, in its episode or overall", TAKES_LOG, COLUMN,
     BSW_ROLE_STEP},
    {"--value", "NAME", "the value of the state before the step", TAKES_VALUES, COLUMN,
     BSW_ROLE_VALUE},
    {"--next-value", "NAME", "the value of the state after the step", TAKES_VALUES, COLUMN,
     BSW_ROLE_NEXT_VALUE},
};
enum { OPTION_COUNT = sizeof table / sizeof *table, HELP_COLUMN = 22 };

void print_help(const subcommand *command) {
    printf("%s\nOptions:\n", command->help);
    for (const option *o = table; o < table + OPTION_COUNT; o++) {
        if (!(o->set & command->takes)) continue;
        if (o->kind == COLUMN && o->place == BSW_ROLE_REWARD)
            printf("\nColumns are recognised by their usual names. To choose one, or \"none\":\n");
        int used = printf("  %s %s", o->name, o->argument);
        bool fits = used < HELP_COLUMN;
        printf("%s%*s%s\n", fits ? "" : "\n", fits ? HELP_COLUMN - used : HELP_COLUMN, "", o->help);
    }
    printf("\nThe result goes to standard output, and notes to standard error.\nExit status: 0 "
           "done, ");
    if (command->fault) printf("1 %s, ", command->fault);
    printf("2 bad usage or input.\n");
}

static const option *find_option(bsw_span name, unsigned sets) {
    if (bsw_same(name, bsw_span_of("-o"))) name = bsw_span_of("--output");
    for (const option *o = table; o < table + OPTION_COUNT; o++)
        if ((o->set & sets) && bsw_same(name, bsw_span_of(o->name))) return o;
    return NULL;
}

/* The option that starts most like `name`, as --lam does like --lambda; NULL if none is near. */
static const option *nearest_option(bsw_span name, unsigned sets) {
    const option *nearest = NULL;
    size_t most = strlen("--") + 2;
    for (const option *o = table; o < table + OPTION_COUNT; o++) {
        size_t same = 0;
        while (same < name.size &&
               (name.data[same] == '_' ? '-' : name.data[same]) == o->name[same])
            same++;
        bool is_near = same + 1 >= name.size || same + 1 >= strlen(o->name);
        if (!(o->set & sets) || !is_near || same <= most) continue;
        nearest = o;
        most = same;
    }
    return nearest;
}

static bool refuse_option(const subcommand *command, bsw_span name, bsw_report *report) {
    const option *nearest = nearest_option(name, command->takes);
    char guess[64] = "";
    if (nearest) bsw_append(guess, sizeof guess, " (did you mean %s?)", nearest->name);
    return BSW_FAIL(report, "%s has no option %s%s; see 'backsweep %s --help'", command->name,
                    bsw_show(name).text, guess, command->name);
}

static bool read_fraction(const option *o, const char *word, double *value, bsw_report *report) {
    char decimal = strchr(word, ',') ? ',' : '.';
    bsw_read_number(bsw_trim(bsw_span_of(word)), &decimal, value);
    return (*value >= 0 && *value <= 1) ||
           BSW_FAIL(report, "%s must be a number from 0 to 1, not '%s'", o->name,
                    bsw_show(bsw_span_of(word)).text);
}

/* Digits alone, since 1.000 and 1,000 are each 1 to some people and 1000 to others. */
static bool read_count(const option *o, const char *word, double *value, bsw_report *report) {
    bsw_span digits = bsw_trim(bsw_span_of(word));
    char decimal = '.';
    bsw_read_number(digits, &decimal, value);
    return (strspn(digits.data, "0123456789") == digits.size && *value >= 1 && *value < 1e15) ||
           BSW_FAIL(report, "%s must be a whole number of up to 15 digits, at least 1, not '%s'",
                    o->name, bsw_show(bsw_span_of(word)).text);
}

/* Only a gap can be asked to be 0: no proof is that good. */
static bool read_tolerance(const option *o, const char *word, double *value, bsw_report *report) {
    char decimal = strchr(word, ',') ? ',' : '.';
    bsw_read_number(bsw_trim(bsw_span_of(word)), &decimal, value);
    bool zero_too = o->set == TAKES_CHECKING;
    return (isfinite(*value) && (*value > 0 || (zero_too && *value == 0))) ||
           BSW_FAIL(report, "%s must be a number %s, such as 1e-6, not '%s'", o->name,
                    zero_too ? "from 0 up" : "above 0", bsw_show(bsw_span_of(word)).text);
}

static bool read_seed(const char *word, uint64_t *seed, bsw_report *report) {
    char *end;
    errno = 0;
    *seed = strtoull(word, &end, 10);
    return (bsw_is_digit(*word) && *end == '\0' && errno == 0) ||
           BSW_FAIL(report, "--seed must be a whole number from 0 to 2^64 - 1, not '%s'",
                    bsw_show(bsw_span_of(word)).text);
}

static bool is_among(const char *word, const char *words) {
    for (;; words++) {
        bsw_span one = {words, strcspn(words, "|")};
        if (bsw_same(one, bsw_span_of(word))) return true;
        words += one.size;
        if (*words == '\0') return false;
    }
}

static bool set_option(const option *o, const char *word, options *given, bsw_report *report) {
    bsw_excerpt shown = bsw_show(bsw_span_of(word));
    void *field = (char *)given + o->place;
    switch (o->kind) {
    case FRACTION: return read_fraction(o, word, field, report);
    case COUNT: return read_count(o, word, field, report);
    case TOLERANCE:
        given->has_tol |= field == &given->tol;
        return read_tolerance(o, word, field, report);
    case SEED: return read_seed(word, field, report);
    case TEXT: *(const char **)field = word; return true;
    case PATH:
        *(const char **)field = word;
        return *word || BSW_FAIL(report, "%s needs a file's name", o->name);
    case WORD:
        *(const char **)field = word;
        return is_among(word, o->argument) ||
               BSW_FAIL(report, "%s must be one of %s, not '%s'", o->name, o->argument, shown.text);
    case SWITCH: *(bool *)field = true; return true;
    case COLUMN: given->choices.names[o->place] = word; return true;
    case AUTORESET:
        /* The other two are Gymnasium's modes that log no filler. */
        given->choices.autoreset = strcmp(word, "next-step") == 0;
        return given->choices.autoreset || strcmp(word, "same-step") == 0 ||
               strcmp(word, "disabled") == 0 ||
               BSW_FAIL(report, "--autoreset must be next-step, same-step or disabled, not '%s'",
                        shown.text);
    case DECIMAL:
        if (strcmp(word, "point") == 0 || strcmp(word, ".") == 0) given->text.decimal = '.';
        if (strcmp(word, "comma") == 0 || strcmp(word, ",") == 0) given->text.decimal = ',';
        return given->text.decimal ||
               BSW_FAIL(report, "--decimal must be point or comma, not '%s'", shown.text);
    }
    return true;
}

static bool is_list_and_no_file(const char *word) {
    return strchr(word, ',') && word[strspn(word, "0123456789.,+-e[] ")] == '\0' &&
           bsw_kind_of_file(word) == BSW_NO_FILE;
}

static bool check_complete(const subcommand *command, const options *given, const bool *seen,
                           bsw_report *report) {
    for (const option *o = table; o < table + OPTION_COUNT; o++)
        if ((o->set & command->needs) && !seen[o - table])
            return BSW_FAIL(report, "%s needs %s %s: %s", command->name, o->name, o->argument,
                            o->help);
    if (given->input && given->rewards)
        return BSW_FAIL(report, "give a log or --rewards, not both (commas part the rewards; to "
                                "name a log's column, use --reward)");
    if (!isnan(given->n) && !isnan(given->lam))
        return BSW_FAIL(report,
                        "give --n for n-step returns or --lam for lambda-returns, not both");
    bool takes_list = command->takes & TAKES_LIST;
    if (takes_list && given->input && is_list_and_no_file(given->input))
        return BSW_FAIL(report,
                        "there is no file '%s'; if those are rewards, put --rewards before them",
                        bsw_show(bsw_span_of(given->input)).text);
    return given->input || given->rewards ||
           BSW_FAIL(report, "%s needs a %s: a file, or - for standard input%s", command->name,
                    command->takes & TAKES_MODEL ? "model" : "log",
                    takes_list ? "; or a list, as in --rewards 10,0,2,10" : "");
}

bool parse_options(const subcommand *command, char **words, options *given, bsw_report *report) {
    *given = (options){.inputs = words, .gamma = 1, .lam = NAN, .n = NAN, .tol = 1e-6};
    bool seen[OPTION_COUNT] = {false}, only_files = false;
    for (; *words; words++) {
        const char *word = *words;
        if (only_files || word[0] != '-' || word[1] == '\0') {
            /* Beside --rewards these are most likely more rewards, which check_complete says. */
            if (given->input && !given->rewards &&
                !((command->takes & TAKES_LOG) && bsw_kind_of_file(given->input) != BSW_NO_FILE &&
                  bsw_kind_of_file(word) != BSW_NO_FILE))
                return BSW_FAIL(report, "%s reads one file%s, but got '%s' and '%s'", command->name,
                                command->takes & TAKES_LOG ? ", or several that all exist" : "",
                                bsw_show(bsw_span_of(given->input)).text,
                                bsw_show(bsw_span_of(word)).text);
            given->inputs[given->input_count++] = *words;
            given->input = given->inputs[0];
            continue;
        }
        only_files = strcmp(word, "--") == 0;
        given->help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
        if (given->help) return true;
        if (only_files) continue;
        const char *equals = strchr(word, '=');
        bsw_span name = equals ? bsw_between(word, equals) : bsw_span_of(word);
        const option *o = find_option(name, command->takes);
        if (!o) return refuse_option(command, name, report);
        if (seen[o - table]) return BSW_FAIL(report, "%s was given twice", o->name);
        seen[o - table] = true;
        if (o->kind == SWITCH && equals) return BSW_FAIL(report, "%s takes no value", o->name);
        bool takes_next = !equals && o->kind != SWITCH;
        if (takes_next && (!words[1] || find_option(bsw_span_of(words[1]), ~0U)))
            return BSW_FAIL(report, "%s needs a value: %s %s", o->name, o->name, o->argument);
        if (!set_option(o, takes_next ? *++words : equals ? equals + 1 : "", given, report))
            return false;
    }
    given->choices.gamma = given->gamma;
    given->choices.files = given->per_file ? BSW_FILES_APART : BSW_FILES_UNSAID;
    return check_complete(command, given, seen, report) &&
           (!given->time_unit ||
            bsw_read_time_unit(given->time_unit, &given->choices.time_unit, report));
}
