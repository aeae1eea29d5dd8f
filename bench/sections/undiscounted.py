"""Optimal values at gamma 1, against Storm's sound mode."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import backsweep
import peers
import tasks
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.table import ratio
from harness.target import at_least
from models import Pairs

RTOL = 1e-6
STATES = 40_000
FEWEST_STATES = 10_000  # Of a file. Storm's fixed costs would decide the rest.
SHAPES = [
    tasks.layers,
    tasks.stages,
    tasks.retries,
    tasks.rooms,
    tasks.mutex,
    tasks.counter,
    tasks.tangle,
    tasks.grid,
]
EACH, MEAN = at_least(0.5, aim=1), at_least(1.5, aim=3)


def run(bench: Bench) -> None:
    shapes = {shape.__name__: partial(shape, STATES) for shape in SHAPES}
    _compare(bench, f"generated models of {STATES:,} states", shapes)
    if bench.models:
        files = {
            path.stem: partial(tasks.read, path) for path in sorted(bench.models.glob("*.npz"))
        }
        _compare(bench, f"files of {FEWEST_STATES:,} states or more", files)


def solver(name: str, pairs: Pairs, **settings: float) -> Contender:
    model = backsweep.mdp.Model.from_pairs(*pairs)
    return Contender(
        name,
        lambda: backsweep.mdp.solve(model, **settings),
        answer=lambda solution: [solution.values],
        prepare=lambda: backsweep.set_num_threads(1),
    )


def _compare(bench: Bench, about: str, makers: dict[str, Callable[[], Pairs]]) -> None:
    rival = peers.STORM.name
    table = Comparison(
        bench,
        f"undiscounted: {about}, each value within {RTOL:g} of itself, one thread.\n"
        "Building the model is not timed.",
        rival=rival,
    )
    speedups = []
    for label, make in makers.items():
        if not bench.wants(label) or (pairs := make()).transitions.shape[1] < FEWEST_STATES:
            continue
        own = solver("backsweep", pairs, gamma=1, rtol=RTOL)
        rivals = peers.contenders([peers.STORM], "solve", pairs)
        timings = bench.check_and_time(label, [own, *rivals], [])
        table.row(label[:56], timings, EACH)
        if rivals:
            speedups.append(timings[rival].seconds / timings[own.name].seconds)
    if speedups and not bench.match:
        mean = geometric_mean(speedups)
        print("geometric mean:", ratio(mean), *bench.judge(f"{about}, mean", mean, MEAN), sep="  ")
