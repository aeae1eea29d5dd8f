#include "terminal.h"

#include "interrupt.h"

#include "core/os/console.h"
#include "core/os/machine.h"

#include <math.h>
#include <stdatomic.h>

#define ERASE_LINE "\r\033[K"

static atomic_bool showing;
static const double *watched_bound;

void watch_bound(const double *bound) { watched_bound = bound; }

void clear_progress(void) {
    if (atomic_exchange(&showing, false)) bsw_write_urgently(ERASE_LINE, sizeof ERASE_LINE - 1);
}

static void print_option(const bsw_option *option) {
    (void)fputs("--", stderr);
    for (const char *c = option->name; *c; c++)
        (void)fputc(*c == '_' ? '-' : *c, stderr);
    if (option->form != BSW_OPTION_SET) return;
    bool is_word = true;
    for (const char *c = option->value; *c; c++)
        is_word &= bsw_is_lower(*c) || bsw_is_digit(*c) || strchr("_-,", *c);
    (void)fprintf(stderr, is_word ? " %s" : " '%s'", option->value);
}

void say(void *context, const bsw_message *message) {
    static const char *const severities[] = {"", "warning: ", "error: "};
    (void)context;
    clear_progress();
    const bsw_about *about = &message->about;
    char place[32] = "";
    if (about->line || about->row)
        bsw_append(place, sizeof place, about->line ? "line %zu" : "row %zu",
                   about->line ? about->line : about->row - 1);
    bool leads = *place && about->severity == BSW_ERROR;
    (void)fprintf(stderr, "backsweep: %s", severities[about->severity]);
    if (about->source) (void)fprintf(stderr, "%s%s ", about->source, leads ? "," : ":");
    if (leads) (void)fprintf(stderr, "%s: ", place);
    const bsw_option *option = message->options;
    for (const char *rest = message->text; *rest;) {
        const char *hole = strchr(rest, BSW_OPTION_HOLE);
        size_t size = hole ? (size_t)(hole - rest) : strlen(rest);
        (void)fwrite(rest, 1, size, stderr);
        if (hole && option < message->options + message->option_count) print_option(option++);
        rest += size + (hole != NULL);
    }
    if (*place && !leads) (void)fprintf(stderr, " (first at %s)", place);
    (void)fputc('\n', stderr);
}

int show_progress(void *task, double done) {
    static const double quiet_seconds = 0.5, seconds_between = 0.1; /* short work shows nothing */
    static double due;
    const double now = bsw_seconds_now();
    if (due == 0) due = now + quiet_seconds;
    if (now < due) return 0;
    due = now + seconds_between;
    if (!bsw_is_terminal(stderr)) return 0;
    tidy_up_on_signals();
    showing = true;
    (void)fprintf(stderr, ERASE_LINE "backsweep: %s: %d%%", (const char *)task, (int)(100 * done));
    if (watched_bound && isfinite(*watched_bound))
        (void)fprintf(stderr, ", error bound %.1e", *watched_bound);
    return 0;
}

bool show_reading(void *context, double done) {
    (void)context;
    return show_progress("reading", done) == 0;
}
