/* Tries every recipe, and reports those that depart least from the right one. */
#include "audit/groups.h"

#include "api/scores.h"
#include "audit/group_recipes.h"
#include "audit/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LARGEST_GROUP = 256, /* of the sizes that are tried, besides the whole batch */
    MOST_RECIPES = 16
};

typedef struct {
    grouped_scores data;
    group_recipe right, found[MOST_RECIPES];
    int count, departures; /* of the recipes that were found */
    bsw_finding at;        /* where the result is wrong */
} group_audit;

typedef struct {
    int64_t line, id, index;
} member;

static int compare_members(const void *a, const void *b) {
    const member *left = a, *right = b;
    if (left->line != right->line) return (left->line > right->line) - (left->line < right->line);
    return (left->id > right->id) - (left->id < right->id);
}

/* Of the scores in C order. With an axis, each line has groups of its own. */
static int64_t *number_groups(const bsw_call *call, const grouped_scores *data) {
    const bsw_array *groups = &call->args->groups;
    const int64_t count = data->entries.count;
    bsw_walk walk;
    bsw_flat flat;
    bsw_walk_in_c_order(&walk, groups->type == BSW_SCALAR ? call->lead : groups);
    bsw_flatten(&flat, groups, &walk);
    member *members = calloc((size_t)count + 1, sizeof *members);
    int64_t *ids = members ? calloc((size_t)count + 1, sizeof *ids) : NULL;
    for (int64_t index = 0; ids && index < count; index++) {
        const int64_t at = index / data->width % data->length;
        members[index] = (member){line_of(data, index),
                                  groups->type == BSW_SCALAR
                                      ? at / whole_or(groups, 1)
                                      : read_whole(flat.type, flat.data, flat_offset(&flat, at)),
                                  index};
    }
    if (ids) qsort(members, (size_t)count, sizeof *members, compare_members);
    for (int64_t rank = 1; ids && rank < count; rank++) {
        ids[members[rank].index] = ids[members[rank - 1].index] +
                                   (compare_members(&members[rank], &members[rank - 1]) != 0);
    }
    free(members);
    return ids;
}

static double *copy_numbers(const bsw_array *array, const bsw_walk *walk, int64_t count) {
    bsw_flat flat;
    bsw_flatten(&flat, array, walk);
    double *numbers = calloc((size_t)count + 1, sizeof *numbers);
    for (int64_t index = 0; numbers && index < count; index++)
        numbers[index] = read_flat(&flat, index);
    return numbers;
}

/* Free it after a failure too. */
static bool copy_data(grouped_scores *data, const bsw_call *call, const bsw_array *result) {
    audit_steps *s = &data->entries;
    bsw_walk walk;
    bsw_flat flags;
    bsw_walk_in_c_order(&walk, call->lead);
    s->judged_end = s->count = element_count(call->lead);
    s->rewards = copy_numbers(call->lead, &walk, s->count);
    s->theirs = copy_numbers(result, &walk, s->count);
    const bool has_axis = call->args->axis.type, has_weights = call->args->weights.type;
    data->length = has_axis ? call->lead->shape[call->axis] : s->count;
    data->width = 1;
    for (int axis = call->axis + 1; has_axis && axis < call->lead->ndim; axis++)
        data->width *= call->lead->shape[axis];
    data->weights = has_weights ? copy_numbers(&call->args->weights, &walk, s->count) : NULL;
    data->lines = calloc((size_t)line_count(data) + 1, sizeof *data->lines);
    data->ids = number_groups(call, data);
    data->groups = calloc((size_t)s->count + 1, sizeof *data->groups);
    uint8_t *mask = calloc((size_t)s->count + 1, 1);
    s->mask = mask;
    bsw_flatten(&flags, &call->args->mask, &walk);
    for (int64_t index = 0; mask && index < s->count; index++)
        mask[index] = !call->args->mask.type || read_flat(&flags, index) != 0;
    return s->rewards && s->theirs && data->ids && data->groups && data->lines && mask &&
           (data->weights || !has_weights);
}

static bool has_masked(const audit_steps *s) { return memchr(s->mask, 0, (size_t)s->count); }

