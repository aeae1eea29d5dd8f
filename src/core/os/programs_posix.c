#define _GNU_SOURCE /* NOLINT: for realpath */
#include "core/os/programs.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

extern char **environ; /* NOLINT: only glibc declares it */

bool bsw_find_program(const char *name, char path[BSW_PATH_SIZE]) {
    char self[BSW_PATH_SIZE] = "/proc/self/exe";
#ifdef __APPLE__
    _NSGetExecutablePath(self, &(uint32_t){sizeof self});
#endif
    char *real = realpath(self, NULL);
    if (!real) return false;
    *strrchr(real, '/') = '\0';
    const int size = snprintf(path, BSW_PATH_SIZE, "%s/%s", real, name);
    free(real);
    return size < BSW_PATH_SIZE && access(path, X_OK) == 0;
}

void bsw_become_program(const char *const *words, FILE *input) {
    if (!input || dup2(fileno(input), STDIN_FILENO) >= 0) execv(words[0], (char *const *)words);
}

static int spawn(pid_t *id, const char *const *words, FILE *input, const int pipe_ends[2]) {
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error) return error;
    error = posix_spawn_file_actions_addclose(&actions, pipe_ends[0]);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
    if (!error && input)
        error = posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    if (!error) error = posix_spawn(id, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool bsw_start_program(bsw_child *child, const char *const *words, FILE *input) {
    int ends[2];
    if (pipe(ends) != 0) return false;
    pid_t id = 0;
    FILE *output = fdopen(ends[0], "r");
    const int error = output ? spawn(&id, words, input, ends) : ENOMEM;
    close(ends[1]);
    *child = (bsw_child){output, id};
    if (!error) return true;
    (void)(output ? fclose(output) : close(ends[0]));
    return errno = error, false;
}

bool bsw_wait_for_program(bsw_child *child) {
    (void)fclose(child->output);
    int status = 0;
    while (waitpid((pid_t)child->id, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE) (void)raise(WTERMSIG(status));
    return status == 0;
}
