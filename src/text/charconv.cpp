#include "charconv.h"

#include <charconv>
#include <cstdlib>

double bsw_from_chars(const char *text, size_t size) {
    double value = 0;
    if (std::from_chars(text, text + size, value).ec == std::errc()) return value;
    return std::strtod(text, nullptr); // out of range: this gives the infinity or the zero
}

size_t bsw_to_chars(double value, char text[BSW_NUMBER_SIZE]) {
    char *end = text + BSW_NUMBER_SIZE;
    return std::to_chars(text, end, value, std::chars_format::general, BSW_DIGITS).ptr - text;
}
