/* A counting sort of samples. */
#include "mdp/learn/learn.h"

bsw_status bsw_group_samples(const bsw_samples *log, bsw_sample_key key,
                             bsw_sample_groups *groups) {
    BSW_TRY(bsw_report_progress(log->context, 0));
    const int64_t count = group_count(log, key);
    int64_t *first = new_zeros(count + 1 + log->count, sizeof *first);
    if (!first) return BSW_OUT_OF_MEMORY(log->context);
    *groups = (bsw_sample_groups){count, first, first + count + 1};
    for (int64_t index = 0; index < log->count; index++)
        first[group_of(log, key, &log->samples[index])]++;
    for (int64_t group = 1; group <= count; group++)
        first[group] += first[group - 1];
    for (int64_t index = log->count - 1; index >= 0; index--)
        groups->members[--first[group_of(log, key, &log->samples[index])]] = index;
    return BSW_OK;
}
