/* From steps in episode order to the new columns: what the command and Python's annotate share. */
#ifndef BSW_LOGS_ESTIMATE_H
#define BSW_LOGS_ESTIMATE_H

#include "order.h"

#include <backsweep/backsweep.h>

enum { BSW_MOST_NEW_COLUMNS = 2 };

typedef struct bsw_recipe {
    double gamma;
    double n, lam;   /* NaN unless given */
    bool advantages; /* GAE, which needs lam and writes advantages and returns */
} bsw_recipe;

bsw_value_use bsw_values_needed(const bsw_recipe *recipe);

/* Rewards, gamma and endings as the library takes them. The shapes are the two numbers given. */
bsw_args bsw_step_arguments(const bsw_steps *steps, const bsw_order *order, double gamma,
                            int64_t *length, int64_t *offset_count);

/* The call that a recipe stands for. `args` points into this struct, so it must not move. */
typedef struct bsw_estimate_plan {
    bsw_estimator estimator;
    bsw_args args;
    int64_t length, offset_count;
    double *cut_values; /* for the caller to free */
} bsw_estimate_plan;

/* Rewards and values are in episode order. Notes how cut-off episodes are finished. */
bool bsw_plan_estimate(bsw_estimate_plan *plan, const bsw_steps *steps, const bsw_order *order,
                       const bsw_choices *choices, const bsw_recipe *recipe, bsw_report *report);

/* Plans the call and makes it. `columns` come in episode order. */
bool bsw_estimate(const bsw_steps *steps, const bsw_order *order, const bsw_choices *choices,
                  const bsw_recipe *recipe, double *const *columns, bsw_report *report);

void bsw_warn_of_overflow(const double *column, size_t count, const char *name,
                          const bsw_report *report);

static inline bsw_array bsw_vector(const void *data, bsw_type type, const int64_t *length) {
    return (bsw_array){.data = data, .type = (int32_t)type, .ndim = 1, .shape = length};
}

#endif
