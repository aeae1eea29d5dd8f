/* Cuts a time-major job into strips of sequences. Each sequence is summed step by step, so the
 * cut changes no bit. Where strips are too few for the threads, time is cut as well, at places
 * that an episode's end soon follows in every sequence. */
#include "core/threads.h"
#include "cpu/aligned.h"
#include "cpu/cpu.h"
#include "cpu/float_mode.h"
#include "cpu/stage.h"
#include "cpu/working_memory.h"

#include <stddef.h>

enum {
    STRIP_UNIT = 64,       /* threads on narrower strips would fight over cache lines */
    STACK_STRIP = 1024,    /* wider ones keep their state on the heap */
    STEPS_PER_STATE = 256, /* keeps the state to a few percent of the inputs */
    TILE_ELEMENTS = 2048,  /* so that columns swept one by one find their rows in cache */
    MOST_PERIODS = 64,
    BATCH_STEPS = 65536
};

typedef struct {
    const bsw_job *job;
    bsw_stage_plan stage;
    bsw_across_kernel *kernel;
    bool local;               /* no sum decays, and local.h needs its subnormals */
    int64_t width, strips;    /* in a plane */
    bsw_stage_plan unwritten; /* for steps that another thread writes */
    int64_t periods;
    struct {
        int64_t start;
        int64_t settled; /* nothing from this step on reaches a result before `start` */
    } period[MOST_PERIODS + 1];
} across_plan;

static void start_strip(const bsw_across *state, const across_plan *plan,
                        const bsw_operand *bootstrap, int64_t first, int64_t count) {
    const int64_t padded = divide_up(count, BSW_BLOCK) * BSW_BLOCK;
    memset(state->has_next, 0, (size_t)divide_up(count, BSW_WORD) * sizeof *state->has_next);
    if (plan->local && plan->job->operand[SLOT_NEXT_VALUES].type) return;
    memset(state->y, 0, (size_t)padded * sizeof(double));
    for (int64_t lane = bootstrap->data ? count : 0; lane < padded; lane++)
        state->value[lane] = bootstrap->number;
    if (!bootstrap->data) return;
    const bsw_patch from = {
        .data = (void *)element_address(bootstrap, first * bootstrap->sequence_stride),
        .type = bootstrap->type,
        .rows = 1,
        .columns = count,
        .column_stride = bootstrap->sequence_stride};
    plan->stage.kernels->gather(&from, state->value, BSW_FLOAT64);
}

static void sweep_window(const across_plan *plan, const bsw_stage_plan *staging, bsw_stage *stage,
                         const bsw_across *state, const bsw_operand *operand, bsw_window whole) {
    const int64_t count = whole.sequences;
    const int64_t capacity = staging->capacity;
    const bool all_in_rows = count >= STRIP_UNIT && count % BSW_BLOCK == 0;
    const int64_t elements =
        all_in_rows || count <= BSW_BLOCK / 2 ? capacity : smaller(capacity, TILE_ELEMENTS);
    const int64_t most_rows = larger(elements / count, 1);
    for (int64_t left = whole.steps; left > 0; left -= most_rows) {
        const int64_t rows = smaller(most_rows, left);
        for (int64_t done = 0; done < count; done += capacity) {
            const bsw_window window = {whole.sequence + done, smaller(capacity, count - done),
                                       whole.step + left - rows, rows};
            bsw_stage_in(stage, staging, operand, window, true);
            plan->kernel(&stage->tile, &(bsw_across){state->y + done, state->value + done,
                                                     state->has_next + done / BSW_WORD});
            if (staging == &plan->stage) bsw_stage_out(stage, staging, operand, window);
        }
    }
}

static void sweep_strip(const across_plan *plan, bsw_stage *stage, const bsw_across *state,
                        const bsw_operand *operand, int64_t first, int64_t count, int64_t period) {
    const int64_t start = plan->period[period].start;
    const int64_t end = plan->period[period + 1].start;
    const int64_t beyond = plan->period[period + 1].settled - end;
    start_strip(state, plan, &operand[SLOT_BOOTSTRAP], first, count);
    if (beyond)
        sweep_window(plan, &plan->unwritten, stage, state, operand,
                     (bsw_window){first, count, end, beyond});
    sweep_window(plan, &plan->stage, stage, state, operand,
                 (bsw_window){first, count, start, end - start});
}

/* y and value are kept a few cache lines out of step, so that they do not share cache sets. */
#define STATE_DOUBLES(width) (2 * (width) + (width) / 64 + 128)

static void sweep_strips(void *shared, int64_t first, int64_t end) {
    const across_plan *plan = shared;
    const bsw_job *job = plan->job;
    bsw_operand scratch[SLOT_COUNT];
    bsw_stage stage;
    _Alignas(64) double on_stack[STATE_DOUBLES(STACK_STRIP)];
    const size_t bytes = (size_t)STATE_DOUBLES(plan->width) * sizeof(double) + BSW_CACHE_LINE;
    char *on_heap = plan->width <= STACK_STRIP ? NULL : take_memory(bytes);
    /* Without memory, narrower strips do. */
    double *room = on_heap ? first_cache_line(on_heap) : on_stack;
    const int64_t width = on_heap ? plan->width : STACK_STRIP;
    const bsw_across state = {room, room + width + 40, (uint64_t *)(room + 2 * width + 40)};
    const unsigned mode = enter_float_mode(job->contracting && !plan->local);
    for (int64_t task = first; task < end; task++) {
        const bsw_operand *operand = bsw_plane(job, task / plan->periods / plan->strips, scratch);
        const int64_t start = task / plan->periods % plan->strips * plan->width;
        const int64_t stop = smaller(start + plan->width, job->sequences);
        for (int64_t next = start; next < stop; next += width)
            sweep_strip(plan, &stage, &state, operand, next, smaller(width, stop - next),
                        task % plan->periods);
    }
    leave_float_mode(mode);
    return_memory(on_heap, bytes);
}

