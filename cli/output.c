#include "output.h"

#include "interrupt.h"
#include "terminal.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft[PATH_MAX + 32]; /* the unfinished file, or empty */

/* With its last slash. */
static size_t folder_size(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Opens a new file beside `target`, with the permissions that the result should have. */
static FILE *open_draft(const char *target, const struct stat *old) {
    if (old && access(target, W_OK) != 0) return NULL;
    bsw_append(draft, sizeof draft, "%.*s.backsweep-XXXXXX", (int)folder_size(target), target);
    tidy_up_on_signals();
    int file = mkstemp(draft);
    if (file < 0) {
        draft[0] = '\0';
        return NULL;
    }
    set_draft(draft);
    mode_t hidden = umask(0);
    umask(hidden);
    /* Some file systems have no permissions, and only root gives files away, so a failure here does
     * not count. */
    if (old && fchown(file, old->st_uid, old->st_gid) != 0)
        (void)!fchown(file, (uid_t)-1, old->st_gid);
    (void)fchmod(file, old ? old->st_mode & 0777 : 0666 & ~hidden);
    FILE *stream = fdopen(file, "w");
    if (!stream) close(file);
    return stream;
}

static bool is_standard_output(const struct stat *status) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == status->st_dev &&
           standard.st_ino == status->st_ino;
}

bool means_standard_output(const char *path) {
    struct stat status;
    return !path || strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && is_standard_output(&status));
}

/* Follows links, even to a file that is not there yet. */
static bool resolve(const char *path, char target[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    errno = ENAMETOOLONG;
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) return false;
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t size = readlink(target, link, sizeof link);
        if (size < 0) return true;
        size_t kept = link[0] == '/' ? 0 : folder_size(target);
        errno = ENAMETOOLONG;
        if (kept + (size_t)size >= PATH_MAX) return false;
        memcpy(target + kept, link, (size_t)size);
        target[kept + (size_t)size] = '\0';
    }
    errno = ELOOP;
    return false;
}

static bool is_same_file(const char *path, const char *other) {
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

bool is_same_output(const char *path, const char *other) {
    if (means_standard_output(path) || means_standard_output(other))
        return means_standard_output(path) && means_standard_output(other);
    char one[PATH_MAX + 1], two[PATH_MAX + 1];
    if (!resolve(path, one) || !resolve(other, two)) return false;
    if (is_same_file(one, two)) return true;
    /* One that is not there yet is known by its name and its folder. */
    if (strcmp(one + folder_size(one), two + folder_size(two)) != 0) return false;
    memcpy(one + folder_size(one), ".", 2);
    memcpy(two + folder_size(two), ".", 2);
    return is_same_file(one, two);
}

static bool write_to(const char *path, const bsw_dialect *dialect, bool is_table,
                     bsw_table_source *source, const void *context, bsw_report *report) {
    clear_progress();
    struct stat old;
    bool standard = means_standard_output(path), exists = !standard && stat(path, &old) == 0;
    char target[PATH_MAX] = "";
    FILE *file = stdout;
    if (exists && !S_ISREG(old.st_mode)) /* a device or a pipe cannot be replaced */
        file = fopen(path, "w");
    else if (!standard)
        file = resolve(path, target) ? open_draft(target, exists ? &old : NULL) : NULL;

    int error = file ? 0 : errno;
    bool ok = file && bsw_write_table(file, dialect, is_table && isatty(fileno(file)), source,
                                      context, &error, report);
    bool has_draft = draft[0] != '\0';
    if (ok && has_draft && fsync(fileno(file)) != 0 && errno != EINVAL) error = errno;
    if (file && !standard && fclose(file) != 0 && ok && !error) error = errno;
    if (ok && !error && has_draft && rename(draft, target) != 0) error = errno;
    if (has_draft && (!ok || error)) unlink(draft);
    set_draft(NULL);
    draft[0] = '\0';

    if (error == EPIPE) return true; /* the reader has all that it wants */
    if (!error) return ok;
    report->source = NULL;
    return BSW_FAIL(report, "cannot write to %s: %s", standard ? "standard output" : path,
                    strerror(error));
}

bool write_output(const char *path, const bsw_dialect *dialect, bsw_table_source *source,
                  const void *context, bsw_report *report) {
    return write_to(path, dialect, true, source, context, report);
}

bool write_document(const char *path, bsw_table_source *source, const void *context,
                    bsw_report *report) {
    return write_to(path, &(bsw_dialect){.newline = bsw_span_of("\n")}, false, source, context,
                    report);
}
