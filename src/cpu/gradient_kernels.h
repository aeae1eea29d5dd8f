/* Gradients in rewards, values and bootstraps, with one step of several sequences in a vector. */
#ifndef BSW_CPU_GRADIENT_KERNELS_H
#define BSW_CPU_GRADIENT_KERNELS_H

#include "cpu/kernels.h"

typedef struct {
    bsw_input wrt;
    bool has_next_values;
    double *to_y, *to_value; /* each column's adjoint_carry, padded to whole blocks */
} bsw_gradient_state;

/* Sweeps a tile's rows, which are steps, from the first. For the bootstrap it writes nothing, and
 * leaves the gradient in to_value. */
typedef void bsw_gradient_kernel(const bsw_tile *tile, const bsw_gradient_state *state);

/* For each formula without ratios, over float64 and float32. */
typedef struct {
    bsw_gradient_kernel *of[FORMULA_COUNT][2];
} bsw_gradient_table;

const bsw_gradient_table *bsw_gradient_kernels(void);

#endif
