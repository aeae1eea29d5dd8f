"""Projections onto a support, against the faster of a Numba loop and rlax, and against rlax."""

from functools import partial

import calls
import peers
import subject
from harness.bench import Bench
from harness.comparison import Comparison
from harness.target import at_least
from sections.family import against_the_faster

SHAPES = {
    "two_hot": ((512, 51), (16384, 51), (16384, 255)),
    "categorical_targets": ((32, 51), (512, 51), (16384, 51), (512, 255)),
}
C51_ATOMS = 51


def run(bench: Bench) -> None:
    table = Comparison(
        bench,
        "distributions: float32, atoms from -10 to 10, normal rewards, one thread each.",
        rival="the faster",
        others=["Numba", "rlax"],
    )
    for estimator, shapes in SHAPES.items():
        for shape in shapes:
            label = f"{estimator}, [steps, atoms] = {list(shape)}"
            make_call = partial(calls.projection, estimator, *shape)
            chosen = [peers.NUMBA_DISTRIBUTIONS, peers.RLAX]
            against_the_faster(bench, table, label, make_call, chosen)

    table = Comparison(bench, "distributions: C51's targets, against rlax alone.", rival="rlax")
    for steps in (32, 512, 16384):
        label = f"C51, {steps} steps"
        if bench.wants(label):
            call = calls.projection("categorical_targets", steps, C51_ATOMS)
            contenders = [subject.of(call), *peers.contenders([peers.RLAX], call.estimator, call)]
            table.row(label, bench.check_and_time(label, contenders, call.outputs), at_least(5))
