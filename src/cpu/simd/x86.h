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
