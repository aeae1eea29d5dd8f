#include "cpu/group_ids.h"

#include "cpu/group_kernels.h"

#include <stdlib.h>

BSW_INLINE void widen_ids(const bsw_flat *ids, int type, int64_t first, int64_t count,
                          int64_t *restrict to) {
    if (is_packed(ids)) {
        for (int64_t at = 0; at < count; at++)
            to[at] = read_whole(type, ids->data, first + at);
        return;
    }
    for (int64_t at = 0; at < count; at++)
        to[at] = read_whole(type, ids->data, flat_offset(ids, first + at));
}

const int64_t *bsw_read_ids(const bsw_flat *ids, int64_t first, int64_t count, int64_t *buffer) {
    if (is_packed(ids) && type_size(ids->type) == sizeof *buffer)
        return (const int64_t *)ids->data + first;
    if (ids->type == BSW_INT32) {
        widen_ids(ids, BSW_INT32, first, count, buffer);
    } else {
        widen_ids(ids, ids->type, first, count, buffer);
    }
    return buffer;
}

static int64_t number_by_hashing(int64_t *ids, int64_t count) {
    int bits = 1;
    while ((int64_t)1 << bits < 2 * count)
        bits++;
    const int64_t capacity = (int64_t)1 << bits;
    struct {
        int64_t id, rank; /* the rank counts from 1, and is 0 in a free slot */
    } *slots = calloc((size_t)capacity, sizeof *slots);
    if (!slots) return 0;
    int64_t groups = 0;
    for (int64_t at = 0; at < count; at++) {
        int64_t slot = hash_id((uint64_t)ids[at], bits);
        while (slots[slot].rank && slots[slot].id != ids[at])
            slot = (slot + 1) & (capacity - 1);
        if (!slots[slot].rank) slots[slot].rank = ++groups;
        slots[slot].id = ids[at];
        ids[at] = slots[slot].rank - 1;
    }
    free(slots);
    return groups;
}

int64_t bsw_number_groups(const bsw_flat *ids, int64_t count, int64_t *numbers) {
    const int64_t *read = bsw_read_ids(ids, 0, count, numbers);
    if (read != numbers) memcpy(numbers, read, (size_t)count * sizeof *numbers);
    const uint64_t differing = bsw_group_kernels()->differing_bits(numbers, count, 0);
    return differing < (uint64_t)count ? (int64_t)differing + 1 : number_by_hashing(numbers, count);
}
