/* Flags and discounts are tested by their bits, so that one loop serves all types of a size. The
 * loops are written for the compiler to vectorise. */
#ifndef BSW_CPU_FLAG_LOOPS_H
#define BSW_CPU_FLAG_LOOPS_H

#include "cpu/kernels.h"
#include "cpu/vector.h"

enum { STRETCH = 2048 }; /* flags that are packed at once */

/* A number is 0 if it has no bit of `magnitude`. Positive ones rise with their bits, up to `top`.
 */
typedef struct {
    uint64_t magnitude, top;
} encoding;

/* `top` is 1, or for RANGE_NOT_NEGATIVE the type's largest number. */
static encoding encoding_of(int type, bsw_range range) {
    const bool to_one = range != RANGE_NOT_NEGATIVE;
    switch (type) {
    case BSW_FLOAT64: return (encoding){INT64_MAX, (uint64_t)(to_one ? 0x3ff : 0x7ff) << 52};
    case BSW_FLOAT32: return (encoding){INT32_MAX, to_one ? 0x3f800000U : 0x7f800000U};
    case BSW_FLOAT16: return (encoding){INT16_MAX, to_one ? 0x3c00U : 0x7c00U};
    case BSW_BFLOAT16: return (encoding){INT16_MAX, to_one ? 0x3f80U : 0x7f80U};
    default: break;
    }
    const uint64_t largest =
        type >= BSW_UINT8 ? UINT64_MAX : ((uint64_t)1 << (8 * type_size(type) - 1)) - 1;
    return (encoding){UINT64_MAX, to_one ? 1 : largest};
}

/* Returns 0 if all are in range. For flags, it also writes each as a byte. A macro, because vectors
 * hold most when the arithmetic is as narrow as the data. */
#define TEST_NUMBERS(word)                                                                         \
    BSW_INLINE uint64_t test_##word(const char *from, int64_t stride, int64_t count,               \
                                    encoding code, bsw_range range, uint8_t *restrict flags) {     \
        const word top = (word)code.top;                                                           \
        word outside = 0;                                                                          \
        for (int64_t at = 0; at < count; at++) {                                                   \
            word bits;                                                                             \
            memcpy(&bits, from + at * stride * (int64_t)sizeof bits, sizeof bits);                 \
            const word size = bits & (word)code.magnitude;                                         \
            outside |= (range == RANGE_FLAG ? bits == top : bits <= top) ? 0 : size;               \
            if (range == RANGE_FLAG) flags[at] = size != 0;                                        \
        }                                                                                          \
        return outside;                                                                            \
    }
TEST_NUMBERS(uint8_t)
TEST_NUMBERS(uint16_t)
TEST_NUMBERS(uint32_t)
TEST_NUMBERS(uint64_t)

BSW_INLINE uint64_t test_numbers(int64_t size, const char *from, int64_t stride, int64_t count,
                                 encoding code, bsw_range range, uint8_t *flags) {
    return size == 1   ? test_uint8_t(from, stride, count, code, range, flags)
           : size == 2 ? test_uint16_t(from, stride, count, code, range, flags)
           : size == 4 ? test_uint32_t(from, stride, count, code, range, flags)
                       : test_uint64_t(from, stride, count, code, range, flags);
}

/* The CPU's own prefetcher stops at the end of a page. */
BSW_INLINE void prefetch_word(const char *from, int64_t size) {
    enum { LEAD_BYTES = 2048 };
    BSW_UNROLL for (int64_t line = 0; line < size; line++) prefetch(from, LEAD_BYTES + line * 64);
}

/* The last batch may overlap the one before: seeing a number twice changes nothing. */
BSW_INLINE bool test_row(int64_t size, const char *from, int64_t stride, int64_t count,
                         encoding code, bsw_range range, uint8_t *flags) {
    enum { BATCH = BSW_WORD };
    if (stride != 1 || count < BATCH)
        return !test_numbers(size, from, stride, count, code, range, flags);
    uint64_t outside = 0;
    for (int64_t done = 0; done < count; done += BATCH) {
        const int64_t at = smaller(done, count - BATCH);
        prefetch_word(from + at * size, size);
        outside |= test_numbers(size, from + at * size, 1, BATCH, code, range,
                                range == RANGE_FLAG ? flags + at : NULL);
    }
    return !outside;
}

