"""Solving a model against solving one of a tenth the states."""

from itertools import product

import tasks
from harness.bench import Bench
from harness.comparison import Comparison
from harness.target import at_most
from sections.undiscounted import solver

SIZES = {"small": 10_000, "large": 100_000}
SHAPES = [tasks.river, tasks.retries, tasks.grid, tasks.layers, tasks.stages]
GAMMAS = [0.9999, 1]


def run(bench: Bench) -> None:
    table = Comparison(
        bench,
        "scaling: solve on {large:,} states and on {small:,}, one thread.".format(**SIZES),
        subject="large",
        rival="small",
        judged_by_time=True,
    )
    for shape, gamma in product(SHAPES, GAMMAS):
        label = f"{shape.__name__}, gamma {gamma}"
        if bench.wants(label):
            solvers = [solver(name, shape(size), gamma=gamma) for name, size in SIZES.items()]
            table.row(label, bench.time(solvers), at_most(30))
