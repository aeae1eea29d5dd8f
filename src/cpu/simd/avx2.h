/* AVX2 with FMA. vector.h says what each name means. */
#include "cpu/simd/x86.h"

typedef __m256d real;
enum { LANES = 4, LEVELS = 2 };

BSW_INLINE real splat(double x) { return _mm256_set1_pd(x); }
BSW_INLINE double first_lane(real v) { return _mm256_cvtsd_f64(v); }
BSW_INLINE real splat_first(real v) { return _mm256_broadcastsd_pd(_mm256_castpd256_pd128(v)); }
BSW_INLINE real mul_add(real a, real b, real c) { return _mm256_fmadd_pd(a, b, c); }
BSW_INLINE real at_most(real v, real limit) { return _mm256_min_pd(limit, v); }
BSW_INLINE real at_least(real v, real limit) { return _mm256_max_pd(limit, v); }
BSW_INLINE real to_exponent(real v) {
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(v), 52));
}
BSW_INLINE real absolute(real v) { return _mm256_andnot_pd(splat(-0.0), v); }

BSW_INLINE lanes less(real a, real b) {
    return (lanes)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ));
}

BSW_INLINE real shift_down(real v, real above, int by) {
    const real by_two = _mm256_permute2f128_pd(v, above, 0x21);
    return by == 2 ? by_two : _mm256_shuffle_pd(v, by_two, 5);
}

BSW_INLINE real partners(real v, int level) {
    return level == 0 ? _mm256_unpackhi_pd(v, splat(0))
                      : _mm256_movedup_pd(_mm256_permute2f128_pd(v, v, 0x81));
}

BSW_INLINE __m256i lane_mask(lanes where) {
#define FOUR(third, fourth)                                                                        \
    {0, 0, third, fourth}, {-1, 0, third, fourth}, {0, -1, third, fourth}, { -1, -1, third, fourth }
    static const _Alignas(32)
        int64_t masks[16][4] = {FOUR(0, 0), FOUR(-1, 0), FOUR(0, -1), FOUR(-1, -1)};
#undef FOUR
    return _mm256_load_si256((const __m256i *)masks[where]);
}

BSW_INLINE real blend(lanes where, real yes, real no) {
    const real mask = _mm256_castsi256_pd(lane_mask(where));
    real chosen; /* with the intrinsic, GCC adds a comparison to find the mask's sign bits */
    __asm__("vblendvpd %3, %2, %1, %0" : "=x"(chosen) : "x"(no), "x"(yes), "x"(mask));
    return chosen;
}

BSW_INLINE real load_float64(const double *from, int count) {
    return count == LANES ? _mm256_loadu_pd(from)
                          : _mm256_maskload_pd(from, lane_mask((1U << count) - 1));
}

BSW_INLINE real load_float32(const float *from, int count) {
    if (count == LANES) return _mm256_cvtps_pd(_mm_loadu_ps(from));
    if (BSW_KNOWN(count) && count == 1) return _mm256_cvtps_pd(_mm_load_ss(from));
    const __m128i wanted = _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(from, wanted));
}

/* Masked stores are slow on AMD, so part of a vector goes out in pieces. */
BSW_INLINE void store_float64(double *to, real v, int count) {
    if (count == LANES) {
        _mm256_storeu_pd(to, v);
        return;
    }
    const __m128d low = _mm256_castpd256_pd128(v);
    _mm_store_sd(to, low);
    if (count > 1) _mm_storeh_pd(to + 1, low);
    if (count > 2) _mm_store_sd(to + 2, _mm256_extractf128_pd(v, 1));
}

BSW_INLINE void store_float32(float *to, real v, int count) {
    const __m128 narrow = _mm256_cvtpd_ps(v);
    if (count == LANES) {
        _mm_storeu_ps(to, narrow);
        return;
    }
    _mm_store_ss(to, narrow);
    if (count > 1) _mm_store_ss(to + 1, _mm_movehdup_ps(narrow));
    if (count > 2) _mm_store_ss(to + 2, _mm_movehl_ps(narrow, narrow));
}

#define BSW_HAS_FLAG_WORDS

BSW_INLINE lanes thirty_two_flags(const uint8_t *from) {
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return ~(lanes)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
}

BSW_INLINE uint64_t sixty_four_flags(const uint8_t *from) {
    return thirty_two_flags(from) | (uint64_t)thirty_two_flags(from + 32) << 32;
}

BSW_INLINE void spread_flags(uint8_t *to, uint64_t bits) {
    const int64_t ones = 0x0101010101010101;
    const __m256i places = _mm256_set1_epi64x((int64_t)0x8040201008040201U);
    BSW_UNROLL for (int64_t half = 0; half < 2; half++) {
        const __m256i bytes = _mm256_shuffle_epi8(_mm256_set1_epi32((int)(bits >> 32 * half)),
                                                  _mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones));
        _mm256_storeu_si256((__m256i *)to + half, _mm256_and_si256(bytes, places));
    }
}

typedef __m256i raw_bits;

BSW_INLINE uint64_t find_ones(const void *from, int size, uint64_t one, raw_bits *others) {
    uint64_t bits = 0;
    BSW_UNROLL for (int part = 0; part < 2 * size; part++) {
        const __m256i numbers = _mm256_loadu_si256((const __m256i *)from + part);
        const __m256i is_one = size == 4
                                   ? _mm256_cmpeq_epi32(numbers, _mm256_set1_epi32((int)one))
                                   : _mm256_cmpeq_epi64(numbers, _mm256_set1_epi64x((int64_t)one));
        const int found = size == 4 ? _mm256_movemask_ps(_mm256_castsi256_ps(is_one))
                                    : _mm256_movemask_pd(_mm256_castsi256_pd(is_one));
        bits |= (uint64_t)(unsigned)found << part * 32 / size;
        *others |= _mm256_andnot_si256(is_one, numbers);
    }
    return bits;
}

#define BSW_HAS_FLOATS

typedef __m256 narrow_real;

BSW_INLINE narrow_real load_floats_unless(const uint8_t *flags, const float *from) {
    const __m256i wide = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)flags));
    const __m256i wanted = _mm256_cmpeq_epi32(wide, _mm256_setzero_si256());
    return _mm256_and_ps(_mm256_castsi256_ps(wanted), _mm256_loadu_ps(from));
}

BSW_INLINE narrow_real mul_add_floats(float a, narrow_real b, narrow_real c) {
    return _mm256_fmadd_ps(_mm256_set1_ps(a), b, c);
}

#define BSW_HAS_RECORDS

BSW_INLINE void load_records(const double *const *from, real *first, real *second, real *third) {
    const real even = _mm256_loadu2_m128d(from[2], from[0]);
    const real odd = _mm256_loadu2_m128d(from[3], from[1]);
    *first = _mm256_unpacklo_pd(even, odd);
    *second = _mm256_unpackhi_pd(even, odd);
    *third = _mm256_unpacklo_pd(_mm256_loadu2_m128d(from[2] + 2, from[0] + 2),
                                _mm256_loadu2_m128d(from[3] + 2, from[1] + 2));
}
