"""Input as trainers hold it against the plainest input, with results allocated by the call."""

import importlib.util
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

import backsweep
import calls
from harness import agreement
from harness.bench import Bench
from harness.comparison import Comparison
from harness.contender import Contender
from harness.target import at_most
from workloads import STEPS_PER_END, batch_major, time_major

Arguments = dict[str, Any]

ROLLOUTS = (time_major(24, 4096), time_major(128, 4096))
TOKENS = batch_major(512, 8192)
N = 5


def run(bench: Bench) -> None:
    _rollouts(bench)
    _windows(bench)
    _tokens(bench)


def _truncated(plain: Arguments) -> Arguments:
    """Time limits end as many episodes again."""
    generator, shape = np.random.default_rng(4), plain["rewards"].shape
    return plain | {
        "truncated": generator.random(shape) < 1 / STEPS_PER_END,
        "truncated_values": generator.standard_normal(shape, np.float32),
    }


def _autoreset(plain: Arguments) -> Arguments:
    """The step after each end is a filler, as in Gymnasium's next-step mode."""
    args = _truncated(plain)
    terminated, truncated = args["terminated"].copy(), args["truncated"]
    mask = np.ones_like(terminated)
    for t in range(1, len(mask)):
        mask[t] = ~(terminated[t - 1] | truncated[t - 1])
        terminated[t] &= mask[t]
        truncated[t] &= mask[t]
    return args | {"terminated": terminated, "mask": mask}


def _float_flags(plain: Arguments) -> Arguments:
    args = _truncated(plain)
    return args | {name: args[name].astype(np.float32) for name in ("terminated", "truncated")}


def _tensors(plain: Arguments) -> Arguments:
    torch = importlib.import_module("torch")
    return {
        name: torch.tensor(each) if isinstance(each, np.ndarray) else each
        for name, each in _float_flags(plain).items()
    }


def _array_gamma(plain: Arguments) -> Arguments:
    return plain | {"gamma": np.full_like(plain["rewards"], plain["gamma"])}


def _one_allocation(plain: Arguments) -> Arguments:
    """The arrays then lie a multiple of a large power of two apart, and share cache sets."""
    args = _float_flags(plain)
    names = ("rewards", "values", "terminated", "truncated")
    return args | dict(zip(names, np.stack([args[name] for name in names]), strict=True))


ROLLOUT_FORMS = {
    "truncations": (_truncated, None),
    "and an autoreset mask": (_autoreset, at_most(1.4, aim=1.2)),
    "float flags": (_float_flags, None),
    "tensors, float flags": (_tensors, at_most(1.65, aim=1.2)),
    "float flags, stacked": (_one_allocation, None),
    "array gamma": (_array_gamma, None),
}


def _rollouts(bench: Bench) -> None:
    table = Comparison(
        bench,
        "trainers: float32 GAE on one thread, into new arrays.\n"
        '"plain" has boolean `terminated` alone; each row but the last has truncations too.',
        rival="plain",
        judged_by_time=True,
    )
    for layout in ROLLOUTS:
        plain = calls.over_time("gae", layout).args
        for name, (form, target) in ROLLOUT_FORMS.items():
            label = f"{list(layout.shape)}, {name}"
            if bench.wants(label) and (form is not _tensors or importlib.util.find_spec("torch")):
                own = _checked(label, backsweep.gae, form(plain))
                table.row(label, bench.time([own, _bound("plain", backsweep.gae, plain)]), target)


def _windows(bench: Bench) -> None:
    table = Comparison(
        bench,
        f"trainers: the same for nstep_returns, n = {N}.",
        rival="plain",
        judged_by_time=True,
    )
    layout, estimator = ROLLOUTS[-1], backsweep.nstep_returns
    label = f"{list(layout.shape)}, truncations and an autoreset mask"
    if bench.wants(label):
        plain = calls.over_time("nstep_returns", layout, n=N).args
        own = _checked(label, estimator, _autoreset(plain))
        table.row(label, bench.time([own, _bound("plain", estimator, plain)]), None)


def _tokens(bench: Bench) -> None:
    table = Comparison(
        bench,
        "trainers: the responses of the tokens section, on one thread, into new arrays.\n"
        "Two NumPy additions of float32 arrays also make two new arrays.",
        rival="additions",
        judged_by_time=True,
    )
    plain = calls.token_gae(TOKENS).args
    rewards, values, mask = plain["rewards"], plain["values"], plain["mask"]
    as_in_verl = plain | {
        "mask": mask.astype(np.int64),
        "values": values.astype(ml_dtypes.bfloat16),
    }
    windows = {name: each for name, each in plain.items() if name != "lam"} | {"n": N}
    additions = Contender("additions", lambda: (rewards + values, rewards + values))
    for name, estimator, args, target in (
        ("gae, boolean mask", backsweep.gae, plain, None),
        ("gae, int64 mask, bfloat16 values", backsweep.gae, as_in_verl, at_most(1.5, aim=1)),
        (f"nstep_returns, n = {N}", backsweep.nstep_returns, windows, at_most(3, aim=1.5)),
        ("nstep_returns, n = 1000", backsweep.nstep_returns, windows | {"n": 1000}, None),
    ):
        label = f"{list(TOKENS.shape)}, {name}"
        if bench.wants(label):
            table.row(label, bench.time([_checked(label, estimator, args), additions]), target)


def _bound(name: str, estimator: Callable[..., Any], args: Mapping[str, Any]) -> Contender:
    return Contender(name, partial(estimator, **args), prepare=lambda: backsweep.set_num_threads(1))


def _checked(label: str, estimator: Callable[..., Any], args: Mapping[str, Any]) -> Contender:
    """Against NumPy arrays in the other order of memory, which take other kernels."""
    own = _bound("backsweep", estimator, args)
    transposed = {
        name: np.asfortranarray(each) if np.ndim(each) else each for name, each in args.items()
    }
    agreement.check(label, [own, _bound("the other layout", estimator, transposed)], ())
    return own
