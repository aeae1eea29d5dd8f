#include "cpu/group_kernels.h"

#include "cpu/lanes.h"
#include "walks/weighing.h"

/* A block's rows are all found before any is written: a CPU that may not speculate past stores
 * would otherwise wait for each id in turn. */
enum { BLOCK = LANES > 4 ? LANES : 4 };

typedef enum { SET_ORIGINS, SUM, WEIGH_FROM_ZERO, WEIGH, WRITE } pass;

static uint64_t differing_bits(const int64_t *ids, int64_t count, uint64_t from) {
    uint64_t differing = 0;
    BSW_UNROLL for (int64_t at = 0; at < count; at++) differing |= (uint64_t)ids[at] ^ from;
    return differing;
}

/* Counts a member and adds to both sums, as one load and one store of the whole row. */
BSW_INLINE void add_to_row(bsw_group_row *row, double first, double second) {
    typedef double whole_row __attribute__((vector_size(sizeof *row), may_alias));
    *(whole_row *)row += (whole_row){1, 0, first, second};
}

BSW_INLINE real standardized_by_rows(real scores, bsw_group_row *const *rows, int count) {
    const double *records[LANES];
    real origin, offset, factors;
    BSW_UNROLL for (int lane = 0; lane < LANES; lane++) {
        records[lane] = (const double *)rows[lane < count ? lane : 0];
    }
    load_records(records, &origin, &offset, &factors);
    const real result = scaled_distance(scores, origin, offset, factors);
    const lanes zeroed = less(factors, splat(DBL_TRUE_MIN));
    return BSW_RARELY(zeroed) ? choose(zeroed, splat(0), result) : result;
}

/* A tile's pointers, where stores cannot be thought to change them. */
typedef struct {
    const void *x;
    const uint8_t *mask;
    void *out;
    bsw_type type;
    const int64_t *keys;
    bsw_group_row *rows;
    uint64_t bits;
    const void *weights;
    bsw_type weight_type;
} view;

/* What each score adds to the two sums of its row. For SET_ORIGINS, the first is the score. */
typedef struct {
    double first[BLOCK], second[BLOCK];
} addends;

BSW_INLINE void read_block(pass what, view tile, int64_t first, int count,
                           bsw_group_row *const *rows, addends *block) {
    if (what == WEIGH_FROM_ZERO || what == WEIGH) {
        BSW_UNROLL for (int at = 0; at < count; at += LANES) {
            const int few = (int)smaller(count, LANES);
            double origin[LANES];
            BSW_UNROLL for (int lane = 0; lane < LANES; lane++) {
                origin[lane] = what == WEIGH && lane < few ? rows[at + lane]->total.origin : 0;
            }
            const real weights = load(tile.weight_type, tile.weights, first + at, few);
            real distances = load(tile.type, tile.x, first + at, few);
            if (what == WEIGH) distances = distances - load_float64(origin, LANES);
            store_float64(block->first + at, weighted(weights, distances), LANES);
            store_float64(block->second + at, weights, LANES);
        }
        return;
    }
    BSW_UNROLL for (int at = 0; at < count; at++) {
        block->first[at] = read_element(tile.type, tile.x, first + at);
        if (what == SUM) block->first[at] -= rows[at]->total.origin;
        block->second[at] = block->first[at] * block->first[at];
    }
}

BSW_INLINE void pass_block(pass what, view tile, int64_t first, int count) {
    bsw_group_row *rows[BLOCK] = {0};
    BSW_UNROLL for (int at = 0; at < count; at++) {
        rows[at] = tile.rows + ((uint64_t)tile.keys[first + at] & tile.bits);
    }
    const lanes kept = tile.mask ? load_flags(tile.mask + first, count) : first_lanes(BLOCK);
    if (what == WRITE) {
        BSW_UNROLL for (int at = 0; at < count; at += LANES) {
            const int few = (int)smaller(count, LANES);
            const real scores = load(tile.type, tile.x, first + at, few);
            const real result = standardized_by_rows(scores, rows + at, few);
            store(tile.type, tile.out, first + at, choose(kept >> at, result, splat(0)), few);
        }
        return;
    }
    addends block = {0};
    read_block(what, tile, first, count, rows, &block);
    BSW_UNROLL for (int at = 0; at < count; at++) {
        if (!(kept >> at & 1)) continue;
        if (what == SET_ORIGINS) rows[at]->total.origin = block.first[at];
        if (what != SET_ORIGINS) add_to_row(rows[at], block.first[at], block.second[at]);
    }
}

BSW_INLINE void pass_view(pass what, view tile, int64_t count) {
    int64_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK)
        pass_block(what, tile, at, BLOCK);
    for (; at < count; at++)
        pass_block(what, tile, at, 1);
}

BSW_INLINE void pass_type(pass what, const bsw_entry_tile *tile, const bsw_membership *members,
                          bsw_type type) {
    view own = {tile->x,
                NULL,
                tile->out,
                type,
                members->keys,
                members->rows,
                members->bits,
                members->weights,
                members->weight_type};
    if (tile->mask) {
        own.mask = tile->mask;
        pass_view(what, own, tile->count);
    } else {
        pass_view(what, own, tile->count);
    }
}

BSW_INLINE void pass_tile(pass what, const bsw_entry_tile *tile, const bsw_membership *members) {
    tile->type == BSW_FLOAT32 ? pass_type(what, tile, members, BSW_FLOAT32)
                              : pass_type(what, tile, members, BSW_FLOAT64);
}

static void set_origins(const bsw_entry_tile *tile, const bsw_membership *members) {
    pass_tile(SET_ORIGINS, tile, members);
}

static void sum_scores(const bsw_entry_tile *tile, const bsw_membership *members) {
    pass_tile(SUM, tile, members);
}

static void weigh_scores(const bsw_entry_tile *tile, const bsw_membership *members) {
    tile->type == BSW_FLOAT32 ? pass_type(WEIGH_FROM_ZERO, tile, members, BSW_FLOAT32)
                              : pass_type(WEIGH, tile, members, BSW_FLOAT64);
}

static void write_scores(const bsw_entry_tile *tile, const bsw_membership *members) {
    pass_tile(WRITE, tile, members);
}

/* Through arrays of each member, so that the compiler vectorises the divisions and roots. */
static void settle(bsw_group_row *rows, int64_t count, bsw_scaling how, double batch_std) {
    enum { TOGETHER = 64 };
    double size[TOGETHER], sum[TOGETHER], squares[TOGETHER], offset[TOGETHER], factor[TOGETHER];
    for (; count > 0; count -= TOGETHER, rows += TOGETHER) {
        const int64_t few = smaller(count, TOGETHER);
        for (int64_t at = 0; at < few; at++) {
            size[at] = rows[at].total.count;
            sum[at] = rows[at].total.sum;
            squares[at] = rows[at].total.squares;
        }
        for (int64_t at = 0; at < few; at++) {
            const moments group = moments_of((sums){size[at], 0, sum[at], squares[at]});
            const standard by = standard_of(group, how, batch_std);
            offset[at] = by.offset;
            factor[at] = by.factor;
        }
        for (int64_t at = 0; at < few; at++)
            rows[at].by = (standard){rows[at].total.origin, offset[at], factor[at]};
    }
}

const bsw_group_table BSW_ISA_TABLE(bsw_group_kernels) = {differing_bits, set_origins,  sum_scores,
                                                          write_scores,   weigh_scores, settle};
