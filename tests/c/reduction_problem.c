#include "reduction_problem.h"

#include "check.h"
#include "random.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static layout random_layout(int ndim, bool may_repeat) {
    layout how = c_order();
    if (random_chance(0.3)) return how;
    for (int axis = 0; axis < ndim; axis++) {
        const int other = (int)random_between(0, axis), moved = how.order[other];
        how.order[other] = how.order[axis];
        how.order[axis] = moved;
        how.step[axis] = may_repeat && random_chance(0.05) ? 0 : RANDOM_OF(int, 1, 1, 1, -1, 2);
        how.padding[axis] = random_chance(0.2);
    }
    return how;
}

static bsw_array add_input(problem *made, bsw_type type, int ndim, const int64_t *shape) {
    owned_array *array = &made->inputs[made->input_count++];
    array_create(array, type, ndim, shape, made->is_plain ? c_order() : random_layout(ndim, true));
    return array->view;
}

bsw_array add_broadcast(problem *made, bsw_type type, const bsw_array *like) {
    int64_t shape[MAX_AXES];
    for (int axis = 0; axis < like->ndim; axis++)
        shape[axis] = !made->is_plain && random_chance(0.2) ? 1 : like->shape[axis];
    return add_input(made, type, like->ndim, shape);
}

static bsw_type data_type(const problem *made) {
    if (made->is_plain) return made->plain_type;
    return RANDOM_OF(bsw_type, BSW_FLOAT32, BSW_FLOAT32, BSW_FLOAT64, BSW_FLOAT16, BSW_BFLOAT16,
                     BSW_INT8, BSW_INT32, BSW_INT64);
}

static void set_at(const bsw_array *array, const bsw_array *like, int64_t index, double value) {
    line_set(element_of(array, like, index), 0, value);
}

static double get_at(const bsw_array *array, const bsw_array *like, int64_t index) {
    return line_get(element_of(array, like, index), 0);
}

/* In runs, as padding is, or scattered. */
bsw_array add_flags(problem *made, const bsw_array *like) {
    const bsw_type type = made->is_plain ? BSW_BOOL
                                         : RANDOM_OF(bsw_type, BSW_BOOL, BSW_UINT8, BSW_FLOAT32,
                                                     BSW_INT64, BSW_BFLOAT16);
    const bsw_array flags = add_broadcast(made, type, like);
    const double share = RANDOM_OF(double, 0.05, 0.5, 0.5, 0.9);
    const double change = RANDOM_OF(double, 1, 1, 0.1, 0.005);
    bool on = random_chance(share);
    for (int64_t i = 0; i < count_elements(&flags); i++) {
        if (random_chance(change)) on = random_chance(share);
        set_at(&flags, &flags, i, on);
    }
    return flags;
}

/* Often few distinct numbers, for ties, zeros and groups of equal scores. */
bsw_array add_data(problem *made, int ndim, const int64_t *shape) {
    const bsw_array data = add_input(made, data_type(made), ndim, shape);
    const bool coarse = random_chance(0.4);
    for (int64_t i = 0; i < count_elements(&data); i++)
        set_at(&data, &data, i,
               coarse ? RANDOM_OF(double, 0, 0, -1, 0.7) : 20 * random_unit() - 12);
    return data;
}

void scatter_number(const bsw_array *data, double number, int64_t times) {
    for (; times > 0 && count_elements(data); times--)
        set_at(data, data, random_between(0, count_elements(data) - 1), number);
}

static bool repeats_elements(const bsw_array *data) {
    for (int axis = 0; data->strides && axis < data->ndim; axis++)
        if (data->strides[axis] == 0) return true;
    return false;
}

void spoil_hidden(const bsw_array *data, const bsw_array *flags) {
    if (!data->type || !flags->type || repeats_elements(data)) return;
    for (int64_t i = 0; i < count_elements(data); i++)
        if (get_at(flags, data, i) == 0)
            set_at(data, data, i, RANDOM_OF(double, NAN, INFINITY, 99));
}

/* Spreads `rows` over one or two axes, and returns how many. */
int draw_rows(int64_t *shape, int64_t rows) {
    shape[0] = rows;
    const int64_t factor = random_between(1, 4);
    if (rows % factor || random_chance(0.5)) return 1;
    shape[0] = factor;
    shape[1] = rows / factor;
    return 2;
}

