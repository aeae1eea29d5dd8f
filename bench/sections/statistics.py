"""Moments, reward scaling, and groups with an axis or weights, against Numba and jitted JAX."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import backsweep
import calls
import peers
import workloads
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.target import at_least
from peers import JAX_STATISTICS, NUMBA_STATISTICS
from workloads import GAMMA, Layout, batch_major, time_major

PEERS = (NUMBA_STATISTICS, JAX_STATISTICS)
TOKENS = (batch_major(64, 1024), batch_major(512, 8192))
CLIP = 10.0

# Backsweep's call, and the arguments of the peers' function.
Problem = tuple[Callable[[], Any], tuple[Any, ...]]


def run(bench: Bench) -> None:
    table = Comparison(
        bench,
        "statistics: float32, one thread each, results allocated by the call.\n"
        "Masks are those of the tokens section. Numba's long sums are in float64.",
        rival="the faster",
        others=peers.names(PEERS),
    )
    for label, name, make in _rows():
        if bench.wants(label):
            call, arguments = make()
            rivals = peers.contenders(PEERS, name, *arguments)
            own = Contender("backsweep", call, prepare=lambda: backsweep.set_num_threads(1))
            timings = bench.check_and_time(label, [own, *rivals], ())
            if len(rivals) == len(PEERS):
                theirs = (timings[rival.name] for rival in rivals)
                timings["the faster"] = min(theirs, key=lambda timing: timing.seconds)
            table.row(label, timings, at_least(1))


def _rows() -> Iterator[tuple[str, str, Callable[[], Problem]]]:
    for layout in TOKENS:
        yield f"moments, {list(layout.shape)}", "moments", partial(_moments, layout)
        yield f"whiten(moments=), {list(layout.shape)}", "whiten", partial(_whiten, layout)
    yield "merge_moments of 8", "merge_moments", partial(_merge, 8)
    for shape in ((8,), (4096,), (2048, 8), (128, 4096)):
        yield f"RewardScaler, {list(shape)}", "scale_rewards", partial(_scaler, shape)
    for shape in ((4096, 3), (512, 1024)):
        label = f"group_advantages(axis=0), {list(shape)}, shuffled groups of 8"
        yield label, "groups_by_line", partial(_by_line, shape)
    label = "group_advantages(weights=), 4096 shuffled groups of 16"
    yield label, "weighted_groups", partial(_weighted, 4096, 16)
    for layout in TOKENS:
        label = f"group_advantages(axis=0, weights=, mask=), {list(layout.shape)}"
        yield label, "token_baselines", partial(_by_token, layout)


def _moments(layout: Layout) -> Problem:
    x, mask = calls.whiten(layout).pick("x", "mask")
    return partial(backsweep.moments, x, mask=mask), (x, mask)


def _whiten(layout: Layout) -> Problem:
    x, mask = calls.whiten(layout).pick("x", "mask")
    known = backsweep.moments(x, mask=mask)
    return partial(backsweep.whiten, x, mask=mask, moments=known), (x, mask, known)


def _merge(count: int) -> Problem:
    parts = tuple(map(backsweep.moments, np.random.default_rng(0).random((count, 100))))
    return partial(backsweep.merge_moments, *parts), (parts,)


def _scaler(shape: tuple[int, ...]) -> Problem:
    rollout = workloads.rollout(time_major(*(1, *shape)[-2:]))
    rewards, ended = rollout.rewards.reshape(shape), rollout.terminated.reshape(shape)
    scaler = backsweep.RewardScaler(GAMMA, clip=CLIP)
    return partial(scaler, rewards, terminated=ended), (rewards, ended, GAMMA, CLIP)


def _ids(responses: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(responses) // size


def _by_line(shape: tuple[int, int]) -> Problem:
    scores, ids = np.random.default_rng(1).random(shape, np.float32), _ids(shape[0], 8)
    return partial(backsweep.group_advantages, scores, ids, axis=0), (scores, ids)


def _weighted(groups: int, size: int) -> Problem:
    scores, weights = 0.1 + np.random.default_rng(1).random((2, groups * size), np.float32)
    ids = _ids(groups * size, size)
    call = partial(backsweep.group_advantages, scores, ids, scale=None, weights=weights)
    return call, (scores, ids, weights)


def _by_token(layout: Layout) -> Problem:
    scores, weights = 0.1 + np.random.default_rng(1).random((2, *layout.shape), np.float32)
    ids, mask = _ids(layout.shape[0], 8), calls.token_mask(layout)
    options = {"scale": None, "axis": 0, "weights": weights, "mask": mask}
    return partial(backsweep.group_advantages, scores, ids, **options), (scores, ids, weights, mask)
