/* The checks that must read the data. They run before anything is written. */
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/kernels.h"
#include "cpu/working_memory.h"

#include <inttypes.h>

enum { PIECE = 65536 };

bsw_status bsw_check_offsets(const bsw_call *call, const bsw_offsets *offsets) {
    const int64_t steps = call->lead->shape[call->axis];
    int64_t before = 0;
    for (int64_t index = 0; index <= offsets->count; index++) {
        const int64_t offset = packed_start(offsets, index);
        const int64_t least = index == offsets->count ? steps : before;
        const int64_t most = index == 0 ? 0 : steps;
        if (offset < least || offset > most) {
            return BSW_FAIL(&call->context, BSW_BAD_VALUE,
                            "offsets[%" PRId64 "] is %" PRId64
                            ", expected offsets that rise from 0 to %" PRId64 ", the length of %s",
                            index, offset, steps, call->lead_name);
        }
        before = offset;
    }
    return BSW_OK;
}

/* A quick look at every element of one operand, masked or not. */
typedef struct {
    const bsw_job *job;
    bsw_slot slot;
    bsw_range range;
    bsw_patch plane;
    int64_t piece_rows, row_pieces, plane_pieces;
    uint64_t *bits; /* or NULL; for the plane's rows, each in whole words */
    _Atomic bool suspect;
} range_check;

static void check_pieces(void *shared, int64_t first, int64_t end) {
    range_check *check = shared;
    const bsw_convert_table *kernels = bsw_convert_kernels();
    bsw_operand scratch[SLOT_COUNT];
    for (int64_t task = first; task < end && (check->bits || !check->suspect); task++) {
        const int64_t piece = task % check->plane_pieces;
        const int64_t row = piece / check->row_pieces * check->piece_rows;
        const int64_t column = piece % check->row_pieces * PIECE;
        bsw_patch plane = check->plane;
        plane.data =
            (void *)bsw_plane(check->job, task / check->plane_pieces, scratch)[check->slot].data;
        const bsw_patch patch = part_of(&plane, row, check->piece_rows, column, PIECE);
        const int64_t word = row * divide_up(plane.columns, BSW_WORD) + column / BSW_WORD;
        const bool fits = check->bits ? kernels->pack_flags(&patch, check->bits + word)
                                      : kernels->all_in_range(&patch, check->range);
        if (!fits) check->suspect = true;
    }
}

static bool has_steps_inside(const bsw_job *job, const bsw_operand *operand) {
    if (!operand->step_stride || job->steps == 1) return false;
    return !operand->sequence_stride || job->sequences == 1 ||
           magnitude(operand->step_stride) <= magnitude(operand->sequence_stride);
}

/* Each distinct element of a plane once, in the order of memory. */
static bsw_patch distinct_elements(const bsw_job *job, const bsw_operand *operand) {
    const int64_t sequences = operand->sequence_stride ? job->sequences : 1;
    const int64_t steps = operand->step_stride ? job->steps : 1;
    return has_steps_inside(job, operand)
               ? (bsw_patch){NULL,  operand->type,       sequences, operand->sequence_stride,
                             steps, operand->step_stride}
               : (bsw_patch){NULL,      operand->type,           steps, operand->step_stride,
                             sequences, operand->sequence_stride};
}

/* Room for a flag array's bits, if they would spare the job a second reading of wide numbers. */
static bsw_flag_bits plan_bits(const bsw_job *job, const bsw_operand *operand) {
    const bsw_patch distinct = distinct_elements(job, operand);
    const bsw_patch packed = straightened(distinct);
    if (job->planes > 1 || type_size(operand->type) == 1 || packed.columns < BSW_WORD)
        return (bsw_flag_bits){0};
    const int64_t row_words = divide_up(packed.columns, BSW_WORD);
    const int64_t outer = !distinct.row_stride ? 0
                          : packed.rows == 1   ? distinct.columns
                                               : row_words * BSW_WORD;
    const int64_t inner = distinct.column_stride != 0;
    const size_t bytes = (size_t)(packed.rows * row_words) * sizeof(uint64_t);
    uint64_t *words = take_memory(bytes);
    return has_steps_inside(job, operand) ? (bsw_flag_bits){words, inner, outer, bytes}
                                          : (bsw_flag_bits){words, outer, inner, bytes};
}

