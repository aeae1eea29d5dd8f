/* Sets of states that lead to each other: components, idle loops and traps. */
#include "mdp/solve/graph.h"

/* Tarjan's search keeps its path here instead of on the call stack. */
typedef struct {
    int64_t pair, row; /* the next row to follow */
    int32_t parent;
    int32_t rank;  /* in order of discovery, from 1 */
    int32_t low;   /* the least rank that it reaches among states with no group yet */
    int32_t below; /* on the stack of such states */
} visit;

/* The next state that an allowed pair of `state` leads to, or the end once there is none. */
static int32_t follow(const bsw_model *model, const bool *allowed, int32_t state, visit *at) {
    for (; at->pair < model->first_pair[state + 1]; at->row = model->first_row[++at->pair]) {
        if (allowed && !allowed[at->pair]) continue;
        while (at->row < model->first_row[at->pair + 1]) {
            const int32_t next = model->next[at->row++];
            if (next != model->state_count) return next;
        }
    }
    return model->state_count;
}

/* Labels each component that `root` reaches with one of its states. */
static void search_from(const bsw_model *model, const bool *allowed, int32_t root, visit *visits,
                        int32_t *label) {
    const int32_t end = model->state_count;
    int32_t state = root, parent = end, top = end, rank = 0;
    while (state != end) {
        visit *at = &visits[state];
        if (!at->rank) {
            const int64_t pair = model->first_pair[state];
            rank++;
            *at = (visit){pair, model->first_row[pair], parent, rank, rank, top};
            top = state;
        }
        const int32_t next = follow(model, allowed, state, at);
        if (next == end) {
            if (at->low == at->rank)
                for (; top != at->below; top = visits[top].below)
                    label[top] = state;
            state = at->parent;
            visits[state].low = smaller(visits[state].low, at->low);
        } else if (!visits[next].rank) {
            parent = state;
            state = next;
        } else if (label[next] == UNREACHED) {
            at->low = smaller(at->low, visits[next].rank);
        }
    }
}

bsw_status bsw_group_connected(const bsw_graph *graph, const bool *allowed, int32_t *group) {
    const int32_t end = graph->model->state_count;
    visit *visits = new_zeros(end + 1, sizeof(visit));
    if (!visits) return BSW_OUT_OF_MEMORY(graph->context);
    for (int32_t state = 0; state < end; state++)
        group[state] = UNREACHED;
    for (int32_t state = 0; state < end; state++)
        if (!visits[state].rank) search_from(graph->model, allowed, state, visits, group);

    /* Keeping the caller's order keeps its locality. */
    for (int32_t state = 0; state < end; state++)
        visits[state].rank = UNREACHED;
    int32_t groups = 0;
    for (int32_t state = 0; state < end; state++) {
        int32_t *number = &visits[group[state]].rank;
        if (*number == UNREACHED) *number = groups++;
        group[state] = *number;
    }
    group[end] = groups;
    free(visits);
    return bsw_report_progress(graph->context, 0);
}

static bool stays_put(const bsw_graph *graph, int64_t pair) {
    const bsw_model *model = graph->model;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (model->next[row] != graph->facts[pair].state) return false;
    return true;
}

typedef struct {
    bool *open;        /* [pairs]: may yet be part of an idle loop through several states */
    int32_t *ways_on;  /* [states]: how many open pairs it has */
    int32_t *stranded; /* a stack of states that have lost their last */
    int64_t stranded_count;
} loop_search;

static void close_pair(const bsw_graph *graph, loop_search *search, int64_t pair) {
    if (!search->open[pair]) return;
    search->open[pair] = false;
    const int32_t state = graph->facts[pair].state;
    if (--search->ways_on[state] == 0) search->stranded[search->stranded_count++] = state;
}

/* Closes the pairs that can leave their group, then those that lead to stranded states: otherwise a
 * long random walk would lose one state to each search. Returns whether any was closed. */
static bool close_leaks(const bsw_graph *graph, loop_search *search, const int32_t *group) {
    bool closed = false;
    for (int64_t pair = 0; pair < graph->model->pair_count; pair++)
        if (search->open[pair] && !idles(graph, pair, group)) {
            close_pair(graph, search, pair);
            closed = true;
        }
    while (search->stranded_count) {
        const int32_t state = search->stranded[--search->stranded_count];
        for (int64_t i = graph->first_inbound[state]; i < graph->first_inbound[state + 1]; i++)
            close_pair(graph, search, graph->inbound[i]);
    }
    return closed;
}

bsw_status bsw_group_idle(const bsw_graph *graph, int32_t *group) {
    const bsw_model *model = graph->model;
    loop_search search = {.open = new_zeros(model->pair_count, sizeof(bool)),
                          .ways_on = new_zeros(model->state_count, sizeof(int32_t)),
                          .stranded = new_zeros(model->state_count, sizeof(int32_t))};
    bsw_status status = search.open && search.ways_on && search.stranded
                            ? BSW_OK
                            : BSW_OUT_OF_MEMORY(graph->context);
    for (int64_t pair = 0; status == BSW_OK && pair < model->pair_count; pair++) {
        search.open[pair] = !graph->facts[pair].signs && !stays_put(graph, pair);
        search.ways_on[graph->facts[pair].state] += search.open[pair];
    }
    while (status == BSW_OK) {
        status = bsw_group_connected(graph, search.open, group);
        if (status == BSW_OK && !close_leaks(graph, &search, group)) break;
    }
    free(search.open);
    free(search.ways_on);
    free(search.stranded);
    return status;
}

/* `marks` is zeroed, one for each group. */
static bsw_trap worst_trap(const bsw_graph *graph, const bool *allowed, const int32_t *group,
                           uint8_t *marks) {
    enum { LEAKS = 4 };
    static const int rank[2 * LEAKS] = {[LOSES] = 1, [GAINS | LOSES] = 2, [GAINS] = 3};
    const bsw_model *model = graph->model;
    for (int64_t pair = 0; pair < model->pair_count; pair++) {
        if (allowed && !allowed[pair]) continue;
        const int32_t own = group[graph->facts[pair].state];
        marks[own] |= graph->facts[pair].signs;
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
            if (group[model->next[row]] != own) marks[own] |= LEAKS;
    }
    bsw_trap trap = {0};
    for (int64_t state = 0; state < model->state_count; state++)
        if (rank[marks[group[state]]] > rank[trap.signs])
            trap = (bsw_trap){graph->example[state], marks[group[state]]};
    return trap;
}

bsw_status bsw_find_trap(const bsw_graph *graph, const bool *allowed, bsw_trap *trap) {
    int32_t *group = new_zeros(graph->model->state_count + 1, sizeof(int32_t));
    uint8_t *marks = new_zeros(graph->model->state_count, sizeof(uint8_t));
    const bsw_status status = group && marks ? bsw_group_connected(graph, allowed, group)
                                             : BSW_OUT_OF_MEMORY(graph->context);
    if (status == BSW_OK) *trap = worst_trap(graph, allowed, group, marks);
    free(group);
    free(marks);
    return status;
}
