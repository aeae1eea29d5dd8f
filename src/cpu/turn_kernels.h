/* The loops over the turns of a mask, which are compiled once for each instruction set. */
#ifndef BSW_CPU_TURN_KERNELS_H
#define BSW_CPU_TURN_KERNELS_H

#include "cpu/flat_tiles.h"
#include "cpu/kernels.h"
#include "cpu/turns.h"

/* The most sequences that a walk takes side by side per turn: their state and a row of each array
 * fit in 32 KiB of L1. Per sequence it takes a tile of them. Threads share no fewer than the
 * narrowest. */
enum { BSW_TURN_STRIP = 512, BSW_NARROWEST_STRIP = 64 };

typedef struct {
    /* Each of these takes the sequences from `first` up to `end`, and returns the most turns in
     * one. `along` is for a width of 1, and `across` for a strip of sequences that lie side by
     * side. */
    int64_t (*along)(const bsw_turns *turns, bsw_turn_action action, int64_t first, int64_t end);
    int64_t (*across)(const bsw_turns *turns, bsw_turn_action action, int64_t first, int64_t end);
    /* ends[i] = mask[i] && !next[i] */
    void (*mark_ends)(const uint8_t *mask, const uint8_t *next, int64_t count, uint8_t *ends);
} bsw_turn_table;

const bsw_turn_table *bsw_turn_kernels(void);

typedef struct {
    _Alignas(64) uint8_t flags[BSW_TILE_ENTRIES];
} bsw_mask_buffer;

/* Whether a tile needs no buffer, and so may have any size. `type` is that of x or out. */
BSW_INLINE bool is_in_place(const bsw_entries *entries, bsw_type type) {
    return !needs_buffer(&entries->mask, BSW_BOOL) && !needs_buffer(&entries->x, type) &&
           !needs_buffer(&entries->out, type);
}

/* A tile of flags as bytes, or NULL if there is no mask. */
const uint8_t *bsw_read_mask(const bsw_turns *turns, int64_t first, int64_t count,
                             bsw_mask_buffer *buffer);

#endif
