#include "audit/formula/recurrence.h"

#include <math.h>
#include <string.h>

/* Weights that differ by less could both be fitted to the same float32 numbers. */
static const double SAME_WEIGHT = 1e-6;

static int position_of(const recurrence *f, term_source source, int offset) {
    int at = 0;
    while (at < f->count && (f->terms[at].source < source ||
                             (f->terms[at].source == source && f->terms[at].offset < offset)))
        at++;
    return at;
}

double bsw_weight_of(const recurrence *f, term_source source, int offset) {
    const int at = position_of(f, source, offset);
    const bool has_it =
        at < f->count && f->terms[at].source == source && f->terms[at].offset == offset;
    return has_it ? f->terms[at].weight : 0;
}

bool bsw_set_term(recurrence *f, term changed) {
    const int at = position_of(f, changed.source, changed.offset);
    const int had = bsw_weight_of(f, changed.source, changed.offset) != 0;
    const int has = changed.weight != 0;
    if (f->count + has - had > MOST_TERMS) return false;
    memmove(f->terms + at + has, f->terms + at + had, (size_t)(f->count - at - had) * sizeof(term));
    f->count += has - had;
    if (has) f->terms[at] = changed;
    return true;
}

recurrence bsw_difference(const recurrence *a, const recurrence *b) {
    recurrence left = *a;
    for (const term *each = b->terms; each < b->terms + b->count; each++) {
        const double gap = bsw_weight_of(a, each->source, each->offset) - each->weight;
        const bool agree = fabs(gap) <= SAME_WEIGHT * fabs(each->weight);
        bsw_set_term(&left, (term){each->source, each->offset, agree ? 0 : gap});
    }
    return left;
}
