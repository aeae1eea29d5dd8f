/* Standardises groups of consecutive entries. Threads share small groups, or the parts of a large
 * one, which lie on a grid that their number does not move. */
#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/reductions.h"
#include "cpu/score_kernels.h"
#include "walks/statistics.h"

BSW_ISA_DISPATCH(bsw_score_table, bsw_score_kernels)

enum { MOST_PARTS = 256, BATCH = 32 * BSW_TILE_ENTRIES };

typedef struct {
    const bsw_entries *entries;
    int64_t first, end, part_size, part_count;
    moments part[MOST_PARTS];
    standard by;
} large_group;

static void divide_group(large_group *group, const bsw_entries *entries, int64_t first,
                         int64_t size) {
    group->entries = entries;
    group->first = first;
    group->end = first + size;
    group->part_size = divide_up(size, (int64_t)MOST_PARTS * BATCH) * BATCH;
    group->part_count = divide_up(size, group->part_size);
}

static int64_t part_start(const large_group *group, int64_t part) {
    return smaller(group->first + part * group->part_size, group->end);
}

static void measure_parts(void *shared, int64_t first, int64_t end) {
    large_group *group = shared;
    const unsigned mode = enter_float_mode(false);
    bsw_entry_tile tile;
    for (int64_t part = first; part < end; part++) {
        moments total = {0};
        const int64_t part_end = part_start(group, part + 1);
        for (int64_t at = part_start(group, part); at < part_end; at += tile.count) {
            bsw_open_entries(&tile, group->entries, at, part_end);
            total = join_moments(total, bsw_score_kernels()->measure(&tile));
        }
        group->part[part] = total;
    }
    leave_float_mode(mode);
}

static void write_parts(void *shared, int64_t first, int64_t end) {
    const large_group *group = shared;
    const unsigned mode = enter_float_mode(false);
    bsw_entry_tile tile;
    const int64_t last_end = part_start(group, end);
    const bsw_type type = working_type(group->entries);
    const bool is_in_place = !needs_buffer(&group->entries->x, type) &&
                             !needs_buffer(&group->entries->out, type) &&
                             !needs_buffer(&group->entries->mask, BSW_BOOL);
    for (int64_t at = part_start(group, first); at < last_end; at += tile.count) {
        bsw_open_entries(&tile, group->entries, at, last_end);
        if (is_in_place) tile.count = last_end - at;
        bsw_score_kernels()->standardize(&tile, group->by);
        deliver_entries(&tile, group->entries);
    }
    leave_float_mode(mode);
}

static int team_for(int64_t entries, int64_t threads) {
    return bsw_threads_for(entries / 2, threads);
}

static moments measure_group(large_group *group, int team) {
    bsw_run_tasks(measure_parts, group, group->part_count, 1, team);
    moments total = {0};
    for (int64_t part = 0; part < group->part_count; part++)
        total = join_moments(total, group->part[part]);
    return total;
}

static moments measure_all(const bsw_entries *entries, int64_t threads) {
    large_group all;
    divide_group(&all, entries, 0, entries->count);
    return measure_group(&all, team_for(entries->count, threads));
}

double bsw_batch_std(const bsw_group_job *job, int64_t threads) {
    return standard_deviation(measure_all(&job->entries, threads), job->scaling.ddof);
}

void bsw_cpu_moments(const bsw_moments_job *job, int64_t threads) {
    const unsigned mode = enter_float_mode(false);
    report_moments(job, job->entries.count ? measure_all(&job->entries, threads)
                                           : merge_known(&job->known));
    leave_float_mode(mode);
}

void bsw_cpu_whiten_by(const bsw_entries *entries, const bsw_known_moments *known,
                       bsw_scaling scaling, int64_t threads) {
    const unsigned mode = enter_float_mode(false);
    large_group all;
    divide_group(&all, entries, 0, entries->count);
    all.by = standard_of(merge_known(known), scaling, 0);
    bsw_run_tasks(write_parts, &all, all.part_count, 1, team_for(entries->count, threads));
    leave_float_mode(mode);
}

typedef struct {
    const bsw_group_job *job;
    double batch_std;
    int team; /* within a group */
} plan;

static void run_large_groups(void *shared, int64_t first, int64_t end) {
    const plan *work = shared;
    const bsw_group_job *job = work->job;
    const unsigned mode = enter_float_mode(false);
    large_group group;
    for (int64_t index = first; index < end; index++) {
        divide_group(&group, &job->entries, index * job->size, job->size);
        group.by = standard_of(measure_group(&group, work->team), job->scaling, work->batch_std);
        bsw_run_tasks(write_parts, &group, group.part_count, 1, work->team);
    }
    leave_float_mode(mode);
}

static void run_small_groups(void *shared, int64_t first, int64_t end) {
    const plan *work = shared;
    const bsw_group_job *job = work->job;
    const unsigned mode = enter_float_mode(false);
    const int64_t per_tile = BSW_TILE_ENTRIES / job->size;
    bsw_entry_tile tile;
    for (; first < end; first += per_tile) {
        bsw_open_entries(&tile, &job->entries, first * job->size,
                         smaller(first + per_tile, end) * job->size);
        bsw_score_kernels()->standardize_groups(&tile, job, work->batch_std);
        deliver_entries(&tile, &job->entries);
    }
    leave_float_mode(mode);
}

void bsw_standardize_by_size(const bsw_group_job *job, int64_t threads) {
    const unsigned mode = enter_float_mode(false);
    const int64_t groups = job->entries.count / job->size;
    const int between = (int)smaller(team_for(job->entries.count, threads), groups);
    const int within = team_for(job->size, threads);
    plan work = {job, job->scaling.scale == BSW_SCALE_BATCH ? bsw_batch_std(job, threads) : 0,
                 within > between ? within : 1};
    bsw_run_tasks(job->size <= BSW_TILE_ENTRIES ? run_small_groups : run_large_groups, &work,
                  groups, divide_up(BATCH, job->size), within > between ? 1 : between);
    leave_float_mode(mode);
}
