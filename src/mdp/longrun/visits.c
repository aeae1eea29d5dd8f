/* Runs flow from class to class. A class's visits x solve x = arrivals + gamma * x P. */
#include "mdp/longrun/visits.h"

#include "mdp/longrun/classes.h"

typedef struct {
    bsw_classes classes;
    double *arrivals; /* [states]: from the start, and from other classes */
    double *result;   /* [states] */
    bool *reached;    /* [classes + 1]: unlike `arrivals`, it cannot underflow */
} flow;

static bsw_status open_flow(flow *work, const bsw_problem *problem) {
    BSW_TRY(bsw_classes_new(&work->classes, problem));
    work->reached = new_zeros(work->classes.count + 1, sizeof(bool));
    if (!work->reached) return BSW_OUT_OF_MEMORY(problem->context);
    for (int64_t state = 0; state < problem->model->state_count; state++)
        work->reached[work->classes.class_of[state]] |= work->arrivals[state] > 0;
    return BSW_OK;
}

static bsw_status close_flow(flow *work, bsw_status status) {
    bsw_classes_free(&work->classes);
    free(work->reached);
    return status;
}

/* Passes on what leaves a state's class. What ends is added to `ended`, if that is given, at the
 * state where it does. */
static void pass_on(const flow *work, int32_t state, double visits, double *ended) {
    const bsw_problem *problem = work->classes.problem;
    const bsw_model *model = problem->model;
    const int32_t *class_of = work->classes.class_of;
    if (ended && !has_rows(model, state)) ended[state] += visits;
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        const double taken = visits * problem->weights[pair];
        for (int64_t row = model->first_row[pair];
             problem->weights[pair] > 0 && row < model->first_row[pair + 1]; row++) {
            const int32_t next = model->next[row];
            work->reached[class_of[next]] = true;
            if (next == model->state_count) {
                if (ended) ended[model->arrival[row]] += taken * model->probability[row];
            } else if (class_of[next] != class_of[state]) {
                work->arrivals[next] += taken * model->probability[row];
            }
        }
    }
}

/* Leaves the visits to the class in hand in its solution. */
static bsw_status cross_class(flow *work, double gamma, double *ended) {
    bsw_classes *classes = &work->classes;
    BSW_TRY(bsw_pose_class(classes, gamma));
    for (int32_t place = 0; place < classes->size; place++)
        classes->balance.right[place] = work->arrivals[classes->states[place]];
    BSW_TRY(bsw_solve_visits(&classes->balance));
    BSW_TRY(bsw_require_solved(classes));
    for (int32_t place = 0; place < classes->size; place++)
        pass_on(work, classes->states[place], gamma * classes->balance.solution.high[place], ended);
    return BSW_OK;
}

static bsw_status find_occupancy(flow *work, const bsw_problem *problem) {
    bsw_classes *classes = &work->classes;
    BSW_TRY(open_flow(work, problem));
    for (int32_t number = classes->count - 1; number >= 0; number--) {
        if (!work->reached[number]) continue;
        BSW_TRY(bsw_open_class(classes, number));
        if (problem->gamma == 1 && classes->recurrent[number]) {
            return BSW_FAIL(problem->context, BSW_BAD_VALUE,
                            "at gamma 1 the visits to state %s are infinite: runs that get there "
                            "keep returning; use a gamma below 1, or ask for the stationary shares",
                            bsw_state_phrase(problem->model, classes->states[0]).text);
        }
        BSW_TRY(cross_class(work, problem->gamma, NULL));
        for (int32_t place = 0; place < classes->size; place++)
            work->result[classes->states[place]] = classes->balance.solution.high[place];
    }
    return BSW_OK;
}

bsw_status bsw_find_occupancy(const bsw_problem *problem, double *start, double *visits) {
    flow work = {.arrivals = start, .result = visits};
    return close_flow(&work, find_occupancy(&work, problem));
}

/* Where runs stay for good: a recurrent class, named by its first state, or a state that ends. */
typedef struct {
    int32_t state;
    bool is_class; /* of several states */
} resting_place;

/* Keeps the first two that differ. */
static void note_place(resting_place *places, int *count, resting_place place) {
    if (*count == 2 ||
        (*count == 1 && place.state == places->state && place.is_class == places->is_class))
        return;
    places[(*count)++] = place;
}

/* Among those of the classes that count. Returns 0, 1, or 2 for more. */
static int list_resting_places(const bsw_classes *classes, const bool *counts,
                               resting_place *places) {
    const bsw_model *model = classes->problem->model;
    int count = 0;
    for (int32_t state = 0; state < model->state_count; state++) {
        const int32_t number = classes->class_of[state], *first = &classes->first_member[number];
        if (counts && !counts[number]) continue;
        if (classes->recurrent[number] || !has_rows(model, state))
            note_place(places, &count,
                       (resting_place){classes->members[first[0]], first[1] - first[0] > 1});
        for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            for (int64_t row = model->first_row[pair]; row < model->first_row[pair + 1]; row++)
                if (classes->problem->weights[pair] > 0 && model->next[row] == model->state_count)
                    note_place(places, &count, (resting_place){model->arrival[row], false});
    }
    return count;
}

static bsw_status share_out(flow *work, int32_t number, double mass) {
    bsw_classes *classes = &work->classes;
    int32_t root;
    BSW_TRY(bsw_open_class(classes, number));
    BSW_TRY(bsw_find_shares(classes, &root));
    BSW_TRY(bsw_require_solved(classes));
    for (int32_t place = 0; place < classes->size; place++)
        work->result[classes->states[place]] += mass * classes->balance.solution.high[place];
    return BSW_OK;
}

/* Marks all that the marked classes lead to. Returns whether there were any. */
static bool spread_reach(const flow *work) {
    const bsw_classes *classes = &work->classes;
    bool any = false;
    for (int64_t member = classes->problem->model->state_count - 1; member >= 0; member--) {
        const int32_t state = classes->members[member];
        if (!work->reached[classes->class_of[state]]) continue;
        pass_on(work, state, 0, NULL);
        any = true;
    }
    return any;
}

static bsw_status find_stationary(flow *work, const bsw_problem *problem) {
    bsw_classes *classes = &work->classes;
    BSW_TRY(open_flow(work, problem));
    const bool has_start = spread_reach(work);
    resting_place places[2] = {{0}};
    if (list_resting_places(classes, has_start ? work->reached : NULL, places) == 1) {
        /* However long the way there may be. */
        if (places->is_class) return share_out(work, classes->class_of[places->state], 1);
        work->result[places->state] = 1;
        return BSW_OK;
    }
    if (!has_start) {
        return BSW_FAIL(problem->context, BSW_BAD_VALUE,
                        "start is needed, since runs can settle in more than one place: at state "
                        "%s, or at state %s",
                        bsw_state_phrase(problem->model, places[0].state).text,
                        bsw_state_phrase(problem->model, places[1].state).text);
    }
    for (int32_t number = classes->count - 1; number >= 0; number--) {
        if (!work->reached[number]) continue;
        BSW_TRY(bsw_open_class(classes, number));
        double mass = 0;
        for (int32_t place = 0; place < classes->size; place++)
            mass += work->arrivals[classes->states[place]];
        BSW_TRY(classes->recurrent[number] ? share_out(work, number, mass)
                                           : cross_class(work, 1, work->result));
    }
    return BSW_OK;
}

bsw_status bsw_find_stationary(const bsw_problem *problem, double *start, double *shares) {
    flow work = {.arrivals = start, .result = shares};
    return close_flow(&work, find_stationary(&work, problem));
}
