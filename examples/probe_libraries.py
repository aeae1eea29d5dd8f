"""Probes the returns and advantages of TorchRL, Stable-Baselines3 and rlax, where installed.

Each wrapper follows its library's own conventions. Its parameters tell the probe what to put into
the data: none of these functions takes a mask, so none is tested on one. All compute in float32, as
they do in training.
"""

import importlib.metadata
import importlib.util
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import backsweep

Array = Any
# What is probed, the estimator that it should equal, and the wrapper.
Probes = Iterator[tuple[str, str, Callable[..., Array]]]


def torchrl_probes() -> Probes:
    import torch
    from torchrl.objectives.value import functional

    def columns(terminated: Array, truncated: Array, **numbers: Array) -> dict[str, Array]:
        """Shaped [batch, time, 1]. TorchRL's `done` is either kind of end."""
        arrays = {name: each.astype(np.float32) for name, each in numbers.items()}
        arrays |= {"done": terminated | truncated, "terminated": terminated}
        return {name: torch.as_tensor(each)[None, :, None] for name, each in arrays.items()}

    def gae(
        function: Callable[..., Array],
        rewards: Array,
        values: Array,
        next_values: Array,
        terminated: Array,
        truncated: Array,
        gamma: float,
        lam: float,
    ) -> Array:
        data = columns(
            terminated, truncated, reward=rewards, state_value=values, next_state_value=next_values
        )
        return function(gamma, lam, **data)[0].flatten()

    def lambda_returns(
        function: Callable[..., Array],
        rewards: Array,
        next_values: Array,
        terminated: Array,
        truncated: Array,
        gamma: float,
        lam: float,
    ) -> Array:
        data = columns(terminated, truncated, reward=rewards, next_state_value=next_values)
        return function(gamma, lam, **data).flatten()

    def returns(
        function: Callable[..., Array],
        rewards: Array,
        next_values: Array,
        terminated: Array,
        truncated: Array,
        gamma: float,
    ) -> Array:
        data = columns(terminated, truncated, reward=rewards, next_state_value=next_values)
        return function(gamma, **data).flatten()

    for stem, wrapper in [
        ("generalized_advantage_estimate", gae),
        ("td_lambda_return_estimate", lambda_returns),
        ("td1_return_estimate", returns),
    ]:
        for name in (stem, f"vec_{stem}"):
            yield name, wrapper.__name__, partial(wrapper, getattr(functional, name))


def sb3_probes() -> Probes:
    import torch
    from gymnasium.spaces import Box, Discrete
    from stable_baselines3.common import buffers

    spaces = Box(-np.inf, np.inf, (1,)), Discrete(2)
    nothing = np.zeros((1, 1))

    def gae(
        adds_final_values: bool,
        rewards: Array,
        values: Array,
        terminated: Array,
        truncated: Array,
        truncated_values: Array,
        bootstrap: float,
        gamma: float,
        lam: float,
    ) -> Array:
        # The buffer knows one kind of end. It relies on its caller for the value after a time
        # limit, and collect_rollouts, which PPO and A2C use, adds that to the reward.
        if adds_final_values:
            rewards = rewards + gamma * np.where(truncated, truncated_values, 0)
        dones = terminated | truncated
        buffer = buffers.RolloutBuffer(len(rewards), *spaces, "cpu", gae_lambda=lam, gamma=gamma)
        for reward, value, starts in zip(rewards, values, [True, *dones[:-1]], strict=True):
            buffer.add(nothing, nothing, reward, starts, torch.tensor([value]), torch.zeros(1))
        buffer.compute_returns_and_advantage(torch.tensor([bootstrap]), dones[-1:])
        return buffer.advantages[:, 0]

    def nstep_returns(
        rewards: Array,
        next_values: Array,
        terminated: Array,
        truncated: Array,
        gamma: float,
        n: int,
    ) -> Array:
        steps = len(rewards)
        buffer = buffers.NStepReplayBuffer(steps, *spaces, "cpu", n_steps=n, gamma=gamma)
        # An observation is its step's number, and a next observation is its own value.
        for t in range(steps):
            done, infos = terminated[t] or truncated[t], [{"TimeLimit.truncated": truncated[t]}]
            buffer.add(nothing + t, nothing + next_values[t], nothing, rewards[t], done, infos)
        np.random.seed(0)
        batch = buffer.sample(50 * steps)
        targets = torch.full((steps, 1), torch.nan)
        # DQN's target.
        targets[batch.observations[:, 0].long()] = (
            batch.rewards + (1 - batch.dones) * batch.discounts * batch.next_observations
        )
        return targets.flatten()

    yield "RolloutBuffer, fed as PPO and A2C feed it", "gae", partial(gae, True)
    yield "RolloutBuffer, by a caller who adds nothing at time limits", "gae", partial(gae, False)
    if hasattr(buffers, "NStepReplayBuffer"):  # from 2.7
        yield "NStepReplayBuffer", "nstep_returns", nstep_returns


def rlax_probes() -> Probes:
    import rlax

    # rlax has no flags. A discount of 0 is a termination, and time limits are left to the caller.
    def floats(*arrays: Array) -> list[Array]:
        return [np.asarray(each, np.float32) for each in arrays]

    def gae(
        rewards: Array, values: Array, terminated: Array, bootstrap: float, gamma: float, lam: float
    ) -> Array:
        r_t, discount_t, values = floats(rewards, gamma * ~terminated, np.append(values, bootstrap))
        return rlax.truncated_generalized_advantage_estimation(r_t, discount_t, lam, values)

    def returns(rewards: Array, next_values: Array, terminated: Array, gamma: float) -> Array:
        return rlax.discounted_returns(*floats(rewards, gamma * ~terminated, next_values))

    # These two read each step's own next value, so a lambda of 0 there makes a time limit.
    def lambda_returns(
        rewards: Array,
        next_values: Array,
        terminated: Array,
        truncated: Array,
        gamma: float,
        lam: float,
    ) -> Array:
        data = floats(rewards, gamma * ~terminated, next_values, lam * ~truncated)
        return rlax.lambda_returns(*data)

    def nstep_returns(
        rewards: Array,
        next_values: Array,
        terminated: Array,
        truncated: Array,
        gamma: float,
        n: int,
    ) -> Array:
        *data, lambda_t = floats(rewards, gamma * ~terminated, next_values, ~truncated)
        return rlax.n_step_bootstrapped_returns(*data, n, lambda_t)

    yield "truncated_generalized_advantage_estimation", "gae", gae
    yield "discounted_returns", "returns", returns
    yield "lambda_returns, with lambda 0 at time limits", "lambda_returns", lambda_returns
    yield (
        "n_step_bootstrapped_returns, with lambda 0 at time limits",
        "nstep_returns",
        nstep_returns,
    )


LIBRARIES = {"torchrl": torchrl_probes, "stable_baselines3": sb3_probes, "rlax": rlax_probes}


def main() -> None:
    for package, probes in LIBRARIES.items():
        if importlib.util.find_spec(package) is None:
            print(f"{package} is not installed")
            continue
        print(package, importlib.metadata.version(package))
        for name, estimator, wrapper in probes():
            report = backsweep.probe(estimator, wrapper)
            verdict = "ok" if report.ok else ", ".join(each.kind for each in report.findings)
            print(f"  {name}: {verdict} (untested: {', '.join(report.untested)})")
            for finding in report.findings:
                print(textwrap.indent(textwrap.fill(finding.message, 92), "    "))


if __name__ == "__main__":
    main()
