/* The sweep across sequences, by whole rows. Most rows are sparse: few episodes end in them, and
 * their masked steps follow an end, so that nothing has to skip one. Such a row is swept as if it
 * had no flags, and its flagged steps are then done again one by one. Branching on the flags of
 * each block measured twice as slow, with a flag in every fiftieth step. */
#ifndef BSW_CPU_ACROSS_ROWS_H
#define BSW_CPU_ACROSS_ROWS_H

#include "cpu/across_state.h"
#include "cpu/row_ends.h"

/* On shorter rows, or with terminations alone, a list costs more than the branches would. */
enum { NARROWEST_LISTED = 512 };

/* In steps. Prefetching measured a small loss on tiles near L2's size, and on unlisted rows. */
enum { ROW_LEAD = 512, SMALLEST_PREFETCHED = 1 << 18 };

/* A tile of one row, whose next_values hold v+ wherever a step goes on. */
BSW_INLINE bsw_tile row_of(instance kind, const bsw_tile *tile, int64_t row) {
    bsw_tile own = *tile;
    BSW_UNROLL for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        const int64_t index = row * tile->pitch[slot];
        const int64_t bytes = slot == SLOT_LOG_RATIOS    ? index * 8
                              : !IS_FLAG_SLOT(slot)      ? index * type_size(kind.type)
                              : tile->packed >> slot & 1 ? index >> 3
                                                         : index;
        own.data[slot] = (void *)((uintptr_t)tile->data[slot] + bytes);
    }
    if (!tile->data[SLOT_NEXT_VALUES] && reads_values(kind, tile))
        own.data[SLOT_NEXT_VALUES] = row_at(tile, SLOT_VALUES, kind.type, row + 1);
    return own;
}

/* The CPU's own prefetcher stops at a page's end, and cannot know that the row below is next. */
BSW_INLINE void prefetch_onward(instance kind, const bsw_tile *row, int64_t column,
                                int64_t columns) {
    const int64_t size = type_size(kind.type);
    int64_t at = column + ROW_LEAD;
    if (at >= columns) at -= columns + row->pitch[SLOT_REWARDS];
    BSW_UNROLL for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        const bool was_read = slot == SLOT_NEXT_VALUES && reads_values(kind, row);
        if (!is_streamed(kind, row, slot) || was_read) continue;
        BSW_UNROLL for (int64_t line = 0; line < BSW_BLOCK * size; line += 64) {
            prefetch(row->data[slot], at * size + line);
        }
    }
}

/* Takes no notice of truncations or of a mask. */
BSW_INLINE void sparse_block(instance kind, const bsw_tile *row, double *ys, int64_t column,
                             lanes terminated) {
    results block[BSW_BLOCK / LANES];
    real y[BSW_BLOCK / LANES];
    BSW_UNROLL for (int lane = 0; lane < BSW_BLOCK; lane += LANES) {
        const spot at = {0, column + lane, LANES};
        step s = read_step(kind, row, at);
        const real following = has_trait(kind.formula, USES_VALUES)
                                   ? read_slot(kind, row, SLOT_NEXT_VALUES, at)
                                   : splat(0);
        settle_ending(&s, (step_flags){terminated >> lane, 0, ALL_LANES}, following, following);
        const real y_next = choose(s.goes_on, load_float64(ys + at.column, LANES), splat(0));
        y[lane / LANES] = solve_step(kind, &s, y_next);
        block[lane / LANES] = results_of(kind.formula, &s, y[lane / LANES], y_next);
    }
    BSW_UNROLL for (int lane = 0; lane < BSW_BLOCK; lane += LANES)
        store_float64(ys + column + lane, y[lane / LANES], LANES);
    write_block(kind, row, 0, column, block, false);
}

