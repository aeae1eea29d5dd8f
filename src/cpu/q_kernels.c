/* A vector holds neighbouring actions of one state or, where float32 values are only compared, one
 * action of several states. The vector code only has to notice a NaN: such
 * a state is then done again by the formula, an action at a time. */
#include "cpu/q_kernels.h"

#include "cpu/lanes.h"
#include "cpu/quads.h"
#include "walks/actions.h"

#include <math.h>

BSW_NOINLINE void value_exactly(const bsw_action_tile *tile, int64_t state, bsw_next_states *next) {
    choice best = no_choice();
    for (int64_t action = 0, at = state * tile->actions; action < tile->actions; action++, at++) {
        if (tile->legal && !tile->legal[at]) continue;
        const double q = read_element(tile->type, tile->q, at);
        const double guide = tile->guide ? read_element(tile->type, tile->guide, at) : 0;
        best = join_choices(tile->rule, best, choice_of(tile->rule, action, q, guide));
    }
    next->rank[state] = best.rank;
    next->value[state] = chosen_value(tile->rule, best);
}

/* `total` sums policy * Q, or else the ranks' sizes, which gives NaN only if one of them is. */
typedef struct {
    real best, total;
} tally;

BSW_INLINE const void *ranks_of(bsw_action_tile tile) {
    return tile.rule == RULE_SELECT ? tile.guide : tile.q;
}

BSW_INLINE tally tally_of(bsw_action_tile tile, int64_t at, int count, lanes legal) {
    if (tile.rule == RULE_AVERAGE) {
        const real share =
            load(tile.type, tile.guide, at, count) * load(tile.type, tile.q, at, count);
        return (tally){splat(0), tile.legal ? choose(legal, share, splat(0)) : share};
    }
    const real rank = choose(legal, load(tile.type, ranks_of(tile), at, count), splat(-INFINITY));
    return (tally){rank, absolute(rank)};
}

BSW_INLINE tally join_tallies(tally a, tally b) {
    return (tally){at_least(a.best, b.best), a.total + b.total};
}

BSW_INLINE tally tally_block(bsw_action_tile tile, int64_t at, lanes legal) {
    tally block = tally_of(tile, at, LANES, legal);
    BSW_UNROLL for (int lane = LANES; lane < FLAG_BLOCK; lane += LANES) block =
        join_tallies(block, tally_of(tile, at + lane, LANES, legal >> lane));
    return block;
}

/* Fewer than FLAG_BLOCK actions, and at least one. */
BSW_INLINE tally tally_few(bsw_action_tile tile, int64_t at, int count, lanes legal) {
    if (count < LANES) return tally_of(tile, at, count, legal);
    tally few = tally_of(tile, at, LANES, tile.legal ? legal : ALL_LANES);
    int lane = LANES;
    for (; lane + LANES <= count; lane += LANES) {
        few = join_tallies(
            few, tally_of(tile, at + lane, LANES, tile.legal ? legal >> lane : ALL_LANES));
    }
    if (lane == count) return few;
    return join_tallies(few, tally_of(tile, at + lane, count - lane, legal >> lane));
}

/* A bit for each of up to 2 * FLAG_BLOCK actions that is legal and as good as `best`. */
BSW_INLINE lanes best_among(bsw_action_tile tile, int64_t at, int count, real best) {
    lanes worse = 0;
    int lane = 0;
    for (; lane + LANES <= count; lane += LANES)
        worse |= less(load(tile.type, tile.guide, at + lane, LANES), best) << lane;
    if (lane < count)
        worse |= less(load(tile.type, tile.guide, at + lane, count - lane), best) << lane;
    const int64_t end = tile.states * tile.actions;
    lanes legal = flags_at(tile.legal, at, (int)smaller(count, FLAG_BLOCK), end);
    if (count > FLAG_BLOCK)
        legal |= flags_at(tile.legal, at + FLAG_BLOCK, count - FLAG_BLOCK, end) << FLAG_BLOCK;
    return legal & ~worse;
}

