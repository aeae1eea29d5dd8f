"""Plain Numba loops for what a replay buffer computes: n-step windows and Q targets, in float32."""

import numba
import numpy as np

from calls import Call
from harness.contender import Contender
from workloads import GAMMA

Array = np.ndarray
# A bare number would widen the arithmetic to float64.
ZERO, ONE, DISCOUNT = np.float32([0, 1, GAMMA])


@numba.njit(inline="always")
def _window(
    rewards: Array, terminated: Array, first: int, stride: int, most: int
) -> tuple[np.floating, np.floating, int]:
    """The discounted sum from a flat index on, the weight of what follows, and the steps used."""
    total, weight, used = ZERO, ONE, 0
    while used < most and weight != ZERO:
        index = first + used * stride
        total += weight * rewards[index]
        weight = ZERO if terminated[index] else weight * DISCOUNT
        used += 1
    return total, weight, used


@numba.njit(cache=True)
def _nstep_returns(
    rewards: Array,
    terminated: Array,
    values: Array,
    bootstrap: Array,
    n: int,
    axis: int,
    returns: Array,
) -> None:
    rows, columns = returns.shape
    steps, stride = (columns, 1) if axis else (rows, columns)
    for row in range(rows):
        for column in range(columns):
            t, env = (column, row) if axis else (row, column)
            first = row * columns + column
            total, weight, used = _window(rewards, terminated, first, stride, min(n, steps - t))
            after = bootstrap[env] if t + used == steps else values[first + used * stride]
            returns[row, column] = total + weight * after


@numba.njit(cache=True)
def _every_transition(
    rewards: Array, terminated: Array, n: int, axis: int, sums: Array, weights: Array, last: Array
) -> None:
    rows, columns = sums.shape
    steps, stride = (columns, 1) if axis else (rows, columns)
    for row in range(rows):
        for column in range(columns):
            t, first = column if axis else row, row * columns + column
            total, weight, used = _window(rewards, terminated, first, stride, min(n, steps - t))
            sums[row, column], weights[row, column], last[row, column] = total, weight, t + used - 1


@numba.njit(cache=True)
def _sampled_transitions(
    rewards: Array,
    terminated: Array,
    n: int,
    axis: int,
    head: int,
    at: Array,
    columns: Array | None,
    sums: Array,
    weights: Array,
    last: Array,
) -> None:
    """With `columns`, `at` holds rows. A shared function for the window would double the time."""
    steps = rewards.shape[axis]
    for sample in range(len(at)):
        if columns is None:
            row, column = divmod(at[sample], rewards.shape[1])
        else:
            row, column = at[sample], columns[sample]
        total, weight, t = ZERO, ONE, 0
        for _ in range(n):
            t = column if axis else row
            total += weight * rewards[row, column]
            weight = ZERO if terminated[row, column] else weight * DISCOUNT
            following = 0 if t + 1 == steps else t + 1
            if weight == ZERO or following == head:
                break
            row, column = (row, following) if axis else (following, column)
        sums[sample], weights[sample], last[sample] = total, weight, t


@numba.njit(cache=True)
def _max_q(rewards: Array, terminated: Array, next_q: Array, targets: Array) -> None:
    for step in range(len(rewards)):
        best = next_q[step, 0]
        for action in range(1, next_q.shape[1]):
            best = max(best, next_q[step, action])
        targets[step] = rewards[step] + (ZERO if terminated[step] else DISCOUNT) * best


@numba.njit(cache=True)
def _double_q(
    rewards: Array, terminated: Array, next_q: Array, select_q: Array, targets: Array
) -> None:
    for step in range(len(rewards)):
        best, chosen = select_q[step, 0], 0
        for action in range(1, next_q.shape[1]):
            if select_q[step, action] > best:
                best, chosen = select_q[step, action], action
        discount = ZERO if terminated[step] else DISCOUNT
        targets[step] = rewards[step] + discount * next_q[step, chosen]


@numba.njit(cache=True)
def _expected_q(
    rewards: Array, terminated: Array, next_q: Array, policy: Array, targets: Array
) -> None:
    for step in range(len(rewards)):
        mean = ZERO
        for action in range(next_q.shape[1]):
            mean += policy[step, action] * next_q[step, action]
        targets[step] = rewards[step] + (ZERO if terminated[step] else DISCOUNT) * mean


def nstep_returns(call: Call) -> Contender:
    flat = tuple(array.ravel() for array in call.pick("rewards", "terminated", "values"))
    arguments = flat + call.pick("bootstrap", "n", "axis") + call.outputs
    return Contender("Numba", lambda: _nstep_returns(*arguments), answer=lambda _: call.outputs)


def nstep_transitions(call: Call) -> Contender:
    if "head" in call.args:
        loop, picked = _sampled_transitions, call.args.get("index") or (call.args["at"], None)
        arguments = call.pick("rewards", "terminated", "n", "axis", "head") + picked + call.outputs
    else:
        loop = _every_transition
        flat = tuple(array.ravel() for array in call.pick("rewards", "terminated"))
        arguments = flat + call.pick("n", "axis") + call.outputs
    return Contender("Numba", lambda: loop(*arguments), answer=lambda _: call.outputs)


def q_targets(call: Call) -> Contender:
    loop, arguments = _max_q, call.pick("rewards", "terminated", "next_q")
    if "select_q" in call.args:
        loop, arguments = _double_q, arguments + call.pick("select_q")
    elif "policy" in call.args:
        loop, arguments = _expected_q, arguments + call.pick("policy")
    arguments += call.outputs
    return Contender("Numba", lambda: loop(*arguments), answer=lambda _: call.outputs)