static void try_recipes(group_audit *what, group_recipe recipe) {
    const group_recipe *right = &what->right;
    bsw_form_groups(&what->data, &recipe);
    for (int choice = 0; choice < BASELINES * SPREADS * EPS_USES; choice++) {
        recipe.baseline = choice % BASELINES;
        recipe.spread = choice / BASELINES % SPREADS;
        recipe.eps_use = choice / BASELINES / SPREADS;
        recipe.eps = right->eps;
        if (recipe.baseline >= LESS_WEIGHTED_MEAN && !what->data.weights) continue;
        if (recipe.spread >= OVER_LINE_STD && line_count(&what->data) < 2) continue;
        const bool is_of_batch =
            recipe.spread == OVER_BATCH_STD || recipe.spread == OVER_BATCH_POPULATION_STD;
        if (recipe.baseline == LESS_BATCH_MEAN && is_of_batch) continue; /* that is one group */
        const int departures = (recipe.groups != GROUPS_AS_GIVEN) + (recipe.mask != MASK_KEPT) +
                               (recipe.baseline != right->baseline) +
                               (recipe.spread != right->spread) + (recipe.eps_use != EPS_AS_GIVEN);
        if (!departures || departures > what->departures ||
            !bsw_follows_recipe(&what->data, &recipe))
            continue;
        if (departures < what->departures) what->count = 0;
        what->departures = departures;
        if (what->count < MOST_RECIPES) what->found[what->count++] = recipe;
    }
}

static void search(group_audit *what) {
    const int64_t count = what->data.entries.count;
    group_recipe recipe = what->right;
    what->departures = 3; /* more would explain anything */
    for (int use = 0; use < (has_masked(&what->data.entries) ? MASK_USES : 1); use++) {
        recipe.mask = use;
        recipe.groups = GROUPS_AS_GIVEN;
        try_recipes(what, recipe);
        for (recipe.size = 2; recipe.size <= count; recipe.size++) {
            if (count % recipe.size || (recipe.size > LARGEST_GROUP && recipe.size < count))
                continue;
            recipe.groups = GROUPS_IN_RUNS;
            try_recipes(what, recipe);
            recipe.groups = GROUPS_INTERLEAVED;
            if (recipe.size < count) try_recipes(what, recipe);
        }
    }
}

static entry *add_finding(whole_verdict *v, const bsw_finding *at, const char *kind,
                          const char *fix) {
    entry *made = bsw_claim(v, kind);
    if (!made) return NULL;
    made->finding.fix = fix;
    made->finding.first_step = made->finding.first_index = at->first_index;
    made->finding.got = at->got;
    made->finding.right = at->right;
    made->finding.share = at->share;
    return made;
}

#define SAY(made, ...) bsw_add_text((made)->cause, sizeof(made)->cause, __VA_ARGS__)

