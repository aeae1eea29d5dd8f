/* Gradients on a GPU against the CPU's, which test_gradient.c holds against differences.
 *
 *   test_cuda_gradient [PERCENT]   runs that share of the trials, and at least one of each family
 */
#include "check.h"
#include "compare.h"
#include "device.h"
#include "device_sweeps.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bsw_estimator differentiated;

static bsw_status call_gradient(const bsw_args *args, const bsw_array *outputs,
                                const bsw_context *context) {
    return bsw_gradient(differentiated, args, outputs, context);
}

static const estimator gradient = {.name = "gradient", .outputs = 1, .call = call_gradient};

/* The whole allocation, so that what lies between the elements is compared too. */
static line memory_of(const owned_array *array) {
    const int64_t size = array->view.type == BSW_FLOAT32 ? 4 : 8;
    return (line){(bsw_type)array->view.type, array->memory + array->shift, size,
                  (int64_t)(array->bytes - array->shift) / size, 0};
}

static void compare_with_cpu(problem *made) {
    owned_array *out = &made->outputs[0];
    (random_chance(0.1) ? solve_twice_on_device : solve_on_device)(&gradient, made);
    owned_array from_device = *out;
    from_device.memory = memcpy(allocate(out->bytes, 1), out->memory, out->bytes);
    array_erase(out);
    solve(&gradient, made, 1);

    const line expected = memory_of(out), got = memory_of(&from_device);
    const double rounding = got.type == BSW_FLOAT32 ? 0x1p-23 : 0;
    double largest = 1;
    for (int64_t at = 0; at < got.length; at++) {
        if (isfinite(line_get(expected, at))) largest = fmax(largest, fabs(line_get(expected, at)));
    }
    for (int64_t at = 0; at < got.length; at++) {
        const double x = line_get(expected, at), y = line_get(got, at);
        if (isfinite(x) ? fabs(y - x) <= rounding * fabs(x) + 1e-10 * largest : !isfinite(y))
            continue;
        problem_print(made);
        CHECK(false, "estimator %d, input %g: element %ld is %.17g, not %.17g", differentiated,
              made->args.wrt.number, (long)at, y, x);
    }
    free(from_device.memory);
}

static void check_stays_inside(problem *made) {
    solve_on_device(&gradient, made);
    line_erase(column_of(&made->outputs[0].view));
    CHECK(array_is_erased(&made->outputs[0]), "a gradient was written outside its output");
}

static void check_gradients(const estimator *which, problem *made, bool has_bad_offsets) {
    bsw_args *args = &made->args;
    const bool scans = which->takes & TAKES_X;
    bsw_array *first = scans ? &args->x : &args->rewards;
    const bsw_array *inputs[] = {[BSW_INPUT_REWARDS] = &args->upstream,
                                 [BSW_INPUT_VALUES] = &args->values,
                                 [BSW_INPUT_NEXT_VALUES] = &args->next_values,
                                 [BSW_INPUT_TRUNCATED_VALUES] = &args->truncated_values,
                                 [BSW_INPUT_BOOTSTRAP] = scans ? &args->initial : &args->bootstrap,
                                 [BSW_INPUT_GAMMA] = scans ? &args->decay : &args->gamma,
                                 [BSW_INPUT_LAM] = &args->lam};
    /* Any numbers will do for these. */
    args->upstream = args->result = *first;
    *first = (bsw_array){0};
    if (which->outputs == 2 && random_chance(0.7)) args->upstream_returns = args->values;

    for (int wrt = 0; wrt < (int)COUNT(inputs); wrt++) {
        const bsw_array *like = wrt == BSW_INPUT_BOOTSTRAP ? inputs[wrt] : &args->upstream;
        if (!inputs[wrt]->type || !like->ndim) continue;
        args->wrt = BSW_NUMBER(wrt);
        layout how = c_order();
        how.step[0] = RANDOM_OF(int, 1, 1, -1, 2);
        free(made->outputs[0].memory);
        array_create(&made->outputs[0], made->result_type, like->ndim, like->shape, how);
        (has_bad_offsets ? check_stays_inside : compare_with_cpu)(made);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        bsw_estimator id;
    } differentiable[] = {{"returns", BSW_RETURNS},
                          {"gae", BSW_GAE},
                          {"lambda_returns", BSW_LAMBDA_RETURNS},
                          {"td_targets", BSW_TD_TARGETS},
                          {"scan", BSW_SCAN}};
    const long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    CHECK(percent > 0, "usage: test_cuda_gradient [PERCENT]");
    if (skips_for_no_device()) return EXIT_SKIPPED;
    start_test();
    for (size_t i = 0; i < COUNT(differentiable); i++) {
        differentiated = differentiable[i].id;
        /* Each problem has a gradient in several inputs. */
        run_sweep_trials(estimator_named(differentiable[i].name), (percent + 1) / 2,
                         check_gradients);
    }
    return 0;
}
