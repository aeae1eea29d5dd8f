/* The loops over the turns of a mask, which are compiled once for each instruction set. */
#ifndef BSW_CPU_TURN_KERNELS_H
#define BSW_CPU_TURN_KERNELS_H

#include "cpu/flat_tiles.h"
#include "cpu/isa.h"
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
    void (*pack)(const uint8_t *flags, int64_t count, uint8_t *bits);
} bsw_turn_table;

const bsw_turn_table *bsw_turn_kernels(void);

/* Bits are unpacked by whole bytes, so up to 7 flags too many at each end. */
typedef struct {
    uint8_t flags[BSW_TILE_ENTRIES + 16];
} bsw_mask_buffer;

/* Up to BSW_TILE_ENTRIES flags as bytes, or NULL if there is no mask. */
const uint8_t *bsw_read_mask(const bsw_turns *turns, int64_t first, int64_t count,
                             bsw_mask_buffer *buffer);

#endif
