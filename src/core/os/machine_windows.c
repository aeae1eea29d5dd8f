#include "core/os/machine.h"

#include <process.h>
#include <windows.h>

int64_t bsw_usable_cpus(void) {
    DWORD_PTR allowed, all;
    /* The mask is 0 if the process spans several groups of 64 CPUs. */
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed && allowed != all)
        return __builtin_popcountll(allowed);
    const DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count ? count : 1;
}

typedef struct {
    void (*run)(void *);
    void *argument;
} thread_start;

static unsigned __stdcall start_thread(void *start) {
    ((thread_start *)start)->run(((thread_start *)start)->argument);
    return 0;
}

bool bsw_run_beside(void (*run)(void *), void *theirs, void *mine) {
    thread_start start = {run, theirs};
    HANDLE thread = (HANDLE)_beginthreadex(NULL, 0, start_thread, &start, 0, NULL);
    if (!thread) return false;
    run(mine);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
    return true;
}

void bsw_yield_cpu(void) { SwitchToThread(); }

double bsw_seconds_now(void) { return 1e-3 * (double)GetTickCount64(); }

void *bsw_map_pages(size_t size) {
    return VirtualAlloc(NULL, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

void bsw_unmap_pages(void *memory, size_t size) { (void)size, VirtualFree(memory, 0, MEM_RELEASE); }

/* Large pages need a privilege here. */
void bsw_prefer_huge_pages(void *memory, size_t size) { (void)memory, (void)size; }
