/* Attributes for code that is specialised by constant arguments, and shared with CUDA. */
#ifndef BSW_CORE_INLINE_H
#define BSW_CORE_INLINE_H

#include <stdint.h>

#if defined(__CUDACC__)
#define BSW_INLINE static __host__ __device__ __forceinline__
#elif defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(BSW_NO_INSTANCES)
#define BSW_INLINE static inline __attribute__((always_inline))
#else
#define BSW_INLINE static inline
#endif

#ifdef __cplusplus
#define BSW_EXTERN extern "C"
#else
#define BSW_EXTERN
#endif

#if defined(__CUDACC__)
#define BSW_UNROLL _Pragma("unroll")
#elif defined(__GNUC__) && !defined(BSW_SMALL_CODE)
#define BSW_UNROLL _Pragma("GCC unroll 16")
#else
#define BSW_UNROLL
#endif

#if defined(__GNUC__)
#define BSW_NOINLINE static __attribute__((noinline))
#define BSW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define BSW_KNOWN(value) __builtin_constant_p(value)
#define BSW_RARELY(condition) __builtin_expect(!!(condition), 0)
#define BSW_PREFETCH(address) __builtin_prefetch(address)
#else
#define BSW_NOINLINE static
#define BSW_PRINTF(format_at)
#define BSW_KNOWN(value) 0
#define BSW_RARELY(condition) (condition)
#define BSW_PREFETCH(address) ((void)(address))
#endif

BSW_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
BSW_INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
BSW_INLINE int64_t clamped(int64_t a, int64_t least, int64_t most) {
    return smaller(larger(a, least), most);
}
BSW_INLINE int64_t magnitude(int64_t a) { return a < 0 ? -a : a; }
BSW_INLINE int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

#endif
