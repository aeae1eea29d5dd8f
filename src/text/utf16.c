#include "utf16.h"

#include <stdint.h>

/* A code point from PAIRED on is two surrogates, a high and a low one, with ten bits each. */
enum { HIGH = 0xD800, LOW = 0xDC00, TEN_BITS = 0x3FF, PAIRED = 0x10000, HIGHEST = 0x10FFFF };

static bool is_surrogate(uint32_t point) { return point >= HIGH && point <= LOW + TEN_BITS; }

static int utf8_size(uint32_t point) {
    return 1 + (point >= 0x80) + (point >= 0x800) + (point >= PAIRED);
}

static uint32_t get_unit(const char *at, bool big_endian) {
    return (uint32_t)(uint8_t)at[!big_endian] << 8 | (uint8_t)at[big_endian];
}

static void put_unit(uint32_t unit, bool big_endian, char **to) {
    (*to)[!big_endian] = (char)(unit >> 8);
    (*to)[big_endian] = (char)unit;
    *to += 2;
}

bool bsw_from_utf16(bsw_span *from, bool big_endian, char **to) {
    static const uint8_t first_marks[] = {0, 0, 0xC0, 0xE0, 0xF0};
    while (from->size >= 2) {
        uint32_t point = get_unit(from->data, big_endian);
        if (is_surrogate(point)) {
            if (point >= LOW) return false;
            if (from->size < 4) break;
            const uint32_t low = get_unit(from->data + 2, big_endian);
            if (!is_surrogate(low) || low < LOW) return false;
            point = PAIRED + ((point - HIGH) << 10 | (low - LOW));
        }
        const int size = utf8_size(point);
        *(*to)++ = (char)(first_marks[size] | point >> 6 * (size - 1));
        for (int left = size - 2; left >= 0; left--)
            *(*to)++ = (char)(0x80 | (point >> 6 * left & 0x3F));
        *from = bsw_after(*from, point < PAIRED ? 2 : 4);
    }
    return true;
}

bool bsw_to_utf16(bsw_span *from, bool big_endian, char **to) {
    while (from->size > 0) {
        const uint8_t *bytes = (const uint8_t *)from->data, first = bytes[0];
        if ((first & 0xC0) == 0x80 || first >= 0xF8) return false;
        const int size = 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
        if (from->size < (size_t)size) break;
        uint32_t point = size == 1 ? first : first & 0x7F >> size;
        for (int i = 1; i < size; i++) {
            if ((bytes[i] & 0xC0) != 0x80) return false;
            point = point << 6 | (bytes[i] & 0x3F);
        }
        if (utf8_size(point) != size || is_surrogate(point) || point > HIGHEST) return false;
        if (point >= PAIRED) put_unit(HIGH + ((point - PAIRED) >> 10), big_endian, to);
        put_unit(point < PAIRED ? point : LOW + (point & TEN_BITS), big_endian, to);
        *from = bsw_after(*from, (size_t)size);
    }
    return true;
}
