/* Counts, sums or spreads where sequences lie side by side in memory: a lane is a sequence. */
#ifndef BSW_CPU_TURNS_ACROSS_H
#define BSW_CPU_TURNS_ACROSS_H

#include "cpu/turn_tile.h"

/* One step of `count` sequences, or of a vector if that is less. */
BSW_INLINE void take_vector(const tile *in, int64_t at, int count, lanes kept, double *numbers) {
    const real number = load_float64(numbers, LANES);
    if (in->action == TURNS_SUM)
        store_float64(numbers, number + load_kept(in, at, count, 0, kept), LANES);
    if (in->action == TURNS_SPREAD) store_kept(in, at, count, 0, kept, number);
}

/* Of up to a word of sequences. */
BSW_INLINE uint64_t flags_of_row(const tile *in, int64_t at, int count) {
    if (count == BSW_WORD) return flag_word(in, at);
    if (count <= FLAG_BLOCK) return flags_at(in->mask, at, count, in->count);
    return in->mask ? word_of_flags(in->mask + at, count) : UINT64_MAX >> (BSW_WORD - count);
}

BSW_INLINE void take_vectors(const tile *in, int64_t at, int count, uint64_t kept,
                             double *numbers) {
    if (in->action == TURNS_COUNT) return;
    if (count == BSW_WORD) {
        prefetch_word(in, at);
        BSW_UNROLL for (int lane = 0; lane < BSW_WORD; lane += LANES) {
            take_vector(in, at + lane, LANES, (lanes)(kept >> lane), numbers + lane);
        }
        return;
    }
    int lane = 0;
    for (; lane + LANES <= count; lane += LANES)
        take_vector(in, at + lane, LANES, (lanes)(kept >> lane), numbers + lane);
    if (lane < count)
        take_vector(in, at + lane, count - lane, (lanes)(kept >> lane), numbers + lane);
}

/* A page ahead of a strip lies another task's, so there it is the next step. */
BSW_INLINE int64_t lead_across(const bsw_turn_job *job, bsw_type type, int64_t columns) {
    return columns < job->width ? job->width * type_size(type) : PAGE_BYTES;
}

/* Per turn. */

typedef struct {
    _Alignas(64) double number[BSW_TURN_STRIP]; /* the sum or the value of each turn in hand */
    bsw_turn_cursor cursor[BSW_TURN_STRIP];
    uint64_t open[BSW_TURN_STRIP / BSW_WORD]; /* the flags of the step before */
} across_state;

BSW_INLINE void start_turn(const tile *in, int64_t column, across_state *state) {
    bsw_turn_cursor *cursor = &state->cursor[column];
    if (in->action == TURNS_SUM) write_part(in->job, *cursor, state->number[column]);
    cursor->turn++;
    state->number[column] = in->action == TURNS_SPREAD ? read_part(in->job, *cursor) : 0;
}

BSW_INLINE void take_columns(const tile *in, int64_t at, int64_t column, int count,
                             across_state *state) {
    const uint64_t kept = flags_of_row(in, at, count);
    uint64_t *open = &state->open[(uint64_t)column / BSW_WORD];
    for (uint64_t starts = kept & ~*open; BSW_RARELY(starts); starts &= starts - 1)
        start_turn(in, column + lowest_bit(starts), state);
    *open = kept;
    take_vectors(in, at, count, kept, state->number + column);
}

