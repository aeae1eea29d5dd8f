/* How finely the numbers under audit were kept, and so how far they may be from exact. */
#ifndef BSW_AUDIT_PRECISION_H
#define BSW_AUDIT_PRECISION_H

#include "audit/steps.h"

/* An error of `relative` times a size, plus `absolute`. */
typedef struct {
    double relative, absolute;
} allowance;

typedef struct {
    allowance each_step; /* of the terms that a step adds; it accumulates as they do */
    allowance stored;    /* of the result itself */
    /* A step's rounding in the declared types alone. Beside float64, each_step is wider, since an
     * input or a single term may have been float32. */
    allowance declared;
    double running_sum; /* relative: its rounding at a step that does not discount it */

    /* What the result's numbers look like, whatever its type says. */
    bool whole;
    bool fits[BSW_BFLOAT16 + 1]; /* all are numbers of that floating type, or the inputs are */
    allowance digits;            /* if they are short decimals, what such rounding loses; or 0 */
} audit_precision;

/* Of numbers that the audit computed itself. */
audit_precision bsw_exact_precision(void);

audit_precision bsw_find_precision(const audit_steps *steps, const bsw_args *args, int result_type,
                                   bool from_text);

/* The most that rounding to a floating type changes a number by. */
allowance bsw_rounding_of(bsw_type type);
double bsw_round_to(bsw_type type, double number);

/* A step rounds about this often, counting its discount and its inputs. */
enum { ROUNDINGS_IN_A_STEP = 8 };

#endif
