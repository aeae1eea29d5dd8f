/* Models through the public header: building, checking, and discounted values. */
#include "check.h"
#include "random.h"

#include <backsweep/longrun.h>
#include <backsweep/mdp.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char message[512];
#define CONTEXT(...) BSW_CONTEXT(.message = message, .message_size = sizeof message, __VA_ARGS__)
#define ONE_THREAD CONTEXT(.threads = 1)
#define SUCCEEDS(call) CHECK((call) == BSW_OK, "%s", message)
#define FAILS(call, status, words)                                                                 \
    CHECK((call) == (status) && strstr(message, words), "expected '%s', got '%s'", words, message)
#define LIST(storage, tag, ...)                                                                    \
    BSW_ARRAY(((storage[]){__VA_ARGS__}), tag, COUNT(((storage[]){__VA_ARGS__})))
#define INTS(...) LIST(int32_t, BSW_INT32, __VA_ARGS__)
#define REALS(...) LIST(double, BSW_FLOAT64, __VA_ARGS__)
#define RESULTS(...) (&(bsw_mdp_results){.size = sizeof(bsw_mdp_results), __VA_ARGS__})

enum { RICH, POOR };
enum { ROD, NET };
static const char *const lake_states[] = {"rich", "poor"};
static const char *const lake_actions[] = {"rod", "net"};

/* Out of order, and with one outcome split over two rows. */
#define LAKE                                                                                       \
    BSW_MODEL_ARGS(.state_count = 2, .action_count = 2, .state_labels = lake_states,               \
                   .action_labels = lake_actions, .lines = INTS(2, 3, 4, 5, 6, 7, 8),              \
                   .states = INTS(POOR, RICH, RICH, POOR, RICH, POOR, RICH),                       \
                   .actions = INTS(NET, NET, ROD, ROD, NET, ROD, NET),                             \
                   .next_states = INTS(POOR, RICH, RICH, RICH, POOR, POOR, POOR),                  \
                   .probabilities = REALS(1, 0.5, 1, 0.5, 0.25, 0.5, 0.25),                        \
                   .rewards = REALS(1, 10, 2, 0, 12, 0, 8))
#define PLAN BSW_POLICY(.states = INTS(RICH, POOR), .actions = INTS(NET, ROD))

static bsw_model *build(const bsw_model_args *args) {
    bsw_model *model;
    SUCCEEDS(bsw_model_new(args, &model, ONE_THREAD));
    return model;
}

static bool near(double a, double b) { return fabs(a - b) < 1e-9; }

static void test_rows(const bsw_model *lake) {
    const bsw_model_info *info = bsw_model_describe(lake);
    CHECK(info->pair_count == 4 && info->row_count == 7 && info->pair_offsets[POOR] == 2, "counts");
    CHECK(info->pair_actions[1] == NET && !strcmp(info->state_labels[POOR], "poor"), "names");
    bsw_row rows[2];
    CHECK(bsw_model_rows(lake, 1, rows, 2) == 3 && bsw_model_rows(lake, 4, rows, 2) == 0, "rows");
    CHECK(rows[1].next_state == POOR && rows[1].probability == 0.25 && rows[1].reward == 12, "row");

    bsw_model *thirds = build(
        BSW_MODEL_ARGS(.states = INTS(0), .offsets = INTS(0, 4), .next_states = INTS(2, 0, 1, 1),
                       .probabilities = REALS(0.333333, 0, 0.333333, 0.333333),
                       .pair_rewards = REALS(7), .terminated = INTS(1, 0, 0, 0)));
    CHECK(bsw_model_rows(thirds, 0, rows, 2) == 3, "a row of probability 0 was kept");
    CHECK(near(rows[0].probability, 1.0 / 3) && rows[0].reward == 7, "not rescaled");
    CHECK(rows[0].next_state == 2 && rows[0].terminated && !rows[1].terminated, "ending");
    bsw_model_free(thirds);
}

