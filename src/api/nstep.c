/* The estimators that sum a window of up to n steps. */
#include "cpu/nstep.h"
#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cuda/nstep.h"

#include <inttypes.h>

enum { TRANSITION_OUTPUTS = 3 };

/* Makes a number of a head or a size that is an array on the CPU. */
static bsw_status read_if_array(bsw_call *call, int id) {
    const bsw_array *array = argument_in(call->args, id);
    if (!is_array(array->type)) return BSW_OK;
    if (array->ndim || !is_whole(array->type)) {
        return BSW_FAIL(&call->context, BSW_BAD_TYPE,
                        "%s is %s with shape %s, expected an integer, or an array of one with no "
                        "axes: every sequence shares it",
                        bsw_arguments[id].name, type_name(array->type), shape_phrase(array).text);
    }
    if (call->context.device != BSW_CPU || call->context.scratch_needed) return BSW_OK;
    const double number = read_element(array->type, array->data, 0);
    if (!in_range(bsw_arguments[id].range, number)) return bsw_out_of_range(call, id, "", number);
    if (call->args != &call->widened) call->widened = *call->args;
    call->args = &call->widened;
    *(bsw_array *)argument_in(call->args, id) = BSW_NUMBER(number);
    return BSW_OK;
}

static int64_t if_number(const bsw_array *array, int64_t otherwise) {
    return array->type == BSW_SCALAR ? whole_or(array, otherwise) : otherwise;
}

static bsw_status read_nstep(bsw_nstep *nstep, bsw_call *call, bool transitions) {
    BSW_TRY(read_if_array(call, ARG_head));
    BSW_TRY(read_if_array(call, ARG_ring_size));
    const bsw_args *args = call->args;
    const int64_t steps = call->lead->shape[call->axis];
    *nstep = (bsw_nstep){.n = smaller(whole_or(&args->n, 1), larger(steps, 1)),
                         .steps = steps,
                         .head = if_number(&args->head, 0),
                         .held = if_number(&args->ring_size, steps),
                         .transitions = transitions};
    if (nstep->head >= larger(steps, 1)) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "head is %s, expected a time index from 0 to %" PRId64
                        ", as rewards has shape %s",
                        bsw_number_phrase(args->head.number).text, larger(steps - 1, 0),
                        shape_phrase(call->lead).text);
    }
    if (nstep->held > steps) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "size is %s, expected at most %" PRId64 " steps, as rewards has shape %s",
                        bsw_number_phrase(args->ring_size.number).text, steps,
                        shape_phrase(call->lead).text);
    }
    if (args->offsets.type && (nstep->head || nstep->held < steps)) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "offsets came with head %" PRId64 " and size %" PRId64
                        ", expected head 0 and size %" PRId64
                        ": packed sequences do not wrap. In a ring, mark their ends as truncated",
                        nstep->head, nstep->held, steps);
    }
    return BSW_OK;
}

static bsw_operand operand_of(const bsw_array *array, int64_t step_stride) {
    if (array->type == BSW_SCALAR)
        return (bsw_operand){.type = BSW_SCALAR, .number = array->number};
    if (!array->type) return (bsw_operand){.type = BSW_ABSENT};
    return (bsw_operand){.type = array->type, .data = array->data, .step_stride = step_stride};
}

#define RING_OF(args) (&(bsw_ring){operand_of(&(args)->head, 0), operand_of(&(args)->ring_size, 0)})

static int64_t stride_if_any(const bsw_array *array, int axis) {
    return array->type && !is_single(array) ? stride_of(array, axis) : 0;
}

static void describe_buffer(bsw_samples *samples, const bsw_call *call, const bsw_nstep *nstep) {
    const bsw_args *args = call->args;
    const bsw_array *const inputs[SAMPLED_INPUTS] = {
        &args->rewards, &args->gamma, &args->terminated, &args->truncated, &args->mask};
    /* The axes are most of the struct, and only those in use are ever read. */
    memset(samples, 0, offsetof(bsw_samples, axis));
    samples->nstep = *nstep;
    samples->buffer_size = element_count(call->lead);
    samples->ndim = call->lead->ndim;
    samples->time_axis = call->axis;
    for (int input = 0; input < SAMPLED_INPUTS; input++) {
        samples->operand[sampled_slot(input)] =
            operand_of(inputs[input], stride_if_any(inputs[input], call->axis));
        for (int axis = 0; axis < samples->ndim; axis++) {
            samples->axis[axis].length = call->lead->shape[axis];
            samples->axis[axis].stride[input] = stride_if_any(inputs[input], axis);
        }
    }
    samples->offsets = offsets_of(&args->offsets);
}

static void describe_batch(bsw_samples *samples, const bsw_args *args,
                           const bsw_array *const *outputs) {
    samples->by_axis = args->index.type;
    const bsw_array *at = samples->by_axis ? &args->index : &args->at;
    samples->at = operand_of(at, samples->by_axis ? stride_of(at, 0) : 0);
    samples->operand[SLOT_OUT] = operand_of(outputs[0], 0);
    samples->operand[SLOT_OUT_2] = operand_of(outputs[1], 0);
    samples->operand[SLOT_LAST] = operand_of(outputs[2], 0);
    samples->count = element_count(outputs[0]);
    samples->batch_ndim = outputs[0]->ndim;
    for (int axis = 0; axis < samples->batch_ndim; axis++) {
        samples->batch_axis[axis].length = outputs[0]->shape[axis];
        samples->batch_axis[axis].stride[0] = stride_of(at, axis + samples->by_axis);
        for (int array = 1; array < SAMPLE_ARRAYS; array++)
            samples->batch_axis[axis].stride[array] = stride_of(outputs[array - 1], axis);
    }
}

