#include "output.h"

#include "interrupt.h"
#include "terminal.h"

#include "core/os/console.h"
#include "core/os/files.h"
#include "files/formats.h"

#include <errno.h>

bool means_standard_output(const char *path) {
    return !path || strcmp(path, "-") == 0 || bsw_names_standard_output(path);
}

bool is_same_output(const char *path, const char *other) {
    if (means_standard_output(path) || means_standard_output(other))
        return means_standard_output(path) && means_standard_output(other);
    return bsw_name_one_file(path, other);
}

static bool write_to(const char *path, const bsw_dialect *dialect, bool is_table,
                     bsw_table_source *source, const void *context, bsw_report *report) {
    clear_progress();
    static bsw_draft draft; /* an interrupt may read its path at any time */
    const bool standard = means_standard_output(path);
    const bsw_file_kind kind = standard ? BSW_DEVICE_OR_PIPE : bsw_kind_of_file(path);
    FILE *file = standard ? stdout : NULL;
    bool has_draft = false;
    if (kind == BSW_NO_FILE || kind == BSW_ORDINARY_FILE) { /* nothing else can be replaced */
        tidy_up_on_signals();
        has_draft = bsw_open_draft(&draft, path);
        if (has_draft) file = draft.file, set_draft(draft.path);
    } else if (!standard) {
        file = bsw_open_to_write(path);
    }

    int error = file ? 0 : errno;
    bool ok = file && bsw_write_table(file, dialect, is_table && bsw_is_terminal(file), source,
                                      context, &error, report);
    if (ok && has_draft) {
        if (!bsw_commit_draft(&draft)) error = errno;
    } else if (file && !standard && fclose(file) != 0 && ok) {
        error = errno;
    }
    if (has_draft && (!ok || error)) bsw_remove_file(draft.path);
    set_draft(NULL);

    if (bsw_means_closed_pipe(error)) return true; /* the reader has all that it wants */
    if (!error) return ok;
    report->source = NULL;
    return BSW_FAIL(report, "cannot write to %s: %s", standard ? "standard output" : path,
                    strerror(error));
}

bool write_output(const char *path, const bsw_dialect *dialect, bsw_table_source *source,
                  const void *context, bsw_report *report) {
    if (path) bsw_warn_of_name(path, report);
    return write_to(path, dialect, true, source, context, report);
}

bool write_document(const char *path, bsw_table_source *source, const void *context,
                    bsw_report *report) {
    return write_to(path, &(bsw_dialect){.newline = bsw_span_of("\n")}, false, source, context,
                    report);
}
