#include "problem.h"

#include "check.h"
#include "random.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The library splits long sequences at multiples of this, from one end or the other. */
enum { CHUNK_STEPS = 32768 };

static void choose_shape(problem *made, const family *sizes) {
    int64_t sequences = random_between(sizes->fewest_sequences, sizes->most_sequences);
    made->ndim = sequences == 1 && random_chance(0.8) ? 1 : RANDOM_OF(int, 2, 2, 2, 3, 4);
    made->axis = (int)random_between(0, made->ndim - 1);
    made->shape[made->axis] = random_between(sizes->fewest_steps, sizes->most_steps);
    for (int others = made->ndim - 1; others > 0; others--) {
        int64_t length = others == 1 ? sequences : random_between(1, sequences < 3 ? 1 : 3);
        made->shape[(made->axis + others) % made->ndim] = length;
        if (length) sequences = (sequences + length - 1) / length;
    }
    if (made->ndim > 1 || random_chance(0.5))
        made->args.axis = BSW_NUMBER(random_chance(0.5) ? made->axis : made->axis - made->ndim);
}

static layout random_layout(int ndim, bool may_repeat) {
    layout how = c_order();
    for (int axis = 0; axis < ndim; axis++) {
        int other = (int)random_between(0, axis);
        how.order[axis] = how.order[other];
        how.order[other] = axis;
        how.step[axis] = may_repeat && random_chance(0.05) ? 0 : RANDOM_OF(int, 1, 1, 1, -1, 2, -2);
        how.padding[axis] = RANDOM_OF(int, 0, 0, 1);
    }
    return how;
}

static layout choose_layout(const problem *made, bool may_repeat) {
    if (!made->is_plain && random_chance(0.6)) return random_layout(made->ndim, may_repeat);
    return made->plain_layout;
}

static bsw_type choose_float_type(const problem *made) {
    if (made->is_plain) return made->plain_type;
    return RANDOM_OF(bsw_type, BSW_FLOAT64, BSW_FLOAT32, BSW_FLOAT32, BSW_FLOAT16, BSW_BFLOAT16);
}

static bsw_type choose_number_type(const problem *made) {
    if (made->is_plain || random_chance(0.75)) return choose_float_type(made);
    return (bsw_type)random_between(BSW_INT8, BSW_UINT64);
}

static bsw_array add_input(problem *made, bsw_type type, int ndim, const int64_t *shape,
                           layout how) {
    CHECK(made->input_count < MAX_ARRAYS, "raise MAX_ARRAYS");
    owned_array *array = &made->inputs[made->input_count++];
    array_create(array, type, ndim, shape, how);
    return array->view;
}

static bsw_array add_per_step(problem *made, bsw_type type, bool may_broadcast) {
    int64_t shape[MAX_AXES] = {0};
    may_broadcast &= !made->is_plain && random_chance(0.4);
    for (int axis = 0; axis < made->ndim; axis++)
        shape[axis] = may_broadcast && random_chance(0.5) ? 1 : made->shape[axis];
    return add_input(made, type, made->ndim, shape, choose_layout(made, true));
}

static double random_datum(void) { return 16 * random_unit() - 8; }

static double random_rare_datum(void) { return random_chance(0.002) ? random_datum() : 0; }

static double random_discount(void) {
    return RANDOM_OF(double, 0, 1e-3, 0.5, 0.9, 0.95, 0.99, 0.99999, 0.99999, 1, 1);
}

static double random_high_discount(void) { return 1 - 1e-4 * random_unit(); }

/* The magnitudes multiply to less than 1 in the long run, so nothing overflows. */
static double random_decay(void) { return RANDOM_OF(double, 0, 1e-30, -1, 1, -0.9, 0.5, 1.5, -2); }

static double random_sign(void) { return random_chance(0.5) ? 1 : -1; }

static void fill(const problem *made, const bsw_array *array, double (*draw)(void)) {
    for (int64_t sequence = 0; sequence < count_sequences(&made->args); sequence++) {
        line steps = line_of(&made->args, array, sequence);
        for (int64_t t = 0; t < steps.length; t++)
            line_set(steps, t, draw());
    }
}

static bsw_array add_data(problem *made, bool may_broadcast) {
    bsw_array array = add_per_step(made, choose_number_type(made), may_broadcast);
    fill(made, &array, random_datum);
    return array;
}

static bsw_array add_discount(problem *made) {
    if (random_chance(made->is_plain ? 0.9 : 0.4)) return BSW_NUMBER(random_discount());
    bsw_array array = add_per_step(made, choose_float_type(made), true);
    fill(made, &array, random_chance(0.5) ? random_discount : random_high_discount);
    return array;
}