BSW_INLINE int64_t walk_turns_across(const bsw_turns *turns, bsw_turn_action action, bsw_type type,
                                     int64_t first, int64_t end, buffers *room) {
    const bsw_turn_job *job = turns->job;
    const int64_t columns = end - first;
    const int64_t origin = first_entry(job, first);
    const int64_t rows = columns == job->width ? BSW_TILE_ENTRIES / columns : 1;
    across_state state;
    memset(state.open, 0, sizeof state.open);
    memset(state.number, 0, (size_t)divide_up(columns, LANES) * sizeof(real));
    for (int64_t column = 0; column < columns; column++)
        state.cursor[column] = open_turns(job, first + column);
    tile in = {.job = job, .action = action, .type = type, .lead = lead_across(job, type, columns)};
    for (int64_t step = 0; step < job->steps; step += rows) {
        open_tile(&in, turns, origin + step * job->width,
                  smaller(rows, job->steps - step) * columns, room);
        for (int64_t at = 0; at < in.count; at += columns) {
            int64_t column = 0;
            for (; column + BSW_WORD <= columns; column += BSW_WORD)
                take_columns(&in, at + column, column, BSW_WORD, &state);
            if (column < columns)
                take_columns(&in, at + column, column, (int)(columns - column), &state);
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

/* Per sequence. */

/* Several steps of a few sequences are taken as one row. That depends only on the shape, so the
 * number of threads does not change a sum. */
BSW_INLINE int64_t steps_in_row(const bsw_turn_job *job) {
    if (job->width > BSW_NARROWEST_STRIP) return 1;
    return clamped(job->steps / 16, 1, (int64_t)4 * BSW_WORD / job->width);
}

/* In `type`, once for each step of a row. */
BSW_INLINE void repeat_values(const bsw_flat *values, bsw_type type, int64_t first, int64_t columns,
                              int64_t length, void *to) {
    const int64_t size = type_size(type);
    const void *from = bsw_read_tile(values, first, columns, type, to);
    if (from && from != to) memcpy(to, from, (size_t)(columns * size));
    if (!from) write_result(type, to, 0, values->number);
    for (int64_t done = from ? columns : 1; done < length; done *= 2)
        memcpy((char *)to + done * size, to, (size_t)(smaller(done, length - done) * size));
}

BSW_INLINE void take_numbers(const tile *in, int64_t at, int64_t column, int count,
                             double *numbers) {
    if (in->action == TURNS_SUM) {
        take_vectors(in, at, count, flags_of_row(in, at, count), numbers + column);
        return;
    }
    prefetch_word(in, at);
    copy_kept(in, at, count, (char *)numbers + column * type_size(in->type), 1);
}

BSW_INLINE void walk_sequences_across(const bsw_turns *turns, bsw_turn_action action, bsw_type type,
                                      int64_t first, int64_t end, buffers *room) {
    const bsw_turn_job *job = turns->job;
    const int64_t columns = end - first, origin = first_entry(job, first);
    const int64_t length = steps_in_row(job) * columns;
    const int64_t steps = columns == job->width ? BSW_TILE_ENTRIES / length * steps_in_row(job) : 1;
    _Alignas(64) double numbers[BSW_TILE_ENTRIES]; /* the sums, or the values in `type` */
    if (action == TURNS_SUM) {
        memset(numbers, 0, (size_t)divide_up(length, LANES) * sizeof(real));
    } else {
        repeat_values(&job->parts.first, type, first, columns, length, numbers);
    }
    tile in = {.job = job, .action = action, .type = type, .lead = lead_across(job, type, columns)};
    for (int64_t step = 0; step < job->steps; step += steps) {
        open_tile(&in, turns, origin + step * job->width,
                  smaller(steps, job->steps - step) * columns, room);
        for (int64_t at = 0; at < in.count; at += length) {
            const int64_t count = smaller(length, in.count - at);
            int64_t column = 0;
            for (; column + BSW_WORD <= count; column += BSW_WORD)
                take_numbers(&in, at + column, column, BSW_WORD, numbers);
            if (column < count)
                take_numbers(&in, at + column, column, (int)(count - column), numbers);
        }
        close_tile(&in, in.first + in.count);
    }
    if (action != TURNS_SUM) return;
    for (int64_t at = length - 1; at >= columns; at--)
        numbers[at - columns] += numbers[at];
    bsw_write_tile(&job->parts.first, first, columns, BSW_FLOAT64, numbers);
}

BSW_INLINE int64_t walk_across(const bsw_turns *turns, bsw_turn_action action, bsw_type type,
                               int64_t first, int64_t end, buffers *room) {
    if (turns->job->per_turn) return walk_turns_across(turns, action, type, first, end, room);
    if (action != TURNS_COUNT) walk_sequences_across(turns, action, type, first, end, room);
    return 1;
}

#endif
