/* Gaussian elimination in the manner of Grassmann, Taksar and Heyman: a pivot is the sum of the
 * ways out of a state, never 1 minus the way back. Probabilities are never subtracted, so it stays
 * accurate for a policy that takes 2^100 steps to end, where no iteration converges. */
#include "mdp/solve/undiscounted.h"

typedef struct {
    int32_t next;
    double probability;
} jump;

/* A finished state's value is its reward plus the mean value after its jumps, which all lead to
 * later states or the end. */
typedef struct {
    double *reward;      /* [states] */
    int64_t *first_jump; /* [states + 1] */
    jump *jumps;
    int64_t capacity;

    /* The state in hand. */
    int32_t state;
    double *mass;     /* [states + 1]: its probability of reaching each state, or 0 */
    int32_t *earlier; /* those with mass that are finished, as a heap with the first on top */
    int32_t *later;
    int64_t earlier_count, later_count;
} elimination;

static void push_earlier(elimination *work, int32_t state) {
    int64_t at = work->earlier_count++;
    for (; at > 0 && work->earlier[(at - 1) / 2] > state; at = (at - 1) / 2)
        work->earlier[at] = work->earlier[(at - 1) / 2];
    work->earlier[at] = state;
}

static int32_t pop_earlier(elimination *work) {
    int32_t *heap = work->earlier;
    const int64_t count = --work->earlier_count;
    const int32_t first = heap[0], moved = heap[count];
    int64_t at = 0;
    for (int64_t child = 1; child < count; at = child, child = 2 * child + 1) {
        if (child + 1 < count && heap[child + 1] < heap[child]) child++;
        if (moved < heap[child]) break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return first;
}

static inline void add_mass(elimination *work, int32_t next, double mass) {
    if (next == work->state || mass == 0) return;
    if (work->mass[next] == 0) {
        if (next < work->state)
            push_earlier(work, next);
        else
            work->later[work->later_count++] = next;
    }
    work->mass[next] += mass;
}

static bool finish_state(elimination *work, const bsw_model *model, int64_t pair, int64_t *budget) {
    double reward = model->mean_reward[pair];
    for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
        add_mass(work, model->next[row], model->probability[row]);
    while (work->earlier_count) {
        const int32_t via = pop_earlier(work);
        const double mass = work->mass[via];
        work->mass[via] = 0;
        reward += mass * work->reward[via];
        for (int64_t i = work->first_jump[via]; i < work->first_jump[via + 1]; i++)
            add_mass(work, work->jumps[i].next, mass * work->jumps[i].probability);
        *budget -= work->first_jump[via + 1] - work->first_jump[via];
    }

    double leaving = 0;
    for (int64_t i = 0; i < work->later_count; i++)
        leaving += work->mass[work->later[i]];
    int64_t count = work->first_jump[work->state];
    if (*budget < 0 || count + work->later_count > work->capacity || leaving == 0) return false;
    while (work->later_count) {
        const int32_t next = work->later[--work->later_count];
        work->jumps[count++] = (jump){next, work->mass[next] / leaving};
        work->mass[next] = 0;
    }
    work->first_jump[work->state + 1] = count;
    work->reward[work->state] = reward / leaving;
    return true;
}

static bsw_status eliminate(elimination *work, const bsw_graph *graph, const int64_t *choice,
                            int64_t budget, double *values, bool *solved) {
    const int64_t states = graph->model->state_count;
    for (; work->state < states; work->state++) {
        if (!finish_state(work, graph->model, choice[work->state], &budget)) return BSW_OK;
        if (work->state % 4096 == 4095) BSW_TRY(bsw_report_progress(graph->context, 0));
    }
    for (int64_t state = states - 1; state >= 0; state--) {
        double value = work->reward[state];
        for (int64_t i = work->first_jump[state]; i < work->first_jump[state + 1]; i++)
            value += work->jumps[i].probability * values[work->jumps[i].next];
        values[state] = value;
    }
    *solved = true;
    return BSW_OK;
}

bsw_status bsw_eliminate(const bsw_graph *graph, const int64_t *choice, int64_t budget,
                         double *values, bool *solved) {
    const int64_t states = graph->model->state_count;
    const int64_t spare_jumps = smaller(states * states / 2, budget / 64);
    elimination work = {.reward = new_zeros(states, sizeof(double)),
                        .first_jump = new_zeros(states + 1, sizeof(int64_t)),
                        .capacity = 2 * graph->model->row_count + spare_jumps,
                        .mass = new_zeros(states + 1, sizeof(double)),
                        .earlier = new_zeros(states, sizeof(int32_t)),
                        .later = new_zeros(states, sizeof(int32_t))};
    work.jumps = new_zeros(work.capacity, sizeof(jump));
    *solved = false;
    const bsw_status status =
        work.reward && work.first_jump && work.jumps && work.mass && work.earlier && work.later
            ? eliminate(&work, graph, choice, budget, values, solved)
            : BSW_OUT_OF_MEMORY(graph->context);
    free(work.reward);
    free(work.first_jump);
    free(work.jumps);
    free(work.mass);
    free(work.earlier);
    free(work.later);
    return status;
}
