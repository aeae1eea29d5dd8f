"""Arrays on a device without kernels, with a stand-in for that device in each library."""

import contextlib
import functools
import subprocess
import sys
import types
import warnings

import numpy as np
import problems
import pytest
from backends import holds_numbers
from numpy.testing import assert_array_equal

import backsweep
from backsweep import _core
from backsweep._frameworks import host_copies as _host_copies

pytestmark = pytest.mark.filterwarnings("ignore:this backsweep has no kernels")


def results_of(call, args, convert=lambda array: array):
    given = {name: convert(each) if holds_numbers(each) else each for name, each in args.items()}
    results = getattr(backsweep, call)(**given)
    return results if isinstance(results, tuple) else (results,)


@contextlib.contextmanager
def one_warning(device):
    _host_copies.warn_once.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    (message,) = (str(each.message) for each in caught if each.category is RuntimeWarning)
    assert f"no kernels for the device {device}" in message


@functools.cache
def start_lazy_device():
    import torch._lazy.ts_backend

    torch._lazy.ts_backend.init()


@pytest.fixture
def lazy(torch):
    """Makes tensors on PyTorch's lazy device, whose memory backsweep cannot reach."""
    start_lazy_device()
    return functools.partial(torch.tensor, device="lazy")


def test_tensors_come_back_on_their_device(lazy, any_call, rng):
    args = problems.plain(rng, any_call, (5, 7), 1)
    got = results_of(any_call, args, lazy)
    for result, expected in zip(got, results_of(any_call, args), strict=True):
        assert result.device.type == "lazy"
        assert_array_equal(result.cpu().numpy(), expected, strict=True)


def test_tensors_get_their_gradient_and_one_warning(lazy):
    rewards, gamma = lazy([1.0, 2, 4], requires_grad=True), lazy(0.5, requires_grad=True)
    with one_warning("lazy"):
        for _ in range(2):
            backsweep.returns(rewards, gamma=gamma, terminated=[0, 0, 1])[0].backward()
    assert rewards.grad.device == rewards.device
    assert (rewards.grad.tolist(), gamma.grad.item()) == ([2, 1, 0.5], 12)


def test_out_and_episodes_work_on_the_device(lazy):
    out = lazy([0.0, 0])
    assert backsweep.returns(lazy([1.0, 2]), gamma=0.5, out=out) is out
    assert out.tolist() == [2, 2]
    episodes = backsweep.episode_returns(lazy([1.0, 2, 4]), terminated=lazy([0, 1, 0]))
    assert (episodes.returns.device, episodes.returns.tolist()) == (out.device, [3, 4])


def test_tensors_on_two_devices_are_refused(torch, lazy):
    for name, rewards, other in [
        ("mask", lazy([1.0, 2]), torch.ones(2)),
        ("mask", lazy([1.0, 2]), np.ones(2)),
        ("out", lazy([1.0, 2]), torch.ones(2)),
        ("out", torch.ones(2), lazy([1.0, 2])),
    ]:
        with pytest.raises(ValueError, match=f"{name} is on (cpu|lazy)"):
            backsweep.returns(rewards, gamma=0.5, **{name: other})


def test_the_copies_compile_as_one_graph(torch):
    """Dynamo takes no lazy tensors, so the CPU stands in."""
    from backsweep._frameworks.torch import _estimate_on_host

    def returns(rewards):
        return _estimate_on_host("returns", {"rewards": rewards, "gamma": 0.5}, rewards.device)

    torch.compiler.reset()
    with one_warning("cpu"):
        (got,) = torch.compile(returns, fullgraph=True, backend="aot_eager")(torch.ones(2))
    assert got.tolist() == [1.5, 1]


class CuPyArray:
    """Its address is no use, so the numbers can be had only by copying."""

    device = contextlib.nullcontext()
    data = types.SimpleNamespace(ptr=256, device_id=0)

    def __init__(self, array, dtype=None):
        self._array = np.array(array)
        self.dtype, self.shape, self.strides = (
            getattr(self._array, name) for name in ("dtype", "shape", "strides")
        )

    def get(self):
        return self._array.copy()

    def __setitem__(self, key, other):
        self._array[key] = other._array