static bsw_array add_decay(problem *made) {
    if (random_chance(0.5)) return BSW_NUMBER(random_sign() * random_discount());
    /* A decay of 2 broadcast along time would overflow. */
    bsw_array array = add_input(made, choose_float_type(made), made->ndim, made->shape,
                                choose_layout(made, false));
    fill(made, &array, random_chance(0.5) ? random_decay : random_sign);
    return array;
}

static bsw_array add_per_sequence(problem *made) {
    if (random_chance(0.3)) return BSW_NUMBER(random_datum());
    int64_t shape[MAX_AXES] = {0};
    int ndim = 0;
    bool keeps_time = made->ndim == 1 || random_chance(0.5);
    for (int axis = 0; axis < made->ndim; axis++)
        if (axis != made->axis || keeps_time)
            shape[ndim++] = axis == made->axis ? 1 : made->shape[axis];
    if (made->args.offsets.type) shape[0] = count_sequences(&made->args);
    layout how = made->is_plain ? c_order() : random_layout(ndim, true);
    bsw_array array = add_input(made, choose_number_type(made), ndim, shape, how);
    for (int64_t sequence = 0; sequence < count_sequences(&made->args); sequence++)
        line_set(per_sequence(&made->args, &array, sequence), 0, random_datum());
    return array;
}

/* A time index within one step of a place where the library may split a sequence. */
static int64_t random_seam(int64_t length) {
    int64_t t = random_between(0, length / CHUNK_STEPS) * CHUNK_STEPS + random_between(-1, 1);
    if (random_chance(0.5)) t = length - t;
    return t < 0 ? 0 : t >= length ? length - 1 : t;
}

static bsw_array add_flags(problem *made) {
    bsw_type type = made->is_plain       ? made->plain_flag_type
                    : random_chance(0.4) ? BSW_BOOL
                                         : choose_number_type(made);
    return add_per_step(made, random_chance(0.1) ? BSW_BOOL : type, true);
}

static bsw_array add_ends(problem *made) {
    bsw_array array = add_flags(made);
    double rate = RANDOM_OF(double, 0, 1e-5, 0.005, 0.005, 0.03, 0.3);
    for (int64_t sequence = 0; sequence < count_sequences(&made->args); sequence++) {
        line flags = line_of(&made->args, &array, sequence);
        for (int64_t t = 0; t < flags.length; t++)
            line_set(flags, t, random_chance(rate));
        if (flags.length && random_chance(0.3)) line_set(flags, random_seam(flags.length), 1);
    }
    return array;
}

/* Alternating runs, from single steps to stretches that cover whole chunks or sequences. */
static bsw_array add_mask(problem *made) {
    bsw_array array = add_flags(made);
    int64_t steps = made->shape[made->axis];
    int64_t longest_run = RANDOM_OF(int64_t, 2, 40, steps / 3 + 1, steps + 1);
    for (int64_t sequence = 0; sequence < count_sequences(&made->args); sequence++) {
        line mask = line_of(&made->args, &array, sequence);
        bool is_step = random_chance(0.5);
        for (int64_t t = 0; t < mask.length; is_step = !is_step)
            for (int64_t run = random_between(1, longest_run); run && t < mask.length; run--)
                line_set(mask, t++, is_step);
    }
    return array;
}

/* As after an automatic reset: most ends are followed by a masked step, and few other steps are. */
static bsw_array add_reset_mask(problem *made) {
    const bsw_args *args = &made->args;
    bsw_array array = add_flags(made);
    double stray_rate = RANDOM_OF(double, 0, 0, 1e-4);
    for (int64_t sequence = 0; sequence < count_sequences(args); sequence++) {
        line mask = line_of(args, &array, sequence);
        line terminated = line_of(args, &args->terminated, sequence);
        line truncated = line_of(args, &args->truncated, sequence);
        bool has_ended = random_chance(0.01);
        for (int64_t t = 0; t < mask.length; t++) {
            bool is_step = has_ended ? random_chance(0.1) : !random_chance(stray_rate);
            line_set(mask, t, is_step);
            has_ended = is_step && (line_get(terminated, t) != 0 || line_get(truncated, t) != 0);
        }
    }
    return array;
}

static int compare_offsets(const void *left, const void *right) {
    return (int)(*(const int64_t *)left - *(const int64_t *)right);
}

static bsw_array add_offsets(problem *made) {
    int64_t steps = made->shape[0];
    int64_t count = 2 + random_between(0, RANDOM_OF(int64_t, 2, 8, steps / 100, steps / 3));
    int64_t *cuts = allocate((size_t)count, sizeof(int64_t));
    cuts[1] = steps;
    for (int64_t i = 2; i < count; i++)
        cuts[i] =
            steps && i < 5 && random_chance(0.3) ? random_seam(steps) : random_between(0, steps);
    qsort(cuts, (size_t)count, sizeof(int64_t), compare_offsets);
    bsw_type type = RANDOM_OF(bsw_type, BSW_INT32, BSW_INT64, BSW_UINT32, BSW_UINT64);
    bsw_array array = add_input(made, type, 1, &count, choose_layout(made, false));
    for (int64_t i = 0; i < count; i++)
        line_set(column_of(&array), i, (double)cuts[i]);
    free(cuts);
    return array;
}

