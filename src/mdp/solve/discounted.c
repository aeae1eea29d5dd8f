/* Values at gamma below 1. Whatever method proposes v, one backup decides: with d = Tv - v, the
 * truth lies in Tv + gamma / (1 - gamma) * [min d, max d] (MacQueen, 1966), and so do the values of
 * the policy that is greedy for v. If runs can end, that range must include 0.
 *
 * It starts with modified policy iteration, which needs no preparation and runs on threads, and
 * turns to bsw_iterate_policies if it sees that values spread too slowly for that. If that
 * gives up, or one bound for all states is not close enough, it solves by components. */
#include "mdp/solve/discounted.h"

#include "mdp/model/chain.h"
#include "mdp/solve/connected.h"
#include "mdp/solve/iteration.h"
#include "mdp/solve/tolerance.h"

#include <string.h>

/* Makes up for the rounding of a bound's own few operations. */
static double rounded_up(double bound) {
    return isnan(bound) ? INFINITY : bound * (1 + 8 * DBL_EPSILON);
}

double bsw_bound_discounted(const bsw_gaps *gaps, double gamma) {
    const double widest = fmax(-gaps->least_gap, gaps->greatest_gap);
    return rounded_up((widest + gaps->state_rounding) / (1 - gamma));
}

/* The gaps lie within `radius` of `centre`. Where nothing ends, adding a number to every value only
 * moves the centre, so only the radius has to shrink. */
typedef struct {
    double centre, radius;
} spread;

static spread spread_of(const bsw_gaps *gaps, bool can_end) {
    if (can_end) return (spread){0, fmax(-gaps->least_gap, gaps->greatest_gap)};
    return (spread){(gaps->least_gap + gaps->greatest_gap) / 2,
                    (gaps->greatest_gap - gaps->least_gap) / 2};
}

typedef struct {
    const bsw_problem *problem;
    bsw_answer *answer;
    double *values, *ahead; /* [states + 1] */
    bsw_model *chain;       /* of the weights, or of the latest choice */
    int64_t *chain_choice;  /* [states] */
    bsw_gaps gaps;          /* of the latest backup */
    bool damped;            /* once sweeps have been seen to be slow */
    bool gave_up;
    bsw_descent descent; /* of the radius */
} solver;

static double radius_of(const solver *solve) {
    return spread_of(&solve->gaps, solve->problem->model->can_end).radius;
}

/* What turns the look-ahead into the answer. */
static double final_shift(const solver *solve) {
    const double gamma = solve->problem->gamma;
    return gamma / (1 - gamma) * spread_of(&solve->gaps, solve->problem->model->can_end).centre;
}

static double bound_at(const solver *solve, double radius) {
    const double gamma = solve->problem->gamma;
    const bsw_gaps *gaps = &solve->gaps;
    const double size = fmax(-gaps->least_value, gaps->greatest_value);
    const double shifting = DBL_EPSILON * (4 * fabs(final_shift(solve)) + size);
    return rounded_up((gamma * radius + gaps->state_rounding) / (1 - gamma) + shifting);
}

/* A small model is solved as well as rounding allows: that costs nothing, and 55 reads as 55. */
static double radius_goal(const solver *solve) {
    enum { MOST_ROWS_TO_POLISH = 2000 };
    const bsw_problem *problem = solve->problem;
    const double noise = solve->gaps.state_rounding / 8;
    if (problem->model->row_count <= MOST_ROWS_TO_POLISH) return noise;
    const double amount = final_shift(solve);
    const double least_size =
        fmax(fmax(solve->gaps.least_value + amount, -(solve->gaps.greatest_value + amount)), 0);
    const double allowed = allowed_error(problem, least_size);
    return fmax(noise, 0.99 * (allowed - bound_at(solve, 0)) * (1 - problem->gamma));
}

static void shift(double *numbers, int64_t count, double amount) {
    for (int64_t index = 0; index < count; index++)
        numbers[index] += amount;
}

