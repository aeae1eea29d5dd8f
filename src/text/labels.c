#include "labels.h"

#include <stdlib.h>

uint64_t bsw_hash_label(bsw_span name) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ (unsigned char)name.data[i]) * 0x100000001B3U;
    return hash ^ hash >> 32;
}

static uint32_t *find_slot(const bsw_labels *labels, bsw_span name) {
    for (size_t i = (size_t)bsw_hash_label(name);; i++) {
        uint32_t *slot = &labels->slots[i & (labels->slot_count - 1)];
        if (*slot == 0 || bsw_same(bsw_label_name(labels, *slot - 1), name)) return slot;
    }
}

static size_t room(size_t slot_count) { return slot_count / 4 * 3; }

static bool grow(bsw_labels *labels) {
    size_t slot_count = labels->slot_count ? 2 * labels->slot_count : 64;
    size_t *starts = realloc(labels->starts, (room(slot_count) + 1) * sizeof *starts);
    if (!starts) return false;
    labels->starts = starts;
    starts[0] = 0;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots) return false;
    free(labels->slots);
    labels->slots = slots;
    labels->slot_count = slot_count;
    for (uint32_t code = 0; code < labels->count; code++)
        *find_slot(labels, bsw_label_name(labels, code)) = code + 1;
    return true;
}

static bool keep(bsw_labels *labels, bsw_span name) {
    size_t start = labels->starts[labels->count], end = start + name.size;
    if (end >= labels->byte_capacity) {
        size_t capacity = end + end / 4 + 256;
        char *bytes = realloc(labels->bytes, capacity);
        if (!bytes) return false;
        labels->bytes = bytes;
        labels->byte_capacity = capacity;
    }
    memcpy(labels->bytes + start, name.data, name.size);
    labels->starts[++labels->count] = end;
    return true;
}

bool bsw_label_code(bsw_labels *labels, bsw_span name, uint32_t *code) {
    if (labels->count == 0 || !bsw_same(bsw_label_name(labels, labels->last), name)) {
        if (labels->count == room(labels->slot_count) && !grow(labels)) return false;
        uint32_t *slot = find_slot(labels, name);
        if (*slot == 0) {
            if (!keep(labels, name)) return false;
            *slot = labels->count;
        }
        labels->last = *slot - 1;
    }
    *code = labels->last;
    return true;
}

bool bsw_find_label(const bsw_labels *labels, bsw_span name, uint32_t *code) {
    uint32_t slot = labels->count ? *find_slot(labels, name) : 0;
    *code = slot - 1;
    return slot != 0;
}

char **bsw_label_strings(const bsw_labels *labels) {
    size_t count = labels->count, bytes = count ? labels->starts[count] : 1;
    char **strings = (char **)malloc(count * (sizeof *strings + 1) + bytes);
    if (!strings) return NULL;
    char *at = (char *)(strings + count);
    for (uint32_t code = 0; code < count; code++) {
        bsw_span name = bsw_label_name(labels, code);
        strings[code] = memcpy(at, name.data, name.size);
        at += name.size;
        *at++ = '\0';
    }
    return strings;
}

void bsw_labels_free(bsw_labels *labels) {
    free(labels->bytes);
    free(labels->starts);
    free(labels->slots);
    *labels = (bsw_labels){0};
}