static void add_recipe(const group_audit *what, const group_recipe *used, whole_verdict *v) {
    static const char *const baselines[BASELINES] = {
        [LESS_MEAN] = "the group's mean",
        [LESS_OTHERS_MEAN] = "the mean of the group's other scores",
        [LESS_NOTHING] = "0",
        [LESS_BATCH_MEAN] = "the mean of the whole batch",
        [LESS_SUM_OVER_OTHERS] = "the sum of all n scores over n - 1",
        [LESS_OTHERS_OVER_ALL] = "the sum of the other scores over n",
        [LESS_MEAN_UNLESS_ALONE] = "0 for a group of one",
        [LESS_WEIGHTED_MEAN] = "the group's weighted mean",
        [LESS_OTHERS_WEIGHTED_MEAN] = "the weighted mean of the group's other scores"};
    static const char *const spreads[SPREADS] = {
        [OVER_STD] = "the group's sample standard deviation (ddof = 1)",
        [OVER_BATCH_STD] = "the whole batch's sample standard deviation",
        [OVER_NOTHING] = "1",
        [OVER_POPULATION_STD] = "the group's population standard deviation (ddof = 0)",
        [OVER_BATCH_POPULATION_STD] = "the whole batch's population standard deviation",
        [OVER_VARIANCE] = "the group's variance",
        [OVER_LINE_STD] = "the sample standard deviation of the line along the axis",
        [OVER_LINE_POPULATION_STD] =
            "the population standard deviation of the line along the axis"};
    const group_recipe *right = &what->right;
    const bsw_finding *at = &what->at;
    const int64_t count = what->data.entries.count;
    entry *made;
    if (used->groups != GROUPS_AS_GIVEN &&
        (made = add_finding(v, at, "wrong_groups",
                            "Compare each score with those of its own group."))) {
        if (used->size == count) {
            SAY(made, "The whole batch was taken as one group.");
        } else if (used->groups == GROUPS_IN_RUNS) {
            SAY(made, "Each run of %" PRId64 " scores was taken as a group.", used->size);
        } else {
            SAY(made, "Scores that lie %" PRId64 " apart were taken as a group.",
                count / used->size);
        }
    }
    if (used->mask != MASK_KEPT &&
        (made =
             add_finding(v, at, "mask_ignored", "Leave them out of the baseline and the spread.")))
        SAY(made, "Masked scores were counted%s.", used->mask == MASK_UNUSED ? "" : " as 0");
    if (used->baseline != right->baseline &&
        (made = add_finding(v, at, "wrong_baseline", "Subtract the latter.")))
        SAY(made, "The baseline was %s, not %s.", baselines[used->baseline],
            baselines[right->baseline]);
    if (used->spread != right->spread &&
        (made = add_finding(v, at, "wrong_spread", "Divide by the latter.")))
        SAY(made, "The spread was %s, not %s.", spreads[used->spread], spreads[right->spread]);
    if (used->eps_use != EPS_AS_GIVEN &&
        (made = add_finding(v, at, "wrong_eps",
                            "Divide by the spread plus eps, so that equal scores give 0."))) {
        made->finding.used = used->eps;
        if (used->eps_use == EPS_FITTED) {
            SAY(made, "The result was computed with eps = %g, not %g.", used->eps, right->eps);
        } else if (used->eps_use == EPS_AS_FLOOR) {
            SAY(made, "The divisor was the larger of the spread and an eps of %g.", used->eps);
        } else if (used->eps_use == EPS_AFTER_DIVIDING) {
            SAY(made, "An eps of %g was added after the division.", used->eps);
        } else {
            SAY(made, "An eps of %g was added to the variance, under the square root.", used->eps);
        }
    }
}

/* Counts a wrong entry, and keeps the first. */
static void count_entry(bsw_finding *at, int64_t index, double got, double right, int64_t among) {
    if (at->share == 0) *at = (bsw_finding){.first_index = index, .got = got, .right = right};
    at->share += 1 / (double)among;
}

static bool is_right_in_16_bits(group_audit *what) {
    audit_precision *precision = &what->data.precision;
    const bsw_type type = precision->fits[BSW_FLOAT16] ? BSW_FLOAT16 : BSW_BFLOAT16;
    precision->each_step = precision->stored = bsw_rounding_of(type);
    precision->each_step.relative *= ROUNDINGS_IN_A_STEP / 4.0;
    bsw_form_groups(&what->data, &what->right);
    return precision->fits[type] && bsw_follows_recipe(&what->data, &what->right);
}

