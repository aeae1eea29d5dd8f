"""The table of estimators, and random valid arguments for them."""

from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np
import reference


class Estimator(NamedTuple):
    formula: Callable
    outputs: int
    data: tuple  # required per-step data; the first sets the shape
    discounts: tuple  # numbers or arrays
    outside: str | None = "bootstrap"  # what there is one of for each sequence
    has_episodes: bool = True
    has_time: bool = True


def without_time(formula, lead, *discounts):
    return Estimator(formula, 1, (lead,), discounts, None, has_episodes=False, has_time=False)


VALUED, TRACED = ("rewards", "values"), ("gamma", "lam")
ESTIMATORS = {
    "returns": Estimator(reference.returns, 1, ("rewards",), ("gamma",)),
    "gae": Estimator(reference.gae, 2, VALUED, TRACED),
    "lambda_returns": Estimator(reference.lambda_returns, 1, VALUED, TRACED),
    "td_targets": Estimator(reference.td_targets, 1, VALUED, ("gamma",)),
    "nstep_returns": Estimator(reference.nstep_returns, 1, VALUED, ("gamma",)),
    "nstep_transitions": Estimator(reference.nstep_transitions, 3, ("rewards",), ("gamma",), None),
    "vtrace": Estimator(reference.vtrace, 2, (*VALUED, "log_ratios"), TRACED),
    "retrace": Estimator(reference.retrace, 1, (*VALUED, "q_values", "log_ratios"), TRACED),
    "add_scores": Estimator(
        reference.add_scores, 1, ("rewards",), (), "scores", has_episodes=False
    ),
    "scan": Estimator(reference.scan, 1, ("x",), ("decay",), "initial", has_episodes=False),
    "q_targets": without_time(reference.q_targets, "rewards", "gamma"),
    "group_advantages": without_time(reference.group_advantages, "scores"),
    "whiten": without_time(reference.whiten, "x"),
}
OVER_TIME = [name for name, row in ESTIMATORS.items() if row.has_time]
WITHOUT_TIME = [name for name in ESTIMATORS if name not in OVER_TIME]
EPISODIC = [name for name, row in ESTIMATORS.items() if row.has_episodes]
BOOTSTRAPPED = [name for name, row in ESTIMATORS.items() if row.outside == "bootstrap"]
WINDOWED = ["nstep_returns", "nstep_transitions"]
LIMITS = {"vtrace": ["rho_max", "c_max", "pg_rho_max"], "retrace": ["c_max"]}
ACTIONS = 3

