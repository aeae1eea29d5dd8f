#define _CRT_RAND_S /* NOLINT: for rand_s */
#include "core/os/files.h"

#include "core/os/paths_windows.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

static bool make_absolute(const char *path, wide_path *full) {
    const DWORD size = GetFullPathNameW(widen(path).text, ARRAYSIZE(full->text), full->text, NULL);
    return size && size < ARRAYSIZE(full->text);
}

bsw_file_kind bsw_kind_of_file(const char *path) {
    /* By name first: asking a pipe would use up its connection, and CON needs a right. */
    wide_path full;
    if (!make_absolute(path, &full)) return BSW_NO_FILE;
    if (wcsncmp(full.text, L"\\\\.\\", 4) == 0) return BSW_DEVICE_OR_PIPE;
    const DWORD attributes = GetFileAttributesW(full.text);
    if (attributes == INVALID_FILE_ATTRIBUTES) return BSW_NO_FILE;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? BSW_FOLDER : BSW_ORDINARY_FILE;
}

static bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *file) {
    if (bsw_kind_of_file(path) != BSW_ORDINARY_FILE) return false;
    HANDLE handle = open_to_ask(path);
    if (handle == INVALID_HANDLE_VALUE) return false;
    const bool known = GetFileInformationByHandle(handle, file);
    CloseHandle(handle);
    return known;
}

static bool names(const char *path, const BY_HANDLE_FILE_INFORMATION *file) {
    BY_HANDLE_FILE_INFORMATION named;
    return identify(path, &named) && named.dwVolumeSerialNumber == file->dwVolumeSerialNumber &&
           named.nFileIndexHigh == file->nFileIndexHigh &&
           named.nFileIndexLow == file->nFileIndexLow;
}

bool bsw_names_standard_output(const char *path) {
    BY_HANDLE_FILE_INFORMATION standard;
    return GetFileInformationByHandle(GetStdHandle(STD_OUTPUT_HANDLE), &standard) &&
           names(path, &standard);
}

bool bsw_name_one_file(const char *path, const char *other) {
    BY_HANDLE_FILE_INFORMATION file;
    if (identify(path, &file)) return names(other, &file);
    wide_path one, two;
    return make_absolute(path, &one) && make_absolute(other, &two) &&
           CompareStringOrdinal(one.text, -1, two.text, -1, TRUE) == CSTR_EQUAL;
}

static FILE *open_stream(const char *path, const wchar_t *mode) {
    const wide_path wide = widen(path);
    /* The C runtime would call the first a lack of permission, and may abort on the second. */
    if (bsw_kind_of_file(path) == BSW_FOLDER) return errno = EISDIR, NULL;
    if (!wide.text[0]) return errno = ENOENT, NULL;
    return _wfopen(wide.text, mode);
}

FILE *bsw_open_to_read(const char *path) { return open_stream(path, L"rbN"); }
FILE *bsw_open_to_write(const char *path) { return open_stream(path, L"wbN"); }

/* Adds a new name to the folder in `path`. Sharing lets the file be removed while it is open. */
static FILE *create_unique(char path[BSW_PATH_SIZE + 32], DWORD flags) {
    enum { TRIES = 100 };
    char *name = path + strlen(path);
    HANDLE handle = INVALID_HANDLE_VALUE;
    for (int tries = 0; handle == INVALID_HANDLE_VALUE; tries++) {
        if (tries && (tries == TRIES || (errno = last_error()) != EEXIST)) return NULL;
        unsigned number = 0;
        (void)rand_s(&number);
        (void)snprintf(name, 32, ".backsweep-%08x", number);
        handle = CreateFileW(widen(path).text, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL,
                             CREATE_NEW, flags, NULL);
    }
    const int descriptor = _open_osfhandle((intptr_t)handle, _O_NOINHERIT);
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, "w+b");
    if (file) return file;
    (void)(descriptor < 0 ? CloseHandle(handle) : _close(descriptor));
    bsw_remove_file(path);
    return NULL;
}

const char bsw_temporary_variable[] = "TMP";

FILE *bsw_open_temporary(void) {
    wchar_t folder[MAX_PATH + 2];
    char path[BSW_PATH_SIZE + 32];
    const DWORD size = GetTempPathW(ARRAYSIZE(folder), folder);
    if (!size || size >= ARRAYSIZE(folder) || !narrow(folder, path)) return errno = ENOENT, NULL;
    return create_unique(path, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

/* A file that is mapped cannot be replaced, as the output may ask. */
size_t bsw_mappable_size(FILE *file) { return (void)file, 0; }

void *bsw_map_file(FILE *file, size_t size) {
    HANDLE handle = (HANDLE)_get_osfhandle(_fileno(file));
    HANDLE mapping = CreateFileMappingW(handle, NULL, PAGE_READONLY, 0, 0, NULL);
    void *pages = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : NULL;
    if (!pages) errno = last_error();
    if (mapping) CloseHandle(mapping);
    return pages;
}

void bsw_unmap(void *pages, size_t size) { (void)size, (void)UnmapViewOfFile(pages); }

/* Unlocking pages that are not locked takes them out of the working set. */
void bsw_drop_pages(void *pages, size_t size) { (void)VirtualUnlock(pages, size); }

bool bsw_open_draft(bsw_draft *draft, const char *target) {
    const DWORD attributes = GetFileAttributesW(widen(target).text);
    if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_READONLY)
        return errno = EACCES, false;
    if (!follow_links(target, draft->target) &&
        snprintf(draft->target, BSW_PATH_SIZE, "%s", target) >= BSW_PATH_SIZE)
        return errno = ENAMETOOLONG, false;
    int folder_size = (int)strlen(draft->target);
    while (folder_size && !strchr("\\/:", draft->target[folder_size - 1]))
        folder_size--;
    (void)snprintf(draft->path, sizeof draft->path, "%.*s", folder_size, draft->target);
    draft->file = create_unique(draft->path, FILE_ATTRIBUTE_NORMAL);
    return draft->file != NULL;
}

bool bsw_commit_draft(bsw_draft *draft) {
    const bool saved = fflush(draft->file) == 0 && _commit(_fileno(draft->file)) == 0;
    if (fclose(draft->file) != 0 || !saved) return false;
    if (MoveFileExW(widen(draft->path).text, widen(draft->target).text, MOVEFILE_REPLACE_EXISTING))
        return true;
    return errno = last_error(), false;
}

void bsw_remove_file(const char *path) { (void)DeleteFileW(widen(path).text); }
