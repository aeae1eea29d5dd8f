#if !defined(__AVX2__) && !defined(__ARM_NEON)
#define BSW_SMALL_CODE
#endif

#include "cpu/gradient_kernels.h"

#include "cpu/tile.h"
#include "formulas/slopes.h"

/* Every step is taken to have a t+: if it has none, nothing reads what it hands on. */
BSW_INLINE void gradient_vector(instance kind, const bsw_tile *tile,
                                const bsw_gradient_state *state, spot at, block_flags flags) {
    const step s = {.gamma = read_parameter(kind, tile, SLOT_GAMMA, at),
                    .lam = read_parameter(kind, tile, SLOT_LAM, at)};
    results upstream = {read_slot(kind, tile, SLOT_UPSTREAM, at), splat(0)};
    if (has_trait(kind.formula, TWO_RESULTS) && tile->data[SLOT_UPSTREAM_2])
        upstream.second = read_slot(kind, tile, SLOT_UPSTREAM_2, at);
    const value_sources given = {state->has_next_values ? ALL_LANES : 0,
                                 tile->has_truncated_values ? ALL_LANES : 0};
    const adjoint_carry before = {load_float64(state->to_y + at.column, LANES),
                                  load_float64(state->to_value + at.column, LANES)};
    adjoint_carry carry = before;
    step_flags ends = {flags.terminated, flags.truncated, ALL_LANES};
    const adjoint in = adjoint_step(kind.formula, s, ends, given, upstream, &carry);
    if (state->wrt == BSW_INPUT_BOOTSTRAP) {
        adjoint_carry if_last = before;
        ends.has_next = 0;
        adjoint_step(kind.formula, s, ends, given, upstream, &if_last);
        carry.to_value = if_last.to_value;
    } else {
        const real gradient = state->wrt == BSW_INPUT_VALUES ? in.value : in.reward;
        store(kind.type, tile->data[SLOT_OUT], index_of(tile, SLOT_OUT, at),
              choose(flags.live, gradient, splat(0)), at.count);
    }
    store_float64(state->to_y + at.column, choose(flags.live, carry.to_y, before.to_y), LANES);
    store_float64(state->to_value + at.column, choose(flags.live, carry.to_value, before.to_value),
                  LANES);
}

enum { HALF_BLOCK = BSW_BLOCK / 2 };

/* Sweeps a row from `column` on until it meets a flag, and returns where that is. */
BSW_INLINE int64_t unflagged_run(instance kind, const bsw_tile *tile,
                                 const bsw_gradient_state *state, int64_t row, int64_t column) {
    for (;
         column + HALF_BLOCK <= tile->columns && !is_flagged(tile, (spot){row, column, HALF_BLOCK});
         column += HALF_BLOCK) {
        BSW_UNROLL for (int lane = 0; lane < HALF_BLOCK; lane += LANES) {
            gradient_vector(kind, tile, state, (spot){row, column + lane, LANES},
                            (block_flags){.live = ALL_LANES});
        }
    }
    return column;
}

BSW_INLINE void gradient_rows(instance kind, const bsw_tile *source,
                              const bsw_gradient_state *source_state) {
    const bsw_tile tile = *source; /* copies, which no store can alias */
    const bsw_gradient_state state = *source_state;
    for (int64_t row = 0; row < tile.rows; row++) {
        for (int64_t column = 0; column < tile.columns; column += HALF_BLOCK) {
            if (has_constant_discounts(&tile))
                column = unflagged_run(plain_instance(kind, false), &tile, &state, row, column);
            const int count = (int)smaller(HALF_BLOCK, tile.columns - column);
            if (!count) break;
            const block_flags flags = read_block_flags(&tile, (spot){row, column, count});
            for (int lane = 0; lane < count; lane += LANES) {
                const spot at = {row, column + lane, (int)smaller(LANES, count - lane)};
                gradient_vector(kind, &tile, &state, at, flags_from(flags, lane));
            }
        }
    }
}

#define INSTANCE(name, bits, storage)                                                              \
    static void name##_gradient_##bits(const bsw_tile *tile, const bsw_gradient_state *state) {    \
        if (!has_trait(FORMULA_##name, USES_RATIOS))                                               \
            gradient_rows((instance){.formula = FORMULA_##name, .type = (storage)}, tile, state);  \
    }
#define X(name, traits) INSTANCE(name, 64, BSW_FLOAT64) INSTANCE(name, 32, BSW_FLOAT32)
BSW_FORMULAS(X)
#undef X

#define X(name, traits) {name##_gradient_64, name##_gradient_32},
const bsw_gradient_table BSW_ISA_TABLE(bsw_gradient_kernels) = {{BSW_FORMULAS(X)}};
