/* Transitions picked by `at` or `index`. Nothing here grows with the size of the buffer. */
#include "core/threads.h"
#include "cpu/float_mode.h"
#include "cpu/nstep.h"
#include "cpu/vector.h"

#include "walks/nstep_sample.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BATCH_SAMPLES = 1024,
    AHEAD = 8,           /* samples, whose first steps are prefetched */
    WORK_PER_SAMPLE = 32 /* in simple steps: a sample usually misses the cache */
};

/* The usual replay buffer, which gets loops of its own: one or two axes of common types, without a
 * mask or offsets, and a row of int64 indices. */
static bool is_plain(const bsw_samples *samples) {
    return samples->ndim <= 2 && samples->batch_ndim == 1 && samples->at.type == BSW_INT64 &&
           !samples->offsets.data && !samples->operand[SLOT_MASK].type &&
           is_common(samples->operand);
}

typedef struct {
    const int64_t *at;
    const int64_t *at_columns; /* if not NULL, `at` holds rows and not flat indices */
    int64_t at_stride, columns, size, rows;
    bool time_is_row;
    bsw_nstep nstep;
} plain_buffer;

typedef struct {
    int64_t flat, sequence, time;
    int64_t left; /* the steps held from this one on; none if its slot is empty */
} plain_slot;

static bool has_pairs(const bsw_samples *samples) { return samples->by_axis && samples->ndim == 2; }

static plain_buffer plain_buffer_of(const bsw_samples *samples) {
    const int64_t *at = samples->at.data;
    return (plain_buffer){.at = at,
                          .at_columns = has_pairs(samples) ? at + samples->at.step_stride : NULL,
                          .at_stride = samples->batch_axis[0].stride[0],
                          .columns = samples->ndim == 2 ? samples->axis[1].length : 1,
                          .size = samples->buffer_size,
                          .rows = samples->axis[0].length,
                          .time_is_row = samples->time_axis == 0,
                          .nstep = samples->nstep};
}

/* Read once and bounded again, since it may have changed after its check. */
BSW_INLINE int64_t read_below(const int64_t *index, int64_t limit) {
    const uint64_t given = (uint64_t) * (const volatile int64_t *)index;
    return (int64_t)(given < (uint64_t)limit - 1 ? given : (uint64_t)limit - 1);
}

BSW_INLINE plain_slot plain_slot_at(const plain_buffer *buffer, int64_t offset, bool in_pairs) {
    const int64_t given = read_below(buffer->at + offset, in_pairs ? buffer->rows : buffer->size);
    const int64_t row = !in_pairs && buffer->columns > 1 ? given / buffer->columns : given;
    const int64_t column = in_pairs ? read_below(buffer->at_columns + offset, buffer->columns)
                                    : given - row * buffer->columns;
    const int64_t time = buffer->time_is_row ? row : column;
    const int64_t since_head = time - buffer->nstep.head;
    return (plain_slot){
        in_pairs ? row * buffer->columns + column : given, buffer->time_is_row ? column : row, time,
        buffer->nstep.held - since_head - (buffer->nstep.steps & -(int64_t)(since_head < 0))};
}

/* Whether none is negative or as large as `limit`. Without branches, to be vectorised. */
BSW_INLINE bool are_below(int64_t limit, const int64_t *at, int64_t stride, int64_t count) {
    uint64_t signs = 0;
    for (int64_t sample = 0; sample < count; sample++)
        signs |=
            (uint64_t)at[sample * stride] | ((uint64_t)limit - 1 - (uint64_t)at[sample * stride]);
    return (int64_t)signs >= 0;
}

static bool are_all_held(const bsw_samples *samples) {
    const plain_buffer buffer = plain_buffer_of(samples);
    const bool in_pairs = buffer.at_columns != NULL;
    for (int axis = 0; axis <= in_pairs; axis++) {
        const int64_t *at = axis ? buffer.at_columns : buffer.at;
        const int64_t limit = in_pairs ? samples->axis[axis].length : samples->buffer_size;
        if (!(buffer.at_stride == 1 ? are_below(limit, at, 1, samples->count)
                                    : are_below(limit, at, buffer.at_stride, samples->count))) {
            return false;
        }
    }
    if (buffer.nstep.held == buffer.nstep.steps) return true;
    for (int64_t sample = 0; sample < samples->count; sample++) {
        if (plain_slot_at(&buffer, sample * buffer.at_stride, in_pairs).left <= 0) return false;
    }
    return true;
}

