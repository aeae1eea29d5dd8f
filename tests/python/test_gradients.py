"""The backward sweep in C, against differences of the reference."""

import numpy as np
import problems
import pytest
from backends import NumPy
from problems import INPUTS, SWEPT_GRADIENTS

import backsweep
from backsweep import _core

THREADS = backsweep.get_num_threads()


@pytest.fixture(params=SWEPT_GRADIENTS)
def call(request):
    return request.param


def gradient(backend, call, name, args, upstreams):
    """Summed over the axes along which the input was broadcast."""
    shape = np.shape(args[name])
    args = backend.convert(args)
    results = getattr(backsweep, call)(**args)
    keywords = {key: value for key, value in args.items() if key not in ("rewards", "x")}
    keywords["result"] = results[0] if isinstance(results, tuple) else results
    for key, upstream in zip(("upstream", "upstream_returns"), upstreams, strict=False):
        keywords[key] = backend.from_numpy(upstream)
    found = backend.to_numpy(_core.run(f"{call}_gradient", None, **keywords, wrt=INPUTS[name]))
    if name not in ("bootstrap", "initial"):
        sizes = np.array(shape or (1,) * found.ndim)
        found = found.sum(tuple(np.flatnonzero(sizes != found.shape)))
    return found.reshape(shape)


def slope(call, args, name, index, upstreams):
    """Exact, since the results are affine in any one element of an input."""
    losses = []
    for number in (0, 1):
        changed = np.array(args[name], np.float64)
        changed[index] = number
        results, _ = problems.expected(call, args | {name: changed})
        losses.append(np.vdot(results, upstreams))
    return losses[1] - losses[0]


def whole(call, args, name):
    """The same arguments, with an entry of `name` for each step."""
    shape = problems.output_shape(call, args)
    return args | {name: np.broadcast_to(args[name], shape)}


def test_gradients_are_the_slopes_of_the_reference(backend, call, rng):
    for _ in range(25):
        args = problems.random(rng, call)
        shape = problems.output_shape(call, args)
        upstreams = rng.normal(size=(problems.ESTIMATORS[call].outputs, *shape))
        for name in [name for name in INPUTS if np.ndim(args.get(name))]:
            # A discount shared by several steps enters as a power, so each gets its own.
            own = whole(call, args, name) if name in ("gamma", "decay", "lam") else args
            got = gradient(backend, call, name, own, upstreams)
            assert got.shape == own[name].shape
            for _ in range(2):
                index = tuple(rng.integers(size) for size in got.shape)
                expected = slope(call, own, name, index, upstreams)
                assert got[index] == pytest.approx(expected, rel=1e-4, abs=1e-3), (name, index)


def test_a_shared_input_gets_the_sum_over_its_uses(backend):
    args = {"rewards": np.array([[1.0, 2, 4], [0, 0, 8]]), "axis": 1}
    args |= {"gamma": np.array([[0.5], [0.25]]), "bootstrap": np.array(16.0)}
    first_steps = [np.array([[1.0, 0, 0], [1, 0, 0]])]
    # G[0] = r0 + g r1 + g^2 r2 + g^3 b
    assert gradient(backend, "returns", "gamma", args, first_steps).tolist() == [[18], [7]]
    args["bootstrap"] = np.full(2, 16.0)
    assert gradient(backend, "returns", "bootstrap", args, first_steps).tolist() == [1 / 8, 1 / 64]


@pytest.mark.parametrize("axis", [0, 1])
def test_float32_and_threads_change_only_the_rounding(call, rng, axis):
    shape = (600, 530)
    args = problems.full(rng, call, shape, axis, np.float32)
    args = problems.map_arrays(lambda x: x if x.dtype == bool else x.astype(np.float32), args)
    args |= {"mask": rng.random(shape) < 0.9}
    args |= problems.outside(call, rng.normal(size=shape[1 - axis]).astype(np.float32))
    upstreams = rng.normal(size=(problems.ESTIMATORS[call].outputs, *shape)).astype(np.float32)
    for name in [name for name in INPUTS if name in args]:
        narrow = gradient(NumPy(np), call, name, args, upstreams)
        backsweep.set_num_threads(1)
        wide = gradient(NumPy(np), call, name, args, upstreams.astype(float))
        backsweep.set_num_threads(THREADS)
        assert narrow.dtype == np.float32
        np.testing.assert_array_equal(narrow, wide.astype(np.float32))


def test_a_nan_on_a_masked_step_reaches_no_gradient(backend, call, rng):
    shape = (12, 5)
    mask = rng.random(shape) < 0.6
    args = problems.full(rng, call, shape) | problems.outside(call, rng.normal(size=5))
    upstreams = rng.normal(size=(problems.ESTIMATORS[call].outputs, *shape))
    per_step = [name for name in INPUTS if np.shape(args.get(name)) == shape]
    spoilt = args | {name: np.where(mask, args[name], np.nan) for name in per_step}
    for name in [name for name in INPUTS if name in args]:
        clean = gradient(backend, call, name, args | {"mask": mask}, upstreams)
        got = gradient(
            backend, call, name, spoilt | {"mask": mask}, np.where(mask, upstreams, np.nan)
        )
        assert np.isfinite(got).all() and (got == clean).all()
        assert name not in per_step or not got[~mask].any()


def test_a_nan_reaches_no_gradient_in_another_episode(backend):
    args = {"rewards": np.array([1, 2, np.nan, 4, 5]), "gamma": np.full(5, 0.5)}
    args["terminated"] = np.array([0, 1, 1, 0, 1], bool)
    upstream = np.array([1, 1, np.nan, 1, 1])
    for name, expected in [("rewards", [1, 1.5, 1, 1.5]), ("gamma", [2, 0, 5, 0])]:
        assert (
            np.delete(gradient(backend, "returns", name, args, [upstream]), 2).tolist() == expected
        )


def test_the_bootstrap_of_an_empty_sequence_has_no_gradient(backend):
    args = {"rewards": np.ones((0, 3)), "gamma": 0.5, "axis": 0, "bootstrap": np.ones(3)}
    assert gradient(backend, "returns", "bootstrap", args, [np.ones((0, 3))]).tolist() == [0] * 3
    args = {"x": np.ones(2), "decay": 0.5, "offsets": np.array([0, 0, 2]), "reverse": False}
    args["initial"] = np.ones(2)
    assert gradient(backend, "scan", "initial", args, [np.ones(2)]).tolist() == [0, 0.75]


@pytest.mark.parametrize(
    ("message", "change"),
    [
        ("wrt is 6, expected the bsw_input of an argument", {"wrt": INPUTS["lam"]}),
        ("wrt is 7", {"wrt": 7}),
        ("the gradient of returns in gamma needs result", {"wrt": INPUTS["gamma"]}),
        ("bootstrap is a number", {"wrt": INPUTS["bootstrap"], "bootstrap": 1}),
        ("takes no upstream_returns", {"upstream_returns": np.ones(2)}),
    ],
)
def test_a_gradient_that_cannot_be_found_is_refused(message, change):
    args = {"upstream": np.ones(2), "gamma": 0.5, "wrt": INPUTS["rewards"]} | change
    with pytest.raises(ValueError, match=message):
        _core.run("returns_gradient", None, **args)
