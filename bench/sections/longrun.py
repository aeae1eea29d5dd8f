"""How the time of average grows with the states."""

from collections.abc import Callable
from functools import partial

import numpy as np

import backsweep
import models
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.target import at_most

STATES = 10_000


def _model(successors: np.ndarray, chances: list[float], rewards: np.ndarray) -> models.Pairs:
    """`successors` is [states, actions, outcomes]."""
    states, actions, outcomes = successors.shape
    rows = successors.reshape(-1, outcomes)
    transitions = models.matrix(states, rows, np.tile(chances, (len(rows), 1)))
    return models.Pairs(*models.pairs(states, actions), transitions, rewards.ravel())


def chain(states: int) -> models.Pairs:
    """RiverSwim: a little reward downstream, and much more against the current."""
    successors = np.clip(np.arange(states)[:, None, None] + [[-1] * 3, [-1, 0, 1]], 0, states - 1)
    rewards = np.zeros((states, 2))
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    return _model(successors, [0.05, 0.6, 0.35], rewards)


def layers(states: int) -> models.Pairs:
    """Layers of 100 states in a ring, so that every policy is periodic."""
    rng = np.random.default_rng(0)
    layer = np.arange(states)[:, None, None] // 100
    successors = (100 * (layer + 1) + rng.integers(100, size=(states, 3, 3))) % states
    return _model(successors, [0.5, 0.3, 0.2], rng.random((states, 3)))


MODELS: dict[str, Callable[[int], models.Pairs]] = {
    "chain": chain,
    "grid": lambda states: models.grid(round(states**0.5)),
    "queue": lambda states: models.queue(round(states**0.5)),
    "layers": layers,
}


def run(bench: Bench) -> None:
    table = Comparison(
        bench,
        f"average: {10 * STATES:,} states against {STATES:,}, one thread.",
        subject="large",
        rival="small",
        judged_by_time=True,
    )
    for name, make in MODELS.items():
        for policy in (None, "uniform"):
            label = f"{name}, {policy or 'best'} policy"
            if bench.wants(label):
                sizes = {"large": make(10 * STATES), "small": make(STATES)}
                timings = bench.time([_contender(*size, policy) for size in sizes.items()])
                table.row(label, timings, at_most(30))


def _contender(name: str, pairs: models.Pairs, policy: str | None) -> Contender:
    model = backsweep.mdp.Model.from_pairs(*pairs)
    call = partial(backsweep.mdp.average, model, policy)
    return Contender(name, call, prepare=lambda: backsweep.set_num_threads(1))
