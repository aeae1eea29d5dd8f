/* The catalogue of known mistakes. */
#ifndef BSW_AUDIT_MISTAKES_H
#define BSW_AUDIT_MISTAKES_H

#include "audit/attempt.h"

/* Which steps a mistake's result at t depends on, and so which windows of the data can test it. */
typedef enum {
    SEES_AHEAD,
    SEES_BEHIND,
    SEES_FAR_END, /* each sequence's results are in reverse order */
    SEES_SEQUENCE,
    SEES_ALL
} mistake_reach;

typedef enum {
    EXACT,
    ROUNDED, /* reproduces a result only to the nearest whole number */
    BLURRED  /* only says that rounding could account for it, and so is tried after the others */
} mistake_sharpness;

typedef struct {
    const char *kind;
    int forms; /* the ways in which people make it */
    /* Changes the inputs. False if this form cannot be made on them. */
    bool (*alter)(attempt *a, int form);
    const char *cause, *fix;
    /* Moves or scales the kernel's result, and then its tolerance. May be NULL. */
    void (*finish)(attempt *a, double *y, int form);
    mistake_reach reach;
    mistake_sharpness sharpness;
    bool needs_plain_sum; /* of one term a step, which an estimator with ratios is not */
} mistake;

/* In the order in which two of them apply. The last has no kind. */
extern const mistake bsw_mistakes[];

/* The first that is made so. */
const mistake *bsw_mistake_made_by(bool (*alter)(attempt *a, int form));

/* It changes the numbers, and not the formula. */
static inline bool is_rounding(const mistake *made) {
    return made &&
           (!strcmp(made->kind, "low_precision") || !strcmp(made->kind, "integer_rounding"));
}

#endif
