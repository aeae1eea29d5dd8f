/* CUDA's extensions to C++, as far as src/cuda uses them. Like nvcc, the build includes this in
 * every .cu file. */
#ifndef EMULATOR_CUDA_RUNTIME_H
#define EMULATOR_CUDA_RUNTIME_H

#include "emulator.h"

#include <math.h>
#include <string.h>

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __shared__ static_assert(false, "declare it with SHARED, from cuda/hardware.cuh");

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

inline void __syncthreads(int line = __builtin_LINE()) { emulator::meet_block(line); }

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int line = __builtin_LINE()) {
    static_assert(sizeof value <= sizeof(uint64_t), "a shuffle moves one number");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, emulator::meet_warp(mask, bits, line) + lane % emulator::WARP, sizeof value);
    return value;
}

inline int __any_sync(unsigned mask, int holds, int line = __builtin_LINE()) {
    const uint64_t *votes = emulator::meet_warp(mask, holds != 0, line);
    for (unsigned lane = 0; lane < emulator::WARP; lane++) {
        if (votes[lane]) return 1;
    }
    return 0;
}

template <class T> T __ldg(const T *address) {
    emulator::check_global(address, sizeof(T), sizeof(T));
    return *address;
}

template <class T> void __stwb(T *address, T value) {
    emulator::check_global(address, sizeof(T), sizeof(T));
    *address = value;
}

/* Only one thread runs at a time. */
template <class T> void atomicAnd(T *address, T value) { *address &= value; }
template <class T> void atomicMax(T *address, T value) {
    if (value > *address) *address = value;
}

inline int min(int a, int b) { return a < b ? a : b; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz((unsigned)bits) : 32; }

inline int __double2hiint(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (int)(bits >> 32);
}

#endif
