/* Loads and stores on a tile: the only code in a kernel that knows about memory. */
#ifndef BSW_CPU_TILE_H
#define BSW_CPU_TILE_H

#include "cpu/kernels.h"
#include "cpu/vector.h"
#include "formulas/formulas.h"

/* Constants that make an instance of a kernel. */
typedef struct {
    bsw_formula formula;
    bsw_type type;
    bool plain;            /* gamma and lam are constant */
    bool with_next_values; /* plain instances only; others look */
} instance;

/* Up to a vector of a tile's elements. */
typedef struct {
    int64_t row, column;
    int count;
} spot;

typedef struct {
    lanes terminated, truncated, live;
} block_flags;

BSW_INLINE instance plain_instance(instance general, bool with_next_values) {
    return (instance){general.formula, general.type, true, with_next_values};
}

BSW_INLINE bool has_constant_discounts(const bsw_tile *tile) {
    return !tile->data[SLOT_GAMMA] && !tile->data[SLOT_LAM];
}

/* A job has no values if next_values stand in for them. */
BSW_INLINE bool reads_values(instance kind, const bsw_tile *tile) {
    if (has_trait(kind.formula, OWN_VALUE)) return true;
    return has_trait(kind.formula, USES_VALUES) &&
           (kind.plain ? !kind.with_next_values : tile->data[SLOT_VALUES] != NULL);
}

BSW_INLINE int64_t index_of(const bsw_tile *tile, bsw_slot slot, spot at) {
    return at.row * tile->pitch[slot] + at.column;
}

BSW_INLINE void *element_at(const bsw_tile *tile, bsw_slot slot, bsw_type type, spot at) {
    return (char *)tile->data[slot] + index_of(tile, slot, at) * type_size(type);
}

BSW_INLINE void *row_at(const bsw_tile *tile, bsw_slot slot, bsw_type type, int64_t row) {
    return element_at(tile, slot, type, (spot){.row = row});
}

BSW_INLINE real read_slot(instance kind, const bsw_tile *tile, bsw_slot slot, spot at) {
    return load(kind.type, tile->data[slot], index_of(tile, slot, at), at.count);
}

BSW_INLINE real read_parameter(instance kind, const bsw_tile *tile, bsw_slot slot, spot at) {
    if (kind.plain || !tile->data[slot]) return splat(tile->number[slot]);
    return read_slot(kind, tile, slot, at);
}

BSW_INLINE lanes read_flags(const bsw_tile *tile, bsw_slot slot, spot at, lanes absent) {
    const uint8_t *flags = tile->data[slot];
    return flags ? load_flags(flags + index_of(tile, slot, at), at.count) : absent;
}

/* `at` may cover up to BSW_BLOCK elements. */
BSW_INLINE block_flags read_block_flags(const bsw_tile *tile, spot at) {
    return (block_flags){read_flags(tile, SLOT_TERMINATED, at, 0),
                         read_flags(tile, SLOT_TRUNCATED, at, 0),
                         read_flags(tile, SLOT_MASK, at, first_lanes(at.count))};
}

/* Whether any of 8 or 16 flags is set. Integer loads settle a branch sooner than vector ones. */
BSW_INLINE uint64_t any_flag(const bsw_tile *tile, bsw_slot slot, spot at) {
    uint64_t words[2] = {0, 0};
    if (!tile->data[slot]) return 0;
    memcpy(words, (const uint8_t *)tile->data[slot] + index_of(tile, slot, at), (size_t)at.count);
    return words[0] | words[1];
}

BSW_INLINE bool any_end(const bsw_tile *tile, spot at) {
    return any_flag(tile, SLOT_TERMINATED, at) | any_flag(tile, SLOT_TRUNCATED, at);
}

BSW_INLINE bool is_flagged(const bsw_tile *tile, spot at) {
    const lanes all = first_lanes(at.count);
    return any_end(tile, at) || read_flags(tile, SLOT_MASK, at, all) != all;
}

