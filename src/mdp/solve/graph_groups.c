/* Sets of states that lead to each other: components, idle loops and traps. */
#include "mdp/solve/graph.h"

#include "mdp/solve/connected.h"

bsw_status bsw_group_connected(const bsw_graph *graph, const bool *allowed, int32_t *group) {
    const int32_t end = (int32_t)graph->model->state_count;
    bsw_components found;
    const bsw_status status =
        bsw_components_new(&found, graph->model, allowed, NULL, graph->context);
    if (status == BSW_OK) {
        for (int32_t start = 0; start < end; start += found.size[start])
            for (int32_t i = 0; i < found.size[start]; i++)
                group[found.order[start + i]] = found.order[start];
        int32_t groups = 0;
        for (int32_t state = 0; state < end; state++)
            group[state] = group[state] == state ? groups++ : group[group[state]];
        group[end] = groups;
    }
    bsw_components_free(&found);
    BSW_TRY(status);
    return bsw_report_progress(graph->context, 0);
}

static bool stays_put(const bsw_graph *graph, int64_t pair) {
    const bsw_model *model = graph->model;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (model->next[row] != graph->facts[pair].state) return false;
    return true;
}

bsw_status bsw_pruning_new(bsw_pruning *pruning, const bsw_graph *graph) {
    const bsw_model *model = graph->model;
    *pruning = (bsw_pruning){.graph = graph,
                             .open = new_array(model->pair_count, sizeof(bool)),
                             .ways_on = new_array(model->state_count, sizeof(int32_t)),
                             .stranded = new_array(model->state_count, sizeof(int32_t))};
    const bool complete = pruning->open && pruning->ways_on && pruning->stranded;
    return complete ? BSW_OK : BSW_OUT_OF_MEMORY(graph->context);
}

void bsw_pruning_free(bsw_pruning *pruning) {
    free(pruning->open);
    free(pruning->ways_on);
    free(pruning->stranded);
}

BSW_INLINE void close_pair(bsw_pruning *pruning, int64_t pair) {
    if (!pruning->open[pair]) return;
    pruning->open[pair] = false;
    const int32_t state = pruning->graph->facts[pair].state;
    if (--pruning->ways_on[state] == 0) pruning->stranded[pruning->stranded_count++] = state;
}

static void prune(bsw_pruning *pruning) {
    const bsw_graph *graph = pruning->graph;
    while (pruning->stranded_count) {
        const int32_t state = pruning->stranded[--pruning->stranded_count];
        for (int64_t i = graph->first_inbound[state]; i < graph->first_inbound[state + 1]; i++)
            close_pair(pruning, graph->inbound[i]);
    }
}

void bsw_start_pruning(bsw_pruning *pruning) {
    const bsw_model *model = pruning->graph->model;
    for (int32_t state = 0; state < model->state_count; state++) {
        int32_t ways = 0;
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            ways += pruning->open[pair];
        pruning->ways_on[state] = ways;
        if (!ways) pruning->stranded[pruning->stranded_count++] = state;
    }
    prune(pruning);
}

/* Closes the pairs that can leave their group, and prunes: otherwise a long random walk would lose
 * one state to each search. Returns whether any was closed. */
static bool close_leaks(bsw_pruning *pruning, const int32_t *group) {
    bool closed = false;
    for (int64_t pair = 0; pair < pruning->graph->model->pair_count; pair++)
        if (pruning->open[pair] && !idles(pruning->graph, pair, group)) {
            close_pair(pruning, pair);
            closed = true;
        }
    prune(pruning);
    return closed;
}

bsw_status bsw_group_idle(const bsw_graph *graph, int32_t *group) {
    const bsw_model *model = graph->model;
    bsw_pruning loops; /* a pair is open while it may be part of a loop through several states */
    bsw_status status = bsw_pruning_new(&loops, graph);
    for (int64_t pair = 0; status == BSW_OK && pair < model->pair_count; pair++)
        loops.open[pair] =
            !graph->facts[pair].signs && !stays_put(graph, pair) && chance_to_end(model, pair) == 0;
    if (status == BSW_OK) bsw_start_pruning(&loops);
    while (status == BSW_OK) {
        status = bsw_group_connected(graph, loops.open, group);
        if (status == BSW_OK && !close_leaks(&loops, group)) break;
    }
    bsw_pruning_free(&loops);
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
