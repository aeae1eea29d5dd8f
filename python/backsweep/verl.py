"""verl's advantage estimators, with its names, signatures and whitening.

Set ``VERL_USE_EXTERNAL_MODULES=backsweep.verl`` in the environment of Ray's workers, or call
:func:`install` in the process that runs the trainer. Tensors are ``[responses, tokens]``, and
each function returns ``(advantages, returns)``, with 0 at masked tokens.
"""

import os
import warnings
from typing import Any

from ._estimators.on_policy import gae
from ._estimators.returns import returns
from ._estimators.scores import group_advantages, whiten
from ._extras import needs_extra
from ._types import Array, ArrayLike

__all__ = [
    "compute_gae_advantage_return",
    "compute_grpo_outcome_advantage",
    "compute_reinforce_plus_plus_outcome_advantage",
    "compute_rloo_outcome_advantage",
    "install",
]

_WHITENING_EPS = 1e-4  # verl adds its square to the variance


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
    scale = "std" if norm_adv_by_std_in_grpo else None
    return _by_group(token_level_rewards, response_mask, index, scale=scale, eps=epsilon)


def compute_rloo_outcome_advantage(
    token_level_rewards: Array,
    response_mask: Array,
    index: ArrayLike,
    epsilon: float = 1e-6,
    config: Any = None,
    **kwargs: Any,
) -> tuple[Array, Array]:
    """Each score minus the mean of the others of its group. A group of one gives 0."""
    return _by_group(
        token_level_rewards, response_mask, index, baseline="leave_one_out", scale=None
    )


def compute_reinforce_plus_plus_outcome_advantage(
    token_level_rewards: Array, response_mask: Array, config: Any = None, **kwargs: Any
) -> tuple[Array, Array]:
    """Returns over the unmasked tokens at ``config.gamma``, whitened and as they are."""
    if config is None:
        raise TypeError("config is None, expected verl's algorithm settings, with gamma")
    targets = returns(token_level_rewards.detach(), gamma=config.gamma, axis=1, mask=response_mask)
    return _whiten(targets, response_mask), targets


def install() -> None:
    """Make verl's trainers use these four functions, in this process. It may be called again."""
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


def _by_group(rewards: Array, mask: Array, index: Any, **options: Any) -> tuple[Array, Array]:
    if rewards.ndim != 2 or mask.shape != rewards.shape:
        raise ValueError(
            f"token_level_rewards has shape {list(rewards.shape)} and response_mask "
            f"{list(mask.shape)}, expected [responses, tokens] for both"
        )
    rewards = rewards.detach()
    # Masked tokens count: verl puts the score on a response's last token, even if it is a tool's.
    scores = (rewards.float() if rewards.element_size() < 4 else rewards).sum(dim=1)
    # A list can join scores on any device.
    labels = index.tolist() if hasattr(index, "tolist") else index
    advantages = group_advantages(scores, labels, **options)[:, None].where(mask.bool(), 0)
    if isinstance(labels, list) and len(set(labels)) == len(labels) > 1:
        warnings.warn(
            "every group has one response, so every advantage is 0; set "
            "actor_rollout_ref.rollout.n above 1",
            stacklevel=3,
        )
    return advantages, advantages


def _whiten(x: Array, mask: Array) -> Array:
    """As verl's ``masked_whiten``, which divides by ``hypot(std, eps)``, not ``std + eps``."""
    whitened = whiten(x, mask=mask, eps=_WHITENING_EPS)
    if not whitened.numel():
        return whitened
    # This is std / (std + eps). A second whitening is quicker than a masked std in PyTorch.
    share = (whitened.max() / whiten(x, mask=mask, eps=0).max()).nan_to_num()
    return whitened.div_(share.hypot(1 - share))


# verl only imports the modules that this variable names, in each process that imports verl.
if __name__ in os.environ.get("VERL_USE_EXTERNAL_MODULES", "").split(","):
    install()
