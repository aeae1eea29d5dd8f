"""Seeded float32 calls of each estimator, as the keywords that backsweep takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import workloads
from workloads import GAMMA, LAM, STEPS_PER_END, Layout

# Beside rewards, gamma, axis and terminated.
KEYWORDS = {
    "returns": (),
    "gae": ("values", "bootstrap", "lam"),
    "td_targets": ("values", "bootstrap"),
    "lambda_returns": ("values", "bootstrap", "lam"),
    "nstep_returns": ("values", "bootstrap", "n"),
    "nstep_transitions": ("n",),
    "vtrace": ("values", "bootstrap", "lam", "log_ratios"),
    "retrace": ("values", "bootstrap", "lam", "log_ratios", "q_values"),
}
OUTPUT_TYPES = {
    "gae": (np.float32, np.float32),
    "vtrace": (np.float32, np.float32),
    "nstep_transitions": (np.float32, np.float32, np.int64),
    "turn_ends": (np.bool_,),
}
TOOL_SPANS = 4  # In each response, and together about a tenth of it.


@dataclass(frozen=True)
class Call:
    estimator: str
    args: dict[str, Any]
    # Shared, so that no contender is luckier than another in where its outputs lie in memory.
    outputs: tuple[np.ndarray, ...]

    def pick(self, *names: str) -> tuple[Any, ...]:
        return tuple(self.args[name] for name in names)


def over_time(estimator: str, layout: Layout, *, n: int = 5, ends: bool = True) -> Call:
    rollout = workloads.rollout(layout, ends=ends)
    generator = np.random.default_rng(1)
    available = {
        "values": rollout.values,
        "bootstrap": rollout.bootstrap,
        "lam": LAM,
        "n": n,
        "log_ratios": 0.3 * generator.standard_normal(layout.shape, np.float32),
        "q_values": generator.standard_normal(layout.shape, np.float32),
    }
    args = {name: available[name] for name in KEYWORDS[estimator]}
    args |= {"rewards": rollout.rewards, "terminated": rollout.terminated}
    return _call(estimator, layout.shape, **args, gamma=GAMMA, axis=layout.axis)


def replay_sample(layout: Layout, batch: int, n: int) -> Call:
    """Uniform draws from a full ring buffer, whose head is a third of the way along."""
    args = over_time("nstep_transitions", layout, n=n).args
    at = np.random.default_rng(2).integers(args["rewards"].size, size=batch)
    return _call("nstep_transitions", (batch,), **args, at=at, head=layout.shape[layout.axis] // 3)


def replay_sample_by_axis(layout: Layout, batch: int, n: int) -> Call:
    call = replay_sample(layout, batch, n)
    call.args["index"] = divmod(call.args.pop("at"), layout.shape[1])
    return call


def projection(estimator: str, batch: int, atoms: int) -> Call:
    generator = np.random.default_rng(0)
    support = np.linspace(-10, 10, atoms, dtype=np.float32)
    rewards = generator.standard_normal(batch, np.float32)
    if estimator == "two_hot":
        return _call(estimator, (batch, atoms), x=rewards, support=support)
    args = {
        "rewards": rewards,
        "next_probs": generator.dirichlet(np.ones(atoms), batch).astype(np.float32),
        "terminated": generator.random(batch) < 1 / STEPS_PER_END,
    }
    return _call(estimator, (batch, atoms), **args, support=support, gamma=GAMMA)


def q_targets(batch: int, actions: int, chooser: str | None) -> Call:
    """`chooser` is "select_q", "policy", or None for the maximum."""
    generator = np.random.default_rng(0)
    args = {
        "rewards": generator.standard_normal(batch, np.float32),
        "next_q": generator.standard_normal((batch, actions), np.float32),
        "terminated": generator.random(batch) < 1 / STEPS_PER_END,
    }
    if chooser:
        args[chooser] = generator.dirichlet(np.ones(actions), batch).astype(np.float32)
    return _call("q_targets", (batch,), **args, gamma=GAMMA)


def group_advantages(groups: int, size: int) -> Call:
    """The members of a group are scattered, as after balancing a batch across workers."""
    generator = np.random.default_rng(0)
    ids = generator.permutation(np.repeat(np.arange(groups), size))
    scores = generator.random(ids.shape, np.float32)
    return _call("group_advantages", ids.shape, scores=scores, groups=ids, eps=1e-6)


def token_gae(layout: Layout) -> Call:
    """A small penalty on every token, and gamma 1."""
    rollout = workloads.rollout(layout, ends=False)
    args = {"rewards": 0.01 * rollout.rewards, "values": rollout.values, "mask": token_mask(layout)}
    return _call("gae", layout.shape, **args, gamma=1.0, lam=LAM, bootstrap=0.0, axis=layout.axis)


def add_scores(layout: Layout) -> Call:
    rollout = workloads.rollout(layout, ends=False)
    args = {"rewards": rollout.rewards, "scores": rollout.bootstrap, "mask": token_mask(layout)}
    return _call("add_scores", layout.shape, **args, axis=layout.axis)


def whiten(layout: Layout) -> Call:
    x = workloads.rollout(layout, ends=False).rewards
    return _call("whiten", layout.shape, x=x, mask=token_mask(layout), eps=1e-8)


def on_turns(estimator: str, per: str | None, layout: Layout, mask_type: DTypeLike) -> Call:
    args: dict[str, Any] = {"mask": token_mask(layout).astype(mask_type), "axis": layout.axis}
    if estimator == "turn_ends":
        return _call(estimator, layout.shape, **args)
    turns = [TOOL_SPANS + 1] if per == "turn" else []
    parts = (*layout.shape[: layout.axis], *turns, *layout.shape[layout.axis + 1 :])
    generator = np.random.default_rng(0)
    if estimator == "spread":
        values = generator.standard_normal(parts, np.float32)
        return _call(estimator, layout.shape, **args, values=values, per=per)
    x = generator.standard_normal(layout.shape, np.float32)
    return _call(estimator, parts, **args, x=x, per=per, turns=turns[0] if turns else None)


def token_mask(layout: Layout) -> np.ndarray:
    """Padding of up to an eighth on the left and a half on the right, and tool spans between."""
    generator = np.random.default_rng(3)
    mask = np.zeros(layout.shape, bool)
    for response in np.moveaxis(mask, layout.axis, 1):
        width = len(response)
        start, stop = generator.integers(width // 8), width - generator.integers(width // 2)
        response[start:stop] = True
        for span in generator.integers(start, stop, TOOL_SPANS):
            response[span : span + generator.integers((stop - start) // (5 * TOOL_SPANS))] = False
    return mask


def _call(estimator: str, shape: tuple[int, ...], **args: Any) -> Call:
    types = OUTPUT_TYPES.get(estimator, (np.float32,))
    return Call(estimator, args, tuple(np.zeros(shape, dtype) for dtype in types))
