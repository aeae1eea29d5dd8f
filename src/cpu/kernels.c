#include "cpu/kernels.h"

BSW_ISA_DISPATCH(bsw_along_table, bsw_along_kernels)
BSW_ISA_DISPATCH(bsw_across_table, bsw_across_kernels)
BSW_ISA_DISPATCH(bsw_convert_table, bsw_convert_kernels)
