/* The gradient of a sweep in one of its inputs. */
#include "api/sweeps.h"
#include "core/estimators.h"
#include "core/structs.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"

#include <stdio.h>

/* Finds the argument that `wrt` names. */
static bsw_status find_input(const bsw_call *call, int64_t wrt, int *id) {
    for (int at = 0; at < call->given_count; at++) {
        *id = call->given[at];
        if (bsw_input_of(*id) == wrt) return BSW_OK;
    }
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "wrt is %s, expected the bsw_input of an argument that was given",
                    bsw_number_phrase(call->args->wrt.number).text);
}

static bsw_status check_input(const bsw_call *call, bsw_input wrt, int id) {
    const char *name = bsw_arguments[id].name;
    if ((wrt == BSW_INPUT_GAMMA || wrt == BSW_INPUT_LAM) && !call->args->result.type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s in %s needs result",
                        call->signature->name, name);
    }
    if (wrt == BSW_INPUT_BOOTSTRAP && is_single(argument_in(call->args, id))) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "%s is a number, expected an array of one per sequence for its gradient",
                        name);
    }
    return BSW_OK;
}

bsw_status bsw_gradient(bsw_estimator estimator, const bsw_args *args, const bsw_array *gradient,
                        const bsw_context *context) {
    bsw_call call;
    if ((unsigned)estimator >= BSW_ESTIMATOR_COUNT ||
        !(bsw_estimators[estimator].traits & HAS_GRADIENT)) {
        BSW_TRY(adopt_context(&call.context, context));
        return BSW_FAIL(&call.context, BSW_BAD_VALUE,
                        "estimator is %d, expected BSW_RETURNS, BSW_GAE, BSW_LAMBDA_RETURNS, "
                        "BSW_TD_TARGETS or BSW_SCAN",
                        (int)estimator);
    }
    const bsw_formula formula = bsw_estimators[estimator].formula;
    char name[48];
    (void)snprintf(name, sizeof name, "the gradient of %s", signature_of(estimator)->name);
    bsw_signature signature = bsw_gradient_signature(estimator);
    signature.name = name;
    BSW_TRY(bsw_open_call(&call, &signature, args, context));
    int id = 0;
    BSW_TRY(find_input(&call, whole_or(&call.args->wrt, 0), &id));
    const bsw_input wrt = (bsw_input)call.args->wrt.number;
    BSW_TRY(check_input(&call, wrt, id));
    const bool per_sequence = wrt == BSW_INPUT_BOOTSTRAP;
    BSW_TRY(
        bsw_check_outputs(&call, &gradient, per_sequence ? argument_in(call.args, id) : call.lead));

    /* The bootstrap's gradient does not depend on it, and is written in its slot. */
    bsw_args folded = *call.args;
    if (per_sequence) *(bsw_array *)argument_in(&folded, id) = *gradient;
    call.args = &folded;
    bsw_job job;
    bsw_fold_sweep(&job, &call, formula, &gradient, !per_sequence);
    const bool on_cpu = call.context.device == BSW_CPU;
    if (on_cpu && call.context.scratch_needed) return BSW_OK;
    if (on_cpu) BSW_TRY(bsw_check_data(&call, &job));
    if (element_count(gradient) == 0) return BSW_OK;
    /* The CPU finds a gradient forwards, and a GPU by a backward sweep. */
    if ((number_or(&folded.reverse, 1) == 0) == on_cpu && job.steps) bsw_reverse_time(&job);
    if (!on_cpu) return ON_CUDA(bsw_cuda_gradient(&job, formula, wrt, &call.context));
    bsw_sweep_gradient(&job, formula, wrt, call.context.threads);
    return BSW_OK;
}
