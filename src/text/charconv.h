/* Plain decimal text to and from double: charconv.cpp where C++17 is at hand, else charconv_libc.c.
 */
#ifndef BSW_TEXT_CHARCONV_H
#define BSW_TEXT_CHARCONV_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 15 digits is the most that survive text -> double -> text, so 0.9 * 4.545 prints as 4.0905. */
enum { BSW_DIGITS = 15, BSW_NUMBER_SIZE = 32 };

/* `text` is NUL-terminated and valid: digits, then perhaps an exponent, with no sign or point. */
double bsw_from_chars(const char *text, size_t size);

/* As "%.15g" in the C locale, for a finite value. Returns the length; need not add a NUL. */
size_t bsw_to_chars(double value, char text[BSW_NUMBER_SIZE]);

#ifdef __cplusplus
}
#endif

#endif
