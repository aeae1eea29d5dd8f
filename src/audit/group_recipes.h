/* The ways in which people standardise scores: (score - baseline) / (spread + eps) in each group.
 */
#ifndef BSW_AUDIT_GROUP_RECIPES_H
#define BSW_AUDIT_GROUP_RECIPES_H

#include "audit/precision.h"
#include "cpu/vector.h"
#include "walks/weighing.h"

typedef enum { GROUPS_AS_GIVEN, GROUPS_IN_RUNS, GROUPS_INTERLEAVED } grouping;
typedef enum { MASK_KEPT, MASK_UNUSED, MASK_ZEROES_SCORES, MASK_USES } mask_use;

typedef enum {
    LESS_MEAN = BSW_BASELINE_MEAN,
    LESS_OTHERS_MEAN = BSW_BASELINE_LEAVE_ONE_OUT,
    LESS_NOTHING,
    LESS_BATCH_MEAN,
    LESS_SUM_OVER_OTHERS,
    LESS_OTHERS_OVER_ALL,
    LESS_MEAN_UNLESS_ALONE,
    LESS_WEIGHTED_MEAN, /* these two only if there are weights */
    LESS_OTHERS_WEIGHTED_MEAN,
    BASELINES
} baseline_kind;

typedef enum {
    OVER_STD = BSW_SCALE_STD,
    OVER_BATCH_STD = BSW_SCALE_BATCH,
    OVER_NOTHING = BSW_SCALE_NONE,
    OVER_POPULATION_STD,
    OVER_BATCH_POPULATION_STD,
    OVER_VARIANCE,
    OVER_LINE_STD, /* these two only if there are several lines */
    OVER_LINE_POPULATION_STD,
    SPREADS
} spread_kind;

typedef enum {
    EPS_AS_GIVEN,
    EPS_FITTED,
    EPS_UNDER_THE_ROOT,
    EPS_AS_FLOOR,
    EPS_AFTER_DIVIDING,
    EPS_USES
} eps_use;

typedef struct {
    grouping groups;
    int64_t size; /* of each group, unless they are as given */
    mask_use mask;
    baseline_kind baseline;
    spread_kind spread;
    eps_use eps_use;
    double eps;
} group_recipe;

typedef struct {
    double count, mean, squares, largest;
    weighing weighted;
} group_moments;

typedef struct {
    audit_steps entries;   /* the scores are its rewards */
    const int64_t *ids;    /* from 0, and each less than the count */
    const double *weights; /* or NULL */
    int64_t length, width; /* of the lines, as in bsw_group_job */
    audit_precision precision;

    /* Of the groups that bsw_form_groups formed last. */
    group_moments *groups, *lines, batch;
    int64_t touchiest; /* the entry that eps changes most; or -1 */
} grouped_scores;

static inline int64_t line_count(const grouped_scores *data) {
    return data->entries.count ? data->entries.count / data->length : 0;
}

static inline int64_t line_of(const grouped_scores *data, int64_t index) {
    return index / data->width / data->length * data->width + index % data->width;
}

void bsw_form_groups(grouped_scores *data, const group_recipe *recipe);

/* How far rounding may move an entry's result. */
double bsw_group_tolerance(const grouped_scores *data, const group_recipe *recipe, int64_t index);

/* Sets a fitted eps too. */
bool bsw_follows_recipe(const grouped_scores *data, group_recipe *recipe);

#endif
