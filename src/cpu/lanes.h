/* What reductions need of a vector, beyond vector.h. */
#ifndef BSW_CPU_LANES_H
#define BSW_CPU_LANES_H

#include "cpu/vector.h"

enum { FLAG_BLOCK = 16, WHOLE_BLOCK = 0xffff };

BSW_INLINE double sum_of_lanes(real v) {
    BSW_UNROLL for (int by = LANES / 2; by; by /= 2) v = v + shift_down(v, v, by);
    return first_lane(v);
}

/* In every lane. It may lose a NaN. */
BSW_INLINE real largest_lane(real v) {
    BSW_UNROLL for (int by = LANES / 2; by; by /= 2) v = at_least(v, shift_down(v, v, by));
    return v;
}

/* A bit for each of up to FLAG_BLOCK flags from `at`, all set if there are no flags. Those up to
 * `end` may be read, which is faster than reading just a few. */
BSW_INLINE lanes flags_at(const uint8_t *flags, int64_t at, int count, int64_t end) {
    if (!flags) return first_lanes(count);
    if (count == FLAG_BLOCK || at + FLAG_BLOCK <= end)
        return sixteen_flags(flags + at) & first_lanes(count);
    return load_flags(flags + at, count);
}

#if !defined(BSW_HAS_RECORDS)
/* The first three of four doubles, from an address for each lane. */
BSW_INLINE void load_records(const double *const *from, real *first, real *second, real *third) {
    double column[3][LANES];
    BSW_UNROLL for (int lane = 0; lane < LANES; lane++) {
        column[0][lane] = from[lane][0];
        column[1][lane] = from[lane][1];
        column[2][lane] = from[lane][2];
    }
    *first = load_float64(column[0], LANES);
    *second = load_float64(column[1], LANES);
    *third = load_float64(column[2], LANES);
}
#endif

/* Of up to 32 bits; without POPCNT, the builtin would be a call. */
BSW_INLINE int count_bits(lanes bits) {
    bits -= bits >> 1 & 0x55555555U;
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0fU) * 0x01010101U >> 24);
}

BSW_INLINE int count_word_bits(uint64_t bits) {
    return count_bits((lanes)bits) + count_bits((lanes)(bits >> 32));
}

/* `bits` is not 0. */
BSW_INLINE int lowest_bit(uint64_t bits) {
#if defined(__GNUC__)
    return __builtin_ctzll(bits);
#else
    return count_word_bits(~bits & (bits - 1));
#endif
}

#endif
