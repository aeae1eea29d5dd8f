#include "reduction_reference.h"

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t count_elements(const bsw_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->ndim; axis++)
        count *= array->shape[axis];
    return count;
}

static int64_t bytes_of(bsw_type type) {
    const int64_t one = 1, two = 2;
    return column_of(&(bsw_array){.type = type, .ndim = 1, .shape = &two, .strides = &one}).stride;
}

line element_of(const bsw_array *array, const bsw_array *like, int64_t index) {
    line found = {array->type, (unsigned char *)array->data, 0, 1, array->number};
    int64_t offset = 0, packed_stride = 1;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        if (array->shape[axis] > 1)
            offset +=
                index % like->shape[axis] * (array->strides ? array->strides[axis] : packed_stride);
        index /= like->shape[axis];
        packed_stride *= array->shape[axis];
    }
    if (offset) found.data += offset * bytes_of(array->type);
    return found;
}

static double at(const bsw_array *array, const bsw_array *like, int64_t index) {
    return line_get(element_of(array, like, index), 0);
}

static bool is_on(const bsw_array *flags, const bsw_array *like, int64_t index) {
    return !flags->type || at(flags, like, index) != 0;
}

/* False if no action is legal. */
static bool value_state(const bsw_args *args, int64_t state, expectation *after) {
    const bsw_array *q = &args->next_q;
    const int64_t actions = q->shape[q->ndim - 1];
    bool any = false;
    double best = 0;
    for (int64_t i = state * actions; i < (state + 1) * actions; i++) {
        if (!is_on(&args->legal, q, i)) continue;
        const double value = at(q, q, i);
        const double rank = args->select_q.type ? at(&args->select_q, q, i) : value;
        if (args->policy.type) {
            const double weight = at(&args->policy, q, i);
            if (weight != 0) after->value += weight * value, after->size += fabs(weight * value);
        } else if (isnan(rank)) {
            *after = (expectation){NAN, 0};
            return true;
        } else if (!any || rank > best) {
            best = rank;
            *after = (expectation){value, fabs(value)};
        }
        any = true;
    }
    return any;
}

void expect_q_targets(const bsw_args *args, expectation *expected) {
    const bsw_array *rewards = &args->rewards;
    for (int64_t state = 0; state < count_elements(rewards); state++) {
        const double reward = at(rewards, rewards, state), gamma = at(&args->gamma, rewards, state);
        expectation after = {0, 0};
        expected[state] = (expectation){reward, fabs(reward)};
        if (at(&args->terminated, rewards, state) != 0 || !value_state(args, state, &after))
            continue;
        expected[state].value += gamma * after.value;
        expected[state].size += gamma * after.size;
    }
}

void expect_add_scores(const bsw_args *args, expectation *expected) {
    const bsw_array *rewards = &args->rewards;
    if (count_elements(rewards) == 0) return;
    const int axis = ((int)args->axis.number + rewards->ndim) % rewards->ndim;
    int64_t inner = 1;
    for (int later = axis + 1; later < rewards->ndim; later++)
        inner *= rewards->shape[later];
    for (int64_t sequence = 0; sequence < count_sequences(args); sequence++) {
        const line steps = line_of(args, rewards, sequence);
        const int64_t first = args->offsets.type
                                  ? sequence_start(args, sequence)
                                  : sequence / inner * inner * steps.length + sequence % inner;
        expectation *last = NULL;
        for (int64_t t = 0; t < steps.length; t++) {
            if (!is_on(&args->mask, rewards, first + t * inner)) continue;
            last = &expected[first + t * inner];
            last->value = line_get(steps, t);
            last->size = fabs(last->value);
        }
        if (!last) continue;
        const double score = line_get(per_sequence(args, &args->scores, sequence), 0);
        last->value += score;
        last->size += fabs(score);
    }
}

typedef struct member {
    uint64_t id;
    int64_t index;
    double score, weight;
} member;

static int by_id(const void *a, const void *b) {
    const member *first = a, *second = b;
    return (first->id > second->id) - (first->id < second->id);
}

static uint64_t id_of(const bsw_array *groups, int64_t index) {
    if (!groups->type) return 0;
    if (groups->type == BSW_SCALAR) return (uint64_t)(index / (int64_t)groups->number);
    uint64_t bits = 0;
    memcpy(&bits, element_of(groups, groups, index).data, (size_t)bytes_of(groups->type));
    return bits;
}

/* Measured from the first score, or a mean of 1e8 would leave too few digits to judge by. */
typedef struct summary {
    long double sum, squares;
    bool all_equal;
} summary;

