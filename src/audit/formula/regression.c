#include "audit/formula/regression.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_ROUNDS = 8, /* of adding a step that the sample's formula misses */
    MOST_DECIMALS = 7,
    FEWEST_MISSES = 3, /* one wrong number fails at its own step and at the one that reads it */
    FEW_ROWS = 12,     /* above which a fit finds whatever a single edit would */
    MOST_DROPPED = 5,  /* terms of a prior, for every subset of them to be tried */
    /* A formula must match this many more digits than it took to choose it, so that one in 10,000
     * is chance. Choosing a term takes about 2, and choosing among all single edits 4. */
    SPARE_DIGITS = 4,
    DIGITS_OF_A_TERM = 2,
    DIGITS_OF_AN_EDIT = 4
};

static int most_columns(const regression *r) {
    return TERM_BOOTSTRAP * (2 * r->constants.reach + 1) + MOST_TERMS + 1;
}

bool bsw_open_regression(regression *r) {
    /* Some times as many rows as a formula has terms. */
    r->most_rows = 48 + 4 * r->constants.reach + MOST_ROUNDS;
    const size_t width = (size_t)most_columns(r) + 1, height = (size_t)r->most_rows;
    r->rows = malloc(height * sizeof *r->rows);
    r->columns = malloc(width * sizeof *r->columns);
    r->cells = malloc(width * (2 * height + width + 1) * sizeof *r->cells);
    return r->rows && r->columns && r->cells;
}

void bsw_close_regression(regression *r) {
    free(r->rows);
    free(r->columns);
    free(r->cells);
}

BSW_INLINE bool is_in_sequence(const regression *r, regression_row at, int offset) {
    const int64_t *bounds = r->steps.offsets + at.sequence;
    return at.t + offset >= bounds[0] && at.t + offset < bounds[1];
}

BSW_INLINE double term_at(const regression *r, regression_row at, term which) {
    const double *numbers = r->sources[which.source];
    if (which.source == TERM_ONE) return 1;
    if (!numbers || !is_in_sequence(r, at, which.offset)) return 0;
    const double number =
        numbers[which.source == TERM_BOOTSTRAP ? at.sequence : at.t + which.offset];
    /* An input that no step uses may hold anything. */
    return which.source == TERM_RESULT || isfinite(number) ? number : 0;
}

double bsw_term_at(const regression *r, regression_row at, term which) {
    return term_at(r, at, which);
}

/* The same for every formula, so that none can widen it. */
static double size_near(const regression *r, regression_row at) {
    double size = fabs(term_at(r, at, (term){TERM_BOOTSTRAP, 0, 1}));
    for (term_source source = 0; source <= TERM_RESULT; source++) {
        if (!r->sources[source] || source == TERM_BOOTSTRAP) continue;
        double largest = 0;
        for (int offset = -r->constants.reach; offset <= r->constants.reach; offset++) {
            const double own = fabs(term_at(r, at, (term){source, offset, 1}));
            if (own > largest && isfinite(own)) largest = own;
        }
        size += largest;
    }
    return size;
}

static double tolerance_for(const regression *r, double size) {
    return r->tolerance.relative * size + r->tolerance.absolute;
}

bool bsw_holds_at(const regression *r, const recurrence *f, regression_row at) {
    const double theirs = r->steps.theirs[at.t];
    double sum = 0;
    for (const term *each = f->terms; each < f->terms + f->count; each++)
        sum += each->weight * term_at(r, at, *each);
    const double miss = fabs(sum - theirs);
    if (!isfinite(miss)) return false;
    return miss <= tolerance_for(r, fabs(theirs)) || miss <= tolerance_for(r, size_near(r, at));
}

static bool holds_in_sample(const regression *r, const recurrence *f) {
    for (int row = 0; row < r->row_count; row++) {
        if (!bsw_holds_at(r, f, r->rows[row])) return false;
    }
    return true;
}

