/* Modified Gram-Schmidt, which also shows what each column has left to offer. */
#include "audit/formula/least_squares.h"

#include "audit/formula/recurrence.h"

#include <math.h>
#include <string.h>

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int row = 0; row < count; row++)
        sum += a[row] * b[row];
    return sum;
}

static double largest(const double *numbers, int count) {
    double most = 0;
    for (int row = 0; row < count; row++)
        most = fabs(numbers[row]) <= most ? most
               : isnan(numbers[row])      ? INFINITY
                                          : fabs(numbers[row]);
    return most;
}

/* What is left of a spanned column is rounding. */
static bool is_spanned(const double *column, int rows) { return largest(column, rows) <= 1; }

static int most_useful(const fit_table *table, int from) {
    const int rows = table->rows;
    const double *target = table->scratch + table->columns * rows;
    int best = -1;
    double best_gain = 0;
    for (int index = from; index < table->columns; index++) {
        const double *column = table->scratch + index * rows;
        if (is_spanned(column, rows)) continue;
        const double along = dot(column, target, rows);
        const double gain = along * along / dot(column, column, rows);
        if (!(gain > best_gain * (1 + 1e-9))) continue;
        best = index;
        best_gain = gain;
    }
    return best;
}

/* Takes the column out of every other, and of the target. `shares` says how much of it each held.
 */
static void take(const fit_table *table, int taken, double *shares) {
    const int rows = table->rows;
    double *own = table->scratch + taken * rows;
    const double square = dot(own, own, rows);
    for (int index = 0; index <= table->columns; index++) {
        double *column = table->scratch + index * rows;
        shares[index] = index == taken ? 0 : dot(column, own, rows) / square;
        for (int row = 0; row < rows; row++)
            column[row] -= shares[index] * own[row];
    }
    memset(own, 0, (size_t)rows * sizeof *own);
}

bool bsw_fit_columns(const fit_table *table, int forced, int most_added, double *weights) {
    const int rows = table->rows, width = table->columns + 1;
    memcpy(table->scratch, table->cells, (size_t)(rows * width) * sizeof(double));
    const double *target = table->scratch + table->columns * rows;
    double *shares = table->scratch + width * rows;
    int taken[MOST_TERMS];
    int count = 0;
    for (int index = 0; index < forced && count < MOST_TERMS; index++) {
        if (is_spanned(table->scratch + index * rows, rows)) continue;
        take(table, index, shares + count * width);
        taken[count++] = index;
    }
    for (; largest(target, rows) > 1 && most_added > 0 && count < MOST_TERMS; most_added--) {
        const int index = most_useful(table, forced);
        if (index < 0) break;
        take(table, index, shares + count * width);
        taken[count++] = index;
    }
    memset(weights, 0, (size_t)table->columns * sizeof *weights);
    while (count--) {
        const double *own = shares + count * width;
        weights[taken[count]] = own[table->columns] - dot(own, weights, table->columns);
    }
    return largest(target, rows) <= 1;
}