/* Some legal action from `at` on has the rank `best`. If that has just changed, the last serves. */
BSW_INLINE int64_t find_best(bsw_action_tile tile, int64_t at, real best) {
    enum { STRETCH = 2 * FLAG_BLOCK }; /* a branch that depends on the data is seldom foreseen */
    int64_t left = tile.actions;
    for (; left > STRETCH; left -= STRETCH, at += STRETCH) {
        const lanes found = best_among(tile, at, STRETCH, best);
        if (found) return at + lowest_bit(found);
    }
    return at + lowest_bit(best_among(tile, at, (int)left, best) | 1U << (left - 1));
}

BSW_INLINE tally tally_state(bsw_action_tile tile, int64_t at, lanes *any_legal) {
    const int64_t tile_end = tile.states * tile.actions;
    const int64_t end = at + tile.actions;
    const int few = (int)(tile.actions & (FLAG_BLOCK - 1));
    tally state;
    if (few) {
        *any_legal = flags_at(tile.legal, at, few, tile_end);
        state = tally_few(tile, at, few, *any_legal);
    } else {
        *any_legal = 0;
        state = (tally){splat(-INFINITY), splat(0)};
    }
    for (at += few; at < end; at += FLAG_BLOCK) {
        const lanes legal = flags_at(tile.legal, at, FLAG_BLOCK, tile_end);
        *any_legal |= legal;
        state = join_tallies(state, tally_block(tile, at, legal));
    }
    return state;
}

/* `tile` is `given` with members that the compiler knows. */
BSW_INLINE void value_each(bsw_action_tile tile, const bsw_action_tile *given,
                           bsw_next_states *next) {
    for (int64_t state = 0, at = 0; state < tile.states; state++, at += tile.actions) {
        lanes any_legal;
        const tally all = tally_state(tile, at, &any_legal);
        if (tile.legal) next->stuck[state] = !any_legal;
        if (tile.rule == RULE_AVERAGE) {
            const double value = sum_of_lanes(all.total);
            next->value[state] = value;
            if (BSW_RARELY(isnan(value))) value_exactly(given, state, next);
        } else if (BSW_RARELY(less(splat(-1), all.total) != ALL_LANES ||
                              (tile.legal && !any_legal))) {
            value_exactly(given, state, next);
        } else if (tile.rule == RULE_MAX) {
            next->value[state] = first_lane(largest_lane(all.best));
        } else {
            const real best = largest_lane(all.best);
            next->rank[state] = first_lane(best);
            next->value[state] = read_element(tile.type, tile.q, find_best(tile, at, best));
        }
    }
}

/* With few actions, counting them would cost more than comparing them. */
BSW_INLINE void value_by_width(bsw_action_tile tile, const bsw_action_tile *given,
                               bsw_next_states *next) {
    if (tile.legal) {
        value_each(tile, given, next);
        return;
    }
    tile.legal = NULL;
    if (tile.actions == 2) {
        tile.actions = 2;
        value_each(tile, given, next);
    } else if (tile.actions == 4) {
        tile.actions = 4;
        value_each(tile, given, next);
    } else {
        value_each(tile, given, next);
    }
}

BSW_INLINE void value_by_type(bsw_action_rule rule, const bsw_action_tile *given,
                              bsw_next_states *next) {
    bsw_action_tile tile = *given;
    tile.rule = rule;
    if (tile.type == BSW_FLOAT32) {
        tile.type = BSW_FLOAT32;
        value_by_width(tile, given, next);
    } else {
        tile.type = BSW_FLOAT64;
        value_by_width(tile, given, next);
    }
}

#if QUADS
enum { ABREAST = 4 * QUADS };

/* Four actions of each state, untransposed. */
BSW_INLINE void load_actions(floats v[4], const float *from, int64_t actions, floats *nans) {
    BSW_UNROLL for (int k = 0; k < 4; k++) v[k] = load_quads(from + k * actions, 4 * actions);
    *nans = note_nans(note_nans(*nans, v[0], v[1]), v[2], v[3]);
}

/* Asks for the next ABREAST states at the pace at which these are read. */
BSW_INLINE void prefetch_ahead(const float *rows, int64_t actions, int64_t action) {
    enum { LEAD = 256, LINE = 16 }; /* in floats */
    BSW_UNROLL for (int line = 0; line < QUADS; line++) prefetch(
        rows, ((actions + action) * ABREAST + LEAD + line * LINE) * (int64_t)sizeof(float));
}

