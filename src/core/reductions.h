/* Checked calls of the estimators that reduce over actions, sequences or groups. None is empty. */
#ifndef BSW_CORE_REDUCTIONS_H
#define BSW_CORE_REDUCTIONS_H

#include "core/flat.h"
#include "core/job.h"

typedef enum {
    RULE_MAX,    /* Q-learning */
    RULE_SELECT, /* double Q-learning */
    RULE_AVERAGE /* expected SARSA */
} bsw_action_rule;

typedef struct {
    bsw_flat rewards, gamma, terminated, out; /* numbered by state */
    /* Numbered state * actions + action. `guide` is select_q or policy. */
    bsw_flat next_q, guide, legal;
    int64_t states, actions;
    bsw_action_rule rule;
} bsw_q_job;

typedef struct {
    bsw_flat x, mask, out;
    int64_t count;
} bsw_entries;

/* The first step of each sequence, or with offsets that of the whole array. */
typedef struct {
    bsw_flat first;
    int64_t step_stride;
} bsw_lines;

#ifndef __cplusplus
/* `walk` runs over every axis but that of the lines. */
static inline void describe_lines(bsw_lines *lines, const bsw_array *array, const bsw_walk *walk,
                                  int axis) {
    bsw_flatten(&lines->first, array, walk);
    lines->step_stride = array->type ? stride_of(array, axis) : 0;
}
#endif

typedef struct {
    bsw_lines rewards, mask, out;
    bsw_flat scores;
    bsw_offsets offsets;
    int64_t sequences, steps;
} bsw_score_job;

typedef struct {
    int baseline; /* a bsw_baseline */
    int scale;    /* a bsw_scale */
    double eps, ddof;
} bsw_scaling;

/* Groups lie within lines, and `width` lines lie side by side: the entry at a position of a line is
 * number (plane * length + position) * width + column. Whitening is the case of one group. */
typedef struct {
    bsw_entries entries;
    bsw_flat weights; /* may be absent */
    bsw_flat ids;     /* numbered by position; read if `size` is 0 */
    int64_t size;     /* of every group */
    int64_t length, width;
    bsw_scaling scaling;
} bsw_group_job;

/* Whether the job has no weights, and means the same if all its entries are taken as one line. */
BSW_INLINE bool is_one_plain_line(const bsw_group_job *job) {
    const bool lines_matter = job->width > 1 || !job->size || job->scaling.scale == BSW_SCALE_BATCH;
    return !job->weights.type && (job->length == job->entries.count || !lines_matter);
}

/* One sequence of a bsw_score_job: steps `start` up to `end` of a line. */
typedef struct {
    int64_t line, start, end;
} bsw_span;

/* Inside the array whatever the offsets hold, since nothing checks them on a GPU. */
BSW_INLINE bsw_span span_of(const bsw_score_job *job, int64_t sequence) {
    bsw_span span = {sequence, 0, job->steps};
    if (job->offsets.data) {
        span.line = 0;
        span.start = larger(packed_start(&job->offsets, sequence), 0);
        span.end = smaller(packed_start(&job->offsets, sequence + 1), job->steps);
    }
    return span;
}

BSW_INLINE int64_t step_offset(const bsw_lines *lines, int64_t line, int64_t step) {
    return flat_offset(&lines->first, line) + step * lines->step_stride;
}

BSW_INLINE void write_scored_step(const bsw_score_job *job, int64_t sequence, int64_t line,
                                  int64_t step) {
    const double reward = read_element(job->rewards.first.type, job->rewards.first.data,
                                       step_offset(&job->rewards, line, step));
    write_result(job->out.first.type, (void *)job->out.first.data,
                 step_offset(&job->out, line, step), reward + read_flat(&job->scores, sequence));
}

#endif
