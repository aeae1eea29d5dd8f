"""Random arguments for an audit, and a loop's result on them."""

import itertools

import numpy as np
from faulty_loops import run

import backsweep

LAYOUTS = {
    "1-D": ((96,), 0),
    "time first": ((32, 4), 0),
    "time last": ((3, 40), 1),
    "3-D": ((2, 24, 3), 1),
    "offsets": ((110,), 0),
}
FEATURES = ("terminated", "truncated", "mask", "bootstrap", "next_values")


def draw(generator, estimator, needs=(), layout=None, dtype=None, features=None, ends=0.1):
    """Return the keywords of a call. Whatever is not given is chosen at random."""
    layout = layout or generator.choice(list(LAYOUTS))
    shape, axis = LAYOUTS.get(layout, layout)
    dtype = dtype or generator.choice([np.float32, np.float64])
    if features is None:
        features = [name for name in FEATURES if generator.random() < 0.5]
    has = {*features, *needs}
    if "bootstrap" in needs:
        has.discard("next_values")
    rewards, values, finals = (3 * generator.normal(size=(3, *shape))).astype(dtype)
    call = {"rewards": rewards, "gamma": float(generator.choice([0.9, 0.95, 0.99])), "axis": axis}
    if "integers" in has:
        call["rewards"] = np.rint(3 * rewards).astype(np.int64)
    if estimator != "returns":
        call["values"] = values
    if estimator in ("gae", "lambda_returns"):
        call["lam"] = float(generator.choice([0.7, 0.8, 0.85]))
    if estimator == "nstep_returns":
        call["n"] = int(generator.integers(3, 6))
    if layout == "offsets":
        call["offsets"] = np.array([0, 30, 30, 75, 110])
    for name in ("terminated", "truncated"):
        if name in has:
            call[name] = generator.random(shape) < ends
    if "mask" in has:
        call["mask"] = generator.random(shape) > 1.5 * ends
    per_sequence = (4,) if layout == "offsets" else np.delete(shape, axis)
    bootstrap = (2 + generator.random(per_sequence)).astype(dtype) * ("bootstrap" in has)
    if "next_values" in has:
        call["next_values"] = finals.copy()
        for (_, at), last in zip(sequences(call), np.ravel(bootstrap), strict=True):
            live = np.flatnonzero(call.get("mask", np.ones(shape, bool))[at])
            ended = sum(call[name][at] for name in has & {"terminated", "truncated"})
            following = finals[at].copy()
            following[live] = np.append(values[at][live[1:]], last)[: len(live)]
            call["next_values"][at] = np.where(ended, finals[at], following)
    else:
        call["bootstrap"] = bootstrap
        if "truncated" in has:
            call["truncated_values"] = finals
    return call


def sequences(call):
    """Yield each sequence's index into `bootstrap` and into `rewards`."""
    if "offsets" in call:
        yield from enumerate(itertools.starmap(slice, itertools.pairwise(call["offsets"])))
        return
    axis = call["axis"]
    for index in np.ndindex(*np.delete(call["rewards"].shape, axis)):
        yield index, (*index[:axis], slice(None), *index[axis:])


def result_of(loop, call):
    parts = []
    for index, at in sequences(call):
        own = {name: x for name, x in call.items() if name not in ("offsets", "axis")}
        own = {
            name: x[index if name == "bootstrap" else at] if np.ndim(x) else x
            for name, x in own.items()
        }
        if len(own["rewards"]):
            parts.append((at, run(loop, **own)))
    result = np.zeros(call["rewards"].shape, parts[0][1].dtype if parts else float)
    for at, part in parts:
        result[at] = part
    return result


def faults(report):
    return {finding.kind for finding in report.findings if not finding.is_note}


def audit_loop(loop, call):
    return backsweep.audit(loop.estimator, result_of(loop, call), **call)
