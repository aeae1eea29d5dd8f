#include "interrupt.h"

#include "terminal.h"

#include "core/os/console.h"
#include "core/os/files.h"

#include <stdatomic.h>

static _Atomic(const char *) draft;

void set_draft(const char *path) { draft = path; }

static void tidy_up(void) {
    const char *path = draft;
    if (path) bsw_remove_file(path);
    clear_progress();
}

void tidy_up_on_signals(void) { bsw_before_interrupt(tidy_up); }
