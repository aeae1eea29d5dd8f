/* A whole input as bytes that can be read more than once, without holding a large one on the heap.
 */
#ifndef BSW_TEXT_TEXT_H
#define BSW_TEXT_TEXT_H

#include "report.h"

#include <stdio.h>

enum { BSW_MAX_LINE = 64 << 20 };

/* BSW_BYTES is UTF-8 or any other encoding that keeps ASCII: such bytes pass through unchanged. */
typedef enum bsw_encoding { BSW_BYTES, BSW_UTF8_BOM, BSW_UTF16LE, BSW_UTF16BE } bsw_encoding;

typedef struct bsw_text {
    bsw_span content; /* after any byte-order mark; UTF-16 has become UTF-8 */
    bsw_encoding encoding;
    char *storage; /* mapped, or else on the heap */
    size_t size, capacity;
    bool mapped;
    FILE *spool; /* the temporary file behind a large text that was added */
} bsw_text;

/* Reads the bytes of a file, or of standard input for "-", as they are. */
bool bsw_text_read(bsw_text *text, const char *path, bsw_report *report);
bool bsw_text_read_open(bsw_text *text, FILE *file, bsw_report *report);

/* Builds a text from a zeroed one, piece by piece. */
bool bsw_text_add(bsw_text *text, bsw_span piece, bsw_report *report);

/* Decodes what was read or added, and refuses what is not text. */
bool bsw_text_finish(bsw_text *text, bsw_report *report);

/* A file without a name, in TMPDIR. NULL comes with an error. */
FILE *bsw_temporary_file(bsw_report *report);

/* Lets the system drop the pages read so far. They come back if they are read again. */
void bsw_text_release(const bsw_text *text);
void bsw_text_free(bsw_text *text);

#endif
