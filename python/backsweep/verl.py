"""verl's advantage estimators, with its names, signatures and whitening.

Set ``VERL_USE_EXTERNAL_MODULES=backsweep.verl`` in the environment of Ray's workers, or call
:func:`install` in the process that runs the trainer. Tensors are ``[responses, tokens]``, and
each function returns ``(advantages, returns)``, with 0 at masked tokens.
"""

import os
import warnings
from typing import Any

from ._estimators.labels import group_ids
from ._estimators.on_policy import gae
from ._estimators.returns import returns, scan
from ._estimators.scores import group_advantages
from ._estimators.statistics import moments, whiten
from ._extras import needs_extra
from ._types import Array, ArrayLike

__all__ = [
    "compute_gae_advantage_return",
    "compute_grpo_outcome_advantage",
    "compute_reinforce_plus_plus_outcome_advantage",
    "compute_rloo_outcome_advantage",
    "install",
]

_WHITENING_EPS = 1e-8


def compute_gae_advantage_return(
    token_level_rewards: Array, values: Array, response_mask: Array, gamma: Any, lam: Any
) -> tuple[Array, Array]:
    """GAE over the unmasked tokens. The advantages are whitened, and the returns are not."""
    advantages, targets = gae(
        token_level_rewards.detach(),
        values.detach(),
        gamma=gamma,
        lam=lam,
        axis=1,
        mask=response_mask,
        bootstrap=0,
    )
    return _whiten(advantages, response_mask), targets


def compute_grpo_outcome_advantage(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    norm_adv_by_std_in_grpo: bool = True,
    config: Any = None,
) -> tuple[Array, Array]:
    """GRPO, or Dr. GRPO without ``norm_adv_by_std_in_grpo``. A group of one gives 0."""
    scores, ids = _scores_and_ids(token_level_rewards, response_mask, index)
    relative = group_advantages(
        scores, ids, scale="std" if norm_adv_by_std_in_grpo else None, eps=epsilon
    )
    return _at_tokens(relative, response_mask)


def compute_rloo_outcome_advantage(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    config: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array]:
    """Each score minus the mean of the others of its group. A group of one gives 0."""
    scores, ids = _scores_and_ids(token_level_rewards, response_mask, index)
    relative = group_advantages(scores, ids, baseline="leave_one_out", scale=None)
    return _at_tokens(relative, response_mask)


def compute_reinforce_plus_plus_outcome_advantage(
    token_level_rewards: Array, response_mask: Array, config: Any = None, **kwargs: Any
) -> tuple[Array, Array]:
    """Returns over the unmasked tokens at ``config.gamma``, whitened and as they are."""
    if config is None:
        raise TypeError("config is None, expected verl's algorithm settings, with gamma")
    targets = returns(token_level_rewards.detach(), gamma=config.gamma, axis=1, mask=response_mask)
    return _whiten(targets, response_mask), targets


def install() -> None:
    """Replace verl's estimators that loop over rows or tokens, in this process.

    These are the module's four functions, and ``reinforce_plus_plus_baseline``, ``opo``, ``gpg``,
    ``grpo_passk`` and both optimal token baselines. ``gdpo`` calls GRPO. It may be called again.
    """
    with needs_extra("verl", "verl"):
        from verl.trainer.ppo import core_algos

    for name, function in {
        "gae": compute_gae_advantage_return,
        "grpo": compute_grpo_outcome_advantage,
        "rloo": compute_rloo_outcome_advantage,
        "reinforce_plus_plus": compute_reinforce_plus_plus_outcome_advantage,
    }.items():
        # The trainers take GAE and GRPO from the module, and the rest from the registry, whose
        # register_adv_est refuses a name that is taken.
        setattr(core_algos, function.__name__, function)
        core_algos.ADV_ESTIMATOR_REGISTRY[name] = function
    core_algos.ADV_ESTIMATOR_REGISTRY.update(
        reinforce_plus_plus_baseline=_reinforce_plus_plus_baseline,
        opo=_opo,
        gpg=_gpg,
        grpo_passk=_grpo_passk,
        optimal_token_baseline=_optimal_token_baseline,
        tir_optimal_token_baseline=_tir_optimal_token_baseline,
    )