BSW_INLINE void mend_end(instance kind, const bsw_tile *row, double *ys, int64_t column) {
    const spot at = {0, column, 1};
    step s = read_step(kind, row, at);
    const lanes terminated = read_flag(row, SLOT_TERMINATED, at);
    /* A terminated step needs no value. It reads its reward, which is in cache, since a branch
     * would often be mispredicted. */
    const void *from[] = {row->has_truncated_values ? row->data[SLOT_TRUNCATED_VALUES]
                                                    : row->data[SLOT_NEXT_VALUES],
                          row->data[SLOT_REWARDS]};
    const real value = from[0] ? load(kind.type, from[terminated], column, 1)
                               : splat(row->number[SLOT_TRUNCATED_VALUES]);
    settle_ending(&s, (step_flags){.terminated = terminated}, value, value);
    const real y = solve_step(kind, &s, splat(0));
    ys[column] = first_lane(y);
    write_results(kind, row, at, results_of(kind.formula, &s, y, splat(0)));
}

/* The row's masked steps lie among the ends `below`. */
BSW_INLINE void sparse_row(instance kind, const bsw_tile *row, double *ys, int64_t columns,
                           const row_ends *ends, const row_ends *below) {
    const instance plain = plain_instance(kind, true);
    const uint16_t *last = ends->end;
    int64_t column = 0;
    if (has_constant_discounts(row)) {
        const bool is_large = columns >= ROW_LEAD && row->rows * columns >= SMALLEST_PREFETCHED;
        /* One prefetch for each block hides its wait; a loop of them measured no gain. */
        const uint16_t *end = row->data[SLOT_TRUNCATED_VALUES] ? ends->column : last;
        for (; end < last; end++, column += BSW_BLOCK) {
            prefetch(row->data[SLOT_TRUNCATED_VALUES], *end * type_size(kind.type));
            if (is_large) prefetch_onward(plain, row, column, columns);
            sparse_block(plain, row, ys, column, 0);
        }
        for (; column < columns; column += BSW_BLOCK) {
            if (is_large) prefetch_onward(plain, row, column, columns);
            sparse_block(plain, row, ys, column, 0);
        }
    }
    for (; column < columns; column += BSW_BLOCK)
        sparse_block(kind, row, ys, column, 0);
    for (const uint16_t *end = ends->column; end < last; end++)
        mend_end(kind, row, ys, *end);
    if (!row->data[SLOT_MASK]) return;
    last = below->end;
    for (const uint16_t *end = below->column; end < last; end++) {
        const spot at = {0, *end, 1};
        if (!read_flag(row, SLOT_MASK, at))
            write_results(kind, row, at, (results){splat(0), splat(0)});
    }
}

/* The same without a mask or a list, by a branch on the flags of each block. */
BSW_INLINE void unlisted_row(instance kind, const bsw_tile *row, double *ys, int64_t columns) {
    for (int64_t column = 0; column < columns; column += BSW_BLOCK) {
        const spot at = {0, column, BSW_BLOCK};
        if (!BSW_RARELY(any_end(row, at))) {
            sparse_block(kind, row, ys, column, 0);
            continue;
        }
        sparse_block(kind, row, ys, column, read_flags(row, SLOT_TERMINATED, at, 0));
        for (lanes ends = read_flags(row, SLOT_TRUNCATED, at, 0); ends; ends &= ends - 1)
            mend_end(kind, row, ys, column + lowest_bit(ends));
    }
}

BSW_INLINE void any_block(instance kind, const bsw_tile *tile, const bsw_across *state, int64_t row,
                          int64_t column, block_flags flags, lanes has_next) {
    results block[BSW_BLOCK / LANES];
    BSW_UNROLL for (int lane = 0; lane < BSW_BLOCK; lane += LANES) {
        across_carry carry = carry_at(state, column + lane);
        block[lane / LANES] = across_step(kind, tile, (spot){row, column + lane, LANES},
                                          flags_from(flags, lane), has_next >> lane, &carry);
        keep_carry(kind, state, column + lane, carry);
    }
    write_block(kind, tile, row, column, block, false);
}

