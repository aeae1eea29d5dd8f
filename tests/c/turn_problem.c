#include "turn_problem.h"

#include "check.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>

/* Where a step lies among the sequences and their turns. */
typedef struct place {
    int64_t sequence; /* in C order */
    int64_t turn;     /* -1 if the step is masked */
    bool is_end;
} place;

static const bsw_array *steps_of(const bsw_args *args) {
    return args->x.type ? &args->x : &args->mask;
}

static int time_axis(const bsw_args *args) {
    return ((int)args->axis.number + steps_of(args)->ndim) % steps_of(args)->ndim;
}

static int64_t elements_after_time(const bsw_args *args) {
    int64_t inner = 1;
    for (int axis = time_axis(args) + 1; axis < steps_of(args)->ndim; axis++)
        inner *= steps_of(args)->shape[axis];
    return inner;
}

static bool is_step(const bsw_args *args, int64_t index) {
    return !args->mask.type || line_get(element_of(&args->mask, steps_of(args), index), 0) != 0;
}

/* A place for each step, in C order. The caller frees them. */
static place *find_places(const bsw_args *args) {
    const int64_t count = count_elements(steps_of(args)), inner = elements_after_time(args);
    const int64_t steps = steps_of(args)->shape[time_axis(args)];
    const line offsets = args->offsets.type ? column_of(&args->offsets) : (line){0};
    const int64_t sequences = offsets.type ? offsets.length - 1 : count ? count / steps : 0;
    place *places = allocate((size_t)count, sizeof *places);
    for (int64_t sequence = 0; sequence < sequences; sequence++) {
        int64_t index = sequence / inner * steps * inner + sequence % inner;
        int64_t left = steps, turns = 0;
        if (offsets.type) {
            index = (int64_t)line_get(offsets, sequence);
            left = (int64_t)line_get(offsets, sequence + 1) - index;
        }
        for (; left > 0; left--, index += inner) {
            const bool is_on = is_step(args, index);
            const bool is_end = is_on && (left == 1 || !is_step(args, index + inner));
            places[index] = (place){sequence, is_on ? turns : -1, is_end};
            turns += is_end;
        }
    }
    return places;
}

static int64_t most_turns(const bsw_args *args) {
    place *places = find_places(args);
    int64_t most = 0;
    for (int64_t i = 0; i < count_elements(steps_of(args)); i++)
        if (places[i].turn >= most) most = places[i].turn + 1;
    free(places);
    return most;
}

/* The index, in C order, of a step's total or value. */
static int64_t part_of(const bsw_args *args, place at, int64_t turns) {
    if (args->per.number == BSW_PER_SEQUENCE) return at.sequence;
    const int64_t inner = elements_after_time(args);
    return (at.sequence / inner * turns + at.turn) * inner + at.sequence % inner;
}

static void expect_turn_ends(const bsw_args *args, expectation *expected) {
    place *places = find_places(args);
    for (int64_t i = 0; i < count_elements(&args->mask); i++)
        expected[i].value = places[i].is_end;
    free(places);
}

static void expect_totals(const bsw_args *args, expectation *expected) {
    place *places = find_places(args);
    const int64_t turns = args->turns.type ? (int64_t)args->turns.number : most_turns(args);
    for (int64_t i = 0; i < count_elements(&args->x); i++) {
        if (places[i].turn < 0) continue;
        const double x = line_get(element_of(&args->x, &args->x, i), 0);
        expectation *total = &expected[part_of(args, places[i], turns)];
        *total = (expectation){total->value + x, total->size + fabs(x)};
    }
    free(places);
}

static void expect_spread(const bsw_args *args, expectation *expected) {
    place *places = find_places(args);
    const bsw_array *values = &args->values;
    const int64_t turns = args->per.number == BSW_PER_TURN
                              ? values->shape[args->offsets.type ? 1 : time_axis(args)]
                              : 1;
    for (int64_t i = 0; i < count_elements(&args->mask); i++) {
        if (places[i].turn < 0) continue;
        expected[i].value =
            line_get(element_of(values, values, part_of(args, places[i], turns)), 0);
    }
    free(places);
}

