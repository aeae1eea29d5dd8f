/* n-step windows where steps lie side by side. Chunks lie on a grid that the thread count does not
 * move. Each is read with the n steps after it, and written episode by episode. */
#include "core/threads.h"
#include "cpu/nstep_lines.h"

typedef struct {
    const bsw_job *job;
    const bsw_nstep_table *kernels;
    const bsw_convert_table *convert;
    bsw_type type; /* in which the kernels see values and results */
    int64_t n, chunk, chunks, shares;
    int64_t length, lines; /* in a plane; a line joins its sequences if memory does */
    int64_t capacity;      /* of each buffer, in elements */
    line_memory memory;
} along_plan;

typedef struct {
    double *rewards, *following, *out, *sums;
    uint8_t *terminated, *truncated;
} buffers;

static int64_t room_each(const along_plan *plan) {
    return plan->capacity * (3 * (int64_t)sizeof(double) + 2) + stretch_room(plan->n);
}

static buffers buffers_of(const along_plan *plan, int64_t share) {
    const int64_t capacity = plan->capacity;
    uint8_t *flags = (uint8_t *)plan->memory.rooms + share * room_each(plan);
    double *numbers = (double *)(flags + 2 * capacity);
    return (buffers){numbers, numbers + capacity, numbers + 2 * capacity, numbers + 3 * capacity,
                     flags,   flags + capacity};
}

static bool is_in_place(const bsw_operand *operand, bsw_type type) {
    return operand->step_stride == 1 &&
           (type == BSW_BOOL ? type_size(operand->type) == 1 : operand->type == (int)type);
}

/* Consecutive elements of `type`: the caller's own, or else a copy in `buffer`. */
static const void *present(const along_plan *plan, const bsw_operand *operand, int64_t line,
                           int64_t first, int64_t count, bsw_type type, void *buffer) {
    if (!operand->type) return NULL;
    const bsw_patch patch = patch_of(operand, line, first, count);
    if (is_in_place(operand, type)) return patch.data;
    plan->convert->gather(&patch, buffer, type);
    return buffer;
}

/* The discounts and `last` of a line's steps from `first` up to `end`, as reaches_along has them.
 */
static void write_reaches(const along_plan *plan, const bsw_operand *operand, int64_t line,
                          int64_t first, int64_t end, const double *discounts, int64_t last,
                          int64_t slope) {
    if (first >= end) return;
    const bsw_operand *out = &operand[SLOT_OUT_2];
    plan->kernels->of[out->type == BSW_FLOAT32].reaches_along(
        discounts, last, slope,
        &(bsw_reaches){address_at(out, line, first), address_at(&operand[SLOT_LAST], line, first),
                       out->step_stride, operand[SLOT_LAST].step_stride, end - first});
}

/* One episode's steps from `first` up to `stop`. Its windows from `cut` on reach its `last`. */
static void write_episode_reaches(const along_plan *plan, const bsw_operand *operand, int64_t line,
                                  int64_t sequence, int64_t first, int64_t cut, int64_t stop,
                                  int64_t last, step_flags flags) {
    const int64_t to_time = plan->job->offsets.data ? 0 : -sequence * plan->job->steps;
    write_reaches(plan, operand, line, first, cut, &plan->memory.discounts[plan->n],
                  to_time + first + plan->n - 1, 0);
    const double *discounts = plan->memory.discounts + (flags.terminated ? plan->n + 1 : 0);
    write_reaches(plan, operand, line, cut, stop, &discounts[last + 1 - cut], to_time + last, 1);
}

