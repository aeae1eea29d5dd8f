/* Makes an instance of the sweeps for each formula and storage type. */
#if !defined(__AVX2__) && !defined(__ARM_NEON)
#define BSW_SMALL_CODE
#endif

#include "cpu/across.h"
#include "cpu/along.h"
#include "cpu/local.h"

/* Calls a loop's instance for constant discounts, with or without next_values. */
#define PLAIN(loop, kind, ...)                                                                     \
    (tile->data[SLOT_NEXT_VALUES] ? loop(plain_instance(kind, true), tile, __VA_ARGS__)            \
                                  : loop(plain_instance(kind, false), tile, __VA_ARGS__))

#define LOOPS(prefix, kind)                                                                        \
    BSW_NOINLINE int64_t prefix##_general(const bsw_tile *tile, int64_t origin, int64_t top,       \
                                          bsw_along *state) {                                      \
        return general_blocks(kind, tile, origin, top, state);                                     \
    }                                                                                              \
    BSW_NOINLINE int64_t prefix##_steady(const bsw_tile *tile, int64_t origin, int64_t top,        \
                                         bsw_along *state) {                                       \
        return PLAIN(steady_blocks, kind, origin, top, state);                                     \
    }                                                                                              \
    BSW_NOINLINE void prefix##_rows(const bsw_tile *tile, const bsw_across *state,                 \
                                    int64_t columns) {                                             \
        PLAIN(inner_rows, kind, state, columns);                                                   \
    }                                                                                              \
    BSW_NOINLINE int64_t prefix##_row(const bsw_tile *tile, const bsw_across *state, int64_t row,  \
                                      int64_t column, int64_t end) {                               \
        return PLAIN(unflagged_row, kind, state, row, column, end);                                \
    }                                                                                              \
    BSW_NOINLINE int64_t prefix##_columns(const bsw_tile *tile, int64_t row, int64_t column,       \
                                          across_carry *state) {                                   \
        return PLAIN(unflagged_columns, kind, row, column, state);                                 \
    }                                                                                              \
    static void prefix##_along(const bsw_tile *tile, int64_t origin, bsw_along *state) {           \
        is_local(kind, tile)                                                                       \
            ? PLAIN(local_along, kind, origin, state)                                              \
            : sweep_along(prefix##_general, prefix##_steady, tile, origin, state);                 \
    }                                                                                              \
    static void prefix##_across(const bsw_tile *tile, const bsw_across *state) {                   \
        is_local(kind, tile)                                                                       \
            ? PLAIN(local_across, kind, state)                                                     \
            : sweep_across(kind, prefix##_rows, prefix##_row, prefix##_columns, tile, state);      \
    }
#define INSTANCES(name, bits, storage)                                                             \
    LOOPS(name##_##bits, ((instance){.formula = FORMULA_##name, .type = (storage)}))
#define X(name, traits) INSTANCES(name, 64, BSW_FLOAT64) INSTANCES(name, 32, BSW_FLOAT32)
BSW_FORMULAS(X)
#undef X

#define X(name, traits) {{name##_64_along, name##_64_across}, {name##_32_along, name##_32_across}},
const bsw_sweep_table BSW_ISA_TABLE(bsw_sweep_kernels) = {{BSW_FORMULAS(X)}};
