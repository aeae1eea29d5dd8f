/* From steps in episode order to the new columns. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>

bsw_value_use bsw_values_needed(const bsw_recipe *recipe) {
    if (recipe->advantages) return BSW_ALL_VALUES;
    return isnan(recipe->n) && isnan(recipe->lam) ? BSW_VALUES_AT_CUTS : BSW_VALUES_AFTER_STEPS;
}

bsw_args bsw_step_arguments(const bsw_steps *steps, const bsw_order *order, int64_t *length,
                            int64_t *offset_count) {
    *length = (int64_t)order->count;
    *offset_count = (int64_t)order->sequences + 1;
    return (bsw_args){
        .size = sizeof(bsw_args),
        .rewards = bsw_vector(steps->rewards, BSW_FLOAT64, length),
        .gamma = order->discounts ? bsw_vector(order->discounts, BSW_FLOAT64, length)
                                  : BSW_NUMBER(steps->choices.gamma),
        .terminated = bsw_vector(order->terminated, BSW_BOOL, length),
        .truncated = bsw_vector(order->truncated, BSW_BOOL, length),
        .mask = bsw_vector(order->mask, BSW_BOOL, length),
        .offsets = bsw_vector(order->offsets, BSW_INT64, offset_count),
    };
}

static void note_choice_of_values(const bsw_steps *steps, const bsw_report *report) {
    const bsw_choices *choices = &steps->choices;
    const char *named = choices->names[BSW_ROLE_VALUE];
    bool unused = named && strcmp(named, "none") != 0 && !steps->values;
    bool has_next = steps->next_values != NULL;
    if (choices->values != BSW_VALUES_AFTER_STEPS) {
        if (unused && !has_next)
            bsw_note(report, "<:value:> is not used: a return needs only the value after a cut");
    } else if (unused && has_next) {
        bsw_note(report, "<:value:> is not used, since the next values give the value after each "
                         "step; <:next_value=none:> leaves that column out");
    } else if (!steps->values && !has_next) {
        bsw_note(report,
                 "there are no values, so every state counts as worth 0 and the returns hold "
                 "rewards alone; <:value=:> or <:next_value=:> names a log's column of them");
    }
}

/* A row that is no step holds the last state of the episode before it, and so that state's value.
 * `*cut_values` stays NULL if there is none. */
static bool find_cut_values(const double *values, const bsw_order *order, double **cut_values,
                            size_t *found) {
    for (size_t i = 0; values && i + 1 < order->count; i++) {
        if (!order->truncated[i] || order->mask[i + 1] || !isfinite(values[i + 1])) continue;
        if (!*cut_values) *cut_values = calloc(order->count, sizeof **cut_values);
        if (!*cut_values) return false;
        (*cut_values)[i] = values[i + 1];
        ++*found;
    }
    return true;
}

static void note_cuts(const bsw_steps *steps, const bsw_order *order, size_t valued,
                      const bsw_report *report) {
    size_t unvalued = order->cut_off - valued;
    if (valued)
        bsw_note(report, "%zu cut-off episode%s of %zu continued with the value %s", valued,
                 bsw_plural(valued), order->episodes,
                 steps->next_values ? "in next-value" : "on the row after");
    if (unvalued && !steps->is_list)
        bsw_note(report,
                 "%zu cut-off episode%s of %zu (truncated, or with no end flag) counted as worth 0 "
                 "afterwards; <:next_value=:> names a column of estimates",
                 unvalued, bsw_plural(unvalued), order->episodes);
}

static bsw_estimator choose_estimator(const bsw_steps *steps, const bsw_recipe *recipe,
                                      bsw_args *args) {
    static const double zero = 0;
    static const int64_t same_element = 0;
    if (bsw_values_needed(recipe) == BSW_VALUES_AT_CUTS) return BSW_RETURNS;
    if (recipe->advantages || !steps->next_values) {
        args->values =
            bsw_vector(steps->values ? steps->values : &zero, BSW_FLOAT64, args->rewards.shape);
        if (!steps->values) args->values.strides = &same_element;
    }
    if (!isnan(recipe->n)) {
        args->n = BSW_NUMBER(recipe->n);
        return BSW_NSTEP_RETURNS;
    }
    args->lam = BSW_NUMBER(recipe->lam);
    return recipe->advantages ? BSW_GAE : BSW_LAMBDA_RETURNS;
}

bool bsw_plan_estimate(bsw_estimate_plan *plan, const bsw_steps *steps, const bsw_order *order,
                       const bsw_recipe *recipe, bsw_report *report) {
    note_choice_of_values(steps, report);
    bsw_args *args = &plan->args;
    *args = bsw_step_arguments(steps, order, &plan->length, &plan->offset_count);
    plan->cut_values = NULL;
    size_t valued = 0;
    if (steps->next_values) {
        args->next_values = bsw_vector(steps->next_values, BSW_FLOAT64, &plan->length);
        valued = order->cut_off;
    } else {
        if (!find_cut_values(steps->values, order, &plan->cut_values, &valued))
            return BSW_OUT_OF_MEMORY(report);
        args->truncated_values = plan->cut_values
                                     ? bsw_vector(plan->cut_values, BSW_FLOAT64, &plan->length)
                                     : BSW_NUMBER(0);
        args->bootstrap = BSW_NUMBER(0);
    }
    note_cuts(steps, order, valued, report);
    plan->estimator = choose_estimator(steps, recipe, args);
    return true;
}

static bsw_status call_estimator(const bsw_estimate_plan *plan, double *const *columns,
                                 const bsw_context *context) {
    bsw_array first = bsw_vector(columns[0], BSW_FLOAT64, &plan->length);
    switch (plan->estimator) {
    case BSW_RETURNS: return bsw_returns(&plan->args, &first, context);
    case BSW_NSTEP_RETURNS: return bsw_nstep_returns(&plan->args, &first, context);
    case BSW_LAMBDA_RETURNS: return bsw_lambda_returns(&plan->args, &first, context);
    default: break;
    }
    bsw_array second = bsw_vector(columns[1], BSW_FLOAT64, &plan->length);
    return bsw_gae(&plan->args, &first, &second, context);
}

bool bsw_estimate(const bsw_steps *steps, const bsw_order *order, const bsw_recipe *recipe,
                  double *const *columns, bsw_report *report) {
    bsw_estimate_plan plan;
    if (!bsw_plan_estimate(&plan, steps, order, recipe, report)) return false;
    bsw_context context = bsw_context_for(report);
    bsw_status status = call_estimator(&plan, columns, &context);
    free(plan.cut_values);
    return status == BSW_OK;
}

void bsw_warn_of_overflow(const double *column, size_t count, const char *name,
                          bsw_report *report) {
    if (bsw_all_finite(column, count)) return;
    size_t overflows = 0;
    for (size_t row = 0; row < count; row++)
        overflows += !isfinite(column[row]);
    BSW_WARN(report, "overflow", 0, "'%s' overflows in %zu row%s", name, overflows,
             bsw_plural(overflows));
}
