/* The arithmetic that src/formulas is written in. On a GPU, a thread is the one lane. */
#ifndef BSW_CUDA_REAL_CUH
#define BSW_CUDA_REAL_CUH

#include "core/inline.h"

#include <math.h>

#define DEVICE static __device__ __forceinline__
#define RARE_DEVICE static __device__ __noinline__

typedef double real;
typedef unsigned lanes;

BSW_INLINE real splat(double x) { return x; }
BSW_INLINE real mul_add(real a, real b, real c) { return fma(a, b, c); }
BSW_INLINE real at_most(real v, real limit) { return limit < v ? limit : v; }
BSW_INLINE real at_least(real v, real limit) { return limit > v ? limit : v; }
BSW_INLINE lanes less(real a, real b) { return a < b; }
BSW_INLINE real choose(lanes where, real yes, real no) { return (where & 1) ? yes : no; }

#include "formulas/formulas.h"

#endif
