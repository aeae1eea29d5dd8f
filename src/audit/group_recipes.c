#include "audit/group_recipes.h"

#include <math.h>

static group_moments *group_of(const grouped_scores *data, const group_recipe *recipe,
                               int64_t index) {
    if (recipe->groups == GROUPS_AS_GIVEN) return &data->groups[data->ids[index]];
    return &data->groups[recipe->groups == GROUPS_IN_RUNS
                             ? index / recipe->size
                             : index % (data->entries.count / recipe->size)];
}

/* Welford's update, which leaves equal scores a spread of exactly 0. */
static void add_score(group_moments *to, double score) {
    const double distance = score - to->mean;
    to->count += 1;
    to->mean += distance / to->count;
    to->squares += distance * (score - to->mean);
    to->largest = fmax(to->largest, fabs(score));
}

void bsw_form_groups(grouped_scores *data, const group_recipe *recipe) {
    const audit_steps *s = &data->entries;
    memset(data->groups, 0, (size_t)s->count * sizeof *data->groups);
    memset(data->lines, 0, (size_t)line_count(data) * sizeof *data->lines);
    data->batch = (group_moments){0};
    for (int64_t index = 0; index < s->count; index++) {
        if (!is_live(s, index) && recipe->mask == MASK_KEPT) continue;
        const double score =
            is_live(s, index) || recipe->mask == MASK_UNUSED ? s->rewards[index] : 0;
        group_moments *group = group_of(data, recipe, index);
        add_score(group, score);
        if (data->weights)
            group->weighted = with_member(group->weighted, score, data->weights[index]);
        if (data->length < s->count) add_score(&data->lines[line_of(data, index)], score);
        add_score(&data->batch, score);
    }
    double most = 0;
    data->touchiest = -1;
    for (int64_t index = 0; index < s->count; index++) {
        const group_moments *group = group_of(data, recipe, index);
        const double touch =
            fabs(s->rewards[index] - group->mean) / group->squares / group->largest;
        if (!is_live(s, index) || s->theirs[index] == 0 || !(touch > most)) continue;
        most = touch;
        data->touchiest = index;
    }
}

static double centred(const grouped_scores *data, const group_recipe *recipe, int64_t index) {
    const group_moments *group = group_of(data, recipe, index);
    const double score = data->entries.rewards[index], sum = group->mean * group->count;
    const double others = fmax(group->count - 1, 1);
    switch (recipe->baseline) {
    case LESS_OTHERS_MEAN: return (score - group->mean) * group->count / others;
    case LESS_NOTHING: return score;
    case LESS_BATCH_MEAN: return score - data->batch.mean;
    case LESS_SUM_OVER_OTHERS: return score - sum / others;
    case LESS_OTHERS_OVER_ALL: return score - (sum - score) / group->count;
    case LESS_MEAN_UNLESS_ALONE: return group->count == 1 ? score : score - group->mean;
    case LESS_WEIGHTED_MEAN:
    case LESS_OTHERS_WEIGHTED_MEAN:
        return weighted_advantage(score, data->weights[index], group->weighted, group->count > 1,
                                  (int)(recipe->baseline - LESS_WEIGHTED_MEAN));
    default: return score - group->mean;
    }
}

static double spread_of(const grouped_scores *data, const group_recipe *recipe, int64_t index) {
    const spread_kind kind = recipe->spread;
    const bool of_batch = kind == OVER_BATCH_STD || kind == OVER_BATCH_POPULATION_STD;
    const group_moments *of = of_batch ? &data->batch : group_of(data, recipe, index);
    if (kind >= OVER_LINE_STD) of = &data->lines[line_of(data, index)];
    if (of->count == 1) return 1;
    const bool is_population = kind == OVER_POPULATION_STD || kind == OVER_BATCH_POPULATION_STD ||
                               kind == OVER_LINE_POPULATION_STD;
    const double variance = of->squares / (of->count - !is_population);
    return kind == OVER_VARIANCE ? variance : sqrt(variance);
}

