/* Making graphs: from the caller's model, and by merging states. */
#include "mdp/solve/graph.h"

#include "mdp/model/chain.h"

void bsw_graph_free(bsw_graph *graph) {
    bsw_model_free(graph->model);
    free(graph->facts);
    free(graph->example);
    free(graph->first_inbound);
    free(graph->inbound);
    *graph = (bsw_graph){0};
}

/* Room for this much, and for one more pair and row at each state. */
static bsw_status reserve(bsw_graph *graph, int64_t states, int64_t pairs, int64_t rows,
                          const bsw_context *context) {
    pairs += states;
    rows += states;
    *graph = (bsw_graph){
        .model = bsw_blank_model(states, pairs, rows),
        .facts = new_array(pairs, sizeof(bsw_pair_facts)),
        .example = new_zeros(states, sizeof(int32_t)),
        .first_inbound = new_zeros(states + 2, sizeof(int64_t)),
        .inbound = new_array(rows, sizeof(int64_t)),
        .context = context,
    };
    if (!graph->model || !graph->facts || !graph->example || !graph->first_inbound ||
        !graph->inbound)
        return BSW_OUT_OF_MEMORY(context);
    graph->model->pair_count = 0;
    graph->model->can_end = true;
    return BSW_OK;
}

static void add_row(bsw_graph *graph, int32_t next, double probability) {
    bsw_model *model = graph->model;
    model->next[model->row_count] = next;
    model->probability[model->row_count++] = probability;
}

/* The pair has the rows added since the last one. States come in order. */
static void add_pair(bsw_graph *graph, double reward, bsw_pair_facts facts) {
    bsw_model *model = graph->model;
    const int64_t pair = model->pair_count++;
    graph->facts[pair] = facts;
    model->mean_reward[pair] = reward;
    model->first_row[pair + 1] = model->row_count;
    model->first_pair[facts.state + 1] = model->pair_count;
    model->most_rows = larger(model->most_rows, model->row_count - model->first_row[pair]);
    model->most_pairs = larger(model->most_pairs, pair + 1 - model->first_pair[facts.state]);
    model->largest_reward = greater(facts.reward_size, model->largest_reward);
}

static void add_stop(bsw_graph *graph, int32_t state) {
    add_row(graph, graph->model->state_count, 1);
    add_pair(graph, 0,
             (bsw_pair_facts){.roundoff = DBL_EPSILON, .origin = NO_PAIR, .state = state});
}

static void list_inbound(bsw_graph *graph) {
    const bsw_model *model = graph->model;
    int64_t *first = graph->first_inbound;
    for (int64_t row = 0; row < model->row_count; row++)
        first[model->next[row]]++;
    for (int64_t state = 0; state <= model->state_count; state++)
        first[state + 1] += first[state];
    for (int64_t pair = model->pair_count - 1; pair >= 0; pair--)
        for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
            graph->inbound[--first[model->next[row]]] = pair;
}

BSW_INLINE int signs_of(double reward) {
    return (reward > 0 ? GAINS : 0) | (reward < 0 ? LOSES : 0);
}

/* One pair that mixes the source's pairs from `first` up to `end`. */
static void add_mixture(bsw_graph *graph, int32_t state, const bsw_model *source,
                        const double *weights, int64_t first, int64_t end) {
    bsw_pair_facts facts = {.origin = first, .state = state};
    double mean = 0;
    int64_t terms = 0;
    for (int64_t pair = first; pair < end; pair++) {
        const double weight = weights ? weights[pair] : 1;
        if (weight == 0) continue;
        for (int64_t row = source->first_row[pair]; row < source->first_row[pair + 1]; row++) {
            const double probability = weight * source->probability[row];
            const double reward = row_reward(source, pair, row);
            add_row(graph, source->next[row], probability);
            mean += probability * reward;
            facts.reward_size += probability * fabs(reward);
            facts.signs |= signs_of(reward);
            terms++;
        }
    }
    /* Half an epsilon a term for each of four sums: those that rescaled the probabilities and the
     * weights, the mean reward, and the gap. */
    facts.roundoff = (2 * terms + 8) * DBL_EPSILON;
    add_pair(graph, mean, facts);
}

bsw_status bsw_graph_new(const bsw_problem *problem, bsw_graph *graph) {
    const bsw_model *source = problem->model;
    BSW_TRY(reserve(graph, source->state_count, source->pair_count, source->row_count,
                    problem->context));
    for (int32_t state = 0; state < source->state_count; state++) {
        const int64_t first = source->first_pair[state], end = source->first_pair[state + 1];
        graph->example[state] = state;
        if (first == end)
            add_stop(graph, state);
        else if (problem->weights)
            add_mixture(graph, state, source, problem->weights, first, end);
        else
            for (int64_t pair = first; pair < end; pair++)
                add_mixture(graph, state, source, NULL, pair, pair + 1);
    }
    list_inbound(graph);
    return BSW_OK;
}

typedef struct {
    const bsw_problem *problem;
    const bsw_bounded *known;
    const int32_t *place; /* in the graph, plus 1; 0 for a state outside it */
} component;

