/* The estimators that are one backward sweep. */
#include "api/sweeps.h"

#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"

void bsw_fold_sweep(bsw_job *job, const bsw_call *call, bsw_formula formula,
                    const bsw_array *const *outputs, int output_count) {
    bsw_fold(job, call, outputs, output_count, ORDER_FASTEST);
    if (!call->args->lam.type)
        job->operand[SLOT_LAM] = (bsw_operand){.type = BSW_SCALAR, .number = 1};
    if (call->args->next_values.type && !has_trait(formula, OWN_VALUE))
        job->operand[SLOT_VALUES] = (bsw_operand){.type = BSW_ABSENT};
}

static bsw_status sweep(bsw_estimator estimator, const bsw_args *args,
                        const bsw_array *const *outputs, const bsw_context *context) {
    const bsw_signature *signature = signature_of(estimator);
    const bsw_formula formula = bsw_estimators[estimator].formula;
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature, args, context));
    BSW_TRY(bsw_check_outputs(&call, outputs, call.lead));
    bsw_job job;
    bsw_fold_sweep(&job, &call, formula, outputs, signature->output_count);
    const bool on_cpu = call.context.device == BSW_CPU;
    if (on_cpu && call.context.scratch_needed) return BSW_OK;
    const bool forwards = call.args->reverse.type && call.args->reverse.number == 0;
    if (on_cpu) BSW_TRY(forwards ? bsw_check_data(&call, &job) : bsw_check_and_pack(&call, &job));
    if (job_size(&job) == 0) return BSW_OK;
    if (forwards) bsw_reverse_time(&job);
    if (!on_cpu) return ON_CUDA(bsw_cuda_sweep(&job, formula, &call.context));
    if (job.time_major) {
        bsw_sweep_across(&job, formula, call.context.threads);
    } else {
        bsw_sweep_along(&job, formula, call.context.threads);
    }
    bsw_free_bits(&job);
    return BSW_OK;
}

bsw_status bsw_returns(const bsw_args *args, const bsw_array *returns, const bsw_context *context) {
    return sweep(BSW_RETURNS, args, &returns, context);
}

bsw_status bsw_gae(const bsw_args *args, const bsw_array *advantages, const bsw_array *returns,
                   const bsw_context *context) {
    return sweep(BSW_GAE, args, (const bsw_array *[]){advantages, returns}, context);
}

bsw_status bsw_lambda_returns(const bsw_args *args, const bsw_array *returns,
                              const bsw_context *context) {
    return sweep(BSW_LAMBDA_RETURNS, args, &returns, context);
}

bsw_status bsw_td_targets(const bsw_args *args, const bsw_array *targets,
                          const bsw_context *context) {
    return sweep(BSW_TD_TARGETS, args, &targets, context);
}

bsw_status bsw_vtrace(const bsw_args *args, const bsw_array *advantages, const bsw_array *returns,
                      const bsw_context *context) {
    return sweep(BSW_VTRACE, args, (const bsw_array *[]){advantages, returns}, context);
}

bsw_status bsw_retrace(const bsw_args *args, const bsw_array *returns, const bsw_context *context) {
    return sweep(BSW_RETRACE, args, &returns, context);
}

bsw_status bsw_scan(const bsw_args *args, const bsw_array *y, const bsw_context *context) {
    return sweep(BSW_SCAN, args, &y, context);
}

bsw_status bsw_discount(const double *rewards, size_t length, double gamma, double *out) {
    const int64_t steps = (int64_t)length;
    return bsw_returns(
        BSW_ARGS(.rewards = BSW_ARRAY(rewards, BSW_FLOAT64, steps), .gamma = BSW_NUMBER(gamma)),
        &BSW_ARRAY(out, BSW_FLOAT64, steps), NULL);
}
