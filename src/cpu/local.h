/* td_targets, in which no step waits for another, on tiles with one gamma and no mask.
 *
 * Where the CPU fuses multiply and add, float32 stays float32, with gamma = high + low:
 *
 *   target = high * v+ + (low * v+ + r)
 *
 * Its two roundings keep the promised bound, provided that subnormals are not flushed. A bootstrap
 * or a truncated value may be no float32, so those steps are done again in float64. */
#ifndef BSW_CPU_LOCAL_H
#define BSW_CPU_LOCAL_H

#include "cpu/lanes.h"
#include "cpu/tile.h"

#include <math.h>

BSW_INLINE bool stays_float32(instance kind) {
#if defined(__FMA__) || defined(__aarch64__)
    return kind.type == BSW_FLOAT32;
#else
    return (void)kind, false;
#endif
}

/* The parts of a smaller gamma could underflow. */
BSW_INLINE bool is_local(instance kind, const bsw_tile *tile) {
    const double gamma = tile->number[SLOT_GAMMA];
    return has_trait(kind.formula, LOCAL) && has_constant_discounts(tile) &&
           !tile->data[SLOT_MASK] && (gamma == 0 || gamma > 0x1p-80);
}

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

/* For the compiler to vectorise. */
BSW_INLINE void float32_targets(split_gamma gamma, const float *restrict rewards,
                                const void *restrict after, bsw_type after_type,
                                const uint8_t *restrict terminated, float *restrict out,
                                int count) {
    for (int at = 0; at < count; at++) {
        const float following = (float)read_element(after_type, after, at);
        const float value = terminated[at] ? 0 : following;
        out[at] = fmaf(gamma.high, value, fmaf(gamma.low, value, rewards[at]));
    }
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

/* Up to BSW_WORD steps. `after` holds the v+ of those that go on. */
BSW_INLINE void local_word(instance kind, const bsw_tile *tile, split_gamma gamma, spot word,
                           const void *after, bsw_type after_type) {
    static const uint8_t none[BSW_WORD] = {0};
    if (stays_float32(kind)) {
        const uint8_t *terminated =
            tile->data[SLOT_TERMINATED] ? element_at(tile, SLOT_TERMINATED, BSW_BOOL, word) : none;
        float32_targets(gamma, element_at(tile, SLOT_REWARDS, kind.type, word), after, after_type,
                        terminated, element_at(tile, SLOT_OUT, kind.type, word), word.count);
    }
    for (int block = 0; !stays_float32(kind) && block < word.count; block += BSW_BLOCK) {
        const int count =
            word.count == BSW_WORD ? BSW_BLOCK : (int)smaller(BSW_BLOCK, word.count - block);
        const lanes terminated =
            read_flags(tile, SLOT_TERMINATED, (spot){word.row, word.column + block, count}, 0);
        for (int lane = 0; lane < count; lane += LANES) {
            const spot at = {word.row, word.column + block + lane,
                             count == BSW_BLOCK ? LANES : (int)smaller(LANES, count - lane)};
            local_step(kind, tile, at, (step_flags){terminated >> lane, 0, ALL_LANES},
                       load(after_type, after, block + lane, at.count));
        }
    }
    if (!tile->has_truncated_values || !tile->data[SLOT_TRUNCATED]) return;
    for (uint64_t left =
             word_of_flags(element_at(tile, SLOT_TRUNCATED, BSW_BOOL, word), word.count);
         left; left &= left - 1) {
        const spot at = {word.row, word.column + lowest_bit(left), 1};
        local_step(kind, tile, at,
                   (step_flags){read_flags(tile, SLOT_TERMINATED, at, 0), ALL_LANES, 0}, splat(0));
    }
}

/* `count` elements from `start`, which may run on into the next rows. */
BSW_INLINE void local_run(instance kind, const bsw_tile *tile, spot start, int64_t count,
                          const void *after, bsw_type after_type) {
    const split_gamma gamma = split(tile->number[SLOT_GAMMA]);
    const int64_t size = type_size(after_type);
    if (count < BSW_WORD) {
        local_word(kind, tile, gamma, (spot){start.row, start.column, (int)count}, after,
                   after_type);
        return;
    }
    /* The last word may overlap the one before. */
    for (int64_t done = 0; done < count; done += BSW_WORD) {
        const int64_t at = smaller(done, count - BSW_WORD);
        local_word(kind, tile, gamma, (spot){start.row, start.column + at, BSW_WORD},
                   (const char *)after + at * size, after_type);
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
    local_run(kind, &tile, (spot){0}, tile.columns - shifted,
              shifted ? element_at(&tile, SLOT_VALUES, kind.type, (spot){.column = 1})
                      : tile.data[SLOT_NEXT_VALUES],
              kind.type);
    if (!shifted) return;
    local_run(kind, &tile, (spot){.column = tile.columns - 1}, 1, &state->value, BSW_FLOAT64);
    if (ends.bootstrap->type == (int)kind.type) {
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

BSW_INLINE void local_across(instance kind, const bsw_tile *source, const bsw_across *state) {
    const bsw_tile tile = *source; /* a copy, which no store can alias */
    const bool shifted = !tile.data[SLOT_NEXT_VALUES];
    const int64_t rows = tile.rows - shifted;
    const int64_t rows_per_run = rows_are_joined(&tile) ? rows : 1;
    for (int64_t row = 0; row < rows; row += rows_per_run) {
        local_run(kind, &tile, (spot){.row = row}, rows_per_run * tile.columns,
                  shifted ? row_at(&tile, SLOT_VALUES, kind.type, row + 1)
                          : row_at(&tile, SLOT_NEXT_VALUES, kind.type, row),
                  kind.type);
    }
    if (!shifted) return;
    const bool has_next = state->has_next[0];
    if (has_next)
        local_run(kind, &tile, (spot){.row = rows}, tile.columns, state->value, BSW_FLOAT64);
    for (int64_t column = 0; column < tile.columns; column += LANES) {
        spot at = {rows, column, (int)smaller(LANES, tile.columns - column)};
        double *value = state->value + column;
        if (!has_next)
            local_step(kind, &tile, at, end_flags(&tile, at, 0), load_float64(value, LANES));
        at.row = 0;
        store_float64(value, read_slot(kind, &tile, SLOT_VALUES, at), LANES);
    }
    memset(state->has_next, 0xff,
           (size_t)divide_up(tile.columns, BSW_WORD) * sizeof *state->has_next);
}

#endif
