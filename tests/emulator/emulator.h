/* What the stand-ins for CUDA's headers are made of. */
#ifndef EMULATOR_EMULATOR_H
#define EMULATOR_EMULATOR_H

#include "cuda_runtime_api.h"

#include <stddef.h>
#include <stdint.h>

struct Coordinate {
    unsigned x;
};
extern Coordinate threadIdx, blockIdx;

namespace emulator {

constexpr unsigned WARP = 32;

/* Calls `function` with the arguments that were copied for it. */
struct Kernel {
    void (*call)(void (*function)(), const void *arguments);
    void (*function)();
    unsigned blocks, threads;
};

/* runtime.cpp: the host's side. */
cudaError_t enqueue(const Kernel &kernel, const void *arguments, size_t size, cudaStream_t stream);
void check_global(const void *address, size_t size, size_t alignment);

/* schedule.cpp: the device's side. `line` tells barriers apart. */
void run(const Kernel &kernel, const void *arguments);
void meet_block(int line);
const uint64_t *meet_warp(unsigned mask, uint64_t own, int line); /* gives what each lane brought */
void *shared_memory(const void *key, size_t size);
uint64_t poll(const uint64_t *word);
void post(uint64_t *word, uint64_t value);

} // namespace emulator

#endif
