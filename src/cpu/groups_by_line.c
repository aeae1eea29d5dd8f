/* Standardises groups that lie in several lines, or have weights. Arrays that are not contiguous or
 * have another type are copied first. Threads share strips of lines, a group at a time. */
#include "core/threads.h"
#include "cpu/flat_tiles.h"
#include "cpu/float_mode.h"
#include "cpu/group_ids.h"
#include "cpu/group_line_kernels.h"
#include "cpu/reductions.h"

#include <stdlib.h>

BSW_ISA_DISPATCH(bsw_group_line_table, bsw_group_line_kernels)

enum { BATCH = 32 * BSW_TILE_ENTRIES, MOST_BUFFERS = 8 };

/* Freed together. */
typedef struct {
    void *held[MOST_BUFFERS];
    int count;
    bool failed;
} buffers;

static void *take(buffers *memory, int64_t count, int64_t size) {
    void *room = count <= PTRDIFF_MAX / size ? malloc((size_t)(count * size)) : NULL;
    memory->failed |= !room;
    return memory->held[memory->count++] = room;
}

static const void *read_all(buffers *memory, const bsw_flat *flat, int64_t count, bsw_type type) {
    void *room = needs_buffer(flat, type) ? take(memory, count, type_size(type)) : NULL;
    return memory->failed ? NULL : bsw_read_tile(flat, 0, count, type, room);
}

static bsw_packed_scores pack(buffers *memory, const bsw_group_job *job) {
    const bsw_entries *entries = &job->entries;
    const int64_t count = entries->count;
    bsw_packed_scores scores = {.type = working_type(entries),
                                .weight_type = weight_type(job),
                                .out = (void *)entries->out.data,
                                .count = count};
    scores.x = read_all(memory, &entries->x, count, scores.type);
    scores.weights = read_all(memory, &job->weights, count, scores.weight_type);
    scores.mask = read_all(memory, &entries->mask, count, BSW_BOOL);
    if (needs_buffer(&entries->out, scores.type))
        scores.out = take(memory, count, type_size(scores.type));
    return scores;
}

/* A task is one strip of one group in one plane, numbered with the strip fastest. */
typedef struct {
    bsw_packed_scores scores;
    bsw_scaling scaling;
    bsw_strip_pass *pass;
    int64_t length, lines, line_stride, position_stride; /* within a plane */
    int64_t strip_lines, strips;
    int64_t groups, size;
    const int64_t *positions, *starts; /* group i is positions[starts[i]] on; NULL with a size */
    double *batch_std;                 /* of every line, or NULL */
} plan;

static bsw_group_strip strip_at(const plan *work, int64_t plane, int64_t group, int64_t line) {
    return (bsw_group_strip){
        .start = plane * work->length * work->lines + line * work->line_stride +
                 group * work->size * work->position_stride,
        .lines = smaller(work->lines - line, work->strip_lines),
        .positions = work->starts ? work->positions + work->starts[group] : NULL,
        .size = work->starts ? work->starts[group + 1] - work->starts[group] : work->size,
        .batch_std = work->batch_std ? work->batch_std + plane * work->lines + line : NULL};
}

static void run_strips(void *shared, int64_t first, int64_t end) {
    const plan *work = shared;
    const unsigned mode = enter_float_mode(false);
    int64_t line = first % work->strips * work->strip_lines;
    int64_t group = first / work->strips % work->groups;
    int64_t plane = first / work->strips / work->groups;
    const int64_t together = BSW_STRIP_LINES / BSW_STRIP_UNIT /
                             divide_up(smaller(work->lines, work->strip_lines), BSW_STRIP_UNIT);
    bsw_strips strips = {&work->scores, work->line_stride, work->position_stride, .count = 0};
    for (; first < end; first++) {
        strips.strip[strips.count] = strip_at(work, plane, group, line);
        strips.count += strips.strip[strips.count].size > 0;
        if (strips.count == together || first == end - 1) {
            work->pass(&strips, &work->scaling);
            strips.count = 0;
        }
        line += work->strip_lines;
        if (line < work->lines) continue;
        line = 0;
        if (++group < work->groups) continue;
        group = 0;
        plane++;
    }
    leave_float_mode(mode);
}

