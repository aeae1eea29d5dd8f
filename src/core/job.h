/* A checked call with its axes folded: `planes` of `sequences` by `steps`. */
#ifndef BSW_CORE_JOB_H
#define BSW_CORE_JOB_H

#include "core/slots.h"
#include "core/types.h"

typedef struct {
    const void *data;
    double number; /* if type is BSW_SCALAR; 0 otherwise */
    int64_t step_stride, sequence_stride;
    int type;
} bsw_operand;

/* Packed sequences: a job with offsets has one line of steps, which they divide. */
typedef struct {
    const void *data; /* NULL if there are none */
    int64_t stride;
    int64_t count;  /* of sequences */
    int64_t mirror; /* the length if time runs forwards, so that they count from the end; or 0 */
    int type;
} bsw_offsets;

/* Of importance ratios. */
typedef struct {
    double rho_max, c_max, pg_rho_max;
} bsw_limits;

typedef struct {
    int64_t length;
    int64_t stride[SLOT_COUNT];
} bsw_axis;

/* A copy of a flag array that is quicker to read again, with a bit for each step. */
typedef struct {
    uint64_t *words; /* NULL if there is none */
    int64_t step_stride, sequence_stride;
    size_t bytes;
} bsw_flag_bits;

enum { BSW_MAX_OUTER_AXES = 31 };

typedef struct {
    bsw_operand operand[SLOT_COUNT]; /* of the first plane */
    bsw_offsets offsets;
    bsw_limits limits;
    bsw_flag_bits bits[FLAG_SLOTS]; /* from SLOT_TERMINATED on; see bsw_check_and_pack */
    int64_t steps, sequences, planes;
    bool time_major;  /* neighbouring sequences lie closer in memory than neighbouring steps */
    bool contracting; /* no weight exceeds 1 in size */
    int outer_count;
    bsw_axis outer[BSW_MAX_OUTER_AXES]; /* number the planes, fastest first */
} bsw_job;

BSW_INLINE int64_t job_size(const bsw_job *job) {
    return job->steps * job->sequences * job->planes;
}

BSW_INLINE bool has_end_flags(const bsw_operand *operand) {
    return operand[SLOT_TERMINATED].type || operand[SLOT_TRUNCATED].type;
}

/* Where packed sequence `index` starts; index may be the count. */
BSW_INLINE int64_t packed_start(const bsw_offsets *offsets, int64_t index) {
    const int64_t offset = read_whole(offsets->type, offsets->data, index * offsets->stride);
    return offsets->mirror ? offsets->mirror - offset : offset;
}

/* The packed sequence that holds `step`; there is at least one. */
BSW_INLINE int64_t packed_sequence_at(const bsw_offsets *offsets, int64_t step) {
    int64_t low = 0;
    for (int64_t high = offsets->count; high - low > 1;) {
        const int64_t middle = low + (high - low) / 2;
        const bool starts_by_then = packed_start(offsets, middle) <= step;
        low = starts_by_then ? middle : low;
        high = starts_by_then ? high : middle;
    }
    return low;
}

BSW_INLINE const void *element_address(const bsw_operand *operand, int64_t index) {
    return (const char *)operand->data + index * type_size(operand->type);
}

BSW_INLINE double read_operand(const bsw_operand *operand, int64_t sequence, int64_t step) {
    if (!operand->data) return operand->number;
    return read_element(operand->type, operand->data,
                        sequence * operand->sequence_stride + step * operand->step_stride);
}

/* The operands of one plane: the job's own, or `scratch` filled in. */
BSW_EXTERN const bsw_operand *bsw_plane(const bsw_job *job, int64_t plane,
                                        bsw_operand scratch[SLOT_COUNT]);

#ifndef __cplusplus
#include "core/call.h"

static inline bsw_offsets offsets_of(const bsw_array *offsets) {
    if (!offsets->type) return (bsw_offsets){0};
    return (bsw_offsets){.data = offsets->data ? offsets->data : offsets, /* NULL in a query */
                         .type = offsets->type,
                         .stride = stride_of(offsets, 0),
                         .count = offsets->shape[0] - 1};
}

typedef enum { ORDER_FASTEST, ORDER_KEPT /* sequences stay in C order */ } bsw_order;

/* `outputs` go into the slots from SLOT_OUT on. */
void bsw_fold(bsw_job *job, const bsw_call *call, const bsw_array *const *outputs, int output_count,
              bsw_order order);

/* Makes a backward sweep of the job run forwards in time. */
void bsw_reverse_time(bsw_job *job);
#endif

#endif
