/* The gains g and the bias h of one policy: g = P g and g + h = r + P h, a class at a time.
 *
 * For any h, a recurrent class's gain is the stationary mean of r + P h - h, so it lies between the
 * least and the greatest of those gaps. A transient state's gain is the mean of the gains that it
 * ends up with. Where runs are too long for gaps to prove much, the factors' own accuracy does. */
#include "mdp/longrun/gains.h"

bsw_status bsw_gains_new(bsw_gains *found, const bsw_problem *problem) {
    const int64_t length = problem->model->state_count + 1;
    double *numbers = new_zeros(4 * length, sizeof(double));
    *found = (bsw_gains){.gains.high = numbers, .recurrent = new_zeros(length, sizeof(bool))};
    if (!numbers || !found->recurrent) return BSW_OUT_OF_MEMORY(problem->context);
    found->gains.low = numbers + length;
    found->bias = (bsw_wide){numbers + 2 * length, numbers + 3 * length};
    return BSW_OK;
}

void bsw_gains_free(bsw_gains *found) {
    free(found->gains.high);
    free(found->recurrent);
}

typedef struct {
    bsw_classes classes;
    bsw_gains *found;
    double *shares; /* [states]: in the class in hand, by place */
    bsw_wide saved; /* likewise: its first bias, while another is tried */
    double *errors; /* [classes + 1]: bounds on those of the gains */
    bool posed;     /* the class in hand has its equations */
} evaluation;

static void fill_class(const bsw_classes *classes, bsw_wide numbers, double high, double low) {
    for (int32_t place = 0; place < classes->size; place++) {
        numbers.high[classes->states[place]] = high;
        numbers.low[classes->states[place]] = low;
    }
}

/* Leaves in `high` the nearest float64. */
static void shift_state(bsw_wide numbers, int32_t state, double high, double low) {
    add_wide(numbers, state, high);
    low += numbers.low[state];
    numbers.low[state] = 0;
    add_wide(numbers, state, low);
}

static double wanted_gap(const evaluation *work, int32_t state, bool of_bias) {
    return of_bias ? work->found->gains.high[state] : 0;
}

static bsw_gap gap_at(const evaluation *work, int32_t state, bool of_bias) {
    return wide_gap(&work->classes.chain, state, of_bias,
                    of_bias ? work->found->bias : work->found->gains);
}

static double worst_gap(const evaluation *work, bool of_bias) {
    double worst = 0;
    for (int32_t place = 0; place < work->classes.size; place++) {
        const int32_t state = work->classes.states[place];
        worst = greater(distance_of(gap_at(work, state, of_bias), wanted_gap(work, state, of_bias)),
                        worst);
    }
    return worst;
}

/* Solves for what the class's bias or gains lack, and adds it. `extra` is taken from each gap. */
static bsw_status close_gaps(evaluation *work, bool of_bias, double extra) {
    bsw_classes *classes = &work->classes;
    bsw_balance *balance = &classes->balance;
    if (!work->posed) BSW_TRY(bsw_pose_class(classes, 1));
    work->posed = true;
    for (int32_t place = 0; place < classes->size; place++) {
        const int32_t state = classes->states[place];
        balance->right[place] =
            gap_at(work, state, of_bias).value - wanted_gap(work, state, of_bias) - extra;
    }
    BSW_TRY(bsw_solve_totals(balance));
    for (int32_t place = 0; balance->outcome == SOLVED && place < classes->size; place++)
        shift_state(of_bias ? work->found->bias : work->found->gains, classes->states[place],
                    balance->solution.high[place], balance->solution.low[place]);
    return BSW_OK;
}

static void note_outcome(const evaluation *work, bsw_solving outcome) {
    if (work->found->outcome != SOLVED) return;
    work->found->outcome = outcome;
    work->found->unsolved = work->classes.states[0];
}

/* Runs may be caught in a well, or metastable set, which they leave only after 10^20 steps or more.
 * What they collect there, beyond the gain, is then mostly its rounding, or overflows. A slight
 * discount hides such steps, and makes each well a recurrent class of its own. */
static const double LEAK = 0x1p-40;

static double largest_reward(const bsw_classes *classes) {
    double size = 0;
    for (int32_t place = 0; place < classes->size; place++)
        size = greater(classes->chain.facts[classes->states[place]].reward_size, size);
    return size;
}

static bool has_wells(const evaluation *work) {
    const bsw_classes *classes = &work->classes;
    if (classes->balance.outcome != SOLVED) return true;
    double size = 0;
    for (int32_t place = 0; place < classes->size; place++)
        size = greater(fabs(work->found->bias.high[classes->states[place]]), size);
    return classes->balance.longest * LEAK > 16 && size > 0x1p12 * largest_reward(classes);
}