def _reinforce_plus_plus_baseline(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    config: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array]:
    scores, ids = _scores_and_ids(token_level_rewards, response_mask, index)
    centred, _ = _at_tokens(group_advantages(scores, ids, scale=None), response_mask)
    advantages = _whiten(centred, response_mask)
    return advantages, advantages


def _opo(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    config: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array]:
    scores, ids = _scores_and_ids(token_level_rewards, response_mask, index)
    lengths = response_mask.count_nonzero(dim=1)
    return _at_tokens(group_advantages(scores, ids, scale=None, weights=lengths), response_mask)


def _gpg(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    f_norm: float = 1.0,
    alpha: float = 1.0,
    config: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array]:
    """verl ignores `alpha`, and takes the inverse of the share of scores that are not 0."""
    scores, ids = _scores_and_ids(token_level_rewards, response_mask, index)
    centred = group_advantages(scores, ids, scale=None) * (len(scores) / f_norm)
    return _at_tokens(centred / scores.count_nonzero().clamp(min=1), response_mask)


def _grpo_passk(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    norm_adv_by_std_in_grpo: bool = True,
    config: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array]:
    """The best of each group gets its lead over the second. Only `config` says how to scale."""
    if config is None:
        raise TypeError("config is None, expected verl's algorithm settings")
    scores, ids = _scores_and_ids(token_level_rewards, response_mask, index)
    if (ids.bincount() == 1).any():
        raise ValueError("a group has one response, but Pass@k needs at least 2 in each")
    lead = (scores - _best_of_others(scores, ids)).clamp(min=0)
    if config.get("norm_adv_by_std_in_grpo", True):
        # The ratio is 1 / (std + epsilon). A score that leads is above the mean.
        scaled = group_advantages(scores, ids, eps=epsilon)
        lead = lead.where(lead == 0, lead * scaled / group_advantages(scores, ids, scale=None))
    return _at_tokens(lead, response_mask)


def _optimal_token_baseline(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    old_log_probs: Array,
    sum_pi_squared: Array,
    rollout_is_weights: Array = None,
    handle_zero_tail: bool = True,
    epsilon: float = 1e-8,
    **kwargs: Any,
) -> tuple[Array, Array]:
    ids, mask = _ids_of(token_level_rewards, response_mask, index), response_mask.bool()
    targets = _rewards_to_go(token_level_rewards, mask)
    weights = _path_variances(old_log_probs, sum_pi_squared, rollout_is_weights, mask)
    return _less_token_baseline(targets, weights, mask, ids, handle_zero_tail, epsilon), targets


def _tir_optimal_token_baseline(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    old_log_probs: Array,
    sum_pi_squared: Array,
    rollout_is_weights: Array = None,
    handle_zero_tail: bool = True,
    epsilon: float = 1e-8,
    **kwargs: Any,
) -> tuple[Array, Array]:
    """The same, but responses are compared at their n-th own token, wherever that lies."""
    ids, mask = _ids_of(token_level_rewards, response_mask, index), response_mask.bool()
    targets = _rewards_to_go(token_level_rewards, mask)
    weights = _path_variances(old_log_probs, sum_pi_squared, rollout_is_weights, mask)
    # Each row's own tokens move to its start, and the masked ones to its end.
    places = (mask.cumsum(dim=1) - 1).where(mask, mask.shape[1] - (~mask).cumsum(dim=1))
    moved, weights, mask = (each.scatter(1, places, each) for each in (targets, weights, mask))
    advantages = _less_token_baseline(moved, weights, mask, ids, handle_zero_tail, epsilon)
    return advantages.gather(1, places), targets


def _rewards_to_go(rewards: Array, mask: Array) -> Array:
    return returns(rewards.detach(), gamma=1, axis=1, mask=mask)


