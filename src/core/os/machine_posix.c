#define _GNU_SOURCE /* NOLINT: for sched_getaffinity and madvise */
#include "core/os/machine.h"

#include "core/inline.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
static void read_two_counts(const char *path, int64_t *first, int64_t *second) {
    FILE *file = fopen(path, "re");
    if (!file) return;
    char line[64];
    if (fgets(line, sizeof line, file)) {
        char *rest;
        *first = strtoll(line, &rest, 10);
        if (second) *second = strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
}

/* A container may see every CPU and still be granted the time of a few. */
static int64_t cpu_quota(void) {
    int64_t quota = 0;
    int64_t period = 0;
    read_two_counts("/sys/fs/cgroup/cpu.max", &quota, &period);
    if (!period) {
        read_two_counts("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &quota, NULL);
        read_two_counts("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? divide_up(quota, period) : INT64_MAX;
}
#endif

int64_t bsw_usable_cpus(void) {
    int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
    cpus = smaller(cpus, cpu_quota());
#endif
    return larger(cpus, 1);
}

typedef struct {
    void (*run)(void *);
    void *argument;
} thread_start;

static void *start_thread(void *start) {
    ((thread_start *)start)->run(((thread_start *)start)->argument);
    return NULL;
}

bool bsw_run_beside(void (*run)(void *), void *theirs, void *mine) {
    thread_start start = {run, theirs};
    pthread_t thread;
    if (pthread_create(&thread, NULL, start_thread, &start)) return false;
    run(mine);
    pthread_join(thread, NULL);
    return true;
}

void bsw_yield_cpu(void) { sched_yield(); }

double bsw_seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#ifndef MAP_POPULATE
#define MAP_POPULATE 0
#endif

void *bsw_map_pages(size_t size) {
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void bsw_unmap_pages(void *memory, size_t size) { (void)munmap(memory, size); }

void bsw_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t huge_page = (size_t)1 << 21, skipped = -(uintptr_t)memory % huge_page;
    if (!memory || size < 2 * huge_page) return;
    (void)madvise((char *)memory + skipped, (size - skipped) / huge_page * huge_page,
                  MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}
