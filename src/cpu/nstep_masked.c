/* n-step windows under a mask. The unmasked steps of a sequence pass through a queue, in which they
 * lie side by side for the kernels that know no mask. Pieces lie on a grid that the thread count
 * does not move. */
#include "core/threads.h"
#include "cpu/lanes.h"
#include "cpu/nstep_lines.h"

enum {
    MASK_WORDS = 16, /* read at once */
    MASK_STEPS = MASK_WORDS * BSW_WORD,
    SHORTEST_PIECE = 65536,
    MOST_PIECES = 64 /* in a line: each may have to read the rest of the mask to find n steps */
};

typedef struct {
    const bsw_job *job;
    const bsw_nstep_table *kernels;
    const bsw_convert_table *convert;
    bsw_type type;
    int64_t n, chunk, piece, pieces, shares;
    int64_t capacity, room_each; /* in steps, and in bytes */
    line_memory memory;
} masked_plan;

enum { REWARDS, VALUES, TERMINATED, TRUNCATED, QUEUED_INPUTS };

typedef struct {
    const bsw_operand *operand;
    int64_t line, sequence; /* the second counts within the line */
    struct {
        const bsw_operand *from;
        bsw_type type;
        char *data; /* NULL if absent */
    } input[QUEUED_INPUTS];
    int64_t *time;
    double *out, *sums;
    int64_t count;
    int64_t unread, unwritten; /* times */
} step_queue;

static step_queue empty_queue(const masked_plan *plan, int64_t share, const bsw_operand *operand,
                              int64_t line) {
    const bsw_slot slots[] = {SLOT_REWARDS,
                              operand[SLOT_VALUES].type ? SLOT_VALUES : SLOT_NEXT_VALUES,
                              SLOT_TERMINATED, SLOT_TRUNCATED};
    const bsw_type types[] = {BSW_FLOAT64, plan->type, BSW_BOOL, BSW_BOOL};
    step_queue queue = {.operand = operand, .line = line};
    char *room = plan->memory.rooms + share * plan->room_each;
    for (int id = 0; id < QUEUED_INPUTS; id++) {
        queue.input[id].from = &operand[slots[id]];
        queue.input[id].type = types[id];
        queue.input[id].data = operand[slots[id]].type ? room : NULL;
        room += plan->capacity * type_size(types[id]);
    }
    queue.time = (int64_t *)room;
    queue.out = (double *)room + plan->capacity;
    queue.sums = queue.out + plan->capacity;
    return queue;
}

/* Moves the elements whose bits are set to the front. */
BSW_INLINE void keep_elements(char *data, int64_t size, uint64_t bits) {
    for (char *to = data; bits; bits &= bits - 1, to += size)
        memmove(to, data + lowest_bit(bits) * size, (size_t)size);
}

/* Adds `whole` unmasked steps from `time` on, and then those of the next `rest` that `bits` has. */
static void enqueue(const masked_plan *plan, step_queue *queue, int64_t time, int64_t whole,
                    int64_t rest, uint64_t bits) {
    for (int id = 0; id < QUEUED_INPUTS; id++) {
        if (!queue->input[id].data) continue;
        const int64_t size = type_size(queue->input[id].type);
        const bsw_patch from = patch_of(queue->input[id].from, queue->line, time, whole + rest);
        char *to = queue->input[id].data + queue->count * size;
        plan->convert->gather(&from, to, queue->input[id].type);
        to += whole * size;
        size == 8   ? keep_elements(to, 8, bits)
        : size == 4 ? keep_elements(to, 4, bits)
                    : keep_elements(to, 1, bits);
    }
    int64_t *times = queue->time + queue->count;
    for (int64_t at = 0; at < whole; at++)
        *times++ = time + at;
    for (; bits; bits &= bits - 1)
        *times++ = time + whole + lowest_bit(bits);
    queue->count = times - queue->time;
}

/* Reads up to MASK_STEPS more, but none from `end` on. */
static void read_steps(const masked_plan *plan, step_queue *queue, int64_t end) {
    const int64_t time = queue->unread;
    const int64_t count = smaller(MASK_STEPS, end - time);
    const bsw_patch mask = patch_of(&queue->operand[SLOT_MASK], queue->line, time, count);
    uint64_t words[MASK_WORDS + 1] = {0};
    plan->convert->pack_flags(&mask, words);
    for (int64_t at = 0; at < count; at += BSW_WORD) {
        const int64_t first = at;
        while (words[at / BSW_WORD] == UINT64_MAX)
            at += BSW_WORD;
        const uint64_t bits = words[at / BSW_WORD];
        if (at > first || bits)
            enqueue(plan, queue, time + first, at - first, bits ? smaller(BSW_WORD, count - at) : 0,
                    bits);
    }
    queue->unread += count;
}

