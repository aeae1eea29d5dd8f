#include "annotate.h"
#include "commands.h"

#include <math.h>

static exit_status run(const options *given, bsw_report *report) {
    if (given->explain &&
        (!given->rewards || !isnan(given->n) || !isnan(given->lam) ||
         given->choices.names[BSW_ROLE_TIME] || given->choices.names[BSW_ROLE_DISCOUNT]))
        return done_if(BSW_FAIL(
            report, "--explain is for --rewards, without --n, --lam, --time or --discount"));
    return done_if(annotate(given, false, report));
}

const subcommand returns_command = {
    .name = "returns",
    .summary = "add each step's discounted return to a log",
    .help = "Usage: backsweep returns LOG --gamma G [--n N | --lam L] [OPTIONS]\n"
            "       backsweep returns --gamma G [--n N | --lam L] --rewards 10,0,2,10\n\n"
            "Writes the log back with the column 'return': the step's reward, plus gamma times\n"
            "the next step's return. After an episode that was cut off comes its next-value,\n"
            "or 0 without one.\n\n"
            "With --n it is the n-step return (--n 1 gives TD targets), and with --lam the\n"
            "lambda-return. These use the value after each step: its next-value, else the next\n"
            "step's value. Without either column every value counts as 0, and a note says so.\n\n"
            "LOG is delimited text with a row per step, or a list of rewards; - is standard "
            "input.\n" OTHER_LOGS,
    .takes = TAKES_GAMMA | TAKES_N | TAKES_LAM | TAKES_LIST | TAKES_LOG | TAKES_VALUES |
             TAKES_EXPLAIN | TAKES_OUTPUT,
    .needs = TAKES_GAMMA,
    .run = run,
};
