/* A vector of doubles in the instruction set that BSW_SIMD_HEADER names (by default, one double).
 * Each header in simd/ defines:
 *
 *   real, LANES, LEVELS    the vector, its width, and the width's logarithm
 *   splat, splat_first     a number, or lane 0, in every lane; first_lane reads lane 0
 *   mul_add(a, b, c)       a * b + c
 *   at_most, at_least      limit v, and keep its NaN
 *   to_exponent(v)         the double whose sign and exponent are the lowest 12 bits of v
 *   absolute, less         less gives a bit for each lane, clear for NaN
 *   blend(where, yes, no)  by lane
 *   shift_down(v, above, by)   lane i + by of v followed by `above`; `by` is 1, 2 or 4
 *   partners(v, level)     in groups of 2 << level lanes: the upper half's first lane throughout
 *                          the lower half, and 0 in the upper half
 *   load_, store_float32, _float64    the first `count` lanes; the rest load as 0
 *   eight_flags, sixteen_flags        a bit for each byte that is not 0
 *
 * One that defines BSW_HAS_FLAG_WORDS also has:
 *
 *   sixty_four_flags, spread_flags    the same for 64, and back
 *   find_ones              a bit for each of 64 numbers of 4 or 8 bytes that equals `one`; the
 *                          bits of the others are added to a vector of raw_bits
 *
 * One that defines BSW_HAS_RECORDS has its own load_records (lanes.h).
 *
 * And one that defines BSW_HAS_FLOATS, a vector of `narrow_real`:
 *
 *   load_floats_unless     0 in the lanes whose flag, a byte, is set
 *   mul_add_floats         rounded once */
#ifndef BSW_CPU_VECTOR_H
#define BSW_CPU_VECTOR_H

#include "core/types.h"

typedef unsigned lanes;

#ifndef BSW_SIMD_HEADER
#define BSW_SIMD_HEADER "cpu/simd/scalar.h"
#endif
#include BSW_SIMD_HEADER

BSW_INLINE lanes first_lanes(int count) { return (1U << count) - 1; }
#define ALL_LANES first_lanes(LANES)

/* Costs nothing where the compiler knows the lanes, which gives steps without flags their own
 * instance of the same code. Bits past the last lane are ignored. */
BSW_INLINE real choose(lanes where, real yes, real no) {
    where &= ALL_LANES;
    if (BSW_KNOWN(where) && where == ALL_LANES) return yes;
    if (BSW_KNOWN(where) && where == 0) return no;
    return blend(where, yes, no);
}

/* The lanes that have a partner at `level`, and `partners` for bits. */
BSW_INLINE lanes lower_halves(int level) {
    return (level == 0 ? 0x55U : level == 1 ? 0x33U : 0x0fU) & ALL_LANES;
}

BSW_INLINE lanes partner_bits(lanes bits, int level) {
    const lanes group_starts = (level == 0 ? 0x55U : level == 1 ? 0x11U : 0x01U) & ALL_LANES;
    return (bits >> (1 << level) & group_starts) * first_lanes(1 << level);
}

/* `type` is BSW_FLOAT32 or BSW_FLOAT64. */
BSW_INLINE real load(bsw_type type, const void *data, int64_t index, int count) {
    return type == BSW_FLOAT32 ? load_float32((const float *)data + index, count)
                               : load_float64((const double *)data + index, count);
}

BSW_INLINE void store(bsw_type type, void *data, int64_t index, real v, int count) {
    if (type == BSW_FLOAT32) {
        store_float32((float *)data + index, v, count);
    } else {
        store_float64((double *)data + index, v, count);
    }
}

/* `distance` bytes from an address, which may lie outside its array. */
BSW_INLINE void prefetch(const void *from, int64_t distance) {
    BSW_PREFETCH((const void *)((uintptr_t)from +
                                (uintptr_t)distance)); /* NOLINT(performance-no-int-to-ptr) */
}

/* Up to sixteen flags as bits. */
BSW_INLINE lanes load_flags(const uint8_t *from, int count) {
    if (count == 16) return sixteen_flags(from);
    if (count >= 8) return eight_flags(from) | eight_flags(from + count - 8) << (count - 8);
    lanes bits = 0;
    for (int lane = 0; lane < count; lane++)
        bits |= (lanes)(from[lane] != 0) << lane;
    return bits;
}

#if !defined(BSW_HAS_FLAG_WORDS)
BSW_INLINE uint64_t sixty_four_flags(const uint8_t *from) {
    uint64_t bits = 0;
    BSW_UNROLL for (int at = 0; at < 64; at += 16) bits |= (uint64_t)sixteen_flags(from + at) << at;
    return bits;
}

/* 64 bytes, each 0 unless its bit is set. */
BSW_INLINE void spread_flags(uint8_t *to, uint64_t bits) {
    uint64_t places;
    memcpy(&places, (const uint8_t[]){1, 2, 4, 8, 16, 32, 64, 128}, sizeof places);
    BSW_UNROLL for (int at = 0; at < 64; at += 8) {
        const uint64_t bytes = (bits >> at & 0xff) * 0x0101010101010101U & places;
        memcpy(to + at, &bytes, sizeof bytes);
    }
}
#endif

/* Up to 64. */
BSW_INLINE uint64_t word_of_flags(const uint8_t *from, int count) {
    if (count == 64) return sixty_four_flags(from);
    uint64_t bits = 0;
    for (int at = 0; at < count; at += 16)
        bits |= (uint64_t)load_flags(from + at, (int)smaller(16, count - at)) << at;
    return bits;
}

#endif
