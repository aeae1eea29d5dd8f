/* The calls that measure moments, merge them, or scale by them. */
#include "api/scores.h"
#include "core/estimators.h"
#include "cpu/reductions.h"
#include "cuda/reductions.h"

#include <inttypes.h>
#include <math.h>

static const bsw_array absent;

static bool reads_data(const bsw_call *call) {
    return call->context.device == BSW_CPU && !call->context.scratch_needed;
}

static bool is_contiguous(const bsw_array *array) {
    bsw_walk walk;
    bsw_flat flat;
    bsw_walk_in_c_order(&walk, array);
    bsw_flatten(&flat, array, &walk);
    return is_packed(&flat) || element_count(array) <= 1;
}

/* The float64 that an array holds as pairs of int32, or else the array itself. */
static bsw_array from_halves(const bsw_array *array) {
    if (array->type != BSW_INT32 || array->ndim < 2 || array->shape[array->ndim - 1] != HALVES ||
        (uintptr_t)array->data % sizeof(double) || !is_contiguous(array))
        return *array;
    return (bsw_array){array->data, BSW_FLOAT64, array->ndim - 1, array->shape, NULL, 0};
}

/* The moments of data that holds a NaN are NaN, and pass. */
static bsw_status check_moments(const bsw_call *call, double count, double m2) {
    if (count >= 0 && count <= DBL_MAX && !(m2 < 0)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "moments have a count of %s and an m2 of %s, expected numbers of 0 or more",
                    bsw_number_phrase(count).text, bsw_number_phrase(m2).text);
}

static bsw_status check_single(const bsw_call *call, int id) {
    const bsw_array *array = argument_in(call->args, id);
    if (is_single(array)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "%s has shape %s, expected a number",
                    bsw_arguments[id].name, shape_phrase(array).text);
}

static bsw_operand single_operand(const bsw_array *array) {
    if (array->type == BSW_SCALAR)
        return (bsw_operand){.number = array->number, .type = BSW_SCALAR};
    return (bsw_operand){.data = array->data, .type = array->type};
}

static bsw_status describe_parts(bsw_known_moments *known, const bsw_call *call) {
    const bsw_array parts = from_halves(&call->args->parts);
    if (is_single(&parts) || parts.ndim != 2 || parts.shape[1] != MOMENT_COUNT) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "parts has shape %s, expected [n, 3]: the count, mean and m2 of each",
                        shape_phrase(&parts).text);
    }
    known->parts = parts.shape[0];
    for (int at = 0; at < MOMENT_COUNT; at++) {
        bsw_operand *column = &known->moment[at];
        *column =
            (bsw_operand){parts.data, .step_stride = stride_of(&parts, 0), .type = parts.type};
        if (known->parts && !call->context.scratch_needed)
            column->data = element_address(column, at * stride_of(&parts, 1));
    }
    return BSW_OK;
}

static bsw_status describe_known(bsw_known_moments *known, const bsw_call *call) {
    const bsw_args *args = call->args;
    const int numbers = !!args->count.type + !!args->mean.type + !!args->m2.type;
    if (numbers != (args->parts.type ? 0 : MOMENT_COUNT)) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "whiten takes all of count, mean and m2, or else parts");
    }
    if (args->parts.type) BSW_TRY(describe_parts(known, call));
    for (int at = 0; at < numbers; at++) {
        BSW_TRY(check_single(call, ARG_count + at));
        known->moment[at] = single_operand(argument_in(args, ARG_count + at));
        known->parts = 1;
    }
    for (int64_t part = 0; reads_data(call) && part < known->parts; part++) {
        BSW_TRY(check_moments(call, read_operand(&known->moment[COUNT_AT], 0, part),
                              read_operand(&known->moment[M2_AT], 0, part)));
    }
    return BSW_OK;
}

static void describe_in_memory_order(bsw_entries *entries, const bsw_call *call,
                                     const bsw_array *out) {
    bsw_walk walk;
    bsw_walk_in_memory_order(&walk, call->lead, -1);
    bsw_describe_entries(entries, call, out, &walk);
}

