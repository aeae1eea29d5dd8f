#include "audit/formula/right_formula.h"

#include "audit/hypothesis.h"

#include <math.h>

enum { LONGEST = LONGEST_N + 3 };

/* One short sequence of zeros, with the step in question first. */
typedef struct {
    double inputs[TERM_RESULT][LONGEST], log_ratios[LONGEST];
    uint8_t ends[LONGEST];
    int64_t offsets[2];
    audit_steps steps;
    audit_bench bench;
} impulse_test;

static void set_up(impulse_test *test, const regression *r, int place) {
    const audit_steps *given = &r->steps;
    audit_steps *s = &test->steps;
    *s = *given;
    s->sequences = 1;
    s->offsets = test->offsets;
    s->count = r->constants.reach + 2;
    s->rewards = test->inputs[TERM_REWARDS];
    s->bootstraps = test->inputs[TERM_BOOTSTRAP];
    if (s->values) s->values = test->inputs[TERM_VALUES];
    if (s->next_values) s->next_values = test->inputs[TERM_NEXT_VALUES];
    if (s->truncated_values) s->truncated_values = test->inputs[TERM_TRUNCATED_VALUES];
    if (s->q_values) s->q_values = test->inputs[TERM_Q_VALUES];
    for (int t = 0; given->log_ratios && t < LONGEST; t++)
        test->log_ratios[t] = given->log_ratios[0];
    if (s->log_ratios) s->log_ratios = test->log_ratios;
    s->terminated = s->truncated = NULL;
    if (place != INSIDE) {
        const landmark mark = landmark_of(place);
        test->ends[distance_of(place)] = 1;
        s->count = distance_of(place) + (mark < TO_LAST ? 2 : 1);
        if (mark == TO_TERMINATED || mark == TO_LAST_TERMINATED) s->terminated = test->ends;
        if (mark == TO_TRUNCATED || mark == TO_LAST_TRUNCATED) s->truncated = test->ends;
    }
    test->offsets[1] = s->count;
}

static const double *respond(impulse_test *test, term_source source, int offset) {
    attempt a;
    test->inputs[source][offset] = 1;
    bsw_predict(&a, &test->bench, &test->steps, &(hypothesis){0}, RESULT_ONLY);
    test->inputs[source][offset] = 0;
    return a.y;
}

bool bsw_right_formula(const regression *r, int place, recurrence *right) {
    impulse_test test = {.offsets = {0}};
    *right = (recurrence){0};
    set_up(&test, r, INSIDE);
    if (!bsw_open_room(&test.bench.room, &test.steps, 1)) return false;
    /* A distant reward reaches a step only through the result after it. */
    const double *y = respond(&test, TERM_REWARDS, NEARBY);
    const bool goes_on = place == INSIDE || distance_of(place) > 0;
    const double carried =
        goes_on && r->steps.estimator != BSW_NSTEP_RETURNS && y[1] != 0 ? y[0] / y[1] : 0;
    set_up(&test, r, place);
    for (term_source source = 0; source <= TERM_RESULT; source++) {
        const int64_t offsets =
            source >= TERM_BOOTSTRAP ? 1 : smaller(test.steps.count, r->constants.reach + 1);
        for (int offset = 0; r->sources[source] && offset < offsets; offset++) {
            term each = {TERM_RESULT, 1, carried};
            if (source != TERM_RESULT) {
                y = respond(&test, source, offset);
                each = (term){source, offset, y[0] - (goes_on ? carried * y[1] : 0)};
                if (fabs(each.weight) <= 1e-13 * fabs(y[0])) continue;
            }
            const double spelt =
                bsw_spell_weight(&r->constants, each.weight, 1e-13 * fabs(each.weight), NULL);
            if (!isnan(spelt)) each.weight = spelt;
            bsw_set_term(right, each);
        }
    }
    bsw_close_room(&test.bench.room);
    return !test.bench.room.failed;
}
