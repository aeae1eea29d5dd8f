/* The arrays of a job, by what the kernels use them for. */
#ifndef BSW_CORE_SLOTS_H
#define BSW_CORE_SLOTS_H

typedef enum {
    SLOT_REWARDS,
    SLOT_VALUES,
    SLOT_NEXT_VALUES,
    SLOT_LOG_RATIOS,
    SLOT_Q_VALUES,
    SLOT_GAMMA,
    SLOT_LAM,
    SLOT_TRUNCATED_VALUES,
    SLOT_TERMINATED,
    SLOT_TRUNCATED,
    SLOT_MASK,
    SLOT_OUT,
    SLOT_OUT_2,
    SLOT_BOOTSTRAP, /* last, as the only one without a time axis */
    SLOT_COUNT,
    SLOT_NONE = SLOT_COUNT,
    /* A gradient reads no rewards, ratios or Q values, so its own arrays take their slots. */
    SLOT_UPSTREAM = SLOT_REWARDS,
    SLOT_UPSTREAM_2 = SLOT_Q_VALUES,
    SLOT_RESULT = SLOT_LOG_RATIOS
} bsw_slot;

enum { FLAG_SLOTS = SLOT_MASK + 1 - SLOT_TERMINATED };

#define IS_PARAMETER_SLOT(slot) ((slot) >= SLOT_GAMMA && (slot) <= SLOT_TRUNCATED_VALUES)
#define IS_FLAG_SLOT(slot) ((slot) >= SLOT_TERMINATED && (slot) <= SLOT_MASK)
#define IS_OUTPUT_SLOT(slot) ((slot) >= SLOT_OUT && (slot) < SLOT_BOOTSTRAP)

#endif