/* Absent flags are a 0 that never moves. */
typedef struct {
    const void *data;
    int64_t step_stride, sequence_stride;
} plain_input;

static plain_input plain_input_of(const bsw_samples *samples, int input) {
    static const uint8_t never = 0;
    const bsw_operand *operand = &samples->operand[sampled_slot(input)];
    return (plain_input){operand->data ? operand->data : &never, operand->step_stride,
                         samples->ndim == 2 ? samples->axis[1 - samples->time_axis].stride[input]
                                            : 0};
}

BSW_INLINE int64_t plain_index(plain_input input, plain_slot slot) {
    return slot.sequence * input.sequence_stride + slot.time * input.step_stride;
}

/* For a window that may meet the write head or wrap. */
BSW_NOINLINE void write_edge_sample(const bsw_samples *samples, int64_t sample) {
    write_sample(samples, sample_line(samples, true), sample);
}

/* Whether terminated is given, and every array is contiguous in C order. */
static bool lies_flat(const bsw_samples *samples) {
    if (!samples->operand[SLOT_TERMINATED].data) return false;
    for (int array = 0; array < SAMPLE_ARRAYS; array++) {
        if (samples->batch_axis[0].stride[array] != 1) return false;
    }
    int64_t stride = 1;
    for (int axis = samples->ndim - 1; axis >= 0; stride *= samples->axis[axis--].length) {
        for (int input = 0; input < SAMPLED_INPUTS && samples->axis[axis].length > 1; input++) {
            if (samples->operand[sampled_slot(input)].data &&
                samples->axis[axis].stride[input] != stride) {
                return false;
            }
        }
    }
    return true;
}

/* If `is_flat`, one index serves every input. */
BSW_INLINE void write_plain_samples(const bsw_samples *samples, int64_t first, int64_t end,
                                    bool has_truncated, bool is_flat, bool in_pairs) {
    const plain_buffer buffer = plain_buffer_of(samples);
    const plain_input rewards = plain_input_of(samples, SAMPLED_REWARDS);
    const plain_input terminated = plain_input_of(samples, SAMPLED_TERMINATED);
    const plain_input truncated = plain_input_of(samples, SAMPLED_TRUNCATED);
    const float *reward = rewards.data;
    const uint8_t *is_terminated = terminated.data, *is_truncated = truncated.data;
    const double gamma = samples->operand[SLOT_GAMMA].number;
    const int64_t *stride = samples->batch_axis[0].stride;
    const int64_t sum_stride = is_flat ? 1 : stride[1], discount_stride = is_flat ? 1 : stride[2];
    const int64_t last_stride = is_flat ? 1 : stride[3], at_stride = is_flat ? 1 : stride[0];
    float *sums = (float *)samples->operand[SLOT_OUT].data;
    float *discounts = (float *)samples->operand[SLOT_OUT_2].data;
    int64_t *lasts = (int64_t *)samples->operand[SLOT_LAST].data;
    for (int64_t sample = first; sample < end; sample++) {
        if (is_flat && sample + AHEAD < end) {
            uint64_t ahead = (uint64_t)buffer.at[sample + AHEAD];
            if (in_pairs)
                ahead =
                    ahead * (uint64_t)buffer.columns + (uint64_t)buffer.at_columns[sample + AHEAD];
            prefetch(reward, (int64_t)(ahead * sizeof *reward));
            prefetch(is_terminated, (int64_t)ahead);
        }
        const plain_slot slot = plain_slot_at(&buffer, sample * at_stride, in_pairs);
        const int64_t flat = slot.flat;
        if (BSW_RARELY(slot.left < buffer.nstep.n ||
                       slot.time + buffer.nstep.n > buffer.nstep.steps)) {
            write_edge_sample(samples, sample);
            continue;
        }
        int64_t reward_at = is_flat ? flat : plain_index(rewards, slot);
        int64_t terminated_at = is_flat ? flat : plain_index(terminated, slot);
        int64_t truncated_at = is_flat ? flat : plain_index(truncated, slot);
        terms window = {reward[reward_at], gamma};
        int64_t left = buffer.nstep.n - 1;
        for (; left > 0; left--) {
            const step_flags flags = {is_terminated[terminated_at] != 0,
                                      has_truncated && is_truncated[truncated_at], 1};
            if (BSW_RARELY(!going_on(flags))) break;
            reward_at += rewards.step_stride;
            terminated_at = is_flat ? reward_at : terminated_at + terminated.step_stride;
            truncated_at = is_flat ? reward_at : truncated_at + truncated.step_stride;
            window = joined_terms(window, (terms){reward[reward_at], gamma});
        }
        const step_flags last = {.terminated = is_terminated[terminated_at] != 0};
        sums[sample * sum_stride] = (float)window.add;
        discounts[sample * discount_stride] = (float)window_discount(window, last);
        lasts[sample * last_stride] = slot.time + buffer.nstep.n - 1 - left;
    }
}

