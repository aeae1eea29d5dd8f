#include "commands.h"
#include "proven_values.h"

static exit_status run(const options *given, bsw_report *report) {
    return done_if(write_proven_values(given, true, report));
}

const subcommand solve_command = {
    .name = "solve",
    .summary = "find the optimal values and a policy that earns them",
    .help = "Usage: backsweep solve MODEL --gamma G [OPTIONS]\n\n"
            "Writes state,value,action, which --values and --policy both read. A note gives\n"
            "the proven error bound; missing the tolerance is an error. With --horizon\n"
            "the table starts with a step column, counted from 0.\n\n" ABOUT_MODEL,
    .takes = TAKES_GAMMA | TAKES_MODEL | TAKES_TOL | TAKES_RTOL | TAKES_HORIZON | TAKES_MINIMIZE |
             TAKES_PER | TAKES_OUTPUT,
    .needs = TAKES_GAMMA,
    .run = run,
};
