"""Rollout buffers for the ``rollout_buffer_class=`` of Stable-Baselines3's PPO and A2C."""

from ._estimators.on_policy import gae
from ._extras import needs_extra
from ._types import Array
from .gymnasium import end_flags

with needs_extra("sb3", "stable_baselines3"):
    from stable_baselines3.common import buffers

__all__ = ["DictRolloutBuffer", "RolloutBuffer"]


class RolloutBuffer(buffers.RolloutBuffer):
    """Stable-Baselines3's buffer, with its advantages and returns from :func:`backsweep.gae`."""

    def compute_returns_and_advantage(self, last_values: Array, dones: Array) -> None:
        """Fill ``advantages`` and ``returns``, given the values and ends after the last step."""
        self.advantages, self.returns = gae(
            self.rewards,
            self.values,
            gamma=self.gamma,
            lam=self.gae_lambda,
            axis=0,
            # The reward at a time limit already holds the value after it.
            terminated=end_flags(self.episode_starts, dones, axis=0),
            bootstrap=last_values.detach().cpu().double().numpy().ravel(),
        )


class DictRolloutBuffer(RolloutBuffer, buffers.DictRolloutBuffer):
    """The same, for ``Dict`` observations."""