/* The last four actions may overlap those before: seeing one twice changes nothing. */
BSW_INLINE floats largest_abreast(const float *rows, int64_t actions, floats *nans) {
    floats best[4];
    load_actions(best, rows + actions - 4, actions, nans);
    prefetch_ahead(rows, actions, actions - 4);
    for (int64_t action = 0; action < actions - 4; action += 4) {
        floats q[4];
        load_actions(q, rows + action, actions, nans);
        prefetch_ahead(rows, actions, action);
        BSW_UNROLL for (int k = 0; k < 4; k++) best[k] = larger_floats(best[k], q[k]);
    }
    transpose_quads(best);
    return larger_floats(larger_floats(best[0], best[1]), larger_floats(best[2], best[3]));
}

/* A long row is read straight through, which memory serves faster than several at once. */
BSW_INLINE void value_long_rows(const bsw_action_tile *tile, bsw_next_states *next) {
    enum { STRETCH = 4 * ABREAST, LEAD_BYTES = 2048, LINE_BYTES = 64 };
    const int64_t actions = tile->actions;
    for (int64_t state = 0; state < tile->states; state++) {
        const float *row = (const float *)tile->q + state * actions;
        floats best = splat_float(-INFINITY);
        floats nans = splat_float(0);
        for (int64_t done = 0; done < actions; done += STRETCH) {
            const float *from = row + smaller(done, actions - STRETCH);
            floats q[4];
            BSW_UNROLL for (int k = 0; k < 4; k++) q[k] = load_floats(from + k * ABREAST);
            BSW_UNROLL for (int k = 0; k < QUADS; k++) prefetch(from, LEAD_BYTES + k * LINE_BYTES);
            nans = note_nans(note_nans(nans, q[0], q[1]), q[2], q[3]);
            best = larger_floats(
                best, larger_floats(larger_floats(q[0], q[1]), larger_floats(q[2], q[3])));
        }
        float lane[ABREAST];
        store_floats(lane, best);
        next->value[state] = first_lane(largest_lane(
            at_least(load_float32(lane, LANES), load_float32(lane + ABREAST - LANES, LANES))));
        if (BSW_RARELY(saw_nan(nans))) value_exactly(tile, state, next);
    }
}

/* The best action's index, which a float holds exactly. */
BSW_INLINE floats select_abreast(const float *rows, int64_t actions, floats *best, floats *nans) {
    floats chosen = splat_float(0);
    *best = splat_float(-INFINITY);
    for (int64_t next = 0; next < actions; next += 4) {
        const int64_t action = smaller(next, actions - 4);
        floats rank[4];
        load_actions(rank, rows + action, actions, nans);
        prefetch_ahead(rows, actions, action);
        transpose_quads(rank);
        floats index = splat_float((float)action);
        BSW_UNROLL for (int k = 0; k < 4; k++) {
            chosen = larger_floats(chosen, where_greater(rank[k], *best, index));
            *best = larger_floats(*best, rank[k]);
            index = index + splat_float(1);
        }
    }
    return chosen;
}

/* The best action's Q value. With only four, reading them all is faster than looking one up. */
BSW_INLINE floats select_of_four(const float *ranks, const float *rows, floats *best,
                                 floats *nans) {
    floats rank[4], q[4], unused = *nans;
    load_actions(rank, ranks, 4, nans);
    load_actions(q, rows, 4, &unused);
    prefetch_ahead(ranks, 4, 0);
    prefetch_ahead(rows, 4, 0);
    transpose_quads(rank);
    transpose_quads(q);
    BSW_UNROLL for (int k = 1; k < 4; k++) {
        q[0] = pick_greater(rank[k], rank[0], q[k], q[0]);
        rank[0] = larger_floats(rank[0], rank[k]);
    }
    *best = rank[0];
    return q[0];
}

BSW_INLINE void widen_abreast(double *to, floats v) {
    float narrow[ABREAST];
    store_floats(narrow, v);
    BSW_UNROLL for (int lane = 0; lane < ABREAST; lane += LANES)
        store_float64(to + lane, load_float32(narrow + lane, LANES), LANES);
}