bool bsw_is_right_in_disguise(const regression *r, const recurrence *f) {
    regression right = *r;
    right.steps.theirs = right.sources[TERM_RESULT] = r->right_results;
    return holds_in_sample(&right, f);
}

/* Moves `at` to the first step of `place` from there on. */
BSW_INLINE bool seek(const regression *r, int place, regression_row *at, int64_t end) {
    while (at->t < end && r->place[at->t] != place)
        at->t++;
    while (at->t < end && r->steps.offsets[at->sequence + 1] <= at->t)
        at->sequence++;
    return at->t < end;
}

static int64_t count_steps(const regression *r, int place, int64_t begin, int64_t end) {
    int64_t count = 0;
    for (int64_t t = begin; t < end; t++)
        count += r->place[t] == (uint16_t)place;
    return count;
}

void bsw_sample_rows(regression *r, int place, int64_t begin, int64_t end) {
    const int64_t stride =
        larger(divide_up(count_steps(r, place, begin, end), r->most_rows - MOST_ROUNDS), 1);
    r->row_count = 0;
    for (regression_row at = {begin, 0}; seek(r, place, &at, end);) {
        r->rows[r->row_count++] = at;
        for (int64_t to_skip = stride; to_skip > 0 && at.t < end;) {
            const int64_t stop = smaller(at.t + to_skip, end);
            to_skip -= count_steps(r, place, at.t, stop);
            at.t = stop;
        }
    }
}

typedef struct {
    int rows;      /* that are no repeats, as they are in episodes of constant rewards */
    double digits; /* to which a row is known */
} sample_evidence;

static sample_evidence weigh_sample(const regression *r) {
    sample_evidence e = {0, 0};
    double sizes = 0, tolerances = 0;
    for (int row = 0; row < r->row_count; row++) {
        const regression_row at = r->rows[row];
        bool is_new = true;
        for (int earlier = 0; is_new && earlier < row; earlier++) {
            bool is_same = true;
            for (term_source source = 0; is_same && source <= TERM_RESULT; source++) {
                const term own = {source, 0, 1};
                is_same = term_at(r, at, own) == term_at(r, r->rows[earlier], own);
            }
            is_new = !is_same;
        }
        e.rows += is_new;
        sizes += size_near(r, at);
        tolerances += tolerance_for(r, size_near(r, at));
    }
    if (sizes > tolerances) e.digits = log10(sizes / tolerances);
    return e;
}

/* Adds every input that `f` lacks, the nearest first. */
static int list_inputs(const regression *r, const recurrence *f, term *into) {
    int count = 0;
    for (int rank = 0; rank <= 2 * r->constants.reach; rank++) {
        const int offset = rank % 2 ? (rank + 1) / 2 : -rank / 2;
        for (term_source source = 0; source <= (offset ? TERM_Q_VALUES : TERM_BOOTSTRAP);
             source++) {
            if (r->sources[source] && bsw_weight_of(f, source, offset) == 0)
                into[count++] = (term){source, offset, 1};
        }
    }
    return count;
}

/* Fits what `fixed` leaves to the terms of `start` and up to `most_added` other inputs. */
static bool fit(regression *r, const recurrence *fixed, const recurrence *start, int most_added,
                recurrence *fitted) {
    memcpy(r->columns, start->terms, (size_t)start->count * sizeof(term));
    const int rows = r->row_count;
    const int count =
        start->count + (most_added ? list_inputs(r, start, r->columns + start->count) : 0);
    double *weights = r->cells + (count + 1) * rows;
    const fit_table table = {rows, count, r->cells, weights + count};
    for (int row = 0; row < rows; row++) {
        const regression_row at = r->rows[row];
        const double tolerance = tolerance_for(r, size_near(r, at));
        double left = r->steps.theirs[at.t];
        for (const term *each = fixed->terms; each < fixed->terms + fixed->count; each++)
            left -= each->weight * term_at(r, at, *each);
        for (int index = 0; index < count; index++)
            r->cells[index * rows + row] = term_at(r, at, r->columns[index]) / tolerance;
        r->cells[count * rows + row] = left / tolerance;
    }
    bool is_exact = bsw_fit_columns(&table, start->count, most_added, weights);
    *fitted = *fixed;
    for (int index = 0; index < count; index++) {
        r->columns[index].weight = weights[index];
        is_exact &= bsw_set_term(fitted, r->columns[index]);
    }
    return is_exact;
}

