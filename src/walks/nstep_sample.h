/* One transition that `at` or `index` picks from a replay buffer, on either device. */
#ifndef BSW_WALKS_NSTEP_SAMPLE_H
#define BSW_WALKS_NSTEP_SAMPLE_H

#include "walks/nstep_walk.h"

BSW_INLINE nstep_line sample_line(const bsw_samples *samples, bool common) {
    const nstep_line line = {samples->operand, {0}, samples->nstep, NULL, 0, common, 0, 0};
    return line;
}

/* Points the line's outputs at element `sample` of the batch, and returns its offset in `at`. */
BSW_INLINE int64_t open_sample(const bsw_samples *samples, nstep_line *line, int64_t sample) {
    int64_t index[SAMPLE_ARRAYS] = {0};
    for (int axis = samples->batch_ndim - 1; axis >= 0; axis--) {
        const int64_t outer = axis ? sample / samples->batch_axis[axis].length : 0;
        const int64_t along = sample - outer * samples->batch_axis[axis].length;
        BSW_UNROLL for (int array = 0; array < SAMPLE_ARRAYS; array++) {
            index[array] += along * samples->batch_axis[axis].stride[array];
        }
        sample = outer;
    }
    line->origin[SLOT_OUT] = index[1];
    line->origin[SLOT_OUT_2] = index[2];
    line->origin[SLOT_LAST] = index[3];
    return index[0];
}

BSW_INLINE int64_t index_along(const bsw_samples *samples, int64_t offset, int axis) {
    const bsw_operand *at = &samples->at;
    return at->data ? read_whole(at->type, at->data, offset + axis * at->step_stride)
                    : (int64_t)at->number;
}

/* -1 if an entry of `index` is outside its axis. */
BSW_INLINE int64_t flat_index(const bsw_samples *samples, int64_t offset) {
    if (!samples->by_axis) return index_along(samples, offset, 0);
    int64_t flat = 0;
    for (int axis = 0; axis < samples->ndim; axis++) {
        const int64_t along = index_along(samples, offset, axis);
        if (along < 0 || along >= samples->axis[axis].length) return -1;
        flat = flat * samples->axis[axis].length + along;
    }
    return flat;
}

BSW_INLINE bool is_in_buffer(const bsw_samples *samples, int64_t flat) {
    return flat >= 0 && flat < samples->buffer_size;
}

/* Points the line's inputs at the sequence of an index in the buffer, and returns its position. */
BSW_INLINE int64_t seek(const bsw_samples *samples, nstep_line *line, int64_t flat) {
    int64_t origin[SAMPLED_INPUTS] = {0};
    int64_t position = 0;
    for (int axis = samples->ndim - 1; axis >= 0; axis--) {
        const int64_t outer = axis ? flat / samples->axis[axis].length : 0;
        const int64_t along = flat - outer * samples->axis[axis].length;
        flat = outer;
        if (axis == samples->time_axis) {
            position = along - line->nstep.head;
            continue;
        }
        BSW_UNROLL for (int input = 0; input < SAMPLED_INPUTS; input++) {
            origin[input] += along * samples->axis[axis].stride[input];
        }
    }
    BSW_UNROLL for (int input = 0; input < SAMPLED_INPUTS; input++) {
        line->origin[sampled_slot(input)] = origin[input];
    }
    if (position < 0) position += samples->nstep.steps;
    enter_sequence(line, &samples->offsets, position);
    return position;
}

/* An index that picks no step counts as masked. */
BSW_INLINE void write_sample(const bsw_samples *samples, nstep_line line, int64_t sample) {
    nstep_span window = empty_span();
    const int64_t flat = flat_index(samples, open_sample(samples, &line, sample));
    if (is_in_buffer(samples, flat)) {
        const int64_t position = seek(samples, &line, flat);
        window = window_at(&line, position);
    }
    write_transition(&line, 0, window);
}

#endif
