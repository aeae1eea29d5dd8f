/* Reads the mask of a job of turns, and shares its sequences among threads. */
#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/turn_kernels.h"

#include <stdlib.h>

BSW_ISA_DISPATCH(bsw_turn_table, bsw_turn_kernels)

enum { BATCH_ENTRIES = 32 * BSW_TILE_ENTRIES };

/* An entry costs about a quarter of a step of a sweep. */
static int threads_for(const bsw_turns *turns) {
    return bsw_threads_for(turns->job->entries.count / 4, turns->threads);
}

typedef struct {
    const bsw_turns *turns;
    _Atomic bool has_bad_flag;
} mask_check;

/* `first` is a multiple of a word. */
static void check_and_pack(void *shared, int64_t first, int64_t end) {
    mask_check *check = shared;
    const bsw_flat *mask = &check->turns->job->entries.mask;
    uint64_t *bits = check->turns->bits;
    const bool fits = bits ? bsw_pack_flags(mask, first, end, bits + first / BSW_WORD)
                           : bsw_find_bad_flag(mask, first, end) < 0;
    if (!fits) check->has_bad_flag = true;
}

bool bsw_open_turns(bsw_turns *turns, const bsw_turn_job *job, int64_t threads) {
    const bsw_entries *entries = &job->entries;
    *turns = (bsw_turns){.job = job, .threads = threads};
    if (entries->count == 0 || !entries->mask.data || entries->mask.type == BSW_BOOL) return true;
    if (type_size(entries->mask.type) > 1)
        turns->bits = malloc((size_t)divide_up(entries->count, BSW_WORD) * sizeof *turns->bits);
    mask_check check = {.turns = turns};
    bsw_run_tasks(check_and_pack, &check, entries->count, BATCH_ENTRIES, threads_for(turns));
    return !check.has_bad_flag;
}

void bsw_close_turns(bsw_turns *turns) { free(turns->bits); }

const uint8_t *bsw_read_mask(const bsw_turns *turns, int64_t first, int64_t count,
                             bsw_mask_buffer *buffer) {
    if (!turns->bits)
        return bsw_read_tile(&turns->job->entries.mask, first, count, BSW_BOOL, buffer->flags);
    bsw_convert_kernels()->unpack_flags(turns->bits, first, count, buffer->flags);
    return buffer->flags;
}

/* Marks the unmasked steps, among `count` entries from `first`, that end their sequence. */
static void mark_last_steps(const bsw_turn_job *job, int64_t first, int64_t count,
                            const uint8_t *mask, uint8_t *ends) {
    const int64_t width = job->width;
    int64_t sequence = job->offsets.data ? packed_sequence_at(&job->offsets, first)
                                         : first / (job->steps * width) * width;
    for (int64_t end = 0; end < count && sequence < job->sequences;) {
        sequence += width;
        end = first_entry(job, sequence) - first;
        for (int64_t at = larger(end - width, 0); at < smaller(end, count); at++)
            ends[at] = mask[at] != 0;
    }
}

static void write_ends(void *shared, int64_t first, int64_t end) {
    const bsw_turns *turns = shared;
    const bsw_turn_job *job = turns->job;
    const bsw_flat *out = &job->entries.out;
    bsw_mask_buffer now, later;
    uint8_t buffer[BSW_TILE_ENTRIES];
    const int64_t per_tile =
        is_in_place(&job->entries, BSW_BOOL) ? BATCH_ENTRIES : BSW_TILE_ENTRIES;
    for (; first < end; first += per_tile) {
        const int64_t count = smaller(end - first, per_tile);
        const int64_t followed = smaller(job->entries.count - job->width - first, count);
        const uint8_t *mask = bsw_read_mask(turns, first, count, &now);
        uint8_t *ends = bsw_tile_room(out, first, BSW_BOOL, buffer);
        if (followed > 0) {
            const uint8_t *next = bsw_read_mask(turns, first + job->width, followed, &later);
            bsw_turn_kernels()->mark_ends(mask, next, followed, ends);
        }
        mark_last_steps(job, first, count, mask, ends);
        for (int64_t at = 0; ends == buffer && at < count; at++)
            ((uint8_t *)out->data)[flat_offset(out, first + at)] = ends[at];
    }
}

static void mark_ends(const bsw_turns *turns) {
    /* It moves a quarter of the bytes that the others do. */
    const int threads = bsw_threads_for(turns->job->entries.count / 16, turns->threads);
    bsw_run_tasks(write_ends, (void *)turns, turns->job->entries.count, BATCH_ENTRIES, threads);
}

typedef struct {
    const bsw_turns *turns;
    bsw_turn_action action;
    int64_t strip, strips; /* the sequences in a task, and the tasks in a width */
    _Atomic int64_t most;
} walk;

static void walk_tasks(void *shared, int64_t first, int64_t end) {
    walk *all = shared;
    const int64_t width = all->turns->job->width;
    const unsigned mode = enter_float_mode(false);
    int64_t most = width == 1 ? bsw_turn_kernels()->along(all->turns, all->action, first, end) : 0;
    for (int64_t task = first; width > 1 && task < end; task++) {
        const int64_t row = task / all->strips * width;
        const int64_t column = task % all->strips * all->strip;
        most = larger(most, bsw_turn_kernels()->across(all->turns, all->action, row + column,
                                                       row + smaller(column + all->strip, width)));
    }
    leave_float_mode(mode);
    int64_t known = all->most;
    while (known < most && !atomic_compare_exchange_weak(&all->most, &known, most)) {
    }
}

static int64_t walk_sequences(const bsw_turns *turns, bsw_turn_action action) {
    const bsw_turn_job *job = turns->job;
    if (job->sequences == 0) return 0;
    const int threads = threads_for(turns);
    const int64_t share = divide_up(divide_up(job->sequences, threads), BSW_NARROWEST_STRIP);
    walk all = {.turns = turns,
                .action = action,
                .strip = smaller(share * BSW_NARROWEST_STRIP,
                                 job->per_turn ? BSW_TURN_STRIP : BSW_TILE_ENTRIES)};
    all.strips = divide_up(job->width, all.strip);
    const int64_t tasks = job->sequences / job->width * all.strips;
    bsw_run_tasks(walk_tasks, &all, tasks, divide_up(BATCH_ENTRIES, job->entries.count / tasks + 1),
                  threads);
    return all.most;
}

int64_t bsw_most_turns(const bsw_turns *turns) { return walk_sequences(turns, TURNS_COUNT); }

void bsw_cpu_turns(const bsw_turns *turns, bsw_turn_action action) {
    if (action == TURNS_MARK) {
        mark_ends(turns);
    } else {
        walk_sequences(turns, action);
    }
}
