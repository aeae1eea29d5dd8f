/* The estimators that place and standardise scores. */
#include "api/scores.h"

#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cpu/reductions.h"
#include "cuda/reductions.h"

#include <inttypes.h>

void bsw_describe_entries(bsw_entries *entries, const bsw_call *call, const bsw_array *out,
                          const bsw_walk *walk) {
    entries->count = element_count(call->lead);
    bsw_flatten(&entries->x, call->lead, walk);
    bsw_flatten(&entries->mask, &call->args->mask, walk);
    bsw_flatten(&entries->out, out, walk);
}

bsw_status bsw_check_entries(const bsw_call *call) {
    if (call->context.device != BSW_CPU || call->context.scratch_needed) return BSW_OK;
    for (int at = 0; at < call->given_count; at++) {
        if (!needs_reading(call, call->given[at])) continue;
        bsw_job steps;
        bsw_fold(&steps, call, NULL, 0, ORDER_FASTEST);
        return bsw_check_data(call, &steps);
    }
    return BSW_OK;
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
    bsw_describe_entries(&entries, &call, rewards, &walk);
    describe_sequences(&job, &call, rewards, steps.offsets);
    if (!on_cpu) return ON_CUDA(bsw_cuda_add_scores(&entries, &job, &call.context));
    bsw_cpu_add_scores(&entries, &job, call.context.threads);
    return BSW_OK;
}

bsw_status bsw_standardize(const bsw_call *call, const bsw_group_job *job) {
    const bsw_context *context = &call->context;
    if (job->entries.count == 0) return BSW_OK;
    if (context->device != BSW_CPU) return ON_CUDA(bsw_cuda_standardize(job, context));
    if (context->scratch_needed) return BSW_OK;
    const bool is_plain = is_one_plain_line(job);
    const bool by_id = !job->size && job->length == job->entries.count &&
                       (is_plain || job->scaling.baseline == BSW_BASELINE_MEAN);
    if (is_plain && job->size) {
        bsw_standardize_by_size(job, context->threads);
    } else if (!(by_id ? bsw_standardize_by_id : bsw_standardize_by_line)(job, context->threads)) {
        return BSW_FAIL(context, BSW_NO_MEMORY, "no memory for the groups of %" PRId64 " scores",
                        job->entries.count);
    }
    return BSW_OK;
}

static int64_t line_length(const bsw_call *call) {
    return call->args->axis.type ? call->lead->shape[call->axis] : element_count(call->lead);
}

static bsw_status check_groups(const bsw_call *call) {
    const bsw_array *groups = &call->args->groups;
    const bool has_axis = call->args->axis.type;
    const int64_t length = line_length(call);
    if (groups->type == BSW_SCALAR) {
        if (in_range(RANGE_COUNT, groups->number) && length % whole_or(groups, 1) == 0)
            return BSW_OK;
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "groups is %s, expected a size that divides the %" PRId64
                        " scores%s, or an id for each",
                        bsw_number_phrase(groups->number).text, length,
                        has_axis ? " along the axis" : "");
    }
    const bsw_array line = {.ndim = 1, .shape = &length};
    const bsw_array *like = has_axis ? &line : call->lead;
    if (!same_shape(groups, like)) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "groups has shape %s, expected %s like %s, or a number: the size of "
                        "every group%s",
                        shape_phrase(groups).text, shape_phrase(like).text,
                        has_axis ? "that axis of scores" : "scores",
                        like->ndim > 1 && groups->ndim == 1 ? ". For ids along one axis, pass axis"
                                                            : "");
    }
    if (is_whole(groups->type) || length == 0) return BSW_OK;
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
                             .ddof = number_or(&args->ddof, 1)};
    return BSW_OK;
}

static void describe_groups(bsw_group_job *job, const bsw_call *call, const bsw_array *out) {
    const bsw_args *args = call->args;
    bsw_walk walk;
    job->size = args->groups.type == BSW_SCALAR ? whole_or(&args->groups, 1) : 0;
    job->length = line_length(call);
    job->width = 1;
    bsw_walk_in_c_order(&walk, job->size ? call->lead : &args->groups);
    bsw_flatten(&job->ids, &args->groups, &walk);
    if (args->axis.type) {
        bsw_walk_in_memory_order(&walk, call->lead, -1);
        for (int at = 0; walk.axis[at] != call->axis; at++)
            job->width *= walk.shape[walk.axis[at]];
    }
    bsw_describe_entries(&job->entries, call, out, &walk);
    bsw_flatten(&job->weights, &args->weights, &walk);
}

bsw_status bsw_group_advantages(const bsw_args *args, const bsw_array *advantages,
                                const bsw_context *context) {
    bsw_call call;
    bsw_group_job job;
    BSW_TRY(bsw_open_groups(&call, &job.scaling, args, context));
    BSW_TRY(bsw_check_outputs(&call, &advantages, call.lead));
    BSW_TRY(bsw_check_entries(&call));
    describe_groups(&job, &call, advantages);
    return bsw_standardize(&call, &job);
}
