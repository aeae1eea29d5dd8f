#include "mdp/longrun/classes.h"

#include <string.h>

static void list_members(bsw_classes *classes) {
    const int32_t states = (int32_t)classes->chain.model->state_count;
    int32_t *first = classes->first_member;
    memset(first, 0, ((size_t)classes->count + 1) * sizeof *first);
    for (int32_t state = 0; state < states; state++)
        classes->place[state] = first[classes->class_of[state] + 1]++;
    for (int32_t number = 0; number < classes->count; number++)
        first[number + 1] += first[number];
    for (int32_t state = 0; state < states; state++)
        classes->members[first[classes->class_of[state]] + classes->place[state]] = state;
}

/* Renumbers the classes so that each comes after all that it leads to (Kahn, 1962). */
static void sort_classes(bsw_classes *classes, int64_t *ways_out, int32_t *order) {
    const bsw_graph *chain = &classes->chain;
    const int32_t states = (int32_t)chain->model->state_count;
    int32_t *class_of = classes->class_of;
    for (int32_t state = 0; state < states; state++)
        for (int64_t i = chain->first_inbound[state]; i < chain->first_inbound[state + 1]; i++)
            ways_out[class_of[chain->inbound[i]]] += class_of[chain->inbound[i]] != class_of[state];
    int32_t count = 0;
    for (int32_t number = 0; number < classes->count; number++)
        if (!ways_out[number]) order[count++] = number;
    for (int32_t done = 0; done < count; done++) {
        const int32_t *first = &classes->first_member[order[done]];
        for (int32_t member = first[0]; member < first[1]; member++) {
            const int32_t state = classes->members[member];
            for (int64_t i = chain->first_inbound[state]; i < chain->first_inbound[state + 1];
                 i++) {
                const int32_t earlier = class_of[chain->inbound[i]];
                if (earlier != order[done] && --ways_out[earlier] == 0) order[count++] = earlier;
            }
        }
    }
    for (int32_t number = 0; number < count; number++)
        for (int32_t member = classes->first_member[order[number]];
             member < classes->first_member[order[number] + 1]; member++)
            class_of[classes->members[member]] = number;
}

bsw_status bsw_classes_new(bsw_classes *classes, const bsw_problem *problem) {
    const int64_t states = problem->model->state_count;
    *classes = (bsw_classes){.problem = problem,
                             .class_of = new_zeros(states + 1, sizeof(int32_t)),
                             .first_member = new_zeros(states + 1, sizeof(int32_t)),
                             .members = new_zeros(states, sizeof(int32_t)),
                             .place = new_zeros(states, sizeof(int32_t)),
                             .recurrent = new_zeros(states, sizeof(bool))};
    if (!classes->class_of || !classes->first_member || !classes->members || !classes->place ||
        !classes->recurrent)
        return BSW_OUT_OF_MEMORY(problem->context);
    BSW_TRY(bsw_graph_new(problem, &classes->chain));
    BSW_TRY(bsw_group_connected(&classes->chain, NULL, classes->class_of));
    classes->count = classes->class_of[states];
    list_members(classes);
    int64_t *ways_out = new_zeros(classes->count, sizeof(int64_t));
    if (!ways_out) return BSW_OUT_OF_MEMORY(problem->context);
    sort_classes(classes, ways_out, classes->place);
    free(ways_out);
    list_members(classes);

    const bsw_model *chain = classes->chain.model;
    memset(classes->recurrent, true, (size_t)classes->count);
    int32_t largest = 0;
    for (int32_t state = 0; state < states; state++) {
        const int32_t own = classes->class_of[state];
        for (int64_t row = chain->first_row[state]; row < chain->first_row[state + 1]; row++)
            classes->recurrent[own] &= classes->class_of[chain->next[row]] == own;
        largest = larger(largest, classes->place[state] + 1);
    }
    classes->slot = new_zeros(largest, sizeof(int64_t));
    if (!classes->slot) return BSW_OUT_OF_MEMORY(problem->context);
    return bsw_balance_new(&classes->balance, largest, chain->row_count, problem->context);
}

void bsw_classes_free(bsw_classes *classes) {
    bsw_graph_free(&classes->chain);
    free(classes->class_of);
    free(classes->first_member);
    free(classes->members);
    free(classes->place);
    free(classes->recurrent);
    free(classes->slot);
    bsw_balance_free(&classes->balance);
}

bsw_status bsw_open_class(bsw_classes *classes, int32_t number) {
    enum { CLASSES_PER_REPORT = 1024 };
    classes->states = classes->members + classes->first_member[number];
    classes->size = classes->first_member[number + 1] - classes->first_member[number];
    return number % CLASSES_PER_REPORT ? BSW_OK : bsw_report_progress(classes->problem->context, 0);
}