static void test_bad_models(void) {
    bsw_model *model = NULL;
#define REFUSED(member, array, status, words)                                                      \
    do {                                                                                           \
        bsw_model_args *args = LAKE;                                                               \
        args->member = array;                                                                      \
        FAILS(bsw_model_new(args, &model, ONE_THREAD), status, words);                             \
    } while (0)
    REFUSED(probabilities, REALS(1, 0.5, 1, 0.5, 0.25, 0.49, 0.25), BSW_BAD_VALUE,
            "line 5: state 'poor', action 'rod': the probabilities sum to 0.99");
    REFUSED(probabilities, REALS(1, 1, 1, 0.5, 0.25, 0.5, -0.25), BSW_BAD_VALUE,
            "line 8: state 'rich', action 'net': the probability is -0.25");
    REFUSED(rewards, REALS(NAN, 0, 0, 0, 0, 0, 0), BSW_BAD_VALUE, "line 2: state 'poor'");
    REFUSED(terminated, INTS(0, 0, 2, 0, 0, 0, 0), BSW_BAD_VALUE, "terminated is 2");
    REFUSED(next_states, INTS(0, 0, 0, 2, 0, 0, 0), BSW_BAD_VALUE, "next_states[3] is 2");
    REFUSED(actions, INTS(0, -1, 0, 0, 0, 0, 0), BSW_BAD_VALUE, "actions[1] is -1");
    REFUSED(actions, REALS(0, 0, 0, 0, 0, 0, 0), BSW_BAD_TYPE, "expected integers");
    REFUSED(rewards, REALS(1), BSW_BAD_VALUE, "rewards has shape [1], expected [7]");
    REFUSED(offsets, INTS(0, 1, 2, 1, 4, 5, 6, 7), BSW_BAD_VALUE, "offsets[3] is 1");
    REFUSED(offsets, INTS(0, 1, 2, 3, 4, 5, 6, 7), BSW_BAD_VALUE, "number of its pairs is 3");
    REFUSED(size, 8, BSW_BAD_VALUE, "size");
    CHECK(!model, "a failure stored a model");
}

static void test_check(const bsw_model *lake) {
    double lookahead[2];
    double gaps[2];
    bsw_mdp_results *results = RESULTS(.lookahead = BSW_ARRAY(lookahead, BSW_FLOAT64, 2),
                                       .gaps = BSW_ARRAY(gaps, BSW_FLOAT64, 2));
    bsw_mdp_args *args = BSW_MDP_ARGS(.model = lake, .gamma = BSW_NUMBER(0.9), .policy = PLAN,
                                      .values = INTS(55, 45));
    SUCCEEDS(bsw_check(args, results, ONE_THREAD));
    CHECK(results->consistent && results->error_bound < 1e-10, "the true values failed");
    args->values = INTS(60, 45);
    SUCCEEDS(bsw_check(args, results, ONE_THREAD));
    CHECK(!results->consistent && near(lookahead[RICH], 57.25) && near(gaps[RICH], -2.75), "gap");
    CHECK(near(results->error_bound, 27.5), "the bound is %g", results->error_bound);
    args->values = REALS(-1.7e308, 1.7e308);
    SUCCEEDS(bsw_check(args, results, ONE_THREAD));
    CHECK(isinf(results->error_bound) && strstr(message, "too large"), "%s", message);
    args->values = REALS(0, NAN);
    FAILS(bsw_check(args, results, ONE_THREAD), BSW_BAD_VALUE, "state 'poor'");
    args->values = results->gaps;
    FAILS(bsw_check(args, results, ONE_THREAD), BSW_BAD_VALUE, "overlaps");
}

static void test_lake_values(const bsw_model *lake) {
    double values[2];
    double q[4];
    int64_t policy[2];
    bsw_mdp_results *results =
        RESULTS(.values = BSW_ARRAY(values, BSW_FLOAT64, 2), .q = BSW_ARRAY(q, BSW_FLOAT64, 4));
    bsw_mdp_args *args =
        BSW_MDP_ARGS(.model = lake, .gamma = BSW_NUMBER(0.9),
                     .policy = BSW_POLICY(.states = INTS(RICH, POOR), .actions = INTS(NET, NET)));
    SUCCEEDS(bsw_evaluate(args, results, ONE_THREAD));
    CHECK(near(values[RICH], 290.0 / 11) && near(values[POOR], 10), "always the net");

    args->policy = NULL;
    results->policy = BSW_ARRAY(policy, BSW_INT64, 2);
    SUCCEEDS(bsw_solve(args, results, ONE_THREAD));
    CHECK(near(values[RICH], 55) && near(values[POOR], 45), "%g %g", values[RICH], values[POOR]);
    CHECK(policy[RICH] == NET && policy[POOR] == ROD && near(q[0], 51.5), "policy or q");

    args->gamma.number = 1 - 0x1p-23;
    SUCCEEDS(bsw_solve(args, results, ONE_THREAD));
    CHECK(fabs(values[RICH] - (5 * 0x1p23 + 5)) <= results->error_bound, "%.17g", values[RICH]);

    values[RICH] = -1;
    args->tol = BSW_NUMBER(1e-30);
    FAILS(bsw_solve(args, results, ONE_THREAD), BSW_NOT_PROVEN, "larger tol");
    CHECK(values[RICH] == -1, "a failure wrote its output");
}

