/* Stands in for src/cuda/hardware.cuh. */
#ifndef EMULATOR_CUDA_HARDWARE_CUH
#define EMULATOR_CUDA_HARDWARE_CUH

#include "cuda/real.cuh"
#include "emulator.h"

#define SHARED(name, ...)                                                                          \
    static char name##_key;                                                                        \
    auto &name = shared_array<__VA_ARGS__>(&name##_key)

namespace {

template <class Array> Array &shared_array(const void *key) {
    return *(Array *)emulator::shared_memory(key, sizeof(Array));
}

DEVICE uint64_t load_volatile(const uint64_t *word) { return emulator::poll(word); }
DEVICE void store_volatile(uint64_t *word, uint64_t value) { emulator::post(word, value); }

DEVICE void prefetch_line(const void *address) { emulator::check_global(address, 1, 1); }

DEVICE void prefetch_bytes(uintptr_t address, unsigned size) {
    emulator::check_global((const void *)address, size, 16);
    emulator::check_global((const void *)(address + size), 0, 16);
}

template <class Arguments>
cudaError_t launch_kernel(void (*kernel)(Arguments), unsigned blocks, unsigned threads,
                          cudaStream_t stream, const Arguments &arguments) {
    const auto call = [](void (*function)(), const void *copy) {
        ((void (*)(Arguments))function)(*(const Arguments *)copy);
    };
    return emulator::enqueue({call, (void (*)())kernel, blocks, threads}, &arguments,
                             sizeof arguments, stream);
}

} // namespace

#endif