BSW_NOINLINE void write_plain(const bsw_samples *samples, int64_t first, int64_t end) {
    const bool has_truncated = samples->operand[SLOT_TRUNCATED].type;
    if (!lies_flat(samples)) {
        write_plain_samples(samples, first, end, true, false, has_pairs(samples));
    } else if (has_pairs(samples)) {
        write_plain_samples(samples, first, end, has_truncated, true, true);
    } else if (has_truncated) {
        write_plain_samples(samples, first, end, true, true, false);
    } else {
        write_plain_samples(samples, first, end, false, true, false);
    }
}

/* Where element `flat` of `whole` lies in `array`, which broadcasts to it. */
static bsw_phrase place_phrase(const bsw_array *whole, const bsw_array *array, int64_t flat) {
    int64_t index[BSW_MAX_AXES];
    if (is_single(array)) return (bsw_phrase){""};
    for (int axis = whole->ndim - 1; axis >= 0; axis--) {
        index[axis] = smaller(flat % whole->shape[axis], array->shape[axis] - 1);
        flat /= whole->shape[axis];
    }
    return bsw_list_phrase(index, array->ndim);
}

static bool may_be_bad(const bsw_operand *operand) {
    return operand->data && operand->type != BSW_BOOL;
}

/* The step at `position`, in the sequence that includes element `flat` of rewards. */
static bsw_status check_step(const bsw_call *call, const nstep_line *line, int64_t flat,
                             int64_t position) {
    static const int checked[] = {ARG_mask, ARG_terminated, ARG_truncated, ARG_gamma};
    const int64_t time = time_at(&line->nstep, position);
    const size_t count = flag_at(line, SLOT_MASK, time, 1) ? sizeof checked / sizeof *checked : 1;
    for (size_t at = 0; at < count; at++) {
        const bsw_argument *argument = &bsw_arguments[checked[at]];
        if (!may_be_bad(&line->operand[argument->slot])) continue;
        const double number = number_at(line, argument->slot, time);
        if (in_range(argument->range, number)) continue;
        int64_t inner = 1;
        for (int axis = call->axis + 1; axis < call->lead->ndim; axis++)
            inner *= call->lead->shape[axis];
        flat += (time - flat / inner % line->nstep.steps) * inner;
        const bsw_array *array = argument_in(call->args, checked[at]);
        return bsw_out_of_range(call, checked[at], place_phrase(call->lead, array, flat).text,
                                number);
    }
    return BSW_OK;
}

static bsw_status check_window(const bsw_call *call, const nstep_line *line, int64_t flat,
                               int64_t first) {
    int64_t count = 0;
    for (int64_t position = first; position < line->end && count < line->nstep.n; position++) {
        BSW_TRY(check_step(call, line, flat, position));
        const int64_t time = time_at(&line->nstep, position);
        const bool is_step = flag_at(line, SLOT_MASK, time, 1);
        if (is_step ? !is_open(step_span(line, position, time)) : position == first) break;
        count += is_step;
    }
    return BSW_OK;
}

static bsw_status check_offset(const bsw_call *call, const bsw_samples *samples, int64_t index) {
    const bsw_offsets *offsets = &samples->offsets;
    const int64_t steps = samples->nstep.steps;
    const int64_t offset = packed_start(offsets, index);
    if (offset >= (index == offsets->count ? steps : 0) && offset <= (index ? steps : 0))
        return BSW_OK;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "offsets[%" PRId64 "] is %" PRId64
                    ", expected offsets that rise from 0 to %" PRId64 ", the length of rewards",
                    index, offset, steps);
}

