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
#endif