static bsw_status check_at_form(const bsw_call *call, const bsw_array *at) {
    if (at->type == BSW_SCALAR) {
        if (in_range(RANGE_INDEX, at->number) && at->number < (double)element_count(call->lead))
            return BSW_OK;
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "at is %s, expected a flat index of 0 or more and below %" PRId64
                        ", as rewards has shape %s",
                        bsw_number_phrase(at->number).text, element_count(call->lead),
                        shape_phrase(call->lead).text);
    }
    if (is_whole(at->type) || element_count(at) == 0) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_TYPE, "at is %s, expected integers",
                    type_name(at->type));
}

static bsw_status check_index_form(const bsw_call *call, const bsw_array *index) {
    if (call->args->at.type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "at and index were both given, expected one: at holds flat indices, and "
                        "index one for each axis");
    }
    const int64_t entries = is_single(index) ? 0 : index->shape[0];
    if (entries != call->lead->ndim) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "index has a length of %" PRId64
                        ", expected %d: an entry for each axis of rewards, which has shape %s",
                        entries, call->lead->ndim, shape_phrase(call->lead).text);
    }
    if (is_whole(index->type) || element_count(index) == 0) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_TYPE, "index is %s, expected integers",
                    type_name(index->type));
}

static bsw_status sample(const bsw_call *call, const bsw_nstep *nstep,
                         const bsw_array *const *outputs) {
    const bsw_args *args = call->args;
    BSW_TRY(args->index.type ? check_index_form(call, &args->index)
                             : check_at_form(call, &args->at));
    const bsw_array batch = batch_shape(args);
    BSW_TRY(bsw_check_outputs(call, outputs, &batch));
    if (call->context.scratch_needed) return BSW_OK;
    bsw_samples samples;
    describe_buffer(&samples, call, nstep);
    describe_batch(&samples, args, outputs);
    const bool on_cpu = call->context.device == BSW_CPU;
    if (on_cpu) BSW_TRY(bsw_check_samples(call, &samples));
    if (samples.count == 0) return BSW_OK;
    if (!on_cpu) return ON_CUDA(bsw_cuda_nstep_samples(&samples, RING_OF(args), &call->context));
    bsw_nstep_samples(&samples, call->context.threads);
    return BSW_OK;
}

/* Empty slots may hold anything, so a fault that the quick check finds may be none. */
static bsw_status check_held_data(const bsw_call *call, const bsw_job *job,
                                  const bsw_nstep *nstep) {
    if (nstep->held == nstep->steps) return bsw_check_data(call, job);
    bsw_call silent = *call;
    silent.context.message = NULL;
    if (bsw_check_data(&silent, job) == BSW_OK) return BSW_OK;
    bsw_samples samples;
    describe_buffer(&samples, call, nstep);
    return bsw_check_held_steps(call, &samples);
}

static bsw_status write_every_window(const bsw_call *call, const bsw_job *job,
                                     const bsw_nstep *nstep) {
    const bool on_cpu = call->context.device == BSW_CPU;
    if (on_cpu && call->context.scratch_needed) return BSW_OK;
    if (on_cpu) BSW_TRY(check_held_data(call, job, nstep));
    if (job_size(job) == 0) return BSW_OK;
    if (!on_cpu)
        return ON_CUDA(bsw_cuda_nstep_windows(job, nstep, RING_OF(call->args), &call->context));
    return bsw_nstep_windows(job, nstep, &call->context);
}

bsw_status bsw_nstep_returns(const bsw_args *args, const bsw_array *returns,
                             const bsw_context *context) {
    bsw_call call;
    bsw_nstep nstep;
    bsw_job job;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_NSTEP_RETURNS), args, context));
    BSW_TRY(read_nstep(&nstep, &call, false));
    BSW_TRY(bsw_check_outputs(&call, &returns, call.lead));
    bsw_fold(&job, &call, &returns, 1, ORDER_FASTEST);
    if (call.args->next_values.type) job.operand[SLOT_VALUES] = (bsw_operand){.type = BSW_ABSENT};
    return write_every_window(&call, &job, &nstep);
}

/* Folds `last` as if it were the argument whose slot it borrows. */
static void fold_transitions(bsw_job *job, const bsw_call *call, const bsw_array *const *outputs) {
    bsw_call lender = *call;
    bsw_args args = *call->args;
    args.q_values = *outputs[2];
    lender.args = &args;
    lender.given[lender.given_count++] = ARG_q_values;
    bsw_fold(job, &lender, outputs, 2, ORDER_FASTEST);
}

bsw_status bsw_nstep_transitions(const bsw_args *args, const bsw_array *rewards,
                                 const bsw_array *discounts, const bsw_array *last,
                                 const bsw_context *context) {
    const bsw_array *const outputs[TRANSITION_OUTPUTS] = {rewards, discounts, last};
    bsw_call call;
    bsw_nstep nstep;
    bsw_job job;
    BSW_TRY(bsw_open_call(&call, signature_of(BSW_NSTEP_TRANSITIONS), args, context));
    BSW_TRY(read_nstep(&nstep, &call, true));
    if (call.args->at.type || call.args->index.type) return sample(&call, &nstep, outputs);
    BSW_TRY(bsw_check_outputs(&call, outputs, call.lead));
    fold_transitions(&job, &call, outputs);
    return write_every_window(&call, &job, &nstep);
}