static void fill_rates(bsw_classes *classes, double gamma) {
    const bsw_model *chain = classes->chain.model;
    bsw_rates *rates = &classes->balance.rates;
    int64_t count = 0;
    rates->count = classes->size;
    rates->roundoff = 0;
    for (int32_t place = 0; place < classes->size; place++) {
        const int32_t state = classes->states[place];
        rates->exit[place] = 1 - gamma;
        for (int64_t row = chain->first_row[state]; row < chain->first_row[state + 1]; row++) {
            const int32_t next = chain->next[row];
            if (classes->class_of[next] != classes->class_of[state]) {
                rates->exit[place] += gamma * chain->probability[row];
            } else if (next != state) {
                /* A mixture of actions repeats next states. */
                int64_t *slot = &classes->slot[classes->place[next]];
                if (*slot < rates->rows.first[place] || *slot >= count ||
                    rates->rows.state[*slot] != classes->place[next]) {
                    *slot = count++;
                    rates->rows.state[*slot] = classes->place[next];
                    rates->rows.rate[*slot] = 0;
                }
                rates->rows.rate[*slot] += gamma * chain->probability[row];
            }
        }
        rates->rows.first[place + 1] = count;
        rates->roundoff = greater(classes->chain.facts[state].roundoff, rates->roundoff);
    }
}

bsw_status bsw_pose_class(bsw_classes *classes, double gamma) {
    fill_rates(classes, gamma);
    return bsw_prepare_balance(&classes->balance, false);
}

static int32_t most_visited(const bsw_balance *balance) {
    int32_t best = 0;
    for (int32_t place = 0; place < balance->rates.count; place++)
        if (balance->solution.high[place] > balance->solution.high[best]) best = place;
    return best;
}

/* Runs start everywhere, and last long enough for a random walk to cross the class. */
static bsw_status guess_root(bsw_balance *balance, int32_t *root) {
    const bsw_rates *rates = &balance->rates;
    const double moves = 1e3 + (double)rates->count * rates->count;
    for (int32_t place = 0; place < rates->count; place++) {
        balance->right[place] = 1;
        for (int64_t at = rates->rows.first[place]; at < rates->rows.first[place + 1]; at++)
            rates->exit[place] += rates->rows.rate[at] / moves;
    }
    BSW_TRY(bsw_estimate_visits(balance));
    *root = most_visited(balance);
    return BSW_OK;
}

/* What enters at the root and leaves there too visits states in proportion to their shares. From a
 * rare root those visits could overflow, and the bias would lose digits. */
bsw_status bsw_find_shares(bsw_classes *classes, int32_t *root) {
    enum { MOST_ROOTS = 3, RAREST_ROOT = 1024 };
    bsw_balance *balance = &classes->balance;
    double *visits = balance->solution.high;
    fill_rates(classes, 1);
    int32_t next_root = 0;
    if (classes->size > 1) BSW_TRY(guess_root(balance, &next_root));
    for (int roots = 0; roots == 0 || (roots < MOST_ROOTS && visits[next_root] > RAREST_ROOT);
         roots++) {
        *root = next_root;
        for (int32_t place = 0; place < classes->size; place++)
            balance->rates.exit[place] = place == *root;
        BSW_TRY(bsw_prepare_balance(balance, classes->size > 1));
        for (int32_t place = 0; place < classes->size; place++)
            balance->right[place] = place == *root;
        BSW_TRY(bsw_solve_visits(balance));
        if (balance->outcome != SOLVED) return BSW_OK;
        next_root = most_visited(balance);
    }
    double high = 0, low = 0;
    for (int32_t place = 0; place < classes->size; place++)
        add_wide((bsw_wide){&high, &low}, 0, visits[place]);
    for (int32_t place = 0; place < classes->size; place++)
        visits[place] /= high + low;
    return BSW_OK;
}

bsw_status bsw_require_solved(const bsw_classes *classes) {
    if (classes->balance.outcome == SOLVED) return BSW_OK;
    return bsw_refuse_unsolved(classes->problem, classes->balance.outcome, classes->states[0]);
}

bsw_status bsw_refuse_unsolved(const bsw_problem *problem, bsw_solving outcome, int64_t state) {
    return BSW_FAIL(
        problem->context, BSW_NOT_PROVEN, "the states that communicate with state %s %s",
        bsw_state_phrase(problem->model, state).text,
        outcome == STALLED
            ? "mix too slowly for iteration in float64, and are too many for elimination"
            : "can hold a run for more steps, or more reward, than float64 can count");
}