/* Small values round less, which is what lets gamma come close to 1. */
static void centre_values(const solver *solve) {
    const bsw_model *model = solve->problem->model;
    if (model->can_end) return;
    double least = INFINITY;
    double greatest = -INFINITY;
    for (int64_t state = 0; state < model->state_count; state++) {
        least = lesser(solve->values[state], least);
        greatest = greater(solve->values[state], greatest);
    }
    shift(solve->values, model->state_count, -(least / 2 + greatest / 2));
}

static void take_lookahead(solver *solve) {
    double *old = solve->values;
    solve->values = solve->ahead;
    solve->ahead = old;
}

/* A policy that goes round a cycle, such as filling a store and selling it off, makes the gaps
 * swing rather than shrink. Keeping some of the old values cancels the swing. */
static void damp(const solver *solve) {
    const double kept = 0.3; /* beat 0.15 and 0.5 on the inventory */
    for (int64_t state = 0; state < solve->chain->state_count; state++)
        solve->ahead[state] += kept * (solve->values[state] - solve->ahead[state]);
}

/* Returns the share of states that switched. */
static double follow_choice(const solver *solve) {
    const bsw_model *model = solve->problem->model;
    const int64_t *choice = solve->answer->choice;
    if (!choice) return 0;
    int64_t switches = 0;
    for (int64_t state = 0; state < model->state_count; state++) {
        switches += solve->chain_choice[state] != choice[state];
        solve->chain_choice[state] = choice[state];
    }
    if (!solve->chain->row_count) switches = model->state_count;
    if (switches) bsw_fill_chain(solve->chain, model, &(bsw_equations){.choice = choice});
    return (double)switches / (double)model->state_count;
}

/* Backs up the policy alone: not far while many states still switch, since that work is wasted. */
static bsw_status sweep_policy(solver *solve, bool *too_slow) {
    /* Work, in backups of the whole model: what is spent before judging the rate, and roughly what
     * bsw_iterate_policies costs, with its sweeps of one policy. From the benchmark's models. */
    enum { TRIAL_BACKUPS = 3, RIVAL_BACKUPS = 40, RIVAL_SWEEPS = 150, WINDOW = 4 };
    const bsw_problem *problem = solve->problem;
    const bsw_problem policy = {
        .model = solve->chain, .gamma = problem->gamma, .context = problem->context};
    const double switched = follow_choice(solve);
    const double sweeps_per_backup =
        (double)problem->model->row_count / (double)solve->chain->row_count;
    double radius = radius_of(solve);
    double earlier = radius;
    const double shrink = fmin(10 * switched, 0.3); /* the best of a few on garnet and inventory */
    const double goal = fmax(radius * shrink, solve->descent.goal);
    for (int64_t sweeps = 1; radius > goal && !*too_slow; sweeps++) {
        BSW_TRY(bsw_report_descent(&solve->descent, radius));
        const bsw_gaps gaps = bsw_backup(&policy, solve->values, solve->ahead, NULL, NULL);
        if (solve->damped) damp(solve);
        take_lookahead(solve);
        radius = spread_of(&gaps, problem->model->can_end).radius;
        if (sweeps % WINDOW) continue;
        const double needed = WINDOW * log(radius / solve->descent.goal) / log(earlier / radius);
        *too_slow =
            (double)sweeps >= TRIAL_BACKUPS * sweeps_per_backup && radius > goal &&
            (radius >= earlier || needed > RIVAL_BACKUPS * sweeps_per_backup + RIVAL_SWEEPS);
        solve->damped |= radius > earlier / 2;
        earlier = radius;
    }
    return BSW_OK;
}

/* Small components are faster to solve one by one. */
static bsw_status check_connected(const bsw_model *model, const bsw_context *context,
                                  bool *falls_apart) {
    bsw_components found;
    const bsw_status status = bsw_components_new(&found, model, NULL, NULL, context);
    *falls_apart = true;
    for (int32_t start = 0; status == BSW_OK && start < found.count; start += found.size[start])
        *falls_apart &= found.size[start] <= found.count / 8;
    bsw_components_free(&found);
    return status;
}

/* Started below the truth, a sweep in place follows the states that it has just raised. So
 * every state must have room to rise, even one whose gap is 0 already. */
