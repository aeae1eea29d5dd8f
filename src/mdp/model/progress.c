#include "mdp/model/progress.h"

#include <math.h>

bsw_status bsw_report_progress(const bsw_context *context, double fraction) {
    if (!context->progress) return BSW_OK;
    if (!context->progress(context->progress_data, fmin(fmax(fraction, 0), 1))) return BSW_OK;
    return BSW_FAIL(context, BSW_STOPPED, "stopped before the end");
}

bsw_status bsw_report_descent(const bsw_descent *descent, double error) {
    if (!descent->context->progress) return BSW_OK;
    const double first = descent->first_error;
    const double part = fmin(fmax(log(first / error) / log(first / descent->goal), 0), 1);
    return bsw_report_progress(descent->context, descent->done + descent->share * part);
}

void bsw_note_gap(const bsw_descent *descent, double gap) {
    if (descent->bound) *descent->bound = fmin(gap * descent->horizon, *descent->bound);
}

static int report_highest(void *data, double fraction) {
    bsw_ratchet *ratchet = data;
    ratchet->fraction = fmax(fraction, ratchet->fraction);
    return ratchet->progress(ratchet->progress_data, ratchet->fraction);
}

void bsw_add_ratchet(bsw_context *context, bsw_ratchet *ratchet) {
    if (!context->progress) return;
    *ratchet = (bsw_ratchet){context->progress, context->progress_data, 0};
    context->progress = report_highest;
    context->progress_data = ratchet;
}