BSW_INLINE void value_abreast(bsw_action_rule rule, const bsw_action_tile *given,
                              bsw_next_states *next) {
    const bsw_action_tile tile = *given;
    for (int64_t done = 0; done < tile.states; done += ABREAST) {
        const int64_t state = smaller(done, tile.states - ABREAST);
        const float *q = (const float *)tile.q + state * tile.actions;
        floats nans = splat_float(0);
        if (rule == RULE_MAX) {
            widen_abreast(next->value + state, largest_abreast(q, tile.actions, &nans));
        } else if (tile.actions == 4) {
            floats best;
            widen_abreast(next->value + state,
                          select_of_four((const float *)tile.guide + state * 4, q, &best, &nans));
            widen_abreast(next->rank + state, best);
        } else {
            const float *ranks = (const float *)tile.guide + state * tile.actions;
            floats best;
            float chosen[ABREAST];
            store_floats(chosen, select_abreast(ranks, tile.actions, &best, &nans));
            widen_abreast(next->rank + state, best);
            BSW_UNROLL for (int k = 0; k < ABREAST; k++) next->value[state + k] =
                q[k * tile.actions + (int)chosen[k]];
        }
        if (!BSW_RARELY(saw_nan(nans))) continue;
        for (int k = 0; k < ABREAST; k++)
            value_exactly(given, state + k, next);
    }
}

/* False if the tile does not suit. */
static bool compare_in_float32(const bsw_action_tile *tile, bsw_next_states *next) {
    enum { LONG_ROW = 128 };
    if (tile->rule == RULE_AVERAGE || tile->type != BSW_FLOAT32 || tile->legal) return false;
    if (tile->rule == RULE_MAX && tile->actions >= LONG_ROW) {
        value_long_rows(tile, next);
    } else if (tile->actions < 4 || tile->states < ABREAST) {
        return false;
    } else if (tile->rule == RULE_MAX) {
        value_abreast(RULE_MAX, tile, next);
    } else {
        value_abreast(RULE_SELECT, tile, next);
    }
    return true;
}
#endif

static void value_states(const bsw_action_tile *tile, bsw_next_states *next) {
#if QUADS
    if (compare_in_float32(tile, next)) return;
#endif
    switch (tile->rule) {
    case RULE_MAX: value_by_type(RULE_MAX, tile, next); break;
    case RULE_SELECT: value_by_type(RULE_SELECT, tile, next); break;
    case RULE_AVERAGE: value_by_type(RULE_AVERAGE, tile, next); break;
    }
}

BSW_INLINE void write_block(bsw_target_tile tile, bsw_type type, int64_t first, int count) {
    lanes ends = 0;
    if (tile.terminated) ends |= load_flags(tile.terminated + first, count);
    if (tile.stuck) ends |= load_flags(tile.stuck + first, count);
    BSW_UNROLL for (int lane = 0; lane < count; lane += LANES) {
        const int64_t at = first + lane;
        const int width = (int)smaller(count - lane, LANES);
        const real gamma =
            tile.gamma ? load(type, tile.gamma, at, width) : splat(tile.constant_gamma);
        store(type, tile.out, at,
              q_target(load(type, tile.rewards, at, width), gamma,
                       load_float64(tile.value + at, width), ends >> lane),
              width);
    }
}

BSW_INLINE void write_blocks(bsw_target_tile tile, bsw_type type) {
    int64_t at = 0;
    for (; at + FLAG_BLOCK <= tile.states; at += FLAG_BLOCK)
        write_block(tile, type, at, FLAG_BLOCK);
    if (at < tile.states) write_block(tile, type, at, (int)(tile.states & (FLAG_BLOCK - 1)));
}

static void write_targets(const bsw_target_tile *tile) {
    if (tile->type == BSW_FLOAT32) {
        write_blocks(*tile, BSW_FLOAT32);
    } else {
        write_blocks(*tile, BSW_FLOAT64);
    }
}

const bsw_q_table BSW_ISA_TABLE(bsw_q_kernels) = {value_states, write_targets};