/* The step after the first by which every sequence has ended an episode since `start`; or 0, if
 * that would be past `limit`. */
static int64_t find_settled(const bsw_job *job, int64_t start, int64_t limit) {
    const bsw_operand *operand = job->operand;
    int64_t settled = 0;
    for (int64_t sequence = 0; sequence < job->sequences; sequence++) {
        bool ended = false;
        int64_t step = start;
        for (; step < limit && !ended; step++) {
            ended = (read_operand(&operand[SLOT_TERMINATED], sequence, step) != 0 ||
                     read_operand(&operand[SLOT_TRUNCATED], sequence, step) != 0) &&
                    (!operand[SLOT_MASK].type ||
                     read_operand(&operand[SLOT_MASK], sequence, step) != 0);
        }
        if (!ended) return 0;
        settled = larger(settled, step);
    }
    return settled;
}

static void plan_periods(across_plan *plan, int64_t wanted) {
    const bsw_job *job = plan->job;
    const int64_t length = job->steps / wanted;
    plan->periods = 1;
    plan->period[0].start = 0;
    for (int64_t start = length; plan->periods < wanted; start += length) {
        /* Looking further would cost more than the second thread saves. */
        const int64_t settled = find_settled(job, start, start + length / 64);
        if (!settled) break;
        plan->period[plan->periods].start = start;
        plan->period[plan->periods++].settled = settled;
    }
    plan->period[plan->periods].start = plan->period[plan->periods].settled = job->steps;
    if (plan->periods > 1) bsw_plan_unwritten(&plan->unwritten, &plan->stage);
}

static void sweep_planes(const bsw_job *job, bsw_formula formula, int64_t threads) {
    across_plan plan;
    plan.job = job;
    plan.local = has_trait(formula, LOCAL);
    bsw_plan_stage(&plan.stage, job, TILE_STEPS_BY_SEQUENCES);
    if (job->sequences % BSW_WORD == 0 && !plan.local) bsw_plan_bits(&plan.stage);
    plan.kernel = bsw_across_kernels()->of[formula][plan.stage.type == BSW_FLOAT32];

    /* Strips of equal width, as many as share out evenly. */
    const int team = bsw_threads_for(job_size(job), threads);
    const int64_t affordable = job_size(job) / team / STEPS_PER_STATE;
    int64_t strips = divide_up(
        job->sequences, smaller(larger(affordable, 4 * (int64_t)STACK_STRIP), BSW_WIDEST_STRIP));
    const bool may_cut_time = has_end_flags(job->operand) && job->planes == 1 && strips == 1;
    /* Finding where to cut comes before any thread starts, so it takes twice the work to pay. */
    plan_periods(&plan, may_cut_time
                            ? smaller(bsw_threads_for(job_size(job) / 2, threads), MOST_PERIODS)
                            : 1);
    if (job->planes * plan.periods < team) strips = divide_up(strips, team) * team / plan.periods;
    plan.width = divide_up(job->sequences, strips * STRIP_UNIT) * STRIP_UNIT;
    plan.strips = divide_up(job->sequences, plan.width);
    const int64_t batch = divide_up(BATCH_STEPS, smaller(plan.width, job->sequences) * job->steps);
    bsw_run_tasks(sweep_strips, &plan, job->planes * plan.strips * plan.periods, batch, team);
}

static void use_as_next_values(bsw_job *job, bsw_slot slot) {
    job->operand[SLOT_NEXT_VALUES] = job->operand[slot];
    job->operand[SLOT_VALUES] = (bsw_operand){.type = BSW_ABSENT};
    for (int axis = 0; axis < job->outer_count; axis++)
        job->outer[axis].stride[SLOT_NEXT_VALUES] = job->outer[axis].stride[slot];
}

static void skip_steps(bsw_operand *operand, int64_t steps) {
    if (operand->data) operand->data = element_address(operand, steps * operand->step_stride);
}

/* With no recurrence and no mask, nothing need pass from row to row: the next values are those of
 * the row above, or in the last row the bootstrap. */
static void sweep_rows_apart(const bsw_job *job, bsw_formula formula, int64_t threads) {
    bsw_job part;
    memcpy(&part, job, offsetof(bsw_job, outer) + (size_t)job->outer_count * sizeof *job->outer);
    use_as_next_values(&part, SLOT_VALUES);
    skip_steps(&part.operand[SLOT_NEXT_VALUES], 1);
    part.steps = job->steps - 1;
    if (part.steps) sweep_planes(&part, formula, threads);

    for (int slot = 0; slot < SLOT_BOOTSTRAP; slot++)
        skip_steps(&part.operand[slot], slot == SLOT_NEXT_VALUES ? 0 : part.steps);
    use_as_next_values(&part, SLOT_BOOTSTRAP);
    const bsw_operand *bootstrap = &job->operand[SLOT_BOOTSTRAP];
    if (!bootstrap->data)
        part.operand[SLOT_NEXT_VALUES] =
            (bsw_operand){.type = BSW_FLOAT64, .data = &bootstrap->number};
    memset(part.bits, 0, sizeof part.bits); /* they start at step 0 */
    part.steps = 1;
    sweep_planes(&part, formula, threads);
}

void bsw_sweep_across(const bsw_job *job, bsw_formula formula, int64_t threads) {
    const bsw_operand *operand = job->operand;
    if (has_trait(formula, LOCAL) && !operand[SLOT_MASK].type && !operand[SLOT_NEXT_VALUES].type) {
        sweep_rows_apart(job, formula, threads);
    } else {
        sweep_planes(job, formula, threads);
    }
}
