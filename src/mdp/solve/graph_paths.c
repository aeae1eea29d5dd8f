/* Ways to the end. */
#include "mdp/solve/graph.h"

int64_t bsw_search_back(const bsw_graph *graph, const bool *allowed, int32_t *distance,
                        int32_t *order) {
    int64_t count = 0;
    for (int64_t state = 0; state <= graph->model->state_count; state++)
        if (distance[state] == 0) order[count++] = state;
    for (int64_t done = 0; done < count; done++) {
        const int32_t state = order[done];
        for (int64_t i = graph->first_inbound[state]; i < graph->first_inbound[state + 1]; i++) {
            const int64_t pair = graph->inbound[i];
            if (allowed && !allowed[pair]) continue;
            const int32_t earlier = graph->facts[pair].state;
            if (distance[earlier] != UNREACHED) continue;
            distance[earlier] = distance[state] + 1;
            order[count++] = earlier;
        }
    }
    return count;
}

int64_t bsw_nearest_pair(const bsw_model *model, const bool *allowed, const int32_t *distance,
                         int64_t state, bool must_near) {
    int64_t best = NO_PAIR;
    double least = INFINITY;
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        if (allowed && !allowed[pair]) continue;
        double mean = 0;
        bool nears = false;
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++) {
            const int32_t found = distance[model->next[row]];
            const int64_t steps = found == UNREACHED ? model->state_count : found;
            mean += model->probability[row] * steps;
            nears |= steps < distance[state];
        }
        if ((nears || !must_near) && mean < least) {
            least = mean;
            best = pair;
        }
    }
    return best;
}

/* Pairs that may get nearer are sure to arrive, but if they mostly fall back that takes
 * exponentially long. So they are insisted on only where the nearest pairs go round in circles. */
static void steer(const bsw_graph *graph, const bool *allowed, int64_t *choice, int32_t *distance,
                  int32_t *chosen_distance, int32_t *order, bool *chosen) {
    const bsw_model *model = graph->model;
    for (int64_t state = 0; state < model->state_count; state++)
        if (choice[state] == NO_PAIR) distance[state] = chosen_distance[state] = UNREACHED;
    bsw_search_back(graph, allowed, distance, order);
    for (int64_t state = 0; state < model->state_count; state++) {
        if (distance[state] <= 0) continue;
        choice[state] = bsw_nearest_pair(model, allowed, distance, state, false);
        chosen[choice[state]] = true;
    }
    bsw_search_back(graph, chosen, chosen_distance, order);
    for (int64_t state = 0; state < model->state_count; state++)
        if (distance[state] > 0 && chosen_distance[state] == UNREACHED)
            choice[state] = bsw_nearest_pair(model, allowed, distance, state, true);
}

static bsw_status steer_to(const bsw_graph *graph, const bool *allowed, bool end_too,
                           int64_t *choice) {
    const int64_t length = graph->model->state_count + 1;
    int32_t *lists = new_zeros(3 * length, sizeof(int32_t));
    bool *chosen = new_zeros(graph->model->pair_count, sizeof(bool));
    const bsw_status status = lists && chosen ? BSW_OK : BSW_OUT_OF_MEMORY(graph->context);
    if (status == BSW_OK) {
        lists[length - 1] = lists[2 * length - 1] = end_too ? 0 : UNREACHED;
        steer(graph, allowed, choice, lists, lists + length, lists + 2 * length, chosen);
    }
    free(lists);
    free(chosen);
    return status;
}

bsw_status bsw_steer(const bsw_graph *graph, const bool *allowed, int64_t *choice) {
    return steer_to(graph, allowed, true, choice);
}

bsw_status bsw_steer_to_chosen(const bsw_graph *graph, const bool *allowed, int64_t *choice) {
    return steer_to(graph, allowed, false, choice);
}
