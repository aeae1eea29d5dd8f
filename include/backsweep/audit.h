/* backsweep: what is wrong with somebody's own returns.
 *
 * An audit confirms a result to its type's rounding, or names the known mistakes that reproduce it.
 * The promises of backsweep.h hold here too. Everything runs on the CPU. */
#ifndef BACKSWEEP_AUDIT_H
#define BACKSWEEP_AUDIT_H

#include <backsweep/backsweep.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library owns these two structs, and may add members at their ends. */
typedef struct bsw_finding {
    const char *kind;    /* such as "forward_pass"; later releases add more */
    const char *message; /* all that follows, in a few sentences */
    const char *cause;   /* what happened, in a sentence */
    const char *fix;     /* what to do, in a sentence */

    int64_t first_step;  /* the earliest time index that is affected */
    int64_t first_index; /* that step's flat index into rewards, in C order */
    double got, right;   /* there. Under whitening, `got` is what the result was before it */
    double share;        /* of the steps compared, from 0 to 1 */
    double used;         /* the gamma, lam or n that was really used; NaN for other kinds */

    int32_t is_note;      /* it leaves the result ok */
    int32_t is_ambiguous; /* another of the findings would explain the result as well */
} bsw_finding;

typedef struct bsw_verdict {
    int32_t ok; /* every finding is a note */
    int32_t finding_count;
    const bsw_finding *const *findings; /* faults, then notes */
    int64_t steps;                      /* those compared: masked steps are not */
    /* What the data could not show: "termination", "truncation", "mask" and "bootstrap". */
    int32_t untested_count;
    const char *const *untested;
} bsw_verdict;

/* The numbers were read from text: they may have been float32, and rounded to the digits shown. */
#define BSW_AUDIT_FROM_TEXT 1U

/* Audits `result`, which stands for the first output of BSW_RETURNS, BSW_GAE, BSW_LAMBDA_RETURNS or
 * BSW_NSTEP_RETURNS on `args`. It has the shape of rewards, or is a number for the first step.
 * `options` is 0 or BSW_AUDIT_FROM_TEXT. A wrong result is no failure: see *verdict, and free it.
 */
BSW_API bsw_status bsw_audit(bsw_estimator estimator, const bsw_array *result, const bsw_args *args,
                             uint32_t options, bsw_verdict **verdict, const bsw_context *context);

/* Takes NULL too. */
BSW_API void bsw_verdict_free(bsw_verdict *verdict);

#ifdef __cplusplus
}
#endif

#endif
