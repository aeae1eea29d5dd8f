/* The instances of the sweep along time. */
#if !defined(__AVX2__) && !defined(__ARM_NEON)
#define BSW_SMALL_CODE
#endif

#include "cpu/along.h"
#include "cpu/instances.h"
#include "cpu/local.h"

#define LOOPS(prefix, kind)                                                                        \
    BSW_NOINLINE int64_t prefix##_general(const bsw_tile *tile, int64_t origin, int64_t top,       \
                                          bsw_along *state) {                                      \
        return general_blocks(kind, tile, origin, top, state);                                     \
    }                                                                                              \
    BSW_NOINLINE int64_t prefix##_steady(const bsw_tile *tile, int64_t origin, int64_t top,        \
                                         bsw_along *state) {                                       \
        return PLAIN(steady_blocks, kind, origin, top, state);                                     \
    }                                                                                              \
    static void prefix##_kernel(const bsw_tile *tile, int64_t origin, bsw_along *state) {          \
        is_local(kind, tile)                                                                       \
            ? local_along(plain_instance(kind, false), tile, origin, state)                        \
            : sweep_along(prefix##_general, prefix##_steady, tile, origin, state);                 \
    }
BSW_FORMULAS(INSTANCES)

const bsw_along_table BSW_ISA_TABLE(bsw_along_kernels) = {{BSW_FORMULAS(TABLE_ROW)}};
