#include "core/os/console.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <windows.h>

static UINT shells_code_page; /* 0 without a console */
static _Atomic(void (*)(void)) on_interrupt;

static HANDLE handle_of(FILE *file) { return (HANDLE)_get_osfhandle(_fileno(file)); }

/* The console outlives the command. */
static void restore_console(void) {
    (void)fflush(stdout);
    if (shells_code_page) SetConsoleOutputCP(shells_code_page);
}

/* FALSE passes the event on to the handler that ends the process. */
static BOOL WINAPI tidy_up_and_die(DWORD event) {
    (void)event;
    void (*tidy_up)(void) = on_interrupt;
    if (tidy_up) tidy_up();
    if (shells_code_page) SetConsoleOutputCP(shells_code_page);
    return FALSE;
}

static char *to_utf8(const wchar_t *wide) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = malloc((size_t)size);
    if (text) WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

/* The C runtime documents it, but declares it in no header. */
int __wgetmainargs(int *count, wchar_t ***arguments, wchar_t ***environment, int expand_wildcards,
                   int *new_mode);

/* main's own are in the local code page, which lacks most letters, and no shell here expands *. */
static char **wide_arguments(void) {
    static char **arguments; /* for the life of the process */
    wchar_t **wide, **environment;
    int count;
    if (__wgetmainargs(&count, &wide, &environment, 1, &(int){0}) != 0) return NULL;
    arguments = calloc((size_t)count + 1, sizeof *arguments);
    for (int i = 0; arguments && i < count; i++) {
        if (!(arguments[i] = to_utf8(wide[i]))) return NULL;
    }
    return arguments;
}

char **bsw_start_command(char **arguments) {
    (void)arguments;
    DWORD mode;
    /* Typed input stays text, so that Ctrl-Z ends it. */
    if (!GetConsoleMode(handle_of(stdin), &mode)) (void)_setmode(_fileno(stdin), _O_BINARY);
    FILE *outputs[] = {stdout, stderr};
    for (size_t i = 0; i < ARRAYSIZE(outputs); i++) {
        (void)_setmode(_fileno(outputs[i]), _O_BINARY);
        if (!GetConsoleMode(handle_of(outputs[i]), &mode)) continue;
        SetConsoleMode(handle_of(outputs[i]), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        shells_code_page = GetConsoleOutputCP();
    }
    if (shells_code_page) SetConsoleOutputCP(CP_UTF8);
    (void)atexit(restore_console);
    SetConsoleCtrlHandler(tidy_up_and_die, TRUE);
    return wide_arguments();
}

/* Not _isatty, which is true of NUL. */
bool bsw_is_terminal(FILE *file) {
    DWORD mode;
    return GetConsoleMode(handle_of(file), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

/* The C runtime has no errno of its own for the usual code. */
bool bsw_means_closed_pipe(int error) {
    return error == EPIPE || (error == EINVAL && _doserrno == ERROR_NO_DATA);
}

void bsw_before_interrupt(void (*tidy_up)(void)) { on_interrupt = tidy_up; }

void bsw_write_urgently(const char *text, size_t size) {
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)size, &written, NULL);
}