static void test_bad_calls(const bsw_model *lake) {
#define EVALUATE(...)                                                                              \
    bsw_evaluate(BSW_MDP_ARGS(.model = lake, .gamma = BSW_NUMBER(0.9), __VA_ARGS__),               \
                 RESULTS(.error_bound = 0), ONE_THREAD)
    FAILS(EVALUATE(.policy = NULL), BSW_BAD_VALUE, "state 'rich' has a choice");
    FAILS(EVALUATE(.policy = BSW_POLICY(.states = INTS(RICH), .actions = INTS(NET))), BSW_BAD_VALUE,
          "state 'poor' is missing");
    FAILS(
        EVALUATE(.policy = BSW_POLICY(.states = INTS(RICH), .actions = INTS(5), .lines = INTS(9))),
        BSW_BAD_VALUE, "line 9: the policy gives state 'rich' action 5");
    FAILS(EVALUATE(.policy = BSW_POLICY(.states = INTS(RICH, RICH), .actions = INTS(ROD, NET))),
          BSW_BAD_VALUE, "state 'rich' sum to 2");
    FAILS(EVALUATE(.policy = BSW_POLICY(.states = INTS(0), .actions = INTS(0), .steps = INTS(0))),
          BSW_BAD_VALUE, "needs a horizon");
    FAILS(EVALUATE(.policy = PLAN, .tol = BSW_NUMBER(0)), BSW_BAD_VALUE, "tol is 0");
    FAILS(EVALUATE(.policy = PLAN, .horizon = BSW_NUMBER(1.5)), BSW_BAD_VALUE, "horizon is 1.5");
    FAILS(EVALUATE(.values = REALS(0, 0)), BSW_BAD_VALUE, "does not take values");

    bsw_mdp_args *args = BSW_MDP_ARGS(.model = lake);
    FAILS(bsw_solve(args, RESULTS(.error_bound = 0), ONE_THREAD), BSW_BAD_TYPE, "gamma is missing");
    args->gamma = BSW_NUMBER(0.5);
    FAILS(bsw_solve(args, RESULTS(.q = REALS(0, 0)), ONE_THREAD), BSW_BAD_VALUE, "expected [4]");
    FAILS(bsw_solve(args, RESULTS(.gaps = REALS(0, 0)), ONE_THREAD), BSW_BAD_VALUE, "not give");
}

static void test_long_run(const bsw_model *lake) {
#define ARGS(...) BSW_LONGRUN_ARGS(.model = lake, __VA_ARGS__)
    double gains[2], bias[2], visits[2];
    int64_t policy[2];
    bsw_longrun_results best = {.size = sizeof best,
                                .gains = BSW_ARRAY(gains, BSW_FLOAT64, 2),
                                .bias = BSW_ARRAY(bias, BSW_FLOAT64, 2),
                                .policy = BSW_ARRAY(policy, BSW_INT64, 2)};
    SUCCEEDS(bsw_average(ARGS(.minimize = 1), &best, ONE_THREAD));
    CHECK(near(gains[RICH], 1) && near(bias[RICH], 18) && policy[POOR] == NET, "the least");
    SUCCEEDS(bsw_average(ARGS(.policy = NULL), &best, ONE_THREAD));
    CHECK(fabs(gains[POOR] - 5) <= best.error_bound && best.error_bound < 1e-9, "the best gain");
    CHECK(near(bias[POOR], -5) && policy[RICH] == NET && policy[POOR] == ROD, "the best policy");
    FAILS(bsw_average(ARGS(.minimize = 1, .tol = BSW_NUMBER(1e-30)), &best, ONE_THREAD),
          BSW_NOT_PROVEN, "rounding");
    CHECK(near(gains[RICH], 5), "a failure wrote its results");
    FAILS(bsw_average(ARGS(.gamma = BSW_NUMBER(1)), &best, ONE_THREAD), BSW_BAD_VALUE, "not take");

    bsw_longrun_results spent = {.size = sizeof spent, .visits = BSW_ARRAY(visits, BSW_FLOAT64, 2)};
    SUCCEEDS(bsw_stationary(ARGS(.policy = PLAN), &spent, ONE_THREAD));
    CHECK(near(visits[RICH], 0.5) && near(visits[POOR], 0.5), "shares");
    bsw_longrun_args *args = ARGS(.policy = PLAN, .gamma = BSW_NUMBER(0.9), .start = REALS(1, 0));
    SUCCEEDS(bsw_occupancy(args, &spent, ONE_THREAD));
    CHECK(near(visits[RICH], 5.5) && near(visits[POOR], 4.5), "visits");
    FAILS(bsw_occupancy(args, &best, ONE_THREAD), BSW_BAD_VALUE, "does not give results.gains");
    args->start = BSW_NUMBER(2);
    FAILS(bsw_occupancy(args, &spent, ONE_THREAD), BSW_BAD_VALUE, "start is 2");
}

