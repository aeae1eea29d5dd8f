/* Formulas in which no step waits for another, on tiles with constant discounts and no mask. Each
 * span is first computed as if no episode ended in it, and the vectors that hold a flag are then
 * done again. Branching on the flags of each block measured up to twice as slow. */
#ifndef BSW_CPU_LOCAL_H
#define BSW_CPU_LOCAL_H

#include "cpu/lanes.h"
#include "cpu/tile.h"

enum {
    WORD = 64,       /* steps whose flags make one word */
    SPAN = 32 * WORD /* stays in L1 until it is mended */
};

BSW_INLINE bool is_local(instance kind, const bsw_tile *tile) {
    return has_trait(kind.formula, LOCAL) && has_constant_discounts(tile) && !tile->data[SLOT_MASK];
}

BSW_INLINE void local_step(instance kind, const bsw_tile *tile, spot at, step_flags flags,
                           real following) {
    step s = read_step(kind, tile, at);
    finish_step(kind, tile, at, &s, flags, following);
    write_results(kind, tile, at,
                  results_of(kind.formula, &s, terms_of(kind.formula, &s).add, splat(0)));
}

BSW_INLINE step_flags end_flags(const bsw_tile *tile, spot at, lanes has_next) {
    return (step_flags){read_flags(tile, SLOT_TERMINATED, at, 0),
                        read_flags(tile, SLOT_TRUNCATED, at, 0), has_next};
}

/* values[t+] lies `distance` elements after values[t]. */
BSW_INLINE real value_after(instance kind, const bsw_tile *tile, spot at, int64_t distance) {
    at.column += distance;
    return reads_values(kind, tile) ? read_slot(kind, tile, SLOT_VALUES, at) : splat(0);
}

BSW_INLINE uint64_t flag_word(const bsw_tile *tile, bsw_slot slot, spot at) {
    const uint8_t *flags = tile->data[slot];
    return flags ? sixty_four_flags(flags + index_of(tile, slot, at)) : 0;
}

BSW_INLINE void local_span(instance kind, const bsw_tile *tile, spot start, int words,
                           int64_t distance) {
    uint64_t terminated[SPAN / WORD];
    uint64_t truncated[SPAN / WORD];
    uint64_t flagged_words = 0;
    for (int word = 0; word < words; word++) {
        spot at = {start.row, start.column + (int64_t)word * WORD, LANES};
        terminated[word] = flag_word(tile, SLOT_TERMINATED, at);
        truncated[word] = flag_word(tile, SLOT_TRUNCATED, at);
        flagged_words |= (uint64_t)((terminated[word] | truncated[word]) != 0) << word;
        BSW_UNROLL for (int lane = 0; lane < WORD; lane += LANES, at.column += LANES) {
            local_step(kind, tile, at, (step_flags){.has_next = ALL_LANES},
                       value_after(kind, tile, at, distance));
        }
    }
    /* One loop for words and vectors, so that a span costs one mispredicted branch. */
    while (flagged_words) {
        const int word = lowest_bit(flagged_words);
        const int lane = lowest_bit(terminated[word] | truncated[word]) & -LANES;
        const spot at = {start.row, start.column + (int64_t)word * WORD + lane, LANES};
        const step_flags flags = {(lanes)(terminated[word] >> lane),
                                  (lanes)(truncated[word] >> lane), ALL_LANES};
        local_step(kind, tile, at, flags, value_after(kind, tile, at, distance));
        terminated[word] &= ~((uint64_t)ALL_LANES << lane);
        truncated[word] &= ~((uint64_t)ALL_LANES << lane);
        flagged_words ^= (uint64_t) !(terminated[word] | truncated[word]) << word;
    }
}

/* The first `count` elements from the start of a row, all of which have a t+. */
BSW_INLINE void local_run(instance kind, const bsw_tile *tile, int64_t row, int64_t count,
                          int64_t distance) {
    const int64_t in_words = count & -WORD;
    for (int64_t column = 0; column < in_words; column += SPAN) {
        local_span(kind, tile, (spot){row, column, 0},
                   (int)(smaller(SPAN, in_words - column) / WORD), distance);
    }
    for (int64_t column = in_words; column < count; column += LANES) {
        const spot at = {row, column, (int)smaller(LANES, count - column)};
        local_step(kind, tile, at, end_flags(tile, at, ALL_LANES),
                   value_after(kind, tile, at, distance));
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
    local_run(kind, &tile, 0, tile.columns - 1, 1);
    const spot top = {0, tile.columns - 1, 1};
    local_step(kind, &tile, top, end_flags(&tile, top, ALL_LANES), splat(state->value));
    if (!reads_values(kind, &tile)) return;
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
    const int64_t inner_rows = tile.rows - 1;
    const int64_t rows_per_run = rows_are_joined(&tile) ? inner_rows : 1;
    for (int64_t row = 0; row < inner_rows; row += rows_per_run)
        local_run(kind, &tile, row, rows_per_run * tile.columns, tile.pitch[SLOT_VALUES]);
    for (int64_t column = 0; column < tile.columns; column += LANES) {
        spot at = {inner_rows, column, (int)smaller(LANES, tile.columns - column)};
        double *value = state->value + column;
        local_step(kind, &tile, at, end_flags(&tile, at, ALL_LANES), load_float64(value, LANES));
        at.row = 0;
        if (reads_values(kind, &tile))
            store_float64(value, read_slot(kind, &tile, SLOT_VALUES, at), LANES);
    }
}

#endif
