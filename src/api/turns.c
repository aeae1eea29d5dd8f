/* The calls that go between steps, and their turns or sequences. */
#include "cpu/turns.h"
#include "core/estimators.h"
#include "cpu/cpu.h"
#include "cuda/turns.h"

#include <inttypes.h>

/* The shape of an array with an entry for each sequence, or for each turn. */
typedef struct {
    bsw_array array;
    int64_t lengths[BSW_MAX_AXES + 1];
} parts_shape;

static const bsw_array *shape_of_parts(parts_shape *parts, const bsw_call *call, int64_t turns) {
    bsw_shape shape = {.ndim = 0};
    bsw_parts_shape(call->args, lead_of(call->signature), (bsw_length){COUNTED, 0, 0}, &shape);
    for (int axis = 0; axis < shape.ndim; axis++)
        parts->lengths[axis] = length_in(call->args, shape.length[axis], turns);
    parts->array = (bsw_array){.ndim = shape.ndim, .shape = parts->lengths};
    return &parts->array;
}

static int axis_of_turns(const bsw_call *call) { return call->args->offsets.type ? 1 : call->axis; }

static bool is_per_turn(const bsw_call *call) { return call->args->per.number == BSW_PER_TURN; }

static bsw_status open_call(bsw_call *call, int estimator, const bsw_args *args,
                            const bsw_context *context) {
    BSW_TRY(bsw_open_call(call, signature_of(estimator), args, context));
    args = call->args;
    if (number_or(&args->per, 0) > BSW_PER_TURN) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "per is %s, expected BSW_PER_SEQUENCE or BSW_PER_TURN",
                        bsw_number_phrase(args->per.number).text);
    }
    if (!args->turns.type || is_per_turn(call)) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "turns was given, but the totals are per sequence: expected it only per turn");
}

/* `out` has an entry for each step, or is NULL. Sequences are numbered by `walk` without time. */
static void describe_steps(bsw_turn_job *job, bsw_walk *walk, const bsw_call *call,
                           const bsw_array *out) {
    const bsw_array *lead = call->lead, none = {0};
    bsw_walk_in_memory_order(walk, lead, -1);
    job->entries.count = element_count(lead);
    bsw_flatten(&job->entries.x, &call->args->x, walk);
    bsw_flatten(&job->entries.mask, &call->args->mask, walk);
    bsw_flatten(&job->entries.out, out ? out : &none, walk);
    job->offsets = offsets_of(&call->args->offsets);
    job->steps = lead->shape[call->axis];
    job->sequences = 1;
    for (int at = 0; at < walk->count; at++) {
        if (walk->axis[at] == call->axis) {
            job->width = job->sequences;
        } else {
            job->sequences *= lead->shape[walk->axis[at]];
        }
    }
    if (job->offsets.data) job->sequences = job->offsets.count;
    job->per_turn = is_per_turn(call);
}

static void describe(bsw_turn_job *job, const bsw_call *call, const bsw_array *out,
                     const bsw_array *parts) {
    bsw_walk walk;
    describe_steps(job, &walk, call, out);
    if (job->offsets.data) {
        walk = (bsw_walk){.count = 1, .shape = &job->sequences};
    } else {
        bsw_walk_in_memory_order(&walk, call->lead, call->axis);
    }
    if (!job->offsets.data && !is_single(parts)) walk_without_axis(&walk, parts, call->axis);
    bsw_flatten(&job->parts.first, parts, &walk);
    const bool has_turns = job->per_turn && parts->type;
    job->turns = has_turns ? parts->shape[axis_of_turns(call)] : 1;
    job->parts.step_stride = has_turns ? stride_of(parts, axis_of_turns(call)) : 0;
}

/* Checks the offsets and the mask. If that succeeds, bsw_close_turns must follow. */
static bsw_status open_on_cpu(bsw_turns *turns, const bsw_call *call, const bsw_turn_job *job) {
    if (job->offsets.data) BSW_TRY(bsw_check_offsets(call, &job->offsets));
    if (bsw_open_turns(turns, job, call->context.threads)) return BSW_OK;
    const bsw_status status = bsw_find_fault(call, ARG_mask);
    if (status != BSW_OK) bsw_close_turns(turns);
    return status;
}

