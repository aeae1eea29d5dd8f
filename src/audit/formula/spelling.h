/* Weights as products of gamma and lam, and formulas as text. */
#ifndef BSW_AUDIT_SPELLING_H
#define BSW_AUDIT_SPELLING_H

#include "audit/formula/recurrence.h"
#include "core/error.h"

/* Appends as much as fits. */
BSW_PRINTF(3) void bsw_add_text(char *text, size_t size, const char *format, ...);

/* What a formula's weights are made of. One that does not apply is 1. */
typedef struct {
    double gamma, lam, ratio, rho_max, c_max, pg_rho_max;
    int reach; /* the furthest offset, and so the highest power of gamma */
} formula_constants;

/* The shortest product that is within `margin` of `weight`, or NaN. `text` may be NULL. */
double bsw_spell_weight(const formula_constants *constants, double weight, double margin,
                        bsw_phrase *text);

/* "values[t+1]" */
bsw_phrase bsw_term_name(term_source source, int offset);

/* Two lines, with like terms one above the other. `symbol` stands for the result. The caller frees
 * them; NULL if memory ran out. */
char *bsw_print_formulas(const formula_constants *constants, const char *where, const char *symbol,
                         const recurrence *yours, const recurrence *right);

#endif
