/* Checked calls that measure, merge or keep moments. These may be empty. */
#ifndef BSW_CORE_STATISTICS_H
#define BSW_CORE_STATISTICS_H

#include "core/reductions.h"

/* Moments are passed in this order. A scaler's state goes on with each running return. */
enum { COUNT_AT, MEAN_AT, M2_AT, MOMENT_COUNT };

enum { HALVES = 2 }; /* the int32 that hold a float64 */

/* Each part of the data is a step of the operands. */
typedef struct {
    bsw_operand moment[MOMENT_COUNT];
    int64_t parts;
} bsw_known_moments;

/* Measures the entries if there are any, and otherwise merges what is known. */
typedef struct {
    bsw_entries entries;
    bsw_known_moments known;
    double *out[MOMENT_COUNT];
} bsw_moments_job;

typedef struct {
    bsw_entries entries; /* numbered step * envs + env, as are the flags */
    bsw_flat terminated, truncated;
    bsw_operand gamma;
    int64_t steps, envs;
    double eps, clip;
    bool update;
    const double *state;
    double *next_state;
    int64_t state_length, next_length; /* the first is 0 at the start */
} bsw_scaler_job;

#endif
