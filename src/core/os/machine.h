/* Threads, the clock and memory pages. Each header in this folder has a *_posix.c and a
 * *_windows.c, and no other code calls the operating system. */
#ifndef BSW_CORE_OS_MACHINE_H
#define BSW_CORE_OS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that this process may keep busy; at least 1. */
int64_t bsw_usable_cpus(void);

/* Calls run(theirs) on a new thread and run(mine) on this one, and waits for both. If no thread can
 * be started it calls neither, and returns false. */
bool bsw_run_beside(void (*run)(void *), void *theirs, void *mine);

void bsw_yield_cpu(void);

/* From an arbitrary start, and never set back. */
double bsw_seconds_now(void);

/* Straight from the system, for a caller that will touch them all. NULL if there are none. */
void *bsw_map_pages(size_t size);
void bsw_unmap_pages(void *memory, size_t size);

/* Advice that spares page faults on a large block that is not yet touched. */
void bsw_prefer_huge_pages(void *memory, size_t size);

#endif
