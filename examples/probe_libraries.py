"""Probes the returns and advantages of TorchRL, rlax, verl and Stable-Baselines3, where installed.

The functions are probed as they are. Stable-Baselines3 has none: its buffers are filled step by
step, so each needs a function that does that.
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
# What is probed, the estimator that it should equal, and the function.
Probes = Iterator[tuple[str, str, Callable[..., Array]]]


def torchrl_probes() -> Probes:
    from torchrl.objectives.value import functional

    for name, estimator in [
        ("generalized_advantage_estimate", "gae"),
        ("vec_generalized_advantage_estimate", "gae"),
        ("td_lambda_return_estimate", "lambda_returns"),
        ("vec_td_lambda_return_estimate", "lambda_returns"),
        ("td1_return_estimate", "returns"),
        ("vec_td1_return_estimate", "returns"),
        ("td0_return_estimate", "td_targets"),
        ("reward2go", "returns"),
        ("vtrace_advantage_estimate", "vtrace"),
    ]:
        yield name, estimator, getattr(functional, name)


def rlax_probes() -> Probes:
    import rlax

    for function, estimator in [
        (rlax.truncated_generalized_advantage_estimation, "gae"),
        (rlax.discounted_returns, "returns"),
        (rlax.lambda_returns, "lambda_returns"),
        (rlax.n_step_bootstrapped_returns, "nstep_returns"),
        (rlax.vtrace_td_error_and_advantage, "vtrace"),
    ]:
        yield function.__name__, estimator, function


def verl_probes() -> Probes:
    from verl.trainer.ppo import core_algos

    for function, estimator in [
        (core_algos.compute_gae_advantage_return, "gae"),
        (core_algos.compute_grpo_outcome_advantage, "group_advantages"),
    ]:
        yield function.__name__, estimator, function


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


LIBRARIES = {
    "torchrl": torchrl_probes,
    "rlax": rlax_probes,
    "verl": verl_probes,
    "stable_baselines3": sb3_probes,
}


def main() -> None:
    for package, probes in LIBRARIES.items():
        if importlib.util.find_spec(package) is None:
            print(f"{package} is not installed")
            continue
        print(package, importlib.metadata.version(package))
        for name, estimator, function in probes():
            report = backsweep.probe(estimator, function)
            faults = [each for each in report.findings if not each.is_note]
            verdict = ", ".join(each.kind for each in faults) or "ok"
            print(f"  {name}: {verdict} (untested: {', '.join(report.untested) or 'nothing'})")
            if faults:
                print(textwrap.indent(str(report), "    "))


if __name__ == "__main__":
    main()