static void run_plan(plan *work, bsw_strip_pass *pass, int64_t threads) {
    const int64_t count = work->scores.count;
    const int64_t tasks = count / work->length / work->lines * work->strips * work->groups;
    work->pass = pass;
    bsw_run_tasks(run_strips, work, tasks, divide_up(BATCH, divide_up(count, tasks)),
                  bsw_threads_for(count, threads));
}

/* With each line as one group. Lines that lie end to end make up one plane. */
static plan plan_lines(const bsw_packed_scores *scores, const bsw_group_job *job, int64_t length) {
    const bool side_by_side = job->width > 1;
    plan work = {.scores = *scores,
                 .scaling = job->scaling,
                 .length = length,
                 .lines = side_by_side ? job->width : scores->count / length,
                 .line_stride = side_by_side ? 1 : length,
                 .position_stride = job->width,
                 .strip_lines = side_by_side ? BSW_STRIP_LINES : BSW_STRIP_UNIT,
                 .groups = 1,
                 .size = length};
    work.strips = divide_up(work.lines, work.strip_lines);
    return work;
}

/* A counting sort, which keeps each group's members in order. */
static void list_members(plan *work, buffers *memory, const int64_t *numbers) {
    int64_t *starts = take(memory, work->groups + 1, sizeof *starts);
    int64_t *positions = take(memory, work->length, sizeof *positions);
    if (memory->failed) return;
    memset(starts, 0, (size_t)(work->groups + 1) * sizeof *starts);
    for (int64_t at = 0; at < work->length; at++)
        starts[numbers[at]]++;
    for (int64_t group = 1; group <= work->groups; group++)
        starts[group] += starts[group - 1];
    for (int64_t at = work->length - 1; at >= 0; at--)
        positions[--starts[numbers[at]]] = at;
    work->starts = starts;
    work->positions = positions;
}

static void standardize_packed(buffers *memory, const bsw_packed_scores *scores,
                               const bsw_group_job *job, int64_t threads) {
    const bool is_one_line = job->length == scores->count;
    const bool by_batch = job->scaling.scale == BSW_SCALE_BATCH;
    const double only_std = by_batch && is_one_line ? bsw_batch_std(job, threads) : 0;
    int64_t *numbers = job->size ? NULL : take(memory, job->length, sizeof *numbers);
    const int64_t numbered = numbers ? bsw_number_groups(&job->ids, job->length, numbers) : 0;
    memory->failed |= !job->size && !numbered;
    if (memory->failed) return;
    /* The groups of a lone line become the lines, so that they fill the vectors. */
    plan work = plan_lines(scores, job, is_one_line && job->size ? job->size : job->length);
    const int64_t all_lines = scores->count / work.length;
    work.batch_std = by_batch ? take(memory, all_lines, sizeof *work.batch_std) : NULL;
    if (memory->failed) return;
    if (by_batch && !is_one_line) run_plan(&work, bsw_group_line_kernels()->measure, threads);
    for (int64_t line = 0; by_batch && is_one_line && line < all_lines; line++)
        work.batch_std[line] = only_std;
    work.size = job->size;
    work.groups = numbers ? numbered : work.length / job->size;
    if (numbers) list_members(&work, memory, numbers);
    if (!memory->failed) run_plan(&work, bsw_group_line_kernels()->standardize, threads);
}

bool bsw_standardize_by_line(const bsw_group_job *job, int64_t threads) {
    const unsigned mode = enter_float_mode(false);
    buffers memory = {0};
    const bsw_packed_scores scores = pack(&memory, job);
    if (!memory.failed) standardize_packed(&memory, &scores, job, threads);
    if (!memory.failed)
        bsw_deliver_tile(&job->entries.out, 0, scores.count, scores.type, scores.out);
    for (int at = 0; at < memory.count; at++)
        free(memory.held[at]);
    leave_float_mode(mode);
    return !memory.failed;
}
