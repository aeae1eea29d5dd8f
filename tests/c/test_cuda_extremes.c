/* Numbers on a GPU that random problems do not reach. */
#include "check.h"
#include "device.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TILE = 2048 }; /* steps of one sequence that a block takes at once */

static problem *new_problem(void) {
    problem *made = allocate(1, sizeof(problem));
    made->args.size = sizeof(bsw_args);
    return made;
}

/* `usual` at every step but the last. */
static bsw_array add_steps(problem *made, bsw_type type, int64_t steps, double usual, double last) {
    owned_array *array = &made->inputs[made->input_count++];
    array_create(array, type, 1, &steps, c_order());
    for (int64_t t = 0; t < steps; t++)
        line_set(column_of(&array->view), t, t == steps - 1 ? last : usual);
    return array->view;
}

/* Unlike check_solution, this lets a result overflow float32. */
static void check_and_free(const char *name, problem *made) {
    const estimator *which = estimator_named(name);
    for (int i = 0; i < which->outputs; i++) {
        array_create(&made->outputs[i], bsw_result_type(&made->args), 1, made->inputs[0].shape,
                     c_order());
    }
    solve_on_device(which, made);
    int64_t count;
    step *steps = read_steps(&made->args, 0, &count);
    which->reference(steps, count);
    for (int i = 0; i < which->outputs; i++) {
        const line results = column_of(&made->outputs[i].view);
        for (int64_t t = 0; t < count; t++) {
            const bounded expected = steps[t].expected[i];
            const double got = line_get(results, t);
            const bool overflows = results.type == BSW_FLOAT32 && fabs(expected.value) > FLT_MAX;
            if (overflows ? isinf(got) : is_accurate(got, expected, results.type)) continue;
            problem_print(made);
            CHECK(false, "%s: step %ld is %g, not %g", name, (long)t, got, expected.value);
        }
    }
    free(steps);
    problem_free(made);
}

static problem *float32_zeros(int64_t steps, double gamma) {
    problem *made = new_problem();
    made->args.rewards = add_steps(made, BSW_FLOAT32, steps, 0, 0);
    made->args.gamma = BSW_NUMBER(gamma);
    return made;
}

/* The powers of gamma underflow before `huge` has decayed. These are the ways in which it can get
 * into a sweep of float32 data. */
static void test_huge_beside_float32(int64_t steps, double gamma, double huge) {
    problem *made = float32_zeros(steps, gamma);
    made->args.bootstrap = BSW_NUMBER(huge);
    check_and_free("returns", made);

    made = float32_zeros(steps, gamma);
    made->args.bootstrap = add_steps(made, BSW_FLOAT64, 1, 0, -huge);
    check_and_free("returns", made);

    for (int as_array = 0; as_array < 2; as_array++) {
        made = float32_zeros(steps, gamma);
        made->args.truncated = add_steps(made, BSW_BOOL, steps, 0, 1);
        made->args.truncated_values =
            as_array ? add_steps(made, BSW_FLOAT64, steps, 0, huge) : BSW_NUMBER(-huge);
        check_and_free("returns", made);
    }

    for (int at_last = 0; at_last < 2; at_last++) {
        made = float32_zeros(steps, gamma);
        made->args.values = made->args.rewards;
        made->args.bootstrap = BSW_NUMBER(1);
        made->args.log_ratios =
            add_steps(made, BSW_FLOAT32, steps, at_last ? 0 : log(huge), at_last ? log(huge) : 0);
        *(at_last ? &made->args.rho_max : &made->args.pg_rho_max) = BSW_NUMBER(INFINITY);
        if (!at_last) made->args.bootstrap = BSW_NUMBER(3e38);
        check_and_free("vtrace", made);
    }
}

/* y stays in range, although the product of the decays does not. */
static void test_extreme_decays(int64_t steps) {
    const double growth = pow(10, 500.0 / (double)steps);
    const double cases[][2] = {{growth, 1e-250}, {-1 / growth, 1e250}, {-1e300, 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        problem *made = new_problem();
        made->args.x = add_steps(made, BSW_FLOAT64, steps, 0, 0);
        made->args.decay = BSW_NUMBER(cases[i][0]);
        made->args.initial = BSW_NUMBER(cases[i][1]);
        check_and_free("scan", made);
    }
}

/* Blocks take a word of all ones for one that has not arrived, and would wait for ever. */
static void test_nan_of_all_ones(void) {
    enum { STEPS = 5 * TILE };
    problem *made = new_problem();
    made->args.rewards = made->args.values = add_steps(made, BSW_FLOAT64, STEPS, 0, 0);
    array_erase(&made->inputs[0]);
    made->args.mask = add_steps(made, BSW_BOOL, STEPS, 1, 1);
    made->args.gamma = made->args.lam = made->args.bootstrap = BSW_NUMBER(1);
    check_and_free("gae", made);
}

int main(void) {
    if (skips_for_no_device()) return EXIT_SKIPPED;
    test_huge_beside_float32(TILE + 1, 0.5, 1e300);
    test_huge_beside_float32(48, 1e-10, 1e300);
    test_huge_beside_float32(3 * TILE, 0.5, 3e38);
    test_extreme_decays(40);
    test_extreme_decays(5 * TILE);
    test_nan_of_all_ones();
    return 0;
}
