/* Checks an audit's arguments, and tries explanations from the simplest on. */
#include "api/sweeps.h"
#include "audit/findings.h"
#include "core/structs.h"
#include "cpu/cpu.h"

#include <stdlib.h>

enum {
    GLANCE = 2048, /* steps along another axis that must be explained before all of them are read */
    FEWEST_TO_RESCALE = 5
};

static bsw_status open_call(bsw_call *call, bsw_signature *signature, bsw_estimator estimator,
                            const bsw_array *result, const bsw_args *args,
                            const bsw_context *context) {
    BSW_TRY(adopt_context(&call->context, context));
    if (estimator == BSW_NSTEP_RETURNS) {
        *signature = bsw_sweep_estimators[BSW_TD_TARGETS].signature;
        signature->name = "nstep_returns";
        signature->needs |= ARG(n);
    } else if (estimator == BSW_RETURNS || estimator == BSW_GAE ||
               estimator == BSW_LAMBDA_RETURNS) {
        *signature = bsw_sweep_estimators[estimator].signature;
    } else {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "estimator is %d, expected BSW_RETURNS, BSW_GAE, BSW_LAMBDA_RETURNS or "
                        "BSW_NSTEP_RETURNS",
                        (int)estimator);
    }
    if (call->context.device != BSW_CPU || call->context.scratch_needed)
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "an audit runs on the CPU: move the arrays there");
    BSW_TRY(bsw_open_call(call, signature, args, context));
    if (!result || !result->type)
        return BSW_FAIL(&call->context, BSW_BAD_VALUE, "an audit needs result");
    if (result->type != BSW_SCALAR) BSW_TRY(bsw_check_view(result, "result", &call->context));
    if (!is_single(result) && !same_shape(result, call->lead)) {
        return BSW_FAIL(
            &call->context, BSW_BAD_VALUE,
            "result has shape %s, expected %s like rewards, or a number for the first step",
            shape_phrase(result).text, shape_phrase(call->lead).text);
    }
    bsw_job job;
    bsw_fold(&job, call, NULL, 0, ORDER_FASTEST);
    return bsw_check_data(call, &job);
}

/* With up to one more mistake. */
static void search_axis(audit *what, const bsw_array *result, hypothesis h, int mistakes,
                        int64_t most_sequences, explanations *into) {
    bsw_args args = *what->call->args;
    bsw_call call = *what->call;
    call.args = &args;
    call.axis = h.axis;
    /* Only a square problem has as many bootstraps as the other axis needs. */
    const bool is_square = call.lead->ndim == 2 && call.lead->shape[0] == call.lead->shape[1];
    if (args.bootstrap.type && !is_single(&args.bootstrap) &&
        !(is_square && args.bootstrap.ndim == 1))
        args.bootstrap = BSW_NUMBER(0);
    audit_steps steps;
    if (!bsw_load_audit_steps(&steps, what->steps.estimator, &call, result, most_sequences)) {
        what->bench.room.failed = true;
    } else if (steps.judged_end > steps.judged_begin) {
        evidence e;
        bsw_open_evidence(&e, &what->bench, &steps, steps.judged_end - 1);
        bsw_search(&e, &h, mistakes, ROUNDED, into);
        if (mistakes && !into->count) bsw_search_discounts(&e, &h, into);
        bsw_close_evidence(&e);
    }
    bsw_free_audit_steps(&steps);
}

static void search_axes(audit *what, const bsw_array *result, hypothesis h, int mistakes,
                        explanations *into) {
    const bsw_array *lead = what->call->lead;
    h.on_wrong_axis = true;
    if (h.whitening.over != RUN_OF_ALL) return;
    for (h.axis = 0; h.axis < lead->ndim; h.axis++) {
        if (h.axis == what->call->axis) continue;
        explanations at_a_glance = {.count = 0};
        const bool is_large = what->steps.count > GLANCE && lead->shape[h.axis] < what->steps.count;
        if (is_large)
            search_axis(what, result, h, mistakes, divide_up(GLANCE, lead->shape[h.axis]),
                        &at_a_glance);
        if (!is_large || at_a_glance.count) search_axis(what, result, h, mistakes, INT64_MAX, into);
    }
}

static void search_one_mistake(audit *what, const bsw_array *result, evidence *e,
                               const hypothesis *base, explanations *into) {
    bsw_search(e, base, 1, ROUNDED, into);
    search_axes(what, result, *base, 0, into);
}

/* Undiscounted returns may be each episode's total minus a running sum, which is right but leaves
 * the rounding of the largest sums in every step. */
static bool is_right_as_a_difference(const audit *what) {
    const audit_steps *s = &what->steps;
    if (s->estimator != BSW_RETURNS || s->gammas || s->gamma < 1) return false;
    attempt wider = what->right;
    for (audit_run run = {0}; bsw_next_run(s, RUN_OF_EPISODE, &run);) {
        double largest = 0;
        for (int64_t t = run.begin; t < run.end; t++)
            largest = isfinite(wider.y[t]) ? fmax(largest, fabs(wider.y[t])) : largest;
        const double roundings = fmin(sqrt((double)(run.end - run.begin)), 128);
        wider.precision.stored.absolute =
            what->right.precision.stored.absolute +
            2 * roundings * largest * wider.precision.each_step.relative / ROUNDINGS_IN_A_STEP;
        for (int64_t t = larger(run.begin, s->judged_begin); t < smaller(run.end, s->judged_end);
             t++) {
            if (is_live(s, t) && !agrees(&wider, t, s->theirs[t])) return false;
        }
    }
    return true;
}

