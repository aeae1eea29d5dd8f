/* What a compiler for the CPU cannot be made to understand. tests/emulator has a file of the same
 * name, and compiles all the others as they are. */
#ifndef BSW_CUDA_HARDWARE_CUH
#define BSW_CUDA_HARDWARE_CUH

#include "cuda/real.cuh"

#include <cuda_runtime.h>

/* Declares an array in a block's shared memory: SHARED(tile, float[2][256]); */
#define SHARED(name, ...) __shared__ Exactly<__VA_ARGS__> name

namespace {

template <class T> using Exactly = T;

/* For words that blocks pass to each other while they run. */
DEVICE uint64_t load_volatile(const uint64_t *word) { return *(const volatile uint64_t *)word; }
DEVICE void store_volatile(uint64_t *word, uint64_t value) { *(volatile uint64_t *)word = value; }

DEVICE void prefetch_line(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* Both are multiples of 16. Cards before Hopper have no such instruction. */
DEVICE void prefetch_bytes(uintptr_t address, unsigned size) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(size));
#endif
}

template <class Arguments>
cudaError_t launch_kernel(void (*kernel)(Arguments), unsigned blocks, unsigned threads,
                          cudaStream_t stream, const Arguments &arguments) {
    void *list[] = {(void *)&arguments};
    return cudaLaunchKernel((const void *)kernel, dim3(blocks), dim3(threads), list, 0, stream);
}

} // namespace

#endif
