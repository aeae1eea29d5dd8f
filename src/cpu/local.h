/* td_targets, in which no step waits for another, on tiles with one gamma and no mask.
 *
 * Where the instruction set allows, float32 stays float32, with gamma = high + low:
 *
 *   target = high * v+ + (low * v+ + r)
 *
 * Its two roundings keep the promised bound, provided that subnormals are not flushed. A bootstrap
 * or a truncated value may be no float32, so those steps are done again in float64. So is the top
 * step of a tile along time, which lies on a grid that the thread count does not move. */
#ifndef BSW_CPU_LOCAL_H
#define BSW_CPU_LOCAL_H

#include "cpu/lanes.h"
#include "cpu/tile.h"

#include <math.h>

enum { LOCAL_SPAN = 32768 }; /* stays in L2 until it is mended */

/* The parts of a smaller gamma could underflow. */
BSW_INLINE bool is_local(instance kind, const bsw_tile *tile) {
    const double gamma = tile->number[SLOT_GAMMA];
    return has_trait(kind.formula, LOCAL) && has_constant_discounts(tile) &&
           !tile->data[SLOT_MASK] && (gamma == 0 || gamma > 0x1p-80);
}

BSW_INLINE void local_step(instance kind, const bsw_tile *tile, spot at, step_flags flags,
                           real following) {
    step s = {.reward = read_slot(kind, tile, SLOT_REWARDS, at),
              .gamma = splat(tile->number[SLOT_GAMMA])};
    finish_step(kind, tile, at, &s, flags, following);
    write_results(kind, tile, at,
                  results_of(kind.formula, &s, terms_of(kind.formula, &s).add, splat(0)));
}

BSW_INLINE step_flags end_flags(const bsw_tile *tile, spot at, lanes has_next) {
    return (step_flags){read_flags(tile, SLOT_TERMINATED, at, 0),
                        read_flags(tile, SLOT_TRUNCATED, at, 0), has_next};
}

#if defined(BSW_HAS_FLOATS)
typedef struct {
    float high, low;
} split_gamma;

/* Both are positive if gamma is, or an infinite value would give NaN. */
BSW_INLINE split_gamma split(double gamma) {
    const float nearest = (float)gamma;
    const float high = nearest > gamma ? nearest * (1 - 0x1p-24F) : nearest;
    const double least = gamma * 0x1p-40;
    return (split_gamma){high, (float)(gamma - high > least ? gamma - high : least)};
}

BSW_INLINE void float32_vector(split_gamma gamma, const float *rewards, const float *after,
                               const uint8_t *terminated, float *out) {
    const narrow_real value = load_floats_unless(terminated, after);
    narrow_real sum;
    memcpy(&sum, rewards, sizeof sum);
    sum = mul_add_floats(gamma.high, value, mul_add_floats(gamma.low, value, sum));
    memcpy(out, &sum, sizeof sum);
}

BSW_INLINE void float32_run(const bsw_tile *tile, spot start, int64_t count, const float *after) {
    enum { WIDTH = sizeof(narrow_real) / sizeof(float) };
    static const uint8_t none[WIDTH] = {0};
    const split_gamma gamma = split(tile->number[SLOT_GAMMA]);
    const float *rewards = element_at(tile, SLOT_REWARDS, BSW_FLOAT32, start);
    float *out = element_at(tile, SLOT_OUT, BSW_FLOAT32, start);
    const int64_t stride = tile->data[SLOT_TERMINATED] != NULL;
    const uint8_t *flags = stride ? element_at(tile, SLOT_TERMINATED, BSW_BOOL, start) : none;
    if (count < WIDTH) {
        for (int64_t at = 0; at < count; at++) {
            const float value = flags[at] ? 0 : after[at];
            out[at] = fmaf(gamma.high, value, fmaf(gamma.low, value, rewards[at]));
        }
        return;
    }
    /* Aligned stores measured a twentieth faster. The vectors at the two ends overlap others. */
    int64_t at = count - WIDTH;
    float32_vector(gamma, rewards + at, after + at, flags + at * stride, out + at);
    at -= (int64_t)((uintptr_t)(out + at) / sizeof *out % WIDTH);
    for (; at > 0; at -= WIDTH)
        float32_vector(gamma, rewards + at, after + at, flags + at * stride, out + at);
    float32_vector(gamma, rewards, after, flags, out);
}
#endif

