/* The one table of arguments, which drives the checks here and the parsing in Python. */
#ifndef BSW_CORE_ARGUMENTS_H
#define BSW_CORE_ARGUMENTS_H

#include "core/slots.h"

#include <backsweep/backsweep.h>
#include <stdbool.h>

/* The estimator itself checks the shapes of the last four, which may also be numbers. */
#define BSW_FORMS(X)                                                                               \
    X(DATA)         /* exactly the shape of the call; sets the result's type */                    \
    X(PARAMETER)    /* a number, or that shape with any axes at size 1 */                          \
    X(FLAGS)        /* that shape with any axes at size 1 */                                       \
    X(PER_SEQUENCE) /* a number, or that shape without the time axis */                            \
    X(OFFSETS)                                                                                     \
    X(OPTION)   /* a number */                                                                     \
    X(OWN)      /* starts with the axes of the call */                                             \
    X(OWN_DATA) /* the same, and it sets the result's type */                                      \
    X(INDICES)  /* picks steps from any sequence */                                                \
    X(SHARED)   /* serves every sequence whole */

typedef enum {
#define X(name) FORM_##name,
    BSW_FORMS(X)
#undef X
} bsw_form;

typedef enum {
    RANGE_ANY,
    RANGE_UNIT,
    RANGE_FLAG,
    RANGE_WHOLE,
    RANGE_NOT_NEGATIVE,
    RANGE_INDEX,
    RANGE_COUNT
} bsw_range;

