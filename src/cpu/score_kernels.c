#include "cpu/score_kernels.h"

#include "cpu/entry_view.h"
#include "cpu/lanes.h"

/* In entries. Reading none of a masked block would otherwise break the CPU's own prefetching. */
enum { AHEAD = 512 };

/* Written for the compiler to vectorise, as it needs no float64. */
BSW_INLINE void copy_view(view tile, void *restrict out) {
    for (int64_t at = 0; at < tile.count; at++) {
        const bool kept = !tile.mask || tile.mask[at];
        if (tile.type == BSW_FLOAT32) {
            const uint32_t keep = -(uint32_t)kept;
            uint32_t bits;
            memcpy(&bits, (const float *)tile.x + at, sizeof bits);
            ((float *)out)[at] = float_from_bits(bits & keep);
        } else {
            uint64_t bits;
            memcpy(&bits, (const double *)tile.x + at, sizeof bits);
            bits &= -(uint64_t)kept;
            memcpy((double *)out + at, &bits, sizeof bits);
        }
    }
}

static void copy(const bsw_entry_tile *tile) { FOR_VIEW(copy_view, tile, tile->out); }

BSW_INLINE real distances(view tile, int64_t at, int count, lanes kept, real origin) {
    const real distance = load(tile.type, tile.x, at, count) - origin;
    return tile.mask || count < LANES ? choose(kept, distance, splat(0)) : distance;
}

/* A block is summed apart first, so that it waits for the one before only once. */
BSW_INLINE void add_block(view tile, int64_t at, lanes kept, real origin, real *sum,
                          real *squares) {
    real block_sum = distances(tile, at, LANES, kept, origin);
    real block_squares = block_sum * block_sum;
    BSW_UNROLL for (int lane = LANES; lane < FLAG_BLOCK; lane += LANES) add_distance(
        distances(tile, at + lane, LANES, kept >> lane, origin), &block_sum, &block_squares);
    *sum = *sum + block_sum;
    *squares = *squares + block_squares;
}

BSW_INLINE int64_t first_kept(view tile, int64_t at, int64_t end) {
    for (; tile.mask && at < end; at += FLAG_BLOCK) {
        const lanes kept = flags_at(tile.mask, at, (int)smaller(end - at, FLAG_BLOCK), tile.count);
        if (kept) return at + lowest_bit(kept);
    }
    return at;
}

BSW_INLINE sums sum_range(view tile, int64_t at, int64_t length) {
    const int64_t end = at + length;
    const int64_t first = first_kept(tile, at, end);
    if (first >= end) return (sums){0};
    const real origin = splat(read_element(tile.type, tile.x, first));
    real sum = splat(0);
    real squares = splat(0);
    int64_t count = 0;
    for (int64_t blocks = length / FLAG_BLOCK; blocks > 0; blocks--, at += FLAG_BLOCK) {
        const lanes kept = flags_at(tile.mask, at, FLAG_BLOCK, tile.count);
        prefetch(tile.x, (at + AHEAD) * type_size(tile.type));
        if (kept == WHOLE_BLOCK) {
            count += FLAG_BLOCK;
            add_block(tile, at, WHOLE_BLOCK, origin, &sum, &squares);
        } else if (kept) {
            count += count_bits(kept);
            add_block(tile, at, kept, origin, &sum, &squares);
        }
    }
    int few = (int)(length & (FLAG_BLOCK - 1));
    lanes kept = flags_at(tile.mask, at, few, tile.count);
    count += tile.mask ? count_bits(kept) : few;
    for (; few >= LANES; few -= LANES, at += LANES, kept >>= LANES)
        add_distance(distances(tile, at, LANES, kept, origin), &sum, &squares);
    if (few) add_distance(distances(tile, at, few, kept, origin), &sum, &squares);
    return (sums){(double)count, first_lane(origin), sum_of_lanes(sum), sum_of_lanes(squares)};
}

static moments measure(const bsw_entry_tile *tile) {
    return moments_of(FOR_VIEW(sum_range, tile, 0, tile->count));
}

