/* The estimates that are reported: each is the average of its samples' targets. */
#include "mdp/learn/learn.h"

#include "cpu/vector.h"
#include "walks/moments.h"

bsw_status bsw_average_targets(const bsw_samples *log, const double *values, bsw_sample_key key,
                               double *means, int64_t *visits) {
    BSW_TRY(bsw_report_progress(log->context, 1));
    const int64_t count = group_count(log, key);
    sums *totals = new_zeros(count, sizeof *totals);
    if (!totals) return BSW_OUT_OF_MEMORY(log->context);
    for (const bsw_sample *sample = log->samples; sample < log->samples + log->count; sample++) {
        if (key == BY_STATE ? sample->state_again : sample->pair_again) continue;
        add_entry(&totals[group_of(log, key, sample)],
                  sample->reward + log->gamma * sample->reach * values[sample->next]);
    }
    for (int64_t group = 0; group < count; group++) {
        const moments targets = moments_of(totals[group]);
        visits[group] = (int64_t)targets.count;
        means[group] = visits[group] ? targets.origin + targets.offset : NAN;
    }
    free(totals);
    return BSW_OK;
}
