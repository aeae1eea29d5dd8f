/* Shares a gradient's sequences among threads, in strips for the vector kernel or for the walk. */
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/float_mode.h"
#include "cpu/gradient_kernels.h"
#include "cpu/stage.h"
#include "cpu/vector.h"

#include "walks/gradient_walk.h"

enum {
    STRIP = 1024,         /* time-major sequences side by side */
    TRANSPOSED_STRIP = 8, /* more would evict each other from L1, at strides that are powers of 2 */
    FEWEST_IN_VECTORS = 3,
    STEP_COST = 4, /* in steps of a sweep */
    BATCH_STEPS = 32768
};

typedef struct {
    bsw_job job; /* for a kernel, without the arrays that it does not read */
    gradient_kind kind;
    bsw_gradient_kernel *kernel; /* or NULL, to walk */
    bsw_stage_plan stage;
    value_sources given;
    int64_t sequences, width, strips; /* in a plane */
} gradient_plan;

BSW_ISA_DISPATCH(bsw_gradient_table, bsw_gradient_kernels)

static void sweep_strip(const gradient_plan *plan, const bsw_operand *operand, int64_t first,
                        int64_t end) {
    const int64_t count = end - first;
    bsw_stage stage;
    _Alignas(64) double to_y[STRIP + BSW_BLOCK];
    _Alignas(64) double to_value[STRIP + BSW_BLOCK];
    memset(to_y, 0, (size_t)(count + BSW_BLOCK) * sizeof(double));
    memset(to_value, 0, (size_t)(count + BSW_BLOCK) * sizeof(double));
    const bsw_gradient_state state = {plan->kind.wrt, plan->given.next_values, to_y, to_value};
    const int64_t rows = plan->stage.capacity / count;
    for (int64_t t = 0; t < plan->job.steps; t += rows) {
        const bsw_window window = {first, count, t, smaller(rows, plan->job.steps - t)};
        bsw_stage_in(&stage, &plan->stage, operand, window, true);
        plan->kernel(&stage.tile, &state);
        bsw_stage_out(&stage, &plan->stage, operand, window);
    }
    for (int64_t lane = 0; lane < count; lane++)
        finish_walk(plan->kind, operand, first + lane, (adjoint_carry){to_y[lane], to_value[lane]});
}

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
    adjoint_carry carry[STRIP] = {0};
    for (int64_t t = 0; t < steps; t++) {
        for (int64_t line = first; line < end; line++)
            walk_step(kind, operand, (gradient_span){line, line, steps}, t, &carry[line - first]);
    }
    for (int64_t line = first; line < end; line++)
        finish_walk(kind, operand, line, carry[line - first]);
}

BSW_INLINE void walk_formula(bsw_formula formula, const gradient_plan *plan,
                             const bsw_operand *operand, int64_t first, int64_t end) {
    if (plan->kind.common) {
        walk_strip((gradient_kind){formula, plan->kind.wrt, true}, &plan->job, operand, first, end);
    } else {
        walk_strip((gradient_kind){formula, plan->kind.wrt, false}, &plan->job, operand, first,
                   end);
    }
}

/* As one function, these would take half as long again to compile. */
#define X(name, traits)                                                                            \
    BSW_NOINLINE void walk_##name(const gradient_plan *plan, const bsw_operand *operand,           \
                                  int64_t first, int64_t end) {                                    \
        if (!((traits)&USES_RATIOS)) walk_formula(FORMULA_##name, plan, operand, first, end);      \
    }
BSW_FORMULAS(X)
#undef X

static void run_strips(void *shared, int64_t first_task, int64_t end_task) {
    const gradient_plan *plan = shared;
    bsw_operand scratch[SLOT_COUNT];
    const unsigned mode = enter_float_mode(plan->job.contracting);
    for (int64_t task = first_task; task < end_task; task++) {
        const bsw_operand *operand = bsw_plane(&plan->job, task / plan->strips, scratch);
        const int64_t first = task % plan->strips * plan->width;
        const int64_t end = smaller(first + plan->width, plan->sequences);
        if (plan->kernel) {
            sweep_strip(plan, operand, first, end);
            continue;
        }
#define X(name, traits)                                                                            \
    if (plan->kind.formula == FORMULA_##name) walk_##name(plan, operand, first, end);
        BSW_FORMULAS(X)
#undef X
    }
    leave_float_mode(mode);
}

/* The other inputs' gradients depend on the step after, which only the walk looks for. */
static bool suits_vectors(const bsw_job *job, bsw_input wrt) {
    return job->sequences >= FEWEST_IN_VECTORS &&
           (wrt == BSW_INPUT_REWARDS || wrt == BSW_INPUT_VALUES || wrt == BSW_INPUT_BOOTSTRAP);
}

static void plan_vectors(gradient_plan *plan) {
    bsw_operand *operand = plan->job.operand;
    plan->given = sources_of(operand);
    operand[SLOT_VALUES] = operand[SLOT_NEXT_VALUES] = operand[SLOT_RESULT] = (bsw_operand){0};
    if (plan->given.truncated_values)
        operand[SLOT_TRUNCATED_VALUES] = (bsw_operand){.type = BSW_SCALAR};
    bsw_stage_plan stage;
    bsw_plan_stage(&stage, &plan->job, TILE_STEPS_BY_SEQUENCES);
    plan->stage = stage;
    plan->kernel = bsw_gradient_kernels()->of[plan->kind.formula][plan->stage.type == BSW_FLOAT32];
    plan->width =
        smaller(plan->job.time_major ? plan->width : TRANSPOSED_STRIP, plan->stage.capacity);
}

void bsw_sweep_gradient(const bsw_job *job, bsw_formula formula, bsw_input wrt, int64_t threads) {
    gradient_plan plan = {.job = *job,
                          .kind = {formula, wrt, is_common_gradient(job->operand)},
                          .sequences = job->offsets.data ? job->offsets.count : job->sequences};
    const int team = bsw_threads_for(job_size(job) * STEP_COST, threads);
    const int64_t length = larger(job->steps * job->sequences / plan.sequences, 1);
    plan.width =
        job->time_major
            ? smaller(divide_up(plan.sequences, (int64_t)team * BSW_BLOCK) * BSW_BLOCK, STRIP)
            : smaller(divide_up(BATCH_STEPS, length), plan.sequences);
    if (suits_vectors(job, wrt)) plan_vectors(&plan);
    plan.strips = divide_up(plan.sequences, plan.width);
    bsw_run_tasks(run_strips, &plan, job->planes * plan.strips,
                  divide_up(BATCH_STEPS, plan.width * length), team);
}
