/* The same bits for any number of threads, from concurrent callers, and after fork. */
#define _POSIX_C_SOURCE 200809L

#include "check.h"
#include "compare.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 3 };

/* The library wants about half a million steps for each thread. The estimators take turns,
 * since they share the code that divides the work. */
static const family families[] = {
    {"one long sequence", 7, 1, 1, 1600000, 1700000},
    {"a few long sequences", 3, 5, 5, 320000, 330000},
    {"very narrow", 4, 8, 20, 270000, 271000},
    {"narrow", 3, 130, 140, 8100, 8200},
    {"wide", 4, 4000, 4200, 265, 280},
};

/* The linker sends the library's pthread_create here, to show that these sizes do use threads and
 * to make starting one fail. */
static atomic_int threads_started;
static bool refuses_threads;

typedef int thread_starter(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
thread_starter __real_pthread_create, __wrap_pthread_create;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    if (refuses_threads) return EAGAIN;
    threads_started++;
    return __real_pthread_create(thread, attributes, start, argument);
}

static void *copy_outputs(const estimator *which, const problem *made, size_t *bytes) {
    unsigned char *copy = allocate(made->outputs[0].bytes + made->outputs[1].bytes, 1);
    *bytes = 0;
    for (int i = 0; i < which->outputs; i++) {
        memcpy(copy + *bytes, made->outputs[i].memory, made->outputs[i].bytes);
        *bytes += made->outputs[i].bytes;
    }
    return copy;
}

static void test_same_bits(const estimator *which, const family *sizes) {
    problem *made = problem_create(sizes, which->takes, which->outputs);
    size_t bytes;
    threads_started = 0;
    solve(which, made, 1);
    CHECK(threads_started == 0, "started a thread although 1 was asked for");
    void *expected = copy_outputs(which, made, &bytes);
    check_solution(which, made);
    const int thread_counts[] = {2, 16};
    for (size_t i = 0; i < COUNT(thread_counts); i++) {
        solve(which, made, thread_counts[i]);
        void *got = copy_outputs(which, made, &bytes);
        bool is_same = memcmp(got, expected, bytes) == 0;
        if (!is_same) problem_print(made);
        CHECK(is_same, "%s, %s: %d threads change the bits", which->name, sizes->name,
              thread_counts[i]);
        free(got);
        for (int output = 0; output < which->outputs; output++)
            array_erase(&made->outputs[output]);
    }
    /* A few time-major sequences share cache lines, so without episode ends they stay on one
     * thread. */
    bool is_few = sizes->most_sequences > 1 && sizes->most_sequences < 64;
    CHECK(threads_started > 0 || is_few, "%s, %s: too small to use threads", which->name,
          sizes->name);
    free(expected);
    problem_free(made);
}

static void *call_with_default_threads(void *made) {
    bsw_set_num_threads(2);
    solve(estimator_named("gae"), made, 0);
    return NULL;
}

static void test_concurrent_callers(void) {
    const estimator *gae = estimator_named("gae");
    problem *made[CALLERS];
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        made[i] = problem_create(&families[i], gae->takes, gae->outputs);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&callers[i], NULL, call_with_default_threads, made[i]) == 0,
              "cannot start a thread");
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
        check_solution(gae, made[i]);
        problem_free(made[i]);
    }
}

static void test_fork(void) {
    const estimator *returns = estimator_named("returns");
    problem *made = problem_create(&families[0], returns->takes, returns->outputs);
    solve(returns, made, 3);
    array_erase(&made->outputs[0]);
    pid_t child = fork();
    CHECK(child >= 0, "cannot fork");
    if (child == 0) {
        alarm(300); /* a child that waits for its parent's threads must not outlive the test */
        solve(returns, made, 3);
        check_solution(returns, made);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0, "the forked child failed");
    problem_free(made);
}

static void test_threads_that_cannot_start(void) {
    const estimator *returns = estimator_named("returns");
    problem *made = problem_create(&families[0], returns->takes, returns->outputs);
    refuses_threads = true;
    solve(returns, made, 3);
    refuses_threads = false;
    check_solution(returns, made);
    problem_free(made);
}

static void test_setting_the_count(void) {
    int initial = bsw_get_num_threads();
    CHECK(initial >= 1, "the default is %d threads", initial);
    bsw_set_num_threads(initial + 5);
    CHECK(bsw_get_num_threads() == initial + 5, "the count was not set");
    bsw_set_num_threads(0);
    CHECK(bsw_get_num_threads() == initial, "0 did not restore the default");
}

int main(void) {
    start_test();
    test_setting_the_count();
    int turn = 0;
    for (size_t i = 0; i < COUNT(families); i++)
        for (int trial = 0; trial < families[i].trials; trial++, turn++)
            if (is_our_turn()) test_same_bits(&estimators[turn % estimator_count], &families[i]);
    if (is_our_turn()) test_concurrent_callers();
    if (is_our_turn()) test_fork();
    if (is_our_turn()) test_threads_that_cannot_start();
    return 0;
}
