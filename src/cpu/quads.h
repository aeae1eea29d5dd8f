/* Vectors of float32, for comparisons, which lose nothing in it. One is QUADS groups of four lanes;
 * QUADS is 0 where the instruction set in use has no such vector.
 *
 *   load_quads(from, apart)    four floats for each quad, `apart` floats from those of the last
 *   transpose_quads(v)         within each quad, lane j of v[k] trades places with lane k of v[j]
 *   larger_floats              may lose a NaN
 *   where_greater(a, b, v)     v where a > b, else 0; pick_greater has another else
 *   note_nans(seen, a, b)      marks the lanes where a or b is NaN; saw_nan asks if any is marked
 */
#ifndef BSW_CPU_QUADS_H
#define BSW_CPU_QUADS_H

#include "cpu/vector.h"

#if defined(__AVX2__)
#include <immintrin.h>
#define QUADS 2
#define ON_FLOATS(operation) _mm256_##operation##_ps
typedef __m256 floats;

BSW_INLINE floats load_quads(const float *from, int64_t apart) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from)),
                                _mm_loadu_ps(from + apart), 1);
}
BSW_INLINE floats are_greater(floats a, floats b) { return _mm256_cmp_ps(a, b, _CMP_GT_OQ); }
BSW_INLINE floats are_unordered(floats a, floats b) { return _mm256_cmp_ps(a, b, _CMP_UNORD_Q); }

#elif defined(_MM_SHUFFLE) /* vector.h chose SSE2 */
#define QUADS 1
#define ON_FLOATS(operation) _mm_##operation##_ps
typedef __m128 floats;

BSW_INLINE floats load_quads(const float *from, int64_t apart) {
    return (void)apart, _mm_loadu_ps(from);
}
BSW_INLINE floats are_greater(floats a, floats b) { return _mm_cmpgt_ps(a, b); }
BSW_INLINE floats are_unordered(floats a, floats b) { return _mm_cmpunord_ps(a, b); }

#else
#define QUADS 0
#endif

#if QUADS
BSW_INLINE floats splat_float(float x) { return ON_FLOATS(set1)(x); }
BSW_INLINE floats load_floats(const float *from) { return ON_FLOATS(loadu)(from); }
BSW_INLINE void store_floats(float *to, floats v) { ON_FLOATS(storeu)(to, v); }
BSW_INLINE floats larger_floats(floats a, floats b) { return ON_FLOATS(max)(a, b); }
BSW_INLINE bool saw_nan(floats seen) { return ON_FLOATS(movemask)(seen) != 0; }

BSW_INLINE floats where_greater(floats a, floats b, floats v) {
    return ON_FLOATS(and)(are_greater(a, b), v);
}

BSW_INLINE floats pick_greater(floats a, floats b, floats yes, floats no) {
    return ON_FLOATS(or)(where_greater(a, b, yes), ON_FLOATS(andnot)(are_greater(a, b), no));
}

BSW_INLINE floats note_nans(floats seen, floats a, floats b) {
    return ON_FLOATS(or)(seen, are_unordered(a, b));
}

BSW_INLINE void transpose_quads(floats v[4]) {
    const floats low_01 = ON_FLOATS(unpacklo)(v[0], v[1]);
    const floats high_01 = ON_FLOATS(unpackhi)(v[0], v[1]);
    const floats low_23 = ON_FLOATS(unpacklo)(v[2], v[3]);
    const floats high_23 = ON_FLOATS(unpackhi)(v[2], v[3]);
    v[0] = ON_FLOATS(shuffle)(low_01, low_23, 0x44);
    v[1] = ON_FLOATS(shuffle)(low_01, low_23, 0xee);
    v[2] = ON_FLOATS(shuffle)(high_01, high_23, 0x44);
    v[3] = ON_FLOATS(shuffle)(high_01, high_23, 0xee);
}
#endif

#endif
