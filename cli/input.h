/* From the command line to a log, and from a log to the library's arguments. */
#ifndef BSW_CLI_INPUT_H
#define BSW_CLI_INPUT_H

#include "files/log.h"
#include "options.h"

/* `args` points into this struct, so it must not move. */
typedef struct input {
    bsw_log log;
    const bsw_text *piped; /* the log's text, if it cannot be read again */
    bsw_args args;         /* the steps in episode order, and gamma */
    bsw_context context;   /* puts the library's message in the report */
    int64_t length, offset_count;
} input;

/* Reads a file, or standard input for "-", and makes it the report's source. */
bool read_bytes(bsw_text *text, const char *path, bsw_report *report);

/* The same for what must be delimited text, which it decodes. */
bool read_file(bsw_text *text, const char *path, bsw_report *report);

/* Free the input after a failure too. The first reads only what needs no help from the package. */
bool read_own_input(input *in, const options *given, bsw_report *report);
bool read_input(input *in, const options *given, bsw_value_use use, bsw_report *report);
void free_input(input *in);

/* Frees the rewards and values, once the library has read them. */
void drop_numbers(input *in);

/* For options that are 0 unless given. */
static inline bsw_array number_if_given(double count) {
    return count > 0 ? BSW_NUMBER(count) : (bsw_array){0};
}

#endif
