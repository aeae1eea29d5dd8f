/* What a thread reads for its run, and the step that follows each of its steps. */
#ifndef BSW_CUDA_RUN_INPUTS_CUH
#define BSW_CUDA_RUN_INPUTS_CUH

#include "cuda/chain.cuh"
#include "cuda/ends.cuh"

namespace {

/* Data that fits float32, weights in [0, 1], and gamma and lam constant along a sequence. */
template <bool WITH_MASK> struct Common {
    typedef float Number;
    typedef PlainSpan Span;
    static constexpr bool STEADY = true;
    static constexpr bool MASKED = WITH_MASK;
};

struct General {
    typedef double Number;
    typedef ScaledSpan Span;
    static constexpr bool STEADY = false;
    static constexpr bool MASKED = true;
};

/* Steps past the run's count are 0 and lie beyond the end of a sequence, so they need no mask. */
template <bsw_formula FORMULA, class Kind> struct RunInputs {
    typedef typename Kind::Number Number;
    Elements<Number> rewards, values, log_ratios, q_values;
    Elements<Number> following; /* next_values, or once find_successors has run, values[t+] */
    Elements<double> gamma, lam;
    unsigned terminated, truncated, live, last;

    __device__ __forceinline__ RunInputs(const Grid &grid, const Run &run) {
        const Operand *operand = grid.operand;
        const bool uses_values = has_trait(FORMULA, OWN_VALUE) ||
                                 (has_trait(FORMULA, USES_VALUES) && operand[SLOT_VALUES].data);
        if (grid.prefetches) {
            BSW_UNROLL for (int slot = SLOT_VALUES; slot < SLOT_OUT; slot++) {
                if (grid.prefetches >> slot & 1) prefetch(operand[slot], run);
            }
        }
        rewards = load<Number>(operand[SLOT_REWARDS], run);
        values = uses_values ? load<Number>(operand[SLOT_VALUES], run) : Elements<Number>{};
        following = {};
        if (operand[SLOT_NEXT_VALUES].data) {
            following = load<Number>(operand[SLOT_NEXT_VALUES], run);
        } else if (uses_values && !is_masked(grid) && run.count && run.step + RUN < grid.steps) {
            following.at[RUN - 1] = read_one<Number>(operand[SLOT_VALUES], run, RUN);
        }
        if (has_trait(FORMULA, USES_RATIOS))
            log_ratios = load<Number>(operand[SLOT_LOG_RATIOS], run);
        if (has_trait(FORMULA, USES_Q_VALUES)) q_values = load<Number>(operand[SLOT_Q_VALUES], run);
        const unsigned packed_ends = load_packed_ends(grid, run);
        terminated = load_flags(operand[SLOT_TERMINATED], run, 0);
        truncated = load_flags(operand[SLOT_TRUNCATED], run, 0);
        live = Kind::MASKED ? load_flags(operand[SLOT_MASK], run, WHOLE_RUN) : WHOLE_RUN;
        last = last_steps(grid, run, packed_ends);
        gamma = parameter(operand[SLOT_GAMMA], run);
        lam = parameter(operand[SLOT_LAM], run);
    }

    DEVICE bool is_masked(const Grid &grid) { return Kind::MASKED && grid.operand[SLOT_MASK].data; }

    DEVICE Elements<double> parameter(const Operand &operand, const Run &run) {
        if (!Kind::STEADY) return load<double>(operand, run);
        return filled(operand.data && run.count ? read_one(operand, run, 0) : operand.number);
    }

    /* What the step before the run finds in it. */
    __device__ __forceinline__ Successor head() const {
        const unsigned marked = live | last;
        const unsigned lowest = marked & -marked;
        Number value = 0;
        BSW_UNROLL for (int k = 0; k < RUN; k++) value = lowest >> k & 1 ? values.at[k] : value;
        return {value, lowest & live ? Successor::STEP : lowest ? Successor::END : Successor::NONE};
    }
};

/* Completes in->following, and returns the steps that have a t+. */
template <class Span, class Inputs>
DEVICE unsigned find_successors(const Grid &grid, const Place &at, unsigned number, Inputs *in) {
    typename Inputs::Number value = in->following.at[RUN - 1];
    unsigned has_next = ~in->last;
    if (Inputs::is_masked(grid)) {
        /* Only the step just before a masked gap walks it. */
        const bool is_needed = __clz((int)in->live) < __clz((int)in->last);
        const Successor after = find_nearest<Span>(grid, at, number, in->head(), is_needed);
        value = (typename Inputs::Number)after.value;
        unsigned found = after.kind == Successor::STEP;
        has_next = 0;
        BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
            found &= ~in->last >> k;
            has_next |= found << k;
            found |= in->live >> k & 1;
        }
    }
    if (grid.operand[SLOT_NEXT_VALUES].data) return has_next;
    BSW_UNROLL for (int k = RUN - 1; k >= 0; k--) {
        in->following.at[k] = value;
        if (in->live >> k & 1) value = in->values.at[k];
    }
    return has_next;
}

} // namespace

#endif
