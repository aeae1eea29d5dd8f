/* Time-major n-step windows. Pivots lie every n steps from the end, so each window crosses one: it
 * is its rewards before the pivot, followed by a shorter return from there. The width of a strip
 * changes no bit. */
#include "core/threads.h"
#include "cpu/aligned.h"
#include "cpu/float_mode.h"
#include "cpu/nstep.h"
#include "cpu/nstep_kernels.h"
#include "cpu/stage.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDEST_STRIP = 4096,
    CACHED_DOUBLES = 32768, /* of a strip's returns ahead, which should stay in L2 */
    NARROWEST_FAST = 256,   /* narrower rows stream badly, so memory is spent to avoid them */
    STEPS_PER_DOUBLE = 32,  /* keeps that memory to a few percent of the inputs */
    STATE_ROWS = 7          /* besides those returns: two of a pivot, and five of write_reaches */
};

typedef struct {
    const bsw_job *job;
    bool transitions;
    int64_t n, blocks, width, strips, shares;
    bsw_stage_plan after, before;
    double *room;
    int64_t room_each;
    double whole_discount; /* gamma to the n */
} across_plan;

/* The most returns ahead that one block needs. */
static int64_t rows_ahead(int64_t steps, int64_t n) { return larger(smaller(n, steps - n), 1); }

static void keep_side(bsw_operand *operand, bool after) {
    if (after && operand[SLOT_VALUES].type) {
        operand[SLOT_NEXT_VALUES] = following_values(operand);
    }
    operand[SLOT_VALUES] = operand[SLOT_OUT_2] = operand[SLOT_LAST] =
        (bsw_operand){.type = BSW_ABSENT};
    if (after) operand[SLOT_OUT] = (bsw_operand){.type = BSW_ABSENT};
}

static void plan_side(bsw_stage_plan *staging, const bsw_job *job, bool after) {
    bsw_job side = *job;
    keep_side(side.operand, after);
    bsw_plan_stage(staging, &side, TILE_STEPS_BY_SEQUENCES);
}

static void read_row(double *to, const across_plan *plan, const bsw_operand *operand,
                     bsw_window strip, int64_t step) {
    const double number = operand->number;
    bsw_patch from = {(void *)&number, BSW_FLOAT64, 1, 0, strip.sequences, 0};
    if (operand->data) {
        from.data = address_at(operand, strip.sequence, step);
        from.type = operand->type;
        from.column_stride = operand->sequence_stride;
    }
    plan->after.kernels->gather(&from, to, BSW_FLOAT64);
}

static void leave_pivot(bsw_pivot *pivot, int64_t length, bool open) {
    memset(pivot->sum, 0, (size_t)pivot->pitch * sizeof(double));
    memset(pivot->open, open ? 0xff : 0, (size_t)pivot->pitch / BSW_BLOCK * sizeof(uint16_t));
    pivot->weight = 1;
    pivot->length = length;
}

static void sweep_side(const bsw_stage_plan *staging, bsw_stage *stage, const bsw_operand *operand,
                       bsw_window whole, bsw_pivot *pivot, bool after) {
    const bsw_nstep_table *kernels = bsw_nstep_kernels();
    const bool narrow = staging->type == BSW_FLOAT32;
    const int64_t most_rows = staging->capacity / whole.sequences;
    for (int64_t done = 0; done < whole.steps; done += most_rows) {
        bsw_window window = whole;
        window.steps = smaller(most_rows, whole.steps - done);
        window.step += after ? done : whole.steps - done - window.steps;
        bsw_stage_in(stage, staging, operand, window, !after);
        (after ? kernels->of[narrow].after_pivot : kernels->of[narrow].before_pivot)(&stage->tile,
                                                                                     pivot);
        bsw_stage_out(stage, staging, operand, window);
    }
}

