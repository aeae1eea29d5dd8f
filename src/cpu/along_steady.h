/* The sweep along time for weights whose products stay in range, and no masked steps. With a
 * constant weight w and four lanes:
 *
 *   y[t] = (a[t] + w a[t+1]) + w^2 (a[t+2] + w a[t+3]) + w^4 y[t+4]
 *
 * Each level doubles the window that a lane has summed, so only the last term waits for the vector
 * before. That measured 1.7 times as fast as scanning each vector by itself. */
#ifndef BSW_CPU_ALONG_STEADY_H
#define BSW_CPU_ALONG_STEADY_H

#include "cpu/along_state.h"

typedef struct {
    real power[LEVELS + 1]; /* w to the 1, 2, 4 ... LANES; if it varies, the weights of `above` */
    real above[LEVELS + 1]; /* each level's windows in the vector above */
    real y, sum, to_y;      /* of the vector above, and what they count for in this one */
    real value;
    real weight, block_weight;
    lanes stops_above; /* those that the windows of this block reach */
} steady_scan;

BSW_INLINE real constant_weight(instance kind, const bsw_tile *tile) {
    const step s = {.gamma = splat(tile->number[SLOT_GAMMA]), .lam = splat(tile->number[SLOT_LAM])};
    return terms_of(kind.formula, &s).weight;
}

/* The first vector has empty windows above it, and takes the carry in every lane instead. */
BSW_INLINE steady_scan start_steady(real weight, const bsw_along *state) {
    steady_scan scan = {.y = splat(state->y),
                        .sum = splat(state->sum),
                        .to_y = weight,
                        .value = splat(state->value),
                        .weight = splat(state->weight)};
    BSW_UNROLL for (int level = 0; level < LEVELS; level++) {
        scan.power[level] = weight;
        scan.above[level] = splat(0);
        scan.to_y = choose(lower_halves(level), scan.to_y * weight, scan.to_y);
        weight = weight * weight;
    }
    scan.power[LEVELS] = weight;
    for (int steps = LANES; steps < BSW_BLOCK; steps *= 2)
        weight = weight * weight;
    scan.block_weight = weight;
    return scan;
}

/* `open` has, for each level, the lanes from `lane` on whose windows hold no stop. */
BSW_INLINE real scan_windows(instance kind, terms window, const lanes *open, int lane, bool summing,
                             steady_scan *scan) {
    const bool varies = !has_trait(kind.formula, STEADY_WEIGHT);
    BSW_UNROLL for (int level = 0; level < LEVELS; level++) {
        const real next = shift_down(window.add, scan->above[level], 1 << level);
        scan->above[level] = window.add;
        if (!varies) window.weight = scan->power[level];
        window.add = apply_terms(window, open[level] >> lane, next);
        if (!varies) continue;
        const real next_weight = shift_down(window.weight, scan->power[level], 1 << level);
        scan->power[level] = window.weight;
        window.weight = window.weight * next_weight;
    }
    if (!varies) window.weight = scan->to_y;
    scan->to_y = scan->power[LEVELS];
    if (summing) scan->sum = mul_add(window.weight, scan->sum, window.add);
    if (summing && varies) scan->weight = scan->weight * window.weight;
    return apply_terms(window, open[LEVELS] >> lane, scan->y);
}

/* One block, in which a step goes on unless it is flagged or `ends` its sequence. */
BSW_INLINE void steady_block(instance kind, const bsw_tile *tile, int64_t column, block_flags flags,
                             const block_ends *ends, lanes stops, bool summing, steady_scan *scan) {
    lanes open[LEVELS + 1] = {~stops}; /* no stop in a lane's window, at each level */
    BSW_UNROLL for (int level = 0; level < LEVELS; level++) {
        open[level + 1] = open[level] & (open[level] >> (1 << level));
    }
    results block[BSW_BLOCK / LANES];
    BSW_UNROLL for (int lane = BSW_BLOCK - LANES; lane >= 0; lane -= LANES) {
        const spot at = {0, column + lane, LANES};
        step s = read_step(kind, tile, at);
        /* Loading again is cheaper than shuffling, but may not leave the block. */
        real following = lane + LANES == BSW_BLOCK || !reads_values(kind, tile)
                             ? shift_down(s.value, scan->value, 1)
                             : read_slot(kind, tile, SLOT_VALUES, (spot){0, at.column + 1, LANES});
        const lanes last = ends ? ends->last >> lane : 0;
        if (ends) following = choose(last, bootstraps_at(ends, lane), following);
        finish_step(kind, tile, at, &s,
                    (step_flags){flags.terminated >> lane, flags.truncated >> lane, ~last},
                    following);
        scan->value = s.value;

        const terms own = terms_of(kind.formula, &s);
        const real y_above = scan->y;
        scan->y = has_trait(kind.formula, LOCAL)
                      ? own.add
                      : scan_windows(kind, own, open, lane, summing, scan);
        block[lane / LANES] =
            results_of(kind.formula, &s, scan->y,
                       choose(s.goes_on, shift_down(scan->y, y_above, 1), splat(0)));
    }
    if (summing && has_trait(kind.formula, STEADY_WEIGHT))
        scan->weight = scan->weight * scan->block_weight;
    if (tile->data[SLOT_OUT]) write_block(kind, tile, 0, column, block, true);
}

/* `summing` keeps the sum and weight of bsw_along, which nobody needs after a stop. */
BSW_INLINE int64_t unflagged_blocks(instance kind, const bsw_tile *tile, int64_t top,
                                    int64_t bottom, bool summing, steady_scan *scan) {
    for (; top - BSW_BLOCK >= bottom; top -= BSW_BLOCK) {
        if (is_flagged(tile, (spot){0, top - BSW_BLOCK, BSW_BLOCK})) break;
        prefetch_below(kind, tile, top, true);
        steady_block(kind, tile, top - BSW_BLOCK, (block_flags){0}, NULL, 0, summing, scan);
    }
    return top;
}

/* Sweeps whole blocks down from `top` until one has a masked step, and returns where it stopped. */
BSW_INLINE int64_t steady_blocks(instance kind, const bsw_tile *source, int64_t origin, int64_t top,
                                 bsw_along *state) {
    const bsw_tile tile = *source; /* a copy, which no store can alias */
    steady_scan scan = start_steady(
        has_trait(kind.formula, STEADY_WEIGHT) ? constant_weight(kind, &tile) : splat(1), state);
    while (top > 0) {
        const int64_t bottom = scan.stops_above ? top : larger(state->ends.end - origin, 0);
        top = state->stopped || has_trait(kind.formula, LOCAL)
                  ? unflagged_blocks(kind, &tile, top, bottom, false, &scan)
                  : unflagged_blocks(kind, &tile, top, bottom, true, &scan);
        if (top == 0) break;
        const block_flags flags = read_block_flags(&tile, (spot){0, top - BSW_BLOCK, BSW_BLOCK});
        if (flags.live != first_lanes(BSW_BLOCK)) break;
        prefetch_below(kind, &tile, top, true);
        top -= BSW_BLOCK;
        block_ends ends;
        find_block_ends(&state->ends, origin + top, &ends);
        const lanes stops = flags.terminated | flags.truncated | ends.last;
        steady_block(kind, &tile, top, flags, &ends, stops | scan.stops_above << BSW_BLOCK, false,
                     &scan);
        scan.stops_above = stops & first_lanes(LANES - 1);
        state->stopped = true;
    }
    state->y = first_lane(scan.y);
    state->sum = first_lane(scan.sum);
    state->weight = first_lane(scan.weight);
    state->value = first_lane(scan.value);
    state->has_next = true;
    return top;
}

#endif