static void draw_q_targets(problem *made, int64_t rows, int64_t width) {
    bsw_args *args = &made->args;
    made->ndim = draw_rows(made->shape, rows);
    made->shape[made->ndim] = width;
    args->rewards = add_data(made, made->ndim, made->shape);
    args->next_q = add_data(made, made->ndim + 1, made->shape);
    bsw_array *guide = RANDOM_OF(bsw_array *, &args->next_q, &args->select_q, &args->policy);
    if (!guide->type) *guide = add_data(made, made->ndim + 1, made->shape);
    if (random_chance(0.5)) {
        scatter_number(&args->next_q, -INFINITY, RANDOM_OF(int64_t, rows, 3 * rows * width));
        scatter_number(&args->next_q, RANDOM_OF(double, NAN, INFINITY), rows / 8 + 1);
        scatter_number(guide, RANDOM_OF(double, NAN, -INFINITY), rows / 8);
    }
    if (random_chance(0.5)) args->legal = add_flags(made, &args->next_q);
    spoil_hidden(&args->next_q, &args->legal);
    spoil_hidden(guide, &args->legal);
    if (random_chance(0.5)) args->terminated = add_flags(made, &args->rewards);
    args->gamma = BSW_NUMBER(0.99);
    if (random_chance(0.7)) return;
    args->gamma =
        add_broadcast(made, RANDOM_OF(bsw_type, BSW_FLOAT32, BSW_FLOAT64), &args->rewards);
    for (int64_t i = 0; i < count_elements(&args->gamma); i++)
        set_at(&args->gamma, &args->gamma, i, random_unit());
}

void draw_offsets(problem *made, int64_t rows, int64_t width) {
    owned_array *offsets = &made->inputs[made->input_count++];
    array_create(offsets, RANDOM_OF(bsw_type, BSW_INT32, BSW_INT64), 1, (int64_t[]){rows + 1},
                 random_layout(1, false));
    made->args.offsets = offsets->view;
    line_set(column_of(&offsets->view), 0, 0);
    for (int64_t row = 1; row <= rows; row++) {
        made->shape[0] += random_chance(0.2) ? 0 : random_between(0, 2 * width);
        line_set(column_of(&offsets->view), row, (double)made->shape[0]);
    }
    made->ndim = 1;
}

static void draw_add_scores(problem *made, int64_t rows, int64_t width) {
    bsw_args *args = &made->args;
    int64_t score_shape[MAX_AXES] = {rows};
    int score_ndim = 1;
    if (random_chance(0.3)) {
        draw_offsets(made, rows, width);
    } else {
        score_ndim = draw_rows(score_shape, rows);
        made->ndim = score_ndim + 1;
        const int time = (int)random_between(0, score_ndim);
        for (int axis = 0; axis < made->ndim; axis++)
            made->shape[axis] = axis == time ? width : score_shape[axis - (axis > time)];
        args->axis = BSW_NUMBER(random_chance(0.5) ? time : time - made->ndim);
        if (random_chance(0.3)) {
            for (score_ndim = 0; score_ndim < made->ndim; score_ndim++)
                score_shape[score_ndim] = score_ndim == time ? 1 : made->shape[score_ndim];
        }
    }
    args->rewards = add_data(made, made->ndim, made->shape);
    args->scores = random_chance(0.1) ? BSW_NUMBER(0.1) : add_data(made, score_ndim, score_shape);
    if (random_chance(0.8)) args->mask = add_flags(made, &args->rewards);
    spoil_hidden(&args->rewards, &args->mask);
}

static void shape_groups(problem *made, int64_t rows, int64_t width) {
    made->ndim = draw_rows(made->shape, rows);
    if (random_chance(0.5)) {
        made->shape[made->ndim - 1] *= width;
    } else {
        made->shape[made->ndim++] = width;
    }
}

/* A few lines, or many if they are short, on either side of the axis. */
static void shape_lines(problem *made, int64_t length) {
    made->ndim = (int)random_between(1, 3);
    made->axis = (int)random_between(0, made->ndim - 1);
    for (int64_t axis = 0, room = 4000 / (length + 1) + 2; axis < made->ndim; axis++) {
        made->shape[axis] = axis == made->axis ? length : random_between(1, room < 40 ? room : 40);
        if (axis != made->axis) room /= made->shape[axis];
    }
    made->args.axis = BSW_NUMBER(made->axis - (random_chance(0.5) ? made->ndim : 0));
}

