/* Mistakes about importance ratios. */
#include "audit/alterations.h"

#include <math.h>

bool bsw_ignore_ratios(attempt *a, int form) {
    (void)form;
    if (!a->steps.log_ratios) return false;
    a->steps.log_ratios = bsw_copy_numbers(a, NULL);
    return true;
}

bool bsw_invert_ratios(attempt *a, int form) {
    (void)form;
    if (!a->steps.log_ratios) return false;
    double *inverted = bsw_spare_numbers(a);
    for (int64_t t = 0; t < a->steps.count; t++)
        inverted[t] = -a->steps.log_ratios[t];
    a->steps.log_ratios = inverted;
    return true;
}

bool bsw_leave_ratios_unclipped(attempt *a, int form) {
    enum { ANYWHERE, IN_THE_TRACE, IN_THE_ERRORS };
    bsw_limits *limits = &a->steps.limits;
    if (form != IN_THE_ERRORS) limits->c_max = INFINITY;
    if (form != IN_THE_TRACE) limits->rho_max = limits->pg_rho_max = INFINITY;
    return a->steps.estimator == BSW_VTRACE || (has_ratios(&a->steps) && form == ANYWHERE);
}

bool bsw_confuse_limits(attempt *a, int form) {
    enum { SWAPPED, RHO_FOR_C, C_FOR_RHO };
    const bsw_limits given = a->steps.limits;
    bsw_limits *used = &a->steps.limits;
    if (form != C_FOR_RHO) used->c_max = given.rho_max;
    if (form != RHO_FOR_C) used->rho_max = given.c_max;
    if (given.pg_rho_max == given.rho_max) used->pg_rho_max = used->rho_max;
    return a->steps.estimator == BSW_VTRACE && given.rho_max != given.c_max;
}
