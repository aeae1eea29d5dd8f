/* How the readers speak: in records, which the command and Python each put into their own words.
 * Nothing here prints. A function that returns false has put the reason in its report. */
#ifndef BSW_TEXT_REPORT_H
#define BSW_TEXT_REPORT_H

#include "span.h"

#if defined(__GNUC__)
#define BSW_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))
#else
#define BSW_FORMAT(at)
#endif

enum { BSW_REPORT_SIZE = 2048, BSW_MOST_OPTIONS = 4 };

/* A note says what was done. A warning says that the result may not be the one that was meant. */
typedef enum bsw_severity { BSW_NOTE, BSW_WARNING, BSW_ERROR } bsw_severity;

/* Places count from 1, so that 0 is none. */
typedef struct bsw_about {
    bsw_severity severity;
    const char *code;   /* the kind of matter, for programs; may be NULL */
    const char *source; /* a file's name; may be NULL */
    size_t line;        /* of the file */
    size_t row;         /* among the steps */
    size_t column;      /* with a row: the text is to follow that cell */
} bsw_about;

/* How a message refers to something that the user can set, and how its format marks that. */
typedef enum bsw_option_form {
    BSW_OPTION_ITSELF,  /* <:step:> */
    BSW_OPTION_TO_FILL, /* <:step=:> */
    BSW_OPTION_SET,     /* <:step=none:> */
    BSW_OPTION_SWITCHED /* <:per_file!:> */
} bsw_option_form;

#define BSW_OPTION_HOLE '\5'

typedef struct bsw_option {
    bsw_option_form form;
    char name[16], value[160];
} bsw_option;

typedef struct bsw_message {
    bsw_about about;
    size_t option_count;
    bsw_option options[BSW_MOST_OPTIONS];
    char text[BSW_REPORT_SIZE]; /* with a BSW_OPTION_HOLE for each option in turn */
} bsw_message;

typedef struct bsw_report {
    const char *source;                                      /* of errors; may be NULL */
    void (*tell)(void *context, const bsw_message *message); /* notes and warnings; may be NULL */
    /* Told now and then how much of a model is read, from 0 to 1. False stops. May be NULL. */
    bool (*progress)(void *context, double done);
    void *context;
    bsw_message error;
} bsw_report;

/* An error stays in the report, and takes its source. Anything else is told. */
void bsw_say(bsw_report *report, bsw_about about, const char *format, ...) BSW_FORMAT(3);
void bsw_note(const bsw_report *report, const char *format, ...) BSW_FORMAT(2);

#define BSW_ABOUT(...) ((bsw_about){__VA_ARGS__})
#define BSW_WARN(report, kind, first_row, ...)                                                     \
    bsw_say(report, BSW_ABOUT(BSW_WARNING, .code = (kind), .row = (first_row)), __VA_ARGS__)
/* For commands that read several files. */
#define BSW_NOTE_SOURCE(report, ...)                                                               \
    bsw_say(report, BSW_ABOUT(BSW_NOTE, .source = (report)->source), __VA_ARGS__)

/* Macros, so that compilers and analysers see that the value is false. */
#define BSW_FAIL_AS(report, kind, ...)                                                             \
    (bsw_say(report, BSW_ABOUT(BSW_ERROR, .code = (kind)), __VA_ARGS__), false)
#define BSW_FAIL_AT(report, at, ...)                                                               \
    (bsw_say(report, BSW_ABOUT(BSW_ERROR, .line = (at)), __VA_ARGS__), false)
#define BSW_FAIL(report, ...) BSW_FAIL_AT(report, 0, __VA_ARGS__)
#define BSW_OUT_OF_MEMORY(report) BSW_FAIL_AS(report, "no_memory", "out of memory")

static inline bool bsw_failed_as(const bsw_report *report, const char *code) {
    return report->error.about.code && strcmp(report->error.about.code, code) == 0;
}

/* Adds to a NUL-terminated text in a buffer of `size` bytes, cutting to fit. */
void bsw_append(char *text, size_t size, const char *format, ...) BSW_FORMAT(3);

/* A user's text made fit for a message: short, and with no control characters. */
typedef struct bsw_excerpt {
    char text[72];
} bsw_excerpt;
bsw_excerpt bsw_show(bsw_span span);

static inline const char *bsw_plural(size_t count) { return count == 1 ? "" : "s"; }

#endif
