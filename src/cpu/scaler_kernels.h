/* The scaling of rewards, which is compiled once for each instruction set. */
#ifndef BSW_CPU_SCALER_KERNELS_H
#define BSW_CPU_SCALER_KERNELS_H

#include "core/statistics.h"
#include "cpu/isa.h"

typedef struct {
    void (*scale_rewards)(const bsw_scaler_job *job);
} bsw_scaler_table;

const bsw_scaler_table *bsw_scaler_kernels(void);

#endif