/* A discounted solve adds what a well gains beyond the class's gain, over LEAK. */
static void take_best_gain(const evaluation *work) {
    const bsw_classes *classes = &work->classes;
    double most = -INFINITY;
    for (int32_t place = 0; place < classes->size; place++)
        most = greater(classes->balance.solution.high[place], most);
    fill_class(classes, work->found->gains,
               work->found->gains.high[classes->states[0]] + LEAK * most, 0);
}

/* Finds whether all wells have the class's gain, as far as rounding can tell. If so, the bias
 * solves its equation, with a mean of 0 in each. If not, it is lowest in the worst. */
static bsw_status solve_wells(evaluation *work, bool needs_gain, bool *tied) {
    enum { SOLVES = 3 }; /* each leaves LEAK times the mixing time of what was left before */
    bsw_classes *classes = &work->classes;
    const bsw_balance *balance = &classes->balance;
    const bsw_gains *found = work->found;
    BSW_TRY(bsw_pose_class(classes, 1 - LEAK));
    for (int solves = -needs_gain; solves < SOLVES; solves++) {
        if (solves <= 0) fill_class(classes, found->bias, 0, 0);
        BSW_TRY(close_gaps(work, true, 0));
        if (needs_gain && (solves < 0 || solves == SOLVES - 1)) take_best_gain(work);
    }
    const double noise = 0x1p-44 * largest_reward(classes);
    *tied = balance->outcome == SOLVED;
    for (int32_t place = 0; place < classes->size; place++) {
        const int32_t state = classes->states[place];
        const bsw_gap gap = gap_at(work, state, true);
        *tied &= fabs(gap.value - found->gains.high[state]) <= noise + 4 * gap.rounding;
    }
    for (int32_t place = 0; *tied && place < classes->size; place++)
        shift_state(found->bias, classes->states[place], -SOLVES * balance->solution.high[place],
                    0);
    return BSW_OK;
}

/* Follows an attempt at the bias. */
static bsw_status allow_for_wells(evaluation *work, bool needs_gain) {
    const bsw_classes *classes = &work->classes;
    bsw_gains *found = work->found;
    const bsw_solving first = classes->balance.outcome;
    if (!has_wells(work)) return BSW_OK;
    for (int32_t place = 0; place < classes->size; place++) {
        work->saved.high[place] = found->bias.high[classes->states[place]];
        work->saved.low[place] = found->bias.low[classes->states[place]];
    }
    bool tied;
    BSW_TRY(solve_wells(work, needs_gain, &tied));
    if (tied) return BSW_OK;
    found->has_wells = true;
    if (first == SOLVED) {
        for (int32_t place = 0; place < classes->size; place++) {
            found->bias.high[classes->states[place]] = work->saved.high[place];
            found->bias.low[classes->states[place]] = work->saved.low[place];
        }
        return BSW_OK;
    }
    if (classes->balance.outcome != SOLVED) {
        if (needs_gain) return bsw_refuse_unsolved(classes->problem, first, classes->states[0]);
        fill_class(classes, found->bias, NAN, NAN);
    }
    note_outcome(work, first);
    return BSW_OK;
}

/* Taken from the root's own number, so that equal numbers have exactly that mean. */
static double stationary_mean(const evaluation *work, int32_t root, const double *numbers) {
    const int32_t *states = work->classes.states;
    double high = numbers[states[root]], low = 0;
    for (int32_t place = 0; place < work->classes.size; place++)
        add_wide((bsw_wide){&high, &low}, 0,
                 work->shares[place] * (numbers[states[place]] - numbers[states[root]]));
    return high + low;
}

/* A bound on the gain's error from that of the shares, which are new. */
static double bound_by_shares(const evaluation *work, int32_t root) {
    const bsw_classes *classes = &work->classes;
    const bsw_balance *balance = &classes->balance;
    if (!balance->factoring.complete || isinf(balance->refined)) return INFINITY;
    double size = 0;
    for (int32_t place = 0; place < classes->size; place++)
        size += (work->shares[place] + DBL_EPSILON) *
                classes->chain.facts[classes->states[place]].reward_size;
    size += classes->chain.facts[classes->states[root]].reward_size;
    return 4 * balance->factoring.roundoff * size + DBL_MIN;
}

