#include "statistics_trials.h"

#include "check.h"
#include "random.h"
#include "reduction_problem.h"

#include <math.h>
#include <stdlib.h>

/* These write the three moments side by side. */
static bsw_status call_with_three(bool merges, const bsw_args *args, const bsw_array *out,
                                  const bsw_context *context) {
    bsw_array each[3];
    for (int at = 0; at < 3; at++)
        each[at] = (bsw_array){.data = (const double *)out->data + at, .type = BSW_FLOAT64};
    return (merges ? bsw_merge_moments : bsw_moments)(args, each, each + 1, each + 2, context);
}

static bsw_status measure(const bsw_args *args, const bsw_array *out, const bsw_context *context) {
    return call_with_three(false, args, out, context);
}

static bsw_status merge(const bsw_args *args, const bsw_array *out, const bsw_context *context) {
    return call_with_three(true, args, out, context);
}

static bsw_status scale(const bsw_args *args, const bsw_array *out, const bsw_context *context) {
    return bsw_scale_rewards(args, out, out + 1, context);
}

static double get(const bsw_array *array, const bsw_array *like, int64_t index) {
    return line_get(element_of(array, like, index), 0);
}

static bool is_kept(const bsw_args *args, const bsw_array *like, int64_t index) {
    return !args->mask.type || get(&args->mask, like, index) != 0;
}

/* `size` is the mean of the absolute values. */
typedef struct exact {
    long double count, mean, m2, size;
} exact;

/* Adds `count` entries of that mean and m2. */
static void include(exact *to, long double count, long double mean, long double m2) {
    if (count == 0) return;
    const long double gap = mean - to->mean, share = count / (to->count + count);
    to->m2 += m2 + gap * gap * to->count * share;
    to->mean += gap * share;
    to->size += (fabsl(mean) - to->size) * share;
    to->count += count;
}

static void check_value(problem *made, const char *what, double found, long double value,
                        long double size, bsw_type type) {
    const bool is_right = meets(found, (expectation){(double)value, (double)size}, type);
    if (!is_right) problem_print(made);
    CHECK(is_right, "%s is %.17g, expected %.17g", what, found, (double)value);
}

/* Rounding the mean moves m2 too. */
static void check_moments(problem *made, const double *found, exact right) {
    const long double moved = 1e-4L * right.size * sqrtl(right.m2 * right.count);
    check_value(made, "count", found[0], right.count, right.count, BSW_FLOAT64);
    check_value(made, "mean", found[1], right.mean, right.size, BSW_FLOAT64);
    check_value(made, "m2", found[2], right.m2, right.m2 + moved, BSW_FLOAT64);
}

static const double *create_doubles(owned_array *array, int64_t length) {
    free(array->memory);
    array_create(array, BSW_FLOAT64, 1, &length, c_order());
    return array->view.data;
}

static void check_whitened(problem *made, const bsw_args *args, exact by) {
    const bsw_array *out = &made->outputs[0].view;
    const double ddof = args->ddof.type ? args->ddof.number : 1;
    const long double divisor =
        sqrtl(by.m2 / (by.count - ddof)) + (args->eps.type ? args->eps.number : 1e-8);
    for (int64_t i = 0; i < count_elements(out); i++) {
        const bool kept = is_kept(args, out, i);
        const double x = get(&args->x, out, i);
        check_value(made, "whitened", get(out, out, i), kept ? (x - by.mean) / divisor : 0,
                    kept ? (fabs(x) + by.size) / divisor : 0, made->result_type);
    }
}