static bool is_suspect(const bsw_call *call, const bsw_job *job, const bsw_argument *argument,
                       uint64_t *bits) {
    range_check check = {.job = job,
                         .slot = argument->slot,
                         .range = argument->range,
                         .plane =
                             straightened(distinct_elements(job, &job->operand[argument->slot])),
                         .bits = bits};
    check.piece_rows = divide_up(PIECE, check.plane.columns);
    check.row_pieces = divide_up(check.plane.columns, PIECE);
    check.plane_pieces = divide_up(check.plane.rows, check.piece_rows) * check.row_pieces;
    const int64_t plane_size = check.plane.rows * check.plane.columns;
    /* This is about a quarter of a sweep's work for each element. */
    const int team = bsw_threads_for(job->planes * plane_size / 4, call->context.threads);
    bsw_run_tasks(check_pieces, &check, job->planes * check.plane_pieces,
                  divide_up(PIECE, plane_size), team);
    return check.suspect;
}

static double read_at(const bsw_array *array, const int64_t *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < array->ndim; axis++)
        offset += index[axis] * stride_of(array, axis);
    return read_element(array->type, array->data, offset);
}

bsw_status bsw_find_fault(const bsw_call *call, int id) {
    const bsw_array *array = argument_in(call->args, id);
    const bsw_array *mask = &call->args->mask;
    const bool forgiving = mask->type && id != ARG_mask && array->ndim > 0;
    int64_t index[BSW_MAX_AXES] = {0};
    for (int64_t left = element_count(call->lead); left > 0; left--) {
        const double number = read_at(array, index);
        if (!in_range(bsw_arguments[id].range, number) &&
            !(forgiving && read_at(mask, index) == 0)) {
            for (int axis = 0; axis < array->ndim; axis++)
                index[axis] = smaller(index[axis], array->shape[axis] - 1);
            return bsw_out_of_range(
                call, id, array->ndim ? bsw_list_phrase(index, array->ndim).text : "", number);
        }
        for (int axis = call->lead->ndim - 1; axis >= 0; axis--) {
            if (++index[axis] < call->lead->shape[axis]) break;
            index[axis] = 0;
        }
    }
    return BSW_OK;
}

/* `bits` are the job's own, or NULL to keep none. */
static bsw_status check_data(const bsw_call *call, const bsw_job *job, bsw_flag_bits *bits) {
    if (job->offsets.data) BSW_TRY(bsw_check_offsets(call, &job->offsets));
    if (job_size(job) == 0) return BSW_OK;
    for (int at = 0; at < call->given_count; at++) {
        const bsw_argument *argument = &bsw_arguments[call->given[at]];
        if (!needs_reading(call, call->given[at])) continue;
        uint64_t *words = NULL;
        if (bits && IS_FLAG_SLOT(argument->slot)) {
            bsw_flag_bits *own = &bits[argument->slot - SLOT_TERMINATED];
            *own = plan_bits(job, &job->operand[argument->slot]);
            words = own->words;
        }
        if (is_suspect(call, job, argument, words)) BSW_TRY(bsw_find_fault(call, call->given[at]));
    }
    return BSW_OK;
}

bsw_status bsw_check_data(const bsw_call *call, const bsw_job *job) {
    return check_data(call, job, NULL);
}

bsw_status bsw_check_and_pack(const bsw_call *call, bsw_job *job) {
    const bsw_status status = check_data(call, job, job->bits);
    if (status != BSW_OK) bsw_free_bits(job);
    return status;
}

void bsw_free_bits(bsw_job *job) {
    for (int flag = 0; flag < FLAG_SLOTS; flag++) {
        return_memory(job->bits[flag].words, job->bits[flag].bytes);
        job->bits[flag].words = NULL;
    }
}
