/* A row for each episode. Sequences are walked backwards in strips, so rows are filled from the
 * last, once a first walk over the flags has counted them. */
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/float_mode.h"
#include "cpu/stage.h"
#include "cpu/vector.h"
#include "formulas/formulas.h"

enum { STRIP = 256 };
enum { COLUMN_SEQUENCE, COLUMN_START, COLUMN_LENGTH, COLUMN_RETURNS, COLUMN_ENDING };

typedef struct {
    const bsw_job *job;
    bsw_stage_plan flags_stage, whole_stage;
    int64_t width, plane_strips, strips, parts;
    bsw_episode_counts *tally;
    const bsw_episode_counts *counts;
    const bsw_array *const *columns;
} episode_plan;

/* The episode that a sequence's walk is in. */
typedef struct {
    int64_t row; /* counts down as episodes open */
    int64_t start, length;
    double y;
    int8_t ending;
} walker;

typedef struct {
    const bsw_operand *operand;
    bsw_window window;
    int64_t sequence; /* the number of its first sequence in the whole job */
} strip;

static strip find_strip(const episode_plan *plan, int64_t index, bsw_operand *scratch) {
    const bsw_job *job = plan->job;
    if (job->offsets.data) {
        const int64_t start = clamped(packed_start(&job->offsets, index), 0, job->steps);
        const int64_t end = clamped(packed_start(&job->offsets, index + 1), start, job->steps);
        return (strip){job->operand, {0, 1, start, end - start}, index};
    }
    const int64_t plane = index / plan->plane_strips;
    const int64_t first = index % plan->plane_strips * plan->width;
    return (strip){bsw_plane(job, plane, scratch),
                   {first, smaller(plan->width, job->sequences - first), 0, job->steps},
                   plane * job->sequences + first};
}

static void write_row(const episode_plan *plan, walker episode, int64_t sequence) {
    if (episode.row < 0) return; /* the flags changed after they were counted */
    const bsw_array *const *columns = plan->columns;
    const int64_t wholes[] = {sequence, episode.start, episode.length};
    for (int column = COLUMN_SEQUENCE; column <= COLUMN_LENGTH; column++) {
        ((int64_t *)columns[column]->data)[episode.row * stride_of(columns[column], 0)] =
            wholes[column];
    }
    const bsw_array *returns = columns[COLUMN_RETURNS];
    write_result(returns->type, (void *)returns->data, episode.row * stride_of(returns, 0),
                 episode.y);
    const bsw_array *ending = columns[COLUMN_ENDING];
    ((int8_t *)ending->data)[episode.row * stride_of(ending, 0)] = episode.ending;
}

BSW_INLINE bool flag_at(const bsw_tile *tile, bsw_slot slot, int64_t row, int64_t column,
                        bool absent) {
    const uint8_t *flags = tile->data[slot];
    return flags ? flags[row * tile->pitch[slot] + column] != 0 : absent;
}

BSW_INLINE double number_at(const bsw_tile *tile, bsw_type type, bsw_slot slot, int64_t row,
                            int64_t column) {
    if (!tile->data[slot]) return tile->number[slot];
    return read_element(type == BSW_FLOAT32 ? BSW_FLOAT32 : BSW_FLOAT64, tile->data[slot],
                        row * tile->pitch[slot] + column);
}

BSW_INLINE void walk_tile(const episode_plan *plan, const bsw_tile *source, int64_t first_step,
                          int64_t sequence, int64_t width, bool listing, walker *restrict walkers) {
    const bsw_tile tile = *source;
    const bsw_type type = plan->whole_stage.type;
    for (int64_t row = tile.rows - 1; row >= 0; row--) {
        for (int64_t column = 0; column < width; column++) {
            if (!flag_at(&tile, SLOT_MASK, row, column, true)) continue;
            walker *episode = &walkers[column];
            const step_flags flags = {flag_at(&tile, SLOT_TERMINATED, row, column, false),
                                      flag_at(&tile, SLOT_TRUNCATED, row, column, false),
                                      episode->length > 0};
            step s = {0};
            settle_ending(&s, flags, 0, 0);
            if (!s.goes_on) {
                if (listing && flags.has_next) write_row(plan, *episode, sequence + column);
                episode->row--;
                episode->length = 0;
                episode->ending = flags.terminated  ? BSW_TERMINATED
                                  : flags.truncated ? BSW_TRUNCATED
                                                    : BSW_UNFINISHED;
            }
            episode->length++;
            if (!listing) continue;
            episode->start = first_step + row;
            s.reward = number_at(&tile, type, SLOT_REWARDS, row, column);
            s.gamma = number_at(&tile, type, SLOT_GAMMA, row, column);
            episode->y = apply_terms(returns_terms(&s), s.goes_on, episode->y);
        }
    }
}