static void test_extreme_rewards(void) {
    double value;
    bsw_mdp_results *results = RESULTS(.values = BSW_ARRAY(&value, BSW_FLOAT64, 1));
    bsw_model *model =
        build(BSW_MODEL_ARGS(.states = INTS(0, 0), .actions = INTS(0, 1), .next_states = INTS(0, 0),
                             .probabilities = INTS(1, 1), .rewards = REALS(-1e308, 1)));
    bsw_mdp_args *args = BSW_MDP_ARGS(.model = model, .gamma = BSW_NUMBER(0.75));
    SUCCEEDS(bsw_solve(args, results, ONE_THREAD));
    CHECK(near(value, 4), "an unused penalty made the value %g", value);
    args->policy = BSW_POLICY(.uniform = 1);
    FAILS(bsw_evaluate(args, results, ONE_THREAD), BSW_NOT_PROVEN, "too large");
    bsw_model_free(model);
}

/* Models made around known answers. Each pair's reward makes its look-ahead of `truth` equal to
 * its state's value, less a regret that is 0 for at least one action. All the numbers have so few
 * bits that this is exact. */
typedef enum { SCATTERED, RING, CYCLE, DOWNHILL, HUB, SHAPES } shape;
enum { ACTIONS = 3, OUTCOMES = 4 };

typedef struct {
    bsw_model *model;
    int64_t states;
    double gamma;
    double *truth;
} puzzle;

static int32_t successor(shape kind, int64_t state, int64_t states) {
    const int64_t nearby = (state + states + random_between(-1, 1)) % states;
    switch (kind) {
    case RING: return (int32_t)nearby;
    case CYCLE: return (int32_t)((state + 1) % states);
    case DOWNHILL: return (int32_t)random_between(state < 3 ? 0 : state - 3, state);
    case HUB: return (int32_t)(random_chance(0.01) ? 0 : nearby);
    default: return (int32_t)random_between(0, states - 1);
    }
}

static puzzle make_puzzle(shape kind, int64_t states, double gamma, double ending, double ties) {
    const int64_t rows = states * ACTIONS * OUTCOMES;
    double *truth = allocate((size_t)states, sizeof *truth);
    int32_t(*wholes)[4] = allocate((size_t)rows, sizeof *wholes); /* state, action, next, ends */
    double *rewards = allocate((size_t)rows, sizeof *rewards);
    for (int64_t state = 0; state < states; state++)
        truth[state] = (double)random_between(-800, 800) / 8;
    for (int64_t state = 0, row = 0; state < states; state++) {
        const int64_t best = random_between(0, ACTIONS - 1);
        for (int32_t action = 0; action < ACTIONS; action++) {
            const bool optimal = action == best || random_chance(ties);
            const double regret = optimal ? 0 : (double)random_between(1, 64) / 16;
            for (int outcome = 0; outcome < OUTCOMES; outcome++, row++) {
                const int32_t next = successor(kind, state, states);
                const bool ends = random_chance(ending);
                memcpy(wholes[row], (int32_t[]){(int32_t)state, action, next, ends},
                       sizeof *wholes);
                rewards[row] = truth[state] - regret - (ends ? 0 : gamma * truth[next]);
            }
        }
    }
    const double probability = 1.0 / OUTCOMES;
#define COLUMN(data, type, stride) ((bsw_array){data, type, 1, &rows, &(int64_t){stride}, 0})
    bsw_model *model = build(BSW_MODEL_ARGS(.states = COLUMN(*wholes, BSW_INT32, 4),
                                            .actions = COLUMN(*wholes + 1, BSW_INT32, 4),
                                            .next_states = COLUMN(*wholes + 2, BSW_INT32, 4),
                                            .terminated = COLUMN(*wholes + 3, BSW_INT32, 4),
                                            .rewards = COLUMN(rewards, BSW_FLOAT64, 1),
                                            .probabilities = COLUMN(&probability, BSW_FLOAT64, 0)));
    free(wholes);
    free(rewards);
    return (puzzle){model, states, gamma, truth};
}

