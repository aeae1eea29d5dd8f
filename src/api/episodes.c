/* The estimator whose output has a row for each episode. */
#include "core/estimators.h"
#include "cpu/cpu.h"

static bsw_status open_and_count(bsw_call *call, bsw_job *job, bsw_episode_counts *counts,
                                 const bsw_args *args, const bsw_context *context) {
    BSW_TRY(bsw_open_call(call, signature_of(BSW_EPISODE_RETURNS), args, context));
    if (call->context.device != BSW_CPU) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "the arrays are on a GPU, expected the CPU: the number of episodes depends "
                        "on the data, so episode_returns would have to wait for the device");
    }
    counts->total = 0;
    if (call->context.scratch_needed) return BSW_OK;
    bsw_fold(job, call, NULL, 0, ORDER_KEPT);
    BSW_TRY(bsw_check_data(call, job));
    if (!call->args->gamma.type) {
        job->operand[SLOT_GAMMA] = (bsw_operand){.type = BSW_SCALAR, .number = 1};
    }
    if (job_size(job)) bsw_tally_episodes(job, counts, call->context.threads);
    return BSW_OK;
}

bsw_status bsw_count_episodes(const bsw_args *args, int64_t *count, const bsw_context *context) {
    bsw_call call;
    bsw_job job;
    bsw_episode_counts counts;
    BSW_TRY(open_and_count(&call, &job, &counts, args, context));
    if (!count) return BSW_FAIL(&call.context, BSW_BAD_VALUE, "count is NULL");
    *count = counts.total;
    return BSW_OK;
}

bsw_status bsw_episode_returns(const bsw_args *args, const bsw_array *sequence,
                               const bsw_array *start, const bsw_array *length,
                               const bsw_array *returns, const bsw_array *ending,
                               const bsw_context *context) {
    const bsw_array *const columns[] = {sequence, start, length, returns, ending};
    bsw_call call;
    bsw_job job;
    bsw_episode_counts counts;
    BSW_TRY(open_and_count(&call, &job, &counts, args, context));
    if (call.context.scratch_needed) return BSW_OK;
    BSW_TRY(bsw_check_outputs(&call, columns, &BSW_ARRAY(NULL, BSW_INT64, counts.total)));
    if (counts.total) bsw_list_episodes(&job, &counts, columns, call.context.threads);
    return BSW_OK;
}