BSW_INLINE block_flags flags_from(block_flags flags, int lane) {
    return (block_flags){flags.terminated >> lane, flags.truncated >> lane, flags.live >> lane};
}

/* Whether a plain instance reads or writes all of a slot. */
BSW_INLINE bool is_streamed(instance kind, const bsw_tile *tile, int slot) {
    switch (slot) {
    case SLOT_VALUES: return reads_values(kind, tile);
    case SLOT_Q_VALUES: return has_trait(kind.formula, USES_Q_VALUES);
    case SLOT_NEXT_VALUES: return kind.with_next_values;
    case SLOT_OUT_2: return has_trait(kind.formula, TWO_RESULTS);
    default: return slot == SLOT_REWARDS || slot == SLOT_OUT;
    }
}

/* All but value_after and goes_on, which finish_step adds. */
BSW_INLINE step read_step(instance kind, const bsw_tile *tile, spot at) {
    step s = {.reward = read_slot(kind, tile, SLOT_REWARDS, at),
              .gamma = read_parameter(kind, tile, SLOT_GAMMA, at),
              .lam = read_parameter(kind, tile, SLOT_LAM, at)};
    if (reads_values(kind, tile)) s.value = read_slot(kind, tile, SLOT_VALUES, at);
    if (has_trait(kind.formula, USES_Q_VALUES))
        s.q_value = read_slot(kind, tile, SLOT_Q_VALUES, at);
    if (has_trait(kind.formula, USES_RATIOS)) {
        s.ratio = load(BSW_FLOAT64, tile->data[SLOT_LOG_RATIOS],
                       index_of(tile, SLOT_LOG_RATIOS, at), at.count);
        s.rho_max = splat(tile->limits.rho_max);
        s.c_max = splat(tile->limits.c_max);
        s.pg_rho_max = splat(tile->limits.pg_rho_max);
    }
    return s;
}

/* `following` is values[t+], or the bootstrap where there is no t+. */
BSW_INLINE void finish_step(instance kind, const bsw_tile *tile, spot at, step *s, step_flags flags,
                            real following) {
    if (kind.plain ? kind.with_next_values : tile->data[SLOT_NEXT_VALUES] != NULL) {
        following = read_slot(kind, tile, SLOT_NEXT_VALUES, at);
    }
    real truncated_value = following;
    if (!(BSW_KNOWN(flags.truncated) && !flags.truncated) && tile->has_truncated_values) {
        kind.plain = false;
        truncated_value = read_parameter(kind, tile, SLOT_TRUNCATED_VALUES, at);
    }
    settle_ending(s, flags, following, truncated_value);
}

BSW_INLINE results masked_results(lanes live, results r) {
    return (results){choose(live, r.first, splat(0)), choose(live, r.second, splat(0))};
}

BSW_INLINE void write_results(instance kind, const bsw_tile *tile, spot at, results r) {
    store(kind.type, tile->data[SLOT_OUT], index_of(tile, SLOT_OUT, at), r.first, at.count);
    if (!has_trait(kind.formula, TWO_RESULTS)) return;
    store(kind.type, tile->data[SLOT_OUT_2], index_of(tile, SLOT_OUT_2, at), r.second, at.count);
}

/* One array after the other, in the direction of the sweep, so that stores to a cache line merge.
 */
BSW_INLINE void write_block(instance kind, const bsw_tile *tile, int64_t row, int64_t column,
                            const results *block, bool downwards) {
    BSW_UNROLL for (int slot = SLOT_OUT; slot <= SLOT_OUT_2; slot++) {
        if (!is_streamed(kind, tile, slot)) continue;
        BSW_UNROLL for (int done = 0; done < BSW_BLOCK; done += LANES) {
            const int lane = downwards ? BSW_BLOCK - LANES - done : done;
            const results r = block[lane / LANES];
            store(kind.type, tile->data[slot],
                  index_of(tile, slot, (spot){row, column + lane, LANES}),
                  slot == SLOT_OUT ? r.first : r.second, LANES);
        }
    }
}

#endif