static void free_puzzle(const puzzle *task) {
    bsw_model_free(task->model);
    free(task->truth);
}

static void expect_within(const double *a, const double *b, int64_t count, double bound) {
    for (int64_t index = 0; index < count; index++) {
        CHECK(fabs(a[index] - b[index]) <= bound, "state %d of %d: %.17g and %.17g, bound %g",
              (int)index, (int)count, a[index], b[index], bound);
    }
}

/* Returns the values, for the caller to free. */
static double *solve_puzzle(const puzzle *task, double tol, int64_t threads) {
    const int64_t states = task->states;
    double *values = allocate((size_t)states, sizeof *values);
    double *earned = allocate((size_t)states, sizeof *earned);
    int64_t *actions = allocate((size_t)states, sizeof *actions);
    int64_t *numbers = allocate((size_t)states, sizeof *numbers);
    for (int64_t state = 0; state < states; state++)
        numbers[state] = state;
    bsw_mdp_args *args = BSW_MDP_ARGS(.model = task->model, .gamma = BSW_NUMBER(task->gamma),
                                      .tol = BSW_NUMBER(tol));
    bsw_mdp_results *solved = RESULTS(.values = BSW_ARRAY(values, BSW_FLOAT64, states),
                                      .policy = BSW_ARRAY(actions, BSW_INT64, states));
    SUCCEEDS(bsw_solve(args, solved, CONTEXT(.threads = threads)));
    CHECK(solved->error_bound <= tol, "the bound is %g", solved->error_bound);
    expect_within(values, task->truth, states, solved->error_bound);

    bsw_mdp_results *evaluated = RESULTS(.values = BSW_ARRAY(earned, BSW_FLOAT64, states));
    args->policy =
        BSW_POLICY(.states = BSW_ARRAY(numbers, BSW_INT64, states), .actions = solved->policy);
    SUCCEEDS(bsw_evaluate(args, evaluated, CONTEXT(.threads = threads)));
    expect_within(values, earned, states, solved->error_bound + evaluated->error_bound);
    free(earned);
    free(actions);
    free(numbers);
    return values;
}

/* Where every action is optimal, so is any mixture. */
static void evaluate_mixture(const puzzle *task) {
    double *values = allocate((size_t)task->states, sizeof *values);
    bsw_mdp_results *results = RESULTS(.values = BSW_ARRAY(values, BSW_FLOAT64, task->states));
    SUCCEEDS(bsw_evaluate(BSW_MDP_ARGS(.model = task->model, .gamma = BSW_NUMBER(task->gamma),
                                       .policy = BSW_POLICY(.uniform = 1)),
                          results, ONE_THREAD));
    expect_within(values, task->truth, task->states, results->error_bound);
    free(values);
}

static void test_puzzles(void) {
    for (int trial = 0; trial < 400; trial++) {
        const double ties = RANDOM_OF(double, 0, 0.5, 1);
        const puzzle task =
            make_puzzle((shape)(trial % SHAPES), RANDOM_OF(int64_t, 1, 2, 7, 60, 200, 1000),
                        RANDOM_OF(double, 0, 0.5, 0.875, 1 - 0x1p-7, 1 - 0x1p-10, 1 - 0x1p-16),
                        RANDOM_OF(double, 0, 0, 0.001, 0.2), ties);
        free(solve_puzzle(&task, RANDOM_OF(double, 1e-6, 1e-6, 1e-2, 10), 1));
        if (ties == 1) evaluate_mixture(&task);
        free_puzzle(&task);
    }
}

static int count_down(void *calls_left, double fraction) {
    CHECK(fraction >= 0 && fraction <= 1, "the fraction is %g", fraction);
    return --*(int64_t *)calls_left == 0;
}