BSW_INLINE bool test_patch(const bsw_patch *given, encoding code, bsw_range range, uint8_t *flags) {
    const bsw_patch patch = *given;
    const int64_t size = type_size(patch.type);
    const int64_t stride = patch.column_stride;
    bool fits = true;
    for (int64_t row = 0; row < patch.rows; row++) {
        const char *from = (const char *)patch.data + row * patch.row_stride * size;
        uint8_t *to = range == RANGE_FLAG ? flags + row * patch.columns : NULL;
        fits &= size == 1   ? test_row(1, from, stride, patch.columns, code, range, to)
                : size == 2 ? test_row(2, from, stride, patch.columns, code, range, to)
                : size == 4 ? test_row(4, from, stride, patch.columns, code, range, to)
                            : test_row(8, from, stride, patch.columns, code, range, to);
    }
    return fits;
}

/* Writes packed rows of bytes, and returns whether all were 0 or 1. */
BSW_NOINLINE bool gather_flags(const bsw_patch *from, uint8_t *to) {
    return test_patch(from, encoding_of(from->type, RANGE_FLAG), RANGE_FLAG, to);
}

#if defined(BSW_HAS_FLAG_WORDS)
BSW_INLINE bool pack_words(const char *from, int size, int64_t words, encoding code,
                           uint64_t *bits) {
    raw_bits found = {0};
    for (int64_t word = 0; word < words; word++, from += size * BSW_WORD) {
        prefetch_word(from, size);
        bits[word] = find_ones(from, size, code.top, &found);
    }
    uint64_t others = 0;
    for (size_t lane = 0; lane < sizeof found / sizeof *bits; lane++)
        others |= (uint64_t)found[lane];
    return !((size == 4 ? others | others >> 32 : others) & code.magnitude);
}
#endif

/* One row of up to STRETCH flags. */
static bool pack_stretch(const bsw_patch *from, uint64_t *bits) {
    const bool in_words = from->column_stride == 1 && from->columns % BSW_WORD == 0;
    if (in_words && from->type == BSW_BOOL) {
        for (int64_t at = 0; at < from->columns; at += BSW_WORD)
            *bits++ = sixty_four_flags((const uint8_t *)from->data + at);
        return true;
    }
#if defined(BSW_HAS_FLAG_WORDS)
    if (in_words && type_size(from->type) >= 4) {
        const encoding code = encoding_of(from->type, RANGE_FLAG);
        const int64_t words = from->columns / BSW_WORD;
        return type_size(from->type) == 4 ? pack_words(from->data, 4, words, code, bits)
                                          : pack_words(from->data, 8, words, code, bits);
    }
#endif
    _Alignas(64) uint8_t flags[STRETCH + BSW_WORD];
    const bool fits = gather_flags(from, flags);
    memset(flags + from->columns, 0, BSW_WORD);
    for (int64_t at = 0; at < from->columns; at += BSW_WORD)
        *bits++ = sixty_four_flags(flags + at);
    return fits;
}

static bool pack_flags(const bsw_patch *from, uint64_t *bits) {
    uint64_t unwanted[STRETCH / BSW_WORD];
    bool fits = true;
    for (int64_t row = 0; row < from->rows; row++) {
        for (int64_t column = 0; column < from->columns; column += STRETCH) {
            const bsw_patch part = part_of(from, row, 1, column, STRETCH);
            fits &= pack_stretch(&part, bits ? bits : unwanted);
            if (bits) bits += divide_up(part.columns, BSW_WORD);
        }
    }
    return fits;
}

static void unpack_flags(const uint64_t *bits, int64_t first, int64_t count, uint8_t *to) {
    const int shift = (int)(first % BSW_WORD);
    bits += first / BSW_WORD;
    for (int64_t at = 0; at < count; at += BSW_WORD, bits++) {
        const bool straddles = shift && shift + count - at > BSW_WORD;
        spread_flags(to + at, bits[0] >> shift | (straddles ? bits[1] << (BSW_WORD - shift) : 0));
    }
}

static bool all_in_range(const bsw_patch *patch, bsw_range range) {
    if (patch->type == BSW_BOOL) return true;
    return range == RANGE_FLAG
               ? pack_flags(patch, NULL)
               : test_patch(patch, encoding_of(patch->type, range), RANGE_UNIT, NULL);
}

#endif
