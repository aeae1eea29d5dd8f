/* The estimators that place and standardise scores. */
#include "api/scores.h"

#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cpu/reductions.h"
#include "cuda/reductions.h"

#include <inttypes.h>

static void describe_entries(bsw_entries *entries, const bsw_call *call, const bsw_array *out,
                             const bsw_walk *walk) {
    entries->count = element_count(call->lead);
    bsw_flatten(&entries->x, call->lead, walk);
    bsw_flatten(&entries->mask, &call->args->mask, walk);
    bsw_flatten(&entries->out, out, walk);
}

static void describe_sequences(bsw_score_job *job, const bsw_call *call, const bsw_array *out,
                               bsw_offsets offsets) {
    const bsw_array *rewards = call->lead;
    const bsw_array *scores = &call->args->scores;
    job->offsets = offsets;
    job->steps = rewards->shape[call->axis];
    job->sequences = offsets.data ? offsets.count : element_count(rewards) / job->steps;
    bsw_walk walk;
    bsw_walk_in_memory_order(&walk, rewards, call->axis);
    describe_lines(&job->rewards, rewards, &walk, call->axis);
    describe_lines(&job->mask, &call->args->mask, &walk, call->axis);
    describe_lines(&job->out, out, &walk, call->axis);
    if (!is_single(scores) && offsets.data) {
        bsw_walk_in_c_order(&walk, scores);
    } else if (!is_single(scores)) {
        walk_without_axis(&walk, scores, call->axis);
    }
    bsw_flatten(&job->scores, scores, &walk);
}

bsw_status bsw_add_scores(const bsw_args *args, const bsw_array *rewards,
                          const bsw_context *context) {
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_ADD_SCORES), args, context));
    BSW_TRY(bsw_check_outputs(&call, &rewards, call.lead));
    if (call.context.scratch_needed) return BSW_OK;
    const bool on_cpu = call.context.device == BSW_CPU;
    bsw_job steps;
    bsw_fold(&steps, &call, NULL, 0, ORDER_FASTEST);
    if (on_cpu) BSW_TRY(bsw_check_data(&call, &steps));
    if (job_size(&steps) == 0) return BSW_OK;

    bsw_walk walk;
    bsw_entries entries;
    bsw_score_job job;
    bsw_walk_in_memory_order(&walk, call.lead, -1);
    describe_entries(&entries, &call, rewards, &walk);
    describe_sequences(&job, &call, rewards, steps.offsets);
    if (!on_cpu) return ON_CUDA(bsw_cuda_add_scores(&entries, &job, &call.context));
    bsw_cpu_add_scores(&entries, &job, call.context.threads);
    return BSW_OK;
}

/* `size` is 0 if the groups are named by ids. */
static bsw_status standardize(const bsw_call *call, const bsw_array *out, const bsw_walk *walk,
                              int64_t size, bsw_scaling scaling) {
    BSW_TRY(bsw_check_outputs(call, &out, call->lead));
    if (element_count(call->lead) == 0) return BSW_OK;
    bsw_group_job job;
    describe_entries(&job.entries, call, out, walk);
    bsw_flatten(&job.ids, &call->args->groups, walk);
    job.size = size;
    job.scaling = scaling;
    const bsw_context *context = &call->context;
    if (context->device != BSW_CPU) return ON_CUDA(bsw_cuda_standardize(&job, context));
    if (context->scratch_needed) return BSW_OK;
    if (call->args->mask.type) {
        bsw_job steps;
        bsw_fold(&steps, call, NULL, 0, ORDER_FASTEST);
        BSW_TRY(bsw_check_data(call, &steps));
    }
    if (size) {
        bsw_standardize_by_size(&job, context->threads);
    } else if (!bsw_standardize_by_id(&job, context->threads)) {
        return BSW_FAIL(context, BSW_NO_MEMORY, "no memory for the groups of %" PRId64 " scores",
                        job.entries.count);
    }
    return BSW_OK;
}

static bsw_status check_groups(const bsw_call *call) {
    const bsw_array *groups = &call->args->groups;
    const int64_t count = element_count(call->lead);
    if (groups->type == BSW_SCALAR) {
        if (in_range(RANGE_COUNT, groups->number) && count % whole_or(groups, 1) == 0)
            return BSW_OK;
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "groups is %s, expected a size that divides the %" PRId64
                        " scores, or an id for each",
                        bsw_number_phrase(groups->number).text, count);
    }
    if (!same_shape(groups, call->lead)) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "groups has shape %s, expected %s like scores, or a number: the size of "
                        "every group",
                        shape_phrase(groups).text, shape_phrase(call->lead).text);
    }
    if (is_whole(groups->type) || count == 0) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_TYPE, "groups is %s, expected integer ids",
                    type_name(groups->type));
}

static bsw_status check_choice(const bsw_call *call, int id, int last, const char *choices) {
    const double number = number_or(argument_in(call->args, id), 0);
    if (number <= last) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s is %s, expected %s", bsw_arguments[id].name,
                    bsw_number_phrase(number).text, choices);
}

bsw_status bsw_open_groups(bsw_call *call, bsw_scaling *scaling, const bsw_args *args,
                           const bsw_context *context) {
    BSW_TRY(bsw_open_call(call, signature_of(BSW_GROUP_ADVANTAGES), args, context));
    BSW_TRY(check_groups(call));
    BSW_TRY(check_choice(call, ARG_baseline, BSW_BASELINE_LEAVE_ONE_OUT,
                         "BSW_BASELINE_MEAN or BSW_BASELINE_LEAVE_ONE_OUT"));
    BSW_TRY(check_choice(call, ARG_scale, BSW_SCALE_NONE,
                         "BSW_SCALE_STD, BSW_SCALE_BATCH or BSW_SCALE_NONE"));
    args = call->args;
    *scaling = (bsw_scaling){.baseline = (int)whole_or(&args->baseline, BSW_BASELINE_MEAN),
                             .scale = (int)whole_or(&args->scale, BSW_SCALE_STD),
                             .eps = number_or(&args->eps, 1e-6),
                             .ddof = 1};
    return BSW_OK;
}

bsw_status bsw_group_advantages(const bsw_args *args, const bsw_array *advantages,
                                const bsw_context *context) {
    bsw_call call;
    bsw_scaling scaling;
    BSW_TRY(bsw_open_groups(&call, &scaling, args, context));
    args = call.args;
    bsw_walk walk;
    bsw_walk_in_c_order(&walk, call.lead);
    const int64_t size = args->groups.type == BSW_SCALAR ? whole_or(&args->groups, 1) : 0;
    return standardize(&call, advantages, &walk, size, scaling);
}

bsw_status bsw_whiten(const bsw_args *args, const bsw_array *whitened, const bsw_context *context) {
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_WHITEN), args, context));
    const bsw_scaling scaling = {.baseline = BSW_BASELINE_MEAN,
                                 .scale = BSW_SCALE_STD,
                                 .eps = number_or(&call.args->eps, 1e-8),
                                 .ddof = number_or(&call.args->ddof, 1)};
    bsw_walk walk;
    bsw_walk_in_memory_order(&walk, call.lead, -1);
    return standardize(&call, whitened, &walk, element_count(call.lead), scaling);
}
