/* One walk for each layout counts, sums or spreads. It takes 16 flags at a time as bits, and leaves
 * its vectors only where a turn starts. */
#include "cpu/turn_kernels.h"

#include "cpu/lanes.h"

enum { VECTORS = FLAG_BLOCK / LANES, WORD = 64 };

/* A range of entries. `action` and `type` are constants in each instance. */
typedef struct {
    const bsw_turn_job *job;
    bsw_turn_action action;
    bsw_type type;
    void *data; /* x, or where to write the result */
    const uint8_t *mask;
    int64_t first, count;
} tile;

typedef struct {
    _Alignas(64) double data[BSW_TILE_ENTRIES];
    bsw_mask_buffer mask;
} buffers;

BSW_INLINE void open_tile(tile *in, const bsw_turns *turns, int64_t first, int64_t count,
                          buffers *room) {
    const bsw_entries *entries = &in->job->entries;
    in->first = first;
    in->count = count;
    in->mask = bsw_read_mask(turns, first, count, &room->mask);
    if (in->action == TURNS_SUM)
        in->data = (void *)bsw_read_tile(&entries->x, first, count, in->type, room->data);
    if (in->action == TURNS_SPREAD)
        in->data = bsw_tile_room(&entries->out, first, in->type, room->data);
}

/* The entries before `end` are done. */
BSW_INLINE void close_tile(const tile *in, int64_t end) {
    if (in->action == TURNS_SPREAD)
        bsw_deliver_tile(&in->job->entries.out, in->first, end - in->first, in->type, in->data);
}

/* Vector `index` of a block of `count` entries, with 0 for those that are not kept. */
BSW_INLINE real load_kept(const tile *in, int64_t at, int count, int index, lanes kept) {
    const int lane = index * LANES;
    if (lane >= count) return splat(0);
    const real x = load(in->type, in->data, at + lane, (int)smaller(count - lane, LANES));
    return choose(kept >> lane, x, splat(0));
}

BSW_INLINE void store_kept(const tile *in, int64_t at, int count, int index, lanes kept, real v) {
    const int lane = index * LANES;
    if (lane >= count) return;
    store(in->type, in->data, at + lane, choose(kept >> lane, v, splat(0)),
          (int)smaller(count - lane, LANES));
}

/* Steps side by side in memory. */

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
BSW_INLINE uint64_t find_starts(const tile *in, uint64_t kept, int count, along_state *state) {
    const uint64_t starts = kept & ~(kept << 1 | state->open);
    state->open = kept >> (count - 1);
    return in->job->per_turn ? starts : 0;
}

BSW_INLINE void take_steps(const tile *in, int64_t at, int64_t end, along_state *state) {
    for (; at + WORD <= end; at += WORD) {
        const uint64_t kept = in->mask ? sixty_four_flags(in->mask + at) : UINT64_MAX;
        const uint64_t starts = find_starts(in, kept, WORD, state);
        if (in->action != TURNS_SPREAD && !(in->action == TURNS_SUM ? kept : starts)) continue;
        if (kept == UINT64_MAX && !starts) {
            BSW_UNROLL for (int bit = 0; bit < WORD; bit += FLAG_BLOCK) {
                take_block(in, at + bit, FLAG_BLOCK, WHOLE_BLOCK, 0, state);
            }
        } else if (!kept) {
            BSW_UNROLL for (int bit = 0; bit < WORD; bit += FLAG_BLOCK) {
                take_block(in, at + bit, FLAG_BLOCK, 0, 0, state);
            }
        } else {
            for (int bit = 0; bit < WORD; bit += FLAG_BLOCK) {
                take_block(in, at + bit, FLAG_BLOCK, kept >> bit & WHOLE_BLOCK,
                           starts >> bit & WHOLE_BLOCK, state);
            }
        }
    }
    for (; at + FLAG_BLOCK <= end; at += FLAG_BLOCK) {
        const lanes kept = flags_at(in->mask, at, FLAG_BLOCK, in->count);
        take_block(in, at, FLAG_BLOCK, kept, (lanes)find_starts(in, kept, FLAG_BLOCK, state),
                   state);
    }
    if (at == end) return;
    const int few = (int)(end - at);
    const lanes kept = flags_at(in->mask, at, few, in->count);
    take_block(in, at, few, kept, (lanes)find_starts(in, kept, few, state), state);
}

/* A sequence is cut only at multiples of a tile from its own start, so its sums are the same bits
 * wherever it lies, and whichever thread takes it. */
BSW_INLINE int64_t walk_along(const bsw_turns *turns, bsw_turn_action action, bsw_type type,
                              int64_t first, int64_t end, buffers *room) {
    const bsw_turn_job *job = turns->job;
    const bool are_short = job->steps > 0 && job->steps < BSW_TILE_ENTRIES;
    const int64_t per_tile = BSW_TILE_ENTRIES - (are_short ? BSW_TILE_ENTRIES % job->steps : 0);
    int64_t at = first_entry(job, first);
    const int64_t limit = larger(first_entry(job, end), at);
    tile in = {.job = job, .action = action, .type = type, .first = at};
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
            take_steps(&in, at - in.first, next - in.first, &state);
            at = next;
        }
        if (action == TURNS_SUM) write_last_part(job, state.cursor, sum_of_lanes(state.number));
        most = larger(most, state.cursor.turn + 1);
    }
    close_tile(&in, at);
    return most;
}

/* Sequences side by side in memory. */

