#include "core/os/programs.h"

#include "core/os/paths_windows.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_COMMAND = 32767 };

bool bsw_find_program(const char *name, char path[BSW_PATH_SIZE]) {
    wide_path wide;
    char self[BSW_PATH_SIZE], real[BSW_PATH_SIZE];
    if (!GetModuleFileNameW(NULL, wide.text, ARRAYSIZE(wide.text)) || !narrow(wide.text, self))
        return false;
    char *folder = follow_links(self, real) ? real : self;
    *strrchr(folder, '\\') = '\0';
    return snprintf(path, BSW_PATH_SIZE, "%s\\%s.exe", folder, name) < BSW_PATH_SIZE &&
           bsw_kind_of_file(path) == BSW_ORDINARY_FILE;
}

/* As the C runtime splits a command again: backslashes count double only before a quote. */
static char *put_quoted(char *to, const char *word) {
    *to++ = '"';
    for (size_t slashes = 0;; word++) {
        if (*word == '"' || !*word) {
            slashes += *word == '"';
            to = (char *)memset(to, '\\', slashes) + slashes;
        }
        if (!*word) break;
        slashes = *word == '\\' ? slashes + 1 : 0;
        *to++ = *word;
    }
    *to++ = '"';
    return to;
}

static bool join(const char *const *words, wchar_t command[LONGEST_COMMAND]) {
    size_t most = 1;
    for (const char *const *word = words; *word; word++)
        most += 2 * strlen(*word) + 3;
    char *text = malloc(most), *end = text;
    if (!text) return false;
    for (; *words; words++) {
        end = put_quoted(end, *words);
        *end++ = ' ';
    }
    *end = '\0';
    const bool fits = MultiByteToWideChar(CP_UTF8, 0, text, -1, command, LONGEST_COMMAND) != 0;
    free(text);
    if (!fits) errno = E2BIG;
    return fits;
}

static HANDLE inherited(int descriptor) {
    HANDLE handle = (HANDLE)_get_osfhandle(descriptor);
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return handle;
}

static HANDLE start(const char *const *words, FILE *input, int output) {
    wchar_t command[LONGEST_COMMAND];
    if (!join(words, command)) return NULL;
    STARTUPINFOW streams = {.cb = sizeof streams,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = inherited(_fileno(input ? input : stdin)),
                            .hStdOutput = inherited(output),
                            .hStdError = inherited(_fileno(stderr))};
    PROCESS_INFORMATION started;
    if (!CreateProcessW(widen(words[0]).text, command, NULL, NULL, TRUE, 0, NULL, NULL, &streams,
                        &started))
        return errno = last_error(), NULL;
    CloseHandle(started.hThread);
    return started.hProcess;
}

static DWORD wait_for(HANDLE process) {
    DWORD status = EXIT_FAILURE;
    WaitForSingleObject(process, INFINITE);
    GetExitCodeProcess(process, &status);
    CloseHandle(process);
    return status;
}

/* _wexecv would give the prompt back at once, with a status of 0. */
void bsw_become_program(const char *const *words, FILE *input) {
    HANDLE process = start(words, input, _fileno(stdout));
    if (!process) return;
    SetConsoleCtrlHandler(NULL, TRUE); /* the child gets Ctrl-C too, and tidies up first */
    exit((int)wait_for(process));
}

bool bsw_start_program(bsw_child *child, const char *const *words, FILE *input) {
    int ends[2];
    if (_pipe(ends, 1 << 16, _O_BINARY | _O_NOINHERIT) != 0) return false;
    FILE *output = _fdopen(ends[0], "rb");
    HANDLE process = output ? start(words, input, ends[1]) : NULL;
    _close(ends[1]);
    if (!process) (void)(output ? fclose(output) : _close(ends[0]));
    *child = (bsw_child){output, (intptr_t)process};
    return process != NULL;
}

bool bsw_wait_for_program(bsw_child *child) {
    (void)fclose(child->output);
    return wait_for((HANDLE)child->id) == 0;
}
