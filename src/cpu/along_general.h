/* The sweep along time for any block: masks, and weights that change from step to step. */
#ifndef BSW_CPU_ALONG_GENERAL_H
#define BSW_CPU_ALONG_GENERAL_H

#include "cpu/along_state.h"

#include <math.h>

/* A product of BSW_BLOCK weights between these sizes neither overflows nor underflows. */
#define SMALLEST_WEIGHT 0x1p-60
#define LARGEST_WEIGHT 0x1p60

BSW_INLINE lanes extreme_weights(real weight) {
    const real size = absolute(weight);
    return less(splat(LARGEST_WEIGHT), size) |
           (less(splat(0), size) & less(size, splat(SMALLEST_WEIGHT)));
}

/* Scans one vector of terms, of which the lanes in `stops` take nothing from later ones. */
BSW_INLINE real scan_vector(terms own, lanes stops, bool may_be_extreme, along_carry *carry) {
    terms joined = own; /* each lane with all that follow it in the vector */
    lanes cut = stops;
    const lanes own_extreme = may_be_extreme ? extreme_weights(own.weight) & ~stops : 0;
    BSW_UNROLL for (int level = 0; level < LEVELS; level++) {
        const lanes open = lower_halves(level) & ~cut;
        joined.add = apply_terms(joined, open, partners(joined.add, level));
        joined.weight = choose(open, joined.weight * partners(joined.weight, level), joined.weight);
        cut |= partner_bits(cut, level);
    }
    real y = apply_terms(joined, ~cut, carry->y);
    const terms whole = {splat_first(joined.add), splat_first(joined.weight)};
    const real y_above = carry->y;
    carry->y = apply_terms(whole, (cut & 1) - 1, carry->y);
    carry->sum = mul_add(whole.weight, carry->sum, whole.add);
    carry->weight = carry->weight * whole.weight;
    carry->stopped |= cut;

    if (BSW_RARELY(own_extreme)) {
        /* Products of these weights may be out of range where the results are not, so the lanes
         * that depend on one go step by step. Other episodes keep their bits. */
        lanes redo = own_extreme;
        for (int pass = 0; pass < LANES; pass++) {
            y = choose(redo, apply_terms(own, ~stops, shift_down(y, y_above, 1)), y);
            redo |= redo >> 1 & ~stops;
        }
        carry->y = splat_first(y);
        carry->weight = splat(NAN);
    }
    return y;
}

/* What lies after each lane of a vector: values[t+] or the bootstrap, and whether t+ exists.
 * `last` marks the steps that end a sequence. */
typedef struct {
    real value;
    lanes has_next;
} successors;

BSW_INLINE successors find_successors(real value, lanes live, lanes last, real bootstrap,
                                      along_carry *carry) {
    const lanes top_lane = 1U << (LANES - 1);
    successors next = {choose(last, bootstrap, shift_down(value, carry->value, 1)),
                       (live >> 1 | (carry->has_next & 1) * top_lane) & ~last};
    if (!BSW_KNOWN(live)) {
        lanes found = live >> 1 | top_lane | last;
        BSW_UNROLL for (int level = 0; level < LEVELS; level++) {
            const lanes looking = lower_halves(level) & ~found;
            next.value = choose(looking, partners(next.value, level), next.value);
            next.has_next |= looking & partner_bits(next.has_next, level);
            found |= partner_bits(found, level);
        }
    }
    carry->value = choose(live, value, next.value);
    carry->has_next = live | next.has_next;
    return next;
}

/* A masked step is the identity: it passes y and the next value on to the step before. */
BSW_INLINE void general_vector(instance kind, const bsw_tile *tile, spot at, block_flags flags,
                               lanes last, real bootstrap, bool may_be_extreme,
                               along_carry *carry) {
    step s = read_step(kind, tile, at);
    const successors next = find_successors(s.value, flags.live, last, bootstrap, carry);
    finish_step(kind, tile, at, &s, (step_flags){flags.terminated, flags.truncated, next.has_next},
                next.value);
    const terms if_live = terms_of(kind.formula, &s);
    const terms own = {choose(flags.live, if_live.add, splat(0)),
                       choose(flags.live, if_live.weight, splat(1))};
    const real y_above = carry->y;
    const real y = has_trait(kind.formula, LOCAL)
                       ? own.add
                       : scan_vector(own, (flags.live & ~s.goes_on) | last, may_be_extreme, carry);
    if (!tile->data[SLOT_OUT]) return;
    const real y_next = choose(s.goes_on, shift_down(y, y_above, 1), splat(0));
    write_results(kind, tile, at,
                  masked_results(flags.live, results_of(kind.formula, &s, y, y_next)));
}

BSW_INLINE void general_block(instance kind, const bsw_tile *tile, spot block, block_flags flags,
                              const block_ends *ends, bool may_be_extreme, along_carry *carry) {
    for (int lane = (block.count - 1) / LANES * LANES; lane >= 0; lane -= LANES) {
        const spot at = {0, block.column + lane,
                         BSW_KNOWN(block.count) ? LANES : (int)smaller(LANES, block.count - lane)};
        const block_flags own = {flags.terminated >> lane, flags.truncated >> lane,
                                 BSW_KNOWN(flags.live) ? ALL_LANES
                                                       : flags.live >> lane & ALL_LANES};
        general_vector(kind, tile, at, own, ends->last >> lane & ALL_LANES,
                       bootstraps_at(ends, lane), may_be_extreme, carry);
    }
}

/* Passes whole blocks down from `top` while all their steps are masked, and returns where it
 * stopped. */
BSW_INLINE int64_t masked_blocks(instance kind, const bsw_tile *tile, int64_t top, int64_t bottom) {
    const uint8_t *mask = tile->data[SLOT_MASK];
    const results zeros[BSW_BLOCK / LANES] = {0};
    for (; top - BSW_BLOCK >= bottom && !sixteen_flags(mask + top - BSW_BLOCK); top -= BSW_BLOCK) {
        prefetch_below(kind, tile, top,
                       mask[larger(top - PREFETCH_BYTES / type_size(kind.type), 0)]);
        if (tile->data[SLOT_OUT]) write_block(kind, tile, 0, top - BSW_BLOCK, zeros, true);
    }
    return top;
}

#endif