typedef struct {
    _Alignas(64) double number[BSW_TURN_STRIP]; /* the sum or the value of each turn in hand */
    bsw_turn_cursor cursor[BSW_TURN_STRIP];
    lanes open[BSW_TURN_STRIP / FLAG_BLOCK]; /* the flags of the step before */
} across_state;

BSW_INLINE void start_turn(const tile *in, int64_t column, across_state *state) {
    bsw_turn_cursor *cursor = &state->cursor[column];
    if (in->action == TURNS_SUM) write_part(in->job, *cursor, state->number[column]);
    cursor->turn++;
    state->number[column] = in->action == TURNS_SPREAD ? read_part(in->job, *cursor) : 0;
}

/* One step of `count` sequences, from `column` of the strip on. */
BSW_INLINE void take_columns(const tile *in, int64_t at, int64_t column, int count, bool per_turn,
                             across_state *state) {
    const lanes kept = flags_at(in->mask, at, count, in->count);
    if (per_turn) {
        lanes *open = &state->open[(uint64_t)column / FLAG_BLOCK];
        for (lanes starts = kept & ~*open; BSW_RARELY(starts); starts &= starts - 1)
            start_turn(in, column + lowest_bit(starts), state);
        *open = kept;
    }
    BSW_UNROLL for (int index = 0; index < VECTORS; index++) {
        if (in->action == TURNS_COUNT || index * LANES >= count) break;
        double *numbers = state->number + column + (int64_t)index * LANES;
        const real number = load_float64(numbers, LANES);
        if (in->action == TURNS_SUM) {
            store_float64(numbers, number + load_kept(in, at, count, index, kept), LANES);
        } else {
            store_kept(in, at, count, index, kept, number);
        }
    }
}

BSW_INLINE int64_t walk_across(const bsw_turns *turns, bsw_turn_action action, bsw_type type,
                               int64_t first, int64_t end, buffers *room) {
    const bsw_turn_job *job = turns->job;
    const bool per_turn = job->per_turn;
    const int64_t columns = end - first;
    const int64_t origin = first_entry(job, first);
    const int64_t rows = columns == job->width ? BSW_TILE_ENTRIES / columns : 1;
    across_state state;
    memset(state.open, 0, sizeof state.open);
    memset(state.number, 0, (size_t)divide_up(columns, LANES) * sizeof(real));
    for (int64_t column = 0; column < columns; column++) {
        state.cursor[column] = open_turns(job, first + column);
        if (action == TURNS_SPREAD) state.number[column] = read_part(job, state.cursor[column]);
    }
    tile in = {.job = job, .action = action, .type = type};
    for (int64_t step = 0; step < job->steps; step += rows) {
        open_tile(&in, turns, origin + step * job->width,
                  smaller(rows, job->steps - step) * columns, room);
        for (int64_t at = 0; at < in.count; at += columns) {
            int64_t column = 0;
            for (; column + FLAG_BLOCK <= columns; column += FLAG_BLOCK)
                take_columns(&in, at + column, column, FLAG_BLOCK, per_turn, &state);
            if (column < columns)
                take_columns(&in, at + column, column, (int)(columns - column), per_turn, &state);
        }
        close_tile(&in, in.first + in.count);
    }
    int64_t most = 0;
    for (int64_t column = 0; column < columns; column++) {
        if (action == TURNS_SUM) write_last_part(job, state.cursor[column], state.number[column]);
        most = larger(most, state.cursor[column].turn + 1);
    }
    return most;
}

/* Gives each action and type its own instance. */
#define FOR_ACTION(walk, turns, action, ...)                                                       \
    ((action) == TURNS_COUNT ? walk(turns, TURNS_COUNT, BSW_FLOAT64, __VA_ARGS__)                  \
     : (action) == TURNS_SUM ? (fits_float32((turns)->job->entries.x.type)                         \
                                    ? walk(turns, TURNS_SUM, BSW_FLOAT32, __VA_ARGS__)             \
                                    : walk(turns, TURNS_SUM, BSW_FLOAT64, __VA_ARGS__))            \
                             : ((turns)->job->entries.out.type == BSW_FLOAT32                      \
                                    ? walk(turns, TURNS_SPREAD, BSW_FLOAT32, __VA_ARGS__)          \
                                    : walk(turns, TURNS_SPREAD, BSW_FLOAT64, __VA_ARGS__)))

static int64_t along(const bsw_turns *turns, bsw_turn_action action, int64_t first, int64_t end) {
    buffers room;
    return FOR_ACTION(walk_along, turns, action, first, end, &room);
}

static int64_t across(const bsw_turns *turns, bsw_turn_action action, int64_t first, int64_t end) {
    buffers room;
    return FOR_ACTION(walk_across, turns, action, first, end, &room);
}

/* Written for the compiler to vectorise. */
static void mark_ends(const uint8_t *mask, const uint8_t *next, int64_t count,
                      uint8_t *restrict ends) {
    for (int64_t at = 0; at < count; at++)
        ends[at] = (mask[at] != 0) & (next[at] == 0);
}

static void pack(const uint8_t *flags, int64_t count, uint8_t *bits) {
    for (int64_t at = 0; at < count; at += FLAG_BLOCK) {
        const lanes block = load_flags(flags + at, (int)smaller(count - at, FLAG_BLOCK));
        *bits++ = (uint8_t)block;
        *bits++ = (uint8_t)(block >> 8);
    }
}

const bsw_turn_table BSW_ISA_TABLE(bsw_turn_kernels) = {along, across, mark_ends, pack};
