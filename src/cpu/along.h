/* The sweep along time: a vector holds consecutive steps, and is scanned in registers. */
#ifndef BSW_CPU_ALONG_H
#define BSW_CPU_ALONG_H

#include "cpu/along_general.h"
#include "cpu/along_steady.h"

/* Sweeps blocks down from `top` until steady_blocks could take over, and returns where that is.
 * Which blocks each takes depends on flags and sizes alone, never on the numbers. */
BSW_INLINE int64_t general_blocks(instance kind, const bsw_tile *source, int64_t origin,
                                  int64_t top, bsw_along *state) {
    const bsw_tile tile = *source; /* a copy, which no store can alias */
    const lanes whole_block = first_lanes(BSW_BLOCK);
    const bool steady =
        has_constant_discounts(&tile) &&
        (has_trait(kind.formula, STEADY_WEIGHT) ? !extreme_weights(constant_weight(kind, &tile))
                                                : tile.limits.c_max <= 1);
    along_carry carry = load_carry(state);
    while (top > 0) {
        const int count = (int)((top - 1) & (BSW_BLOCK - 1)) + 1;
        const spot block = {0, top - count, count};
        const block_flags flags = read_block_flags(&tile, block);
        const bool top_is_known = (carry.has_next & 1) || state->ends.end == origin + top;
        if (steady && flags.live == whole_block && top_is_known) break;
        if (!flags.live && count == BSW_BLOCK && state->ends.end <= origin + block.column) {
            top = masked_blocks(kind, &tile, top, larger(state->ends.end - origin, 0));
            if (top <= block.column) continue; /* or else the mask has changed since */
        }
        prefetch_below(kind, &tile, top, true);
        top -= count;
        block_ends ends;
        find_block_ends(&state->ends, origin + top, &ends);
        if (flags.live == whole_block) {
            general_block(kind, &tile, (spot){0, top, BSW_BLOCK},
                          (block_flags){flags.terminated, flags.truncated, whole_block}, &ends,
                          !steady, &carry);
        } else {
            general_block(kind, &tile, block, flags, &ends, !steady, &carry);
        }
    }
    save_carry(state, &carry);
    return top;
}

/* The two loops are functions of their own, so that each has all the registers. */
typedef int64_t along_loop(const bsw_tile *tile, int64_t origin, int64_t top, bsw_along *state);

BSW_INLINE void sweep_along(along_loop *general, along_loop *steady, const bsw_tile *tile,
                            int64_t origin, bsw_along *state) {
    for (int64_t top = tile->columns; top > 0;) {
        top = general(tile, origin, top, state);
        if (top > 0) top = steady(tile, origin, top, state);
    }
}

#endif
