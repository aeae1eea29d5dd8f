/* The sweep across sequences: a vector holds one step of several, and time is the outer loop. */
#ifndef BSW_CPU_ACROSS_H
#define BSW_CPU_ACROSS_H

#include "cpu/across_rows.h"

enum {
    NARROW = 8,         /* sequences whose state fits in registers */
    NARROWEST_ROWS = 64 /* shorter rows go faster by columns */
};

/* Sweeps NARROW columns from `row` down until a row has a flag, and returns that row. Their state
 * stays in registers: through memory, each step would wait for the one before. */
BSW_INLINE int64_t unflagged_columns(instance kind, const bsw_tile *source, int64_t row,
                                     int64_t column, across_carry *state) {
    const bsw_tile tile = *source; /* a copy, which no store can alias */
    across_carry carry[NARROW / LANES];
    BSW_UNROLL for (int index = 0; index < NARROW / LANES; index++) carry[index] = state[index];
    for (; row >= 0 && !is_flagged(&tile, (spot){row, column, NARROW}); row--) {
        BSW_UNROLL for (int lane = 0; lane < NARROW; lane += LANES) {
            const spot at = {row, column + lane, LANES};
            write_results(kind, &tile, at,
                          across_step(kind, &tile, at, (block_flags){.live = ALL_LANES}, ALL_LANES,
                                      &carry[lane / LANES]));
        }
    }
    BSW_UNROLL for (int index = 0; index < NARROW / LANES; index++) state[index] = carry[index];
    return row;
}

typedef int64_t column_loop(const bsw_tile *tile, int64_t row, int64_t column, across_carry *state);

BSW_INLINE void across_columns(instance kind, column_loop *unflagged, const bsw_tile *tile,
                               const bsw_across *state, int64_t column, int count) {
    across_carry carry[NARROW / LANES];
    BSW_UNROLL for (int lane = 0; lane < NARROW; lane += LANES) carry[lane / LANES] =
        carry_at(state, column + lane);
    uint64_t *word = &state->has_next[column / BSW_WORD];
    lanes has_next = *word >> column % BSW_WORD & first_lanes(NARROW);
    const bool may_be_plain = has_constant_discounts(tile);
    for (int64_t row = tile->rows - 1; row >= 0; row--) {
        const block_flags flags = read_block_flags(tile, (spot){row, column, count});
        if (may_be_plain && (has_next & flags.live & ~(flags.terminated | flags.truncated)) ==
                                first_lanes(NARROW)) {
            row = unflagged(tile, row, column, carry) + 1;
            continue;
        }
        for (int lane = 0; lane < count; lane += LANES) {
            const spot at = {row, column + lane, (int)smaller(LANES, count - lane)};
            const block_flags own = flags_from(flags, lane);
            write_results(kind, tile, at,
                          across_step(kind, tile, at, own, has_next >> lane, &carry[lane / LANES]));
        }
        has_next |= flags.live;
    }
    BSW_UNROLL for (int lane = 0; lane < NARROW; lane += LANES)
        keep_carry(kind, state, column + lane, carry[lane / LANES]);
    *word |= (uint64_t)has_next << column % BSW_WORD;
}

typedef void row_loop(const bsw_tile *tile, const bsw_across *state, int64_t top, int64_t bottom,
                      int64_t columns);
typedef int64_t rows_loop(const bsw_tile *tile, const bsw_across *state, int64_t row,
                          int64_t columns);

/* Whole rows at a time, which is the order of memory, and what is left by columns. */
BSW_INLINE void sweep_across(instance kind, row_loop *any, rows_loop *sparse,
                             column_loop *by_column, const bsw_tile *tile,
                             const bsw_across *state) {
    const int64_t in_rows = tile->columns < NARROWEST_ROWS ? 0 : tile->columns & -BSW_BLOCK;
    /* Listing a row costs a little, so the longer it fails, the less often it is tried. */
    for (int64_t row = tile->rows - 1, wait = 1; in_rows && row >= 0;) {
        const int64_t below = larger(row - wait, -1);
        any(tile, state, row, below + 1, in_rows);
        row = below < 0 ? below : sparse(tile, state, below, in_rows);
        wait = row < below ? 1 : smaller(2 * wait, 16);
    }
    for (int64_t column = in_rows; column < tile->columns; column += NARROW) {
        across_columns(kind, by_column, tile, state, column,
                       (int)smaller(NARROW, tile->columns - column));
    }
}

#endif
