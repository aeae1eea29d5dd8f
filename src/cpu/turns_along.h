/* Counts, sums or spreads where steps lie side by side in memory. The walk takes flags as bits,
 * and leaves its vectors only where a turn starts. */
#ifndef BSW_CPU_TURNS_ALONG_H
#define BSW_CPU_TURNS_ALONG_H

#include "cpu/turn_tile.h"

typedef struct {
    bsw_turn_cursor cursor;
    real number;   /* of the turn in hand: parts of its sum, or its value in every lane */
    uint64_t open; /* 1 if the step before is unmasked */
} along_state;

/* A block is summed apart first, so that it waits for the one before only once. */
BSW_INLINE real block_sum(const tile *in, int64_t at, int count, lanes kept) {
    real sum = load_kept(in, at, count, 0, kept);
    BSW_UNROLL for (int index = 1; index < VECTORS; index++) {
        sum = sum + load_kept(in, at, count, index, kept);
    }
    return sum;
}

BSW_INLINE real word_sum(const tile *in, int64_t at, uint64_t kept) {
    real sums[BSW_WORD / FLAG_BLOCK];
    BSW_UNROLL for (int bit = 0; bit < BSW_WORD; bit += FLAG_BLOCK) {
        sums[bit / FLAG_BLOCK] = block_sum(in, at + bit, FLAG_BLOCK, (lanes)(kept >> bit));
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

BSW_INLINE lanes below_lowest(lanes bits) { return ~bits & (bits - 1); }

BSW_INLINE void sum_block(const tile *in, int64_t at, int count, lanes kept, lanes starts,
                          along_state *state) {
    for (; starts; starts &= starts - 1) {
        const real rest = block_sum(in, at, count, kept & below_lowest(starts));
        write_part(in->job, state->cursor, sum_of_lanes(state->number + rest));
        state->cursor.turn++;
        state->number = splat(0);
        kept &= ~below_lowest(starts);
    }
    state->number = state->number + block_sum(in, at, count, kept);
}

BSW_INLINE void spread_block(const tile *in, int64_t at, int count, lanes kept, lanes starts,
                             along_state *state) {
    real values[VECTORS];
    BSW_UNROLL for (int index = 0; index < VECTORS; index++) values[index] = state->number;
    for (; starts; starts &= starts - 1) {
        state->cursor.turn++;
        state->number = splat(read_part(in->job, state->cursor));
        BSW_UNROLL for (int index = 0; index < VECTORS; index++) {
            values[index] =
                choose(below_lowest(starts) >> index * LANES, values[index], state->number);
        }
    }
    BSW_UNROLL for (int index = 0; index < VECTORS; index++) {
        store_kept(in, at, count, index, kept, values[index]);
    }
}

BSW_INLINE void take_block(const tile *in, int64_t at, int count, lanes kept, lanes starts,
                           along_state *state) {
    if (in->action == TURNS_SUM) sum_block(in, at, count, kept, starts, state);
    if (in->action == TURNS_SPREAD) spread_block(in, at, count, kept, starts, state);
    if (in->action == TURNS_COUNT) state->cursor.turn += count_bits(starts);
}

/* Which of the next `count` steps start a turn. */
BSW_INLINE uint64_t find_starts(bool per_turn, uint64_t kept, int count, along_state *state) {
    if (!per_turn) return 0;
    const uint64_t starts = kept & ~(kept << 1 | state->open);
    state->open = kept >> (count - 1);
    return starts;
}

BSW_INLINE void spread_word(const tile *in, int64_t at, const along_state *state) {
    const double wide = first_lane(state->number);
    const float narrow = (float)wide;
    prefetch_word(in, at);
    copy_kept(in, at, BSW_WORD, in->type == BSW_FLOAT32 ? (const void *)&narrow : &wide, 0);
}

/* A word in which no turn starts. */
BSW_INLINE void take_word(const tile *in, int64_t at, uint64_t kept, along_state *state) {
    if (in->action == TURNS_SPREAD) spread_word(in, at, state);
    if (in->action != TURNS_SUM || !kept) return;
    prefetch_word(in, at);
    state->number = state->number +
                    (kept == UINT64_MAX ? word_sum(in, at, UINT64_MAX) : word_sum(in, at, kept));
}

BSW_INLINE void take_steps(const tile *in, bool per_turn, int64_t at, int64_t end,
                           along_state *state) {
    for (; at + BSW_WORD <= end; at += BSW_WORD) {
        const uint64_t kept = flag_word(in, at);
        const uint64_t starts = find_starts(per_turn, kept, BSW_WORD, state);
        if (!starts) take_word(in, at, kept, state);
        for (int bit = 0; starts && bit < BSW_WORD; bit += FLAG_BLOCK) {
            take_block(in, at + bit, FLAG_BLOCK, kept >> bit & WHOLE_BLOCK,
                       starts >> bit & WHOLE_BLOCK, state);
        }
    }
    for (; at + FLAG_BLOCK <= end; at += FLAG_BLOCK) {
        const lanes kept = flags_at(in->mask, at, FLAG_BLOCK, in->count);
        take_block(in, at, FLAG_BLOCK, kept, (lanes)find_starts(per_turn, kept, FLAG_BLOCK, state),
                   state);
    }
    if (at == end) return;
    const int few = (int)(end - at);
    const lanes kept = flags_at(in->mask, at, few, in->count);
    take_block(in, at, few, kept, (lanes)find_starts(per_turn, kept, few, state), state);
}

/* A sequence is cut only at multiples of a tile from its own start, so its sums are the same bits
 * wherever it lies, and whichever thread takes it. */
BSW_INLINE int64_t walk_along(const bsw_turns *turns, bsw_turn_action action, bsw_type type,
                              int64_t first, int64_t end, buffers *room) {
    const bsw_turn_job *job = turns->job;
    const bool are_short = job->steps > 0 && job->steps < BSW_TILE_ENTRIES;
    const int64_t per_tile =
        is_in_place(&job->entries, type)
            ? INT64_MAX
            : BSW_TILE_ENTRIES - (are_short ? BSW_TILE_ENTRIES % job->steps : 0);
    int64_t at = first_entry(job, first);
    const int64_t limit = larger(first_entry(job, end), at);
    tile in = {.job = job, .action = action, .type = type, .first = at, .lead = PAGE_BYTES};
    int64_t most = 0;
    for (int64_t sequence = first; sequence < end; sequence++) {
        along_state state = {open_turns(job, sequence), splat(0), 0};
        if (action == TURNS_SPREAD) state.number = splat(read_part(job, state.cursor));
        const int64_t stop = clamped(first_entry(job, sequence + 1), at, limit);
        while (at < stop) {
            const int64_t next = smaller(at + BSW_TILE_ENTRIES, stop);
            if (next > in.first + in.count) {
                close_tile(&in, at);
                open_tile(&in, turns, at, smaller(per_tile, limit - at), room);
            }
            if (job->per_turn || action == TURNS_COUNT) {
                take_steps(&in, action != TURNS_COUNT || job->per_turn, at - in.first,
                           next - in.first, &state);
            } else {
                take_steps(&in, false, at - in.first, next - in.first, &state);
            }
            at = next;
        }
        if (action == TURNS_SUM) write_last_part(job, state.cursor, sum_of_lanes(state.number));
        most = larger(most, state.cursor.turn + 1);
    }
    close_tile(&in, at);
    return most;
}

#endif
