/* What the sweep along time carries from block to block. */
#ifndef BSW_CPU_ALONG_STATE_H
#define BSW_CPU_ALONG_STATE_H

#include "cpu/tile.h"

/* bsw_along in registers. `value` is valid in lane 0, the others in every lane. */
typedef struct {
    real y, sum, weight, value;
    lanes has_next, stopped;
} along_carry;

BSW_INLINE along_carry load_carry(const bsw_along *state) {
    return (along_carry){splat(state->y),     splat(state->sum), splat(state->weight),
                         splat(state->value), state->has_next,   state->stopped};
}

BSW_INLINE void save_carry(bsw_along *state, const along_carry *carry) {
    state->y = first_lane(carry->y);
    state->sum = first_lane(carry->sum);
    state->weight = first_lane(carry->weight);
    state->value = first_lane(carry->value);
    state->has_next = carry->has_next & 1;
    state->stopped = carry->stopped & 1;
}

/* Far enough for memory to answer in time; measured on 16 million steps. */
enum { PREFETCH_BYTES = 1024 };

BSW_INLINE void prefetch_below(instance kind, const bsw_tile *tile, int64_t column, bool inputs) {
    const int64_t size = type_size(kind.type);
    BSW_UNROLL for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        if (!is_streamed(kind, tile, slot) || !(inputs || IS_OUTPUT_SLOT(slot))) continue;
        BSW_UNROLL for (int64_t line = 0; line < BSW_BLOCK * size; line += 64) {
            prefetch(tile->data[slot], column * size + line - PREFETCH_BYTES);
        }
    }
    BSW_UNROLL for (int source = 0; source < BSW_SOURCES; source++) {
        if (!tile->source[source].size) break;
        prefetch(tile->source[source].data,
                 (column - tile->source_lead) * tile->source[source].size);
    }
}

/* The ends of sequences within a block. */
typedef struct {
    lanes last;
    bool bootstraps_differ;
    double bootstrap[BSW_BLOCK]; /* at each of `last`, or at 0 for all */
} block_ends;

BSW_INLINE void find_block_ends(bsw_ends *ends, int64_t first_step, block_ends *found) {
    found->last = 0;
    found->bootstraps_differ = false;
    found->bootstrap[0] = 0;
    while (ends->end > first_step) {
        const int lane = (int)(ends->end - 1 - first_step);
        const double bootstrap = read_operand(ends->bootstrap, ends->sequence, 0);
        if (found->last && ends->bootstrap->data && !found->bootstraps_differ) {
            for (int other = 1; other < BSW_BLOCK; other++)
                found->bootstrap[other] = found->bootstrap[0];
            found->bootstraps_differ = true;
        }
        found->bootstrap[found->bootstraps_differ ? lane : 0] = bootstrap;
        found->last |= 1U << lane;
        pass_end(ends);
    }
}

BSW_INLINE real bootstraps_at(const block_ends *ends, int lane) {
    return ends->bootstraps_differ ? load_float64(ends->bootstrap + lane, LANES)
                                   : splat(ends->bootstrap[0]);
}

#endif
