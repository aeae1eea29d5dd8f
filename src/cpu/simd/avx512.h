/* AVX-512 F, DQ, BW and VL. vector.h says what each name means. */
#include "cpu/simd/x86.h"

typedef __m512d real;
enum { LANES = 8, LEVELS = 3 };

BSW_INLINE real splat(double x) { return _mm512_set1_pd(x); }
BSW_INLINE double first_lane(real v) { return _mm_cvtsd_f64(_mm512_castpd512_pd128(v)); }
BSW_INLINE real splat_first(real v) { return _mm512_broadcastsd_pd(_mm512_castpd512_pd128(v)); }
BSW_INLINE real mul_add(real a, real b, real c) { return _mm512_fmadd_pd(a, b, c); }
BSW_INLINE real at_most(real v, real limit) { return _mm512_min_pd(limit, v); }
BSW_INLINE real at_least(real v, real limit) { return _mm512_max_pd(limit, v); }
BSW_INLINE real to_exponent(real v) {
    return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(v), 52));
}
BSW_INLINE real absolute(real v) { return _mm512_abs_pd(v); }
BSW_INLINE lanes less(real a, real b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }

BSW_INLINE real blend(lanes where, real yes, real no) {
    return _mm512_mask_blend_pd((__mmask8)where, no, yes);
}

BSW_INLINE real shift_down(real v, real above, int by) {
    const __m512i low = _mm512_castpd_si512(v);
    const __m512i high = _mm512_castpd_si512(above);
    return _mm512_castsi512_pd(by == 1   ? _mm512_alignr_epi64(high, low, 1)
                               : by == 2 ? _mm512_alignr_epi64(high, low, 2)
                                         : _mm512_alignr_epi64(high, low, 4));
}

BSW_INLINE real partners(real v, int level) {
    if (level == 0) return _mm512_unpackhi_pd(v, splat(0));
    if (level == 1) return _mm512_maskz_permutex_pd(0x33, v, 0xaa);
    return _mm512_maskz_permutexvar_pd(0x0f, _mm512_set1_epi64(4), v);
}

BSW_INLINE __mmask8 first_few(int count) { return (__mmask8)((1U << count) - 1); }

BSW_INLINE real load_float64(const double *from, int count) {
    return count == LANES ? _mm512_loadu_pd(from) : _mm512_maskz_loadu_pd(first_few(count), from);
}

BSW_INLINE real load_float32(const float *from, int count) {
    if (BSW_KNOWN(count) && count == 1)
        return _mm512_zextpd128_pd512(_mm_cvtps_pd(_mm_load_ss(from)));
    return _mm512_cvtps_pd(count == LANES ? _mm256_loadu_ps(from)
                                          : _mm256_maskz_loadu_ps(first_few(count), from));
}

BSW_INLINE void store_float64(double *to, real v, int count) {
    count == LANES ? _mm512_storeu_pd(to, v) : _mm512_mask_storeu_pd(to, first_few(count), v);
}

BSW_INLINE void store_float32(float *to, real v, int count) {
    if (BSW_KNOWN(count) && count == 1) {
        *to = (float)first_lane(v);
        return;
    }
    const __m256 narrow = _mm512_cvtpd_ps(v);
    count == LANES ? _mm256_storeu_ps(to, narrow)
                   : _mm256_mask_storeu_ps(to, first_few(count), narrow);
}

#define BSW_HAS_FLAG_WORDS

BSW_INLINE uint64_t sixty_four_flags(const uint8_t *from) {
    const __m512i bytes = _mm512_loadu_si512(from);
    return _mm512_test_epi8_mask(bytes, bytes);
}

BSW_INLINE void spread_flags(uint8_t *to, uint64_t bits) {
    _mm512_storeu_si512(to, _mm512_movm_epi8(bits));
}

typedef __m512i raw_bits;

BSW_INLINE uint64_t find_ones(const void *from, int size, uint64_t one, raw_bits *others) {
    uint64_t bits = 0;
    BSW_UNROLL for (int part = 0; part < size; part++) {
        const __m512i numbers = _mm512_loadu_si512((const __m512i *)from + part);
        const unsigned differ =
            size == 4 ? _mm512_cmpneq_epi32_mask(numbers, _mm512_set1_epi32((int)one))
                      : _mm512_cmpneq_epi64_mask(numbers, _mm512_set1_epi64((int64_t)one));
        *others = size == 4 ? _mm512_mask_or_epi32(*others, (__mmask16)differ, *others, numbers)
                            : _mm512_mask_or_epi64(*others, (__mmask8)differ, *others, numbers);
        bits |= (uint64_t)differ << part * 64 / size;
    }
    return ~bits;
}

#define BSW_HAS_FLOATS

typedef __m512 narrow_real;

BSW_INLINE narrow_real load_floats_unless(const uint8_t *flags, const float *from) {
    const __m128i bytes = _mm_loadu_si128((const __m128i *)flags);
    return _mm512_maskz_mov_ps(_mm_testn_epi8_mask(bytes, bytes), _mm512_loadu_ps(from));
}

BSW_INLINE narrow_real mul_add_floats(float a, narrow_real b, narrow_real c) {
    return _mm512_fmadd_ps(_mm512_set1_ps(a), b, c);
}

#define BSW_HAS_RECORDS

BSW_INLINE real two_records(const double *low, const double *high) {
    return _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(low)), _mm256_loadu_pd(high),
                              1);
}

BSW_INLINE void load_records(const double *const *from, real *first, real *second, real *third) {
    const real a = two_records(from[0], from[2]), b = two_records(from[1], from[3]);
    const real c = two_records(from[4], from[6]), d = two_records(from[5], from[7]);
    const real low = _mm512_unpacklo_pd(a, b), high = _mm512_unpacklo_pd(c, d);
    *first = _mm512_shuffle_f64x2(low, high, 0x88);
    *second = _mm512_shuffle_f64x2(_mm512_unpackhi_pd(a, b), _mm512_unpackhi_pd(c, d), 0x88);
    *third = _mm512_shuffle_f64x2(low, high, 0xdd);
}