/* Fixes one of the weights that are still free, if the others can make up for the change. */
static bool try_weight(regression *r, recurrence *f, recurrence *fixed, term changed) {
    recurrence trial = *f, more = *fixed;
    bsw_set_term(&trial, changed);
    bsw_set_term(&more, changed);
    if (!holds_in_sample(r, &trial)) {
        const recurrence free_terms = bsw_difference(&trial, &more);
        if (!fit(r, &more, &free_terms, 0, &trial)) return false;
    }
    *f = trial;
    *fixed = more;
    return true;
}

/* How far from the truth a fitted weight may be: a generous multiple of the sample's precision. */
static double margin_of(sample_evidence e) { return fmin(1000 * pow(10, -e.digits), 0.05); }

static void drop_needless_terms(regression *r, recurrence *f, double margin) {
    const recurrence before = *f;
    for (const term *each = before.terms; each < before.terms + before.count; each++) {
        recurrence none = {0};
        if (fabs(each->weight) <= margin)
            try_weight(r, f, &none, (term){each->source, each->offset, 0});
    }
}

bool bsw_fit_sample(regression *r, const recurrence *start, recurrence *fitted) {
    const sample_evidence e = weigh_sample(r);
    if (e.digits <= 0) return false;
    const double spare = (e.rows - start->count) * e.digits - SPARE_DIGITS;
    if (spare < 0 ||
        !fit(r, &(recurrence){0}, start, (int)(spare / (e.digits + DIGITS_OF_A_TERM)), fitted))
        return false;
    drop_needless_terms(r, fitted, margin_of(e));
    return true;
}

static int rows_that_read(const regression *r, term which) {
    int count = 0;
    for (int row = 0; row < r->row_count; row++)
        count += term_at(r, r->rows[row], which) != 0;
    return count;
}

/* Code has short weights, so each becomes the shortest that fits. False if one is any number at
 * all, and rests on so few steps that it could absorb any error there. */
static bool round_weights(regression *r, const recurrence *right, double margin, recurrence *f) {
    const recurrence before = *f;
    recurrence fixed = {0};
    for (const term *each = before.terms; each < before.terms + before.count; each++) {
        const double weight = bsw_weight_of(f, each->source, each->offset);
        term changed = {each->source, each->offset,
                        bsw_weight_of(right, each->source, each->offset)};
        bool is_done = fabs(changed.weight - weight) <= margin && try_weight(r, f, &fixed, changed);
        for (int closer = 0; !is_done && closer < 4; closer++) {
            changed.weight =
                bsw_spell_weight(&r->constants, weight, ldexp(margin, -3 * closer), NULL);
            /* On coarse numbers some product is always in reach, though a typed weight is nearer.
             */
            const double typed = fabs(rint(100 * weight) / 100 - weight);
            is_done = fabs(changed.weight - weight) <= 4 * typed + 1e-9 &&
                      try_weight(r, f, &fixed, changed);
        }
        if (!is_done && rows_that_read(r, changed) < 3) return false;
        for (int decimals = 1; !is_done && decimals <= MOST_DECIMALS; decimals++) {
            changed.weight = rint(weight * pow(10, decimals)) / pow(10, decimals);
            is_done = fabs(changed.weight - weight) <= margin && try_weight(r, f, &fixed, changed);
        }
    }
    return true;
}

/* A recurrence can be solved for its other result, or substituted into itself, and stay true. The
 * form to show is the one nearest to the right formula, in which errors do not grow. */
