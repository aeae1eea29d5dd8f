#include "audit/mistakes.h"

#include "audit/alterations.h"

static const char skip_masked[] =
    "Skip a masked step, and carry the running sum and the next value across it unchanged.";
static const char mask_ended[] = "A masked step ended the episode before it.";
static const char own_flag[] =
    "At step t, use the flag that came from the same call of env.step as rewards[t].";
static const char ran_forwards[] = "The loop ran forwards, so each step got the rewards before it.";
static const char last_counts_most[] =
    "The loop ran forwards, so the last reward counted most and the first least.";
static const char go_backwards[] = "Go from the last step to the first.";
static const char use_ratios[] = "Use the target policy's probability over the behaviour policy's.";
static const char clip_ratios[] =
    "Clip the ratio at c_max in the trace, and in V-trace's errors at rho_max.";
static const char use_floats[] =
    "Allocate them as floats: zeros_like of integer rewards is an integer array.";

const mistake bsw_mistakes[] = {
    {"mask_ignored", 5, bsw_ignore_mask, .cause = "Masked steps were treated as real ones.",
     .fix = skip_masked},
    {"mask_ends_episode", 5, bsw_end_at_mask, .cause = mask_ended, .fix = skip_masked},
    {"mask_ends_episode", 3, bsw_use_mask_as_flag, .cause = mask_ended, .fix = skip_masked},
    {"flags_shifted", 9, bsw_shift_flags,
     .cause = "The end flags were read one step early or late.", .fix = own_flag},
    {"truncation_as_termination", 1, bsw_terminate_at_truncation,
     .cause =
         "A truncation was treated as a termination, so what follows a time limit counted as 0.",
     .fix = "At a truncated step, continue with the value of the final observation."},
    {"truncation_ignored", 2, bsw_ignore_truncation,
     .cause = "Truncations were ignored, so the next episode leaked into the one that was cut off.",
     .fix = "At a truncated step, stop the running sum and continue with the value of the final "
            "observation."},
    {"termination_ignored", 1, bsw_ignore_termination,
     .cause = "Terminations were ignored, so the next episode leaked into the one that had ended.",
     .fix = "At a terminated step, stop the running sum and count what follows as 0."},
    {"termination_as_truncation", 2, bsw_continue_after_termination,
     .cause = "A value was added after a termination, where nothing follows.",
     .fix = "At a terminated step, count the next value as 0."},
    {"bootstrap_from_reset_state", 1, bsw_bootstrap_from_reset_state,
     .cause = "A truncated episode was continued with the value of the next episode's first state.",
     .fix = "Use the value of the final observation, from before the environment was reset."},
    {"bootstrap_from_current_state", 3, bsw_bootstrap_from_current_state,
     .cause = "An episode that was cut off was continued with the value from before its last step.",
     .fix = "Use the value of the observation that the last step led to."},
    {"bootstrap_from_current_state", 1, bsw_read_own_value,
     .cause = "Each step was continued with its own value, not the next one.",
     .fix = "Use the value of the observation that the step led to."},
    {"bootstrap_dropped", 3, bsw_drop_bootstrap,
     .cause = "The value after the last step was left out.",
     .fix = "Start the running sum from the value of the observation after the last step, unless "
            "it terminated."},
    {"last_step_skipped", 1, bsw_skip_last_step,
     .cause = "The loop left out each sequence's last step.",
     .fix = "Start at the last step, with the value of the observation after it."},
    {"last_reward_dropped", 2, bsw_drop_last_reward,
     .cause = "An episode's last reward was cleared along with what follows it.",
     .fix = "Use r + gamma * G * (1 - done), not (r + gamma * G) * (1 - done)."},
    {"rewards_shifted", 2, bsw_shift_rewards,
     .cause = "The rewards were read one step early or late.",
     .fix = "At step t, use the reward that the action of step t earned."},
    {"sequences_joined", 1, bsw_join_sequences,
     .cause = "The sequences were swept as one, so each leaked into the one before.",
     .fix = "Start the running sum afresh at the end of each sequence.", .reach = SEES_ALL},
    {"first_reward_discounted", 3, bsw_discount_first_reward,
     .cause = "A step's own reward was discounted.",
     .fix = "Use r + gamma * G, not gamma * (r + G).", .finish = bsw_discount_once_more},
    {"wrong_n", 2, bsw_miscount_window, .cause = "The window was one step too long or too short.",
     .fix = "Sum n rewards, from t to t + n - 1, and add the value after the last of them."},
    {"wrong_ratios", 1, bsw_ignore_ratios, .cause = "The importance ratios were left out.",
     .fix = use_ratios},
    {"wrong_ratios", 1, bsw_invert_ratios, .cause = "The importance ratios were upside down.",
     .fix = use_ratios},
    {"wrong_ratios", 2, bsw_shift_ratios,
     .cause = "The importance ratios were read one step early or late.",
     .fix = "V-trace weighs step t by its own ratio. Retrace weighs what follows t by the ratio of "
            "t + 1."},
    {"wrong_clipping", 3, bsw_leave_ratios_unclipped,
     .cause = "An importance ratio was not clipped.", .fix = clip_ratios},
    {"wrong_clipping", 3, bsw_confuse_limits,
     .cause = "The limits of the importance ratios were confused.", .fix = clip_ratios},
    {"low_precision", 8, bsw_round_inputs, .cause = "The inputs were rounded to a narrower type.",
     .fix = "Keep rewards, values and discounts in the type of the result."},
    {"trace_missing_gamma", 1, bsw_trace_without_gamma,
     .cause = "The trace decayed by lam alone, which is the same as dividing lam by gamma.",
     .fix = "Multiply the running sum by gamma * lam."},
    {"trace_not_cut", 5, bsw_keep_trace,
     .cause = "The running sum was carried across the end of an episode.",
     .fix = "Stop the running sum at every terminated or truncated step."},
    {"bootstrap_discounted_once", 1, bsw_discount_bootstrap_once,
     .cause = "The value after the last reward was discounted by gamma, however far away it was.",
     .fix = "Discount it by gamma to the power of the number of rewards summed."},
    {"values_not_subtracted", 1, bsw_keep_values,
     .cause = "The result is the returns, not the advantages.",
     .fix = "Subtract the values, or audit it as lambda-returns."},
    {"forward_pass", 5, bsw_run_forwards, .needs_plain_sum = true, .cause = ran_forwards,
     .fix = go_backwards, .finish = bsw_restore_order, .reach = SEES_BEHIND},
    {"forward_pass", 2, bsw_accumulate_forwards, .cause = ran_forwards, .fix = go_backwards,
     .finish = bsw_restore_order, .reach = SEES_BEHIND},
    {"forward_pass", 3, bsw_fold_tails_forwards, .needs_plain_sum = true, .cause = last_counts_most,
     .fix = go_backwards},
    {"forward_pass", 1, bsw_fold_windows_forwards, .cause = last_counts_most, .fix = go_backwards},
    {"forward_pass", 5, bsw_run_forwards, .needs_plain_sum = true, .cause = last_counts_most,
     .fix = go_backwards, .finish = bsw_insert_in_front, .reach = SEES_FAR_END},
    {"forward_pass", 2, bsw_run_episodes_forwards, .needs_plain_sum = true,
     .cause = last_counts_most, .fix = go_backwards, .finish = bsw_insert_in_front_by_episode,
     .reach = SEES_BEHIND},
    {"order_reversed", 1, bsw_alter_nothing, .cause = "The results are in reverse order.",
     .fix = "Reverse the list that the backward loop appended to.", .finish = bsw_reverse_results,
     .reach = SEES_FAR_END},
    {"discount_from_start", 8, bsw_count_from_start, .needs_plain_sum = true,
     .cause = "Rewards were discounted from the start, not from the step whose return it is.",
     .fix = "Weigh reward k by gamma ** (k - t) in the return of step t.",
     .finish = bsw_discount_from_start, .reach = SEES_BEHIND},
    {"discount_from_start", 2, bsw_leave_unsummed,
     .cause = "Each step got only its own reward, discounted from the start.",
     .fix = "Sum the rewards from step t on, and weigh reward k by gamma ** (k - t).",
     .reach = SEES_BEHIND},
    {"whole_episode_return", 8, bsw_share_one_return, .needs_plain_sum = true,
     .cause = "Every step got the return of its whole episode.",
     .fix = "Give each step only the rewards from that step on.", .finish = bsw_repeat_first_return,
     .reach = SEES_SEQUENCE},
    {"integer_rounding", 1, bsw_truncate_deltas, .cause = "The deltas were rounded to integers.",
     .fix = use_floats},
    {"integer_rounding", 6, bsw_round_to_whole, .cause = "The results were rounded to integers.",
     .fix = use_floats, .sharpness = ROUNDED},
    {"integer_rounding", 1, bsw_truncate_each_term,
     .cause = "The sums were rounded to integers, term by term.", .fix = use_floats,
     .sharpness = BLURRED},
    {"low_precision", 1, bsw_round_to_digits, .cause = "The results were rounded to few digits.",
     .fix = "Audit them with all their digits.", .sharpness = BLURRED},
    {"low_precision", 3, bsw_round_each_step,
     .cause = "The sums or the results were rounded to a narrower type.",
     .fix = "Keep the running sum and the result in float32 at least, and in float64 for a float64 "
            "result.",
     .sharpness = BLURRED},
    {0}};

const mistake *bsw_mistake_made_by(bool (*alter)(attempt *a, int form)) {
    const mistake *made = bsw_mistakes;
    while (made->alter != alter)
        made++;
    return made;
}
