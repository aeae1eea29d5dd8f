/* The instances of the sweep across sequences. */
#if !defined(__AVX2__) && !defined(__ARM_NEON)
#define BSW_SMALL_CODE
#endif

#include "cpu/across.h"
#include "cpu/instances.h"
#include "cpu/local.h"

#define LOOPS(prefix, kind)                                                                        \
    BSW_NOINLINE void prefix##_any(const bsw_tile *tile, const bsw_across *state, int64_t top,     \
                                   int64_t bottom, int64_t columns) {                              \
        any_rows(kind, tile, state, top, bottom, columns);                                         \
    }                                                                                              \
    BSW_NOINLINE int64_t prefix##_sparse(const bsw_tile *tile, const bsw_across *state,            \
                                         int64_t row, int64_t columns) {                           \
        return sparse_rows(kind, tile, state, row, columns);                                       \
    }                                                                                              \
    BSW_NOINLINE int64_t prefix##_columns(const bsw_tile *tile, int64_t row, int64_t column,       \
                                          across_carry *state) {                                   \
        return PLAIN(unflagged_columns, kind, row, column, state);                                 \
    }                                                                                              \
    static void prefix##_kernel(const bsw_tile *tile, const bsw_across *state) {                   \
        is_local(kind, tile)                                                                       \
            ? local_across(plain_instance(kind, false), tile)                                      \
            : sweep_across(kind, prefix##_any, prefix##_sparse, prefix##_columns, tile, state);    \
    }
BSW_FORMULAS(INSTANCES)

const bsw_across_table BSW_ISA_TABLE(bsw_across_kernels) = {{BSW_FORMULAS(TABLE_ROW)}};