static summary summarize(const member *members, int64_t count) {
    summary total = {.all_equal = true};
    for (int64_t i = 0; i < count; i++) {
        total.sum += (long double)members[i].score - members[0].score;
        total.all_equal &= members[i].score - members[0].score == 0;
    }
    for (int64_t i = 0; i < count; i++) {
        const long double gap =
            (long double)members[i].score - members[0].score - total.sum / count;
        total.squares += gap * gap;
    }
    return total;
}

/* The weight of some members, and the weighted sums of their distances from a score. */
typedef struct baseline {
    long double weight, sum, distance;
} baseline;

static baseline baseline_of(const member *group, int64_t size, int64_t left_out, double from) {
    baseline total = {0};
    for (int64_t i = 0; i < size; i++) {
        if (i == left_out || group[i].weight == 0) continue;
        const long double gap = (long double)group[i].score - from;
        total.weight += group[i].weight;
        total.sum += group[i].weight * gap;
        total.distance += group[i].weight * fabsl(gap);
    }
    return total;
}

static void expect_group(const bsw_args *args, const member *group, int64_t size,
                         long double divisor, expectation *expected) {
    const bool leaves_out = args->baseline.number == BSW_BASELINE_LEAVE_ONE_OUT;
    int64_t heaviest = 0;
    for (int64_t i = 0; i < size; i++)
        heaviest = group[i].weight > group[heaviest].weight ? i : heaviest;
    const double from = group[heaviest].score;
    const baseline all = baseline_of(group, size, -1, from);
    /* The promise counts all of a weighted mean's size. Only a sliver of that is needed. */
    const double sliver = args->scores.type == BSW_FLOAT64 ? 0x1p-60 : 0x1p-26;
    const double least = args->weights.type && !leaves_out ? sliver * (double)size * fabs(from) : 0;
    for (int64_t i = 0; i < size; i++) {
        const long double own = (long double)group[i].score - from;
        baseline used = all;
        if (leaves_out && i == heaviest) {
            used = baseline_of(group, size, i, from);
        } else if (leaves_out && group[i].weight != 0) {
            used.weight -= group[i].weight;
            used.sum -= group[i].weight * own;
        }
        if (used.weight == 0) continue;
        expected[group[i].index] =
            (expectation){(double)((own - used.sum / used.weight) / divisor),
                          (double)((fabsl(own) + used.distance / used.weight + least) / divisor)};
    }
}

static void expect_batch(const bsw_args *args, member *members, int64_t count, double eps,
                         expectation *expected) {
    const double ddof = args->ddof.type ? args->ddof.number : 1;
    qsort(members, (size_t)count, sizeof *members, by_id);
    const long double batch_std = sqrtl(summarize(members, count).squares / fmax(count - ddof, 0));
    for (int64_t first = 0, size; first < count; first += size) {
        const member *group = members + first;
        for (size = 1; first + size < count && group[size].id == group[0].id;)
            size++;
        const summary total = summarize(group, size);
        if (size == 1 || total.all_equal) continue;
        long double divisor = eps + sqrtl(total.squares / fmax(size - ddof, 0));
        if (args->scale.number == BSW_SCALE_BATCH) divisor = eps + batch_std;
        if (args->scale.number == BSW_SCALE_NONE) divisor = 1;
        expect_group(args, group, size, divisor, expected);
    }
}

static void expect_standardized(const bsw_args *args, const bsw_array *scores, double eps,
                                expectation *expected) {
    const int64_t total = count_elements(scores);
    const int axis = ((int)args->axis.number + scores->ndim) % scores->ndim;
    const int64_t length = args->axis.type ? scores->shape[axis] : total;
    int64_t inner = 1;
    for (int later = axis + 1; args->axis.type && later < scores->ndim; later++)
        inner *= scores->shape[later];
    member *members = allocate((size_t)length, sizeof *members);
    for (int64_t batch = 0; total && batch < total / length; batch++) {
        int64_t count = 0;
        for (int64_t place = 0; place < length; place++) {
            const int64_t i = (batch / inner * length + place) * inner + batch % inner;
            if (!is_on(&args->mask, scores, i)) continue;
            members[count++] = (member){id_of(&args->groups, place), i, at(scores, scores, i),
                                        args->weights.type ? at(&args->weights, scores, i) : 1};
        }
        expect_batch(args, members, count, args->eps.type ? args->eps.number : eps, expected);
    }
    free(members);
}

void expect_group_advantages(const bsw_args *args, expectation *expected) {
    expect_standardized(args, &args->scores, 1e-6, expected);
}

void expect_whiten(const bsw_args *args, expectation *expected) {
    expect_standardized(args, &args->x, 1e-8, expected);
}