BSW_INLINE void write_vector(view tile, int64_t at, int count, lanes kept, standard by) {
    const real result = standardized(load(tile.type, tile.x, at, count), by);
    store(tile.type, tile.out, at, tile.mask ? choose(kept, result, splat(0)) : result, count);
}

typedef struct {
    real vector[FLAG_BLOCK / LANES];
} block;

BSW_INLINE block results_where(view tile, int64_t at, lanes kept, standard by) {
    block results;
    BSW_UNROLL for (int lane = 0; lane < FLAG_BLOCK; lane += LANES) {
        const real result = scaled_distance(load(tile.type, tile.x, at + lane, LANES),
                                            splat(by.origin), splat(by.offset), splat(by.factor));
        results.vector[lane / LANES] = choose(kept >> lane, result, splat(0));
    }
    return results;
}

BSW_INLINE block results_at(view tile, int64_t at, lanes wanted, standard by) {
    const lanes kept = flags_at(tile.mask, at, FLAG_BLOCK, tile.count) & wanted;
    prefetch(tile.x, (at + AHEAD) * type_size(tile.type));
    prefetch(tile.out, (at + AHEAD) * type_size(tile.type));
    if (kept == WHOLE_BLOCK) return results_where(tile, at, WHOLE_BLOCK, by);
    return kept == 0 ? results_where(tile, at, 0, by) : results_where(tile, at, kept, by);
}

BSW_INLINE void store_block(view tile, int64_t at, block results) {
    BSW_UNROLL for (int lane = 0; lane < FLAG_BLOCK; lane += LANES)
        store(tile.type, tile.out, at + lane, results.vector[lane / LANES], LANES);
}

/* Each block is read before the one before it is stored. malloc often puts `out` a few bytes more
 * than a multiple of 4 kB after `x`, and every load would then wait for the last store. */
BSW_INLINE void write_range(view tile, int64_t at, int64_t length, standard by) {
    if (length >= FLAG_BLOCK) {
        const lanes wanted = by.factor == 0 ? 0 : WHOLE_BLOCK;
        block results = results_at(tile, at, wanted, by);
        for (int64_t blocks = length / FLAG_BLOCK; blocks > 1; blocks--, at += FLAG_BLOCK) {
            const block next = results_at(tile, at + FLAG_BLOCK, wanted, by);
            store_block(tile, at, results);
            results = next;
        }
        store_block(tile, at, results);
        at += FLAG_BLOCK;
    }
    int few = (int)(length & (FLAG_BLOCK - 1));
    lanes kept = flags_at(tile.mask, at, few, tile.count);
    for (; few >= LANES; few -= LANES, at += LANES, kept >>= LANES)
        write_vector(tile, at, LANES, kept, by);
    if (few) write_vector(tile, at, few, kept, by);
}

static void standardize(const bsw_entry_tile *tile, standard by) {
    FOR_VIEW(write_range, tile, 0, tile->count, by);
}

/* In three loops over several groups, so that their divisions and roots overlap. */
BSW_INLINE void write_groups(view tile, int64_t size, bsw_scaling how, double batch_std) {
    enum { TOGETHER = 32 };
    sums total[TOGETHER];
    standard by[TOGETHER];
    for (int64_t at = 0, left = tile.count / size; left > 0; left -= TOGETHER) {
        const int64_t groups = smaller(left, TOGETHER);
        for (int64_t group = 0; group < groups; group++)
            total[group] = sum_range(tile, at + group * size, size);
        for (int64_t group = 0; group < groups; group++)
            by[group] = standard_of(moments_of(total[group]), how, batch_std);
        for (int64_t group = 0; group < groups; group++, at += size)
            write_range(tile, at, size, by[group]);
    }
}

static void standardize_groups(const bsw_entry_tile *tile, const bsw_group_job *job,
                               double batch_std) {
    FOR_VIEW(write_groups, tile, job->size, job->scaling, batch_std);
}

const bsw_score_table BSW_ISA_TABLE(bsw_score_kernels) = {copy, measure, standardize,
                                                          standardize_groups};
