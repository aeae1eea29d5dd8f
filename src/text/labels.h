/* Numbers labels from 0 in order of first appearance. A label is any bytes: a cell's text, or the
 * eight of an int64 id. The set keeps a copy of each. */
#ifndef BSW_TEXT_LABELS_H
#define BSW_TEXT_LABELS_H

#include "span.h"

#include <stdint.h>

typedef struct bsw_labels {
    char *bytes;    /* all labels, end to end */
    size_t *starts; /* by code, and one more for the end */
    size_t byte_capacity;
    uint32_t count;
    uint32_t last;   /* runs of one label are common */
    uint32_t *slots; /* open addressing: a code plus 1, or 0 */
    size_t slot_count;
} bsw_labels;

/* Start from a zeroed set. False means out of memory. */
bool bsw_label_code(bsw_labels *labels, bsw_span name, uint32_t *code);
void bsw_labels_free(bsw_labels *labels);

/* The same in every process. */
uint64_t bsw_hash_label(bsw_span name);

/* False if the set lacks the label. */
bool bsw_find_label(const bsw_labels *labels, bsw_span name, uint32_t *code);

/* Every label with a NUL after it, by code, in one block that the caller frees. NULL means out of
 * memory. */
char **bsw_label_strings(const bsw_labels *labels);

/* Valid until the next label is added. */
static inline bsw_span bsw_label_name(const bsw_labels *labels, uint32_t code) {
    return bsw_between(labels->bytes + labels->starts[code],
                       labels->bytes + labels->starts[code + 1]);
}

#endif