/* "at[3]" or "index[1][3]" */
static bsw_phrase sample_phrase(const bsw_call *call, int64_t sample, int axis) {
    const bsw_array batch = batch_shape(call->args);
    const bsw_phrase place = place_phrase(&batch, &batch, sample);
    bsw_phrase phrase;
    if (call->args->index.type) {
        snprintf(phrase.text, sizeof phrase.text, "index[%d]%.70s", axis, place.text);
    } else {
        snprintf(phrase.text, sizeof phrase.text, "at%.70s", place.text);
    }
    return phrase;
}

static bsw_status refuse_outside(const bsw_call *call, const bsw_samples *samples, int64_t sample,
                                 int64_t offset) {
    int axis = 0;
    while (samples->by_axis && axis < samples->ndim - 1 &&
           (uint64_t)index_along(samples, offset, axis) < (uint64_t)samples->axis[axis].length) {
        axis++;
    }
    const int64_t given = index_along(samples, offset, axis);
    const bool is_negative = given < 0 && samples->at.type != BSW_UINT64;
    return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                    "%s is %s%" PRIu64 ", expected %s of 0 or more and below %" PRId64
                    ", as rewards has shape %s",
                    sample_phrase(call, sample, axis).text, is_negative ? "-" : "",
                    is_negative ? -(uint64_t)given : (uint64_t)given,
                    samples->by_axis ? "an index" : "a flat index",
                    samples->by_axis ? samples->axis[axis].length : samples->buffer_size,
                    shape_phrase(call->lead).text);
}

bsw_status bsw_check_samples(const bsw_call *call, const bsw_samples *samples) {
    if (is_plain(samples) && are_all_held(samples)) return BSW_OK;
    const bsw_nstep *nstep = &samples->nstep;
    const bool packed = samples->offsets.data != NULL;
    if (packed) {
        BSW_TRY(check_offset(call, samples, 0));
        BSW_TRY(check_offset(call, samples, samples->offsets.count));
    }
    bool reads_steps = false;
    for (int input = SAMPLED_GAMMA; input < SAMPLED_INPUTS; input++)
        reads_steps |= may_be_bad(&samples->operand[sampled_slot(input)]);
    nstep_line line = sample_line(samples, false);
    for (int64_t sample = 0; sample < samples->count; sample++) {
        const int64_t offset = open_sample(samples, &line, sample);
        const int64_t flat = flat_index(samples, offset);
        if (!is_in_buffer(samples, flat)) return refuse_outside(call, samples, sample, offset);
        if (!reads_steps && !packed && nstep->held == nstep->steps) continue;
        const int64_t position = seek(samples, &line, flat);
        if (position >= nstep->held) {
            return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                            "%s is %" PRId64 ", an empty slot at time index %" PRId64
                            ", expected one of the %" PRId64
                            " steps (size) held from head %" PRId64,
                            sample_phrase(call, sample, call->axis).text,
                            index_along(samples, offset, call->axis), time_at(nstep, position),
                            nstep->held, nstep->head);
        }
        if (packed) {
            BSW_TRY(check_offset(call, samples, line.packed_sequence));
            BSW_TRY(check_offset(call, samples, line.packed_sequence + 1));
        }
        if (reads_steps) BSW_TRY(check_window(call, &line, flat, position));
    }
    return BSW_OK;
}

bsw_status bsw_check_held_steps(const bsw_call *call, const bsw_samples *samples) {
    nstep_line line = sample_line(samples, false);
    for (int64_t flat = 0; flat < samples->buffer_size; flat++) {
        const int64_t position = seek(samples, &line, flat);
        if (position < samples->nstep.held) BSW_TRY(check_step(call, &line, flat, position));
    }
    return BSW_OK;
}

static void write_samples(void *shared, int64_t first, int64_t end) {
    const bsw_samples *samples = shared;
    const unsigned mode = enter_float_mode(true);
    if (is_plain(samples)) {
        write_plain(samples, first, end);
    } else if (is_common(samples->operand)) {
        for (int64_t sample = first; sample < end; sample++)
            write_sample(samples, sample_line(samples, true), sample);
    } else {
        for (int64_t sample = first; sample < end; sample++)
            write_sample(samples, sample_line(samples, false), sample);
    }
    leave_float_mode(mode);
}

void bsw_nstep_samples(const bsw_samples *samples, int64_t threads) {
    const int64_t work = smaller(samples->count, INT32_MAX) *
                         (WORK_PER_SAMPLE + smaller(samples->nstep.n, INT32_MAX));
    bsw_run_tasks(write_samples, (void *)samples, samples->count, BATCH_SAMPLES,
                  bsw_threads_for(work, threads));
}
