"""What only PyTorch and JAX arrays can be."""

import contextlib
import functools
import subprocess
import sys
import types
import warnings

import numpy as np
import problems
import pytest
from backends import x64

import backsweep

BAD_INPUT = (ValueError, TypeError)


@pytest.fixture
def jax(jax):
    """JAX on the CPU, even on a machine with a GPU."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield jax


def test_an_out_that_requires_grad_is_refused(torch):
    with pytest.raises(BAD_INPUT, match="grad"):
        backsweep.returns(torch.ones(3), gamma=0.5, out=torch.zeros(3, requires_grad=True))


def test_a_list_of_tensors_that_require_grad_is_refused(torch):
    with pytest.raises(BAD_INPUT, match="rewards"):
        backsweep.returns([torch.tensor(1.0, requires_grad=True)] * 2, gamma=0.5)


def test_a_lazy_negation_is_not_dropped(torch):
    rewards = torch.tensor([1j, 2j]).conj().imag
    assert rewards.is_neg()
    assert backsweep.returns(rewards, gamma=0.5).tolist() == [-2, -2]


def test_a_lazily_negated_out_is_refused(torch):
    with pytest.raises(BAD_INPUT, match="out"):
        backsweep.returns(torch.ones(2), gamma=0.5, out=torch.tensor([1j, 2j]).conj().imag)


def test_tensors_without_plain_memory_are_refused(torch):
    for rewards in [torch.ones(3, device="meta"), torch.ones(3).to_sparse()]:
        with pytest.raises(BAD_INPUT, match="rewards"):
            backsweep.returns(rewards, gamma=0.5)


def test_results_ignore_the_default_device_and_type(torch):
    rewards = torch.tensor([1, 2])
    with torch.device("meta"):
        got = backsweep.returns(rewards, gamma=0.5)
    assert (got.device.type, got.dtype, got.tolist()) == ("cpu", torch.float64, [2, 2])


def test_writing_to_out_invalidates_a_graph_that_saved_it(torch):
    weights, out = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (weights * out).sum()
    backsweep.returns(torch.ones(2), gamma=0.5, out=out)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_integers_give_the_default_float_of_jax(jax):
    rewards = jax.numpy.array([1, 2])
    got = backsweep.returns(rewards, gamma=0.5)
    assert isinstance(got, jax.Array)
    assert (got.dtype, got.tolist()) == (np.float32, [2, 2])
    assert backsweep.episode_returns(rewards).returns.tolist() == [3]


def test_a_jax_array_is_never_written_to(jax):
    out = jax.numpy.zeros(2)
    with pytest.raises(BAD_INPUT, match="out"):
        backsweep.returns(jax.numpy.ones(2), gamma=0.5, out=out)
    assert out.tolist() == [0, 0]


def test_a_jax_gradient_is_computed_or_refused(jax):
    ones = jax.numpy.ones(2)
    gradient = jax.grad(lambda rewards: backsweep.returns(rewards, gamma=0.5).sum())(ones)
    assert gradient.tolist() == [1, 1.5]
    with pytest.raises(BAD_INPUT, match="rewards"):
        jax.grad(lambda rewards: backsweep.add_scores(rewards, 1.0).sum())(ones)


def test_the_fast_path_drops_no_tangent(torch):
    ones, forward = torch.ones(2), torch.autograd.forward_ad
    backsweep.returns(ones, gamma=0.5)  # after which tensors take the fast path
    with forward.dual_level():
        assert backsweep.returns(ones, gamma=0.5).tolist() == [1.5, 1]
        dual = forward.make_dual(ones, 2 * ones)
        assert forward.unpack_dual(backsweep.returns(dual, gamma=0.5)).tangent.tolist() == [3, 2]
        with pytest.raises(ValueError, match="gradient"):
            backsweep.whiten(dual)
        for out in (torch.empty(2), np.empty(2, np.float32)):
            with pytest.raises(ValueError, match=r"out is given.*gradient"):
                backsweep.returns(dual, gamma=0.5, out=out)


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("requires_grad", [False, True])
def test_jit_trace_is_refused(torch, requires_grad):
    # Later releases keep the tracer only under a private name.
    trace = getattr(torch.jit, "trace", None) or torch.jit._trace.trace
    rewards = torch.ones(2, requires_grad=requires_grad)
    assert backsweep.returns(rewards, gamma=0.5).tolist() == [1.5, 1]  # opens the quick path
    with pytest.raises(RuntimeError, match=r"torch\.jit\.trace.*torch\.export"):
        trace(lambda rewards: backsweep.returns(rewards, gamma=0.5), rewards)


def test_float8_is_refused_by_name(torch):
    with pytest.raises(TypeError, match=r"rewards is torch\.float8.*expected.*bfloat16"):
        backsweep.returns(torch.ones(2).to(torch.float8_e5m2), gamma=0.5)


def test_results_are_tensors_that_own_their_memory(torch):
    for _ in range(2):  # the first tensor that a process sees takes another path
        rewards = torch.ones(2, 3, dtype=torch.bfloat16).T
        got = backsweep.returns(rewards, gamma=0.5, axis=0)
        assert (got.dtype, got.stride()) == (torch.float32, rewards.stride())
        got.resize_(100)


@pytest.fixture
def on_gpu(monkeypatch):
    """Makes what looks like a CuPy array on a given GPU, for calls that must not read it."""

    class Array:
        def __init__(self, gpu, shape=(2,)):
            self.data = types.SimpleNamespace(ptr=256, device_id=gpu)
            self.dtype, self.shape, self.strides = np.dtype("float32"), shape, (4,) * len(shape)

    cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(is_hip=False))
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=Array, cuda=cuda))
    return Array


def test_mixed_devices_are_refused_with_both_names(on_gpu):
    for message, rewards, others in [
        ("mask is on cuda:1, but rewards is on cuda:0", on_gpu(0), {"mask": on_gpu(1)}),
        ("mask is on cpu, but rewards is on cuda:0", on_gpu(0), {"mask": np.ones(2)}),
        ("out is on cpu, but rewards is on cuda:0", on_gpu(0), {"out": np.ones(2, "float32")}),
        ("out is on cuda:0, but rewards is on cpu", [1, 2], {"out": on_gpu(0)}),
        ("bootstrap is on cuda:0, but rewards is on cpu", np.ones(2), {"bootstrap": on_gpu(0, ())}),
    ]:
        with pytest.raises(ValueError, match=message):
            backsweep.returns(rewards, gamma=np.array(0.5), **others)


def test_a_list_is_copied_to_the_gpu_of_the_arrays(on_gpu):
    copied = []

    def asarray(array, dtype=None):
        copied.append(array.tolist())
        return on_gpu(1, array.shape)

    sys.modules["cupy"].asarray, on_gpu.device = asarray, contextlib.nullcontext()
    # The host's `out` stops the call once it has read its arguments.
    with pytest.raises(ValueError, match="out is on cpu, but mask is on cuda:1"):
        backsweep.group_advantages([1, 2], np.array(["b", "a"]), mask=on_gpu(1), out=np.ones(2))
    assert copied == [[1, 2], [0, 1]]


def test_show_config_agrees_with_what_happens_to_gpu_input(on_gpu, capsys):
    backsweep.show_config()
    built = "CUDA: not built" not in capsys.readouterr().out
    on_gpu.get = lambda _: pytest.fail("it was copied") if built else "copied"
    with warnings.catch_warnings(), pytest.raises(BAD_INPUT, match="CPU" if built else "a str"):
        warnings.simplefilter("ignore")
        backsweep.episode_returns(on_gpu(0))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "int32"])
def test_jit_gives_the_bits_of_a_plain_call(jax, rng, dtype):
    rewards, values = jax.numpy.asarray(rng.integers(-9, 9, (2, 3, 500)), dtype)
    terminated = rng.random((3, 500)) < 0.002

    def advantages(rewards, values):
        # Rounding gamma to float32 would change the result.
        options = {"gamma": 0.999, "lam": np.array(0.9999), "axis": np.int64(1)}
        return backsweep.gae(rewards, values, terminated=terminated, bootstrap=[1, 2, 3], **options)

    got = jax.jit(advantages)(rewards, values)
    assert isinstance(got, backsweep.Advantages)
    for traced, plain in zip(got, advantages(rewards, values), strict=True):
        np.testing.assert_array_equal(traced, plain, strict=True)


@pytest.mark.parametrize("has_x64", [False, True])
def test_every_estimator_runs_under_jit(jax, any_call, rng, has_x64):
    function = getattr(backsweep, any_call)
    for _ in range(4):
        args = problems.random(rng, any_call)
        with x64(jax, has_x64):
            arrays = {name: jax.numpy.asarray(args[name]) for name in args if np.ndim(args[name])}
            call = functools.partial(
                function, **{name: args[name] for name in args if name not in arrays}
            )
            results = jax.jit(call)(**arrays), call(**arrays)
        for traced, plain in zip(*map(jax.tree.leaves, results), strict=True):
            assert (traced.shape, traced.dtype) == (plain.shape, plain.dtype)
            np.testing.assert_allclose(traced, plain, rtol=1e-6, atol=1e-9)


def test_jit_takes_labels_beside_traced_scores(jax):
    advantages = jax.jit(lambda scores: backsweep.group_advantages(scores, labels, scale=None))
    labels = [2**40, "a", 2**40, 0]
    assert advantages(np.array([1.0, 5, 3, 7])).tolist() == [-1, 0, 1, 0]


def test_jit_takes_traced_numbers_offsets_and_nothing(jax):
    @jax.jit
    def traces(x, decay, offsets):
        return backsweep.scan(x, decay, offsets=offsets, reverse=False)

    assert traces(np.ones(3), 0.5, np.array([0, 2, 3])).tolist() == [1, 1.5, 1]
    assert traces(np.ones(0), 0.5, np.array([0])).shape == (0,)


def test_vmap_gives_each_row_its_own_call(jax):
    returns = jax.vmap(lambda rewards, gamma: backsweep.returns(rewards, gamma=gamma))
    assert returns(np.ones((2, 2)), np.array([0.5, 1])).tolist() == [[1.5, 1], [2, 1]]


def test_a_stopped_jax_gradient_passes(jax):
    def loss(x):
        return (x * backsweep.returns(jax.lax.stop_gradient(x), gamma=0.5)).sum()

    assert jax.grad(jax.jit(loss))(np.ones(2)).tolist() == [1.5, 1]


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "gamma is 2", lambda x: backsweep.returns(x, gamma=2)),
        (ValueError, "mask has shape", lambda x: backsweep.returns(x, gamma=1, mask=x[1:])),
        (TypeError, "axis is an array", lambda x: backsweep.returns(x, gamma=1, axis=x[0])),
        (TypeError, "rewards.*complex", lambda x: backsweep.returns(x * 1j, gamma=1)),
        (TypeError, "out", lambda x: backsweep.returns(x, gamma=1, out=np.ones(3))),
        (ValueError, "episode_returns.*outside jit", backsweep.episode_returns),
    ],
)
def test_bad_calls_fail_while_tracing(jax, error, message, call):
    with pytest.raises(error, match=message):
        jax.eval_shape(call, np.ones(3))


def test_bad_data_under_jit_on_the_cpu_is_an_error(jax):
    rewards = np.ones(3)
    returns = jax.jit(lambda rewards, offsets: backsweep.returns(rewards, gamma=1, offsets=offsets))
    with pytest.raises((ValueError, RuntimeError), match=r"offsets\[1\] is 99"):
        returns(rewards, np.array([0, 99, 3])).block_until_ready()


def test_a_changing_gamma_stays_exact_and_stops_compiling(jax, monkeypatch):
    """Takes the way of eager calls on a GPU, with the CPU in its place."""
    from backsweep import _core
    from backsweep._frameworks import jax as _jax

    plan = _core.plan
    monkeypatch.setattr(_jax, "_check_one_gpu", lambda arrays: None)
    monkeypatch.setattr(_core, "plan", lambda name, _, **arguments: plan(name, False, **arguments))
    rewards = jax.numpy.ones(777)
    before = _jax.estimate._cache_size()
    for gamma in np.linspace(0.99, 0.999, 20):
        got = _jax.run("returns", None, {"rewards": rewards, "gamma": gamma, "axis": 0})
        np.testing.assert_allclose(got, backsweep.returns(np.ones(777), gamma=gamma), rtol=2**-23)
    assert _jax.estimate._cache_size() - before == 5
    with pytest.raises(ValueError, match="gamma is 2"):
        _jax.run("returns", None, {"rewards": rewards, "gamma": 2})


def test_eager_calls_on_a_gpu_take_lists_and_changing_options(jax, monkeypatch):
    """With the CPU in the GPU's place, and enough calls to reach the shared program."""
    from backsweep import _core
    from backsweep._frameworks import jax as _jax

    plan, checked = _core.plan, set()
    monkeypatch.setattr(_jax, "_check_one_gpu", checked.update)
    monkeypatch.setattr(_core, "plan", lambda name, _, **arguments: plan(name, False, **arguments))
    ones = jax.numpy.ones(60)
    for size in range(1, 7):
        options = {"gamma": 1, "n": 2**63 - 1, "size": size, "at": [0]}
        assert _jax.run("nstep_transitions", None, {"rewards": ones} | options)[0] == size
        assert not _jax.run("group_advantages", None, {"scores": ones, "groups": size}).any()
        assert _jax.run("add_scores", None, {"rewards": ones, "scores": size})[-1] == 1 + size
    assert checked == {"rewards", "scores"}


def test_results_stay_spread_over_the_devices_of_jax(jax):
    code = """
import jax, numpy, backsweep
from jax.sharding import Mesh, NamedSharding, PartitionSpec
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
mesh, rows = Mesh(jax.devices(), "envs"), PartitionSpec("envs")
rewards = jax.device_put(numpy.array([[1.0, 2], [3, 4]]), NamedSharding(mesh, rows))
def returns(rewards):
    return backsweep.returns(rewards, gamma=0.5, axis=1)
assert returns(rewards).sharding == rewards.sharding
def total(rewards):
    return jax.lax.psum(returns(rewards), "envs")
total = jax.shard_map(total, mesh=mesh, in_specs=rows, out_specs=PartitionSpec())
assert jax.jit(total)(rewards).tolist() == [[7, 6]]
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
