"""How a call behaves on a GPU: streams, graphs, unchecked data, and refusals."""

import numpy as np
import problems
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import ESTIMATORS

import backsweep

on_torch = pytest.mark.parametrize("gpu_backend", ["torch_cuda"], indirect=True)
with_and_without_scratch = pytest.mark.parametrize(
    ("shape", "axis"), [((64, 100), 1), ((300_000,), 0), ((40_000, 8), 0)], ids=str
)
pytestmark = pytest.mark.gpu

DELAY_CYCLES = 20_000_000
GUARD = 4096


def solve(call, args, out=None):
    results = getattr(backsweep, call)(**args, out=out[0] if out and len(out) == 1 else out)
    return results if isinstance(results, tuple) else (results,)


def slowly_decaying(rng, call, shape, axis):
    """Stale scratch memory would show, since each block depends on the ones after it."""
    discounts = dict.fromkeys(ESTIMATORS[call].discounts, 0.9999)
    return problems.plain(rng, call, shape, axis) | discounts


def arrays_among(args):
    return [name for name, value in args.items() if isinstance(value, np.ndarray)]


def assert_answers(gpu, call, args, results):
    got = [gpu.to_numpy(result) for result in results]
    assert_allclose(got, solve(call, args), rtol=0, atol=1e-7)


@on_torch
@with_and_without_scratch
def test_a_call_takes_its_turn_on_the_current_stream(gpu_backend, any_call, rng, shape, axis):
    torch, lead = gpu_backend.library, ESTIMATORS[any_call].data[0]
    args = slowly_decaying(rng, any_call, shape, axis)
    given = gpu_backend.convert(args)
    late = given | {lead: torch.zeros_like(given[lead])}
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        solve(any_call, late)  # Loading a kernel or growing a pool would wait for the device.
        torch.cuda._sleep(DELAY_CYCLES)  # On any other stream, the call would now read zeros.
        late[lead].copy_(given[lead])
        results = solve(any_call, late)
    stream.synchronize()
    assert_answers(gpu_backend, any_call, args, results)


@on_torch
@with_and_without_scratch
def test_a_torch_graph_replays_on_new_inputs(gpu_backend, any_call, rng, shape, axis):
    """This also shows that nothing synchronises, which is an error during a capture."""
    torch = gpu_backend.library
    given = gpu_backend.convert(slowly_decaying(rng, any_call, shape, axis))
    solve(any_call, given)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = solve(any_call, given)
    for _ in range(3):
        args = slowly_decaying(rng, any_call, shape, axis)
        for name in arrays_among(args):
            given[name].copy_(torch.from_numpy(args[name]))
        graph.replay()
        assert_answers(gpu_backend, any_call, args, results)


@on_torch
def test_a_graph_replays_on_new_offsets(gpu_backend, call, rng):
    torch = gpu_backend.library

    def offsets():
        return np.r_[0, np.sort(rng.integers(0, 100_000, 30)), 100_000]

    args = slowly_decaying(rng, call, 100_000, 0) | problems.outside(call, rng.normal(size=31))
    given = gpu_backend.convert(args | {"offsets": offsets()})
    solve(call, given)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = solve(call, given)
    for _ in range(3):
        args["offsets"] = offsets()
        given["offsets"].copy_(torch.from_numpy(args["offsets"]))
        graph.replay()
        assert_answers(gpu_backend, call, args, results)


@pytest.mark.parametrize("gpu_backend", ["cupy"], indirect=True)
@with_and_without_scratch
def test_a_cupy_graph_replays_on_new_inputs(gpu_backend, any_call, rng, shape, axis):
    """Only work on CuPy's current stream is captured."""
    with gpu_backend.library.cuda.Stream(non_blocking=True) as stream:
        given = gpu_backend.convert(slowly_decaying(rng, any_call, shape, axis))
        results = solve(any_call, given)
        stream.begin_capture()
        try:
            solve(any_call, given, out=tuple(results))
        finally:
            graph = stream.end_capture()
        for _ in range(3):
            args = slowly_decaying(rng, any_call, shape, axis)
            for name in arrays_among(args):
                given[name].set(args[name])
            graph.launch(stream)
            stream.synchronize()
            assert_answers(gpu_backend, any_call, args, results)