static bsw_array add_entries(problem *made) {
    const bsw_array x = add_data(made, made->ndim, made->shape);
    if (x.type == BSW_FLOAT64 && random_chance(0.5)) {
        for (int64_t i = 0; i < count_elements(&x); i++)
            set_at(&x, &x, i, 1e8 + random_unit());
    }
    if (random_chance(0.5)) made->args.mask = add_flags(made, &x);
    spoil_hidden(&x, &made->args.mask);
    if (random_chance(0.15)) scatter_number(&x, NAN, 1);
    if (random_chance(0.5)) made->args.eps = BSW_NUMBER(RANDOM_OF(double, 0, 0, 0.25));
    return x;
}

/* Neighbouring 64-bit ids may be too large for a double to tell apart. */
static bsw_array add_ids(problem *made, int64_t rows, int64_t width) {
    const bsw_type type =
        RANDOM_OF(bsw_type, BSW_INT64, BSW_INT64, BSW_UINT64, BSW_INT32, BSW_INT8);
    const bsw_array ids = made->args.axis.type ? add_input(made, type, 1, made->shape + made->axis)
                                               : add_input(made, type, made->ndim, made->shape);
    const uint64_t lowest = RANDOM_OF(uint64_t, 0, 0, (uint64_t)-3, INT64_MAX - 2, 1ULL << 60);
    const uint64_t apart = RANDOM_OF(uint64_t, 1, 1, 1009, 1ULL << 40);
    const bool shuffled = random_chance(0.5);
    for (int64_t i = 0; i < rows * width; i++) {
        const uint64_t id =
            lowest + apart * (uint64_t)(shuffled ? random_between(0, rows - 1) : i / width);
        const line place = element_of(&ids, &ids, i);
        if (type == BSW_INT64 || type == BSW_UINT64) {
            *(uint64_t *)place.data = id;
        } else {
            line_set(place, 0, (double)(uint32_t)id);
        }
    }
    return ids;
}

/* With zeros, ties, and some that outweigh all the others. */
static bsw_array add_weights(problem *made) {
    const bsw_array weights = add_broadcast(made, data_type(made), &made->args.scores);
    const bool is_steep = weights.type == BSW_FLOAT64 && random_chance(0.5);
    for (int64_t i = 0; i < count_elements(&weights); i++) {
        set_at(&weights, &weights, i,
               is_steep ? pow(10, 40 * random_unit())
                        : RANDOM_OF(double, 0, 1, 1, 9 * random_unit()));
    }
    if (count_elements(&weights) == count_elements(&made->args.scores))
        spoil_hidden(&weights, &made->args.mask);
    return weights;
}

static void draw_group_advantages(problem *made, int64_t rows, int64_t width) {
    bsw_args *args = &made->args;
    random_chance(0.4) ? shape_lines(made, rows * width) : shape_groups(made, rows, width);
    args->scores = add_entries(made);
    if (random_chance(0.35)) args->weights = add_weights(made);
    if (random_chance(0.3)) args->ddof = BSW_NUMBER(random_between(0, 2));
    args->groups = width && random_chance(0.5) ? BSW_NUMBER(width) : add_ids(made, rows, width);
    if (random_chance(0.6)) args->baseline = BSW_NUMBER(random_between(0, 1));
    if (random_chance(0.8)) args->scale = BSW_NUMBER(random_between(0, 2));
}

static void draw_whiten(problem *made, int64_t rows, int64_t width) {
    shape_groups(made, rows, width);
    made->args.x = add_entries(made);
    if (random_chance(0.5)) made->args.ddof = BSW_NUMBER(random_between(0, 2));
}

static void draw_scale_rewards(problem *made, int64_t rows, int64_t width) {
    bsw_args *args = &made->args;
    made->ndim = rows == 1 && random_chance(0.5) ? 1 : 2;
    made->shape[0] = rows;
    made->shape[made->ndim - 1] = width;
    args->rewards = add_entries(made);
    args->gamma = BSW_NUMBER(RANDOM_OF(double, 0, 0.9, 0.99, 1));
    if (random_chance(0.6)) args->terminated = add_flags(made, &args->rewards);
    if (random_chance(0.4)) args->truncated = add_flags(made, &args->rewards);
    if (random_chance(0.5)) args->clip = BSW_NUMBER(RANDOM_OF(double, 0, 0.5, 10));
    if (random_chance(0.2)) args->update = BSW_NUMBER(0);
    if (random_chance(0.3)) return;
    owned_array *state = &made->inputs[made->input_count++];
    const int64_t length = 3 + (random_chance(0.8) ? width : 0);
    array_create(state, BSW_FLOAT64, 1, &length, c_order());
    args->state = state->view;
    for (int64_t i = 0; i < length; i++)
        line_set(column_of(&state->view), i, 0.1 + 50 * random_unit());
}

