/* What the x86 instruction sets share. */
#include <immintrin.h>

BSW_INLINE lanes zero_bytes(__m128i bytes) {
    return (lanes)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
}

BSW_INLINE lanes sixteen_flags(const uint8_t *from) {
    return zero_bytes(_mm_loadu_si128((const __m128i *)from)) ^ 0xffffU;
}

BSW_INLINE lanes eight_flags(const uint8_t *from) {
    return zero_bytes(_mm_loadl_epi64((const __m128i *)from)) ^ 0xffffU;
}

#if defined(__AVX2__)
#define BSW_HAS_WIDE_FLAGS
BSW_INLINE lanes wide_flags(const uint8_t *from) {
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return ~(lanes)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
}

BSW_INLINE uint64_t wide_ones(const void *from, int size, uint64_t one, uint64_t *others) {
    __m256i rest = _mm256_setzero_si256();
    uint64_t bits = 0;
    BSW_UNROLL for (int part = 0; part < 2 * size; part++) {
        const __m256i numbers = _mm256_loadu_si256((const __m256i *)from + part);
        const __m256i is_one = size == 4
                                   ? _mm256_cmpeq_epi32(numbers, _mm256_set1_epi32((int)one))
                                   : _mm256_cmpeq_epi64(numbers, _mm256_set1_epi64x((int64_t)one));
        const int found = size == 4 ? _mm256_movemask_ps(_mm256_castsi256_ps(is_one))
                                    : _mm256_movemask_pd(_mm256_castsi256_pd(is_one));
        bits |= (uint64_t)(unsigned)found << part * 32 / size;
        rest = _mm256_or_si256(rest, _mm256_andnot_si256(is_one, numbers));
    }
    const __m128i half =
        _mm_or_si128(_mm256_castsi256_si128(rest), _mm256_extracti128_si256(rest, 1));
    *others |= (uint64_t)(_mm_cvtsi128_si64(half) | _mm_extract_epi64(half, 1));
    return bits;
}

BSW_INLINE void spread_wide_flags(uint8_t *to, lanes bits) {
    const int64_t ones = 0x0101010101010101;
    const __m256i bytes = _mm256_shuffle_epi8(_mm256_set1_epi32((int)bits),
                                              _mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones));
    const __m256i places = _mm256_set1_epi64x((int64_t)0x8040201008040201U);
    _mm256_storeu_si256((__m256i *)to, _mm256_and_si256(bytes, places));
}
#endif