BSW_INLINE void walk_strip(const episode_plan *plan, bsw_stage *stage, strip part, bool listing,
                           walker *walkers) {
    const bsw_stage_plan *staging = listing ? &plan->whole_stage : &plan->flags_stage;
    bsw_window window = part.window;
    window.step += window.steps;
    while (window.step > part.window.step) {
        window.steps =
            smaller(staging->capacity / window.sequences, window.step - part.window.step);
        window.step -= window.steps;
        bsw_stage_in(stage, staging, part.operand, window, false);
        if (window.sequences == 1) {
            walker alone = walkers[0]; /* in registers */
            walk_tile(plan, &stage->tile, window.step, part.sequence, 1, listing, &alone);
            walkers[0] = alone;
        } else {
            walk_tile(plan, &stage->tile, window.step, part.sequence, window.sequences, listing,
                      walkers);
        }
    }
}

/* Leaves each walker at the row after its sequence's last, given the strip's. */
static int64_t count_strip(const episode_plan *plan, bsw_stage *stage, strip part, int64_t end_row,
                           walker *walkers) {
    memset(walkers, 0, (size_t)part.window.sequences * sizeof *walkers);
    walk_strip(plan, stage, part, false, walkers);
    int64_t total = 0;
    for (int64_t column = part.window.sequences - 1; column >= 0; column--) {
        const int64_t episodes = -walkers[column].row;
        walkers[column] = (walker){.row = end_row - total};
        total += episodes;
    }
    return total;
}

/* Returns the strip's first row. */
static int64_t list_strip(const episode_plan *plan, bsw_stage *stage, strip part, int64_t end_row,
                          walker *walkers) {
    walkers[0] = (walker){.row = end_row};
    if (part.window.sequences > 1) count_strip(plan, stage, part, end_row, walkers);
    walk_strip(plan, stage, part, true, walkers);
    for (int64_t column = 0; column < part.window.sequences; column++) {
        if (walkers[column].length) write_row(plan, walkers[column], part.sequence + column);
    }
    return walkers[0].row;
}

static void walk_parts(void *shared, int64_t first, int64_t end) {
    const episode_plan *plan = shared;
    const int64_t part_strips = divide_up(plan->strips, plan->parts);
    bsw_operand scratch[SLOT_COUNT];
    bsw_stage stage;
    walker walkers[STRIP];
    const unsigned mode = enter_float_mode(plan->job->contracting);
    for (int64_t part = first; part < end; part++) {
        int64_t rows = plan->tally ? 0 : plan->counts->end_row[part];
        for (int64_t index = smaller((part + 1) * part_strips, plan->strips) - 1;
             index >= part * part_strips; index--) {
            const strip next = find_strip(plan, index, scratch);
            rows = plan->tally ? rows + count_strip(plan, &stage, next, 0, walkers)
                               : list_strip(plan, &stage, next, rows, walkers);
        }
        if (plan->tally) plan->tally->end_row[part] = rows;
    }
    leave_float_mode(mode);
}

static void walk_job(episode_plan *plan, int64_t threads) {
    const bsw_job *job = plan->job;
    bsw_plan_stage(&plan->whole_stage, job,
                   job->time_major ? TILE_STEPS_BY_SEQUENCES : TILE_ONE_COLUMN);
    plan->flags_stage = plan->whole_stage;
    plan->flags_stage.buffered &= ~(1U << SLOT_REWARDS | 1U << SLOT_GAMMA);
    plan->width = job->time_major ? STRIP : 1;
    plan->plane_strips = divide_up(job->sequences, plan->width);
    plan->strips = job->offsets.data ? job->offsets.count : job->planes * plan->plane_strips;
    plan->parts = smaller(plan->strips, BSW_EPISODE_PARTS);
    bsw_run_tasks(walk_parts, plan, plan->parts, 1, bsw_threads_for(job_size(job), threads));
}

void bsw_tally_episodes(const bsw_job *job, bsw_episode_counts *counts, int64_t threads) {
    episode_plan plan = {.job = job, .tally = counts};
    walk_job(&plan, threads);
    counts->total = 0;
    for (int64_t part = 0; part < plan.parts; part++) {
        counts->total += counts->end_row[part];
        counts->end_row[part] = counts->total;
    }
}

void bsw_list_episodes(const bsw_job *job, const bsw_episode_counts *counts,
                       const bsw_array *const *columns, int64_t threads) {
    episode_plan plan = {.job = job, .counts = counts, .columns = columns};
    walk_job(&plan, threads);
}