static double divisor(const grouped_scores *data, const group_recipe *recipe, int64_t index) {
    if (recipe->spread == OVER_NOTHING) return 1;
    const double spread = spread_of(data, recipe, index);
    switch (recipe->eps_use) {
    case EPS_UNDER_THE_ROOT: return sqrt(spread * spread + recipe->eps);
    case EPS_AS_FLOOR: return fmax(spread, recipe->eps);
    case EPS_AFTER_DIVIDING: return spread;
    default: return spread + recipe->eps;
    }
}

/* The baseline and the spread are each off by the rounding of the largest score. */
double bsw_group_tolerance(const grouped_scores *data, const group_recipe *recipe, int64_t index) {
    const audit_precision *precision = &data->precision;
    const double by = divisor(data, recipe, index);
    const double size = fabs(centred(data, recipe, index) / by);
    const double largest = recipe->baseline == LESS_BATCH_MEAN
                               ? data->batch.largest
                               : group_of(data, recipe, index)->largest;
    const double error = precision->each_step.relative * largest + precision->each_step.absolute;
    return error / by * (1 + (recipe->spread == OVER_NOTHING ? 0 : size)) +
           precision->stored.relative * size + precision->stored.absolute;
}

static bool holds(const grouped_scores *data, const group_recipe *recipe) {
    const audit_steps *s = &data->entries;
    for (int64_t index = 0; index < s->count; index++) {
        const double by = divisor(data, recipe, index);
        /* Equal scores over no eps give NaN, or their rounding over itself. */
        if (!is_live(s, index) || (by == 0 && recipe->eps_use != EPS_AS_GIVEN)) continue;
        const double added = recipe->eps_use == EPS_AFTER_DIVIDING ? recipe->eps : 0;
        const double y = by == 0 ? 0 : centred(data, recipe, index) / by + added;
        const double tolerance = by == 0 ? 0 : bsw_group_tolerance(data, recipe, index);
        if (isfinite(y) ? !(fabs(s->theirs[index] - y) <= tolerance) : isfinite(s->theirs[index]))
            return false;
    }
    return true;
}

/* People type an eps of one or two digits, and a longer one would fit any error of scale. */
static bool fit_eps(const grouped_scores *data, group_recipe *recipe) {
    const int64_t at = data->touchiest;
    recipe->eps = 0;
    if (at < 0) return holds(data, recipe);
    const double by = centred(data, recipe, at) / data->entries.theirs[at];
    const double spread = spread_of(data, recipe, at);
    const double noise = data->precision.declared.relative * group_of(data, recipe, at)->largest;
    double exact;
    switch (recipe->eps_use) {
    case EPS_UNDER_THE_ROOT: exact = by * by - spread * spread; break;
    case EPS_AS_FLOOR: exact = by; break;
    case EPS_AFTER_DIVIDING:
        exact = data->entries.theirs[at] - centred(data, recipe, at) / spread;
        break;
    default: exact = by - spread;
    }
    if (!(recipe->eps_use == EPS_AFTER_DIVIDING ? exact > 0 : by - spread > noise))
        return holds(data, recipe);
    /* A floor above the whole batch's spread is a divisor of its own. */
    if (recipe->eps_use == EPS_AS_FLOOR && exact * exact * data->batch.count > data->batch.squares)
        return false;
    for (int digits = 1; digits <= 2; digits++) {
        const double scale = pow(10, digits - 1 - floor(log10(exact)));
        recipe->eps = rint(exact * scale) / scale;
        if (holds(data, recipe)) return true;
    }
    return false;
}

bool bsw_follows_recipe(const grouped_scores *data, group_recipe *recipe) {
    if (recipe->eps_use == EPS_AS_GIVEN) return holds(data, recipe);
    if (recipe->spread == OVER_NOTHING) return false;
    return (recipe->eps_use != EPS_FITTED && holds(data, recipe)) || fit_eps(data, recipe);
}
