"""Plain Numba loops that project onto a support. They rely on its even spacing, as C51's does."""

import numba
import numpy as np

from calls import Call
from harness.contender import Contender
from workloads import GAMMA

Array = np.ndarray
# A bare number would widen the arithmetic to float64.
ZERO, ONE, DISCOUNT = np.float32([0, 1, GAMMA])
TOLERANCE = 1e-4  # In float32, a place among 255 atoms is good to about 2e-5.


@numba.njit(inline="always")
def _locate(
    x: np.floating, low: np.floating, density: np.floating, last: int
) -> tuple[int, np.floating]:
    """The atom below, and the share of the one above."""
    place = min(max((x - low) * density, ZERO), np.float32(last))
    lower = min(int(place), last - 1)
    return lower, place - np.float32(lower)


@numba.njit(cache=True)
def _two_hot(x: Array, support: Array, out: Array) -> None:
    last = len(support) - 1
    low, density = support[0], np.float32(last) / (support[-1] - support[0])
    for row in range(len(x)):
        out[row] = 0
        lower, share = _locate(x[row], low, density, last)
        out[row, lower], out[row, lower + 1] = ONE - share, share


@numba.njit(cache=True)
def _categorical_targets(
    rewards: Array, next_probs: Array, support: Array, terminated: Array, out: Array
) -> None:
    last = len(support) - 1
    low, density = support[0], np.float32(last) / (support[-1] - support[0])
    for row in range(len(rewards)):
        out[row] = 0
        reward, discount = rewards[row], ZERO if terminated[row] else DISCOUNT
        for atom in range(len(support)):
            lower, share = _locate(reward + discount * support[atom], low, density, last)
            mass = next_probs[row, atom]
            out[row, lower] += mass - mass * share
            out[row, lower + 1] += mass * share


def two_hot(call: Call) -> Contender:
    arguments = call.pick("x", "support") + call.outputs
    return Contender(
        "Numba", lambda: _two_hot(*arguments), lambda _: call.outputs, tolerance=TOLERANCE
    )


def categorical_targets(call: Call) -> Contender:
    arguments = call.pick("rewards", "next_probs", "support", "terminated") + call.outputs
    return Contender(
        "Numba",
        lambda: _categorical_targets(*arguments),
        lambda _: call.outputs,
        tolerance=TOLERANCE,
    )