static bsw_status evaluate_recurrent(evaluation *work, double *error) {
    bsw_classes *classes = &work->classes;
    const bsw_balance *balance = &classes->balance;
    bsw_gains *found = work->found;
    int32_t root;
    BSW_TRY(bsw_find_shares(classes, &root));
    work->posed = true;
    if (balance->outcome != SOLVED) {
        fill_class(classes, found->gains, 0, 0);
        BSW_TRY(allow_for_wells(work, true));
        *error = worst_gap(work, true);
        return BSW_OK;
    }
    for (int32_t place = 0; place < classes->size; place++)
        work->shares[place] = balance->solution.high[place];
    const double gain = stationary_mean(work, root, classes->chain.model->mean_reward);
    *error = bound_by_shares(work, root);
    fill_class(classes, found->gains, gain, 0);
    fill_class(classes, found->bias, 0, 0);
    BSW_TRY(close_gaps(work, true, 0));

    /* The gain's error, even of one bit, leaves by the root's exit, and all shows in its gap. */
    const double leak = balance->solution.high[root];
    if (fabs(leak) > 0x1p-40 * fabs(gain) && balance->longest < 0x1p50)
        BSW_TRY(close_gaps(work, true, leak * work->shares[root]));
    BSW_TRY(allow_for_wells(work, false));
    *error = fmin(*error, worst_gap(work, true));

    const double mean = stationary_mean(work, root, found->bias.high);
    for (int32_t place = 0; place < classes->size; place++)
        shift_state(found->bias, classes->states[place], -mean, 0);
    return BSW_OK;
}

/* What lies one step outside a transient class. */
typedef struct {
    int32_t example;
    double least_gain, greatest_gain, error;
} surroundings;

static surroundings survey(const evaluation *work, int32_t number) {
    const bsw_classes *classes = &work->classes;
    const bsw_model *chain = classes->chain.model;
    surroundings outside = {.least_gain = INFINITY, .greatest_gain = -INFINITY};
    for (int32_t place = 0; place < classes->size; place++) {
        const int32_t state = classes->states[place];
        for (int64_t row = chain->first_row[state]; row < chain->first_row[state + 1]; row++) {
            const int32_t next = chain->next[row];
            if (classes->class_of[next] == number) continue;
            outside.example = next;
            outside.least_gain = lesser(work->found->gains.high[next], outside.least_gain);
            outside.greatest_gain = greater(work->found->gains.high[next], outside.greatest_gain);
            outside.error = greater(work->errors[classes->class_of[next]], outside.error);
        }
    }
    return outside;
}

static bsw_status evaluate_transient(evaluation *work, int32_t number) {
    const bsw_classes *classes = &work->classes;
    const bsw_balance *balance = &classes->balance;
    bsw_gains *found = work->found;
    const surroundings outside = survey(work, number);
    const int32_t example = outside.example;
    const double size = fmax(-outside.least_gain, outside.greatest_gain);
    /* With their low parts. */
    const double range = outside.greatest_gain - outside.least_gain + 2 * DBL_EPSILON * size;
    double error = 0;
    fill_class(classes, found->gains, found->gains.high[example], found->gains.low[example]);
    if (worst_gap(work, false) > 2 * DBL_MIN) {
        BSW_TRY(close_gaps(work, false, 0));
        if (range > classes->problem->tol) note_outcome(work, balance->outcome);
        error = balance->outcome != SOLVED ? range : worst_gap(work, false) * balance->longest;
        if (balance->outcome == SOLVED && balance->factoring.complete)
            error = fmin(error, 2 * balance->factoring.roundoff * range + balance->refined);
    } else if (outside.least_gain < outside.greatest_gain) {
        error = range;
    }
    work->errors[number] = (outside.error + error) * (1 + 2 * DBL_EPSILON);

    fill_class(classes, found->bias, found->bias.high[example], found->bias.low[example]);
    if (worst_gap(work, true) <= 2 * DBL_MIN) return BSW_OK;
    BSW_TRY(close_gaps(work, true, 0));
    return allow_for_wells(work, false);
}

static bsw_status evaluate(evaluation *work, const bsw_problem *problem) {
    bsw_classes *classes = &work->classes;
    bsw_gains *found = work->found;
    BSW_TRY(bsw_classes_new(classes, problem));
    const int64_t states = problem->model->state_count;
    work->shares = new_zeros(states, 3 * sizeof(double));
    work->errors = new_zeros(classes->count + 1, sizeof(double));
    if (!work->shares || !work->errors) return BSW_OUT_OF_MEMORY(problem->context);
    work->saved = (bsw_wide){work->shares + states, work->shares + 2 * states};
    found->outcome = SOLVED;
    found->error_bound = 0;
    found->has_wells = false;
    for (int32_t number = 0; number < classes->count; number++) {
        BSW_TRY(bsw_open_class(classes, number));
        work->posed = false;
        BSW_TRY(classes->recurrent[number] ? evaluate_recurrent(work, &work->errors[number])
                                           : evaluate_transient(work, number));
        for (int32_t place = 0; place < classes->size; place++) {
            const int32_t state = classes->states[place];
            const bsw_gap low = {found->gains.low[state], work->errors[number]};
            found->recurrent[state] = classes->recurrent[number];
            found->error_bound = greater(distance_of(low, 0), found->error_bound);
        }
    }
    return BSW_OK;
}

bsw_status bsw_evaluate_gains(const bsw_problem *problem, bsw_gains *found) {
    evaluation work = {.found = found};
    const bsw_status status = evaluate(&work, problem);
    bsw_classes_free(&work.classes);
    free(work.shares);
    free(work.errors);
    return status;
}
