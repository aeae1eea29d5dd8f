/* Checks an audit's arguments, and audits each output that was given. */
#include "audit/diagnosis.h"
#include "audit/groups.h"
#include "core/estimators.h"
#include "core/structs.h"
#include "cpu/cpu.h"

#include <stdlib.h>

typedef struct {
    bsw_estimator estimator;
    const bsw_array *results[2]; /* NULL for an output that is not under audit */
    const char *names[2];
    uint32_t options;
    bsw_call call;
} audit_request;

static bsw_status check_result(const bsw_call *call, const bsw_array *result, const char *name) {
    if (result->type != BSW_SCALAR) BSW_TRY(bsw_check_view(result, name, &call->context));
    if (is_single(result) || same_shape(result, call->lead)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "%s has shape %s, expected %s like rewards, or a number for the first step",
                    name, shape_phrase(result).text, shape_phrase(call->lead).text);
}

static bsw_status open_call(audit_request *request, const bsw_args *args,
                            const bsw_context *context) {
    bsw_call *call = &request->call;
    BSW_TRY(bsw_open_call(call, signature_of(request->estimator), args, context));
    for (int output = 0; output < 2; output++) {
        if (request->results[output])
            BSW_TRY(check_result(call, request->results[output], request->names[output]));
    }
    bsw_job job;
    bsw_fold(&job, call, NULL, 0, ORDER_FASTEST);
    return bsw_check_data(call, &job);
}

/* Whether the returns under audit are those advantages plus the values. */
static bool adds_values_to(const audit *returns, const audit *advantages) {
    const audit_steps *s = &returns->steps;
    if (returns->estimator != BSW_GAE || !advantages->result || is_single(advantages->result) ||
        is_single(returns->result))
        return false;
    const allowance own = returns->bench.precision.stored,
                    other = advantages->bench.precision.stored;
    const double relative =
        returns->bench.precision.each_step.relative + own.relative + other.relative;
    for (int64_t t = 0; t < s->count; t++) {
        const double advantage = advantages->steps.theirs[t], sum = advantage + s->values[t];
        const double tolerance =
            relative * (fabs(advantage) + fabs(s->values[t])) + own.absolute + other.absolute;
        const bool is_sum =
            isfinite(sum) ? fabs(s->theirs[t] - sum) <= tolerance : !isfinite(s->theirs[t]);
        if (!is_sum && is_live(s, t)) return false;
    }
    return true;
}

/* That note, or for NULL any fault. */
static bool has_finding(const whole_verdict *v, const char *note) {
    for (const entry *made = v->entries; made < v->entries + v->entry_count; made++) {
        if (note ? !strcmp(made->finding.kind, note) : !made->finding.is_note) return true;
    }
    return false;
}

/* `first` is the audit of the output before it. False if memory ran out. */
static bool audit_output(audit *what, int output, const audit *first, whole_verdict *v) {
    if (!bsw_load_audit_steps(&what->steps, what->estimator, output, what->call, what->result,
                              INT64_MAX) ||
        !bsw_open_room(&what->bench.room, &what->steps, what->call->context.threads))
        return false;
    what->bench.precision =
        bsw_find_precision(&what->steps, what->call->args, what->result->type, what->is_from_text);
    const bool is_sum = output == 1 && adds_values_to(what, first);
    const bool is_from_whitened = is_sum && has_finding(v, "whitened");
    /* Such a sum has the findings of its advantages, but its own numbers on masked steps. */
    if (is_sum && !is_from_whitened && (has_finding(v, NULL) || !what->steps.mask)) return true;
    const diagnosis found = bsw_diagnose(what, is_from_whitened);
    if (!what->bench.room.failed) {
        bsw_add_findings(what, &found, v);
        bsw_describe_data(what, v);
    }
    free(found.formulas);
    return !what->bench.room.failed;
}

static bsw_verdict *audit_outputs(const audit_request *request) {
    whole_verdict *v = bsw_new_verdict();
    if (!v) return NULL;
    audit each[2] = {{0}};
    for (int output = 0; output < 2 && !v->failed; output++) {
        audit *what = &each[output];
        what->call = &request->call;
        what->estimator = request->estimator;
        what->result = request->results[output];
        what->is_from_text = request->options & BSW_AUDIT_FROM_TEXT;
        if (what->result && !audit_output(what, output, each, v)) v->failed = true;
        free(what->right.y);
        free(what->right.tolerance);
        bsw_close_room(&what->bench.room);
    }
    for (int output = 0; output < 2; output++)
        bsw_free_audit_steps(&each[output].steps);
    return bsw_finish_verdict(v, request->call.lead, "step");
}

static bsw_status run(audit_request *request, const bsw_args *args, bsw_verdict **verdict,
                      const bsw_context *given) {
    bsw_context context;
    BSW_TRY(adopt_context(&context, given));
    const bsw_estimator estimator = request->estimator;
    if ((unsigned)estimator > BSW_GROUP_ADVANTAGES || estimator == BSW_SCAN)
        return BSW_FAIL(&context, BSW_BAD_VALUE,
                        "estimator is %d, expected any bsw_estimator but BSW_SCAN", (int)estimator);
    if (request->names[1] && estimator != BSW_GAE && estimator != BSW_VTRACE)
        return BSW_FAIL(&context, BSW_BAD_VALUE, "estimator is %d, expected BSW_GAE or BSW_VTRACE",
                        (int)estimator);
    if (context.device != BSW_CPU || context.scratch_needed)
        return BSW_FAIL(&context, BSW_BAD_VALUE, "an audit runs on the CPU: move the arrays there");
    if (!request->results[0] && !request->results[1])
        return BSW_FAIL(&context, BSW_BAD_VALUE, "an audit needs result");
    if (!verdict) return BSW_FAIL(&context, BSW_BAD_VALUE, "verdict is NULL");
    if (request->options & ~BSW_AUDIT_FROM_TEXT)
        return BSW_FAIL(&context, BSW_BAD_VALUE, "options is %u, expected 0 or BSW_AUDIT_FROM_TEXT",
                        (unsigned)request->options);
    if (estimator == BSW_GROUP_ADVANTAGES)
        return bsw_audit_groups(request->results[0], args, request->options, verdict, given);
    BSW_TRY(open_call(request, args, given));
    bsw_verdict *made = audit_outputs(request);
    if (!made) return BSW_FAIL(&context, BSW_NO_MEMORY, "out of memory");
    *verdict = made;
    return BSW_OK;
}

static const bsw_array *if_given(const bsw_array *array) {
    return array && array->type ? array : NULL;
}

bsw_status bsw_audit(bsw_estimator estimator, const bsw_array *result, const bsw_args *args,
                     uint32_t options, bsw_verdict **verdict, const bsw_context *context) {
    audit_request request = {.estimator = estimator,
                             .results = {if_given(result)},
                             .names = {"result"},
                             .options = options};
    return run(&request, args, verdict, context);
}

bsw_status bsw_audit_pair(bsw_estimator estimator, const bsw_array *advantages,
                          const bsw_array *returns, const bsw_args *args, uint32_t options,
                          bsw_verdict **verdict, const bsw_context *context) {
    audit_request request = {.estimator = estimator,
                             .results = {if_given(advantages), if_given(returns)},
                             .names = {"result (advantages)", "result (returns)"},
                             .options = options};
    return run(&request, args, verdict, context);
}
