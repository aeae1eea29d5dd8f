#include "core/array.h"

bsw_status bsw_check_view(const bsw_array *array, const char *name, const bsw_context *context) {
    if (!is_array(array->type)) {
        return BSW_FAIL(context, BSW_BAD_TYPE, "%s has type %d, expected a bsw_type", name,
                        (int)array->type);
    }
    if (array->ndim < 0 || array->ndim > BSW_MAX_AXES) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has %d axes, expected 0 to %d", name,
                        (int)array->ndim, BSW_MAX_AXES);
    }
    if (array->ndim && !array->shape) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has axes, but its shape is NULL", name);
    }
    double size = 1; /* counts empty axes as 1, so that no partial product overflows later */
    bool empty = false;
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t length = array->shape[axis];
        empty |= length == 0;
        size *= (double)larger(length, 1);
        if (length < 0 || size > 0x1p59) {
            return BSW_FAIL(context, BSW_BAD_VALUE, "%s has the impossible shape %s", name,
                            shape_phrase(array).text);
        }
    }
    if (empty || context->scratch_needed) return BSW_OK;
    if (!array->data) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s has shape %s, but its data is NULL", name,
                        shape_phrase(array).text);
    }
    if ((uintptr_t)array->data & (uintptr_t)(type_size(array->type) - 1)) {
        return BSW_FAIL(context, BSW_BAD_VALUE, "%s is not aligned for %s", name,
                        type_name(array->type));
    }
    return BSW_OK;
}

/* The sums of `step` taken 0 to `most` times, over all terms; largest step first. */
typedef struct {
    struct {
        int64_t step, most;
    } term[2 * BSW_MAX_AXES];
    int count;
    int64_t reach; /* the largest sum */
} lattice;

static void add_axes(lattice *sums, const bsw_array *array) {
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] == 1) continue;
        const int64_t step = magnitude(stride_of(array, axis)) * type_size(array->type);
        int at = sums->count++;
        for (; at > 0 && sums->term[at - 1].step < step; at--)
            sums->term[at] = sums->term[at - 1];
        sums->term[at].step = step;
        sums->term[at].most = array->shape[axis] - 1;
        sums->reach += step * sums->term[at].most;
    }
}

/* Whether the terms from `first` on, which reach as far as `reach`, can sum into [low, high]. */
/* NOLINTNEXTLINE(misc-no-recursion): one level an axis */
static bool can_sum_into(const lattice *sums, int first, int64_t reach, int64_t low, int64_t high,
                         int *budget) {
    if (high < 0 || low > reach) return false;
    if (low <= 0 || high >= reach || --*budget < 0) return true;
    const int64_t step = sums->term[first].step;
    int64_t most = 0;
    for (; first < sums->count && sums->term[first].step == step; first++)
        most += sums->term[first].most;
    reach -= step * most;
    const int64_t last = smaller(most, high / step);
    for (int64_t times = divide_up(larger(low - reach, 0), step); times <= last; times++) {
        if (can_sum_into(sums, first, reach, low - times * step, high - times * step, budget)) {
            return true;
        }
    }
    return false;
}

bool bsw_overlap(const bsw_array *a, const bsw_array *b) {
    const bsw_extent in_a = extent_of(a);
    const bsw_extent in_b = extent_of(b);
    if (!extents_meet(in_a, in_b)) return false;
    /* Walk up through a and down through b: they meet if the steps can close the gap. */
    lattice sums = {.count = 0};
    add_axes(&sums, a);
    add_axes(&sums, b);
    const int64_t gap = in_b.end - type_size(b->type) - in_a.start;
    int budget = 1 << 20;
    return can_sum_into(&sums, 0, sums.reach, gap - type_size(a->type) + 1,
                        gap + type_size(b->type) - 1, &budget);
}

bool bsw_overlaps_itself(const bsw_array *array) {
    if (!array->strides || element_count(array) == 0) return false;
    lattice sums;
    sums.count = 0;
    sums.reach = 0;
    add_axes(&sums, array);
    int64_t inner_reach = sums.reach;
    for (int at = 0; at < sums.count; at++) {
        inner_reach -= sums.term[at].step * sums.term[at].most;
        if (sums.term[at].step <= inner_reach) return true;
    }
    return false;
}
