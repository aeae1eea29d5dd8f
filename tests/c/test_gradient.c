/* bsw_gradient against differences of the estimators, which are affine in any one element. */
#include "check.h"
#include "random.h"

#include <backsweep/backsweep.h>
#include <math.h>
#include <stdlib.h>

enum { INPUTS = BSW_INPUT_LAM + 1, UPSTREAM = INPUTS, UPSTREAM_2, RESULT, SECOND, ARRAYS };

typedef struct {
    bsw_estimator estimator;
    int64_t shape[2], per_sequence[2];
    bsw_array array[ARRAYS], flags[3];
    bsw_args args;
} trial;

static int64_t count_of(const bsw_array *array) { return array->shape[0] * array->shape[1]; }

static double get(const bsw_array *array, int64_t index) {
    return array->type == BSW_FLOAT32 ? ((const float *)array->data)[index]
                                      : ((const double *)array->data)[index];
}

static void set(const bsw_array *array, int64_t index, double number) {
    if (array->type == BSW_FLOAT32) {
        ((float *)array->data)[index] = (float)number;
    } else {
        ((double *)array->data)[index] = number;
    }
}

/* At its exact size, so that a sanitizer sees any overrun. */
static bsw_array random_array(bsw_type type, const int64_t *shape, double chance) {
    bsw_array array = {.type = type, .ndim = 2, .shape = shape};
    array.data = allocate((size_t)count_of(&array), type == BSW_BOOL      ? 1
                                                    : type == BSW_FLOAT32 ? 4
                                                                          : 8);
    for (int64_t index = 0; index < count_of(&array); index++) {
        if (type == BSW_BOOL) {
            ((uint8_t *)array.data)[index] = random_chance(chance);
        } else {
            set(&array, index, random_unit());
        }
    }
    return array;
}

static bsw_array *argument(bsw_args *args, bsw_input input) {
    bsw_array *const members[] = {
        &args->rewards,   &args->values, &args->next_values, &args->truncated_values,
        &args->bootstrap, &args->gamma,  &args->lam};
    return members[input];
}

static void draw(trial *t) {
    const int axis = (int)random_between(0, 1);
    const bsw_type type = RANDOM_OF(bsw_type, BSW_FLOAT32, BSW_FLOAT64);
    t->estimator =
        RANDOM_OF(bsw_estimator, BSW_RETURNS, BSW_GAE, BSW_LAMBDA_RETURNS, BSW_TD_TARGETS);
    t->shape[!axis] = t->per_sequence[!axis] = RANDOM_OF(int64_t, 1, 2, 3, 8, 9, 17, 40, 1030);
    t->shape[axis] = random_between(1, t->shape[!axis] > 1000 ? 3 : t->shape[!axis] > 9 ? 20 : 400);
    t->per_sequence[axis] = 1;
    t->args = *BSW_ARGS(.axis = BSW_NUMBER(axis));
    for (int index = 0; index < ARRAYS; index++) {
        t->array[index] =
            random_array(type, index == BSW_INPUT_BOOTSTRAP ? t->per_sequence : t->shape, 0);
        if (index < INPUTS) *argument(&t->args, (bsw_input)index) = t->array[index];
    }
    bsw_array *const flags[] = {&t->args.terminated, &t->args.truncated, &t->args.mask};
    for (int index = 0; index < 3; index++) {
        t->flags[index] = random_array(BSW_BOOL, t->shape, index == 2 ? 0.9 : 0.05);
        if (random_chance(0.6)) *flags[index] = t->flags[index];
    }
    *argument(&t->args, RANDOM_OF(bsw_input, BSW_INPUT_NEXT_VALUES, BSW_INPUT_BOOTSTRAP)) =
        (bsw_array){0};
    if (random_chance(0.5)) t->args.gamma = t->args.lam = BSW_NUMBER(0.9);
    if (t->estimator == BSW_RETURNS) t->args.values = (bsw_array){0};
    if (t->estimator == BSW_RETURNS || t->estimator == BSW_TD_TARGETS) t->args.lam = (bsw_array){0};
}

static double loss(const trial *t) {
    const bsw_array *first = &t->array[RESULT], *second = &t->array[SECOND];
    const bsw_status status = t->estimator == BSW_GAE       ? bsw_gae(&t->args, first, second, NULL)
                              : t->estimator == BSW_RETURNS ? bsw_returns(&t->args, first, NULL)
                              : t->estimator == BSW_TD_TARGETS
                                  ? bsw_td_targets(&t->args, first, NULL)
                                  : bsw_lambda_returns(&t->args, first, NULL);
    CHECK(status == BSW_OK, "estimator %d failed", t->estimator);
    double sum = 0;
    for (int64_t index = 0; index < count_of(first); index++) {
        sum += get(first, index) * get(&t->array[UPSTREAM], index);
        if (t->estimator == BSW_GAE) sum += get(second, index) * get(&t->array[UPSTREAM_2], index);
    }
    return sum;
}

static void check_input(trial *t, bsw_input wrt) {
    const bsw_array *input = &t->array[wrt];
    bsw_args args = t->args;
    args.rewards = (bsw_array){0};
    args.wrt = BSW_NUMBER(wrt);
    args.upstream = t->array[UPSTREAM];
    args.result = t->array[RESULT];
    if (t->estimator == BSW_GAE) args.upstream_returns = t->array[UPSTREAM_2];
    const bsw_array gradient = random_array((bsw_type)input->type, input->shape, 0);
    loss(t);
    CHECK(bsw_gradient(t->estimator, &args, &gradient, NULL) == BSW_OK, "input %d failed", wrt);
    const int64_t places[] = {random_between(0, count_of(input) - 1), count_of(input) - 1};
    for (size_t at = 0; at < COUNT(places); at++) {
        const double kept = get(input, places[at]);
        set(input, places[at], 1);
        double slope = loss(t);
        set(input, places[at], 0);
        slope -= loss(t);
        set(input, places[at], kept);
        const double got = get(&gradient, places[at]);
        CHECK(fabs(got - slope) <= (input->type == BSW_FLOAT32 ? 1e-4 : 1e-9) * (1 + fabs(slope)),
              "estimator %d, input %d: %.12g, not %.12g", t->estimator, wrt, got, slope);
    }
    free((void *)gradient.data);
}

int main(void) {
    start_test();
    for (int round = 0; round < 200; round++) {
        trial t;
        draw(&t);
        for (int input = 0; input < INPUTS; input++) {
            if (argument(&t.args, (bsw_input)input)->data) check_input(&t, (bsw_input)input);
        }
        for (int index = 0; index < ARRAYS; index++)
            free((void *)t.array[index].data);
        for (int index = 0; index < 3; index++)
            free((void *)t.flags[index].data);
    }
    CHECK(bsw_gradient(BSW_NSTEP_RETURNS, NULL, NULL, NULL) == BSW_BAD_VALUE, "n-step has none");
    return 0;
}
