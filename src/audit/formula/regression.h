/* The formula that holds at every step of one place. The steps are the rows of a regression. */
#ifndef BSW_AUDIT_REGRESSION_H
#define BSW_AUDIT_REGRESSION_H

#include "audit/formula/least_squares.h"
#include "audit/formula/places.h"
#include "audit/formula/spelling.h"
#include "audit/precision.h"

typedef struct {
    int64_t t, sequence;
} regression_row;

enum { MOST_SUSPECTS = 16 };

typedef struct {
    audit_steps steps;                   /* the unmasked ones */
    const double *sources[TERM_SOURCES]; /* NULL if absent, or 0 throughout */
    const double *right_results;
    formula_constants constants;
    allowance tolerance; /* of a step, in the largest numbers near it */
    uint16_t *place;     /* of each step */
    /* Steps at which a formula failed before. Trying them first spares passes over large data. */
    regression_row suspects[MOST_SUSPECTS];
    int suspect_count;

    /* The sample that is fitted, and room to do it in. */
    regression_row *rows;
    int row_count, most_rows;
    term *columns;
    double *cells;
} regression;

/* Needs the members above `rows`. Close it after a failure too. */
bool bsw_open_regression(regression *r);
void bsw_close_regression(regression *r);

/* A term outside the step's sequence is 0. */
double bsw_term_at(const regression *r, regression_row at, term which);
bool bsw_holds_at(const regression *r, const recurrence *f, regression_row at);

/* Whether the right results follow `f` too, at the sample's steps. A recurrence can be solved for
 * its other result, or substituted into itself, and so step over a wrong number. */
bool bsw_is_right_in_disguise(const regression *r, const recurrence *f);

/* Whether the reward at or beside a step of `place` is always 0, and so hides its weight. */
bool bsw_lacks_rewards(const regression *r, int place);

/* Makes the sample from the steps of `place` between `begin` and `end`. */
void bsw_sample_rows(regression *r, int place, int64_t begin, int64_t end);

/* Fits the sample with the terms of `start` and as few more inputs as will do. */
bool bsw_fit_sample(regression *r, const recurrence *start, recurrence *fitted);

enum { MOST_PRIORS = 5 };

/* What the formula is likely to be, or to be near. The first is the right one. */
typedef struct {
    recurrence formulas[MOST_PRIORS];
    int count;
    int direction; /* the sign of the offset of any result that it may read; 0 for either */
} priors;

/* False if there is none, or too few steps to be sure of it. */
bool bsw_find_formula(regression *r, int place, const priors *likely, recurrence *found);

#endif
