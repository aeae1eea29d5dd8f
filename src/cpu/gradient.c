/* Shares a gradient's sequences among threads, and walks them in the order of memory. */
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/float_mode.h"
#include "cpu/vector.h"

#include "core/gradient_walk.h"

enum {
    STRIP = 512,   /* time-major sequences walked side by side */
    STEP_COST = 4, /* in steps of a sweep */
    BATCH_STEPS = 32768
};

typedef struct {
    const bsw_job *job;
    gradient_kind kind;
    int64_t sequences, width, strips; /* in a plane */
} gradient_plan;

BSW_INLINE void walk_strip(gradient_kind kind, const bsw_job *job, const bsw_operand *source,
                           int64_t first, int64_t end) {
    bsw_operand operand[SLOT_COUNT]; /* a copy, which no store can alias */
    memcpy(operand, source, sizeof operand);
    const int64_t steps = job->steps;
    if (!job->time_major) {
        for (int64_t sequence = first; sequence < end; sequence++)
            walk_sequence(kind, operand, &job->offsets, steps, sequence);
        return;
    }
    gradient_carry carry[STRIP] = {0};
    for (int64_t t = 0; t < steps; t++) {
        for (int64_t line = first; line < end; line++)
            walk_step(kind, operand, (gradient_span){line, line, steps}, t, &carry[line - first]);
    }
    for (int64_t line = first; line < end; line++)
        finish_walk(kind, operand, line, carry[line - first]);
}

/* Rewards and values in float32 are what training asks for, and get instances of their own. */
BSW_INLINE void walk_formula(bsw_formula formula, const gradient_plan *plan,
                             const bsw_operand *operand, int64_t first, int64_t end) {
    const bsw_input wrt = plan->kind.wrt;
    if (!plan->kind.common) {
        walk_strip((gradient_kind){formula, wrt, false}, plan->job, operand, first, end);
    } else if (wrt == BSW_INPUT_REWARDS) {
        walk_strip((gradient_kind){formula, BSW_INPUT_REWARDS, true}, plan->job, operand, first,
                   end);
    } else if (wrt == BSW_INPUT_VALUES) {
        walk_strip((gradient_kind){formula, BSW_INPUT_VALUES, true}, plan->job, operand, first,
                   end);
    } else {
        walk_strip((gradient_kind){formula, wrt, true}, plan->job, operand, first, end);
    }
}

static void walk_strips(void *shared, int64_t first_task, int64_t end_task) {
    const gradient_plan *plan = shared;
    bsw_operand scratch[SLOT_COUNT];
    const unsigned mode = enter_float_mode(plan->job->contracting);
    for (int64_t task = first_task; task < end_task; task++) {
        const bsw_operand *operand = bsw_plane(plan->job, task / plan->strips, scratch);
        const int64_t first = task % plan->strips * plan->width;
        const int64_t end = smaller(first + plan->width, plan->sequences);
#define X(name, traits)                                                                            \
    if (!((traits)&USES_RATIOS) && plan->kind.formula == FORMULA_##name)                           \
        walk_formula(FORMULA_##name, plan, operand, first, end);
        BSW_FORMULAS(X)
#undef X
    }
    leave_float_mode(mode);
}

void bsw_sweep_gradient(const bsw_job *job, bsw_formula formula, bsw_input wrt, int64_t threads) {
    gradient_plan plan = {.job = job,
                          .kind = {formula, wrt, is_common_gradient(job->operand)},
                          .sequences = job->offsets.data ? job->offsets.count : job->sequences};
    const int team = bsw_threads_for(job_size(job) * STEP_COST, threads);
    const int64_t length = larger(job->steps * job->sequences / plan.sequences, 1);
    plan.width = job->time_major ? smaller(divide_up(plan.sequences, team * 16L) * 16, STRIP)
                                 : smaller(divide_up(BATCH_STEPS, length), plan.sequences);
    plan.strips = divide_up(plan.sequences, plan.width);
    bsw_run_tasks(walk_strips, &plan, job->planes * plan.strips,
                  divide_up(BATCH_STEPS, plan.width * length), team);
}
