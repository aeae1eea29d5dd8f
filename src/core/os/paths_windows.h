/* Windows' paths and errors, as ours. */
#ifndef BSW_CORE_OS_PATHS_WINDOWS_H
#define BSW_CORE_OS_PATHS_WINDOWS_H

#include "core/os/files.h"

#include <errno.h>
#include <windows.h>

typedef struct {
    wchar_t text[BSW_PATH_SIZE + 32];
} wide_path;

/* Empty, which names no file, if the path is too long or is not UTF-8. */
static inline wide_path widen(const char *path) {
    wide_path wide;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide.text,
                             ARRAYSIZE(wide.text)))
        wide.text[0] = L'\0';
    return wide;
}

static inline bool narrow(const wchar_t *wide, char path[BSW_PATH_SIZE]) {
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, BSW_PATH_SIZE, NULL, NULL) != 0;
}

static inline int last_error(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND: return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_USER_MAPPED_FILE: return EBUSY;
    case ERROR_FILE_EXISTS: return EEXIST;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_DISK_FULL: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY: return ENOMEM;
    case ERROR_INVALID_NAME: return EINVAL;
    default: return EIO;
    }
}

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* With no right to read or write, and folders too. */
static inline HANDLE open_to_ask(const char *path) {
    return CreateFileW(widen(path).text, 0, SHARE_ALL, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static inline bool follow_links(const char *path, char resolved[BSW_PATH_SIZE]) {
    HANDLE handle = open_to_ask(path);
    if (handle == INVALID_HANDLE_VALUE) return false;
    wide_path wide;
    const DWORD size = GetFinalPathNameByHandleW(handle, wide.text, ARRAYSIZE(wide.text), 0);
    CloseHandle(handle);
    return size && size < ARRAYSIZE(wide.text) && narrow(wide.text, resolved);
}

#endif
