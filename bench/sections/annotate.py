"""Returns for a table of ten million steps, against pandas and Polars."""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import backsweep
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.target import at_least
from subject import DEFAULT_THREADS

PACKAGES = ("pandas", "polars", "pyarrow", "scipy")
GAMMA = 0.99
EPISODES, SHORTEST, LONGEST = 50_000, 100, 300
OVER_PANDAS, OVER_POLARS = at_least(5), at_least(1)


def run(bench: Bench) -> None:
    if missing := [name for name in PACKAGES if not importlib.util.find_spec(name)]:
        print(f"\nannotate: skipped, since it needs {' and '.join(missing)}.")
        return
    pandas, polars, peers = map(importlib.import_module, ("pandas", "polars", "peers.frames"))
    title = (
        f"annotate: {EPISODES:,} episodes of {SHORTEST} to {LONGEST} steps in order."
        '\nbacksweep and Polars have every core; "one thread" is backsweep held to one.'
    )
    slow = {} if bench.quick else {"transform": peers.pandas_transform}
    libraries = (
        ("pandas", pandas.DataFrame, {"indices": peers.pandas_lfilter} | slow, OVER_PANDAS),
        ("Polars", polars.DataFrame, peers.POLARS, OVER_POLARS),
    )
    for library, make_frame, ways, target in libraries:
        table = Comparison(bench, title, rival="the best", others=["one thread", *ways])
        for dtype in ("float64", "float32"):
            label = f"{library}, {dtype} rewards"
            if not bench.wants(label):
                continue
            frame = make_frame(_steps(dtype))
            own = partial(backsweep.annotate, quiet=True)
            contenders = [_bind(*way, frame) for way in ({"backsweep": own} | ways).items()]
            contenders.append(_bind("one thread", own, frame, threads=1))
            timings = bench.check_and_time(label, contenders, ())
            timings["the best"] = min(map(timings.get, ways), key=lambda each: each.seconds)
            table.row(label, timings, target)


def _bind(
    name: str, annotate: Callable[..., Any], frame: Any, threads: int = DEFAULT_THREADS
) -> Contender:
    return Contender(
        name,
        lambda: annotate(frame, gamma=GAMMA),
        answer=lambda result: [result["return"].to_numpy()],
        prepare=lambda: backsweep.set_num_threads(threads),
    )


def _steps(dtype: str) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    lengths = rng.integers(SHORTEST, LONGEST + 1, EPISODES)
    episode = np.repeat(np.arange(EPISODES), lengths)
    step = np.arange(len(episode)) - (lengths.cumsum() - lengths)[episode]
    return {
        "episode": episode,
        "step": step,
        "reward": rng.normal(size=len(step)).astype(dtype),
        "terminated": step == lengths[episode] - 1,
        "truncated": np.zeros(len(step), bool),
    }