/* Whether each step has an element to itself, which can be changed for that step alone. */
static bool is_unshared(const problem *made, const bsw_array *array) {
    if (array->type <= BSW_SCALAR) return false;
    for (int axis = 0; axis < made->ndim; axis++)
        if (array->shape[axis] != made->shape[axis] || (array->strides && !array->strides[axis]))
            return false;
    return true;
}

/* Stores NaN in an array wherever `flags` has the given value. */
static void spoil(const problem *made, const bsw_array *array, const bsw_array *flags, bool where) {
    if (!is_unshared(made, array)) return;
    for (int64_t sequence = 0; sequence < count_sequences(&made->args); sequence++) {
        line steps = line_of(&made->args, array, sequence);
        line chosen = line_of(&made->args, flags, sequence);
        for (int64_t t = 0; t < steps.length; t++)
            if ((line_get(chosen, t) != 0) == where) line_set(steps, t, NAN);
    }
}

static void spoil_what_is_never_read(const problem *made) {
    const bsw_args *args = &made->args;
    spoil(made, &args->truncated_values, &args->truncated, false);
    spoil(made, &args->truncated_values, &args->terminated, true);
    spoil(made, &args->next_values, &args->terminated, true);
    if (args->truncated_values.type) spoil(made, &args->next_values, &args->truncated, true);
    if (!args->mask.type) return;
    const bsw_array *per_step[] = {&args->rewards,    &args->values,     &args->next_values,
                                   &args->gamma,      &args->lam,        &args->truncated_values,
                                   &args->terminated, &args->truncated,  &args->x,
                                   &args->decay,      &args->log_ratios, &args->q_values};
    for (size_t i = 0; i < COUNT(per_step); i++)
        spoil(made, per_step[i], &args->mask, false);
}

/* A few NaNs and infinities, which must show in their own episodes and in no other. */
static void poison(const problem *made, const bsw_array *array) {
    int64_t sequences = count_sequences(&made->args);
    for (int i = 0; i < 3 && sequences && array->type; i++) {
        line steps = line_of(&made->args, array, random_between(0, sequences - 1));
        if (steps.length)
            line_set(steps, random_between(0, steps.length - 1),
                     RANDOM_OF(double, NAN, INFINITY, -INFINITY));
    }
}

static void add_value_after(problem *made, unsigned takes) {
    bsw_args *args = &made->args;
    if (random_chance(0.35))
        args->next_values = add_data(made, false);
    else if (takes & TAKES_VALUES || random_chance(0.7))
        args->bootstrap = add_per_sequence(made);
    if (args->truncated.type && (!args->next_values.type || random_chance(0.5)))
        args->truncated_values =
            random_chance(0.3) ? BSW_NUMBER(random_datum()) : add_data(made, true);
}

static bsw_array random_limit(void) {
    return random_chance(0.5) ? (bsw_array){0}
                              : BSW_NUMBER(RANDOM_OF(double, 0, 0.5, 1, 2, INFINITY));
}

static double random_near_zero(void) { return 2e-3 * random_unit() - 1e-3; }

/* The ratios multiply to less than 1 in the long run, so nothing overflows without a limit. */
static double random_log_ratio(void) {
    return random_chance(0.01) ? RANDOM_OF(double, -INFINITY, -800, -30) : 2 * random_unit() - 1.5;
}

static void add_ratios(problem *made, unsigned takes) {
    bsw_args *args = &made->args;
    args->c_max = random_limit();
    if (takes & TAKES_RHO_LIMITS) {
        args->rho_max = random_limit();
        args->pg_rho_max = random_limit();
    }
    if (args->c_max.number <= 1 && random_chance(0.3)) {
        args->log_ratios = add_data(made, false);
        /* An unsigned type turns negative numbers into ones whose exponential overflows. */
        fill(made, &args->log_ratios,
             args->log_ratios.type >= BSW_UINT8 ? random_unit : random_datum);
    } else {
        args->log_ratios = add_input(made, choose_float_type(made), made->ndim, made->shape,
                                     choose_layout(made, false));
        fill(made, &args->log_ratios, random_chance(0.4) ? random_near_zero : random_log_ratio);
    }
    if (random_chance(0.3)) poison(made, &args->log_ratios);
    if (random_chance(0.3)) args->lam = (bsw_array){0};
}

