/* Standardises groups that are named by ids, with a table that has a row for each. One thread sums,
 * in the order of the scores, and all of them write. */
#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/group_ids.h"
#include "cpu/group_kernels.h"
#include "cpu/reductions.h"

#include <stdlib.h>

enum { BATCH = 32 * BSW_TILE_ENTRIES, FIRST_ROWS_LOG = 8, FIRST_ROWS = 1 << FIRST_ROWS_LOG };

BSW_ISA_DISPATCH(bsw_group_table, bsw_group_kernels)

/* If the ids lie close together, a group's row is the bits in which they differ: capacity - 1.
 * Otherwise it is found by hashing. Each pass reads the ids again, and may meet new ones. */
typedef struct {
    const bsw_group_job *job;
    bsw_group_row *rows;
    void *allocation; /* that holds the rows, unless they are on the stack */
    uint64_t *ids;    /* of the rows if hashed, else NULL */
    int64_t capacity, used;
    int64_t longest_probe;
    int capacity_log; /* if hashed */
} table;

typedef struct {
    bsw_entry_tile entries;
    const int64_t *ids;
    int64_t id_buffer[BSW_TILE_ENTRIES];
} id_tile;

static void open_tile(id_tile *tile, const bsw_group_job *job, int64_t first, int64_t end) {
    bsw_open_entries(&tile->entries, &job->entries, first, end);
    tile->ids = bsw_read_ids(&job->ids, first, tile->entries.count, tile->id_buffer);
}

/* The groups' size if the ids rise in runs of one length, as a sampler leaves them; else 0. */
static int64_t even_run_length(const bsw_group_job *job) {
    const int64_t count = job->entries.count;
    if (job->weights.type) return 0;
    if (job->entries.mask.data) return 0; /* or masked ids would choose how results are rounded */
    int64_t buffer[BSW_TILE_ENTRIES];
    const int64_t *ids = bsw_read_ids(&job->ids, 0, smaller(count, BSW_TILE_ENTRIES), buffer);
    int64_t size = 1;
    while (size < smaller(count, BSW_TILE_ENTRIES) && ids[size] == ids[0])
        size++;
    if (count % size) return 0;
    const int64_t per_tile = BSW_TILE_ENTRIES / size * size;
    int64_t before = INT64_MIN;
    for (int64_t done = 0; done < count; done += per_tile) {
        const int64_t length = smaller(count - done, per_tile);
        ids = bsw_read_ids(&job->ids, done, length, buffer);
        for (int64_t start = 0; start < length; start += size) {
            int64_t differing = 0;
            for (int64_t at = start; at < start + size; at++)
                differing |= ids[at] ^ ids[start];
            if (differing || ids[start] <= before) return 0;
            before = ids[start];
        }
    }
    return size;
}

static bool allocate_rows(table *groups, int64_t capacity, bool hashed) {
    const size_t row_size = sizeof(bsw_group_row);
    char *room = calloc((size_t)capacity + 1, row_size + (hashed ? sizeof(uint64_t) : 0));
    if (!room) return false;
    groups->allocation = room;
    groups->capacity = capacity;
    groups->rows = (bsw_group_row *)(room + -(uintptr_t)room % row_size);
    groups->ids = hashed ? (uint64_t *)(groups->rows + capacity) : NULL;
    return true;
}

/* The bits in which ids differ from the first bound their range, and are quick to gather. */
static bool open_table(table *groups, const bsw_group_job *job, bsw_group_row few[FIRST_ROWS]) {
    int64_t buffer[BSW_TILE_ENTRIES];
    const int64_t count = job->entries.count;
    const uint64_t most_rows = (uint64_t)larger(count / 2, FIRST_ROWS);
    const uint64_t first = (uint64_t)read_whole(job->ids.type, job->ids.data, 0);
    uint64_t differing = 0;
    for (int64_t done = 0; done < count && differing < most_rows; done += BSW_TILE_ENTRIES) {
        const int64_t length = smaller(count - done, BSW_TILE_ENTRIES);
        const int64_t *ids = bsw_read_ids(&job->ids, done, length, buffer);
        differing |= bsw_group_kernels()->differing_bits(ids, length, first);
    }
    *groups = (table){.job = job, .capacity_log = FIRST_ROWS_LOG};
    if (differing >= most_rows) return allocate_rows(groups, FIRST_ROWS, true);
    groups->capacity = (int64_t)differing + 1;
    if (groups->capacity > FIRST_ROWS) return allocate_rows(groups, groups->capacity, false);
    groups->rows = memset(few, 0, (size_t)groups->capacity * sizeof *few);
    return true;
}

