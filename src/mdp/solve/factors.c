/* State reduction (Grassmann, Taksar and Heyman, 1985): a pivot is the sum of the ways out of a
 * state, so nothing is subtracted, however slowly the chain mixes.
 *
 * Each round eliminates states that cause little fill and have no rows between them (Saad, 1996),
 * and then rewrites what is left in one pass. So a cycle halves each round, and a state that all
 * others lead to costs no more than its rows. */
#include "mdp/solve/factors.h"

#include <math.h>
#include <string.h>

enum { FREE = -1, BLOCKED = -2 };

struct bsw_factors {
    /* In order of elimination. `to` is divided by the pivot, and `from` is not. */
    int32_t done;
    int32_t *order;
    double *pivot;
    bsw_sparse from, to;

    /* What is left. */
    int32_t left;
    int32_t *live;
    bsw_sparse rows, spare; /* in the order of `live` */

    /* By state. */
    double *exit;
    int32_t *place;    /* in `order`, or FREE or BLOCKED */
    int64_t *arrivals; /* how many rows lead to it; once it has a place, its next slot in `from` */
    int32_t *slot;     /* its place in the row being written, plus 1; else 0 */

    double roundings; /* that rows have suffered, summed over the rows */
    int64_t work;
    double phase; /* of the latest sample */
};

bsw_factors *bsw_factors_new(int64_t states) {
    bsw_factors *f = new_zeros(1, sizeof *f);
    if (!f) return NULL;
    *f = (bsw_factors){.order = new_zeros(states, sizeof(int32_t)),
                       .pivot = new_zeros(states, sizeof(double)),
                       .from.first = new_zeros(states + 1, sizeof(int64_t)),
                       .to.first = new_zeros(states + 1, sizeof(int64_t)),
                       .live = new_zeros(states, sizeof(int32_t)),
                       .rows.first = new_zeros(states + 1, sizeof(int64_t)),
                       .spare.first = new_zeros(states + 1, sizeof(int64_t)),
                       .exit = new_zeros(states, sizeof(double)),
                       .place = new_zeros(states, sizeof(int32_t)),
                       .arrivals = new_zeros(states, sizeof(int64_t)),
                       .slot = new_zeros(states, sizeof(int32_t))};
    if (f->order && f->pivot && f->from.first && f->to.first && f->live && f->rows.first &&
        f->spare.first && f->exit && f->place && f->arrivals && f->slot)
        return f;
    bsw_factors_free(f);
    return NULL;
}

static void free_sparse(const bsw_sparse *matrix) {
    free(matrix->first);
    free(matrix->state);
    free(matrix->rate);
}

bsw_status bsw_rates_new(bsw_rates *rates, int64_t states, int64_t entries,
                         const bsw_context *context) {
    const bsw_sparse rows = {new_zeros(states + 1, sizeof(int64_t)),
                             new_zeros(entries, sizeof(int32_t)),
                             new_zeros(entries, sizeof(double)), entries};
    *rates = (bsw_rates){(int32_t)states, rows, new_zeros(states, sizeof(double)), 0};
    return rows.first && rows.state && rows.rate && rates->exit ? BSW_OK
                                                                : BSW_OUT_OF_MEMORY(context);
}

void bsw_rates_free(bsw_rates *rates) {
    free_sparse(&rates->rows);
    free(rates->exit);
}

void bsw_factors_free(bsw_factors *factors) {
    if (!factors) return;
    free(factors->order);
    free(factors->pivot);
    free_sparse(&factors->from);
    free_sparse(&factors->to);
    free(factors->live);
    free_sparse(&factors->rows);
    free_sparse(&factors->spare);
    free(factors->exit);
    free(factors->place);
    free(factors->arrivals);
    free(factors->slot);
    free(factors);
}

static bool reserve(bsw_sparse *matrix, int64_t count) {
    if (count <= matrix->capacity) return true;
    const size_t capacity = (size_t)(count + count / 2);
    int32_t *state = realloc(matrix->state, capacity * sizeof *state);
    if (state) matrix->state = state;
    double *rate = realloc(matrix->rate, capacity * sizeof *rate);
    if (rate) matrix->rate = rate;
    if (state && rate) matrix->capacity = (int64_t)capacity;
    return state && rate;
}

static int64_t row_length(const bsw_sparse *matrix, int64_t row) {
    return matrix->first[row + 1] - matrix->first[row];
}

/* The logarithm of the most fill that a state can cause: Markowitz's rule. */
static int fill_grade(const bsw_factors *f, const bsw_sparse *rows, int32_t row) {
    const int64_t fill = row_length(rows, row) * f->arrivals[f->live[row]];
    int grade = 0;
    while (fill >> grade)
        grade++;
    return grade;
}