void try_moments(const family *sizes, solver *solve) {
    problem *made = reduction_create(&reductions[WHITEN], sizes);
    const bsw_args whitening = made->args;
    exact right = {0};
    for (int64_t i = 0; i < count_elements(&whitening.x); i++) {
        if (is_kept(&whitening, &whitening.x, i))
            include(&right, 1, get(&whitening.x, &whitening.x, i), 0);
    }
    const double *found = create_doubles(&made->outputs[0], 3);
    made->args = *BSW_ARGS(.x = whitening.x, .mask = whitening.mask);
    solve(&(estimator){.name = "moments", .outputs = 1, .call = measure}, made);
    check_moments(made, found, right);

    const double rows[][3] = {
        {0, NAN, 0}, {found[0], found[1], found[2]}, {2.5, 9 * random_unit(), 3}, {1, -4, 0}};
    owned_array *parts = &made->inputs[made->input_count++];
    array_create(parts, BSW_FLOAT64, 2, (int64_t[]){COUNT(rows), 3}, c_order());
    for (int64_t i = 0; i < count_elements(&parts->view); i++)
        line_set(element_of(&parts->view, &parts->view, i), 0, rows[i / 3][i % 3]);
    for (size_t i = 2; i < COUNT(rows); i++)
        include(&right, rows[i][0], rows[i][1], rows[i][2]);
    made->args = *BSW_ARGS(.parts = parts->view);
    solve(&(estimator){.name = "merge_moments", .outputs = 1, .call = merge}, made);
    check_moments(made, found, right);

    made->args = whitening;
    if (random_chance(0.5)) {
        made->args.parts = parts->view;
    } else {
        made->args.count = BSW_NUMBER(found[0]);
        made->args.mean = BSW_NUMBER(found[1]);
        made->args.m2 = BSW_NUMBER(found[2]);
    }
    free(made->outputs[0].memory); /* NOLINT(clang-analyzer-unix.Malloc): it was made anew */
    array_create(&made->outputs[0], made->result_type, made->ndim, made->shape, c_order());
    solve(&reductions[WHITEN].entry, made);
    check_whitened(made, &whitening, right);
    problem_free(made);
}

static void check_scaled(problem *made, int64_t index, exact by) {
    const bsw_args *args = &made->args;
    const bsw_array *out = &made->outputs[0].view;
    const double clip = args->clip.type ? args->clip.number : INFINITY;
    long double scaled = get(&args->rewards, out, index) /
                         sqrtl(by.m2 / by.count + (args->eps.type ? args->eps.number : 1e-8));
    scaled = !is_kept(args, out, index) ? 0
             : scaled > clip            ? clip
             : scaled < -clip           ? -clip
                                        : scaled;
    /* The spread of large returns has the rounding of each. */
    const long double growth = 1 + 1e-4L * by.size / sqrtl(by.m2 / by.count);
    check_value(made, "scaled", get(out, out, index), scaled,
                scaled == 0 ? 0 : fabsl(scaled) * growth, made->result_type);
}

void try_reward_scaling(const family *sizes, solver *solve) {
    problem *made = reduction_create(&reward_scaling, sizes);
    const bsw_args *args = &made->args;
    const bsw_array *rewards = &args->rewards;
    const bool updates = !args->update.type;
    const int64_t envs = made->shape[made->ndim - 1];
    const int64_t given = args->state.type ? args->state.shape[0] : 0;
    const int64_t length = updates || !given ? 3 + envs : given;
    const double *state = args->state.data, *next = create_doubles(&made->outputs[1], length);
    solve(&(estimator){.name = "scale_rewards", .outputs = 2, .call = scale}, made);

    exact right =
        given ? (exact){state[0], state[1], state[2], state[1]} : (exact){1e-4, 0, 1e-4, 0};
    struct {
        long double value, size;
    } *running = allocate((size_t)envs, sizeof *running);
    for (int64_t env = 0; 3 + env < given; env++)
        running[env].value = running[env].size = state[3 + env];
    for (int64_t first = 0; first < count_elements(rewards); first += envs) {
        for (int64_t env = 0; updates && env < envs; env++) {
            const int64_t i = first + env;
            if (!is_kept(args, rewards, i)) continue;
            const double reward = get(rewards, rewards, i);
            running[env].value = args->gamma.number * running[env].value + reward;
            running[env].size = args->gamma.number * running[env].size + fabs(reward);
            include(&right, 1, running[env].value, 0);
            if (get(&args->terminated, rewards, i) != 0 || get(&args->truncated, rewards, i) != 0)
                running[env].value = running[env].size = 0;
        }
        for (int64_t env = 0; env < envs; env++)
            check_scaled(made, first + env, right);
    }
    check_moments(made, next, right);
    for (int64_t env = 0; 3 + env < length; env++)
        check_value(made, "u", next[3 + env], running[env].value, running[env].size, BSW_FLOAT64);
    free(running);
    problem_free(made);
}
