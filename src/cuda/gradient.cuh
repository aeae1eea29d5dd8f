/* The gradient of a sweep, which is a sweep the other way. The job comes reversed, so the tiles are
 * swept as in any other. "Before", "next" and "end" here are in the estimator's own order.
 *
 * A first scan finds the slope in y that reaches each run. A second finds the unmasked step before
 * the run. Where a step's gradient depends on what follows it, the thread of the next step, or of
 * the sequence's end, writes it. So no thread searches a masked stretch. */
#ifndef BSW_CUDA_GRADIENT_CUH
#define BSW_CUDA_GRADIENT_CUH

#include "cuda/chain.cuh"
#include "cuda/ends.cuh"
#include "walks/gradient_walk.h"

namespace {

struct GradientGrid : Grid {
    gradient_kind kind;
};

/* What a step after the span finds before it. */
struct Predecessor {
    double to_y;     /* what that step was handed */
    double to_value; /* what it hands on, if there is a next */
    int64_t step;

    static constexpr int64_t NONE = INT64_MIN, START = NONE + 1; /* of a sequence */
    DEVICE Predecessor identity() { return {0, 0, NONE}; }
    __device__ bool is_final() const { return step != NONE; }
    __device__ bool is_step() const { return step >= 0; }
};

DEVICE Predecessor join(Predecessor nearer, Predecessor further) {
    return nearer.is_final() ? nearer : further;
}

/* Whether the gradient needs the step before, or the step after. */
BSW_INLINE bool needs_neighbours(bsw_input wrt) {
    return wrt != BSW_INPUT_REWARDS && wrt != BSW_INPUT_TRUNCATED_VALUES;
}

DEVICE bool depends_on_next(bsw_input wrt) {
    return needs_neighbours(wrt) && wrt != BSW_INPUT_VALUES;
}

struct GradientInputs {
    Elements<double> upstream, upstream_2, gamma, lam;
    unsigned terminated, truncated, live, starts;

    __device__ __forceinline__ GradientInputs(const Grid &grid, const Run &run) {
        const Operand *operand = grid.operand;
        upstream = load<double>(operand[SLOT_UPSTREAM], run);
        upstream_2 = load<double>(operand[SLOT_UPSTREAM_2], run);
        gamma = load<double>(operand[SLOT_GAMMA], run);
        lam = load<double>(operand[SLOT_LAM], run);
        terminated = load_flags(operand[SLOT_TERMINATED], run, 0);
        truncated = load_flags(operand[SLOT_TRUNCATED], run, 0);
        live = load_flags(operand[SLOT_MASK], run, steps_of(run));
        starts = last_steps(grid, run, load_packed_ends(grid, run));
    }

    /* As if there were a next step: if there is none, nothing takes up what this one hands on. */
    __device__ __forceinline__ step_flags flags(int k) const {
        return {terminated >> k, truncated >> k, 1};
    }

    __device__ __forceinline__ step discounts(int k) const {
        step s = {};
        s.gamma = gamma.at[k];
        s.lam = lam.at[k];
        s.goes_on = going_on(flags(k));
        return s;
    }

    __device__ __forceinline__ adjoint advance(const GradientGrid &grid, int k,
                                               adjoint_carry *carry) const {
        const value_sources given = {grid.operand[SLOT_NEXT_VALUES].type != BSW_ABSENT,
                                     grid.operand[SLOT_TRUNCATED_VALUES].type != BSW_ABSENT};
        return adjoint_step(grid.kind.formula, discounts(k), flags(k), given,
                            {upstream.at[k], upstream_2.at[k]}, carry);
    }
};

/* The slope in y that the run hands on, from the one that it is handed. */
DEVICE ScaledSpan span_of(const GradientGrid &grid, const GradientInputs &in) {
    const bsw_formula formula = grid.kind.formula;
    ScaledSpan own = ScaledSpan::identity();
    BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
        if (in.starts >> k & 1) own = {0, 0, ScaledSpan::FINAL};
        if (!(in.live >> k & 1)) continue;
        const step s = in.discounts(k);
        adjoint_carry alone = {0, 0};
        in.advance(grid, k, &alone);
        own.prepend({alone.to_y, slopes_in_next(formula, &s).weight}, recurring(formula, &s));
    }
    return own;
}

