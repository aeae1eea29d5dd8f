#include "commands.h"
#include "proven_values.h"

static exit_status run(const options *given, bsw_report *report) {
    return done_if(write_proven_values(given, false, report));
}

const subcommand evaluate_command = {
    .name = "evaluate",
    .summary = "compute the values of a policy, with a proven error",
    .help = "Usage: backsweep evaluate MODEL --gamma G --policy FILE|uniform [OPTIONS]\n\n"
            "Writes state,value: the expected return from each state under the policy. A note\n"
            "gives the proven error bound; missing the tolerance is an error. A model\n"
            "with one action in each state needs no policy. With --horizon the table starts\n"
            "with a step column, and the policy may have one too.\n\n" ABOUT_MODEL,
    .takes = TAKES_GAMMA | TAKES_MODEL | TAKES_POLICY | TAKES_TOL | TAKES_RTOL | TAKES_HORIZON |
             TAKES_PER | TAKES_OUTPUT,
    .needs = TAKES_GAMMA,
    .run = run,
};
