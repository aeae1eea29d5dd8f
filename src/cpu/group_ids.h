/* Reading and numbering the ids of groups. */
#ifndef BSW_CPU_GROUP_IDS_H
#define BSW_CPU_GROUP_IDS_H

#include "core/flat.h"

/* In place if they are packed and of 64 bits, and otherwise in `buffer`. */
const int64_t *bsw_read_ids(const bsw_flat *ids, int64_t first, int64_t count, int64_t *buffer);

/* Gives each of `count` ids, at least one, the number of its group, from 0. Returns a bound on the
 * numbers, which is at most `count`; or 0 if there is no memory. Some numbers may go unused. */
int64_t bsw_number_groups(const bsw_flat *ids, int64_t count, int64_t *numbers);

BSW_INLINE int64_t hash_id(uint64_t id, int bits) {
    return (int64_t)((id ^ id >> 32) * 0x9e3779b97f4a7c15U >> (64 - bits));
}

#endif