def _path_variances(log_probs: Array, sum_pi_squared: Array, ratios: Array, mask: Array) -> Array:
    """The running sum of each token's squared gradient in its logits."""
    squares = 1 - 2 * _widened(log_probs).exp() + _widened(sum_pi_squared)
    if ratios is not None:
        squares = squares * _widened(ratios) ** 2
    # Rounding can leave the sum below 0 where the policy is certain.
    return scan(squares, 1, axis=1, mask=mask, reverse=False).clamp_(min=0)


def _less_token_baseline(
    targets: Array, weights: Array, mask: Array, ids: Array, keeps_tail: bool, epsilon: float
) -> Array:
    import torch

    # verl adds epsilon to each sum of weights, as would one more response that earns nothing.
    sizes = ids.bincount()
    extra = (len(sizes), targets.shape[1])
    advantages = group_advantages(
        torch.cat([targets, targets.new_zeros(extra)]),
        torch.cat([ids, torch.arange(len(sizes), device=ids.device)]),
        scale=None,
        axis=0,
        weights=torch.cat([weights, weights.new_full(extra, epsilon)]),
        mask=torch.cat([mask & (sizes[ids] > 1)[:, None], mask.new_ones(extra)]),
    )[: len(ids)]
    if not keeps_tail:
        return advantages
    # Past the second longest response, the longest has no baseline.
    lengths = mask.count_nonzero(dim=1)
    others = _best_of_others(lengths, ids)
    start = others.where(lengths > others, mask.shape[1])
    return targets.where(torch.arange(extra[1], device=ids.device) >= start[:, None], advantages)


def _best_of_others(values: Array, ids: Array) -> Array:
    """The greatest of the others in each one's group; its own, if it is alone or tied."""

    def by_group(each: Array, reduction: str) -> Array:
        return each.scatter_reduce(0, ids, each, reduction, include_self=False)[ids]

    best = by_group(values, "amax")
    leads = (values == best) & (by_group((values == best).long(), "sum") == 1)
    return by_group(by_group(values, "amin").where(leads, values), "amax").where(leads, best)


def _ids_of(rewards: Array, mask: Array, index: Any) -> Array:
    """Number the groups from 0, beside the rewards."""
    import torch

    if rewards.ndim != 2 or mask.shape != rewards.shape:
        raise ValueError(
            f"token_level_rewards has shape {list(rewards.shape)} and response_mask "
            f"{list(mask.shape)}, expected [responses, tokens] for both"
        )
    labels = group_ids(index.tolist() if hasattr(index, "tolist") else index)
    if isinstance(labels, int) and labels > 0 and len(rewards) % labels == 0:  # a size of groups
        labels = [row // labels for row in range(len(rewards))]
    ids = torch.tensor(labels, dtype=torch.int64, device=rewards.device)
    if ids.shape != rewards.shape[:1]:
        raise ValueError(f"index has shape {list(ids.shape)}, expected [{len(rewards)}]")
    if len(ids) > 1 and labels == list(range(len(ids))):
        warnings.warn(
            "every group has one response, so every advantage is 0; set "
            "actor_rollout_ref.rollout.n above 1",
            stacklevel=4,
        )
    return ids


def _scores_and_ids(rewards: Array, mask: Array, index: Any) -> tuple[Array, Array]:
    ids = _ids_of(rewards, mask, index)
    # Masked tokens count: verl puts the score on a response's last token, even if it is a tool's.
    return _widened(rewards).sum(dim=1), ids


def _widened(tensor: Array) -> Array:
    return tensor.detach().float() if tensor.element_size() < 4 else tensor.detach()


def _at_tokens(relative: Array, mask: Array) -> tuple[Array, Array]:
    advantages = relative[:, None].where(mask.bool(), 0)
    return advantages, advantages


def _whiten(x: Array, mask: Array) -> Array:
    """As verl's ``masked_whiten``, whose epsilon is under the root."""
    count, mean, m2 = moments(x, mask=mask)
    padded = m2 + _WHITENING_EPS * (count - 1).clamp(min=0)
    return whiten(x, mask=mask, eps=0, moments=(count, mean, padded))


# verl only imports the modules that this variable names, in each process that imports verl.
if __name__ in os.environ.get("VERL_USE_EXTERNAL_MODULES", "").split(","):
    install()
