/* Where a state gains by changing only once its neighbour has, as when swimming up a long river,
 * changes creep along. So a bold choice is evaluated too, and each state takes its pair if that
 * beats the state's value. Such a mixture is as good as both. */
#include "mdp/solve/improvement.h"

/* Keeps the pairs along a state's likeliest path, and returns the highest value on it. */
static double keep_path(const bsw_model *model, const bsw_improvement *job, int64_t first,
                        int64_t *bold) {
    double top = job->values[first];
    for (int64_t at = first; at < model->state_count && bold[at] == NO_PAIR;
         at = likeliest_next(model, job->choice[at])) {
        bold[at] = job->choice[at];
        top = greater(job->values[at], top);
    }
    return top;
}

/* `bold` keeps the paths of the states that have just changed, and every other state heads for
 * these. Where changes spread from many local optima they block each other, so `only_best` keeps
 * one path. Runs may linger at its end, so the states near its top keep their pairs too. */
static bsw_status head_for_changes(const bsw_improver *work, const bsw_improvement *job,
                                   bool only_best, int64_t *bold) {
    const bsw_model *model = work->graph->model;
    const int64_t states = model->state_count, *choice = job->choice;
    for (int64_t state = 0; state < states; state++)
        bold[state] = NO_PAIR;
    int64_t best = -1;
    for (int64_t state = 0; state < states; state++) {
        if (choice[state] == work->previous[state]) continue;
        if (!only_best)
            (void)keep_path(model, job, state, bold);
        else if (best < 0 || job->values[state] > job->values[best])
            best = state;
    }
    if (best >= 0) {
        const double rim = job->values[best] / 2 + keep_path(model, job, best, bold) / 2;
        for (int64_t state = 0; state < states; state++)
            if (job->values[state] >= rim) bold[state] = choice[state];
    }
    BSW_TRY(bsw_steer_to_chosen(work->graph, NULL, bold));
    for (int64_t state = 0; state < states; state++)
        if (bold[state] == NO_PAIR) bold[state] = choice[state];
    return BSW_OK;
}

/* `bold` and `values` are scratch. */
static bsw_status mix_in_bold_choice(bsw_improver *work, const bsw_improvement *job, bool only_best,
                                     int64_t *bold, double *values) {
    BSW_TRY(head_for_changes(work, job, only_best, bold));
    if (!work->always_ends && !bsw_order_by_choice(work, bold)) return BSW_OK;
    BSW_TRY(bsw_evaluate_choice(&work->evaluation, bold, job->rewards, &job->accuracy, values));
    if (!work->evaluation.factoring.finished || work->evaluation.leaks) return BSW_OK;
    for (int64_t state = 0; state < work->graph->model->state_count; state++) {
        const double margin = margin_at(&job->accuracy, state, fabs(values[state]));
        if (values[state] > job->values[state] + 1024 * margin) job->choice[state] = bold[state];
    }
    return BSW_OK;
}

bsw_status bsw_leap(bsw_improver *work, const bsw_improvement *job, bool only_best) {
    const int64_t states = work->graph->model->state_count;
    int64_t *bold = new_array(states, sizeof *bold);
    double *values = new_zeros(states + 1, sizeof *values);
    const bsw_status status = bold && values
                                  ? mix_in_bold_choice(work, job, only_best, bold, values)
                                  : BSW_OUT_OF_MEMORY(work->graph->context);
    free(bold);
    free(values);
    return status;
}
