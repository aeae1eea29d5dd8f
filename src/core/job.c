#include "core/job.h"

#include <math.h>

/* Fewer sequences than this side by side do not fill a vector. */
enum { NARROWEST_TIME_MAJOR = 4, AMPLE_SEQUENCES = 16 };

static int64_t slot_stride(const bsw_call *call, const bsw_array *array, int slot, int axis) {
    if (!array || is_single(array)) return 0;
    if (slot != SLOT_BOOTSTRAP) return stride_of(array, axis);
    if (axis == call->axis) return 0;
    return stride_of(array, axis - (array->ndim < call->lead->ndim && axis > call->axis));
}

/* How far apart neighbours along an axis lie, over the arrays that carry most of the bytes. */
static int64_t spread(const bsw_axis *axis) {
    return magnitude(axis->stride[SLOT_REWARDS]) + magnitude(axis->stride[SLOT_VALUES]) +
           magnitude(axis->stride[SLOT_OUT]) + magnitude(axis->stride[SLOT_OUT_2]);
}

static void read_axis(bsw_axis *into, const bsw_call *call, const bsw_array *const *arrays,
                      int axis) {
    into->length = call->lead->shape[axis];
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        into->stride[slot] = slot_stride(call, arrays[slot], slot, axis);
}

static bool continues(const bsw_axis *inner, const bsw_axis *outer) {
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (outer->stride[slot] != inner->stride[slot] * inner->length) return false;
    }
    return true;
}

/* Fills job->outer with every axis but time, fastest first, merged where memory allows. */
static void gather_axes(bsw_job *job, const bsw_call *call, const bsw_array *const *arrays,
                        bsw_order order) {
    int count = 0;
    for (int axis = call->lead->ndim - 1; axis >= 0; axis--) {
        if (axis == call->axis || call->lead->shape[axis] == 1) continue;
        bsw_axis next;
        read_axis(&next, call, arrays, axis);
        int at = count++;
        for (; order == ORDER_FASTEST && at > 0 && spread(&job->outer[at - 1]) > spread(&next);
             at--)
            job->outer[at] = job->outer[at - 1];
        job->outer[at] = next;
    }
    job->outer_count = count > 0;
    for (int at = 1; at < count; at++) {
        bsw_axis *last = &job->outer[job->outer_count - 1];
        if (continues(last, &job->outer[at])) {
            last->length *= job->outer[at].length;
        } else {
            job->outer[job->outer_count++] = job->outer[at];
        }
    }
}

/* The fastest axis, unless it is short and another also lies inside time, or it is too short to
 * be swept side by side at all. */
static int pick_sequence_axis(const bsw_job *job, const bsw_axis *time) {
    const int64_t fastest = job->outer[0].length;
    if (fastest >= AMPLE_SEQUENCES || job->outer_count == 1) return 0;
    const bool suits = spread(&job->outer[1]) < spread(time) || fastest < NARROWEST_TIME_MAJOR;
    return suits && job->outer[1].length > fastest;
}

static void set_operand(bsw_operand *operand, const bsw_array *array, int64_t step_stride,
                        int64_t sequence_stride) {
    const int type = array ? array->type : BSW_ABSENT;
    operand->type = type;
    operand->data = is_array(type) ? array->data : NULL;
    operand->number = type == BSW_SCALAR ? array->number : 0;
    operand->step_stride = step_stride;
    operand->sequence_stride = sequence_stride;
}

void bsw_fold(bsw_job *job, const bsw_call *call, const bsw_array *const *outputs, int output_count,
              bsw_order order) {
    const bsw_array *arrays[SLOT_COUNT + 1] = {0};
    for (int at = 0; at < call->given_count; at++)
        arrays[bsw_arguments[call->given[at]].slot] = argument_in(call->args, call->given[at]);
    for (int index = 0; index < output_count; index++)
        arrays[SLOT_OUT + index] = outputs[index];

    bsw_axis time;
    read_axis(&time, call, arrays, call->axis);
    gather_axes(job, call, arrays, order);
    static const bsw_axis no_axis = {.length = 1};
    bsw_axis sequences = no_axis;
    if (job->outer_count) {
        const int picked = order == ORDER_FASTEST ? pick_sequence_axis(job, &time) : 0;
        sequences = job->outer[picked];
        job->outer_count--;
        for (int at = picked; at < job->outer_count; at++)
            job->outer[at] = job->outer[at + 1];
    }
    job->steps = time.length;
    job->sequences = sequences.length;
    job->planes = 1;
    for (int at = 0; at < job->outer_count; at++)
        job->planes *= job->outer[at].length;
    job->time_major = sequences.length >= NARROWEST_TIME_MAJOR &&
                      (time.length == 1 || spread(&sequences) < spread(&time));

    const bsw_args *args = call->args;
    job->limits = (bsw_limits){number_or(&args->rho_max, 1), number_or(&args->c_max, 1),
                               number_or(&args->pg_rho_max, 1)};
    job->contracting = job->limits.c_max <= 1 && !is_array(args->decay.type) &&
                       fabs(number_or(&args->decay, 1)) <= 1;

    memset(job->bits, 0, sizeof job->bits);
    job->offsets = offsets_of(&args->offsets);
    const bsw_array *bootstrap = arrays[SLOT_BOOTSTRAP];
    if (job->offsets.data && bootstrap && !is_single(bootstrap))
        sequences.stride[SLOT_BOOTSTRAP] = stride_of(bootstrap, 0);
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        set_operand(&job->operand[slot], arrays[slot], time.stride[slot], sequences.stride[slot]);
}

void bsw_reverse_time(bsw_job *job) {
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        bsw_operand *operand = &job->operand[slot];
        if (!operand->data) continue;
        operand->data = element_address(operand, (job->steps - 1) * operand->step_stride);
        operand->step_stride = -operand->step_stride;
    }
    bsw_offsets *offsets = &job->offsets;
    if (!offsets->data) return;
    offsets->data =
        (const char *)offsets->data + offsets->count * offsets->stride * type_size(offsets->type);
    offsets->stride = -offsets->stride;
    offsets->mirror = job->steps;
    bsw_operand *bootstrap = &job->operand[SLOT_BOOTSTRAP];
    if (!bootstrap->data) return;
    bootstrap->data = element_address(bootstrap, (offsets->count - 1) * bootstrap->sequence_stride);
    bootstrap->sequence_stride = -bootstrap->sequence_stride;
}

const bsw_operand *bsw_plane(const bsw_job *job, int64_t plane, bsw_operand scratch[SLOT_COUNT]) {
    if (plane == 0) return job->operand;
    memcpy(scratch, job->operand, sizeof job->operand);
    for (const bsw_axis *axis = job->outer; plane; axis++) {
        const int64_t index = plane % axis->length;
        plane /= axis->length;
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            if (!scratch[slot].data) continue;
            scratch[slot].data = element_address(&scratch[slot], index * axis->stride[slot]);
        }
    }
    return scratch;
}
