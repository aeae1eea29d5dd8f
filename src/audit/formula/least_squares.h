/* Least squares with as few columns as will do. */
#ifndef BSW_AUDIT_LEAST_SQUARES_H
#define BSW_AUDIT_LEAST_SQUARES_H

#include <stdbool.h>

/* Each row is divided by its tolerance, so a fit is exact if it leaves none beyond 1. */
typedef struct {
    int rows, columns;
    const double *cells; /* column by column, and then the target */
    double *scratch;     /* (rows + columns) * (columns + 1) numbers */
} fit_table;

/* Takes the first `forced` columns, and then up to `most_added` of the others, the most useful
 * first, until the fit is exact. A column that those taken already span is passed over, so the
 * earlier of two equal ones wins. Gives a weight for each column, and false if it is not exact. */
bool bsw_fit_columns(const fit_table *table, int forced, int most_added, double *weights);

#endif
