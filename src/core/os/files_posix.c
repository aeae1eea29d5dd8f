#define _GNU_SOURCE /* NOLINT: for madvise and readlink */
#define _FILE_OFFSET_BITS 64
#include "core/os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bsw_file_kind bsw_kind_of_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return BSW_NO_FILE;
    if (S_ISDIR(status.st_mode)) return BSW_FOLDER;
    return S_ISREG(status.st_mode) ? BSW_ORDINARY_FILE : BSW_DEVICE_OR_PIPE;
}

static bool names(const char *path, const struct stat *file) {
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

bool bsw_names_standard_output(const char *path) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && names(path, &standard);
}

/* With its last slash. */
static size_t folder_size(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Even to a file that is not there yet, which realpath refuses. */
static bool follow_links(const char *path, char target[BSW_PATH_SIZE]) {
    enum { MOST_LINKS = 40 };
    if (snprintf(target, BSW_PATH_SIZE, "%s", path) >= BSW_PATH_SIZE)
        return errno = ENAMETOOLONG, false;
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[BSW_PATH_SIZE];
        const ssize_t size = readlink(target, link, sizeof link);
        if (size <= 0) return true;
        const size_t kept = link[0] == '/' ? 0 : folder_size(target);
        if (kept + (size_t)size >= BSW_PATH_SIZE) return errno = ENAMETOOLONG, false;
        memcpy(target + kept, link, (size_t)size);
        target[kept + (size_t)size] = '\0';
    }
    return errno = ELOOP, false;
}

bool bsw_name_one_file(const char *path, const char *other) {
    struct stat status;
    if (stat(path, &status) == 0) return names(other, &status);
    /* One that is not there yet is known by its name and its folder. */
    char one[BSW_PATH_SIZE + 1], two[BSW_PATH_SIZE + 1];
    if (!follow_links(path, one) || !follow_links(other, two)) return false;
    if (strcmp(one + folder_size(one), two + folder_size(two)) != 0) return false;
    memcpy(one + folder_size(one), ".", 2);
    memcpy(two + folder_size(two), ".", 2);
    return stat(one, &status) == 0 && names(two, &status);
}

FILE *bsw_open_to_read(const char *path) { return fopen(path, "r"); }
FILE *bsw_open_to_write(const char *path) { return fopen(path, "w"); }

/* Fills in the XXXXXX that ends `path`. */
static FILE *create_unique(char *path) {
    const int descriptor = mkstemp(path);
    if (descriptor < 0) return NULL;
    FILE *file = fdopen(descriptor, "w+");
    if (file) return file;
    close(descriptor);
    unlink(path);
    return NULL;
}

const char bsw_temporary_variable[] = "TMPDIR";

FILE *bsw_open_temporary(void) {
    const char *folder = getenv(bsw_temporary_variable);
    char path[BSW_PATH_SIZE];
    (void)snprintf(path, sizeof path, "%s/backsweep-XXXXXX", folder && *folder ? folder : "/tmp");
    FILE *file = create_unique(path);
    if (file) unlink(path);
    return file;
}

size_t bsw_mappable_size(FILE *file) {
    struct stat status;
    const bool ordinary = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    return ordinary && ftello(file) == 0 ? (size_t)status.st_size : 0;
}

void *bsw_map_file(FILE *file, size_t size) {
    void *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void bsw_unmap(void *pages, size_t size) { munmap(pages, size); }
void bsw_drop_pages(void *pages, size_t size) { madvise(pages, size, MADV_DONTNEED); }

bool bsw_open_draft(bsw_draft *draft, const char *target) {
    struct stat old;
    const bool exists = stat(target, &old) == 0;
    if (exists && access(target, W_OK) != 0) return false;
    if (!follow_links(target, draft->target)) return false;
    (void)snprintf(draft->path, sizeof draft->path, "%.*s.backsweep-XXXXXX",
                   (int)folder_size(draft->target), draft->target);
    draft->file = create_unique(draft->path);
    if (!draft->file) return false;
    const mode_t hidden = umask(0);
    umask(hidden);
    /* Some file systems have no permissions, and only root gives files away, so a failure here does
     * not count. */
    const int descriptor = fileno(draft->file);
    if (exists && fchown(descriptor, old.st_uid, old.st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old.st_gid);
    (void)fchmod(descriptor, exists ? old.st_mode & 0777 : 0666 & ~hidden);
    return true;
}

bool bsw_commit_draft(bsw_draft *draft) {
    const bool saved =
        fflush(draft->file) == 0 && (fsync(fileno(draft->file)) == 0 || errno == EINVAL);
    return fclose(draft->file) == 0 && saved && rename(draft->path, draft->target) == 0;
}

void bsw_remove_file(const char *path) { unlink(path); }