static bsw_status whiten_by_known(const bsw_call *call, const bsw_group_job *job) {
    const bsw_context *context = &call->context;
    bsw_known_moments known;
    BSW_TRY(describe_known(&known, call));
    if (job->entries.count == 0) return BSW_OK;
    if (context->device != BSW_CPU)
        return ON_CUDA(bsw_cuda_whiten_by(&job->entries, &known, job->scaling, context));
    if (reads_data(call)) bsw_cpu_whiten_by(&job->entries, &known, job->scaling, context->threads);
    return BSW_OK;
}

bsw_status bsw_whiten(const bsw_args *args, const bsw_array *whitened, const bsw_context *context) {
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_WHITEN), args, context));
    BSW_TRY(bsw_check_outputs(&call, &whitened, call.lead));
    BSW_TRY(bsw_check_entries(&call));
    args = call.args;
    bsw_group_job job;
    describe_in_memory_order(&job.entries, &call, whitened);
    job.weights.type = job.ids.type = BSW_ABSENT;
    job.size = job.length = job.entries.count;
    job.width = 1;
    job.scaling = (bsw_scaling){.baseline = BSW_BASELINE_MEAN,
                                .scale = BSW_SCALE_STD,
                                .eps = number_or(&args->eps, 1e-8),
                                .ddof = number_or(&args->ddof, 1)};
    const bool is_known = args->count.type || args->mean.type || args->m2.type || args->parts.type;
    return is_known ? whiten_by_known(&call, &job) : bsw_standardize(&call, &job);
}

/* Of x or of parts, whichever the call has, into `job->out`. */
static bsw_status find_moments(const bsw_call *call, bsw_moments_job *job) {
    const bsw_context *context = &call->context;
    job->entries.count = 0;
    job->known = (bsw_known_moments){0};
    if (call->args->parts.type) {
        BSW_TRY(describe_known(&job->known, call));
    } else {
        BSW_TRY(bsw_check_entries(call));
        describe_in_memory_order(&job->entries, call, &absent);
    }
    if (context->device != BSW_CPU) return ON_CUDA(bsw_cuda_moments(job, context));
    if (reads_data(call)) bsw_cpu_moments(job, context->threads);
    return BSW_OK;
}

static bsw_status give_moments(int estimator, const bsw_args *args, const bsw_array *const *outputs,
                               const bsw_context *context) {
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature_of(estimator), args, context));
    BSW_TRY(bsw_check_outputs(&call, outputs, &absent));
    bsw_moments_job job;
    for (int at = 0; at < MOMENT_COUNT; at++)
        job.out[at] = (double *)outputs[at]->data;
    return find_moments(&call, &job);
}

bsw_status bsw_moments(const bsw_args *args, const bsw_array *count, const bsw_array *mean,
                       const bsw_array *m2, const bsw_context *context) {
    return give_moments(BSW_MOMENTS, args, (const bsw_array *[]){count, mean, m2}, context);
}

bsw_status bsw_merge_moments(const bsw_args *args, const bsw_array *count, const bsw_array *mean,
                             const bsw_array *m2, const bsw_context *context) {
    return give_moments(BSW_MERGE_MOMENTS, args, (const bsw_array *[]){count, mean, m2}, context);
}

static bsw_status check_doubles(const bsw_call *call, const bsw_array *array, const char *name) {
    const bsw_array doubles = from_halves(array);
    if (doubles.type == BSW_FLOAT64 && doubles.ndim == 1 && is_contiguous(&doubles)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_TYPE,
                    "%s is %s of shape %s, expected 1-D contiguous float64", name,
                    type_name(array->type), shape_phrase(array).text);
}

