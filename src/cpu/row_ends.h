/* The flags of a tile's rows, as bytes or as bits, and lists of the steps that end an episode. */
#ifndef BSW_CPU_ROW_ENDS_H
#define BSW_CPU_ROW_ENDS_H

#include "cpu/lanes.h"
#include "cpu/tile.h"

enum { STEPS_PER_END = 16 }; /* with more ends than that, listing them measured no gain */

typedef struct {
    uint16_t column[BSW_WIDEST_STRIP / STEPS_PER_END + BSW_WORD + 2]; /* rising */
    const uint16_t *end;
} row_ends;

BSW_INLINE const uint64_t *word_at(const bsw_tile *tile, bsw_slot slot, spot at) {
    return (const uint64_t *)tile->data[slot] + (uint64_t)index_of(tile, slot, at) / BSW_WORD;
}

/* `at` starts a word, and covers whole blocks of it. */
BSW_INLINE uint64_t read_flag_word(const bsw_tile *tile, bsw_slot slot, spot at, uint64_t absent) {
    if (!tile->data[slot]) return absent;
    if (tile->packed >> slot & 1) return *word_at(tile, slot, at);
    const uint8_t *flags = (const uint8_t *)tile->data[slot] + index_of(tile, slot, at);
    if (at.count == BSW_WORD) return sixty_four_flags(flags);
    uint64_t bits = 0;
    for (int lane = 0; lane < at.count; lane += BSW_BLOCK)
        bits |= (uint64_t)sixteen_flags(flags + lane) << lane;
    return bits;
}

BSW_INLINE lanes read_flag(const bsw_tile *tile, bsw_slot slot, spot at) {
    if (tile->packed >> slot & 1)
        return *word_at(tile, slot, at) >> (at.column & (BSW_WORD - 1)) & 1;
    return read_flags(tile, slot, at, 0);
}

/* The unmasked steps of a word that are flagged. `skips` gains the masked steps of the row above
 * that follow none. */
BSW_INLINE uint64_t ends_in_word(const bsw_tile *tile, spot at, uint64_t *skips) {
    uint64_t ends =
        read_flag_word(tile, SLOT_TERMINATED, at, 0) | read_flag_word(tile, SLOT_TRUNCATED, at, 0);
    if (!tile->data[SLOT_MASK]) return ends;
    ends &= read_flag_word(tile, SLOT_MASK, at, 0);
    at.row++;
    *skips |= ~(ends | read_flag_word(tile, SLOT_MASK, at, 0)) << (BSW_WORD - at.count);
    return ends;
}

/* The same for 32 bytes, which the compiler combines in vectors before they become bits. */
BSW_INLINE lanes ends_in_bytes(const uint8_t *one, const uint8_t *other, const uint8_t *live,
                               const uint8_t *live_above, uint64_t *skips) {
    uint8_t ends[32], no_skip[32];
    for (int at = 0; at < 32; at++) {
        const uint8_t end = one[at] | other[at];
        ends[at] = skips && live[at] < end ? live[at] : end;
        if (skips) no_skip[at] = ends[at] | live_above[at];
    }
    if (skips) *skips |= ~thirty_two_flags(no_skip);
    return thirty_two_flags(ends);
}

typedef struct {
    uint16_t *next;
    const uint16_t *full;
    int64_t column;
    uint64_t skips;
} listing;

BSW_INLINE bool is_sparse(const listing *list) { return list->next <= list->full && !list->skips; }

/* Two at a time, whether there are any or not, so that the branch is predictable. */
BSW_INLINE void list_word(listing *list, uint64_t bits) {
    uint16_t *next = list->next;
    list->next += count_bits((lanes)bits) + count_bits((lanes)(bits >> 32));
    do {
        BSW_UNROLL for (int twice = 0; twice < 2; twice++, bits &= bits - 1) *next++ =
            (uint16_t)(list->column + lowest_bit(bits | (uint64_t)1 << 63));
    } while (BSW_RARELY(next < list->next));
    list->column += BSW_WORD;
}

/* `one` and `other` are the slots of end flags, which may be the same. */
BSW_INLINE void list_bytes(const bsw_tile *tile, bsw_slot one, bsw_slot other, bool masked,
                           int64_t row, int64_t columns, listing *list) {
    const bsw_slot slots[] = {one, other, masked ? SLOT_MASK : one};
    const uint8_t *flags[3];
    int64_t pitch[3];
    BSW_UNROLL for (int k = 0; k < 3; k++) {
        flags[k] = row_at(tile, slots[k], BSW_BOOL, row);
        pitch[k] = tile->pitch[slots[k]];
    }
    while (list->column + BSW_WORD <= columns && is_sparse(list)) {
        uint64_t ends = 0;
        BSW_UNROLL for (int half = 0; half < BSW_WORD; half += 32) {
            const int64_t at = list->column + half;
            ends |= (uint64_t)ends_in_bytes(flags[0] + at, flags[1] + at, flags[2] + at,
                                            flags[2] + (masked ? pitch[2] : 0) + at,
                                            masked ? &list->skips : NULL)
                    << half;
        }
        BSW_UNROLL for (int k = 0; k < 2 + masked; k++) prefetch(flags[k], list->column - pitch[k]);
        list_word(list, ends);
    }
}

/* False unless the row's ends are few, and every masked step of the row above follows one. */
BSW_NOINLINE bool list_ends(const bsw_tile *tile, int64_t row, int64_t columns, row_ends *ends) {
    listing list = {.next = ends->column, .full = ends->column + columns / STEPS_PER_END};
    const bsw_slot one = tile->data[SLOT_TERMINATED] ? SLOT_TERMINATED : SLOT_TRUNCATED;
    const bsw_slot other = tile->data[SLOT_TRUNCATED] ? SLOT_TRUNCATED : one;
    /* The usual forms of flags have loops of their own. */
    if (tile->data[one] && !tile->packed) {
        tile->data[SLOT_MASK] ? list_bytes(tile, one, other, true, row, columns, &list)
                              : list_bytes(tile, one, other, false, row, columns, &list);
    } else if (!tile->data[SLOT_MASK] && tile->packed == (1U << one | 1U << other)) {
        const uint64_t *words[] = {word_at(tile, one, (spot){.row = row}),
                                   word_at(tile, other, (spot){.row = row})};
        while (list.column < columns && is_sparse(&list))
            list_word(&list, *words[0]++ | *words[1]++);
    }
    while (list.column < columns && is_sparse(&list)) {
        const spot at = {row, list.column, (int)smaller(BSW_WORD, columns - list.column)};
        list_word(&list, ends_in_word(tile, at, &list.skips));
    }
    ends->end = list.next;
    return is_sparse(&list);
}

#endif
