/* The command line. One table of options drives parsing and help for every subcommand. */
#ifndef BSW_CLI_OPTIONS_H
#define BSW_CLI_OPTIONS_H

#include "steps/steps.h"

/* Sets of options that a subcommand can take. */
enum {
    TAKES_GAMMA = 1 << 0,
    TAKES_LAM = 1 << 1,
    TAKES_LIST = 1 << 2,
    TAKES_LOG = 1 << 3,
    TAKES_VALUES = 1 << 4,
    TAKES_OUTPUT = 1 << 5,
    TAKES_N = 1 << 6,
    TAKES_EXPLAIN = 1 << 7,
    TAKES_MODEL = 1 << 8,
    TAKES_POLICY = 1 << 9,
    TAKES_TOL = 1 << 10,
    TAKES_HORIZON = 1 << 11,
    TAKES_CLAIM = 1 << 12,
    TAKES_CHECKING = 1 << 13,
    TAKES_RUNS = 1 << 14,
    TAKES_SIMULATING = 1 << 15,
    TAKES_METHOD = 1 << 16,
    TAKES_LEARNING = 1 << 17,
    TAKES_COLUMN = 1 << 18,
    TAKES_AUDITING = 1 << 19,
    TAKES_PER = 1 << 20,
    TAKES_MINIMIZE = 1 << 21,
    TAKES_RTOL = 1 << 22
};

typedef struct options {
    const char *input, *output, *rewards; /* NULL unless given */
    char **inputs;                        /* a log may be several files; `input` is the first */
    size_t input_count;
    double gamma;                      /* 1 unless given */
    double lam, n;                     /* NaN unless given */
    const char *policy, *values, *log; /* files; NULL unless given, like the next two lines */
    const char *start, *explain_state; /* labels */
    const char *method, *visit, *per, *holds; /* each is one of its option's words */
    double tol;                               /* 1e-6 unless given */
    double rtol, horizon, runs, max_steps;    /* 0 unless given */
    uint64_t seed;
    const char *time_unit, *time_format; /* NULL unless given */
    bsw_text_options text;
    bsw_choices choices;
    bool has_tol, explain, minimize, per_file, help;
} options;

typedef enum exit_status { EXIT_DONE = 0, EXIT_FAULT = 1, EXIT_BAD_INPUT = 2 } exit_status;

static inline exit_status done_if(bool ok) { return ok ? EXIT_DONE : EXIT_BAD_INPUT; }

typedef struct subcommand {
    const char *name, *summary;
    const char *help; /* usage and meaning; the options follow it */
    unsigned takes, needs;
    const char *fault; /* what EXIT_FAULT means; NULL if it never comes */
    exit_status (*run)(const options *given, bsw_report *report);
} subcommand;

/* `words` are those after the subcommand's name, ending in NULL. They are reordered. */
bool parse_options(const subcommand *command, char **words, options *given, bsw_report *report);
void print_help(const subcommand *command);

#endif
