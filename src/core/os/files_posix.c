#define _GNU_SOURCE /* NOLINT: for madvise and realpath */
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

bool bsw_names_standard_output(const char *path) {
    struct stat named, standard;
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           standard.st_dev == named.st_dev && standard.st_ino == named.st_ino;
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
    char *resolved = exists ? realpath(target, NULL) : NULL;
    const int size = snprintf(draft->target, BSW_PATH_SIZE, "%s", resolved ? resolved : target);
    free(resolved);
    if (size >= BSW_PATH_SIZE) return errno = ENAMETOOLONG, false;
    const char *slash = strrchr(draft->target, '/');
    (void)snprintf(draft->path, sizeof draft->path, "%.*s.backsweep-XXXXXX",
                   slash ? (int)(slash - draft->target) + 1 : 0, draft->target);
    draft->file = create_unique(draft->path);
    if (!draft->file) return false;
    const mode_t hidden = umask(0);
    umask(hidden);
    /* Some file systems have no permissions, so a failure here does not count. */
    (void)fchmod(fileno(draft->file), exists ? old.st_mode & 0777 : 0666 & ~hidden);
    return true;
}

bool bsw_commit_draft(bsw_draft *draft) {
    const bool saved =
        fflush(draft->file) == 0 && (fsync(fileno(draft->file)) == 0 || errno == EINVAL);
    return fclose(draft->file) == 0 && saved && rename(draft->path, draft->target) == 0;
}

void bsw_remove_file(const char *path) { unlink(path); }