/* The grade that the cheapest quarter of the states do not exceed. */
static int cheap_grade(bsw_factors *f, const bsw_sparse *rows) {
    for (int32_t row = 0; row < f->left; row++) {
        f->arrivals[f->live[row]] = 0;
        f->place[f->live[row]] = FREE;
    }
    for (int64_t at = 0; at < rows->first[f->left]; at++)
        f->arrivals[rows->state[at]]++;
    int32_t counts[64] = {0};
    for (int32_t row = 0; row < f->left; row++)
        counts[fill_grade(f, rows, row)]++;
    int grade = 0;
    for (int32_t cheap = counts[0]; cheap <= f->left / 4; cheap += counts[grade])
        grade++;
    return grade;
}

static bool take_pivot(bsw_factors *f, const bsw_sparse *rows, int32_t row) {
    const int32_t state = f->live[row], place = f->done++;
    const int64_t length = row_length(rows, row), arrivals = f->arrivals[state];
    f->order[place] = state;
    f->place[state] = place;
    f->arrivals[state] = f->from.first[place];
    f->from.first[place + 1] = f->from.first[place] + arrivals;
    f->to.first[place + 1] = f->to.first[place] + length;
    if (!reserve(&f->from, f->from.first[place + 1]) || !reserve(&f->to, f->to.first[place + 1]))
        return false;

    double pivot = f->exit[state];
    for (int64_t at = rows->first[row]; at < rows->first[row + 1]; at++)
        pivot += rows->rate[at];
    for (int64_t i = 0; i < length; i++) {
        const int32_t next = rows->state[rows->first[row] + i];
        f->to.state[f->to.first[place] + i] = next;
        f->to.rate[f->to.first[place] + i] = rows->rate[rows->first[row] + i] / pivot;
        f->place[next] = BLOCKED;
    }
    f->pivot[place] = pivot;
    f->exit[state] /= pivot;
    f->roundings += (double)(arrivals + 2) * (double)(length + 4);
    f->work += arrivals * length;
    return true;
}

static bool take_pivots(bsw_factors *f, const bsw_sparse *rows) {
    const int grade = cheap_grade(f, rows);
    for (int32_t row = 0; row < f->left; row++) {
        bool takes = f->place[f->live[row]] == FREE && fill_grade(f, rows, row) <= grade;
        for (int64_t at = rows->first[row]; takes && at < rows->first[row + 1]; at++)
            takes = f->place[rows->state[at]] < 0;
        if (takes && !take_pivot(f, rows, row)) return false;
    }
    return true;
}

typedef struct {
    int32_t *state, *slot;
    double *rate;
    int32_t length;
} new_row;

BSW_INLINE void add_rate(new_row *row, int32_t next, double rate) {
    if (row->slot[next]) {
        row->rate[row->slot[next] - 1] += rate;
        return;
    }
    row->state[row->length] = next;
    row->rate[row->length] = rate;
    row->slot[next] = ++row->length;
}

/* Replaces each step to a pivot by the steps that follow it. */
static void bypass_pivots(bsw_factors *f, const bsw_sparse *rows, int32_t row, new_row *written) {
    const int32_t state = f->live[row];
    new_row out = *written;
    for (int64_t at = rows->first[row]; at < rows->first[row + 1]; at++) {
        const int32_t next = rows->state[at], place = f->place[next];
        const double rate = rows->rate[at];
        if (place < 0) {
            add_rate(&out, next, rate);
            continue;
        }
        f->from.state[f->arrivals[next]] = state;
        f->from.rate[f->arrivals[next]++] = rate;
        f->exit[state] += rate * f->exit[next];
        for (int64_t i = f->to.first[place]; i < f->to.first[place + 1]; i++)
            if (f->to.state[i] != state) add_rate(&out, f->to.state[i], rate * f->to.rate[i]);
    }
    for (int32_t i = 0; i < out.length; i++)
        out.slot[out.state[i]] = 0;
    *written = out;
}

/* What is dropped becomes an exit, which keeps the pivots positive. */
static bool drop_small(new_row *row, double threshold, double *exit) {
    const int32_t length = row->length;
    row->length = 0;
    for (int32_t i = 0; i < length; i++) {
        if (row->rate[i] < threshold) {
            *exit += row->rate[i];
            continue;
        }
        row->state[row->length] = row->state[i];
        row->rate[row->length++] = row->rate[i];
    }
    return row->length < length;
}

/* Gives all that the small rates hold to a systematic sample of them, so that runs last as long as
 * before and go to the same places on average (compare Kyng and Sachdeva, 2016). */
static bool sample_small(new_row *row, double threshold, double *exit, double *phase) {
    double small = 0;
    int32_t count = 0;
    for (int32_t i = 0; i < row->length; i++) {
        small += row->rate[i] < threshold ? row->rate[i] : 0;
        count += row->rate[i] < threshold;
    }
    const double kept = ceil(small / threshold), each = small / kept;
    if (!(kept < count && each >= DBL_MIN)) return false;
    *phase += 0.6180339887498949; /* the golden ratio spreads phases evenly */
    *phase -= floor(*phase);
    double ahead = *phase * each;
    const int32_t length = row->length;
    row->length = 0;
    for (int32_t i = 0; i < length; i++) {
        double rate = row->rate[i];
        if (rate < threshold) {
            ahead -= rate;
            rate = ahead < 0 ? each * ceil(-ahead / each) : 0;
            ahead += rate;
        }
        row->state[row->length] = row->state[i];
        row->rate[row->length] = rate;
        row->length += rate > 0;
    }
    *exit += 0x1p-40 * small; /* in case the sample has no way out */
    return true;
}

