#include "cells.h"

#include <math.h>
#include <stdint.h>

enum { MOST_DIGITS = 400 }; /* "%f" of the largest double has 309 */

static const char *const missing_words[] = {"",     "nan",  "-nan", "na",   "n/a",
                                            "#n/a", "none", "null", "<na>", NULL};
/* Spreadsheets write TRUE and FALSE in their own language. */
static const char *const true_words[] = {
    "true", "1",    "yes",       "t",          "y",    "wahr",   "ja",   "vrai",   "oui",
    "vero", "waar", "verdadero", "verdadeiro", "sant", "prawda", "tosi", "ИСТИНА", NULL};
static const char *const false_words[] = {
    "false", "0",      "no",     "f",     "n",     "falsch",  "nein",    "faux", "non",
    "falso", "onwaar", "falskt", "usann", "FAŁSZ", "epätosi", "EPÄTOSI", "ЛОЖЬ", NULL};
static const char *const wrappers[] = {"tensor(", "array(", "Array(",     "np.",
                                       "numpy.",  "jnp.",   "tf.Tensor(", NULL};

static bool is_one_of(bsw_span cell, const char *const *words) {
    for (; *words; words++)
        if (bsw_same_in_any_case(cell, bsw_span_of(*words))) return true;
    return false;
}

bool bsw_is_missing(bsw_span cell) {
    return cell.size == 0 || (!bsw_is_digit(cell.data[0]) && is_one_of(cell, missing_words));
}

bool bsw_is_spreadsheet_error(bsw_span text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#NUM!",
                                         "#REF!", "#NAME?",  NULL};
    for (const char *const *error = errors; *error && bsw_starts_with(text, "#"); error++)
        if (bsw_starts_with(text, *error)) return true;
    return false;
}

bool bsw_is_formula(bsw_span text) {
    if (text.size == 0) return false;
    char first = text.data[0];
    return first == '=' || first == '@' ||
           ((first == '+' || first == '-') && (bsw_contains(text, '(') || bsw_contains(text, '|')));
}

/* What Python prints for one element: [1.], np.float32(1.0), np.True_, tensor([1.], device=...). */
static bsw_span unwrap(bsw_span cell) {
    if (bsw_same(cell, bsw_span_of("np.True_"))) return bsw_span_of("true");
    if (bsw_same(cell, bsw_span_of("np.False_"))) return bsw_span_of("false");
    for (const char *const *wrapper = wrappers; *wrapper && bsw_ends_with(cell, ")"); wrapper++) {
        if (!bsw_starts_with(cell, *wrapper) || !bsw_contains(cell, '(')) continue;
        const char *start = (const char *)memchr(cell.data, '(', cell.size) + 1;
        bsw_span inside = bsw_between(start, cell.data + cell.size - 1);
        const char *comma = memchr(start, ',', inside.size);
        if (comma && !bsw_contains(inside, '=')) return cell;
        cell = comma ? bsw_between(start, comma) : inside;
        break;
    }
    bsw_span inside = cell;
    while (bsw_starts_with(inside, "[") && bsw_ends_with(inside, "]"))
        inside = bsw_trim((bsw_span){inside.data + 1, inside.size - 2});
    return bsw_contains(inside, ',') || bsw_contains(inside, ' ') ? cell : inside;
}

static bool skip(bsw_span *rest, const char *start) {
    if (!bsw_starts_with(*rest, start)) return false;
    *rest = bsw_after(*rest, strlen(start));
    return true;
}

static bool skip_sign(bsw_span *rest) {
    return !skip(rest, "+") && (skip(rest, "-") || skip(rest, "\xE2\x88\x92"));
}

typedef struct digits {
    char text[MOST_DIGITS + 16]; /* with room for an exponent */
    size_t count;
    uint64_t value; /* wraps beyond 19 digits, where it is not used */
} digits;

static size_t take_digits(bsw_span *rest, digits *all) {
    size_t count = 0;
    for (; count < rest->size && bsw_is_digit(rest->data[count]) && all->count < MOST_DIGITS;
         count++) {
        all->text[all->count++] = rest->data[count];
        all->value = all->value * 10 + (uint64_t)(rest->data[count] - '0');
    }
    *rest = bsw_after(*rest, count);
    return count;
}

static bool skip_group_mark(bsw_span *rest, char decimal) {
    return skip(rest, decimal == '.' ? "," : ".") || skip(rest, "'") || skip(rest, " ") ||
           skip(rest, "\xC2\xA0") || skip(rest, "\xE2\x80\xAF") || skip(rest, "\xE2\x80\x99");
}