FLOATS = [np.float64, np.float32, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def outside(call, value):
    """`value` as the call's bootstrap, initial or scores, if it has such an argument."""
    name = ESTIMATORS[call].outside
    return {name: value} if name else {}


def plain(rng, call, shape, axis=0, dtype=np.float64):
    """The usual arguments and no others, contiguous."""
    row = ESTIMATORS[call]
    args = {name: rng.normal(size=shape).astype(dtype) for name in row.data}
    args |= dict.fromkeys(row.discounts, 0.9) | outside(call, 0.5)
    if call in WINDOWED:
        args["n"] = 5
    if call == "q_targets":
        args["next_q"] = rng.normal(size=(*args["rewards"].shape, ACTIONS)).astype(dtype)
    if call == "group_advantages":
        args["groups"] = rng.integers(0, args["scores"].size // 4 + 1, shape)
    return args | {"axis": axis} if row.has_time else args


def full(rng, call, shape, axis=0, dtype=np.float64):
    """Every per-step argument as a whole array, but no mask."""
    row = ESTIMATORS[call]
    args = plain(rng, call, shape, axis, dtype)
    args |= {name: rng.uniform(0.5, 1, shape) for name in row.discounts}
    if row.has_episodes or call == "q_targets":
        args["terminated"] = rng.random(shape) < 0.05
    if row.has_episodes:
        args["truncated"] = rng.random(shape) < 0.05
    if call in BOOTSTRAPPED:
        args["truncated_values"] = rng.normal(size=shape).astype(dtype)
    if call == "q_targets":
        args["legal"] = rng.random(args["next_q"].shape) < 0.7
    return args


def map_arrays(function, args):
    return {
        name: function(value) if isinstance(value, np.ndarray) else value
        for name, value in args.items()
    }


def restride(rng, array):
    """The same numbers with the axes in any order, reversed, or with gaps."""
    order = rng.permutation(array.ndim)
    memory = np.zeros([2 * array.shape[axis] for axis in order], array.dtype)
    view = memory[tuple(slice(None, None, pick(rng, [1, 1, 2, -1])) for _ in order)]
    view = view.transpose(np.argsort(order))[tuple(map(slice, array.shape))]
    view[...] = array
    return view


class Draw:
    """Arrays for one random problem: all alike, or in mixed types and strides."""

    def __init__(self, rng):
        self.rng, self.is_mixed, self.usual_type = rng, rng.random() < 0.5, pick(rng, FLOATS)

    def chance(self, probability):
        return self.rng.random() < probability

    def store(self, numbers, types):
        array = np.asarray(numbers).astype(pick(self.rng, types) if self.is_mixed else types[0])
        return restride(self.rng, array) if self.is_mixed and array.ndim else array

    def data(self, shape, spread=4):
        types = [self.usual_type, *FLOATS, np.int8, np.int64]
        return self.store(self.rng.normal(0, spread, shape), types)

    def broadcastable(self, shape):
        return [1 if self.is_mixed and self.chance(0.3) else length for length in shape]

    def flags(self, shape, rate):
        types = [np.bool_, np.uint8, np.int64, *FLOATS]
        return self.store(self.rng.random(self.broadcastable(shape)) < rate, types)

    def discount(self, shape, low=0):
        if self.chance(0.5):
            return pick(self.rng, [0, 1, 0.5, 0.99, self.rng.uniform(low, 1)])
        numbers = self.rng.uniform(low, 1, self.broadcastable(shape))
        return self.store(numbers, [self.usual_type, *FLOATS])

    def some(self, **choices):
        """Each option is left out, or is one of its choices."""
        return {name: pick(self.rng, among) for name, among in choices.items() if self.chance(0.6)}


def random_ends(draw, call, args, shape):
    if draw.chance(0.7):
        args["terminated"] = draw.flags(shape, 0.1)
    if draw.chance(0.5):
        args["truncated"] = draw.flags(shape, 0.1)
    if call not in BOOTSTRAPPED:
        return
    if draw.chance(0.35):
        del args["bootstrap"]
        args["next_values"] = draw.data(shape)
        if call not in ("returns", "gae", "vtrace") and draw.chance(0.5):
            args["values"] = None
    if "truncated" in args and ("next_values" not in args or draw.chance(0.5)):
        choices = [draw.data(draw.broadcastable(shape)), draw.rng.normal()]
        args["truncated_values"] = pick(draw.rng, choices)


def random_ratios(draw, call, args, shape):
    limits = draw.some(**{name: [0, 0.5, 2, np.inf] for name in LIMITS[call]})
    args |= limits | {"log_ratios": draw.data(shape, spread=1)}
    if args["log_ratios"].dtype in FLOATS:
        args["log_ratios"][draw.rng.random(shape) < 0.03] = -np.inf
        if np.inf not in limits.values():
            args["log_ratios"][draw.rng.random(shape) < 0.03] = np.inf
    if draw.chance(0.3):
        del args["lam"]


def random_ring(draw, args, shape):
    held = np.arange(np.prod(shape)).reshape(shape)
    if "offsets" not in args:
        axis = args["axis"]
        args |= draw.some(head=range(shape[axis]), size=range(shape[axis] + 1))
        held = np.roll(np.moveaxis(held, axis, 0), -args.get("head", 0), 0)[: args.get("size")]
    if held.size and draw.chance(0.5):
        at = draw.rng.choice(held.ravel(), pick(draw.rng, [(1,), (9,), (3, 4)]))
        args["at"] = draw.store(at, [np.int64, np.int32, np.uint16])


def random_over_time(draw, call):
    row, rng = ESTIMATORS[call], draw.rng
    shape = list(rng.integers(1, 5, pick(rng, [1, 1, 2, 2, 3])))
    axis = int(rng.integers(-len(shape), len(shape)))
    shape[axis] = pick(rng, [1, 2, 5, 17, 40])
    args = {name: draw.data(shape) for name in row.data} | {"axis": axis}
    args |= {name: draw.discount(shape, -1.2 if name == "decay" else 0) for name in row.discounts}
    per_sequence = pick(rng, [np.delete(shape, axis), np.array(shape)])
    if len(per_sequence) == len(shape):
        per_sequence[axis] = 1
    if len(shape) == 1 and draw.chance(0.5):
        cuts = np.sort(rng.integers(0, shape[0] + 1, rng.integers(5)))
        args["offsets"] = draw.store([0, *cuts, shape[0]], [np.int64, np.int32])
        per_sequence = [len(cuts) + 1]
        del args["axis"]
    args |= outside(call, draw.data(per_sequence) if draw.chance(0.6) else rng.normal())
    if draw.chance(0.4):
        args["mask"] = draw.flags(shape, 0.7)
    if row.has_episodes:
        random_ends(draw, call, args, shape)
    if call in LIMITS:
        random_ratios(draw, call, args, shape)
    if call in WINDOWED:
        args["n"] = pick(rng, [1, 2, 3, 5, 16, 17, 39, 1000, 2**63 - 1])
    if call == "nstep_transitions":
        random_ring(draw, args, shape)
    return args | draw.some(reverse=[True, False]) if call == "scan" else args


def random_without_time(draw, call):
    rng = draw.rng
    shape = pick(rng, [(1,), (6,), (36,), (3, 12), (2, 1, 9)])
    if call == "q_targets":
        actions = (*shape, pick(rng, [1, 2, 5, 19]))
        args = {"rewards": draw.data(shape), "next_q": draw.data(actions)}
        args["gamma"] = draw.discount(shape)
        args |= draw.some(terminated=[draw.flags(shape, 0.2)], legal=[draw.flags(actions, 0.6)])
        return args | draw.some(**{pick(rng, ["select_q", "policy"]): [draw.data(actions)]})
    if call == "whiten":
        options = draw.some(mask=[draw.flags(shape, 0.7)], eps=[0, 0.5], ddof=[0, 1])
        return {"x": draw.data(shape)} | options
    options = draw.some(axis=range(-len(shape), len(shape)))
    count = shape[options["axis"]] if options else int(np.prod(shape))
    shape = shape if options else (count,)
    ids = draw.store(rng.choice([-120, -1, 0, 3, 7, 127], count), [np.int64, np.int32, np.int8])
    sizes = [size for size in (1, 2, 6, count) if count % size == 0]
    if draw.chance(0.4):
        weights = rng.choice([0, 1, 2.5, 90], draw.broadcastable(shape))
        options["weights"] = draw.store(weights, [*FLOATS, np.int64])
    options |= draw.some(
        baseline=["mean", "leave_one_out"],
        scale=["std", "batch", None],
        eps=[0, 0.5],
        mask=[draw.flags(shape, 0.7)],
        ddof=[0, 1, 2],
    )
    return {"scores": draw.data(shape), "groups": pick(rng, [ids, pick(rng, sizes)])} | options


def random(rng, call):
    """Any shape, types, strides and optional arguments."""
    return (random_over_time if call in OVER_TIME else random_without_time)(Draw(rng), call)


def result_type(call, args):
    names = [*ESTIMATORS[call].data, "next_values", "next_q", "select_q", "policy", "scores"]
    types = [args[name].dtype for name in names if np.ndim(args.get(name))]
    floats = [dtype for dtype in types if dtype in FLOATS]
    return np.float64 if not floats or np.float64 in floats else np.float32


def output_types(call, floating_type):
    if call == "nstep_transitions":
        return [floating_type, floating_type, np.int64]
    return [floating_type] * ESTIMATORS[call].outputs


def output_shape(call, args):
    return args.get("at", args[ESTIMATORS[call].data[0]]).shape


def as_out(arrays):
    return tuple(arrays) if len(arrays) > 1 else arrays[0]


def floating(results):
    """The results as one array, without `last`, whose indices depend on the layout."""
    return np.array([result for result in results if result.dtype.kind == "f"])


def expected(call, args):
    row = ESTIMATORS[call]
    if row.has_time:
        return reference.expected(row.formula, row.outputs, args)
    return reference.expected_without_time(row.formula, output_shape(call, args), args)


def assert_matches_reference(call, args, results):
    assert [got.dtype for got in results] == output_types(call, result_type(call, args))
    for got, value, scale in zip(results, *expected(call, args), strict=True):
        reference.assert_accurate(got, value, scale)


SWEPT_GRADIENTS = ["returns", "gae", "lambda_returns", "td_targets", "scan"]  # bsw_gradient's
DIFFERENTIABLE = [*SWEPT_GRADIENTS, "nstep_returns"]
# bsw_input
INPUTS = {"rewards": 0, "x": 0, "values": 1, "next_values": 2, "truncated_values": 3}
INPUTS |= {"bootstrap": 4, "initial": 4, "gamma": 5, "decay": 5, "lam": 6}