static bsw_status iterate_policies(solver *solve, bool is_first) {
    const bsw_problem *problem = solve->problem;
    const bsw_model *model = problem->weights ? solve->chain : problem->model;
    const spread gaps = spread_of(&solve->gaps, problem->model->can_end);
    if (is_first) BSW_TRY(check_connected(model, problem->context, &solve->gave_up));
    if (solve->gave_up) return BSW_OK;
    if (is_first && !problem->weights) {
        shift(solve->values, model->state_count, -gaps.radius / (1 - problem->gamma));
    }
    return bsw_iterate_policies(model, problem->gamma, gaps.centre, solve->values, &solve->descent,
                                &solve->gave_up);
}

static bsw_status converge(solver *solve) {
    /* Later attempts start from centred values, and only remove rounding. */
    enum { MOST_QUICK_ROUNDS = 30, MOST_ATTEMPTS = 3 };
    const bsw_problem *problem = solve->problem;
    bool too_slow = false;
    for (int round = 0, attempts = 0;; round++) {
        /* The values start at 0, so the first backup need not read them. */
        bsw_problem step = *problem;
        if (!round) step.gamma = 0;
        solve->gaps =
            bsw_backup(&step, solve->values, solve->ahead, solve->answer->q, solve->answer->choice);
        const double radius = radius_of(solve);
        solve->descent.goal = radius_goal(solve);
        if (!round) solve->descent.first_error = radius;
        bsw_note_gap(&solve->descent, radius + solve->gaps.state_rounding);
        if (!isfinite(bound_at(solve, radius)) || problem->gamma * radius <= solve->descent.goal ||
            attempts == MOST_ATTEMPTS || solve->gave_up)
            return BSW_OK;
        if (too_slow || round >= MOST_QUICK_ROUNDS) {
            BSW_TRY(iterate_policies(solve, attempts++ == 0));
        } else {
            take_lookahead(solve);
            BSW_TRY(sweep_policy(solve, &too_slow));
        }
        centre_values(solve);
    }
}

static void conclude(const solver *solve) {
    const bsw_model *model = solve->problem->model;
    bsw_answer *answer = solve->answer;
    const double amount = final_shift(solve);
    for (int64_t state = 0; state < model->state_count; state++)
        answer->values[state] = solve->ahead[state] + amount;
    if (answer->q) shift(answer->q, model->pair_count, amount);
    answer->error_bound = bound_at(solve, radius_of(solve));
    for (int64_t state = 0; answer->errors && state < model->state_count; state++)
        answer->errors[state] = has_rows(model, state) ? answer->error_bound : 0;
}

bsw_status bsw_answer_discounted(const bsw_problem *problem, bsw_answer *answer) {
    const bsw_model *model = problem->model;
    double *spare = new_zeros(model->state_count + 1, sizeof *spare);
    solver solve = {.problem = problem,
                    .answer = answer,
                    .values = answer->values,
                    .ahead = spare,
                    .chain = bsw_blank_chain(model, problem->weights),
                    .chain_choice = new_zeros(model->state_count, sizeof(int64_t)),
                    .descent = {.context = problem->context,
                                .share = 1,
                                .bound = problem->bound_reached,
                                .horizon = 1 / (1 - problem->gamma)}};
    const bool complete = spare && solve.chain && solve.chain_choice;
    if (complete && problem->weights)
        bsw_fill_chain(solve.chain, model, &(bsw_equations){.weights = problem->weights});
    bsw_status status = complete ? converge(&solve) : BSW_OUT_OF_MEMORY(problem->context);
    if (status == BSW_OK) conclude(&solve);
    if (status == BSW_OK && (solve.gave_up ? !(answer->error_bound <= problem->tol)
                                           : !bsw_is_close_enough(problem, answer))) {
        memcpy(spare, answer->values, (size_t)model->state_count * sizeof *spare);
        answer->q = NULL;
        status =
            bsw_answer_by_components(problem, isfinite(answer->error_bound) ? spare : NULL, answer);
    }
    free(spare);
    free(solve.chain_choice);
    bsw_model_free(solve.chain);
    return status;
}