/* member of bsw_args, form, range, slot. The first that a call needs sets its shape. */
#define BSW_ARGUMENTS(X)                                                                           \
    X(rewards, FORM_DATA, RANGE_ANY, SLOT_REWARDS)                                                 \
    X(x, FORM_DATA, RANGE_ANY, SLOT_REWARDS)                                                       \
    X(upstream, FORM_DATA, RANGE_ANY, SLOT_UPSTREAM)                                               \
    X(scores, FORM_OWN_DATA, RANGE_ANY, SLOT_BOOTSTRAP)                                            \
    X(axis, FORM_OPTION, RANGE_WHOLE, SLOT_NONE)                                                   \
    X(offsets, FORM_OFFSETS, RANGE_ANY, SLOT_NONE)                                                 \
    X(values, FORM_DATA, RANGE_ANY, SLOT_VALUES)                                                   \
    X(next_values, FORM_DATA, RANGE_ANY, SLOT_NEXT_VALUES)                                         \
    X(mask, FORM_FLAGS, RANGE_FLAG, SLOT_MASK)                                                     \
    X(terminated, FORM_FLAGS, RANGE_FLAG, SLOT_TERMINATED)                                         \
    X(truncated, FORM_FLAGS, RANGE_FLAG, SLOT_TRUNCATED)                                           \
    X(gamma, FORM_PARAMETER, RANGE_UNIT, SLOT_GAMMA)                                               \
    X(decay, FORM_PARAMETER, RANGE_ANY, SLOT_GAMMA)                                                \
    X(lam, FORM_PARAMETER, RANGE_UNIT, SLOT_LAM)                                                   \
    X(truncated_values, FORM_PARAMETER, RANGE_ANY, SLOT_TRUNCATED_VALUES)                          \
    X(bootstrap, FORM_PER_SEQUENCE, RANGE_ANY, SLOT_BOOTSTRAP)                                     \
    X(initial, FORM_PER_SEQUENCE, RANGE_ANY, SLOT_BOOTSTRAP)                                       \
    X(reverse, FORM_OPTION, RANGE_FLAG, SLOT_NONE)                                                 \
    X(log_ratios, FORM_DATA, RANGE_ANY, SLOT_LOG_RATIOS)                                           \
    X(q_values, FORM_DATA, RANGE_ANY, SLOT_Q_VALUES)                                               \
    X(rho_max, FORM_OPTION, RANGE_NOT_NEGATIVE, SLOT_NONE)                                         \
    X(c_max, FORM_OPTION, RANGE_NOT_NEGATIVE, SLOT_NONE)                                           \
    X(pg_rho_max, FORM_OPTION, RANGE_NOT_NEGATIVE, SLOT_NONE)                                      \
    X(n, FORM_OPTION, RANGE_COUNT, SLOT_NONE)                                                      \
    X(at, FORM_INDICES, RANGE_ANY, SLOT_NONE)                                                      \
    X(head, FORM_SHARED, RANGE_INDEX, SLOT_NONE)                                                   \
    X(ring_size, FORM_SHARED, RANGE_INDEX, SLOT_NONE)                                              \
    X(index, FORM_INDICES, RANGE_ANY, SLOT_NONE)                                                   \
    X(per, FORM_OPTION, RANGE_INDEX, SLOT_NONE)                                                    \
    X(turns, FORM_OPTION, RANGE_INDEX, SLOT_NONE)                                                  \
    X(support, FORM_SHARED, RANGE_ANY, SLOT_NONE)                                                  \
    X(next_probs, FORM_OWN_DATA, RANGE_ANY, SLOT_NONE)                                             \
    X(next_q, FORM_OWN_DATA, RANGE_ANY, SLOT_NONE)                                                 \
    X(select_q, FORM_OWN_DATA, RANGE_ANY, SLOT_NONE)                                               \
    X(policy, FORM_OWN_DATA, RANGE_ANY, SLOT_NONE)                                                 \
    X(legal, FORM_OWN, RANGE_ANY, SLOT_NONE)                                                       \
    X(groups, FORM_OWN, RANGE_ANY, SLOT_NONE)                                                      \
    X(baseline, FORM_OPTION, RANGE_INDEX, SLOT_NONE)                                               \
    X(scale, FORM_OPTION, RANGE_INDEX, SLOT_NONE)                                                  \
    X(eps, FORM_OPTION, RANGE_NOT_NEGATIVE, SLOT_NONE)                                             \
    X(ddof, FORM_OPTION, RANGE_INDEX, SLOT_NONE)                                                   \
    X(wrt, FORM_OPTION, RANGE_INDEX, SLOT_NONE)                                                    \
    X(upstream_returns, FORM_DATA, RANGE_ANY, SLOT_UPSTREAM_2)                                     \
    X(result, FORM_DATA, RANGE_ANY, SLOT_RESULT)                                                   \
    X(weights, FORM_FLAGS, RANGE_NOT_NEGATIVE, SLOT_GAMMA)                                         \
    X(count, FORM_PARAMETER, RANGE_ANY, SLOT_NONE)                                                 \
    X(mean, FORM_PARAMETER, RANGE_ANY, SLOT_NONE)                                                  \
    X(m2, FORM_PARAMETER, RANGE_ANY, SLOT_NONE)                                                    \
    X(parts, FORM_SHARED, RANGE_ANY, SLOT_NONE)                                                    \
    X(state, FORM_SHARED, RANGE_ANY, SLOT_NONE)                                                    \
    X(clip, FORM_OPTION, RANGE_NOT_NEGATIVE, SLOT_NONE)                                            \
    X(update, FORM_OPTION, RANGE_FLAG, SLOT_NONE)

typedef enum {
#define X(name, form, range, slot) ARG_##name,
    BSW_ARGUMENTS(X)
#undef X
        ARG_COUNT
} bsw_argument_id;

typedef uint64_t bsw_argument_set;
#define ARG(name) ((bsw_argument_set)1 << ARG_##name)

static inline bool has_argument(bsw_argument_set set, int id) { return set >> id & 1; }

typedef struct {
    const char *name;
    size_t offset; /* in bsw_args */
    bsw_form form;
    bsw_range range;
    bsw_slot slot;
} bsw_argument;

extern const bsw_argument bsw_arguments[ARG_COUNT];

static inline const bsw_array *argument_in(const bsw_args *args, int id) {
    return (const bsw_array *)((const char *)args + bsw_arguments[id].offset);
}

#endif
