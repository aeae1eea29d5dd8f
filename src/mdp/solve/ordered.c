#include "mdp/solve/ordered.h"

#include "mdp/model/chain.h"
#include "mdp/solve/graph.h"

#include <string.h>

/* For each state and the end, the states with a row to it. */
typedef struct {
    int64_t *first;  /* [states + 3] */
    int32_t *source; /* at most [rows + states] */
} arrivals;

/* Counts arrivals into first[target + 2], or files them at first[target + 1]. A state with no rows
 * arrives at the end. `seen` is scratch. */
BSW_INLINE void list_arrivals(const bsw_model *model, const arrivals *lists, int32_t *seen,
                              bool counting) {
    const int32_t end = (int32_t)model->state_count;
    memset(seen, -1, ((size_t)end + 1) * sizeof *seen);
    for (int32_t state = 0; state < end; state++) {
        const int64_t first = model->first_row[model->first_pair[state]];
        const int64_t count = model->first_row[model->first_pair[state + 1]] - first;
        const int32_t *targets = count ? model->next + first : &end;
        for (int64_t at = 0; at < larger(count, 1); at++) {
            const int64_t target = targets[at];
            if (seen[target] == state) continue;
            seen[target] = state;
            if (counting) {
                lists->first[target + 2]++;
            } else {
                lists->source[lists->first[target + 1]++] = state;
            }
        }
    }
}

typedef struct {
    arrivals lists;
    int32_t *rank; /* [states + 1]: the new number, or -1 */
    int32_t *original;
    int32_t count, depth;
} search;

static void enrol(search *found, int32_t state) {
    if (found->rank[state] >= 0) return;
    found->rank[state] = found->count;
    found->original[found->count++] = state;
}

static void enrol_sources(search *found, int64_t target) {
    for (int64_t at = found->lists.first[target]; at < found->lists.first[target + 1]; at++)
        enrol(found, found->lists.source[at]);
}

/* Where the likeliest path from the best state may end, or comes round. The best state itself may
 * be the farthest from there, if rewards are gathered on the way. `seen` is scratch. */
static int32_t find_destination(const bsw_model *model, const double *values, int32_t *seen) {
    int32_t at = 0;
    for (int32_t state = 0; state < model->state_count; state++) {
        at = values[state] > values[at] ? state : at;
        seen[state] = false;
    }
    while (!seen[at]) {
        seen[at] = true;
        int64_t pair;
        (void)best_lookahead(model, at, 1, values, NULL, &pair);
        if (pair < 0 || chance_to_end(model, pair) > 0x1p-10) break;
        const int32_t next = likeliest_next(model, pair);
        if (next < model->state_count) at = next;
    }
    return at;
}

/* Breadth first and backwards: from `first`, then from the end, then from what is left. */
static void search_backwards(search *found, int32_t states, int32_t first) {
    memset(found->rank, -1, ((size_t)states + 1) * sizeof *found->rank);
    enrol(found, first);
    for (int32_t done = 0, root = states; done < states; root--) {
        for (int32_t level_end = found->count, depth = 0; done < found->count; done++) {
            if (done == level_end) {
                level_end = found->count;
                found->depth = (int32_t)larger(++depth, found->depth);
            }
            enrol_sources(found, found->original[done]);
        }
        if (root == states) {
            enrol_sources(found, root);
        } else if (root >= 0) {
            enrol(found, root);
        }
    }
}

static bool rank_states(const bsw_model *model, const double *values, int32_t *rank,
                        bsw_ordered *ordered) {
    const int64_t states = model->state_count;
    const arrivals lists = {new_zeros(states + 3, sizeof(int64_t)),
                            new_zeros(model->row_count + states, sizeof(int32_t))};
    const bool complete = lists.first && lists.source;
    if (complete) {
        list_arrivals(model, &lists, rank, true);
        for (int64_t target = 0; target <= states; target++)
            lists.first[target + 2] += lists.first[target + 1];
        list_arrivals(model, &lists, rank, false);
        search found = {.lists = lists, .rank = rank, .original = ordered->original};
        search_backwards(&found, (int32_t)states, find_destination(model, values, rank));
        ordered->depth = found.depth;
    }
    free(lists.first);
    free(lists.source);
    return complete;
}

