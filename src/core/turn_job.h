/* A checked call of turn_ends, totals or spread. A turn is a run of unmasked steps in a sequence.
 */
#ifndef BSW_CORE_TURN_JOB_H
#define BSW_CORE_TURN_JOB_H

#include "core/reductions.h"

typedef enum { TURNS_COUNT, TURNS_MARK, TURNS_SUM, TURNS_SPREAD } bsw_turn_action;

/* The entries are numbered as in a C array [sequences / width][steps][width]: `width` sequences lie
 * side by side. Packed sequences have a width of 1, and divide `steps` among them. */
typedef struct {
    bsw_entries entries; /* totals has no `out` here, and the others no `x` */
    bsw_lines parts;     /* the totals, or the values to spread: a line for each sequence */
    bsw_offsets offsets;
    int64_t sequences, steps, width;
    int64_t turns; /* the length of a line of parts */
    bool per_turn; /* if not, a whole sequence counts as one turn */
} bsw_turn_job;

/* The entry of a sequence's first step. Inside the array, or at its end, whatever the offsets hold.
 * `sequence` may be their count. */
BSW_INLINE int64_t first_entry(const bsw_turn_job *job, int64_t sequence) {
    if (job->offsets.data) return clamped(packed_start(&job->offsets, sequence), 0, job->steps);
    const int64_t place = job->width > 1 ? sequence % job->width : 0;
    return (sequence - place) * job->steps + place;
}

/* Where a walk along one sequence stands. */
typedef struct {
    int64_t line; /* the offset of its parts */
    int64_t turn; /* the latest to have started, or -1 */
} bsw_turn_cursor;

BSW_INLINE bsw_turn_cursor open_turns(const bsw_turn_job *job, int64_t sequence) {
    const bsw_turn_cursor cursor = {flat_offset(&job->parts.first, sequence),
                                    job->per_turn ? -1 : 0};
    return cursor;
}

/* Nothing counts the turns on a GPU, and on the CPU the mask may have changed since. */
BSW_INLINE bool has_part(const bsw_turn_job *job, bsw_turn_cursor at) {
    return (uint64_t)at.turn < (uint64_t)job->turns;
}

BSW_INLINE double read_part(const bsw_turn_job *job, bsw_turn_cursor at) {
    const bsw_flat *values = &job->parts.first;
    if (!has_part(job, at)) return 0;
    if (!values->data) return values->number;
    return read_element(values->type, values->data, at.line + at.turn * job->parts.step_stride);
}

BSW_INLINE void write_part(const bsw_turn_job *job, bsw_turn_cursor at, double total) {
    if (!has_part(job, at)) return;
    write_result(job->parts.first.type, (void *)job->parts.first.data,
                 at.line + at.turn * job->parts.step_stride, total);
}

/* Writes the total of a sequence's last turn, and the padding after it. */
BSW_INLINE void write_last_part(const bsw_turn_job *job, bsw_turn_cursor at, double total) {
    write_part(job, at, total);
    while (++at.turn < job->turns)
        write_part(job, at, 0);
}

#endif
