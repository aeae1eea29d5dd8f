/* What a file is, by its first bytes or by its name. */
#ifndef BSW_FILES_FORMATS_H
#define BSW_FILES_FORMATS_H

#include "text/text.h"

enum { BSW_HEAD_BYTES = 4096 };

typedef enum bsw_format_kind { BSW_DATASET, BSW_COMPRESSED, BSW_UNREAD } bsw_format_kind;

typedef struct bsw_file_format {
    bsw_format_kind kind;
    const char *key; /* for programs; a compression's is the name of its tool */
    const char *name;
} bsw_file_format;

/* NULL for what may be delimited text. */
const bsw_file_format *bsw_format_of(bsw_span head);

/* bsw_text_finish for bytes that should be delimited text. A format that the Python package reads
 * fails with the code "other_format", and leaves the bytes as they were. */
bool bsw_finish_delimited(bsw_text *text, bsw_report *report);

typedef struct bsw_suffix {
    const char *text, *key; /* as in bsw_file_format */
} bsw_suffix;

/* Of everything but delimited text. The last is NULL. */
extern const bsw_suffix bsw_suffixes[];

/* Warns if the name of a file that gets delimited text promises something else. */
void bsw_warn_of_name(const char *path, bsw_report *report);

#endif
