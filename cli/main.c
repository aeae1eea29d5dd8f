#include "commands.h"
#include "terminal.h"

#include "core/os/console.h"

#include <backsweep/backsweep.h>
#include <errno.h>
#include <stdio.h>

static const subcommand *const commands[] = {
    &returns_command,  &advantages_command, &episodes_command, &audit_command,
    &check_command,    &evaluate_command,   &solve_command,    &average_command,
    &simulate_command, &learn_command,      &draw_command,     NULL};

static void print_overview(FILE *file) {
    (void)fputs("backsweep: returns, advantages and values for reinforcement learning\n\n"
                "Usage: backsweep COMMAND [LOG | MODEL] [OPTIONS]\n\nCommands:\n",
                file);
    for (const subcommand *const *command = commands; *command; command++)
        (void)fprintf(file, "  %-12s%s\n", (*command)->name, (*command)->summary);
    (void)fputs(
        "\nExamples:\n"
        "  backsweep returns --gamma 0.9 --rewards 10,0,2,10\n"
        "  backsweep returns log.csv --gamma 0.99 -o returns.csv\n"
        "  backsweep advantages log.csv --gamma 0.99 --lam 0.95\n"
        "  backsweep episodes log.csv\n"
        "  backsweep audit log.csv --gamma 0.99 --column my_return\n"
        "  backsweep solve lake.csv --gamma 0.9 -o best.csv\n"
        "  backsweep check lake.csv --gamma 0.9 --values best.csv --explain rich\n\n"
        "'backsweep COMMAND --help' lists a command's options; --version gives the version.\n",
        file);
}

static exit_status run(char **words, bsw_report *report) {
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        printf("backsweep %s\n", bsw_version());
        return EXIT_DONE;
    }
    bool help = strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 ||
                strcmp(words[0], "help") == 0;
    if (help && !*++words) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    char known[256] = "";
    for (const subcommand *const *command = commands; *command; command++) {
        bsw_append(known, sizeof known, "%s%s", *known ? ", " : "", (*command)->name);
        if (strcmp(words[0], (*command)->name) != 0) continue;
        options given = {.help = true};
        if (!help && !parse_options(*command, words + 1, &given, report)) return EXIT_BAD_INPUT;
        if (!given.help) return (*command)->run(&given, report);
        print_help(*command);
        return EXIT_DONE;
    }
    return done_if(BSW_FAIL(report, "'%s' is not a command; the commands are %s",
                            bsw_show(bsw_span_of(words[0])).text, known));
}

int main(int count, char **words) {
    words = bsw_start_command(words);
    if (!words) {
        (void)fputs("backsweep: error: out of memory\n", stderr);
        return EXIT_BAD_INPUT;
    }
    if (count < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    bsw_report report = {.tell = say, .progress = show_reading};
    exit_status status = run(words + 1, &report);
    if (status != EXIT_BAD_INPUT && fflush(stdout) != 0 && !bsw_means_closed_pipe(errno))
        status = done_if(BSW_FAIL(&report, "cannot write to standard output: %s", strerror(errno)));
    clear_progress();
    report.error.about.severity = BSW_ERROR; /* the library's own messages are only text */
    if (status == EXIT_BAD_INPUT) say(NULL, &report.error);
    return (int)status;
}