/* Takes no notice of truncations. */
BSW_INLINE void untruncated_run(instance kind, const bsw_tile *tile, spot start, int64_t count,
                                const void *after) {
#if defined(BSW_HAS_FLOATS)
    if (kind.type == BSW_FLOAT32) {
        float32_run(tile, start, count, after);
        return;
    }
#endif
    int64_t done = 0;
    for (; done + BSW_BLOCK <= count; done += BSW_BLOCK) {
        const spot block = {start.row, start.column + done, BSW_BLOCK};
        const lanes terminated = read_flags(tile, SLOT_TERMINATED, block, 0);
        BSW_UNROLL for (int lane = 0; lane < BSW_BLOCK; lane += LANES) {
            local_step(kind, tile, (spot){start.row, block.column + lane, LANES},
                       (step_flags){terminated >> lane, 0, ALL_LANES},
                       load(kind.type, after, done + lane, LANES));
        }
    }
    for (; done < count; done += LANES) {
        const spot at = {start.row, start.column + done, (int)smaller(LANES, count - done)};
        local_step(kind, tile, at,
                   (step_flags){read_flags(tile, SLOT_TERMINATED, at, 0), 0, ALL_LANES},
                   load(kind.type, after, done, at.count));
    }
}

/* `count` elements from `start`, which may run on into the next rows. `after` holds the v+ of those
 * that go on. */
BSW_INLINE void local_run(instance kind, const bsw_tile *tile, spot start, int64_t count,
                          const void *after) {
    untruncated_run(kind, tile, start, count, after);
    if (!tile->has_truncated_values || !tile->data[SLOT_TRUNCATED]) return;
    const uint8_t *truncated = element_at(tile, SLOT_TRUNCATED, BSW_BOOL, start);
    for (int64_t word = 0; word < count; word += BSW_WORD) {
        for (uint64_t left = word_of_flags(truncated + word, (int)smaller(BSW_WORD, count - word));
             left; left &= left - 1) {
            const spot at = {start.row, start.column + word + lowest_bit(left), 1};
            local_step(kind, tile, at,
                       (step_flags){read_flags(tile, SLOT_TERMINATED, at, 0), ALL_LANES, 0},
                       splat(0));
        }
    }
}

/* `type` is the bootstrap's, which the usual case makes a constant. */
BSW_INLINE void mend_ends(instance kind, const bsw_tile *tile, int64_t origin, bsw_ends *ends,
                          int type) {
    bsw_operand bootstrap = *ends->bootstrap;
    bootstrap.type = type;
    for (; ends->end > origin; pass_end(ends)) {
        const spot last = {0, ends->end - 1 - origin, 1};
        const real following = splat(read_operand(&bootstrap, ends->sequence, 0));
        if (BSW_RARELY(any_end(tile, last))) {
            local_step(kind, tile, last, end_flags(tile, last, 0), following);
        } else {
            local_step(kind, tile, last, (step_flags){0}, following);
        }
    }
}

BSW_INLINE void local_along(instance kind, const bsw_tile *source, int64_t origin,
                            bsw_along *state) {
    const bsw_tile tile = *source; /* copies, which no store can alias */
    bsw_ends ends = state->ends;
    if (!tile.data[SLOT_OUT]) return;
    const bool shifted = !tile.data[SLOT_NEXT_VALUES];
    const int64_t size = type_size(kind.type);
    const char *after =
        shifted ? (char *)tile.data[SLOT_VALUES] + size : tile.data[SLOT_NEXT_VALUES];
    local_run(kind, &tile, (spot){0}, tile.columns - shifted, after);
    if (!shifted) return;
    const spot top = {0, tile.columns - 1, 1};
    local_step(kind, &tile, top, end_flags(&tile, top, ALL_LANES), splat(state->value));
    if (ends.bootstrap->type == (int)kind.type && !ends.offsets) {
        mend_ends(kind, &tile, origin, &ends, kind.type);
    } else {
        mend_ends(kind, &tile, origin, &ends, ends.bootstrap->type);
    }
    state->ends = ends;
    state->value = first_lane(read_slot(kind, &tile, SLOT_VALUES, (spot){0, 0, 1}));
}

BSW_INLINE bool rows_are_joined(const bsw_tile *tile) {
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        if (tile->data[slot] && tile->pitch[slot] != tile->columns) return false;
    }
    return true;
}

/* The driver has provided next_values. */
BSW_INLINE void local_across(instance kind, const bsw_tile *source) {
    const bsw_tile tile = *source; /* a copy, which no store can alias */
    const int64_t rows_per_run = rows_are_joined(&tile) ? tile.rows : 1;
    const int64_t count = rows_per_run * tile.columns;
    for (int64_t row = tile.rows - rows_per_run; row >= 0; row -= rows_per_run) {
        for (int64_t top = count; top > 0; top -= LOCAL_SPAN) {
            const spot start = {row, larger(top - LOCAL_SPAN, 0), 0};
            local_run(kind, &tile, start, top - start.column,
                      element_at(&tile, SLOT_NEXT_VALUES, kind.type, start));
        }
    }
}

#endif
