/* The flags of a tile's rows, as bytes or as bits, and lists of the steps that end an episode. */
#ifndef BSW_CPU_ROW_ENDS_H
#define BSW_CPU_ROW_ENDS_H

#include "cpu/lanes.h"
#include "cpu/tile.h"

enum {
    STEPS_PER_END = 16, /* with more ends than that, listing them measured no gain */
    ROW_WORDS = BSW_WIDEST_STRIP / BSW_WORD
};
_Static_assert(ROW_WORDS <= 256, "a byte numbers the words of a row");

typedef struct {
    uint16_t column[BSW_WIDEST_STRIP / STEPS_PER_END + BSW_WORD + 2]; /* rising */
    const uint16_t *end;
    uint64_t live[ROW_WORDS]; /* if there is a mask */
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

/* Sets the bits of a row's flags among `words`. */
BSW_NOINLINE void add_row_bits(const bsw_tile *tile, bsw_slot slot, int64_t row, int64_t columns,
                               uint64_t *restrict words) {
    if (!tile->data[slot]) return;
    if (tile->packed >> slot & 1) {
        const uint64_t *bits = word_at(tile, slot, (spot){.row = row});
        for (int64_t word = 0; word < columns / BSW_WORD; word++)
            words[word] |= bits[word];
        return;
    }
    const uint8_t *flags = row_at(tile, slot, BSW_BOOL, row);
    const int64_t pitch = tile->pitch[slot];
    for (const uint8_t *end = flags + (columns & -BSW_WORD); flags < end; flags += BSW_WORD) {
        prefetch(flags, -pitch);
        *words++ |= sixty_four_flags(flags);
    }
    if (columns % BSW_WORD) *words |= word_of_flags(flags, (int)(columns % BSW_WORD));
}

/* Two at a time, whether there are that many or not, so that the branch is predictable. */
BSW_INLINE uint16_t *list_word(uint16_t *next, int64_t column, uint64_t bits) {
    uint16_t *end = next + count_word_bits(bits);
    do {
        BSW_UNROLL for (int twice = 0; twice < 2; twice++, bits &= bits - 1) {
            *next++ = (uint16_t)(column + lowest_bit(bits | (uint64_t)1 << 63));
        }
    } while (BSW_RARELY(next < end));
    return end;
}

BSW_INLINE void read_live(const bsw_tile *tile, int64_t row, int64_t columns, row_ends *ends) {
    if (!tile->data[SLOT_MASK]) return;
    memset(ends->live, 0, (size_t)divide_up(columns, BSW_WORD) * sizeof *ends->live);
    add_row_bits(tile, SLOT_MASK, row, columns, ends->live);
}

/* Lists the unmasked steps that are flagged. False unless they are few, and every masked step of
 * the row `above` follows one. */
BSW_NOINLINE bool list_ends(const bsw_tile *tile, int64_t row, int64_t columns,
                            const row_ends *above, row_ends *ends) {
    const int64_t count = divide_up(columns, BSW_WORD);
    uint64_t words[ROW_WORDS];
    memset(words, 0, (size_t)count * sizeof *words);
    add_row_bits(tile, SLOT_TERMINATED, row, columns, words);
    add_row_bits(tile, SLOT_TRUNCATED, row, columns, words);
    if (tile->data[SLOT_MASK]) {
        read_live(tile, row, columns, ends);
        uint64_t skips = 0, last_skips = 0;
        for (int64_t word = 0; word < count; word++) {
            words[word] &= ends->live[word];
            skips |= last_skips;
            last_skips = ~(words[word] | above->live[word]);
        }
        if (skips | last_skips << (count * BSW_WORD - columns)) return false;
    }
    uint8_t flagged[ROW_WORDS];
    int64_t found = 0;
    for (int64_t word = 0; word < count; word++) {
        flagged[found] = (uint8_t)word;
        found += words[word] != 0;
    }
    uint16_t *next = ends->column;
    for (int64_t at = 0; at < found; at++) {
        next = list_word(next, (int64_t)flagged[at] * BSW_WORD, words[flagged[at]]);
        if (next - ends->column > columns / STEPS_PER_END) return false;
    }
    ends->end = next;
    return true;
}

#endif