static void dequeue(step_queue *queue, int64_t count) {
    queue->count -= count;
    for (int id = 0; id < QUEUED_INPUTS; id++) {
        char *data = queue->input[id].data;
        const int64_t size = type_size(queue->input[id].type);
        if (data) memmove(data, data + count * size, (size_t)(queue->count * size));
    }
    memmove(queue->time, queue->time + count, (size_t)queue->count * sizeof *queue->time);
}

static void clear(const bsw_operand *out, int64_t line, int64_t first, int64_t end) {
    if (out->step_stride == 1) {
        memset(address_at(out, line, first), 0, (size_t)((end - first) * type_size(out->type)));
        return;
    }
    for (int64_t time = first; time < end; time++)
        write_result(out->type, address_at(out, line, time), 0, 0);
}

/* Gives every step up to `end` the results of a masked one. */
static void write_masked(const masked_plan *plan, step_queue *queue, int64_t end) {
    const bsw_operand *operand = queue->operand;
    if (end == queue->unwritten) return;
    clear(&operand[SLOT_OUT], queue->line, queue->unwritten, end);
    if (plan->memory.discounts) {
        clear(&operand[SLOT_OUT_2], queue->line, queue->unwritten, end);
        for (int64_t time = queue->unwritten; time < end; time++)
            *(int64_t *)address_at(&operand[SLOT_LAST], queue->line, time) = -1;
    }
    queue->unwritten = end;
}

/* The discounts and `last` of the steps from `first` up to `stop`, whose episode ends at `last`. */
static void write_reaches(const masked_plan *plan, const step_queue *queue, int64_t first,
                          int64_t stop, int64_t last, step_flags flags) {
    const bsw_operand discounts = queue->operand[SLOT_OUT_2];
    const bsw_operand lasts = queue->operand[SLOT_LAST];
    void *to_discounts = address_at(&discounts, queue->line, 0);
    int64_t *to_lasts = address_at(&lasts, queue->line, 0);
    const int64_t n = plan->n;
    for (int64_t at = first; at < stop; at++) {
        const int64_t reach = smaller(at + n - 1, last);
        const int64_t entry = reach + 1 - at + (reach == last && flags.terminated ? n + 1 : 0);
        write_result(discounts.type, to_discounts, queue->time[at] * discounts.step_stride,
                     plan->memory.discounts[entry]);
        to_lasts[queue->time[at] * lasts.step_stride] = queue->time[reach];
    }
}

/* Takes the first `count` results to their times. */
static void spread_results(const masked_plan *plan, const step_queue *queue, int64_t count) {
    const bsw_operand out = queue->operand[SLOT_OUT];
    const int64_t *time = queue->time;
    void *to = address_at(&out, queue->line, 0);
    for (int64_t at = 0; at < count;) {
        const int64_t first = at;
        while (at + BSW_BLOCK <= count &&
               time[at + BSW_BLOCK - 1] - time[first] == at + BSW_BLOCK - 1 - first)
            at += BSW_BLOCK;
        if (at > first) {
            const bsw_patch run = patch_of(&out, queue->line, time[first], at - first);
            plan->convert->scatter((char *)queue->out + first * type_size(plan->type), plan->type,
                                   &run);
        }
        for (const int64_t stop = smaller(at + BSW_BLOCK, count); at < stop; at++) {
            write_result(out.type, to, time[at] * out.step_stride,
                         plan->type == BSW_FLOAT32 ? ((float *)queue->out)[at] : queue->out[at]);
        }
    }
}