static void judge(group_audit *what, const bsw_array *right, whole_verdict *v) {
    const audit_steps *s = &what->data.entries;
    bsw_finding masked = {0};
    entry *made;
    for (int64_t index = 0; index < s->count; index++)
        v->verdict.steps += s->mask[index];
    if (!has_masked(s)) v->untested[v->verdict.untested_count++] = "mask";
    bsw_form_groups(&what->data, &what->right);
    for (int64_t index = 0; index < s->count; index++) {
        const double got = s->theirs[index], y = read_element(right->type, right->data, index);
        if (!s->mask[index]) {
            if (got != 0) count_entry(&masked, index, got, 0, s->count);
        } else if (isfinite(y) != isfinite(got) ||
                   fabs(got - y) > bsw_group_tolerance(&what->data, &what->right, index)) {
            count_entry(&what->at, index, got, y, v->verdict.steps);
        }
    }
    if (what->at.share == 0) {
        made = masked.share == 0 ? NULL
                                 : add_finding(v, &masked, "result_on_masked_step",
                                               "Mask it wherever it is used, as in the loss.");
        if (made) SAY(made, "A masked score has a result that is not 0.");
        if (made) made->finding.is_note = true;
        return;
    }
    search(what);
    for (int index = 0; index < what->count; index++)
        add_recipe(what, &what->found[index], v);
    for (made = v->entries; made < v->entries + v->entry_count; made++)
        made->has_rivals = made->explanations < what->count;
    if (what->count) return;
    if (is_right_in_16_bits(what)) {
        made = add_finding(v, &what->at, "low_precision",
                           "Standardise the scores in float32 at least.");
        SAY(made, "The scores or the results were rounded to a narrower type.");
    } else {
        made = add_finding(
            v, &what->at, "unexplained",
            "Check that the audit was given the very scores and groups that your code used.");
        SAY(made, "The result is wrong, and no known mistake reproduces it.");
    }
}

static group_recipe right_recipe(const grouped_scores *data, bsw_scaling scaling) {
    const bool of_sample = scaling.ddof > 0;
    spread_kind spread = of_sample ? OVER_STD : OVER_POPULATION_STD;
    if (scaling.scale == BSW_SCALE_NONE) spread = OVER_NOTHING;
    if (scaling.scale == BSW_SCALE_BATCH && line_count(data) > 1) {
        spread = of_sample ? OVER_LINE_STD : OVER_LINE_POPULATION_STD;
    } else if (scaling.scale == BSW_SCALE_BATCH) {
        spread = of_sample ? OVER_BATCH_STD : OVER_BATCH_POPULATION_STD;
    }
    const int baseline = (data->weights ? LESS_WEIGHTED_MEAN : LESS_MEAN) + scaling.baseline;
    return (group_recipe){
        .baseline = (baseline_kind)baseline, .spread = spread, .eps = scaling.eps};
}

bsw_status bsw_audit_groups(const bsw_array *result, const bsw_args *args, uint32_t options,
                            bsw_verdict **verdict, const bsw_context *context) {
    bsw_call call;
    bsw_scaling scaling;
    BSW_TRY(bsw_open_groups(&call, &scaling, args, context));
    if (scaling.ddof > 1)
        return BSW_FAIL(&call.context, BSW_BAD_VALUE, "ddof is %s, expected 0 or 1 in an audit",
                        bsw_number_phrase(scaling.ddof).text);
    if (result->type != BSW_SCALAR) BSW_TRY(bsw_check_view(result, "result", &call.context));
    if (is_single(result) || !same_shape(result, call.lead))
        return BSW_FAIL(&call.context, BSW_BAD_VALUE,
                        "result has shape %s, expected %s like scores", shape_phrase(result).text,
                        shape_phrase(call.lead).text);
    double *numbers = calloc((size_t)element_count(call.lead) + 1, sizeof *numbers);
    const bsw_array right = {
        numbers, bsw_result_type(call.args), call.lead->ndim, call.lead->shape, NULL, 0};
    const bsw_status status = numbers ? bsw_group_advantages(call.args, &right, context) : BSW_OK;
    group_audit what = {0};
    whole_verdict *v = numbers && status == BSW_OK ? bsw_new_verdict() : NULL;
    if (v) v->failed = !copy_data(&what.data, &call, result);
    if (v && !v->failed) {
        what.right = right_recipe(&what.data, scaling);
        what.data.precision = bsw_find_precision(&what.data.entries, call.args, result->type,
                                                 options & BSW_AUDIT_FROM_TEXT);
        judge(&what, &right, v);
    }
    bsw_verdict *made = v ? bsw_finish_verdict(v, call.lead, "score") : NULL;
    bsw_free_audit_steps(&what.data.entries);
    free((void *)what.data.ids);
    free((void *)what.data.weights);
    free(what.data.groups);
    free(what.data.lines);
    free(numbers);
    if (status != BSW_OK) return status;
    if (!made) return BSW_FAIL(&call.context, BSW_NO_MEMORY, "out of memory");
    *verdict = made;
    return BSW_OK;
}