/* A prize at each end: whichever way the states are swept, news of one must travel against it. */
static void test_corridor(void) {
    enum { STATES = 4000, ROWS = 2 * STATES };
    static int32_t states[ROWS], actions[ROWS], next[ROWS];
    static double ones[ROWS], rewards[ROWS], values[STATES];
    const double gamma = 0.999;
    for (int row = 0; row < ROWS; row++) {
        states[row] = row / 2;
        actions[row] = row % 2;
        const bool at_wall = row == 0 || row == ROWS - 1;
        next[row] = at_wall ? states[row] : states[row] + 2 * actions[row] - 1;
        ones[row] = 1;
        rewards[row] = at_wall;
    }
    bsw_model *model = build(BSW_MODEL_ARGS(.states = BSW_ARRAY(states, BSW_INT32, ROWS),
                                            .actions = BSW_ARRAY(actions, BSW_INT32, ROWS),
                                            .next_states = BSW_ARRAY(next, BSW_INT32, ROWS),
                                            .probabilities = BSW_ARRAY(ones, BSW_FLOAT64, ROWS),
                                            .rewards = BSW_ARRAY(rewards, BSW_FLOAT64, ROWS)));
    int64_t reports = 100;
    SUCCEEDS(bsw_solve(BSW_MDP_ARGS(.model = model, .gamma = BSW_NUMBER(gamma)),
                       RESULTS(.values = BSW_ARRAY(values, BSW_FLOAT64, STATES)),
                       CONTEXT(.progress = count_down, .progress_data = &reports)));
    for (int state = 0; state < STATES; state++) {
        const double truth = pow(gamma, fmin(state, STATES - 1 - state)) / (1 - gamma);
        expect_within(values + state, &truth, 1, 1e-6);
    }
    bsw_model_free(model);
}

static void test_threads(void) {
    const puzzle task =
        make_puzzle(SCATTERED, 270000, 0.5, 0, 0.5); /* threads for one policy too */
    double *alone = solve_puzzle(&task, 1, 1);
    double *together = solve_puzzle(&task, 1, 3);
    expect_within(alone, together, task.states, 0);
    free(alone);
    free(together);
    free_puzzle(&task);
}

/* Stops at each report in turn, until there are too few. */
static void test_stopping(void) {
    const puzzle task = make_puzzle(RING, 50, 1 - 0x1p-10, 0, 0);
    const bsw_mdp_args *args = BSW_MDP_ARGS(.model = task.model, .gamma = BSW_NUMBER(task.gamma));
    bsw_mdp_results *results = RESULTS(.error_bound = -1);
    for (int64_t calls = 1;; calls++) {
        int64_t left = calls;
        const bsw_status status =
            bsw_solve(args, results, CONTEXT(.progress = count_down, .progress_data = &left));
        if (left > 0) {
            CHECK(status == BSW_OK && calls > 10, "only %d reports", (int)calls - 1);
            break;
        }
        CHECK(status == BSW_STOPPED && left == 0 && results->error_bound == -1, "did not stop");
    }
    free_puzzle(&task);
}

typedef struct {
    const bsw_mdp_results *results;
    double fraction, bound;
    int bounds; /* how many times that fell */
} watch;

static int watch_progress(void *data, double fraction) {
    watch *seen = data;
    const double bound = seen->results->error_bound;
    CHECK(fraction >= seen->fraction, "progress fell from %g to %g", seen->fraction, fraction);
    CHECK(bound <= seen->bound, "the bound rose from %g to %g", seen->bound, bound);
    *seen = (watch){seen->results, fraction, bound, seen->bounds + (bound < seen->bound)};
    return 0;
}

static void test_progress(void) {
    const puzzle task = make_puzzle(RING, 3000, 1 - 0x1p-10, 0, 0);
    bsw_mdp_results *results = RESULTS(.error_bound = -1);
    watch seen = {.results = results, .bound = INFINITY};
    SUCCEEDS(bsw_solve(BSW_MDP_ARGS(.model = task.model, .gamma = BSW_NUMBER(task.gamma)), results,
                       CONTEXT(.progress = watch_progress, .progress_data = &seen)));
    CHECK(seen.bounds > 1 && seen.fraction > 0, "%d bounds, and %g done", seen.bounds,
          seen.fraction);
    free_puzzle(&task);
}

int main(void) {
    start_test();
    bsw_model *lake = build(LAKE);
    test_rows(lake);
    test_bad_models();
    test_check(lake);
    test_lake_values(lake);
    test_bad_calls(lake);
    test_long_run(lake);
    bsw_model_free(lake);
    test_extreme_rewards();
    test_puzzles();
    test_corridor();
    test_threads();
    test_stopping();
    test_progress();
    return 0;
}