/* As add_mixture. Dividing by the chance to leave is the same as repeating. */
BSW_INLINE void add_member_pair(bsw_graph *graph, const component *part, int32_t state,
                                int64_t first, int64_t end) {
    const bsw_problem *problem = part->problem;
    const bsw_model *source = problem->model;
    const double *weights = problem->weights, gamma = problem->gamma;
    bsw_model *model = graph->model;
    bsw_pair_facts facts = {.origin = first, .state = part->place[state] - 1};
    const int64_t first_row = model->row_count;
    double ending = 1 - gamma, moving = 0;
    bool stays = false;
    for (int64_t pair = first; pair < end; pair++) {
        const double weight = weights ? gamma * weights[pair] : gamma;
        if (weight == 0) continue;
        for (int64_t row = source->first_row[pair]; row < source->first_row[pair + 1]; row++) {
            const double probability = weight * source->probability[row];
            const int32_t next = source->next[row];
            facts.signs |= signs_of(row_reward(source, pair, row));
            if (next == state) {
                stays = true;
            } else if (part->place[next]) {
                add_row(graph, part->place[next] - 1, probability);
                moving += probability;
            } else {
                ending += probability;
                if (!(part->known[next].error <= graph->inherited))
                    graph->inherited = part->known[next].error;
            }
        }
    }
    if (ending > 0) add_row(graph, (int32_t)model->state_count, ending);
    bsw_bounded reward = weights ? bounded_average(source, weights, state, gamma, part->known)
                                 : bounded_q(source, first, gamma, part->known);
    const double leaving = moving + ending;
    if (stays && leaving > 0) {
        for (int64_t row = first_row; row < model->row_count; row++)
            model->probability[row] /= leaving;
        reward = (bsw_bounded){reward.value / leaving, reward.error / leaving};
    }
    facts.reward_size = fabs(reward.value);
    facts.reward_error = reward.error;
    facts.roundoff =
        (double)(2 * (source->first_row[end] - source->first_row[first]) + 8) * DBL_EPSILON;
    add_pair(graph, reward.value, facts);
}

bsw_status bsw_graph_of_component(const bsw_problem *problem, const int32_t *members, int32_t count,
                                  const bsw_bounded *known, int32_t *place, bsw_graph *graph) {
    const bsw_model *source = problem->model;
    int64_t pairs = 0, rows = 0;
    for (int32_t i = 0; i < count; i++) {
        const int64_t first = source->first_pair[members[i]],
                      end = source->first_pair[members[i] + 1];
        pairs += end - first;
        rows += source->first_row[end] - source->first_row[first];
    }
    BSW_TRY(
        reserve(graph, count, pairs, rows + (problem->gamma < 1 ? pairs : 0), problem->context));
    for (int32_t i = 0; i < count; i++)
        place[members[i]] = i + 1;
    const component part = {problem, known, place};
    for (int32_t i = 0; i < count; i++) {
        const int32_t state = graph->example[i] = members[i];
        const int64_t first = source->first_pair[state], end = source->first_pair[state + 1];
        const int64_t step = problem->weights ? end - first : 1;
        for (int64_t pair = first; pair < end; pair += step)
            add_member_pair(graph, &part, state, pair, pair + step);
    }
    for (int32_t i = 0; i < count; i++)
        place[members[i]] = 0;
    list_inbound(graph);
    return BSW_OK;
}

static void add_repeated(bsw_graph *merged, const bsw_graph *graph, int64_t pair,
                         const int32_t *group) {
    const bsw_model *model = graph->model;
    bsw_pair_facts facts = graph->facts[pair];
    facts.state = group[facts.state];
    facts.origin = pair;
    facts.roundoff += DBL_EPSILON;

    double leaving = 0;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (group[model->next[row]] != facts.state) leaving += model->probability[row];
    if (leaving == 0) leaving = 1;
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        if (group[model->next[row]] != facts.state)
            add_row(merged, group[model->next[row]], model->probability[row] / leaving);
    facts.reward_size /= leaving;
    facts.reward_error /= leaving;
    add_pair(merged, model->mean_reward[pair] / leaving, facts);
}

bsw_status bsw_graph_merge(const bsw_graph *graph, const bool *allowed, const int32_t *group,
                           bool may_stop, bsw_graph *merged) {
    const bsw_model *model = graph->model;
    const int32_t end = model->state_count, groups = group[end];
    BSW_TRY(reserve(merged, groups, model->pair_count, model->row_count, graph->context));

    merged->inherited = graph->inherited;

    /* Each group's states as a linked list, which starts in `example`. */
    int32_t *next_member = new_zeros(end, sizeof(int32_t));
    if (!next_member) return BSW_OUT_OF_MEMORY(graph->context);
    for (int32_t i = 0; i < groups; i++)
        merged->example[i] = end;
    for (int32_t state = end - 1; state >= 0; state--) {
        next_member[state] = merged->example[group[state]];
        merged->example[group[state]] = state;
    }

    for (int32_t i = 0; i < groups; i++) {
        bool can_idle = false;
        for (int32_t state = merged->example[i]; state != end; state = next_member[state])
            for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1];
                 pair++) {
                if (allowed && !allowed[pair]) continue;
                if (idles(graph, pair, group))
                    can_idle = true;
                else
                    add_repeated(merged, graph, pair, group);
            }
        if (can_idle && may_stop) add_stop(merged, i);
        merged->example[i] = graph->example[merged->example[i]];
    }
    free(next_member);
    list_inbound(merged);
    return BSW_OK;
}
