/* Summaries of consecutive steps. Each has join(earlier, later), which is associative, an identity,
 * and is_final(): nothing later can change it. */
#ifndef BSW_CUDA_SPANS_CUH
#define BSW_CUDA_SPANS_CUH

#include "cuda/real.cuh"

#include <limits.h>

namespace {

/* y at the first step is add + weight * (y after the last). For weights in [0, 1], and y so far
 * inside a double's range that a weight which underflows loses nothing. The sign marks an episode's
 * end, since 0 also arises by underflow. */
struct PlainSpan {
    double add, weight;

    DEVICE PlainSpan identity() { return {0, 1}; }
    __device__ bool is_final() const { return __double2hiint(weight) < 0; }

    /* Puts a step in front. After the steps of a run, call close() if any did not go on. */
    __device__ void prepend(terms t, lanes goes_on) {
        add = apply_terms(t, goes_on, add);
        weight *= t.weight;
    }
    __device__ void close() { weight = -1; }
};

DEVICE PlainSpan join(PlainSpan earlier, PlainSpan later) {
    if (earlier.is_final()) return earlier;
    return {fma(earlier.weight, later.add, earlier.add), earlier.weight * later.weight};
}

/* The same for any weights. Their product may leave the range of a double where no result does, so
 * it is kept as weight * 2^exponent. */
struct ScaledSpan {
    double add, weight;
    int64_t exponent;

    static constexpr int64_t FINAL = INT64_MIN;
    DEVICE ScaledSpan identity() { return {0, 1, 0}; }
    __device__ bool is_final() const { return exponent == FINAL; }
    __device__ void prepend(terms t, lanes goes_on);
    __device__ void close() {}
};

RARE_DEVICE ScaledSpan join_rescaling(ScaledSpan earlier, ScaledSpan later) {
    int own_exponent, later_exponent, add_exponent;
    const double own = frexp(earlier.weight, &own_exponent);
    const double later_weight = frexp(later.weight, &later_exponent);
    const double later_add = frexp(later.add, &add_exponent);
    const int64_t exponent = earlier.exponent + own_exponent;
    const int shift = (int)larger(smaller(exponent + add_exponent, 4096), -4096);
    return {earlier.add + scalbn(own * later_add, shift), own * later_weight,
            later.is_final() ? ScaledSpan::FINAL : exponent + later.exponent + later_exponent};
}

DEVICE ScaledSpan join(ScaledSpan earlier, ScaledSpan later) {
    if (earlier.is_final()) return earlier;
    const double weight = earlier.weight * later.weight;
    const bool in_range = later.is_final() ||
                          (fabs(weight) > 0x1p-1000 && fabs(weight) < 0x1p1000) ||
                          earlier.weight == 0 || later.weight == 0;
    if (earlier.exponent != 0 || !in_range) return join_rescaling(earlier, later);
    return {fma(earlier.weight, later.add, earlier.add), weight, later.exponent};
}

__device__ __forceinline__ void ScaledSpan::prepend(terms t, lanes goes_on) {
    *this = join(ScaledSpan{t.add, t.weight, goes_on & 1 ? 0 : FINAL}, *this);
}

/* What a step before the span finds after it. */
struct Successor {
    enum Kind : int64_t { NONE, STEP, END };
    double value; /* of that step */
    Kind kind;

    DEVICE Successor identity() { return {0, NONE}; }
    __device__ bool is_final() const { return kind != NONE; }
};

DEVICE Successor join(Successor earlier, Successor later) {
    return earlier.is_final() ? earlier : later;
}

} // namespace

#endif
