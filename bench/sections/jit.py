"""GAE inside jax.jit, where XLA allocates the results of both contenders."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import backsweep
import peers
import workloads
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.target import at_least
from workloads import GAMMA, LAM, STEPS_PER_END, Rollout, batch_major, time_major

Function = Callable[..., Any]
LAYOUTS = (time_major(128, 4096), batch_major(512, 8192))


def run(bench: Bench) -> None:
    if not peers.RLAX.is_installed():
        print("\njit: skipped without JAX and rlax.")
        return
    table = Comparison(
        bench,
        f"jit: float32 GAE under jax.jit, an end every {STEPS_PER_END} steps, one thread each.\n"
        "The gradient is that of the squared advantages in the rewards, forward pass included.",
        rival="rlax",
    )
    for name, transform, target in (("gae", _plain, at_least(2)), ("gradient", _gradient, None)):
        for layout in LAYOUTS:
            label = f"{name}, {layout}"
            if bench.wants(label):
                rollout = workloads.rollout(layout)
                contenders = [
                    _subject(rollout, transform),
                    *peers.contenders([peers.RLAX], "gae", rollout, 1, transform),
                ]
                table.row(label, bench.check_and_time(label, contenders, ()), target)


def _plain(function: Function) -> Function:
    return function


def _gradient(function: Function) -> Function:
    import jax

    return jax.grad(lambda *arrays: (function(*arrays)[0] ** 2).sum())


def _subject(rollout: Rollout, transform: Callable[[Function], Function]) -> Contender:
    from peers.rlax_jitted import jitted

    def gae(rewards: Any, values: Any, terminated: Any, bootstrap: Any) -> backsweep.Advantages:
        ends = {"terminated": terminated, "bootstrap": bootstrap}
        return backsweep.gae(rewards, values, gamma=GAMMA, lam=LAM, axis=rollout.axis, **ends)

    arrays = (rollout.rewards, rollout.values, rollout.terminated, rollout.bootstrap)
    contender = jitted(transform(gae), arrays)
    return replace(contender, name="backsweep", prepare=lambda: backsweep.set_num_threads(1))
