/* Models made from other models, and searches over them. No search recurses. */
#ifndef BSW_MDP_GRAPH_H
#define BSW_MDP_GRAPH_H

#include "mdp/solve/bounded.h"

enum { GAINS = 1, LOSES = 2 }; /* the signs of rewards, as bits */
enum { NO_PAIR = -1, UNREACHED = -1 };

/* What a pair's probabilities and mean reward leave unsaid. */
typedef struct {
    double reward_size;  /* the mean of |reward| */
    double roundoff;     /* covers the relative error of each number, and of a sum over the rows */
    double reward_error; /* how far the mean reward may be off, in the graph of a component */
    int64_t origin;      /* the pair that it was made from, or NO_PAIR */
    int32_t state;
    uint8_t signs; /* of its rows' rewards: +1 or -1 on a coin is not "no reward" */
} bsw_pair_facts;

/* A model in which every state has a pair. It has mean rewards only, and no actions or labels. */
typedef struct {
    bsw_model *model;
    bsw_pair_facts *facts;  /* [pairs] */
    int32_t *example;       /* [states]: a state of the caller's model, for messages */
    int64_t *first_inbound; /* [states + 2] */
    int64_t *inbound;       /* [rows]: the pairs that lead to each state, and to the end */
    double inherited;       /* the largest error of the known values, in the graph of a component */
    const bsw_context *context;
} bsw_graph;

/* A pair's look-ahead minus its state's value. It is summed as differences, so that the rounding
 * grows with the steps between values, not with the values themselves. A positive factor on a
 * whole pair does not change the sign. */
typedef struct {
    double sum, size; /* of the terms, and of their magnitudes */
    bool is_zero;     /* every term is, and not by underflow */
} bsw_terms;

BSW_INLINE bsw_terms gap_terms(const bsw_model *model, int64_t state, int64_t pair, double reward,
                               const double *values) {
    const double here = values[state];
    bsw_terms gap = {reward, fabs(reward), reward == 0};
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
        const double step = values[model->next[row]] - here, term = model->probability[row] * step;
        gap.sum += term;
        gap.size += fabs(term);
        gap.is_zero &= step == 0;
    }
    return gap;
}

BSW_INLINE double chance_to_end(const bsw_model *model, int64_t pair) {
    double chance = 0;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        chance += model->next[row] == model->state_count ? model->probability[row] : 0;
    return chance;
}

/* A gap, and how far that may be from the exact model's. */
typedef struct {
    double value, rounding;
} bsw_gap;

/* Whether a pair has no reward and leads only to states of its own group. */
static inline bool idles(const bsw_graph *graph, int64_t pair, const int32_t *group) {
    const bsw_model *model = graph->model;
    if (graph->facts[pair].signs) return false;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (group[model->next[row]] != group[graph->facts[pair].state]) return false;
    return true;
}

/* The problem's model or, with weights, the chain that they make of it: one pair a state. A state
 * with no rows gains a pair that ends. Free a graph even if making it failed. */
bsw_status bsw_graph_new(const bsw_problem *problem, bsw_graph *graph);
void bsw_graph_free(bsw_graph *graph);

/* The same for some states only, which must have rows, under the problem's gamma. A row to any
 * other state ends, and its known value becomes a reward. No row leads back to its own state: the
 * pair is repeated instead. `known` is 0 at the members, and `place` [states + 1] everywhere. */
bsw_status bsw_graph_of_component(const bsw_problem *problem, const int32_t *members, int32_t count,
                                  const bsw_bounded *known, int32_t *place, bsw_graph *graph);

/* In what follows, `allowed` is a flag for each pair, or NULL for all. `group` is [states + 1]:
 * groups are numbered in order of their first state, and the end is alone in the last. */

/* Makes each group one state. Pairs that idle are dropped; with `may_stop`, their group gains a
 * pair that ends with no reward. Other pairs are repeated until they leave their group, if they
 * can, so no row leads back to its own state. */
bsw_status bsw_graph_merge(const bsw_graph *graph, const bool *allowed, const int32_t *group,
                           bool may_stop, bsw_graph *merged);

/* Groups the states that can reach each other: the strongly connected components. */
bsw_status bsw_group_connected(const bsw_graph *graph, const bool *allowed, int32_t *group);

/* Groups the states among which a policy can move at will, for ever, with no reward: the maximal
 * end components of the pairs that have none. Every other state is alone. */
bsw_status bsw_group_idle(const bsw_graph *graph, int32_t *group);

/* Keeps the largest set of open pairs that lead only to the end and to states with an open pair. */
typedef struct {
    const bsw_graph *graph;
    bool *open;        /* [pairs]: the caller sets these, and then starts */
    int32_t *ways_on;  /* [states]: how many open pairs it has */
    int32_t *stranded; /* a stack of states that have lost their last */
    int64_t stranded_count;
} bsw_pruning;

/* Free it even after a failure. */
bsw_status bsw_pruning_new(bsw_pruning *pruning, const bsw_graph *graph);
void bsw_pruning_free(bsw_pruning *pruning);
void bsw_start_pruning(bsw_pruning *pruning);

/* Searches back from the states whose `distance` is 0, the rest being UNREACHED. Lists the states
 * reached in `order`, nearest first, and returns how many. Both arrays are [states + 1]. */
int64_t bsw_search_back(const bsw_graph *graph, const bool *allowed, int32_t *distance,
                        int32_t *order);

/* The pair whose next state is nearest on average: of all, or of those that may get nearer. */
int64_t bsw_nearest_pair(const bsw_model *model, const bool *allowed, const int32_t *distance,
                         int64_t state, bool must_near);

/* Gives each state whose choice is NO_PAIR a pair that heads for the end or for a state that has
 * one, if it can get there. */
bsw_status bsw_steer(const bsw_graph *graph, const bool *allowed, int64_t *choice);

/* The same, but not for the end. */
bsw_status bsw_steer_to_chosen(const bsw_graph *graph, const bool *allowed, int64_t *choice);

/* States that the allowed pairs never leave, and keep returning to. */
typedef struct {
    int64_t example; /* a state of the caller's model */
    int signs;       /* of their rewards; 0 if there is no trap, or it has no reward */
} bsw_trap;

/* Prefers a trap that only gains, then one that gains and loses. */
bsw_status bsw_find_trap(const bsw_graph *graph, const bool *allowed, bsw_trap *trap);

#endif