bsw_status bsw_moments_to_gather(const bsw_args *args, bsw_out part, const bsw_context *context) {
    bsw_call call;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_MOMENTS_TO_GATHER), args, context));
    BSW_TRY(bsw_check_outputs(&call, &part, &BSW_ARRAY(NULL, BSW_INT32, MOMENT_COUNT, HALVES)));
    BSW_TRY(check_doubles(&call, part, "out"));
    bsw_moments_job job;
    for (int at = 0; at < MOMENT_COUNT; at++)
        job.out[at] = call.context.scratch_needed ? NULL : (double *)part->data + at;
    return find_moments(&call, &job);
}

static bsw_status describe_state(bsw_scaler_job *job, const bsw_call *call) {
    const bsw_array *state = &call->args->state;
    job->state = state->data;
    job->state_length = 0;
    job->next_length = MOMENT_COUNT + job->envs;
    if (!state->type) return BSW_OK;
    BSW_TRY(check_doubles(call, state, "state"));
    job->state_length = state->shape[0];
    const int64_t returns = job->state_length - MOMENT_COUNT;
    if (returns < 0) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "state has %" PRId64 " numbers, expected count, mean and m2 at least",
                        job->state_length);
    }
    if (job->update && returns && returns != job->envs) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "rewards has shape %s, expected [%" PRId64 "] or [steps, %" PRId64
                        "]: the state has the running returns of that many environments",
                        shape_phrase(call->lead).text, returns, returns);
    }
    if (!job->update) job->next_length = job->state_length;
    if (!reads_data(call)) return BSW_OK;
    if (job->state[COUNT_AT] != 0)
        return check_moments(call, job->state[COUNT_AT], job->state[M2_AT]);
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "state has a count of 0, expected more");
}

static bsw_status describe_scaler(bsw_scaler_job *job, const bsw_call *call) {
    const bsw_args *args = call->args;
    const bsw_array *rewards = call->lead;
    if (rewards->ndim > 2) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "rewards has shape %s, expected [envs] or [steps, envs]",
                        shape_phrase(rewards).text);
    }
    BSW_TRY(check_single(call, ARG_gamma));
    job->gamma = single_operand(&args->gamma);
    job->steps = rewards->ndim == 2 ? rewards->shape[0] : 1;
    job->envs = rewards->shape[rewards->ndim - 1];
    job->eps = number_or(&args->eps, 1e-8);
    job->clip = number_or(&args->clip, INFINITY);
    job->update = number_or(&args->update, 1) != 0;
    return describe_state(job, call);
}

bsw_status bsw_scale_rewards(const bsw_args *args, const bsw_array *scaled,
                             const bsw_array *next_state, const bsw_context *context) {
    bsw_call call;
    bsw_scaler_job job;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_SCALE_REWARDS), args, context));
    BSW_TRY(describe_scaler(&job, &call));
    if (!next_state) next_state = &absent;
    const bsw_array forms[] = {{.ndim = call.lead->ndim, .shape = call.lead->shape},
                               next_state->type == BSW_INT32
                                   ? BSW_ARRAY(NULL, BSW_INT32, job.next_length, HALVES)
                                   : BSW_ARRAY(NULL, BSW_FLOAT64, job.next_length)};
    BSW_TRY(bsw_check_each_output(&call, (const bsw_array *[]){scaled, next_state}, forms));
    BSW_TRY(check_doubles(&call, next_state, "out (next_state)"));
    BSW_TRY(bsw_check_entries(&call));
    job.next_state = (double *)next_state->data;
    bsw_walk walk;
    bsw_walk_in_c_order(&walk, call.lead);
    bsw_describe_entries(&job.entries, &call, scaled, &walk);
    bsw_flatten(&job.terminated, &call.args->terminated, &walk);
    bsw_flatten(&job.truncated, &call.args->truncated, &walk);
    if (call.context.device != BSW_CPU) return ON_CUDA(bsw_cuda_scale_rewards(&job, &call.context));
    if (reads_data(&call)) bsw_cpu_scale_rewards(&job);
    return BSW_OK;
}