/* Writes `block`, whose pivot is at its end. */
static void write_block(const across_plan *plan, bsw_stage *stage, const bsw_operand *before,
                        const bsw_operand *after, bsw_window block, bsw_pivot *pivot) {
    const int64_t end = block.step + block.steps;
    if (end == plan->job->steps) {
        pivot->shortest = 0;
        leave_pivot(pivot, 0, false);
        read_row(pivot->sum, plan,
                 &before[before[SLOT_NEXT_VALUES].type ? SLOT_NEXT_VALUES : SLOT_BOOTSTRAP], block,
                 end - 1);
    } else {
        pivot->shortest = plan->n - block.steps;
        read_row(pivot->ahead, plan, &after[SLOT_NEXT_VALUES], block, end - 1);
        leave_pivot(pivot, 1, true);
        sweep_side(&plan->after, stage, after,
                   (bsw_window){block.sequence, block.sequences, end, plan->n - 1}, pivot, true);
        leave_pivot(pivot, plan->n - 1, true);
    }
    sweep_side(&plan->before, stage, before, block, pivot, false);
}

/* `buffer` holds zeros if there are no such flags. */
static const uint8_t *flag_row(const across_plan *plan, const bsw_operand *flags, bsw_window strip,
                               int64_t step, uint8_t *buffer) {
    if (!flags->type) return buffer;
    const bsw_patch from = {address_at(flags, strip.sequence, step),
                            flags->type,
                            1,
                            0,
                            strip.sequences,
                            flags->sequence_stride};
    if (type_size(flags->type) == 1 && flags->sequence_stride == 1) return from.data;
    plan->after.kernels->gather(&from, buffer, BSW_BOOL);
    return buffer;
}

/* The discounts and `last` of a block. `room` keeps the horizons from the block after it; a fresh
 * start finds them again from the n steps that follow. */
static void write_reaches(const across_plan *plan, const bsw_operand *operand, bsw_window block,
                          bool fresh, double *room, int64_t pitch) {
    const bsw_horizons horizons = {(int64_t *)room, room + pitch, operand[SLOT_GAMMA].number,
                                   plan->whole_discount, plan->n};
    uint8_t *flags = (uint8_t *)(room + 2 * pitch);
    const bsw_reaches unwanted = {room + 3 * pitch, (int64_t *)(room + 4 * pitch), 1, 1,
                                  block.sequences};
    const int64_t end = block.step + block.steps;
    const int64_t top = fresh ? smaller(end + plan->n, plan->job->steps) : end;
    for (int64_t k = 0; fresh && k < block.sequences; k++) {
        horizons.end[k] = top - 1;
        horizons.discount[k] = 1;
    }
    const bsw_operand *discounts = &operand[SLOT_OUT_2];
    const bsw_operand *last = &operand[SLOT_LAST];
    const bsw_nstep_table *kernels = bsw_nstep_kernels();
    for (int64_t step = top - 1; step >= block.step; step--) {
        const bsw_reaches out = {address_at(discounts, block.sequence, step),
                                 address_at(last, block.sequence, step), discounts->sequence_stride,
                                 last->sequence_stride, block.sequences};
        kernels->of[discounts->type == BSW_FLOAT32].reaches_across(
            &horizons, step, flag_row(plan, &operand[SLOT_TERMINATED], block, step, flags),
            flag_row(plan, &operand[SLOT_TRUNCATED], block, step, flags + pitch),
            step < end ? &out : &unwanted);
    }
}

