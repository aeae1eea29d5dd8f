"""Each estimator beyond returns and GAE, against the faster of rlax and a Numba loop."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import calls
import peers
import subject
from calls import Call
from harness.bench import Bench
from harness.comparison import Comparison
from harness.target import at_least
from peers import NUMBA_REPLAY, NUMBA_TARGETS, NUMBA_TOKENS, RLAX, Peer
from workloads import STEPS_PER_END, batch_major, time_major

ROLLOUTS = (
    time_major(128, 4096),
    time_major(2048, 8),
    batch_major(4096, 128),
    batch_major(32, 2048),
)
TOKENS = (batch_major(512, 8192), time_major(8192, 512))
RINGS = (time_major(125_000, 8), batch_major(8, 125_000))
OVER_TIME = {
    "td_targets": (NUMBA_TARGETS, RLAX),
    "lambda_returns": (NUMBA_TARGETS, RLAX),
    "vtrace": (NUMBA_TARGETS, RLAX),
    "retrace": (NUMBA_TARGETS, RLAX),
    "nstep_returns": (NUMBA_REPLAY, RLAX),
    "nstep_transitions": (NUMBA_REPLAY,),
}
Q_CHOOSERS = {"max": None, "double": "select_q", "expected": "policy"}
Q_SHAPES = ((512, 18), (65536, 4), (65536, 18))


def run(bench: Bench) -> None:
    table = Comparison(
        bench,
        f"family: float32, an end every {STEPS_PER_END} steps, n = 5, one thread each.\n"
        "Peers take log-ratios too. add_scores and whiten have the mask of the tokens section.",
        rival="the faster",
        others=["Numba", "rlax"],
    )
    for label, make_call, chosen in _rows():
        against_the_faster(bench, table, label, make_call, chosen)


def against_the_faster(
    bench: Bench,
    table: Comparison,
    label: str,
    make_call: Callable[[], Call],
    chosen: Sequence[Peer],
) -> None:
    if not bench.wants(label):
        return
    call = make_call()
    rivals = peers.contenders(chosen, call.estimator, call)
    timings = bench.check_and_time(label, [subject.of(call), *rivals], call.outputs)
    if len(rivals) == len(chosen):
        theirs = (timings[rival.name] for rival in rivals)
        timings["the faster"] = min(theirs, key=lambda timing: timing.seconds)
    table.row(label, timings, at_least(1))


def _rows() -> Iterator[tuple[str, Callable[[], Call], Sequence[Peer]]]:
    for estimator, chosen in OVER_TIME.items():
        for layout in ROLLOUTS:
            yield f"{estimator}, {layout}", partial(calls.over_time, estimator, layout), chosen
    for layout in RINGS:
        for batch in (256, 4096):
            label = f"nstep_transitions, {batch} of {layout}"
            yield label, partial(calls.replay_sample, layout, batch, n=5), [NUMBA_REPLAY]
    for batch in (256, 4096):
        label = f"nstep_transitions, {batch} by index= of {list(RINGS[0].shape)}"
        yield label, partial(calls.replay_sample_by_axis, RINGS[0], batch, n=5), [NUMBA_REPLAY]
    for name, chooser in Q_CHOOSERS.items():
        for shape in Q_SHAPES:
            label = f"q_targets, {name}, [steps, actions] = {list(shape)}"
            yield label, partial(calls.q_targets, *shape, chooser), [NUMBA_REPLAY, RLAX]
    for layout in TOKENS:
        yield f"add_scores, {layout}", partial(calls.add_scores, layout), [NUMBA_TOKENS]
    for groups, size in ((64, 8), (4096, 16)):
        label = f"group_advantages, {groups} shuffled groups of {size}"
        yield label, partial(calls.group_advantages, groups, size), [NUMBA_TOKENS]
    for layout in (batch_major(64, 1024), TOKENS[0]):
        yield f"whiten, {list(layout.shape)}", partial(calls.whiten, layout), [NUMBA_TOKENS]