/* Returns whether the row changed. */
static bool thin_row(bsw_factors *f, new_row *row, bsw_thinning thinning, double *exit) {
    double total = *exit;
    for (int32_t i = 0; i < row->length; i++)
        total += row->rate[i];
    return thinning.samples ? sample_small(row, thinning.share * total, exit, &f->phase)
                            : drop_small(row, thinning.share * total, exit);
}

/* Writes the rows that are left into `spare`. Stops short if they outgrow `room`. */
static bool rewrite_rows(bsw_factors *f, const bsw_sparse *rows, bsw_thinning thinning,
                         int64_t room, bsw_factoring *outcome) {
    /* Chains, cycles and trees never have longer rows, and so few states cost a millisecond. */
    enum { SHORT_ROW = 6, FEW_STATES = 128 };
    bsw_sparse *spare = &f->spare;
    const int32_t before = f->left;
    f->left = 0;
    for (int32_t row = 0; row < before && outcome->finished; row++) {
        const int32_t state = f->live[row];
        if (f->place[state] >= 0) continue;
        const int64_t first = spare->first[f->left];
        if (!reserve(spare, first + before)) return false;
        new_row written = {spare->state + first, f->slot, spare->rate + first, 0};
        bypass_pivots(f, rows, row, &written);
        if (thinning.share > 0 && written.length > SHORT_ROW && before > FEW_STATES &&
            thin_row(f, &written, thinning, &f->exit[state]))
            outcome->complete = false;
        f->live[f->left++] = state;
        spare->first[f->left] = first + written.length;
        outcome->finished = first <= room;
    }
    f->work += rows->first[before];
    return true;
}

bsw_status bsw_factor_thinly(bsw_factors *factors, const bsw_rates *rates, bsw_thinning thinning,
                             int64_t budget, bsw_factoring *outcome, const bsw_context *context) {
    bsw_factors *f = factors;
    /* Enough for any class of 2,000 states, and a square grid of 250,000. */
    const int64_t size = rates->count + rates->rows.first[rates->count];
    const int64_t most_entries = (INT64_C(1) << 24) + 16 * size;
    enum { WORK_PER_REPORT = 1 << 16 };

    f->done = 0;
    f->left = rates->count;
    f->roundings = 0;
    f->work = 0;
    f->phase = 0;
    for (int32_t state = 0; state < rates->count; state++)
        f->live[state] = state;
    memcpy(f->exit, rates->exit, (size_t)rates->count * sizeof *f->exit);
    *outcome = (bsw_factoring){.finished = true, .complete = true};
    for (const bsw_sparse *rows = &rates->rows; f->left && outcome->finished; rows = &f->rows) {
        const int64_t work = f->work, done = f->done;
        if (!take_pivots(f, rows)) return BSW_OUT_OF_MEMORY(context);
        const int64_t room = most_entries - f->from.first[f->done] - f->to.first[f->done];
        /* Without thinning, later states cost no less than these, except the very last. */
        const int64_t each = thinning.share > 0 ? 0 : (f->work - work) / larger(f->done - done, 1);
        outcome->finished = f->work + each * (f->left / 4) <= budget;
        if (!rewrite_rows(f, rows, thinning, room, outcome)) return BSW_OUT_OF_MEMORY(context);
        const bsw_sparse written = f->spare;
        f->spare = f->rows;
        f->rows = written;
        if (f->work > WORK_PER_REPORT) BSW_TRY(bsw_report_progress(context, 0));
    }
    outcome->work = f->work;
    outcome->entries = f->from.first[f->done] + f->to.first[f->done];
    /* By the matrix-tree theorem, a solution is a ratio of sums of products with one factor from
     * each row. So it errs by at most twice the sum of the rows' errors (O'Cinneide, 1993). */
    const double first_order = 2 * (f->roundings * DBL_EPSILON + rates->count * rates->roundoff);
    outcome->roundoff = first_order < 0.25 ? 2 * first_order : INFINITY;
    return BSW_OK;
}

void bsw_substitute(const bsw_factors *factors, bool transposed, double *x) {
    const bsw_sparse first = transposed ? factors->to : factors->from;
    const bsw_sparse second = transposed ? factors->from : factors->to;
    for (int32_t place = 0; place < factors->done; place++) {
        double *own = &x[factors->order[place]];
        if (!transposed) *own /= factors->pivot[place];
        const double passed = *own;
        for (int64_t at = first.first[place]; at < first.first[place + 1]; at++)
            x[first.state[at]] += first.rate[at] * passed;
    }
    for (int32_t place = factors->done - 1; place >= 0; place--) {
        double sum = x[factors->order[place]];
        for (int64_t at = second.first[place]; at < second.first[place + 1]; at++)
            sum += second.rate[at] * x[second.state[at]];
        x[factors->order[place]] = transposed ? sum / factors->pivot[place] : sum;
    }
}
