"""What people call an estimator's arguments.

The names are those of CleanRL, PureJaxRL, Spinning Up, rlax, TorchRL, Tianshou, skrl, verl and
Stable-Baselines3, and their usual abbreviations. A final "s" is optional, unless both forms are
listed.
"""

import re

# Not roles: what they mean depends on the function's other parameters.
DONE, END, ANY_SEQUENCE = "done", "end", "sequence"
NEXT_Q = "next_q_values"

_OVER_TIME = {
    "rewards": "reward r rew rwd token_level_reward token_reward",
    "values": "value v val vpred v_pred value_pred state_value v_s v_tm1 value_estimate "
    "critic_value old_value predicted_value pred_value baseline expected_q",
    "next_values": "next_values next_vals next_vs values_next v_t v_s_ v_ values_ v_tp1 values_tp1 "
    "v_next vs_next",
    "bootstrap": "bootstrap next_value next_val next_v nextvalue nextvpred value_next v_last "
    "value_last last_r final_value final_val final_r next_return",
    "truncated_values": "truncated_value trunc_value final_values final_vals final_obs_value "
    "terminal_value timeout_value",
    "terminated": "terminated termination terminal term terminate is_terminal is_terminated dw",
    "truncated": "truncated truncation trunc truncate timeout time_out is_truncated",
    DONE: "done is_done done_flag episode_end is_last",
    END: "end_flag",
    "not_done": "not_done notdone masks nonterminal non_terminal not_terminal not_terminated "
    "continue cont alive",
    "discounts": "discounts discount_t pcont pcontinue gammas",
    "starts": "starts episode_start is_first first new reset",
    "next_start": "next_start next_done last_done next_episode_start last_episode_start "
    "next_terminated next_termination final_done",
    "mask": "mask response_mask action_mask loss_mask attention_mask completion_mask eos_mask "
    "valid valid_mask",
    "gamma": "gamma discount discount_factor discount_rate discounting gam gae_gamma",
    "lam": "lam lambda lmbda lmda lamda lambd lamb lmb lbda gae_lambda gae_lam gae_lmbda "
    "lambda_gae td_lambda lambda_coefficient lambda_coef tau gae_tau trace_decay",
    "n": "n n_step nstep",
    "axis": "axis dim time_axis time_dim",
    "q_values": "q_value q q_val q_taken q_tm1 action_value",
    NEXT_Q: "next_q_value next_q next_q_val q_next q_tp1 max_next_q next_max_q next_q_max",
    "log_ratios": "log_ratio log_rho log_importance_weight",
    "ratios": "ratio rho rho_tm1 importance_weight importance_ratio is_ratio",
    "target_log_probs": "target_log_prob target_logp log_pi target_action_log_prob",
    "behaviour_log_probs": "behaviour_log_prob behavior_log_prob behaviour_logp behavior_logp "
    "log_mu behaviour_action_log_prob behavior_action_log_prob",
    "rho_max": "rho_max rho_bar rho_clip clip_rho rho_thresh clip_rho_threshold max_rho",
    "c_max": "c_max c_bar c_clip clip_c c_thresh clip_c_threshold max_c",
    "pg_rho_max": "pg_rho_max clip_pg_rho clip_pg_rho_threshold",
    ANY_SEQUENCE: "x",
}
_VALUES_AT = {"next": "next_values", "last": "bootstrap", "bootstrap": "bootstrap"}
_OF_GROUPS = {
    "scores": "score r reward rew token_level_reward token_level_score",
    "groups": "group group_id group_index id index uid label prompt_id prompt_index group_size "
    "num_generation num_sample n_sample n_samples_per_prompt n k g",
    "eps": "eps epsilon",
    "mask": _OVER_TIME["mask"] + " masks",
}
# They say how the numbers are stored, not what they are.
_AFFIXES = re.compile(
    r"^(batch|mb|b|ep|all|traj|rollout)_|_(buf|buffer|batch|list|arr|array|tensor|seq|np|t)$|^_+|_+$"
)


def _inverted(table: dict[str, str]) -> dict[str, str]:
    return {name: role for role, names in table.items() for name in names.split()}


_ROLES = {False: _inverted(_OVER_TIME), True: _inverted(_OF_GROUPS)}


def has_other_meanings(name: str) -> bool:
    """Whether any other name for its role goes first. ``tau`` is also a target network's rate."""
    return _AFFIXES.sub("", name.lower()) == "tau"


def usual_role(name: str, *, of_groups: bool = False) -> str | None:
    roles = _ROLES[of_groups]
    whole = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    for word in (whole, _AFFIXES.sub("", whole)):
        if role := roles.get(word) or roles.get(word.removesuffix("s")):
            return role
    # Any name of the values serves after these, as in next_v_pred.
    when, _, rest = whole.partition("_")
    if when in _VALUES_AT and not of_groups and usual_role(rest) == "values":
        return _VALUES_AT[when]
    return None
