#include "core/threads.h"

#include "core/inline.h"
#include "core/os/machine.h"

#include <backsweep/backsweep.h>
#include <stdlib.h>

enum {
    MAX_THREADS = 1024,
    /* Starting a thread costs about as much as sweeping 100,000 steps in cache; the benchmark's
     * threads section shows where a second one starts to win. */
    WORK_PER_THREAD = 1 << 19
};

static _Atomic int chosen_threads; /* 0 until set or first needed */

/* The number that `text` starts with ("4,2" in OMP_NUM_THREADS is 4), or 0. */
static int64_t leading_count(const char *text) {
    return text ? larger(strtoll(text, NULL, 10), 0) : 0;
}

void bsw_set_num_threads(int count) {
    atomic_store(&chosen_threads, (int)smaller(larger(count, 0), MAX_THREADS));
}

int bsw_get_num_threads(void) {
    int count = atomic_load(&chosen_threads);
    if (count) return count;
    int64_t found = leading_count(getenv("BACKSWEEP_NUM_THREADS"));
    if (!found) found = leading_count(getenv("OMP_NUM_THREADS"));
    if (!found) found = bsw_usable_cpus();
    found = smaller(found, MAX_THREADS);
    return atomic_compare_exchange_strong(&chosen_threads, &count, (int)found) ? (int)found : count;
}

int bsw_threads_for(int64_t work, int64_t most) {
    const int64_t worthwhile = smaller(work / WORK_PER_THREAD, MAX_THREADS);
    if (worthwhile < 2) return 1;
    return (int)smaller(worthwhile, most ? most : bsw_get_num_threads());
}

typedef struct {
    bsw_tasks *run;
    void *shared;
    int64_t count, batch;
    _Atomic int64_t next;
} task_queue;

typedef struct {
    task_queue *queue;
    int size; /* this thread and those that it starts */
} team;

/* Each thread hands half of its team to a new one, so that all start in logarithmic time. */
static void lead_team(void *argument) {
    task_queue *queue = ((const team *)argument)->queue;
    const int size = ((const team *)argument)->size;
    if (size > 1 && atomic_load(&queue->next) < queue->count &&
        bsw_run_beside(lead_team, &(team){queue, size / 2}, &(team){queue, size - size / 2})) {
        return;
    }
    for (;;) {
        const int64_t first = atomic_fetch_add(&queue->next, queue->batch);
        if (first >= queue->count) break;
        queue->run(queue->shared, first, smaller(first + queue->batch, queue->count));
    }
}

void bsw_run_tasks(bsw_tasks *run, void *shared, int64_t count, int64_t batch, int threads) {
    if (threads == 1 || count <= batch) {
        run(shared, 0, count);
        return;
    }
    task_queue queue = {.run = run, .shared = shared, .count = count, .batch = batch};
    lead_team(&(team){&queue, (int)smaller(threads, divide_up(count, batch))});
}

void bsw_await_turn(const _Atomic int64_t *turn, int64_t mine) {
    enum { SPINS = 2000 };
    for (int64_t tries = 0; atomic_load_explicit(turn, memory_order_acquire) != mine; tries++) {
        if (tries > SPINS) bsw_yield_cpu();
    }
}
