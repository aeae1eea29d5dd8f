/* The one-step look-ahead at every state, and how much rounding it can hold. */
#include "core/threads.h"
#include "mdp/solve/lookahead.h"

enum { MOST_PARTS = 256, PARTS_PER_THREAD = 4 };

typedef struct {
    double least, greatest;
} range;

/* Only extremes, so that how the states were divided cannot show. */
typedef struct {
    range gaps, lookahead;
    double size; /* of the largest value, or sum of the terms of a policy's average */
    bool overflowed;
} findings;

typedef struct {
    const bsw_problem *problem;
    const double *values;
    double *lookahead, *q;
    int64_t *choice;
    int64_t part_count;
    findings *parts;
} backup_job;

static const findings nothing_found = {{INFINITY, -INFINITY}, {INFINITY, -INFINITY}, 0, false};

BSW_INLINE range joined(range a, range b) {
    return (range){lesser(a.least, b.least), greater(a.greatest, b.greatest)};
}

BSW_INLINE double average_of_pairs(const backup_job *job, const bsw_model *model, double gamma,
                                   int64_t state, double *size) {
    const double *weights = job->problem->weights;
    double sum = 0;
    double sum_of_sizes = 0;
    for (int64_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        if (weights[pair] == 0 && !job->q) continue;
        const double q = pair_lookahead(model, pair, gamma, job->values);
        if (job->q) job->q[pair] = q;
        if (weights[pair] == 0) continue;
        sum += weights[pair] * q;
        sum_of_sizes += weights[pair] * fabs(q);
    }
    *size = greater(sum_of_sizes, *size);
    return sum;
}

BSW_INLINE findings back_up_states(const backup_job *job, int64_t first, int64_t end,
                                   bool weighted) {
    /* Copies, which the compiler knows that no store changes. */
    const backup_job own = *job;
    const bsw_model model = *job->problem->model;
    const double gamma = job->problem->gamma;
    findings found = nothing_found;
    for (int64_t state = first; state < end; state++) {
        int64_t chosen = -1;
        const double ahead = weighted
                                 ? average_of_pairs(&own, &model, gamma, state, &found.size)
                                 : best_lookahead(&model, state, gamma, own.values, own.q, &chosen);
        const double gap = ahead - own.values[state];
        if (own.choice) own.choice[state] = chosen;
        if (own.lookahead) own.lookahead[state] = ahead;
        found.gaps = joined(found.gaps, (range){gap, gap});
        found.lookahead = joined(found.lookahead, (range){ahead, ahead});
        found.size = greater(found.size, fabs(own.values[state]));
        found.overflowed |= !(fabs(gap) <= DBL_MAX);
    }
    return found;
}

static void back_up_parts(void *shared, int64_t first_part, int64_t end_part) {
    const backup_job *job = shared;
    const int64_t states = job->problem->model->state_count;
    for (int64_t part = first_part; part < end_part; part++) {
        const int64_t first = states * part / job->part_count;
        const int64_t end = states * (part + 1) / job->part_count;
        job->parts[part] = job->problem->weights ? back_up_states(job, first, end, true)
                                                 : back_up_states(job, first, end, false);
    }
}

bsw_gaps bsw_backup(const bsw_problem *problem, const double *values, double *lookahead, double *q,
                    int64_t *choice) {
    const bsw_model *model = problem->model;
    const int threads = bsw_threads_for(model->row_count, problem->context->threads);
    const int64_t part_count = threads == 1 ? 1 : smaller(threads * PARTS_PER_THREAD, MOST_PARTS);
    findings parts[MOST_PARTS];
    backup_job job = {problem, values, lookahead, q, choice, part_count, parts};
    bsw_run_tasks(back_up_parts, &job, part_count, 1, threads);
    if (lookahead) lookahead[model->state_count] = 0;

    findings all = nothing_found;
    for (int64_t part = 0; part < part_count; part++) {
        all.gaps = joined(all.gaps, parts[part].gaps);
        all.lookahead = joined(all.lookahead, parts[part].lookahead);
        all.size = greater(all.size, parts[part].size);
        all.overflowed |= parts[part].overflowed;
    }
    /* A pair's |mean reward| is at most |q| + |values|, and only a q near the look-ahead counts. */
    const double ahead = greater(all.size, greater(-all.lookahead.least, all.lookahead.greatest));
    const double reward_that_counts = ahead + all.size + model->cancelled_reward;
    const int64_t terms = model->most_rows + (problem->weights ? model->most_pairs : 0);
    return (bsw_gaps){.least_gap = all.overflowed ? NAN : all.gaps.least,
                      .greatest_gap = all.overflowed ? NAN : all.gaps.greatest,
                      .rounding = rounding_of(terms, model->largest_reward + all.size),
                      .state_rounding = rounding_of(
                          terms, fmin(model->largest_reward, reward_that_counts) + all.size),
                      .least_value = all.lookahead.least,
                      .greatest_value = all.lookahead.greatest};
}