static void write_chunk(const along_plan *plan, const buffers *room, const bsw_operand *operand,
                        int64_t line, int64_t origin) {
    const bsw_job *job = plan->job;
    const int64_t written = smaller(plan->chunk, plan->length - origin);
    const int64_t read = smaller(written + plan->n, plan->length - origin);
    const bsw_patch rewards = patch_of(&operand[SLOT_REWARDS], line, origin, read);
    plan->convert->gather(&rewards, room->rewards, BSW_FLOAT64);
    memset(room->rewards + read, 0, BSW_NSTEP_PADDING * sizeof(double));
    const uint8_t *terminated =
        present(plan, &operand[SLOT_TERMINATED], line, origin, read, BSW_BOOL, room->terminated);
    const uint8_t *truncated =
        present(plan, &operand[SLOT_TRUNCATED], line, origin, read, BSW_BOOL, room->truncated);
    const bsw_operand following = following_values(operand);
    const bsw_patch out = patch_of(&operand[SLOT_OUT], line, origin, written);
    const bsw_stretch stretch = {
        room->rewards,
        present(plan, &following, line, origin, read - 1, plan->type, room->following),
        is_in_place(&operand[SLOT_OUT], plan->type) ? out.data : room->out,
        operand[SLOT_GAMMA].number,
        plan->n,
        room->sums};

    const bool narrow = plan->type == BSW_FLOAT32;
    int64_t sequence =
        job->offsets.data ? packed_sequence_at(&job->offsets, origin) : origin / job->steps;
    for (int64_t first = 0; first < written;) {
        int64_t end = sequence_end(job, sequence);
        while (end <= origin + first)
            end = sequence_end(job, ++sequence);
        /* An episode that outlasts what was read seems to end there, too late to cut a window. */
        const int64_t limit = smaller(end - origin, read);
        const int64_t last = plan->kernels->find_flag(terminated, truncated, first, limit - 1);
        const int64_t cut = larger(first, last + 1 - plan->n);
        if (cut > first) plan->kernels->of[narrow].whole_windows(&stretch, first, cut);
        const step_flags flags = {terminated && terminated[last], truncated && truncated[last], 0};
        if (plan->memory.discounts) {
            write_episode_reaches(plan, operand, line, sequence, origin + first, origin + cut,
                                  origin + smaller(last + 1, written), origin + last, flags);
        }
        if (cut < written) {
            plan->kernels->of[narrow].cut_windows(
                &stretch, cut, last + 1, written,
                value_at_end(operand, line, sequence, origin + last, flags));
        }
        first = last + 1;
    }
    if (stretch.out == room->out) plan->convert->scatter(room->out, plan->type, &out);
}

static void write_shares(void *shared, int64_t first, int64_t end) {
    const along_plan *plan = shared;
    const buffers room = buffers_of(plan, first);
    const int64_t lines = plan->job->planes * plan->lines;
    const int64_t tasks = lines * plan->chunks;
    bsw_operand scratch[SLOT_COUNT];
    const unsigned mode = enter_float_mode(true);
    for (int64_t task = tasks * first / plan->shares; task < tasks * end / plan->shares; task++) {
        /* Time-major sequences share cache lines, so they take turns chunk by chunk. */
        const int64_t line = plan->job->time_major ? task % lines : task / plan->chunks;
        const int64_t chunk = plan->job->time_major ? task / lines : task % plan->chunks;
        write_chunk(plan, &room, bsw_plane(plan->job, line / plan->lines, scratch),
                    line % plan->lines, chunk * plan->chunk);
    }
    leave_float_mode(mode);
}

static bool are_sequences_joined(const bsw_job *job) {
    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++) {
        const bsw_operand *operand = &job->operand[slot];
        if (operand->sequence_stride != job->steps * operand->step_stride) return false;
    }
    return true;
}

bool bsw_nstep_fits_along(int64_t n) { return n <= LONGEST_CHUNK; }

bsw_status bsw_nstep_along(const bsw_job *job, const bsw_nstep *nstep, const bsw_context *context) {
    const int64_t n = nstep->n;
    along_plan plan = {.job = job,
                       .kernels = bsw_nstep_kernels(),
                       .convert = bsw_convert_kernels(),
                       .type = stretch_type(job->operand),
                       .n = n,
                       .chunk = chunk_for(n),
                       .lines = are_sequences_joined(job) ? 1 : job->sequences,
                       .shares = bsw_threads_for(job_size(job), context->threads)};
    plan.length = job->steps * job->sequences / plan.lines;
    plan.chunks = divide_up(plan.length, plan.chunk);
    plan.capacity = divide_up(smaller(plan.chunk + n, plan.length) + BSW_NSTEP_PADDING, 64) * 64;
    BSW_TRY(allocate_rooms(&plan.memory, job, nstep, plan.shares * room_each(&plan), context));
    bsw_run_tasks(write_shares, &plan, plan.shares, 1, (int)plan.shares);
    free(plan.memory.block);
    return BSW_OK;
}
