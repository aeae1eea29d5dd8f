/* The estimates that are reported: each is the average of its samples' targets. */
#include "mdp/learn/learn.h"

#include "cpu/vector.h"
#include "walks/moments.h"

static double mean_or_nan(sums total) {
    const moments entries = moments_of(total);
    return entries.count > 0 ? mean_of(entries) : NAN;
}

/* For each pair, the values that its steps went on to. */
static void add_onward_values(const bsw_samples *log, const double *values, sums *onward) {
    for (const bsw_sample *sample = log->samples; sample < log->samples + log->count; sample++) {
        const int32_t next = sample->last ? sample->next : sample[1].state; /* before stretching */
        if (sample->state < log->first_stand_in && next < log->first_stand_in)
            add_entry(&onward[group_of(log, BY_PAIR, sample)], values[next]);
    }
}

/* A state's stand-in mixes its actions, so the estimate of a pair borrows from that pair alone. */
static void add_targets(const bsw_samples *log, const double *values, bsw_sample_key key,
                        sums *totals, sums *onward) {
    const bool borrows_anew = key != estimated_key(log) && key == BY_PAIR && log->borrowed;
    if (borrows_anew) add_onward_values(log, values, onward);
    for (const bsw_sample *sample = log->samples; sample < log->samples + log->count; sample++) {
        if (is_stand_in(log, sample->state)) continue;
        if (key == BY_STATE ? sample->state_again : sample->pair_again) continue;
        const int64_t group = group_of(log, key, sample);
        double after = (is_stand_in(log, sample->next) ? 1 : log->gamma) * values[sample->next];
        if (borrows_anew && is_borrower(log, sample))
            after = log->gamma * mean_or_nan(onward[group]);
        if (!isnan(after)) add_entry(&totals[group], sample->reward + sample->reach * after);
    }
}

bsw_status bsw_average_targets(const bsw_samples *log, const double *values, bsw_sample_key key,
                               double *means, int64_t *visits) {
    BSW_TRY(bsw_report_progress(log->context, 1));
    const int64_t count = log->first_stand_in * (key == BY_PAIR ? log->action_count : 1);
    sums *totals = new_zeros(count, 2 * sizeof *totals);
    if (!totals) return BSW_OUT_OF_MEMORY(log->context);
    add_targets(log, values, key, totals, totals + count);
    for (int64_t group = 0; group < count; group++) {
        visits[group] = (int64_t)moments_of(totals[group]).count;
        means[group] = mean_or_nan(totals[group]);
    }
    free(totals);
    return BSW_OK;
}