def assert_writes_only_its_outputs(gpu, call, args):
    shape = problems.output_shape(call, args)
    memory = [
        gpu.from_numpy(np.full(GUARD + np.prod(shape) + GUARD, 7, dtype))
        for dtype in problems.output_types(call, np.float64)
    ]
    given = gpu.convert(args)
    solve(call, given, out=tuple(line[GUARD:-GUARD].view(shape) for line in memory))
    for written in map(gpu.to_numpy, memory):
        assert (written[:GUARD] == 7).all() and (written[-GUARD:] == 7).all()
    for name in arrays_among(args):
        assert_array_equal(gpu.to_numpy(given[name]), args[name])


@on_torch
@pytest.mark.parametrize("steps", [6, 100_000])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_bad_offsets_stay_in_bounds(gpu_backend, call, rng, steps, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    args = problems.plain(rng, call, steps)
    for offsets in [
        [1, steps],
        [0, steps // 2],
        [0, steps + 100],
        [-100, steps],
        [steps, 0],
        [0, high, low, steps],
        [low, high],
        [0] * 5000,
        rng.integers(-steps, 2 * steps, 5000),
        rng.integers(low, high, 5000),
    ]:
        args["offsets"] = np.array(offsets, dtype)
        args |= problems.outside(call, rng.normal(size=len(offsets) - 1))
        assert_writes_only_its_outputs(gpu_backend, call, args)


@on_torch
@pytest.mark.parametrize("call", problems.EPISODIC)
@with_and_without_scratch
def test_bad_flags_and_discounts_stay_in_bounds(gpu_backend, call, rng, shape, axis):
    def garbage():
        return rng.choice([np.nan, np.inf, -np.inf, -1, 1e300, 0.5, 0, 0, 1], shape)

    args = problems.plain(rng, call, shape, axis)
    discounts = {name: garbage() for name in ESTIMATORS[call].discounts}
    assert_writes_only_its_outputs(gpu_backend, call, args | discounts)
    flags = {"terminated": rng.integers(0, 256, shape, np.uint8), "truncated": garbage()}
    flags |= {"mask": rng.integers(-2, 3, shape)}
    if call in problems.BOOTSTRAPPED:
        flags["truncated_values"] = 0
    assert_writes_only_its_outputs(gpu_backend, call, args | flags)


@on_torch
def test_bad_indices_stay_in_bounds(gpu_backend, rng):
    at = np.array([-1, 600, 2**31, 2**63 - 1, -(2**63), 3])
    args = problems.full(rng, "nstep_transitions", (100, 6)) | {"at": at, "head": 40}
    assert_writes_only_its_outputs(gpu_backend, "nstep_transitions", args)


@on_torch
@pytest.mark.parametrize("name", ["rewards", "values", "gamma", "terminated", "bootstrap"])
def test_mixed_devices_are_refused(gpu_backend, rng, name):
    args = problems.full(rng, "gae", (6, 3)) | {"bootstrap": np.ones(3)}
    given = gpu_backend.convert(args)
    with pytest.raises((ValueError, TypeError), match=name):
        backsweep.gae(**given | {name: given[name].cpu()})


@on_torch
def test_out_on_another_device_is_refused(gpu_backend):
    ones = gpu_backend.from_numpy(np.ones(3))
    for rewards, out in [(ones, ones.cpu()), (ones.cpu(), ones)]:
        with pytest.raises((ValueError, TypeError), match="out"):
            backsweep.returns(rewards, gamma=0.5, out=out)
        assert out.tolist() == [1, 1, 1]


def test_episode_returns_is_refused(gpu_backend):
    with pytest.raises(ValueError, match="CPU"):
        gpu_backend.run("episode_returns", rewards=np.ones(3))
