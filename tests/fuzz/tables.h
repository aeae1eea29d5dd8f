/* The fuzzer's checks of models, policies and values. */
#ifndef BSW_FUZZ_TABLES_H
#define BSW_FUZZ_TABLES_H

#include "text/text.h"

#include <stdlib.h>

static inline void require(bool condition) {
    if (!condition) abort();
}

/* Any text is read as a model or refused with a reason, and a model's labels read back. */
void fuzz_tables(const bsw_text *text, char decimal, bsw_report *report);

#endif
