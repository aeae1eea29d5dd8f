/* Monte Carlo's samples: the rewards to the end of the episode or, where it was cut off, those so
 * far and then the estimate of the state that it had reached. */
#include "mdp/learn/learn.h"

/* Flushing a smaller discount to 0 keeps it out of the subnormals, and changes no digit. */
#define NEGLIGIBLE_REACH 0x1p-200

/* `sums` is twice as long as the samples. */
static bsw_status sum_rewards(const bsw_samples *log, double *sums) {
    double *discounts = sums + log->count;
    for (int64_t index = 0; index < log->count; index++)
        discounts[index] = log->gamma * log->samples[index].reach;
    bsw_array rewards = BSW_ARRAY(&log->samples->reward, BSW_FLOAT64, log->count);
    rewards.strides = (const int64_t[]){sizeof(bsw_sample) / sizeof(double)};
    bsw_array last = BSW_ARRAY(&log->samples->last, BSW_BOOL, log->count);
    last.strides = (const int64_t[]){sizeof(bsw_sample)};
    return bsw_returns(BSW_ARGS(.rewards = rewards,
                                .gamma = BSW_ARRAY(discounts, BSW_FLOAT64, log->count),
                                .truncated = last, .truncated_values = BSW_NUMBER(0)),
                       &BSW_ARRAY(sums, BSW_FLOAT64, log->count), log->context);
}

bsw_status bsw_stretch_samples(bsw_samples *log) {
    double *sums = new_zeros(log->count, 2 * sizeof *sums);
    if (!sums) return BSW_OUT_OF_MEMORY(log->context);
    const bsw_status status = sum_rewards(log, sums);
    for (int64_t index = log->count - 1; index >= 0 && status == BSW_OK; index--) {
        bsw_sample *sample = &log->samples[index];
        sample->reward = sums[index];
        if (sample->last) continue;
        sample->next = sample[1].next;
        sample->reach *= sample[1].reach < NEGLIGIBLE_REACH ? 0 : log->gamma * sample[1].reach;
    }
    free(sums);
    return status;
}

bsw_status bsw_mark_later_visits(bsw_samples *log) {
    /* The last episode, counted from 1, to visit each state and then each pair. */
    int64_t *state_seen =
        new_zeros(log->state_count + group_count(log, BY_PAIR), sizeof *state_seen);
    if (!state_seen) return BSW_OUT_OF_MEMORY(log->context);
    int64_t *pair_seen = state_seen + log->state_count;
    int64_t episode = 1;
    for (bsw_sample *sample = log->samples; sample < log->samples + log->count; sample++) {
        const int64_t pair = group_of(log, BY_PAIR, sample);
        sample->state_again = state_seen[sample->state] == episode;
        sample->pair_again = pair_seen[pair] == episode;
        state_seen[sample->state] = pair_seen[pair] = episode;
        episode += sample->last;
    }
    free(state_seen);
    return BSW_OK;
}
