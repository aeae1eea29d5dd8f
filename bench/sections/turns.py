"""The calls on turns, against the faster of a Numba loop and jitted JAX."""

from functools import partial
from itertools import product

import numpy as np

import calls
from harness.bench import Bench
from harness.comparison import Comparison
from peers import JAX_TURNS, NUMBA_TURNS
from sections.family import against_the_faster
from workloads import batch_major, time_major

PROBLEMS = (
    (batch_major(64, 1024), np.bool_),
    (batch_major(512, 8192), np.bool_),
    (batch_major(512, 8192), np.int64),
    (time_major(8192, 512), np.bool_),
)
CALLS = [("turn_ends", None), *product(("totals", "spread"), ("sequence", "turn"))]


def run(bench: Bench) -> None:
    table = Comparison(
        bench,
        "turns: float32, the mask of the tokens section, one thread each.\n"
        "Only backsweep checks the mask's flags and that there is room for its turns.",
        rival="the faster",
        others=["Numba", "JAX"],
    )
    for (estimator, per), (layout, mask_type) in product(CALLS, PROBLEMS):
        name = f"{estimator} per {per}" if per else estimator
        label = f"{name}, {list(layout.shape)}, axis {layout.axis}, {np.dtype(mask_type)} mask"
        make_call = partial(calls.on_turns, estimator, per, layout, mask_type)
        against_the_faster(bench, table, label, make_call, [NUMBA_TURNS, JAX_TURNS])