BSW_INLINE int64_t home_row(const table *groups, uint64_t id) {
    return hash_id(id, groups->capacity_log);
}

/* The id's row, or the free one where it belongs. */
BSW_INLINE int64_t probe(const table *groups, uint64_t id) {
    int64_t row = home_row(groups, id);
    while (groups->ids[row] != id && groups->rows[row].total.count != 0)
        row = (row + 1) & (groups->capacity - 1);
    return row;
}

static void claim_row(table *groups, int64_t row, uint64_t id) {
    groups->ids[row] = id;
    groups->longest_probe =
        larger(groups->longest_probe, (row - home_row(groups, id)) & (groups->capacity - 1));
}

/* No free row lies on the way to an id's own. An id that has none gets another's. */
BSW_INLINE int64_t known_row(const table *groups, uint64_t id) {
    int64_t row = home_row(groups, id);
    for (int64_t left = groups->longest_probe; groups->ids[row] != id && left > 0; left--)
        row = (row + 1) & (groups->capacity - 1);
    return row;
}

static bool grow(table *groups) {
    table grown = *groups;
    grown.capacity_log++;
    grown.longest_probe = 0;
    if (!allocate_rows(&grown, 2 * groups->capacity, true)) return false;
    for (int64_t old = 0; old < groups->capacity; old++) {
        if (groups->rows[old].total.count == 0) continue;
        const int64_t row = probe(&grown, groups->ids[old]);
        grown.rows[row] = groups->rows[old];
        claim_row(&grown, row, groups->ids[old]);
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that each growth replaces this */
    free(groups->allocation);
    *groups = grown;
    return true;
}

/* Sums each group from its first score, giving it a row then. */
static bool sum_hashed(table *groups) {
    const int64_t count = groups->job->entries.count;
    id_tile tile;
    const bsw_entry_tile *entries = &tile.entries;
    for (int64_t first = 0; first < count; first += entries->count) {
        open_tile(&tile, groups->job, first, count);
        for (int64_t at = 0; at < entries->count; at++) {
            if (entries->mask && !entries->mask[at]) continue;
            const uint64_t id = (uint64_t)tile.ids[at];
            const int64_t row = probe(groups, id);
            sums *total = &groups->rows[row].total;
            add_entry(total, load(entries->type, entries->x, at, 1));
            if (total->count > 1) continue;
            claim_row(groups, row, id);
            if (++groups->used > groups->capacity / 2 && !grow(groups)) return false;
        }
    }
    return true;
}

/* Over scores whose groups have rows. */
static void run_pass(bsw_group_pass *pass, const table *groups, int64_t first, int64_t end) {
    id_tile tile;
    double weight_buffer[BSW_TILE_ENTRIES];
    const bsw_entry_tile *entries = &tile.entries;
    for (; first < end; first += entries->count) {
        open_tile(&tile, groups->job, first, end);
        bsw_membership members = {groups->rows, tile.ids, (uint64_t)groups->capacity - 1, NULL,
                                  weight_type(groups->job)};
        if (pass == bsw_group_kernels()->weigh) {
            members.weights = bsw_read_tile(&groups->job->weights, first, entries->count,
                                            members.weight_type, weight_buffer);
        }
        if (groups->ids) {
            for (int64_t at = 0; at < entries->count; at++) {
                const bool kept = !entries->mask || entries->mask[at];
                tile.id_buffer[at] = kept ? known_row(groups, (uint64_t)tile.ids[at]) : 0;
            }
            members.keys = tile.id_buffer;
        }
        pass(entries, &members);
        if (pass == bsw_group_kernels()->write) deliver_entries(entries, &groups->job->entries);
    }
}

static void sum_from_origins(const table *groups) {
    run_pass(bsw_group_kernels()->sum, groups, 0, groups->job->entries.count);
}

static bool has_poor_origin(const table *groups) {
    if (groups->job->entries.count <= MOST_LOSS) return false;
    for (int64_t row = 0; row < groups->capacity; row++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes no ids for no rows */
        if (is_origin_poor(groups->rows[row].total)) return true;
    }
    return false;
}

static bool sum_groups(table *groups) {
    if (groups->ids) {
        if (!sum_hashed(groups)) return false;
    } else {
        run_pass(bsw_group_kernels()->set_origins, groups, 0, groups->job->entries.count);
        sum_from_origins(groups);
    }
    if (!has_poor_origin(groups)) return true;
    for (bsw_group_row *row = groups->rows; row < groups->rows + groups->capacity; row++)
        row->total = (sums){.origin = mean_of(moments_of(row->total))};
    sum_from_origins(groups);
    return true;
}

static void write_entries(void *groups, int64_t first, int64_t end) {
    const unsigned mode = enter_float_mode(false);
    run_pass(bsw_group_kernels()->write, groups, first, end);
    leave_float_mode(mode);
}

static void settle_standards(table *groups, int64_t threads) {
    const bsw_scaling how = groups->job->scaling;
    const double batch_std = how.scale == BSW_SCALE_BATCH ? bsw_batch_std(groups->job, threads) : 0;
    bsw_group_kernels()->settle(groups->rows, groups->capacity, how, batch_std);
}

/* The weighted mean, as the nearest number of the scores' type and the rest. A rest that is within
 * the rounding of the sums is dropped, so that equal scores give exactly 0. */
static standard weighted_mean(const bsw_group_row *row, bsw_type type) {
    const double offset = row->weighted.sum / row->weighted.weight;
    const double mean = row->weighted.origin + offset;
    const double origin = type == BSW_FLOAT32 ? (float)mean : mean;
    const double rest = offset - (origin - row->weighted.origin);
    const bool is_noise = fabs(rest) <= (row->weighted.count + 1) * DBL_EPSILON * fabs(offset);
    return (standard){origin, is_noise ? 0 : rest, row->weighted.count > 1};
}

/* Sums from 0 have digits to spare for float32. Those of float64 are taken again from the mean.
 * The rows start at 0, and get their factors from `spreads` if there is a scale. False if a
 * group is so light that products may have underflowed, which its equal scores would not survive.
 */
static bool weigh_groups(const table *groups, const bsw_group_row *spreads) {
    const bsw_group_job *job = groups->job;
    const bsw_type type = working_type(&job->entries);
    bsw_group_row *rows = groups->rows;
    run_pass(bsw_group_kernels()->weigh, groups, 0, job->entries.count);
    if (type == BSW_FLOAT64) {
        for (int64_t at = 0; at < groups->capacity; at++)
            rows[at].total = (sums){.origin = weighted_mean(&rows[at], type).origin};
        run_pass(bsw_group_kernels()->weigh, groups, 0, job->entries.count);
    }
    for (int64_t at = 0; at < groups->capacity; at++) {
        const double weight = rows[at].weighted.weight;
        if (weight > 0 && weight < 0x1p-200) return false;
        standard by = weighted_mean(&rows[at], type);
        if (job->scaling.scale != BSW_SCALE_NONE) by.factor = spreads[at].by.factor;
        if (weight == 0) by.factor = 0;
        rows[at].by = by;
    }
    return true;
}

static bool standardize_table(table *groups, int64_t threads) {
    const bsw_group_job *job = groups->job;
    const bool needs_sums =
        !job->weights.type || job->scaling.scale != BSW_SCALE_NONE || groups->ids;
    if (needs_sums) {
        if (!sum_groups(groups)) return false;
        settle_standards(groups, threads);
    }
    table final = *groups;
    final.allocation = NULL;
    if (job->weights.type) {
        if (needs_sums && !allocate_rows(&final, groups->capacity, false)) return false;
        final.ids = groups->ids;
        if (!weigh_groups(&final, groups->rows)) {
            free(final.allocation);
            return bsw_standardize_by_line(job, threads);
        }
    }
    bsw_run_tasks(write_entries, &final, job->entries.count, BATCH,
                  bsw_threads_for(job->entries.count, threads));
    free(final.allocation);
    return true;
}

bool bsw_standardize_by_id(const bsw_group_job *job, int64_t threads) {
    const int64_t size = even_run_length(job);
    if (size) {
        bsw_group_job by_size = *job;
        by_size.size = size;
        bsw_standardize_by_size(&by_size, threads);
        return true;
    }
    const unsigned mode = enter_float_mode(false);
    table groups;
    bsw_group_row few[FIRST_ROWS];
    const bool is_done = open_table(&groups, job, few) && standardize_table(&groups, threads);
    free(groups.allocation);
    leave_float_mode(mode);
    return is_done;
}
