/* The one table of estimators: what each takes and gives. It drives the checks, the audit, the
 * extension and, through that, each framework's tracing, batching and derivatives. */
#ifndef BSW_CORE_ESTIMATORS_H
#define BSW_CORE_ESTIMATORS_H

#include "core/call.h"
#include "core/shapes.h"
#include "formulas/list.h"

/* Arguments that several estimators share. */
#define OVER_TIME (ARG(axis) | ARG(offsets) | ARG(mask))
#define WITH_ENDS (OVER_TIME | ARG(terminated) | ARG(truncated))
#define WITH_VALUES_AFTER (WITH_ENDS | ARG(truncated_values) | ARG(next_values) | ARG(bootstrap))

/* The table's rows: those of bsw_estimator, and then these. */
enum {
    BSW_NSTEP_TRANSITIONS = BSW_GROUP_ADVANTAGES + 1,
    BSW_EPISODE_RETURNS,
    BSW_Q_TARGETS,
    BSW_ADD_SCORES,
    BSW_WHITEN,
    BSW_TURN_ENDS,
    BSW_TOTALS,
    BSW_SPREAD,
    BSW_TWO_HOT,
    BSW_CATEGORICAL_TARGETS,
    BSW_MOMENTS,
    BSW_MOMENTS_TO_GATHER,
    BSW_MERGE_MOMENTS,
    BSW_SCALE_REWARDS,
    BSW_ESTIMATOR_COUNT
};

enum {
    /* Sequences, or without a time axis the lead's entries, do not affect each other. So a batch
     * may be stacked into one call, or split among devices. */
    INDEPENDENT = 1,
    LINEAR = 2,      /* in its data, so the frameworks can differentiate it */
    HAS_GRADIENT = 4 /* bsw_gradient takes it */
};

typedef const bsw_array *bsw_out;

typedef struct {
    bsw_signature signature;
    union { /* the public function, by its number of outputs */
        bsw_status (*one)(const bsw_args *, bsw_out, const bsw_context *);
        bsw_status (*two)(const bsw_args *, bsw_out, bsw_out, const bsw_context *);
        bsw_status (*three)(const bsw_args *, bsw_out, bsw_out, bsw_out, const bsw_context *);
        bsw_status (*five)(const bsw_args *, bsw_out, bsw_out, bsw_out, bsw_out, bsw_out,
                           const bsw_context *);
    } entry;
    int traits;
    bsw_formula formula;   /* of a sweep */
    bsw_shape_rule *shape; /* NULL if every output has the lead's */
    /* The length of an axis that the shape calls COUNTED, which only the data can tell. */
    bsw_status (*count)(const bsw_args *, int64_t *, const bsw_context *);
    const char *uncounted; /* follows the name, where a call is traced and cannot count */
} bsw_estimator_row;

extern const bsw_estimator_row bsw_estimators[BSW_ESTIMATOR_COUNT];

static inline const bsw_signature *signature_of(int estimator) {
    return &bsw_estimators[estimator].signature;
}

/* The shape of totals: an entry for each sequence of `lead`, or per turn an axis of `turns`. */
void bsw_parts_shape(const bsw_args *args, int lead, bsw_length turns, bsw_shape *shape);

/* bsw_moments, as one row of `parts` in int32. */
bsw_status bsw_moments_to_gather(const bsw_args *args, bsw_out part, const bsw_context *context);

/* What bsw_gradient takes for an estimator, but for its name. */
bsw_signature bsw_gradient_signature(int estimator);
bsw_shape_rule bsw_gradient_shape;

/* The bsw_input that names an argument to bsw_gradient, or -1. */
int bsw_input_of(int argument);

#endif
