"""rlax under jax.jit."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.extend.backend
import jax.numpy as jnp
import numpy as np
import rlax

from calls import Call
from harness.contender import Contender
from workloads import GAMMA, LAM, Rollout

Array = jax.Array
Transform = Callable[[Callable[..., Any]], Callable[..., Any]]


def gae(rollout: Rollout, threads: int, transform: Transform = lambda plain: plain) -> Contender:
    def of_sequence(rewards: Array, values: Array, terminated: Array) -> tuple[Array, Array]:
        discounts = _discounts(terminated)
        advantages = rlax.truncated_generalized_advantage_estimation(
            rewards, discounts, LAM, values
        )
        return advantages, advantages + values[:-1]

    env_axis = 1 - rollout.axis
    arrays = (rollout.rewards, rollout.values_with_bootstrap(), rollout.terminated)
    of_rollout = jax.vmap(of_sequence, in_axes=env_axis, out_axes=env_axis)
    return jitted(transform(of_rollout), arrays, threads)


def returns(rewards: np.ndarray, out: np.ndarray) -> Contender:
    def of_sequence(rewards: Array) -> Array:
        return rlax.discounted_returns(rewards, jnp.full_like(rewards, GAMMA), 0.0)

    # Only inside this block, so that the float32 cases are traced as they are by default.
    with jax.enable_x64(True):
        on_device = jax.device_put(rewards, _cpu(1))
        compiled = jax.jit(of_sequence).lower(on_device).compile()

    def call() -> Array:
        with jax.enable_x64(True):
            return compiled(on_device).block_until_ready()

    return Contender("rlax", call)


def td_targets(call: Call) -> Contender:
    def of_sequence(rewards: Array, terminated: Array, values: Array) -> Array:
        of_steps = jax.vmap(rlax.td_learning, in_axes=(None, 0, 0, 0))
        return of_steps(0.0, rewards, _discounts(terminated), values[1:])

    return _over_sequences(of_sequence, call)


def lambda_returns(call: Call) -> Contender:
    def of_sequence(rewards: Array, terminated: Array, values: Array) -> Array:
        return rlax.lambda_returns(rewards, _discounts(terminated), values[1:], LAM)

    return _over_sequences(of_sequence, call)


def nstep_returns(call: Call) -> Contender:
    def of_sequence(rewards: Array, terminated: Array, values: Array) -> Array:
        discounts = _discounts(terminated)
        return rlax.n_step_bootstrapped_returns(rewards, discounts, values[1:], call.args["n"])

    return _over_sequences(of_sequence, call)


def vtrace(call: Call) -> Contender:
    def of_sequence(
        rewards: Array, terminated: Array, values: Array, log_ratios: Array
    ) -> tuple[Array, Array]:
        result = rlax.vtrace_td_error_and_advantage(
            values[:-1], values[1:], rewards, _discounts(terminated), jnp.exp(log_ratios), LAM
        )
        return result.pg_advantage, result.errors + values[:-1]

    return _over_sequences(of_sequence, call, "log_ratios")


def retrace(call: Call) -> Contender:
    def of_sequence(
        rewards: Array, terminated: Array, values: Array, log_ratios: Array, q_values: Array
    ) -> Array:
        traces = LAM * jnp.minimum(1.0, jnp.exp(log_ratios[1:]))
        return rlax.general_off_policy_returns_from_q_and_v(
            q_values[1:], values[1:], rewards, _discounts(terminated), traces
        )

    return _over_sequences(of_sequence, call, "log_ratios", "q_values")


def q_targets(call: Call) -> Contender:
    learners = {"select_q": rlax.double_q_learning, "policy": rlax.expected_sarsa}
    choosers = [name for name in learners if name in call.args]
    learn = learners[choosers[0]] if choosers else rlax.q_learning

    def of_step(reward: Array, terminated: Array, next_q: Array, *chooser: Array) -> Array:
        # rlax gives the target minus a prediction, so predict 0.
        return learn(jnp.zeros_like(next_q), 0, reward, _discounts(terminated), next_q, *chooser)

    return jitted(jax.vmap(of_step), call.pick("rewards", "terminated", "next_q", *choosers))


def two_hot(call: Call) -> Contender:
    x, support = call.pick("x", "support")
    limits = float(support[0]), float(support[-1])
    contender = jitted(lambda x: rlax.transform_to_2hot(x, *limits, len(support)), (x,))
    return replace(contender, tolerance=1e-3)  # rlax adds 1e-5 to each gap


def categorical_targets(call: Call) -> Contender:
    def of_step(reward: Array, terminated: Array, next_probs: Array, support: Array) -> Array:
        moved = reward + _discounts(terminated) * support
        return rlax.categorical_l2_project(moved, next_probs, support)

    arrays = call.pick("rewards", "terminated", "next_probs", "support")
    return replace(jitted(jax.vmap(of_step, (0, 0, 0, None)), arrays), tolerance=1e-4)


def _discounts(terminated: Array) -> Array:
    return jnp.where(terminated, 0.0, GAMMA)


def _over_sequences(of_sequence: Callable[..., Any], call: Call, *more: str) -> Contender:
    """`of_sequence` takes rewards, terminated, values that end with the bootstrap, and `more`."""
    values, bootstrap, axis = call.pick("values", "bootstrap", "axis")
    values = np.concatenate([values, np.expand_dims(bootstrap, axis)], axis)
    arrays = (*call.pick("rewards", "terminated"), values, *call.pick(*more))
    return jitted(jax.vmap(of_sequence, in_axes=1 - axis, out_axes=1 - axis), arrays)


def jitted(
    function: Callable[..., Any], arrays: tuple[np.ndarray, ...], threads: int = 1
) -> Contender:
    inputs = jax.device_put(arrays, _cpu(threads))
    compiled = jax.jit(function)
    return Contender("rlax", lambda: jax.block_until_ready(compiled(*inputs)))


def _cpu(threads: int) -> jax.Device:
    """XLA sizes its thread pool from PJRT_NPROC as it starts, so another count needs a restart."""
    if os.environ.get("PJRT_NPROC") != str(threads):
        os.environ["PJRT_NPROC"] = str(threads)
        # Handing a call to another thread only adds time when the caller waits for it.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        jax.extend.backend.clear_backends()
    return jax.devices("cpu")[0]