@pytest.fixture(params=["rocm"] if _core.built_for_cuda() else ["rocm", "cuda"])
def cupy_device(request, monkeypatch):
    cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(is_hip=request.param == "rocm"))
    cupy = types.SimpleNamespace(ndarray=CuPyArray, asarray=CuPyArray, cuda=cuda)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return request.param


def test_cupy_arrays_come_back_as_such(cupy_device, any_call, rng):
    args = problems.plain(rng, any_call, (5, 7), 1)
    with one_warning(cupy_device):
        results_of(any_call, args, CuPyArray)
        got = results_of(any_call, args, CuPyArray)
    for result, expected in zip(got, results_of(any_call, args), strict=True):
        assert_array_equal(result.get(), expected, strict=True)


@pytest.mark.usefixtures("cupy_device")
def test_a_cupy_out_is_filled_and_checked():
    rewards, out = CuPyArray([1.0, 2]), (CuPyArray([9.0, 9]), CuPyArray([9.0, 9]))
    got = backsweep.gae(rewards, [1, 1], gamma=0.5, lam=1, bootstrap=0, out=out)
    assert got == out and [each.get().tolist() for each in out] == [[1, 1], [2, 2]]
    with pytest.raises(ValueError, match="out has shape"):
        backsweep.returns(rewards, gamma=0.5, out=CuPyArray([0.0]))
    with pytest.raises(ValueError, match=r"out is on (cuda|rocm):0"):
        backsweep.returns([1, 2], gamma=0.5, out=out[0])


@pytest.fixture
def jax_without_kernels(jax, monkeypatch):
    """JAX on a CPU that passes for a device without kernels."""
    backsweep._frameworks.jax_adapter.custom_calls()
    monkeypatch.setattr("backsweep._frameworks.jax_call._WITH_KERNELS", ())
    jax.clear_caches()
    yield jax
    jax.clear_caches()


def test_jax_calls_back_to_the_host(jax_without_kernels, any_call, rng):
    jax = jax_without_kernels
    args = problems.plain(rng, any_call, (5, 7), 1)
    arrays = {name: jax.numpy.asarray(each) for name, each in args.items() if holds_numbers(each)}
    traced = jax.jit(lambda arrays: results_of(any_call, args | arrays))
    assert "callback" in traced.lower(arrays).as_text()
    narrowed = args | {name: np.asarray(array) for name, array in arrays.items()}
    for result, expected in zip(traced(arrays), results_of(any_call, narrowed), strict=True):
        assert_array_equal(result, expected.astype(result.dtype))


def test_jax_gets_its_gradient_and_one_warning(jax_without_kernels):
    jax = jax_without_kernels
    gradient = jax.grad(lambda rewards, gamma: backsweep.returns(rewards, gamma=gamma)[0], (0, 1))
    rewards = jax.numpy.array([[1.0, 2, 4], [0, 0, 0]])
    with one_warning(jax.devices()[0].platform.replace("gpu", "cuda")):
        got = jax.block_until_ready(jax.jit(jax.vmap(gradient, (0, None)))(rewards, 0.5))
    assert [each.tolist() for each in got] == [[[1, 0.5, 0.25]] * 2, [6, 0]]


@pytest.mark.usefixtures("jax")
@pytest.mark.parametrize("with_kernels", [(), ("tpu",)], ids=["alone", "beside a custom call"])
def test_jax_copies_each_shard(with_kernels):
    code = f"""
import jax, numpy
from jax.sharding import Mesh, PartitionSpec
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
import backsweep, backsweep._frameworks.jax
backsweep._frameworks.jax_call._WITH_KERNELS = {with_kernels}
rows = PartitionSpec("envs")
returns = lambda rewards: backsweep.returns(rewards, gamma=0.5, axis=1)
returns = jax.shard_map(returns, mesh=Mesh(jax.devices(), "envs"), in_specs=rows, out_specs=rows)
rewards = numpy.array([[1.0, 2], [3, 4]])
assert jax.jit(returns)(rewards).tolist() == [[2, 2], [5, 4]]
assert jax.grad(lambda rewards: returns(rewards).sum())(rewards).tolist() == [[1, 1.5]] * 2
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True)
