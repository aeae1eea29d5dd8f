/* Each step of a scaler needs all of the one before, so one thread does the work. */
#include "cpu/float_mode.h"
#include "cpu/reductions.h"
#include "cpu/scaler_kernels.h"

BSW_ISA_DISPATCH(bsw_scaler_table, bsw_scaler_kernels)

void bsw_cpu_scale_rewards(const bsw_scaler_job *job) {
    const unsigned mode = enter_float_mode(false);
    bsw_scaler_kernels()->scale_rewards(job);
    leave_float_mode(mode);
}
