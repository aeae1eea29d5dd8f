"""An audit of a million steps, against one call of gae on the same arguments."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import backsweep
import subject
import workloads
from harness.agreement import DisagreementError
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.target import at_most
from workloads import GAMMA, LAM

LAYOUTS = (workloads.one_sequence(1_000_000), workloads.time_major(1000, 1000))
TIME_OVER_GAE = at_most(200, aim=100)


def results(call: dict[str, Any]) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Yield a name, the kinds that an audit must find, and the result that has them."""

    def advantages(**changes: Any) -> np.ndarray:
        return backsweep.gae(**call | changes).advantages

    yield "right", [], advantages()
    yield "a mistake", ["termination_ignored"], advantages(terminated=None)
    yield "two", ["termination_ignored", "wrong_lam"], advantages(terminated=None, lam=0.9)
    yield "a formula", ["other_formula"], advantages(rewards=call["rewards"] + call["values"] / 2)
    corrupted = advantages()
    corrupted.flat[corrupted.size // 2] += 1
    yield "unexplained", ["unexplained"], corrupted


def run(bench: Bench) -> None:
    table = Comparison(bench, "audit: default threads.", rival="gae", judged_by_time=True)
    prepare = partial(backsweep.set_num_threads, subject.DEFAULT_THREADS)
    for layout, dtype in itertools.product(LAYOUTS, ("float32", "float64")):
        rollout = workloads.rollout(layout, dtype)
        names = ("rewards", "values", "terminated", "bootstrap", "axis")
        call = {name: getattr(rollout, name) for name in names} | {"gamma": GAMMA, "lam": LAM}
        rival = Contender("gae", partial(backsweep.gae, **call), prepare=prepare)
        for case, kinds, result in results(call):
            label = f"{layout}, {dtype}, {case}"
            if not bench.wants(label):
                continue
            audit = partial(backsweep.audit, "gae", result, **call)
            if [finding.kind for finding in audit().findings] != kinds:
                raise DisagreementError(f"{label}: the audit says {audit()}")
            own = Contender("backsweep", audit, prepare=prepare)
            table.row(label, bench.time([own, rival]), TIME_OVER_GAE)
