#include "projection_problem.h"

#include "random.h"

#include <math.h>

/* Each atom's weight is a tent that is 1 there and 0 at its neighbours. */
static void add_tents(line support, double x, double probability, expectation *atoms) {
    const int64_t last = support.length - 1;
    x = fmin(fmax(x, line_get(support, 0)), line_get(support, last));
    for (int64_t k = 0; k <= last; k++) {
        const double own = line_get(support, k);
        const double gap = x == own ? 1 : fabs(line_get(support, x < own ? k - 1 : k + 1) - own);
        const double weight = 1 - fabs(x - own) / gap;
        if (weight < -1e-9) continue;
        atoms[k].value += probability * fmax(weight, 0);
        /* x is rounded as a double, which may move it across an atom. */
        atoms[k].size += fabs(probability) * (fabs(weight) + 1e-3 * (1 + (fabs(x) + 10) / gap));
    }
}

static void expect_projection(const bsw_args *args, expectation *expected) {
    const bsw_array *lead = args->x.type ? &args->x : &args->rewards, *probs = &args->next_probs;
    const line support = column_of(&args->support);
    for (int64_t state = 0; state < count_elements(lead); state++) {
        expectation *atoms = expected + state * support.length;
        const double reward = line_get(element_of(lead, lead, state), 0);
        const double gamma = line_get(element_of(&args->gamma, lead, state), 0);
        const bool ends = !probs->type || line_get(element_of(&args->terminated, lead, state), 0);
        bool is_known = !isnan(reward);
        if (ends) add_tents(support, reward, 1, atoms);
        for (int64_t j = 0; !ends && j < support.length; j++) {
            const double p = line_get(element_of(probs, probs, state * support.length + j), 0);
            add_tents(support, reward + gamma * line_get(support, j), p, atoms);
            is_known &= isfinite(p) != 0;
        }
        for (int64_t k = 0; !is_known && k < support.length; k++)
            atoms[k].value = NAN;
    }
}

/* Even, or with gaps of any size. Whole numbers let moved atoms land exactly on others. */
static bsw_array add_support(problem *made, int64_t atoms) {
    const bsw_type type = RANDOM_OF(bsw_type, BSW_FLOAT32, BSW_FLOAT64, BSW_FLOAT64, BSW_INT32);
    owned_array *support = &made->inputs[made->input_count++];
    layout how = c_order();
    how.step[0] = RANDOM_OF(int, 1, 1, -1, 2);
    array_create(support, type, 1, &atoms, how);
    const double usual = type == BSW_INT32 ? 1 : RANDOM_OF(double, 20, 20, 2, 300) / (double)atoms;
    const bool is_even = random_chance(0.6);
    const int64_t half = atoms / 2;
    double atom = -usual * (double)RANDOM_OF(int64_t, half, half, 0, atoms);
    for (int64_t k = 0; k < atoms; k++) {
        line_set(column_of(&support->view), k, atom);
        atom += usual * (is_even ? 1 : RANDOM_OF(double, 1, 1, 2, 9));
    }
    return support->view;
}

static bsw_array add_states(problem *made, int64_t rows, int64_t atoms) {
    const int ndim = draw_rows(made->shape, rows);
    const bsw_array lead = add_data(made, ndim, made->shape);
    if (random_chance(0.3))
        scatter_number(&lead, RANDOM_OF(double, NAN, INFINITY, -INFINITY), rows / 8 + 1);
    made->shape[ndim] = atoms;
    made->ndim = ndim + 1;
    made->args.support = add_support(made, atoms);
    return lead;
}

static void draw_two_hot(problem *made, int64_t rows, int64_t atoms) {
    made->args.x = add_states(made, rows, atoms);
}

static void draw_categorical_targets(problem *made, int64_t rows, int64_t atoms) {
    bsw_args *args = &made->args;
    args->rewards = add_states(made, rows, atoms);
    args->next_probs = add_data(made, made->ndim, made->shape);
    if (random_chance(0.3))
        scatter_number(&args->next_probs, RANDOM_OF(double, NAN, INFINITY), rows / 4 + 1);
    if (random_chance(0.5)) args->terminated = add_flags(made, &args->rewards);
    args->gamma = BSW_NUMBER(RANDOM_OF(double, 0.99, 0.99, 0.9, 0.5, 0, 1));
    if (random_chance(0.7)) return;
    args->gamma = add_broadcast(made, BSW_FLOAT32, &args->rewards);
    for (int64_t i = 0; i < count_elements(&args->gamma); i++)
        line_set(element_of(&args->gamma, &args->gamma, i), 0, random_unit());
}

const reduction projections[PROJECTION_COUNT] = {
    {{.name = "two_hot", .outputs = 1, .call = bsw_two_hot}, draw_two_hot, expect_projection},
    {{.name = "categorical_targets", .outputs = 1, .call = bsw_categorical_targets},
     draw_categorical_targets,
     expect_projection},
};