const reduction reward_scaling = {{.name = "scale_rewards"}, draw_scale_rewards, NULL};

const reduction reductions[REDUCTION_COUNT] = {
    {{.name = "q_targets", .outputs = 1, .call = bsw_q_targets}, draw_q_targets, expect_q_targets},
    {{.name = "add_scores", .outputs = 1, .call = bsw_add_scores},
     draw_add_scores,
     expect_add_scores},
    {{.name = "group_advantages", .outputs = 1, .call = bsw_group_advantages},
     draw_group_advantages,
     expect_group_advantages},
    {{.name = "whiten", .outputs = 1, .call = bsw_whiten}, draw_whiten, expect_whiten},
};

problem *reduction_create(const reduction *which, const family *sizes) {
    problem *made = allocate(1, sizeof *made);
    made->args.size = sizeof made->args;
    made->is_plain = random_chance(0.5);
    made->plain_type = RANDOM_OF(bsw_type, BSW_FLOAT32, BSW_FLOAT32, BSW_FLOAT64);
    const int64_t rows = random_between(sizes->fewest_sequences, sizes->most_sequences);
    which->draw(made, rows, random_between(sizes->fewest_steps, sizes->most_steps));
    made->result_type =
        which->entry.call == bsw_turn_ends ? BSW_BOOL : bsw_result_type(&made->args);
    array_create(&made->outputs[0], made->result_type, made->ndim, made->shape,
                 made->is_plain ? c_order() : random_layout(made->ndim, false));
    return made;
}

bool meets(double found, expectation expected, bsw_type type) {
    if (isnan(expected.value)) return isnan(found);
    if (isinf(expected.value)) return found == expected.value;
    return fabs(found - expected.value) <= (type == BSW_FLOAT32 ? 0x1p-23 : 1e-11) * expected.size;
}

void check_reduction(const reduction *which, problem *made) {
    const bsw_array *out = &made->outputs[0].view;
    const int64_t count = count_elements(out);
    expectation *expected = allocate((size_t)count, sizeof *expected);
    which->expect(&made->args, expected);
    for (int64_t i = 0; i < count; i++) {
        const line place = element_of(out, out, i);
        const double found = line_get(place, 0);
        const bool is_right = meets(found, expected[i], made->result_type);
        if (!is_right) problem_print(made);
        CHECK(is_right, "%s: element %" PRId64 " is %.17g, expected %.17g", which->entry.name, i,
              found, expected[i].value);
        line_erase(place);
    }
    CHECK(array_is_erased(&made->outputs[0]), "%s wrote outside its output", which->entry.name);
    free(expected);
}

static void solve_with(const reduction *which, problem *made, int threads) {
    char message[512];
    const bsw_status status = which->entry.call(
        &made->args, &made->outputs[0].view,
        BSW_CONTEXT(.message = message, .message_size = sizeof message, .threads = threads));
    if (status != BSW_OK) problem_print(made);
    CHECK(status == BSW_OK, "%s refused its input: %s", which->entry.name, message);
}

void test_against_reference(const reduction *which, const family *sizes) {
    for (int trial = 0; trial < sizes->trials; trial++) {
        problem *made = reduction_create(which, sizes);
        solve_with(which, made, 1);
        check_reduction(which, made);
        problem_free(made);
    }
}

void test_same_bits_on_threads(const reduction *which, const family *sizes) {
    problem *made = reduction_create(which, sizes);
    owned_array *out = &made->outputs[0];
    solve_with(which, made, 1);
    void *alone = memcpy(allocate(out->bytes, 1), out->memory, out->bytes);
    array_erase(out);
    solve_with(which, made, 3);
    CHECK(memcmp(alone, out->memory, out->bytes) == 0, "%s, %s: threads changed the bits",
          which->entry.name, sizes->name);
    free(alone);
    problem_free(made);
}
