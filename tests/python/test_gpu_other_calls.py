"""The calls and arguments that `problems.ESTIMATORS` lacks, on a GPU: large, and in a graph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import backsweep

pytestmark = pytest.mark.gpu

SUPPORT = np.linspace(-3, 3, 51)


def ring(rng, x, mask):
    steps, envs = x.shape
    index = rng.integers(steps, size=5000), rng.integers(envs, size=5000)
    head, size = np.array(rng.integers(steps)), np.array(steps)
    return {"x": x, "mask": mask, "steps": index[0], "envs": index[1], "head": head, "size": size}


def sample_ring(x, mask, steps, envs, head, size):
    return backsweep.nstep_transitions(
        x, gamma=0.9, n=5, axis=0, terminated=mask, index=(steps, envs), head=head, size=size
    )


def whiten_by_halves(x, mask):
    halves = (backsweep.moments(x[first::2], mask=mask[first::2]) for first in (0, 1))
    return backsweep.whiten(x, moments=backsweep.merge_moments(*halves))


def total_turns(x, mask):
    return backsweep.totals(x, per="turn", mask=mask, turns=len(x) // 2, axis=0)


def as_they_are(rng, x, mask):
    return {"x": x, "mask": mask}


def with_groups(rng, x, mask):
    groups = rng.integers(len(x) // 4, size=len(x))
    return {"scores": x, "mask": mask, "groups": groups, "weights": rng.random(x.shape)}


def with_support(rng, x, mask):
    probs = rng.random((len(x), len(SUPPORT)))
    return {"rewards": x[:, 0], "next_probs": probs, "terminated": mask[:, 0], "support": SUPPORT}


# How to make the arrays from random data and a mask, the function, and its other arguments.
CALLS = {
    "turn_ends": (lambda rng, x, mask: {"mask": mask}, backsweep.turn_ends, {"axis": 1}),
    "totals": (as_they_are, total_turns, {}),
    "spread": (
        lambda rng, x, mask: {"values": x, "mask": mask},
        backsweep.spread,
        {"per": "turn", "axis": 1},
    ),
    "two_hot": (lambda rng, x, mask: {"x": x[:, 0], "support": SUPPORT}, backsweep.two_hot, {}),
    "categorical_targets": (with_support, backsweep.categorical_targets, {"gamma": 0.9}),
    "moments": (as_they_are, backsweep.moments, {}),
    "merge_moments": (as_they_are, whiten_by_halves, {}),
    "weights": (with_groups, backsweep.group_advantages, {"axis": 0, "scale": "batch"}),
    "index": (ring, sample_ring, {}),
}
each_call = pytest.mark.parametrize("name", CALLS)
each_shape = pytest.mark.parametrize("shape", [(20_000, 12), (12, 20_000)], ids=str)


def draw(rng, name, shape):
    return CALLS[name][0](rng, rng.normal(size=shape), rng.random(shape) < 0.7)


def solve(name, arrays):
    _, function, options = CALLS[name]
    results = function(**arrays, **options)
    return results if isinstance(results, tuple) else (results,)


def assert_answers(gpu, name, arrays, results):
    for got, expected in zip(results, solve(name, arrays), strict=True):
        assert_allclose(gpu.to_numpy(got), expected, rtol=1e-9, atol=1e-9, strict=True)


@each_call
@each_shape
def test_it_agrees_with_the_cpu(gpu_backend, name, rng, shape):
    arrays = draw(rng, name, shape)
    assert_answers(gpu_backend, name, arrays, solve(name, gpu_backend.convert(arrays)))


@pytest.mark.parametrize("gpu_backend", ["torch_cuda"], indirect=True)
@each_call
@each_shape
def test_a_graph_replays_it_on_new_inputs(gpu_backend, name, rng, shape):
    """A capture also fails on work for another stream, and on any wait for the device."""
    torch = gpu_backend.library
    given = gpu_backend.convert(draw(rng, name, shape))
    solve(name, given)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = solve(name, given)
    for _ in range(2):
        arrays = draw(rng, name, shape)
        for key, array in arrays.items():
            given[key].copy_(torch.from_numpy(array))
        graph.replay()
        assert_answers(gpu_backend, name, arrays, results)


@each_shape
def test_a_scaler_agrees_with_the_cpu(gpu_backend, rng, shape):
    on_gpu, on_cpu = backsweep.RewardScaler(0.99), backsweep.RewardScaler(0.99)
    for _ in range(2):
        arrays = {"rewards": rng.normal(size=shape), "terminated": rng.random(shape) < 0.01}
        got = gpu_backend.to_numpy(on_gpu(**gpu_backend.convert(arrays)))
        assert_allclose(got, on_cpu(**arrays), rtol=1e-9)


@pytest.mark.parametrize("gpu_backend", ["torch_cuda", "cupy"], indirect=True)
@pytest.mark.parametrize("update", [True, False])
def test_a_scaler_refuses_a_graph(gpu_backend, update):
    scaler, rewards = backsweep.RewardScaler(0.99), gpu_backend.from_numpy(np.ones(3))
    scaler(rewards)
    cuda = gpu_backend.library.cuda
    refusal = pytest.raises(TypeError, match="graph")
    if gpu_backend.module == "torch":
        with cuda.graph(cuda.CUDAGraph()), refusal:
            scaler(rewards + 1, update=update)  # An empty graph would draw a warning.
        return
    with cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with refusal:
            scaler(rewards, update=update)
        stream.end_capture()
