#include "page.h"

#include "terminal.h"

enum { MOST_SECONDS = 3 };

static char message[512];
static double started;

static int is_overdue(void *data, double done) {
    (void)data, (void)done;
    return milliseconds() - started > 1000 * MOST_SECONDS;
}

const bsw_context *new_context(void) {
    static const bsw_context context = {.size = sizeof context,
                                        .message = message,
                                        .message_size = sizeof message,
                                        .progress = is_overdue};
    *message = '\0';
    started = milliseconds();
    return &context;
}

bool succeeded(bsw_status status) {
    if (status == BSW_OK) return true;
    bsw_report report = {0};
    if (status == BSW_STOPPED)
        (void)BSW_FAIL(&report, "the page gives up after %d seconds; the command has no limit",
                       MOST_SECONDS);
    else
        (void)BSW_FAIL(&report, "%s", status == BSW_NO_MEMORY ? "out of memory" : message);
    say(NULL, &report.error);
    return false;
}