static void write_share(const across_plan *plan, int64_t share) {
    const bsw_job *job = plan->job;
    double *room = plan->room + share * plan->room_each;
    const int64_t pitch = plan->width + BSW_BLOCK; /* so that rows do not share cache sets */
    bsw_pivot pivot = {.open = (uint16_t *)room,
                       .sum = room + pitch,
                       .ahead = room + STATE_ROWS * pitch,
                       .pitch = pitch};
    memset(room, 0, (size_t)plan->room_each * sizeof(double));
    bsw_stage stage;
    bsw_operand scratch[SLOT_COUNT], before[SLOT_COUNT], after[SLOT_COUNT];
    const bsw_operand *operand = job->operand;
    const int64_t tasks = job->planes * plan->strips * plan->blocks;
    const int64_t first = tasks * share / plan->shares;
    for (int64_t task = first; task < tasks * (share + 1) / plan->shares; task++) {
        const int64_t strip = task / plan->blocks;
        const int64_t end = job->steps - task % plan->blocks * plan->n;
        const bool fresh = task == first || end == job->steps;
        if (fresh) {
            operand = bsw_plane(job, strip / plan->strips, scratch);
            memcpy(before, operand, sizeof before);
            memcpy(after, before, sizeof after);
            keep_side(before, false);
            keep_side(after, true);
        }
        const int64_t sequence = strip % plan->strips * plan->width;
        const int64_t steps = smaller(plan->n, end);
        const bsw_window block = {sequence, smaller(plan->width, job->sequences - sequence),
                                  end - steps, steps};
        write_block(plan, &stage, before, after, block, &pivot);
        if (plan->transitions) write_reaches(plan, operand, block, fresh, room + 2 * pitch, pitch);
    }
}

static void write_shares(void *shared, int64_t first, int64_t end) {
    const unsigned mode = enter_float_mode(true);
    for (int64_t share = first; share < end; share++)
        write_share(shared, share);
    leave_float_mode(mode);
}

static int64_t affordable_doubles(const bsw_job *job) {
    return 3 * CACHED_DOUBLES + job_size(job) / STEPS_PER_DOUBLE;
}

bool bsw_nstep_fits_across(const bsw_job *job, int64_t n) {
    return rows_ahead(job->steps, n) * 2 * BSW_BLOCK <= affordable_doubles(job);
}

bsw_status bsw_nstep_across(const bsw_job *job, const bsw_nstep *nstep,
                            const bsw_context *context) {
    const int64_t n = nstep->n;
    across_plan plan = {
        .job = job, .transitions = nstep->transitions, .n = n, .blocks = divide_up(job->steps, n)};
    const unsigned mode = enter_float_mode(true);
    if (nstep->transitions) plan.whole_discount = pow(job->operand[SLOT_GAMMA].number, (double)n);
    leave_float_mode(mode);
    plan_side(&plan.after, job, true);
    plan_side(&plan.before, job, false);
    const int64_t rows = rows_ahead(job->steps, n);
    const int64_t columns = affordable_doubles(job) / rows; /* over all threads */
    plan.shares = smaller(bsw_threads_for(job_size(job), context->threads),
                          columns / (2 * (int64_t)BSW_BLOCK));
    int64_t widest = smaller(larger(CACHED_DOUBLES / rows, NARROWEST_FAST), WIDEST_STRIP);
    widest = smaller(widest, columns / plan.shares - BSW_BLOCK);
    widest = smaller(widest, smaller(plan.after.capacity, plan.before.capacity));
    int64_t strips = divide_up(job->sequences, widest / BSW_BLOCK * BSW_BLOCK);
    if (job->planes * plan.blocks < 4 * plan.shares)
        strips = divide_up(strips, plan.shares) * plan.shares;
    plan.width = divide_up(job->sequences, strips * BSW_BLOCK) * BSW_BLOCK;
    plan.strips = divide_up(job->sequences, plan.width);
    plan.room_each = (rows + STATE_ROWS) * (plan.width + BSW_BLOCK);
    const size_t size = (size_t)(plan.shares * plan.room_each) * sizeof(double);
    void *memory = malloc(size + BSW_CACHE_LINE);
    if (!memory) return lack_of_memory(context, size);
    plan.room = first_cache_line(memory);
    bsw_run_tasks(write_shares, &plan, plan.shares, 1, (int)plan.shares);
    free(memory);
    return BSW_OK;
}