/* Writes the gradient at step t, by the CPU's own code. `next` is grid.steps if there is none. */
RARE_DEVICE void finish_step(const GradientGrid &grid, int64_t plane, int64_t line, int64_t t,
                             double to_y, int64_t next) {
    bsw_operand operand[SLOT_COUNT];
    BSW_UNROLL for (int slot = 0; slot < SLOT_COUNT; slot++) {
        operand[slot] = grid.operand[slot];
        if (operand[slot].data)
            operand[slot].data =
                element_address(&operand[slot], plane * grid.operand[slot].plane_stride);
    }
    gradient_span span = {line, line, grid.steps};
    if (grid.offsets.data && next == grid.steps)
        span.sequence = packed_sequence_at(&grid.offsets, t);
    adjoint_carry carry = {to_y, 0};
    keep_gradient(grid.kind, operand, span, t,
                  gradient_of_step(grid.kind, operand, span, t, next, &carry));
    finish_walk(grid.kind, operand, span.sequence, carry);
}

/* Finishes each step whose next step, or whose sequence's end, lies in the run. */
DEVICE void finish_steps(const GradientGrid &grid, const Run &run, const GradientInputs &in,
                         const Elements<double> &handed, Predecessor before) {
    const bool only_ends = grid.kind.wrt == BSW_INPUT_BOOTSTRAP;
    const auto finish = [&](int64_t next) {
        if (before.is_step())
            finish_step(grid, run.plane, run.sequence, before.step, before.to_y, next);
        before.step = Predecessor::START;
    };
    BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
        if (in.starts >> k & 1) finish(grid.steps);
        if (!(in.live >> k & 1)) continue;
        if (!only_ends) finish(run.step + k);
        before = {handed.at[k], 0, run.step + k};
    }
    if (run.count && run.step == 0) finish(grid.steps);

    const Operand &out = grid.operand[SLOT_OUT];
    for (int k = 0; k < run.count && !only_ends; k++) {
        if (!(in.live >> k & 1))
            write_result(out.type, (void *)out.data, first_index(out, run) + k * out.step_stride,
                         0);
    }
}

DEVICE void gradient_tile(const GradientGrid &grid, const Place &at, unsigned number) {
    const bsw_input wrt = grid.kind.wrt;
    const Run run = run_in(grid, at, grid.tiles - number);
    const GradientInputs in(grid, run);
    adjoint_carry carry = {find_y(grid, at, number, span_of(grid, in), in.live != 0), 0};

    Elements<double> found = {}; /* each step's gradient, or else what it was handed */
    Predecessor own = Predecessor::identity();
    BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
        if (in.starts >> k & 1) {
            carry = {0, 0};
            own = {0, 0, Predecessor::START};
        }
        if (!(in.live >> k & 1)) continue;
        const double handed = carry.to_y;
        const adjoint slopes = in.advance(grid, k, &carry);
        found.at[k] = depends_on_next(wrt) ? handed : slope_in(wrt, slopes);
        own = {handed, carry.to_value, run.step + k};
    }
    if (needs_neighbours(wrt)) {
        const bool is_needed = own.is_final() || run.step == 0;
        const Predecessor before = find_nearest<ScaledSpan>(grid, at, number, own, is_needed);
        if (depends_on_next(wrt)) return finish_steps(grid, run, in, found, before);
        /* What the step before hands on goes to the first here, unless a sequence starts between.
         */
        const int first =
            __clz((int)in.live) < __clz((int)in.starts) ? 31 - __clz((int)in.live) : -1;
        BSW_UNROLL for (int k = 0; k < RUN; k++) found.at[k] += k == first ? before.to_value : 0;
    }
    store(grid.operand[SLOT_OUT], run, found);
}

__global__ void __launch_bounds__(THREADS, 2)
    sweep_gradient(const __grid_constant__ GradientGrid grid) {
    for_each_tile(grid, [&](unsigned group, unsigned number) {
        gradient_tile(grid, place_in(grid, group), number);
    });
}

} // namespace

#endif
