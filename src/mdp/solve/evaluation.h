/* Solves the equations of one choice of pairs after another, in a graph with no rows from a state
 * to itself. A choice must end with probability 1. */
#ifndef BSW_MDP_EVALUATION_H
#define BSW_MDP_EVALUATION_H

#include "mdp/solve/factors.h"
#include "mdp/solve/graph.h"
#include "mdp/solve/linear.h"
#include "mdp/solve/ordered.h"

/* How large a gap is not worth removing: the larger of two amounts. */
typedef struct {
    const double *margins; /* [states], optional */
    double share;          /* of the size of a state's value and of its gap's terms, */
    double least_size;     /* or of this */
    double rough;          /* an iterative solve may leave gaps this large too */
    double toll;           /* is taken from every reward */
} bsw_accuracy;

BSW_INLINE double margin_at(const bsw_accuracy *accuracy, int64_t state, double size) {
    return greater(accuracy->share * greater(size, accuracy->least_size),
                   accuracy->margins ? accuracy->margins[state] : 0);
}

typedef struct {
    const bsw_graph *graph;
    int64_t *choice; /* [states]: the one in hand */
    int64_t budget;  /* what each method may spend, in entries visited */

    bsw_rates rates;
    bsw_factors *factors;
    bsw_factoring factoring; /* `finished` if they are those of the choice */
    int64_t too_little;      /* a budget that factors have exceeded */
    bool insists;            /* on elimination */
    bool leaks;              /* the choice's runs were too long for float64, and were cut short */

    int64_t depth; /* of a search of the graph; 0 until it is needed */
    bsw_ordered ordered;
    bsw_linear *linear;  /* NULL until the choice needs it */
    int sampled_choices; /* how many of the latest needed sampled factors */
    bool stalled;        /* neither method could finish the latest solve */
} bsw_evaluation;

/* Free it even after a failure. */
bsw_status bsw_evaluation_new(bsw_evaluation *evaluation, const bsw_graph *graph);
void bsw_evaluation_free(bsw_evaluation *evaluation);

/* Whether elimination is known to cost much more than a few sweeps. */
bool bsw_is_costly(const bsw_evaluation *evaluation);

/* From now on, elimination gets the largest budget. Returns whether that is a change. */
bool bsw_prefer_elimination(bsw_evaluation *evaluation);

/* Improves the guess in `values` [states + 1], until each gap under `rewards` [pairs] is within a
 * quarter of its margin. It proves nothing. */
bsw_status bsw_evaluate_choice(bsw_evaluation *evaluation, const int64_t *choice,
                               const double *rewards, const bsw_accuracy *accuracy, double *values);

#endif