static int cost_of(const recurrence *f, const recurrence *right) {
    return 2 * bsw_difference(f, right).count + f->count + (fabs(carried_term(f).weight) > 1);
}

static recurrence inputs_of(const recurrence *f) {
    recurrence inputs = *f;
    while (carried_term(&inputs).weight != 0)
        inputs.count--;
    return inputs;
}

/* Results depend on each other, so a fit is given one or two of them, not all. */
static bool fit_sample(regression *r, const priors *likely, sample_evidence e, recurrence *best) {
    static const int carried[][2] = {{1}, {0}, {-1}, {2}, {3}, {-2}, {-3}, {1, 2}};
    enum { USUAL = 3 };
    const recurrence *right = &likely->formulas[0];
    bool has_one = false;
    for (size_t way = 0; way < sizeof carried / sizeof *carried && !(has_one && way >= USUAL);
         way++) {
        if (carried[way][0] * likely->direction < 0) continue;
        for (int prior = 0; prior < smaller(likely->count, 2); prior++) {
            recurrence start = inputs_of(&likely->formulas[prior]), f;
            for (int which = 0; which < 2 && carried[way][which]; which++)
                bsw_set_term(&start, (term){TERM_RESULT, carried[way][which], 1});
            if (!bsw_fit_sample(r, &start, &f) || !round_weights(r, right, margin_of(e), &f))
                continue;
            if (!has_one || cost_of(&f, right) < cost_of(best, right)) *best = f;
            has_one = true;
        }
    }
    return has_one;
}

static bool drop_terms(const regression *r, const recurrence *prior, recurrence *f) {
    for (unsigned dropped = 1; prior->count <= MOST_DROPPED && dropped < 1U << prior->count;
         dropped++) {
        f->count = 0;
        for (int index = 0; index < prior->count; index++) {
            if (!(dropped >> index & 1)) f->terms[f->count++] = prior->terms[index];
        }
        if (holds_in_sample(r, f)) return true;
    }
    return false;
}

/* Gives `which` a spelt weight that makes `f` hold, if there is one. */
static bool reweigh(regression *r, term which, sample_evidence e, recurrence *f) {
    if (rows_that_read(r, which) * e.digits < SPARE_DIGITS + DIGITS_OF_AN_EDIT) return false;
    recurrence others = *f, trial;
    bsw_set_term(&others, (term){which.source, which.offset, 0});
    if (!fit(r, &others, &(recurrence){1, {which}}, 0, &trial)) return false;
    which.weight = bsw_spell_weight(
        &r->constants, bsw_weight_of(&trial, which.source, which.offset), margin_of(e) / 64, NULL);
    if (isnan(which.weight) || !bsw_set_term(&trial, which) || !holds_in_sample(r, &trial))
        return false;
    *f = trial;
    return true;
}

/* Moves one term, or else changes or adds one. */
static bool edit_a_term(regression *r, const recurrence *prior, int direction, sample_evidence e,
                        recurrence *f) {
    term targets[TERM_BOOTSTRAP * (2 * LONGEST_N + 3) + MOST_TERMS + 2 * NEARBY + 1];
    memcpy(targets, prior->terms, (size_t)prior->count * sizeof(term));
    int count = prior->count + list_inputs(r, prior, targets + prior->count);
    for (int offset = -NEARBY; offset <= NEARBY; offset++) {
        if (offset && offset * direction >= 0) targets[count++] = (term){TERM_RESULT, offset, 1};
    }
    for (const term *moved = prior->terms; moved < prior->terms + prior->count; moved++) {
        for (const term *to = targets; to < targets + count; to++) {
            *f = *prior;
            bsw_set_term(f, (term){moved->source, moved->offset, 0});
            const double weight = bsw_weight_of(f, to->source, to->offset) + moved->weight;
            bsw_set_term(f, (term){to->source, to->offset, weight});
            if (holds_in_sample(r, f)) return true;
        }
    }
    for (const term *changed = targets; changed < targets + count; changed++) {
        *f = *prior;
        if (reweigh(r, *changed, e, f)) return true;
    }
    return false;
}