static void draw_steps(problem *made, int64_t rows, int64_t width) {
    if (random_chance(0.3)) {
        draw_offsets(made, rows, width);
        return;
    }
    int64_t others[MAX_AXES] = {0};
    made->ndim = rows == 1 && random_chance(0.5) ? 1 : draw_rows(others, rows) + 1;
    made->axis = (int)random_between(0, made->ndim - 1);
    for (int axis = 0; axis < made->ndim; axis++)
        made->shape[axis] = axis == made->axis ? width : others[axis - (axis > made->axis)];
    made->args.axis = BSW_NUMBER(made->axis - (random_chance(0.5) ? made->ndim : 0));
}

static bsw_array add_mask(problem *made) {
    return add_flags(made, &(bsw_array){.ndim = made->ndim, .shape = made->shape});
}

/* A mask that leads has the call's own shape. */
static void draw_turn_ends(problem *made, int64_t rows, int64_t width) {
    draw_steps(made, rows, width);
    made->args.mask = add_mask(made);
    owned_array *mask = &made->inputs[made->input_count - 1];
    for (int axis = 0; axis < made->ndim; axis++) {
        if (mask->shape[axis] == made->shape[axis]) continue;
        mask->shape[axis] = made->shape[axis];
        mask->strides[axis] = 0;
        made->args.mask.strides = mask->strides;
    }
}

/* Returns the axes of totals. `turns` is negative for totals per sequence. */
static int shape_parts(const problem *made, int64_t turns, int64_t *shape) {
    int ndim = 0;
    if (made->args.offsets.type) shape[ndim++] = made->args.offsets.shape[0] - 1;
    for (int axis = 0; axis < made->ndim; axis++) {
        if (axis != made->axis) shape[ndim++] = made->shape[axis];
        if (axis == made->axis && turns >= 0) shape[ndim++] = turns;
    }
    return ndim;
}

static int64_t draw_turns(problem *made) {
    made->args.per = BSW_NUMBER(random_chance(0.7));
    if (made->args.per.number == BSW_PER_SEQUENCE) return -1;
    return most_turns(&made->args) + RANDOM_OF(int64_t, 0, 0, 1, 40);
}

static void draw_totals(problem *made, int64_t rows, int64_t width) {
    bsw_args *args = &made->args;
    draw_steps(made, rows, width);
    args->x = add_data(made, made->ndim, made->shape);
    if (random_chance(0.9)) args->mask = add_mask(made);
    spoil_hidden(&args->x, &args->mask);
    if (random_chance(0.2)) scatter_number(&args->x, NAN, 1);
    const int64_t turns = draw_turns(made);
    if (turns >= 0) args->turns = BSW_NUMBER(turns);
    int64_t shape[MAX_AXES];
    made->ndim = shape_parts(made, turns, shape);
    for (int axis = 0; axis < made->ndim; axis++)
        made->shape[axis] = shape[axis];
}

/* Its values fit the result's type, so they must come out exactly. */
static void draw_spread(problem *made, int64_t rows, int64_t width) {
    draw_turn_ends(made, rows, width);
    const int64_t turns = draw_turns(made);
    const bool keeps_time = turns < 0 && !made->args.offsets.type && random_chance(0.3);
    int64_t shape[MAX_AXES];
    const int ndim = shape_parts(made, keeps_time ? 1 : turns, shape);
    made->args.values =
        turns < 0 && random_chance(0.1) ? BSW_NUMBER(0.1) : add_data(made, ndim, shape);
    if (random_chance(0.2) && made->args.values.data) scatter_number(&made->args.values, NAN, 1);
}

const reduction turn_calls[TURN_CALL_COUNT] = {
    {{.name = "turn_ends", .outputs = 1, .call = bsw_turn_ends}, draw_turn_ends, expect_turn_ends},
    {{.name = "totals", .outputs = 1, .call = bsw_totals}, draw_totals, expect_totals},
    {{.name = "spread", .outputs = 1, .call = bsw_spread}, draw_spread, expect_spread},
};