static int compare_states(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

BSW_INLINE void sort_states(int32_t *states, int64_t count) {
    enum { MOST_TO_INSERT = 64 };
    if (count > MOST_TO_INSERT) {
        qsort(states, (size_t)count, sizeof *states, compare_states);
        return;
    }
    for (int64_t sorted = 1; sorted < count; sorted++) {
        const int32_t state = states[sorted];
        int64_t at = sorted;
        for (; at > 0 && states[at - 1] > state; at--)
            states[at] = states[at - 1];
        states[at] = state;
    }
}

typedef struct {
    const bsw_model *from;
    bsw_model *to;
    const int32_t *rank;
    double *merged; /* [states]: all 0 between pairs */
    double gamma, toll;
} copier;

BSW_INLINE void copy_pair(const copier *copy, int32_t state, int64_t pair, int64_t new_pair) {
    const bsw_model *from = copy->from;
    bsw_model *to = copy->to;
    const int64_t first = to->first_row[new_pair];
    int64_t end = first;
    double leaves = 0; /* summed, since 1 - stays could cancel to nothing */
    for (int64_t row = from->first_row[pair]; row < from->first_row[pair + 1]; row++) {
        const double probability = from->probability[row];
        if (from->next[row] == state || probability == 0) continue;
        leaves += probability;
        const int32_t target = copy->rank[from->next[row]];
        if (target < 0) continue;
        if (copy->merged[target] == 0) to->next[end++] = target;
        copy->merged[target] += probability;
    }
    const bool worthless = from->first_row[pair] == from->first_row[pair + 1];
    const double visits = worthless ? 0 : 1 / (1 - copy->gamma + copy->gamma * leaves);
    sort_states(to->next + first, end - first);
    for (int64_t row = first; row < end; row++) {
        to->probability[row] = copy->gamma * visits * copy->merged[to->next[row]];
        copy->merged[to->next[row]] = 0;
    }
    to->mean_reward[new_pair] = worthless && from->mean_reward[pair] < 0
                                    ? -DBL_MAX
                                    : visits * (from->mean_reward[pair] - copy->toll);
    to->first_row[new_pair + 1] = end;
    to->most_rows = larger(to->most_rows, end - first);
}

static void copy_pairs(const copier *copy, const int32_t *original) {
    const int64_t *first_pair = copy->from->first_pair;
    int64_t pairs = 0;
    for (int64_t place = 0; place < copy->from->state_count; place++) {
        const int32_t state = original[place];
        prefetch_states(copy->from, original + place, copy->from->state_count - place, 1);
        for (int64_t pair = first_pair[state]; pair < first_pair[state + 1]; pair++)
            copy_pair(copy, state, pair, pairs++);
        copy->to->first_pair[place + 1] = pairs;
    }
    copy->to->row_count = copy->to->first_row[pairs];
}

bsw_status bsw_order(bsw_ordered *ordered, const bsw_model *model, double gamma, double toll,
                     const double *values, const bsw_context *context) {
    const int64_t states = model->state_count;
    int32_t *rank = new_zeros(states + 1, sizeof *rank);
    *ordered = (bsw_ordered){.model = bsw_blank_model(states, model->pair_count, model->row_count),
                             .original = new_zeros(states, sizeof(int32_t)),
                             .rank = rank,
                             .values = new_zeros(states, sizeof(double))};
    const bool complete = rank && ordered->model && ordered->original && ordered->values &&
                          rank_states(model, values, rank, ordered);
    if (complete) {
        copy_pairs(&(copier){model, ordered->model, rank, ordered->values, gamma, toll},
                   ordered->original);
        for (int64_t place = 0; place < states; place++)
            ordered->values[place] = values[ordered->original[place]];
    }
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(context);
}

void bsw_unorder(const bsw_ordered *ordered, double *values) {
    for (int64_t place = 0; place < ordered->model->state_count; place++)
        values[ordered->original[place]] = ordered->values[place];
}

void bsw_ordered_free(bsw_ordered *ordered) {
    bsw_model_free(ordered->model);
    free(ordered->original);
    free(ordered->rank);
    free(ordered->values);
}
