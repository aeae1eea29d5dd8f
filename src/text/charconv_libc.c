#include "charconv.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double bsw_from_chars(const char *text, size_t size) {
    (void)size;
    return strtod(text, NULL);
}

size_t bsw_to_chars(double value, char text[BSW_NUMBER_SIZE]) {
    int size = snprintf(text, BSW_NUMBER_SIZE, "%.*g", BSW_DIGITS, value);
    char *comma = strchr(text, ','); /* a host program may have set a locale */
    if (comma) *comma = '.';
    return (size_t)size;
}
