/* result[t] as a weighted sum of the numbers near t. Offsets count unmasked steps. */
#ifndef BSW_AUDIT_RECURRENCE_H
#define BSW_AUDIT_RECURRENCE_H

#include <stdbool.h>

/* In the order in which they are printed. */
typedef enum {
    TERM_REWARDS,
    TERM_VALUES,
    TERM_NEXT_VALUES,
    TERM_TRUNCATED_VALUES,
    TERM_Q_VALUES,
    TERM_BOOTSTRAP,
    TERM_RESULT,
    TERM_ONE, /* the shift of whitening; in no formula that is reported */
    TERM_SOURCES
} term_source;

enum {
    NEARBY = 3,     /* steps either way that a formula may read */
    LONGEST_N = 32, /* the work of a fit grows with the cube of the window */
    MOST_TERMS = LONGEST_N + 16
};

typedef struct {
    term_source source;
    int offset;
    double weight;
} term;

/* In order of source, then offset. No weight is 0. */
typedef struct {
    int count;
    term terms[MOST_TERMS];
} recurrence;

double bsw_weight_of(const recurrence *f, term_source source, int offset);

/* A weight of 0 removes the term. False if there is no room for it. */
bool bsw_set_term(recurrence *f, term changed);

/* a - b, without the terms that agree. */
recurrence bsw_difference(const recurrence *a, const recurrence *b);

static inline bool is_same_recurrence(const recurrence *a, const recurrence *b) {
    return !bsw_difference(a, b).count;
}

/* The result that it goes on from. Its weight is 0 if there is none. */
static inline term carried_term(const recurrence *f) {
    const bool has_one = f->count && f->terms[f->count - 1].source == TERM_RESULT;
    return has_one ? f->terms[f->count - 1] : (term){TERM_RESULT, 0, 0};
}

#endif
