"""Four models that favour different solvers."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

Array = np.ndarray


class Pairs(NamedTuple):
    """A row for each state-action pair, as `Model.from_pairs` takes them."""

    states: Array
    actions: Array
    transitions: sparse.csr_matrix
    rewards: Array


def pairs(states: int, actions: int) -> tuple[Array, Array]:
    return np.repeat(np.arange(states), actions), np.tile(np.arange(actions), states)


def matrix(states: int, successors: Array, probabilities: Array) -> sparse.csr_matrix:
    count, width = successors.shape
    rows = np.repeat(np.arange(count), width)
    made = sparse.csr_matrix(
        (probabilities.ravel(), (rows, successors.ravel())), shape=(count, states)
    )
    made.eliminate_zeros()
    return made


def garnet(states: int = 100_000) -> Pairs:
    """Random successors: mixes fast, and every access misses the cache."""
    rng = np.random.default_rng(0)
    successors = rng.integers(0, states, (4 * states, 8))
    weights = rng.random((4 * states, 8))
    transitions = matrix(states, successors, weights / weights.sum(1, keepdims=True))
    return Pairs(*pairs(states, 4), transitions, rng.random(4 * states))


def grid(side: int = 300) -> Pairs:
    """A slippery walk to one goal: values spread slowly."""
    s, a = pairs(side * side, 4)
    heading = (a[:, None] + [0, 1, 3]) % 4
    row = np.clip(s[:, None] // side + np.array([-1, 0, 1, 0])[heading], 0, side - 1)
    col = np.clip(s[:, None] % side + np.array([0, 1, 0, -1])[heading], 0, side - 1)
    successors, rewards = row * side + col, -(0.5 + np.random.default_rng(0).random(side * side))[s]
    goal = 2 * side // 3 * side + side // 3
    successors[s == goal], rewards[s == goal] = goal, 0
    return Pairs(
        s, a, matrix(side * side, successors, np.tile([0.8, 0.1, 0.1], (len(s), 1))), rewards
    )


def queue(room: int = 150) -> Pairs:
    """Two queues in a row, each served slowly or, at a cost, fast."""
    s, a = pairs(room * room, 4)
    first, second, fast1, fast2 = s // room, s % room, a // 2, a % 2
    arrive = np.where(first < room - 1, s + room, s)
    move_on = np.where((first > 0) & (second < room - 1), s - room + 1, s)
    leave = np.where(second > 0, s - 1, s)
    chances = [
        np.full(len(s), 0.3),
        0.2 + 0.15 * fast1,
        0.2 + 0.15 * fast2,
        0.15 * (2 - fast1 - fast2),
    ]
    transitions = matrix(
        room * room, np.stack([arrive, move_on, leave, s], 1), np.stack(chances, 1)
    )
    return Pairs(s, a, transitions, -((first + 2 * second) / 100 + 0.05 * (fast1 + fast2)))


def inventory(capacity: int = 1000) -> Pairs:
    """Ordering stock against binomial demand: few states, many actions."""
    s, a = pairs(capacity, 50)
    s, a = s[s + a < capacity], a[s + a < capacity]
    stock, demand = s + a, stats.binom.pmf(np.arange(41), 40, 0.5)
    left = np.maximum(stock[:, None] - np.arange(41), 0)
    rewards = 0.5 * (stock[:, None] - left) @ demand - 0.2 * a - 2.0 * (a > 0) - 0.01 * stock
    return Pairs(s, a, matrix(capacity, left, np.tile(demand, (len(s), 1))), rewards)
