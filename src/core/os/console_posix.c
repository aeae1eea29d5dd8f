#define _XOPEN_SOURCE 700
#include "core/os/console.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

char **bsw_start_command(char **arguments) {
    (void)signal(SIGXFSZ, SIG_IGN); /* a size limit then fails like a full disk */
    return arguments;
}

bool bsw_is_terminal(FILE *file) { return isatty(fileno(file)); }
bool bsw_means_closed_pipe(int error) { return error == EPIPE; }

static _Atomic(void (*)(void)) on_interrupt;

/* Dying of the signal, rather than exiting, lets a shell's loop stop too. */
static void tidy_up_and_die(int number) {
    atomic_load (&on_interrupt)();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void bsw_before_interrupt(void (*tidy_up)(void)) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGBUS, SIGPIPE};
    on_interrupt = tidy_up;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        action.sa_handler = tidy_up_and_die;
        (void)sigaction(numbers[i], &action, NULL);
    }
}

void bsw_write_urgently(const char *text, size_t size) {
    const ssize_t ignored = write(STDERR_FILENO, text, size);
    (void)ignored;
}