/* Whether the parts have room for every turn. Without `turns`, totals have none to spare. */
static bsw_status check_room(const bsw_call *call, const bsw_turns *turns) {
    const bsw_turn_job *job = turns->job;
    const bsw_args *args = call->args;
    const bool is_given = args->turns.type || args->values.type;
    if (!job->per_turn || (is_given && job->turns >= divide_up(job->steps, 2))) return BSW_OK;
    const int64_t most = bsw_most_turns(turns);
    if (is_given ? most <= job->turns : most == job->turns) return BSW_OK;
    if (args->turns.type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "turns is %" PRId64 ", expected at least %" PRId64
                        ", the most in any sequence",
                        job->turns, most);
    }
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "%s has a length of %" PRId64 " along axis %d, expected %s%" PRId64
                    ", the most turns in any sequence",
                    is_given ? "values" : "out", job->turns, axis_of_turns(call),
                    is_given ? "at least " : "", most);
}

static bsw_status run(const bsw_call *call, const bsw_array *out, const bsw_array *parts,
                      bsw_turn_action action) {
    if (call->context.scratch_needed) return BSW_OK;
    bsw_turn_job job;
    describe(&job, call, out, parts);
    if (call->context.device != BSW_CPU)
        return job.sequences ? ON_CUDA(bsw_cuda_turns(&job, action, &call->context)) : BSW_OK;
    bsw_turns turns;
    BSW_TRY(open_on_cpu(&turns, call, &job));
    const bsw_status status = check_room(call, &turns);
    if (status == BSW_OK) bsw_cpu_turns(&turns, action);
    bsw_close_turns(&turns);
    return status;
}

bsw_status bsw_turn_ends(const bsw_args *args, const bsw_array *ends, const bsw_context *context) {
    bsw_call call;
    BSW_TRY(open_call(&call, BSW_TURN_ENDS, args, context));
    BSW_TRY(bsw_check_outputs(&call, &ends, call.lead));
    return run(&call, ends, &(bsw_array){0}, TURNS_MARK);
}

static bsw_status check_countable(const bsw_call *call) {
    if (call->context.device == BSW_CPU) return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE, "totals %s",
                    bsw_estimators[BSW_TOTALS].uncounted);
}

bsw_status bsw_count_turns(const bsw_args *args, int64_t *count, const bsw_context *context) {
    bsw_call call;
    BSW_TRY(open_call(&call, BSW_TOTALS, args, context));
    BSW_TRY(check_countable(&call));
    if (!count) return BSW_FAIL(&call.context, BSW_BAD_VALUE, "count is NULL");
    if (call.context.scratch_needed) return BSW_OK;
    bsw_turn_job job;
    bsw_turns turns;
    describe(&job, &call, NULL, &(bsw_array){0});
    BSW_TRY(open_on_cpu(&turns, &call, &job));
    *count = bsw_most_turns(&turns);
    bsw_close_turns(&turns);
    return BSW_OK;
}

/* 0 for an array that is about to be refused. */
static int64_t turns_in(const bsw_call *call, const bsw_array *parts) {
    const int axis = axis_of_turns(call);
    const bool has_axis = parts && is_array(parts->type) && parts->shape && axis < parts->ndim;
    return has_axis ? parts->shape[axis] : 0;
}

bsw_status bsw_totals(const bsw_args *args, const bsw_array *totals, const bsw_context *context) {
    bsw_call call;
    parts_shape shape;
    BSW_TRY(open_call(&call, BSW_TOTALS, args, context));
    if (is_per_turn(&call) && !call.args->turns.type) BSW_TRY(check_countable(&call));
    const int64_t turns = whole_or(&call.args->turns, turns_in(&call, totals));
    BSW_TRY(bsw_check_outputs(&call, &totals, shape_of_parts(&shape, &call, turns)));
    return run(&call, NULL, totals, TURNS_SUM);
}

static bsw_status check_values(const bsw_call *call) {
    const bsw_array *values = &call->args->values;
    if (!is_per_turn(call)) return bsw_check_per_sequence(call, values, "values");
    parts_shape shape;
    if (!is_single(values) &&
        same_shape(values, shape_of_parts(&shape, call, turns_in(call, values)))) {
        return BSW_OK;
    }
    if (call->args->offsets.type) {
        return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                        "values has shape %s, expected [%" PRId64
                        ", turns]: a row for each sequence of offsets",
                        shape_phrase(values).text, call->args->offsets.shape[0] - 1);
    }
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "values has shape %s, expected that of mask, %s, with turns in place of the "
                    "steps along axis %d",
                    shape_phrase(values).text, shape_phrase(call->lead).text, call->axis);
}

bsw_status bsw_spread(const bsw_args *args, const bsw_array *steps, const bsw_context *context) {
    bsw_call call;
    BSW_TRY(open_call(&call, BSW_SPREAD, args, context));
    BSW_TRY(check_values(&call));
    BSW_TRY(bsw_check_outputs(&call, &steps, call.lead));
    return run(&call, steps, &call.args->values, TURNS_SPREAD);
}