static bsw_type expected_result_type(const bsw_args *args) {
    const bsw_array *data[] = {&args->rewards, &args->values,     &args->next_values,
                               &args->x,       &args->log_ratios, &args->q_values};
    bool any_narrow_float = false;
    for (size_t i = 0; i < COUNT(data); i++) {
        if (data[i]->type == BSW_FLOAT64) return BSW_FLOAT64;
        any_narrow_float |= data[i]->type >= BSW_FLOAT32 && data[i]->type <= BSW_BFLOAT16;
    }
    return any_narrow_float ? BSW_FLOAT32 : BSW_FLOAT64;
}

static void add_inputs(problem *made, unsigned takes) {
    bsw_args *args = &made->args;
    bsw_array *first = takes & TAKES_X ? &args->x : &args->rewards;
    *first = add_per_step(made, choose_number_type(made), false);
    if (made->ndim == 1 && random_chance(0.5)) args->offsets = add_offsets(made);
    fill(made, first, random_chance(0.8) ? random_datum : random_rare_datum);
    if (takes & TAKES_REWARDS) {
        args->gamma = add_discount(made);
        if (random_chance(0.7)) args->terminated = add_ends(made);
        if (random_chance(0.4)) args->truncated = add_ends(made);
    }
    if (random_chance(0.4))
        args->mask =
            args->terminated.type && random_chance(0.3) ? add_reset_mask(made) : add_mask(made);
    if (takes & TAKES_VALUE_AFTER) add_value_after(made, takes);
    bool omits_values = takes & MAY_OMIT_VALUES && args->next_values.type && random_chance(0.5);
    if (takes & TAKES_VALUES && !omits_values) args->values = add_data(made, false);
    if (takes & TAKES_LAM) args->lam = add_discount(made);
    if (takes & TAKES_RATIOS) add_ratios(made, takes);
    if (takes & TAKES_Q_VALUES) args->q_values = add_data(made, false);
    if (takes & TAKES_Q_VALUES && random_chance(0.1)) poison(made, &args->q_values);
    if (takes & TAKES_X) {
        args->decay = add_decay(made);
        if (random_chance(0.7)) args->initial = add_per_sequence(made);
        if (random_chance(0.7)) args->reverse = BSW_NUMBER(random_chance(0.3));
    }
    if (random_chance(0.2)) poison(made, first);
    if (random_chance(0.1)) poison(made, &args->values);
    if (random_chance(0.7)) spoil_what_is_never_read(made);
}

problem *problem_create(const family *sizes, unsigned takes, int outputs) {
    problem *made = allocate(1, sizeof(problem));
    made->args.size = sizeof(bsw_args);
    choose_shape(made, sizes);
    made->is_plain = random_chance(0.65);
    made->plain_type = RANDOM_OF(bsw_type, BSW_FLOAT32, BSW_FLOAT32, BSW_FLOAT32, BSW_FLOAT64,
                                 BSW_FLOAT64, BSW_FLOAT16, BSW_BFLOAT16);
    made->plain_flag_type =
        random_chance(0.65) ? BSW_BOOL : RANDOM_OF(bsw_type, made->plain_type, BSW_INT64);
    made->plain_layout = c_order();
    if (random_chance(0.3)) made->plain_layout.padding[made->ndim - 1] = random_between(1, 9);
    add_inputs(made, takes);
    made->result_type = expected_result_type(&made->args);
    for (int i = 0; i < outputs; i++)
        array_create(&made->outputs[i], made->result_type, made->ndim, made->shape,
                     choose_layout(made, false));
    return made;
}

void problem_free(problem *made) {
    for (int i = 0; i < made->input_count; i++)
        free(made->inputs[i].memory);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        free(made->outputs[i].memory);
    free(made);
}

static void print_array(const char *name, const bsw_array *array) {
    if (!array->type) return;
    fprintf(stderr, "  %s: ", name);
    if (array->type == BSW_SCALAR)
        fprintf(stderr, "%g", array->number);
    else
        fprintf(stderr, "type %d, lengths:strides", array->type);
    for (int axis = 0; axis < array->ndim; axis++) {
        fprintf(stderr, " %" PRId64, array->shape[axis]);
        if (array->strides) fprintf(stderr, ":%" PRId64, array->strides[axis]);
    }
    fputc('\n', stderr);
}

void problem_print(const problem *made) {
#define PRINT(name) print_array(#name, &made->args.name)
    PRINT(rewards), PRINT(values), PRINT(next_values), PRINT(bootstrap), PRINT(gamma), PRINT(lam);
    PRINT(truncated_values), PRINT(terminated), PRINT(truncated), PRINT(mask), PRINT(axis);
    PRINT(offsets), PRINT(x), PRINT(decay), PRINT(initial), PRINT(reverse);
    PRINT(log_ratios), PRINT(q_values), PRINT(rho_max), PRINT(c_max), PRINT(pg_rho_max);
#undef PRINT
    for (int i = 0; i < MAX_OUTPUTS; i++)
        print_array("output", &made->outputs[i].view);
}
