#include "annotate.h"
#include "commands.h"

static exit_status run(const options *given, bsw_report *report) {
    return done_if(annotate(given, true, report));
}

const subcommand advantages_command = {
    .name = "advantages",
    .summary = "add generalised advantage estimates (GAE) to a log with values",
    .help = "Usage: backsweep advantages LOG --gamma G --lam L [OPTIONS]\n\n"
            "Writes the log back with the columns 'advantage' (GAE) and 'return' (the advantage\n"
            "plus the value). The log needs a column of values. After an episode that was cut\n"
            "off comes its next-value, or 0 without one.\n\n"
            "LOG is delimited text with a row per step; - is standard input.\n" OTHER_LOGS,
    .takes = TAKES_GAMMA | TAKES_LAM | TAKES_LOG | TAKES_VALUES | TAKES_OUTPUT,
    .needs = TAKES_GAMMA | TAKES_LAM,
    .run = run,
};
