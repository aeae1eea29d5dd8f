"""Models that end, in the shapes that model checkers meet. Each takes a rough number of states."""

from pathlib import Path

import numpy as np
from scipy import sparse

import models
from models import Array, Pairs


def _task(successors: Array, chances: Array, rewards: Array | None = None) -> Pairs:
    """`successors` is [states, actions, outcomes]. The next two states are the goal and failure.

    With no rewards, a state's value is its chance of reaching the goal.
    """
    states, actions, outcomes = successors.shape
    chances = np.broadcast_to(chances, successors.shape).reshape(-1, outcomes)
    transitions = models.matrix(states + 2, successors.reshape(-1, outcomes), chances)
    if rewards is None:
        rewards = transitions[:, states].toarray()
    return Pairs(*models.pairs(states, actions), transitions, rewards.ravel())


def layers(states: int, width: int = 200, loops: bool = False) -> Pairs:
    """Costs of crossing random layers: no cycles."""
    rng = np.random.default_rng(0)
    layer = np.arange(states)[:, None, None] // width + np.array([not loops, 1, 1])
    successors = np.minimum(layer * width + rng.integers(width, size=(states, 2, 3)), states)
    return _task(successors, np.array([0.5, 0.25, 0.25]), -rng.random((states, 2)))


def stages(states: int) -> Pairs:
    """The same, but a step may stay in its layer: many small components."""
    return layers(states, width=50, loops=True)


def retries(states: int) -> Pairs:
    """A protocol with no choices, which sends each message until it is acknowledged or lost."""
    state = np.arange(states // 4 * 4)
    successors = np.stack([state + 1, state // 4 * 4, np.full_like(state, len(state) + 1)], 1)
    return _task(successors[:, None], np.array([0.9, 0.1 - 1e-5, 1e-5]))


def counter(states: int, height: int = 24) -> Pairs:
    """A shared coin: processes, picked by a scheduler, push a counter to either end."""
    rng = np.random.default_rng(0)
    width = states // height
    count = np.arange(width * height)[:, None, None] // width + np.array([-1, 1])
    successors = count * width + rng.integers(width, size=(len(count), 2, 2))
    successors = np.where(count < 0, len(count) + 1, np.minimum(successors, len(count)))
    up = rng.uniform(0.48, 0.5, (len(count), 2, 1))
    return _task(successors, np.concatenate([1 - up, up], 2))


def tangle(states: int) -> Pairs:
    """One component with random successors, which runs soon leave."""
    rng = np.random.default_rng(0)
    successors = rng.integers(states, size=(states, 2, 3))
    successors[..., 2] = states + rng.integers(2, size=(states, 2))
    ending = rng.uniform(0.01, 0.05, (states, 2, 1))
    return _task(successors, np.concatenate([(1 - ending) / 2, (1 - ending) / 2, ending], 2))


def rooms(states: int, size: int = 20) -> Pairs:
    """Moving within a room is free and safe, and each door has a risk: loops with no reward."""
    rng = np.random.default_rng(0)
    state = np.arange(states // size * size)
    around = state // size * size + (state + 1) % size
    door = np.minimum(state + size + rng.integers(5 * size, size=len(state)), len(state))
    successors = np.stack([around, around, door, np.full_like(door, len(state) + 1)], 1)
    risk = rng.uniform(0, 0.02, len(state))
    chances = np.stack([np.ones_like(risk), np.zeros_like(risk), 1 - risk, risk], 1)
    return _task(successors.reshape(-1, 2, 2), chances.reshape(-1, 2, 2))


def grid(states: int) -> Pairs:
    """The slippery walk of `models.grid`, which here ends at its goal."""
    walk = models.grid(round(states**0.5))
    return Pairs(*(column[walk.rewards != 0] for column in walk))


def river(states: int) -> Pairs:
    """A chain: swim against the current to the goal, or drift down for less, and pay each step."""
    state = np.arange(states)
    down = np.where(state > 0, state - 1, states)
    successors = np.stack([down, down, down, down, state, state + 1], 1).reshape(-1, 2, 3)
    costs = np.tile([1.0, 0.1], (states, 1))
    return _task(successors, np.array([0.05, 0.6, 0.35]), -costs)


def mutex(states: int) -> Pairs:
    """Processes that step or toss a coin, until one gets its turn: the chance of that is 1."""
    rng = np.random.default_rng(0)
    successors = (
        np.arange(states)[:, None, None] + rng.integers(-999, 999, (states, 4, 2))
    ) % states
    successors[rng.random(states) < 0.01, 0] = states
    coin = np.where(rng.random((states, 4, 1)) < 0.2, 0.5, 0)
    return _task(successors, np.concatenate([1 - coin, coin], 2))


def read(path: Path) -> Pairs:
    """An .npz with `states`, `actions`, `rewards`, `state_count` and the parts of a CSR matrix."""
    with np.load(path) as file:
        shape = len(file["states"]), int(file["state_count"])
        matrix = sparse.csr_matrix((file["data"], file["indices"], file["indptr"]), shape)
        return Pairs(file["states"], file["actions"], matrix, file["rewards"])
