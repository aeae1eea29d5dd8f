/* backsweep: what is wrong with somebody's own returns.
 *
 * An audit confirms a result to its type's rounding, or gives the formula that the result follows
 * and names the known mistakes that reproduce it. The promises of backsweep.h hold here too.
 * Everything runs on the CPU. */
#ifndef BACKSWEEP_AUDIT_H
#define BACKSWEEP_AUDIT_H

#include <backsweep/backsweep.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This struct never changes. */
typedef struct bsw_term {
    const char *name; /* such as "rewards[t]", "result[t+1]" or "bootstrap" */
    double weight;
} bsw_term;

/* The library owns these three structs, and may add members at their ends. */

/* result[t] at one kind of step, as a sum of terms. */
typedef struct bsw_recurrence {
    const char *where; /* such as "inside" or "terminated" */
    const char *text;  /* both formulas, on a line each */
    const bsw_term *yours, *right;
    int32_t yours_count, right_count;
} bsw_recurrence;

typedef struct bsw_finding {
    const char *kind;    /* such as "forward_pass"; later releases add more */
    const char *message; /* all that follows: a line of sentences, then the formulas */
    const char *cause;   /* what happened, in a sentence */
    const char *fix;     /* what to do, in a sentence */

    int64_t first_step;  /* the earliest time index that is affected */
    int64_t first_index; /* that step's flat index into rewards, in C order */
    double got, right;   /* there. Under whitening, `got` is what the result was before it */
    double share;        /* of the steps compared, from 0 to 1 */
    double used;         /* the gamma, lam, n or eps that was really used; NaN for other kinds */

    int32_t is_note;      /* it leaves the result ok */
    int32_t is_ambiguous; /* the data cannot tell it from another cause */

    int32_t output; /* which of the estimator's outputs it is about, from 0 */
    int32_t formula_count;
    /* Where the result departs from the right formula, by all of its mistakes together. */
    const bsw_recurrence *const *formulas;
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

/* Audits `result`, which stands for the first output on `args` of any estimator but BSW_SCAN. It
 * has the shape of that output, or for an estimator over time may be a number for the first step.
 * `options` is 0 or BSW_AUDIT_FROM_TEXT. A wrong result is no failure: see *verdict, and free it.
 */
BSW_API bsw_status bsw_audit(bsw_estimator estimator, const bsw_array *result, const bsw_args *args,
                             uint32_t options, bsw_verdict **verdict, const bsw_context *context);

/* The same for both outputs of BSW_GAE or BSW_VTRACE. Either may be NULL. */
BSW_API bsw_status bsw_audit_pair(bsw_estimator estimator, const bsw_array *advantages,
                                  const bsw_array *returns, const bsw_args *args, uint32_t options,
                                  bsw_verdict **verdict, const bsw_context *context);

/* Takes NULL too. */
BSW_API void bsw_verdict_free(bsw_verdict *verdict);

#ifdef __cplusplus
}
#endif

#endif