static bool take_exponent(bsw_span *rest, int *exponent) {
    if (!skip(rest, "e") && !skip(rest, "E")) return true;
    bool negative = skip_sign(rest);
    if (rest->size == 0 || !bsw_is_digit(rest->data[0])) return false;
    int size = 0;
    for (; rest->size > 0 && bsw_is_digit(rest->data[0]); *rest = bsw_after(*rest, 1))
        if (size < 100000) size = size * 10 + (rest->data[0] - '0');
    *exponent += negative ? -size : size;
    return true;
}

static double scale(digits *all, int exponent) {
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    /* Both operands are exact, so the quotient is rounded once (Clinger's fast path). */
    if (all->count <= 15 && exponent <= 0 && exponent >= -15)
        return (double)all->value / powers[-exponent];
    char *end = all->text + all->count;
    *end++ = 'e';
    *end++ = exponent < 0 ? '-' : '+';
    for (int left = exponent < 0 ? -exponent : exponent, unit = 1000000; unit > 0; unit /= 10)
        *end++ = (char)('0' + left / unit % 10);
    *end = '\0';
    return bsw_from_chars(all->text, (size_t)(end - all->text));
}

static bool parse(bsw_span rest, char decimal, double *value) {
    bool negative = skip_sign(&rest);
    digits all;
    all.count = 0;
    all.value = 0;
    size_t leading = take_digits(&rest, &all);
    if (leading >= 1 && leading <= 3 && all.text[0] != '0')
        while (rest.size > 3 && skip_group_mark(&rest, decimal))
            if (take_digits(&rest, &all) != 3) return false;
    int exponent = 0;
    if (rest.size > 0 && rest.data[0] == decimal) {
        rest = bsw_after(rest, 1);
        exponent = -(int)take_digits(&rest, &all);
    }
    if (all.count == 0 || !take_exponent(&rest, &exponent) || rest.size > 0) return false;
    double size = scale(&all, exponent);
    *value = negative ? -size : size;
    return true;
}

static bool is_infinity(bsw_span cell, double *value) {
    static const char *const words[] = {"inf", "infinity", NULL};
    bool negative = skip_sign(&cell);
    if (!is_one_of(cell, words)) return false;
    *value = negative ? -INFINITY : INFINITY;
    return true;
}

bsw_reading bsw_read_number(bsw_span cell, char *decimal, double *value) {
    if (*decimal && parse(cell, *decimal, value)) return BSW_READ;
    *value = NAN;
    if (cell.size > 0 && !bsw_is_digit(cell.data[cell.size - 1])) {
        bsw_span inside = unwrap(cell);
        /* Python prints a point whatever the file's decimal mark. */
        if (inside.size != cell.size && parse(inside, '.', value)) return BSW_READ;
        if (is_infinity(inside, value)) return BSW_READ;
        if (bsw_is_missing(inside)) return BSW_MISSING;
    }
    if (cell.size == 0) return BSW_MISSING;
    double with_point = 0, with_comma = 0;
    bool point = parse(cell, '.', &with_point), comma = parse(cell, ',', &with_comma);
    if (!point && !comma) return BSW_UNREADABLE;
    if (*decimal) return BSW_OTHER_MARK;
    if (point && comma && with_point != with_comma) return BSW_AMBIGUOUS;
    if (point != comma) *decimal = point ? '.' : ',';
    *value = point ? with_point : with_comma;
    return BSW_READ;
}

bool bsw_is_number(bsw_span cell) {
    char decimal = 0;
    double value;
    bsw_reading reading = bsw_read_number(cell, &decimal, &value);
    return reading == BSW_READ || reading == BSW_AMBIGUOUS;
}

bsw_reading bsw_read_flag(bsw_span cell, bool *flag) {
    /* Nearly every flag is one of these four. */
    *flag = bsw_same(cell, bsw_span_of("True")) || bsw_same(cell, bsw_span_of("1"));
    if (*flag || bsw_same(cell, bsw_span_of("False")) || bsw_same(cell, bsw_span_of("0")))
        return BSW_READ;
    cell = unwrap(cell);
    double number;
    if (parse(cell, bsw_contains(cell, ',') ? ',' : '.', &number)) {
        *flag = number == 1;
        return *flag || number == 0 ? BSW_READ : BSW_UNREADABLE;
    }
    if (is_one_of(cell, false_words)) return BSW_READ;
    *flag = is_one_of(cell, true_words);
    if (*flag) return BSW_READ;
    return bsw_is_missing(cell) ? BSW_MISSING : BSW_UNREADABLE;
}

bsw_span bsw_format_number(double value, char decimal, char buffer[BSW_NUMBER_SIZE]) {
    if (isnan(value)) return bsw_span_of("nan");
    if (isinf(value)) return bsw_span_of(value < 0 ? "-inf" : "inf");
    if (value == 0) return bsw_span_of("0");
    size_t size = bsw_to_chars(value, buffer);
    char *point = decimal == ',' ? memchr(buffer, '.', size) : NULL;
    if (point) *point = ',';
    return (bsw_span){buffer, size};
}
