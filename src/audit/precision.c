#include "audit/precision.h"

#include <math.h>

enum {
    MOST_DECIMALS = 12,
    FEWEST_SIGNIFICANT = 4 /* fewer digits are more likely exact than rounded */
};

/* Far above float64's own rounding, which allows for sums in any order and for powers of gamma. */
static const double FLOAT64_ALLOWANCE = 0x1p-43;

static int significand_bits(bsw_type type) {
    return type == BSW_BFLOAT16 ? 8 : type == BSW_FLOAT16 ? 11 : type == BSW_FLOAT32 ? 24 : 53;
}

static int least_exponent(bsw_type type) {
    return type == BSW_FLOAT16 ? -13 : type == BSW_FLOAT64 ? -1021 : -125;
}

/* Subnormals may have been flushed to 0. */
allowance bsw_rounding_of(bsw_type type) {
    const int lost = type == BSW_FLOAT16 ? significand_bits(type) : 0;
    return (allowance){ldexp(1, -significand_bits(type)), ldexp(1, least_exponent(type) - lost)};
}

/* A sum with a large enough number has its last place where the type has it. */
double bsw_round_to(bsw_type type, double number) {
    if (type == BSW_FLOAT64 || !(fabs(number) < 0x1p900)) return number;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    const int64_t exponent = larger((int64_t)(bits >> 52 & 0x7FF), 1022 + least_exponent(type));
    bits = (uint64_t)(exponent + 53 - significand_bits(type)) << 52 | (uint64_t)1 << 51;
    double large;
    memcpy(&large, &bits, sizeof large);
    return (number + large) - large;
}

static bool all_fit(const audit_steps *steps, bsw_type type) {
    for (int64_t t = steps->judged_begin; t < steps->judged_end; t++) {
        const double number = steps->theirs[t];
        if (is_live(steps, t) && isfinite(number) && bsw_round_to(type, number) != number)
            return false;
    }
    return true;
}

typedef struct {
    int decimals, significant; /* the most that any number needs; decimals is -1 if too many */
} digit_counts;

static digit_counts count_digits(const audit_steps *steps, const double *numbers, int64_t begin,
                                 int64_t end) {
    digit_counts most = {0, 0};
    double largest_digits = 0;
    for (int64_t t = begin; numbers && t < end; t++) {
        if (!is_live(steps, t) || !isfinite(numbers[t])) continue;
        int decimals = 0;
        double scale = 1;
        for (; fabs(rint(numbers[t] * scale) / scale - numbers[t]) > 0; decimals++) {
            if (decimals == MOST_DECIMALS) return (digit_counts){-1, 0};
            scale *= 10;
        }
        most.decimals = (int)larger(most.decimals, decimals);
        largest_digits = fmax(largest_digits, fabs(numbers[t] * scale));
    }
    most.significant = largest_digits >= 1 ? (int)log10(largest_digits + 0.5) + 1 : 0;
    return most;
}

/* Text has either fixed decimals or fixed significant digits, and this allows for both. */
static allowance lost_to_digits(digit_counts digits) {
    if (digits.decimals <= 0) return (allowance){0, 0};
    return (allowance){digits.significant >= FEWEST_SIGNIFICANT ? 5 * pow(10, -digits.significant)
                                                                : 0,
                       0.5 * pow(10, -digits.decimals)};
}

/* An input with fewer digits than the result was not cut short by the format that wrote both. */
static void allow_for_text(audit_precision *precision, const audit_steps *steps,
                           const double *input, digit_counts result) {
    const digit_counts digits = count_digits(steps, input, 0, steps->count);
    const allowance lost = lost_to_digits(digits);
    const bool is_as_long = digits.decimals >= result.decimals ||
                            (digits.significant >= result.significant && lost.relative > 0);
    if (result.decimals <= 0 || !is_as_long) return;
    if (digits.significant >= result.significant)
        precision->each_step.relative += 2 * lost.relative;
    precision->each_step.absolute += 2 * lost.absolute;
}

static bool is_narrow(int type) { return is_floating(type) && type != BSW_FLOAT64; }

static allowance rounding_of_a_step(bsw_type type) {
    const allowance one = bsw_rounding_of(type);
    return (allowance){fmax(ROUNDINGS_IN_A_STEP * one.relative, FLOAT64_ALLOWANCE), one.absolute};
}

audit_precision bsw_exact_precision(void) {
    const allowance step = rounding_of_a_step(BSW_FLOAT64);
    return (audit_precision){.each_step = step,
                             .stored = bsw_rounding_of(BSW_FLOAT64),
                             .declared = step,
                             .running_sum = step.relative};
}

audit_precision bsw_find_precision(const audit_steps *steps, const bsw_args *args, int result_type,
                                   bool from_text) {
    audit_precision precision = {0};
    bool is_single_precision = from_text || is_narrow(result_type);
    for (int id = 0; id < ARG_COUNT; id++) {
        const int type = argument_in(args, id)->type;
        if (!is_narrow(type) || bsw_arguments[id].range == RANGE_FLAG) continue;
        is_single_precision = precision.fits[type] = true;
    }
    const bsw_type sums = is_single_precision ? BSW_FLOAT32 : BSW_FLOAT64;
    precision.each_step = precision.declared = rounding_of_a_step(sums);
    precision.each_step.relative = rounding_of_a_step(BSW_FLOAT32).relative;
    precision.stored = bsw_rounding_of(is_narrow(result_type) ? (bsw_type)result_type : sums);

    precision.fits[BSW_FLOAT32] = !is_single_precision && all_fit(steps, BSW_FLOAT32);
    precision.running_sum =
        (precision.fits[BSW_FLOAT32] ? precision.each_step : precision.declared).relative;
    precision.fits[BSW_FLOAT16] |= all_fit(steps, BSW_FLOAT16);
    precision.fits[BSW_BFLOAT16] |= all_fit(steps, BSW_BFLOAT16);
    const digit_counts digits =
        count_digits(steps, steps->theirs, steps->judged_begin, steps->judged_end);
    precision.whole = digits.decimals == 0;
    precision.digits = lost_to_digits(digits);
    if (!from_text) return precision;
    precision.stored.relative += precision.digits.relative;
    precision.stored.absolute += precision.digits.absolute;
    allow_for_text(&precision, steps, steps->rewards, digits);
    allow_for_text(&precision, steps, steps->values, digits);
    allow_for_text(&precision, steps, steps->next_values, digits);
    precision.declared = precision.each_step;
    precision.running_sum = precision.each_step.relative;
    return precision;
}