/* The first `count` steps. The queue holds n more, or else all that their sequence has. */
static void write_steps(const masked_plan *plan, step_queue *queue, int64_t count) {
    const bsw_operand *operand = queue->operand;
    const uint8_t *terminated = (const uint8_t *)queue->input[TERMINATED].data;
    const uint8_t *truncated = (const uint8_t *)queue->input[TRUNCATED].data;
    double *rewards = (double *)queue->input[REWARDS].data;
    memset(rewards + queue->count, 0, BSW_NSTEP_PADDING * sizeof *rewards);
    const int64_t shift = operand[SLOT_VALUES].type ? type_size(plan->type) : 0;
    const bsw_stretch stretch = {rewards,    queue->input[VALUES].data + shift,
                                 queue->out, operand[SLOT_GAMMA].number,
                                 plan->n,    queue->sums};
    const bool narrow = plan->type == BSW_FLOAT32;
    const int64_t top = smaller(count + plan->n, queue->count) - 1;
    write_masked(plan, queue, queue->time[count - 1] + 1);
    for (int64_t first = 0, last; first < count; first = last + 1) {
        last = plan->kernels->find_flag(terminated, truncated, first, top);
        const step_flags flags = {terminated && terminated[last], truncated && truncated[last], 0};
        const int64_t cut = larger(first, last + 1 - plan->n);
        if (cut > first) plan->kernels->of[narrow].whole_windows(&stretch, first, cut);
        if (cut < count) {
            const double value =
                value_at_end(operand, queue->line, queue->sequence, queue->time[last], flags);
            plan->kernels->of[narrow].cut_windows(&stretch, cut, last + 1, count, value);
        }
        if (plan->memory.discounts)
            write_reaches(plan, queue, first, smaller(last + 1, count), last, flags);
    }
    spread_results(plan, queue, count);
    dequeue(queue, count);
}

/* The steps from `first` up to `stop`, of a sequence that goes on until `end`. */
static void write_sequence(const masked_plan *plan, step_queue *queue, int64_t first, int64_t stop,
                           int64_t end) {
    queue->count = 0;
    queue->unread = queue->unwritten = first;
    while (queue->unread < stop) {
        read_steps(plan, queue, stop);
        if (queue->count >= plan->chunk + plan->n) write_steps(plan, queue, queue->count - plan->n);
    }
    const int64_t own = queue->count;
    while (own && queue->count < own + plan->n && queue->unread < end)
        read_steps(plan, queue, smaller(end, queue->unread + larger(plan->n, BSW_WORD)));
    if (own) write_steps(plan, queue, own);
    write_masked(plan, queue, stop);
}

static void write_shares(void *shared, int64_t first, int64_t end) {
    const masked_plan *plan = shared;
    const bsw_job *job = plan->job;
    const int64_t lines = job->planes * job->sequences;
    const int64_t tasks = lines * plan->pieces;
    bsw_operand scratch[SLOT_COUNT];
    const unsigned mode = enter_float_mode(true);
    for (int64_t task = tasks * first / plan->shares; task < tasks * end / plan->shares; task++) {
        /* Time-major sequences share cache lines, so they take turns piece by piece. */
        const int64_t line = job->time_major ? task % lines : task / plan->pieces;
        int64_t time = (job->time_major ? task / lines : task % plan->pieces) * plan->piece;
        const int64_t stop = smaller(time + plan->piece, job->steps);
        step_queue queue = empty_queue(plan, first, bsw_plane(job, line / job->sequences, scratch),
                                       line % job->sequences);
        if (job->offsets.data) queue.sequence = packed_sequence_at(&job->offsets, time);
        for (; time < stop; queue.sequence++) {
            const int64_t next = smaller(sequence_end(job, queue.sequence), job->steps);
            if (next <= time) continue;
            write_sequence(plan, &queue, time, smaller(next, stop), next);
            time = next;
        }
    }
    leave_float_mode(mode);
}

bsw_status bsw_nstep_masked(const bsw_job *job, const bsw_nstep *nstep,
                            const bsw_context *context) {
    const int64_t n = nstep->n;
    masked_plan plan = {.job = job,
                        .kernels = bsw_nstep_kernels(),
                        .convert = bsw_convert_kernels(),
                        .type = stretch_type(job->operand),
                        .n = n,
                        .chunk = chunk_for(n) / 2, /* the least; one reading may add MASK_STEPS */
                        .shares = bsw_threads_for(job_size(job), context->threads)};
    plan.piece =
        larger(job->time_major ? chunk_for(n) : SHORTEST_PIECE, divide_up(job->steps, MOST_PIECES));
    plan.pieces = divide_up(job->steps, plan.piece);
    const int64_t most_queued = smaller(plan.chunk + 2 * n + MASK_STEPS, job->steps);
    plan.capacity = divide_up(most_queued + BSW_NSTEP_PADDING, 64) * 64;
    plan.room_each =
        plan.capacity * (3 * (int64_t)sizeof(double) + type_size(plan.type) + 2) + stretch_room(n);
    BSW_TRY(allocate_rooms(&plan.memory, job, nstep, plan.shares * plan.room_each, context));
    bsw_run_tasks(write_shares, &plan, plan.shares, 1, (int)plan.shares);
    free(plan.memory.block);
    return BSW_OK;
}