static bool explain_sample(regression *r, const priors *likely, recurrence *f, bool *is_fitted) {
    *is_fitted = false;
    for (int prior = 0; prior < likely->count; prior++) {
        *f = likely->formulas[prior];
        if (holds_in_sample(r, f)) return true;
    }
    const sample_evidence e = weigh_sample(r);
    const double spare = e.rows * e.digits - SPARE_DIGITS;
    for (int prior = 0; e.rows < FEW_ROWS && spare >= 1 && prior < likely->count; prior++) {
        if (drop_terms(r, &likely->formulas[prior], f)) return true;
    }
    for (int prior = 0; e.rows < FEW_ROWS && spare >= DIGITS_OF_AN_EDIT && prior < likely->count;
         prior++) {
        if (edit_a_term(r, &likely->formulas[prior], likely->direction, e, f)) return true;
    }
    *is_fitted = true;
    return fit_sample(r, likely, e, f);
}

static void drop_terms_outside(const regression *r, recurrence *f) {
    for (int index = f->count - 1; index >= 0; index--) {
        const term each = f->terms[index];
        bool is_read = false;
        for (int row = 0; row < r->row_count; row++)
            is_read |= is_in_sequence(r, r->rows[row], each.offset);
        if (!is_read) bsw_set_term(f, (term){each.source, each.offset, 0});
    }
}

/* A term that is 0 throughout the sample is not shown to be missing. */
static void restore_unseen_terms(const regression *r, const recurrence *right, recurrence *f) {
    for (const term *each = right->terms; each < right->terms + right->count; each++) {
        if (each->source != TERM_RESULT && !rows_that_read(r, *each)) bsw_set_term(f, *each);
    }
}

bool bsw_lacks_rewards(const regression *r, int place) {
    for (int offset = -1; offset <= 1; offset++) {
        bool is_inside = false, is_seen = false;
        for (regression_row at = {0, 0}; !is_seen && seek(r, place, &at, r->steps.count); at.t++) {
            is_inside |= is_in_sequence(r, at, offset);
            is_seen = term_at(r, at, (term){TERM_REWARDS, offset, 1}) != 0;
        }
        if (is_inside && !is_seen) return true;
    }
    return false;
}

static bool find_miss(regression *r, int place, const recurrence *f, regression_row *at) {
    for (int index = 0; index < r->suspect_count; index++) {
        *at = r->suspects[index];
        if (r->place[at->t] == place && !bsw_holds_at(r, f, *at)) return true;
    }
    for (*at = (regression_row){0, 0}; seek(r, place, at, r->steps.count); at->t++) {
        if (bsw_holds_at(r, f, *at)) continue;
        if (r->suspect_count < MOST_SUSPECTS) r->suspects[r->suspect_count++] = *at;
        return true;
    }
    return false;
}

/* Free weights can bend the right formula through a wrong number or two. */
static bool fails_often(const regression *r, int place, const recurrence *right) {
    int misses = 0;
    for (regression_row at = {0, 0}; misses < FEWEST_MISSES && seek(r, place, &at, r->steps.count);
         at.t++)
        misses += !bsw_holds_at(r, right, at);
    return misses == FEWEST_MISSES;
}

bool bsw_find_formula(regression *r, int place, const priors *likely, recurrence *found) {
    bsw_sample_rows(r, place, 0, r->steps.count);
    for (int round = 0; r->row_count && round < MOST_ROUNDS; round++) {
        bool is_fitted;
        if (!explain_sample(r, likely, found, &is_fitted)) return false;
        restore_unseen_terms(r, &likely->formulas[0], found);
        if (place != INSIDE) drop_terms_outside(r, found);
        regression_row at;
        if (!find_miss(r, place, found, &at))
            return !is_fitted || fails_often(r, place, &likely->formulas[0]);
        r->rows[r->row_count++] = at;
    }
    return false;
}
