/* How the code in this folder speaks: it never prints. A function that returns false has put the
 * reason in its report. */
#ifndef BSW_LOGS_REPORT_H
#define BSW_LOGS_REPORT_H

#include "span.h"

#if defined(__GNUC__)
#define BSW_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))
#else
#define BSW_FORMAT(at)
#endif

enum { BSW_REPORT_SIZE = 2048 };

typedef struct bsw_report {
    const char *source;                            /* starts every error; may be NULL */
    void (*note)(void *context, const char *text); /* what a user should know; may be NULL */
    /* The same, of what first shows in a row of the data. Without it, `note` is told. */
    void (*note_row)(void *context, size_t row, const char *text);
    /* Told now and then how much of a model is read, from 0 to 1. False stops. May be NULL. */
    bool (*progress)(void *context, double done);
    void *context;
    char error[BSW_REPORT_SIZE];
} bsw_report;

/* A line of 0 leaves the line out. */
void bsw_set_error(bsw_report *report, size_t line, const char *format, ...) BSW_FORMAT(3);
void bsw_note(const bsw_report *report, const char *format, ...) BSW_FORMAT(2);
void bsw_note_row(const bsw_report *report, size_t row, const char *format, ...) BSW_FORMAT(3);

/* A note that starts with the source, for commands that read several files. */
void bsw_note_source(const bsw_report *report, const char *format, ...) BSW_FORMAT(2);

/* Macros, so that compilers and analysers see that the value is false. */
#define BSW_FAIL_AT(report, line, ...) (bsw_set_error(report, line, __VA_ARGS__), false)
#define BSW_FAIL(report, ...) BSW_FAIL_AT(report, 0, __VA_ARGS__)
#define BSW_OUT_OF_MEMORY(report) BSW_FAIL(report, "out of memory")

/* Adds to a NUL-terminated text in a buffer of `size` bytes, cutting to fit. */
void bsw_append(char *text, size_t size, const char *format, ...) BSW_FORMAT(3);

/* A user's text made fit for a message: short, and with no control characters. */
typedef struct bsw_excerpt {
    char text[72];
} bsw_excerpt;
bsw_excerpt bsw_show(bsw_span span);

static inline const char *bsw_plural(size_t count) { return count == 1 ? "" : "s"; }

#endif
