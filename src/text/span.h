/* Bytes that somebody else owns, with no terminating NUL. */
#ifndef BSW_TEXT_SPAN_H
#define BSW_TEXT_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct bsw_span {
    const char *data;
    size_t size;
} bsw_span;

/* Unlike those of <ctype.h>, these ignore the locale. */
static inline bool bsw_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool bsw_is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static inline bool bsw_is_lower(char c) { return c >= 'a' && c <= 'z'; }
static inline bool bsw_is_blank(char c) { return c == ' ' || c == '\t'; }
static inline bool bsw_is_newline(char c) { return c == '\n' || c == '\r'; }
static inline char bsw_lower(char c) { return (char)(bsw_is_upper(c) ? c - 'A' + 'a' : c); }

static inline bsw_span bsw_span_of(const char *text) { return (bsw_span){text, strlen(text)}; }

static inline bsw_span bsw_between(const char *start, const char *end) {
    return (bsw_span){start, (size_t)(end - start)};
}

static inline bsw_span bsw_after(bsw_span span, size_t count) {
    return (bsw_span){span.data + count, span.size - count};
}

static inline bool bsw_same(bsw_span a, bsw_span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bsw_same_in_any_case(bsw_span a, bsw_span b) {
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++)
        if (bsw_lower(a.data[i]) != bsw_lower(b.data[i])) return false;
    return true;
}

static inline bool bsw_starts_with(bsw_span span, const char *start) {
    size_t size = strlen(start);
    return span.size >= size && memcmp(span.data, start, size) == 0;
}

static inline bool bsw_ends_with(bsw_span span, const char *end) {
    size_t size = strlen(end);
    return span.size >= size && memcmp(span.data + span.size - size, end, size) == 0;
}

static inline bool bsw_contains(bsw_span span, char c) {
    return span.size > 0 && memchr(span.data, c, span.size) != NULL;
}

/* Drops blanks, and the no-break spaces that pasted text brings, from both ends. */
static inline bsw_span bsw_trim(bsw_span span) {
    while (span.size > 0) {
        if (bsw_is_blank(span.data[0]))
            span = bsw_after(span, 1);
        else if (bsw_is_blank(span.data[span.size - 1]))
            span.size--;
        else if (bsw_starts_with(span, "\xC2\xA0"))
            span = bsw_after(span, 2);
        else if (bsw_ends_with(span, "\xC2\xA0"))
            span.size -= 2;
        else
            break;
    }
    return span;
}

#endif
