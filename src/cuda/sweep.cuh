/* The backward sweep. A thread reads its run once and sums it up as a span, learns from the others
 * what y is after the run, and then walks the run again in registers. */
#ifndef BSW_CUDA_SWEEP_CUH
#define BSW_CUDA_SWEEP_CUH

#include "cuda/run_inputs.cuh"
#include "cuda/sizes.h"

namespace {

template <bsw_formula FORMULA, class Kind>
DEVICE void sweep_tile(const Grid &grid, const Place &at, unsigned number) {
    typedef typename Kind::Span Span;
    typedef typename Kind::Number Number;
    const Operand *operand = grid.operand;
    const Run run = run_in(grid, at, grid.tiles - number);
    RunInputs<FORMULA, Kind> in(grid, run);
    const unsigned has_next = find_successors<Span>(grid, at, number, &in);

    /* The rare sources of a value are patched in here, so that the steps below need not choose. */
    Elements<double> following;
    BSW_UNROLL for (int k = 0; k < RUN; k++) following.at[k] = in.following.at[k];
    if (operand[SLOT_BOOTSTRAP].type) {
        patch(&following, in.live & ~has_next & steps_of(run),
              [&](int k) { return bootstrap_at(grid, run, k); });
    }
    if (operand[SLOT_TRUNCATED_VALUES].type) {
        patch(&following, in.truncated,
              [&](int k) { return read_one(operand[SLOT_TRUNCATED_VALUES], run, k); });
    }

    const unsigned goes_on = going_on({in.terminated, in.truncated, has_next});
    step steps[RUN];
    terms step_terms[RUN];
    Span own = Span::identity();
    BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
        step &s = steps[k];
        s = {};
        s.reward = in.rewards.at[k];
        s.value = in.values.at[k];
        s.gamma = in.gamma.at[k];
        s.lam = in.lam.at[k];
        if (has_trait(FORMULA, USES_Q_VALUES)) s.q_value = in.q_values.at[k];
        if (has_trait(FORMULA, USES_RATIOS)) s.ratio = exp((double)in.log_ratios.at[k]);
        s.rho_max = grid.limits.rho_max;
        s.c_max = grid.limits.c_max;
        s.pg_rho_max = grid.limits.pg_rho_max;
        settle_ending(&s, {in.terminated >> k, 0, goes_on >> k}, following.at[k], following.at[k]);
        s.goes_on = goes_on >> k;
        step_terms[k] = terms_of(FORMULA, &s);
        if (in.live >> k & 1) own.prepend(step_terms[k], goes_on >> k);
    }
    if (in.live & ~goes_on & WHOLE_RUN) own.close();

    const unsigned recurs = has_trait(FORMULA, LOCAL) ? 0 : goes_on;
    double y = has_trait(FORMULA, LOCAL) ? 0 : find_y(grid, at, number, own, in.live != 0);
    Elements<Number> first, second;
    BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
        const double y_next = choose(goes_on >> k, y, 0);
        y = choose(in.live >> k, apply_terms(step_terms[k], recurs >> k, y), y);
        const results r = results_of(FORMULA, &steps[k], y, y_next);
        first.at[k] = in.live >> k & 1 ? (Number)r.first : 0;
        second.at[k] = in.live >> k & 1 ? (Number)r.second : 0;
    }
    store(operand[SLOT_OUT], run, first);
    if (has_trait(FORMULA, TWO_RESULTS)) store(operand[SLOT_OUT_2], run, second);
}

/* A block has no loads in flight while it computes, so it has L2 fetch a tile that will be wanted
 * soon: its own next, or that of a block yet to start. */
DEVICE void read_ahead(const Grid &grid, unsigned group, unsigned number) {
    if (!grid.chain && number < grid.tiles) {
        number++;
    } else {
        group += BLOCKS_AHEAD;
        number = grid.chain ? number + group / grid.groups : 1;
        if (grid.chain) group %= grid.groups;
    }
    if (group >= grid.sequences || number > grid.tiles) return;
    const int64_t step = (int64_t)(grid.tiles - number) * THREADS * RUN;
    const int64_t steps = smaller(THREADS * RUN, grid.steps - step);
    for (unsigned slots = grid.reads_ahead; slots; slots &= slots - 1) {
        prefetch_steps(grid.operand[__ffs((int)slots) - 1], {0, group, step, RUN}, steps);
    }
}

/* As many as leave each thread the registers that it needs. */
template <class Kind> constexpr int blocks_per_sm(bsw_formula formula) {
    return Kind::STEADY && formula != FORMULA_vtrace && formula != FORMULA_retrace ? 768 / THREADS
                                                                                   : 512 / THREADS;
}

template <bsw_formula FORMULA, class Kind>
__global__
__launch_bounds__(THREADS,
                  blocks_per_sm<Kind>(FORMULA)) void sweep(const __grid_constant__ Grid grid) {
    for_each_tile(grid, [&](unsigned group, unsigned number) {
        if (threadIdx.x == THREADS - 1 && grid.reads_ahead) read_ahead(grid, group, number);
        sweep_tile<FORMULA, Kind>(grid, place_in(grid, group), number);
    });
}

} // namespace

#endif
