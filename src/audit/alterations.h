/* What each mistake of the catalogue does. See `mistake` for the two signatures. */
#ifndef BSW_AUDIT_ALTERATIONS_H
#define BSW_AUDIT_ALTERATIONS_H

#include "audit/attempt.h"

typedef bool alteration(attempt *a, int form);
typedef void finishing(attempt *a, double *y, int form);

/* alter_masks.c */
alteration bsw_ignore_mask, bsw_end_at_mask, bsw_use_mask_as_flag;

/* alter_ends.c */
alteration bsw_shift_flags, bsw_read_own_value, bsw_terminate_at_truncation, bsw_ignore_truncation,
    bsw_ignore_termination, bsw_continue_after_termination, bsw_bootstrap_from_reset_state,
    bsw_bootstrap_from_current_state, bsw_drop_bootstrap, bsw_skip_last_step, bsw_drop_last_reward,
    bsw_shift_rewards, bsw_shift_ratios, bsw_join_sequences, bsw_keep_trace;

/* alter_sums.c */
alteration bsw_discount_first_reward, bsw_miscount_window, bsw_trace_without_gamma,
    bsw_discount_bootstrap_once, bsw_count_from_start, bsw_leave_unsummed, bsw_accumulate_forwards,
    bsw_fold_tails_forwards, bsw_share_one_return, bsw_keep_values;
finishing bsw_discount_once_more, bsw_discount_from_start, bsw_repeat_first_return;

/* alter_order.c */
alteration bsw_run_forwards, bsw_run_episodes_forwards, bsw_fold_windows_forwards,
    bsw_alter_nothing;
finishing bsw_restore_order, bsw_reverse_results, bsw_insert_in_front,
    bsw_insert_in_front_by_episode;

/* alter_ratios.c */
alteration bsw_ignore_ratios, bsw_invert_ratios, bsw_leave_ratios_unclipped, bsw_confuse_limits;

/* alter_types.c */
alteration bsw_round_inputs, bsw_truncate_deltas, bsw_truncate_each_term, bsw_round_to_whole,
    bsw_round_to_digits, bsw_round_each_step;

#endif