/* A scale and a shift match any two numbers, however often they recur. */
static bool can_show_rescaling(const audit *what) {
    const audit_steps *s = &what->steps;
    double seen[FEWEST_TO_RESCALE];
    int count = 0;
    for (int64_t t = s->judged_begin; t < s->judged_end && count < FEWEST_TO_RESCALE; t++) {
        bool is_new = is_live(s, t) && isfinite(s->theirs[t]);
        for (int index = 0; index < count; index++)
            is_new &= seen[index] != s->theirs[t];
        if (is_new) seen[count++] = s->theirs[t];
    }
    return count == FEWEST_TO_RESCALE;
}

/* A mean of 0 or a deviation of 1 may come about without whitening. */
static void drop_chance_whitening(evidence *e, hypothesis *h) {
    hypothesis plain = *h;
    plain.whitening = (whitening){0};
    if (is_whitened(h->whitening) && !h->on_wrong_axis && bsw_reproduces(e, &plain)) *h = plain;
}

/* A fitted number or a blurred match explains less than an exact one, so they come later. */
static void explain(audit *what, const bsw_array *result, int64_t last_miss, explanations *into) {
    hypothesis base = {.whitening = bsw_find_whitening(&what->steps, &what->bench.precision)};
    evidence e;
    bsw_open_evidence(&e, &what->bench, &what->steps, last_miss);
    const bool is_fully_whitened = base.whitening.centred && base.whitening.scaled;
    if (!is_fully_whitened) search_one_mistake(what, result, &e, &(hypothesis){0}, into);
    if (!into->count && is_whitened(base.whitening)) bsw_search(&e, &base, 0, EXACT, into);
    if (!into->count && is_whitened(base.whitening))
        search_one_mistake(what, result, &e, &base, into);
    if (!into->count && is_right_as_a_difference(what))
        into->found[into->count++] = (hypothesis){0};
    if (!into->count) bsw_search_discounts(&e, &base, into);
    if (!into->count) bsw_search(&e, &base, 1, BLURRED, into);
    if (!into->count) {
        bsw_search(&e, &base, 2, ROUNDED, into);
        search_axes(what, result, base, 1, into);
    }
    if (!into->count && can_show_rescaling(what)) {
        const hypothesis rescaled = {.whitening = {.centred = true, .scaled = true}};
        bsw_search(&e, &rescaled, 0, EXACT, into);
        /* A deviation of 1 means whitening that put the mean back. */
        what->is_rescaled = into->count && !base.whitening.scaled;
    }
    const bool *fits = what->bench.precision.fits;
    if (!into->count && (fits[BSW_FLOAT32] || fits[BSW_FLOAT16] || fits[BSW_BFLOAT16] ||
                         what->bench.precision.digits.absolute > 0))
        bsw_search(&e, &base, 2, BLURRED, into);
    if (into->count) drop_chance_whitening(&e, &into->found[0]);
    bsw_close_evidence(&e);
}

/* Takes the attempt's arrays out of the room, so that later attempts leave them alone. */
static void keep_outcome(const attempt *a) {
    for (int index = 1; index < MOST_BUFFERS; index++) {
        double **buffer = &a->room->buffer[index];
        if (*buffer == a->y || *buffer == a->tolerance) *buffer = NULL;
    }
}

static bsw_verdict *judge(audit *what, const bsw_array *result) {
    audit_bench *bench = &what->bench;
    bsw_predict(&what->right, bench, &what->steps, &(hypothesis){0}, WITH_TOLERANCE);
    if (bench->room.failed) return NULL;
    keep_outcome(&what->right);
    const int64_t last_miss = bsw_last_miss(&what->right, &what->steps);
    explanations explained = {.count = last_miss < 0};
    if (last_miss >= 0) explain(what, result, last_miss, &explained);
    bsw_verdict *verdict = bsw_make_verdict(what, &explained);
    free(what->right.y);
    free(what->right.tolerance);
    if (!bench->room.failed) return verdict;
    bsw_verdict_free(verdict);
    return NULL;
}

bsw_status bsw_audit(bsw_estimator estimator, const bsw_array *result, const bsw_args *args,
                     uint32_t options, bsw_verdict **verdict, const bsw_context *context) {
    bsw_call call;
    bsw_signature signature;
    BSW_TRY(open_call(&call, &signature, estimator, result, args, context));
    if (!verdict) return BSW_FAIL(&call.context, BSW_BAD_VALUE, "verdict is NULL");
    if (options & ~BSW_AUDIT_FROM_TEXT)
        return BSW_FAIL(&call.context, BSW_BAD_VALUE,
                        "options is %u, expected 0 or BSW_AUDIT_FROM_TEXT", (unsigned)options);
    audit what = {.call = &call};
    bsw_verdict *made = NULL;
    if (bsw_load_audit_steps(&what.steps, estimator, &call, result, INT64_MAX) &&
        bsw_open_room(&what.bench.room, &what.steps, call.context.threads)) {
        what.bench.precision =
            bsw_find_precision(&what.steps, call.args, result->type, options & BSW_AUDIT_FROM_TEXT);
        made = judge(&what, result);
    }
    bsw_close_room(&what.bench.room);
    bsw_free_audit_steps(&what.steps);
    if (!made) return BSW_FAIL(&call.context, BSW_NO_MEMORY, "out of memory");
    *verdict = made;
    return BSW_OK;
}
