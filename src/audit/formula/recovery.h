/* The formulas that a result follows, place by place, beside the right ones. */
#ifndef BSW_AUDIT_RECOVERY_H
#define BSW_AUDIT_RECOVERY_H

#include "audit/formula/places.h"
#include "audit/formula/spelling.h"
#include "audit/hypothesis.h"

typedef struct {
    int place;
    bool is_found; /* if not, `yours` means nothing */
    recurrence yours, right;
} place_formulas;

typedef struct {
    formula_constants constants;
    int missing;        /* places at which no formula was found */
    int wrong;          /* places whose formula the right results do not follow */
    int most_steps;     /* that were fitted at one of those */
    bool lacks_rewards; /* at one of those */
    int count;
    /* INSIDE, and then those that have steps and a formula of their own. For a loop that branches,
     * NONZERO_REWARD and ZERO_REWARD alone. */
    place_formulas places[];
} recovery;

static inline bool is_branching(const recovery *found) { return found->places[0].place != INSIDE; }

static inline bool is_wrong(const place_formulas *at) {
    return at->is_found && !is_same_recurrence(&at->yours, &at->right);
}

static inline bool can_have_formulas(const audit_steps *s) {
    return live_from(s, 0, s->count) < s->count && s->n <= LONGEST_N &&
           bsw_is_constant(s, s->gammas) && bsw_is_constant(s, s->lams) &&
           bsw_is_constant(s, s->log_ratios);
}

/* True of NULL. */
static inline bool is_zero(const double *numbers, int64_t count) {
    for (int64_t t = 0; numbers && t < count; t++) {
        if (numbers[t] != 0) return false;
    }
    return true;
}

/* NULL unless it has found one. */
const place_formulas *bsw_formulas_at(const recovery *found, int place);

/* Both give NULL unless a formula holds inside the episodes. The caller frees the result. */

/* Those of the result under audit, from before any whitening. */
recovery *bsw_recover(audit_bench *bench, const audit_steps *steps, whitening how);

/* Those of a hypothesis that neither rounds nor takes another axis. */
recovery *bsw_recover_hypothesis(audit_bench *bench, const audit_steps *steps, hypothesis h);

#endif