BSW_INLINE void any_word(instance kind, const bsw_tile *tile, const bsw_across *state, spot at) {
    uint64_t terminated = read_flag_word(tile, SLOT_TERMINATED, at, 0);
    uint64_t truncated = read_flag_word(tile, SLOT_TRUNCATED, at, 0);
    uint64_t live = read_flag_word(tile, SLOT_MASK, at, UINT64_MAX >> (BSW_WORD - at.count));
    uint64_t has_next = state->has_next[at.column >> 6];
    state->has_next[at.column >> 6] |= live;
    const bool is_plain = has_constant_discounts(tile) && !tile->data[SLOT_NEXT_VALUES];
    for (int64_t column = at.column; column < at.column + at.count; column += BSW_BLOCK) {
        if (!is_plain || truncated & WHOLE_BLOCK) {
            any_block(kind, tile, state, at.row, column,
                      (block_flags){(lanes)terminated, (lanes)truncated, (lanes)live},
                      (lanes)has_next);
        } else if ((terminated | ~live) & WHOLE_BLOCK) {
            any_block(plain_instance(kind, false), tile, state, at.row, column,
                      (block_flags){(lanes)terminated, 0, (lanes)live}, (lanes)has_next);
        } else {
            any_block(plain_instance(kind, false), tile, state, at.row, column,
                      (block_flags){.live = WHOLE_BLOCK}, (lanes)has_next);
        }
        terminated >>= BSW_BLOCK, truncated >>= BSW_BLOCK, live >>= BSW_BLOCK,
            has_next >>= BSW_BLOCK;
    }
}

BSW_INLINE void any_rows(instance kind, const bsw_tile *source, const bsw_across *source_state,
                         int64_t top, int64_t bottom, int64_t columns) {
    const bsw_tile tile = *source; /* copies, which no store can alias */
    const bsw_across state = *source_state;
    for (int64_t row = top; row >= bottom; row--) {
        for (int64_t column = 0; column < columns; column += BSW_WORD)
            any_word(kind, &tile, &state,
                     (spot){row, column, (int)smaller(BSW_WORD, columns - column)});
    }
}

/* Sparse rows keep only y in the state: reading values again is faster. This adds the rest. */
BSW_INLINE void restore_state(instance kind, const bsw_tile *tile, const bsw_across *state,
                              int64_t row, int64_t columns) {
    for (int64_t column = 0; column < columns; column += BSW_WORD)
        state->has_next[column >> 6] |=
            UINT64_MAX >> (BSW_WORD - smaller(BSW_WORD, columns - column));
    for (int64_t column = 0; column < columns && reads_values(kind, tile); column += LANES) {
        store_float64(state->value + column,
                      read_slot(kind, tile, SLOT_VALUES, (spot){row, column, LANES}), LANES);
    }
}

/* Sweeps sparse rows from `row` down, and returns the first that is not. */
BSW_INLINE int64_t sparse_rows(instance kind, const bsw_tile *source, const bsw_across *state,
                               int64_t row, int64_t columns) {
    const bsw_tile tile = *source; /* a copy, which no store can alias */
    double *ys = state->y;
    row_ends ends[2];
    const int64_t top = row;
    const bool needs_list = columns >= NARROWEST_LISTED && tile.data[SLOT_TRUNCATED];
    if (!needs_list && !tile.data[SLOT_MASK] && !tile.packed && has_constant_discounts(&tile)) {
        for (; row >= 0; row--) {
            const bsw_tile own = row_of(kind, &tile, row);
            unlisted_row(plain_instance(kind, true), &own, ys, columns);
        }
    }
    read_live(source, row + 1, columns, &ends[~row & 1]);
    bool goes_on = row >= 0 && list_ends(source, row, columns, &ends[~row & 1], &ends[row & 1]);
    for (; goes_on; row--) {
        goes_on = row > 0 && list_ends(source, row - 1, columns, &ends[row & 1], &ends[~row & 1]);
        if (tile.data[SLOT_MASK] && !goes_on) break;
        const bsw_tile own = row_of(kind, &tile, row);
        sparse_row(kind, &own, ys, columns, &ends[row & 1], &ends[~row & 1]);
    }
    if (row < top) restore_state(kind, &tile, state, row + 1, columns);
    return row;
}

#endif
