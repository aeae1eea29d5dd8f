"""Calls under torch.compile, and the operator behind them."""

import subprocess
import sys

import numpy as np
import problems
import pytest
from problems import DIFFERENTIABLE
from torch_problems import as_tensors, leaves, outputs_of

import backsweep


@pytest.fixture
def compiled(torch):
    def compile_whole(function, backend="aot_eager", **options):
        torch.compiler.reset()
        return torch.compile(function, fullgraph=True, backend=backend, **options)

    return compile_whole


def assert_same(torch, got, expected):
    assert type(got) is type(expected)
    torch.testing.assert_close(got, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_every_estimator_compiles(torch, compiled, rng, any_call, dynamic):
    function = getattr(backsweep, any_call)
    args = as_tensors(torch, problems.random(rng, any_call))
    assert_same(torch, compiled(function, dynamic=dynamic)(**args), function(**args))


def test_opcheck(torch, rng, any_call, monkeypatch):
    from backsweep._frameworks import torch as _torch
    from backsweep._frameworks import torch_autograd

    calls, operator = [], torch_autograd.operator
    args = as_tensors(torch, problems.random(rng, any_call))
    if any_call in DIFFERENTIABLE:
        args |= leaves(torch, args)
    function = getattr(backsweep, any_call)
    with monkeypatch.context() as patch:
        patch.setitem(function.__globals__, "runner", lambda: _torch.run)
        patch.setattr(torch_autograd, "operator", lambda *a: calls.append(a) or operator(*a))
        function(**args)
    (call,) = calls
    assert set(torch.library.opcheck(operator, call).values()) == {"SUCCESS"}


def test_traced_results_have_the_real_types_and_strides(torch, rng, any_call):
    from torch._subclasses.fake_tensor import FakeTensorMode

    function, mode = getattr(backsweep, any_call), FakeTensorMode(allow_non_fake_inputs=True)
    for _ in range(10):
        args = as_tensors(torch, problems.random(rng, any_call))
        fakes = {name: mode.from_tensor(args[name]) for name in args if torch.is_tensor(args[name])}
        with mode:
            traced = function(**args | fakes)
        for fake, real in zip(outputs_of(traced), outputs_of(function(**args)), strict=True):
            assert (fake.dtype, fake.shape) == (real.dtype, real.shape)
            assert fake.is_contiguous() == real.is_contiguous()


def test_a_gpu_is_traced_like_the_cpu(torch):
    from torch._subclasses.fake_tensor import FakeTensorMode

    with FakeTensorMode():
        rewards = torch.empty(4, 2, dtype=torch.bfloat16, device="cuda")
        got = backsweep.returns(rewards, gamma=torch.tensor(0.5), axis=0)
    assert (got.device, got.dtype) == (rewards.device, torch.float32)


def test_new_sizes_and_discounts_need_no_new_compilation(torch, compiled):
    graphs = []

    def advantages(rewards, gamma, lam):
        return backsweep.gae(rewards, rewards, gamma=gamma, lam=lam, axis=0, bootstrap=1 - gamma)

    def counting(graph, inputs):
        aot_eager = torch._dynamo.lookup_backend("aot_eager")
        result = aot_eager(graph, inputs)
        graphs.append(graph)
        return result

    function = compiled(advantages, counting)
    for size in range(3, 15):
        args = torch.rand(size, 2, dtype=torch.float64), 1 - 0.1 / size, 1 / size
        assert_same(torch, function(*args), advantages(*args))
    assert len(graphs) == 2


def test_lists_labels_numpy_and_single_transitions_compile(torch, compiled):
    def calls(x):
        return (
            backsweep.returns(x, gamma=[0.9, 0.8, 0.7], terminated=(False, True, False)),
            backsweep.scan(x, np.float64(0.3), offsets=range(0, 4, 3), mask=np.array([1, 0, 1])),
            backsweep.group_advantages(x, ["a", "b", "a"], baseline="leave_one_out"),
            backsweep.group_advantages(x, np.array([4, 4, 2])),
            backsweep.nstep_transitions(x, gamma=0.5, n=2, at=[2, 0]),
            backsweep.q_targets(1.0, x, gamma=0.5),
            backsweep.returns([1, 2], gamma=0.5),
            backsweep.episode_returns(x, terminated=x > 1.5),
        )

    x = torch.tensor([1.0, 2, 4])
    for got, expected in zip(compiled(calls)(x), calls(x), strict=True):
        assert_same(torch, got, expected)


def test_out_is_written(torch, compiled):
    def fill(x, out):
        return backsweep.gae(x, x, gamma=0.5, lam=1, bootstrap=0, out=out)

    out = torch.zeros(2), torch.zeros(2)
    assert compiled(fill)(torch.ones(2), out).returns is out[1]
    assert [each.tolist() for each in out] == [[0.5, 0], [1.5, 1]]
    with pytest.raises(RuntimeError, match=r"out is torch\.float32, expected torch\.float64"):
        compiled(fill)(torch.ones(2, dtype=torch.float64), out)


def test_bad_input_gets_the_error_of_a_plain_call(torch, compiled):
    x = torch.ones(3)
    with pytest.raises(ValueError, match="gamma is 2"):
        compiled(backsweep.returns)(x, gamma=2)
    with pytest.raises(ValueError, match="mask has shape"):
        compiled(backsweep.returns)(x, gamma=1, mask=x[1:])
    with pytest.raises(RuntimeError, match=r"x\.detach"):
        compiled(backsweep.whiten)(x.requires_grad_())


def test_torch_func_compiles(torch, compiled):
    gradients = torch.vmap(torch.func.grad(lambda x: backsweep.returns(x, gamma=0.5).sum()))
    assert compiled(gradients)(torch.ones(2, 2)).tolist() == [[1, 1.5]] * 2


def test_inductor_gives_the_gradients_of_a_plain_call(torch, compiled):
    def targets(rewards, values, gamma, bootstrap):
        options = {"lam": 0.95, "axis": 0, "bootstrap": bootstrap}
        return backsweep.lambda_returns(rewards.T, values, gamma=gamma, **options)

    inputs = [torch.rand(shape, requires_grad=True) for shape in [(3, 5), (5, 3), (5, 3), (3,)]]
    upstream = torch.rand(5, 3)
    got, expected = (
        torch.autograd.grad(function(*inputs), inputs, upstream)
        for function in (compiled(targets, "inductor"), targets)
    )
    assert_same(torch, got, expected)


@pytest.mark.usefixtures("torch")
def test_the_first_call_of_a_process_may_be_compiled():
    code = """
import sys, backsweep
assert "torch" not in sys.modules
import torch
returns = torch.compile(lambda x: backsweep.returns(x, gamma=0.5), fullgraph=True, backend="eager")
assert returns(torch.ones(2)).tolist() == returns(torch.ones(2)).tolist() == [1.5, 1]
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_a_call_that_warns_still_compiles(torch):
    def misread(x):
        sums = backsweep.nstep_transitions(x, gamma=0.5, n=2, axis=0, at=([5, 7], [0, 2])).rewards
        return backsweep.group_advantages(x, 4).sum(0)[:2] + sums

    x = torch.arange(24.0).reshape(8, 3)
    torch.compiler.reset()
    compiled = torch.compile(misread, fullgraph=True, backend="eager", dynamic=True)
    with pytest.warns(UserWarning, match="axis="), pytest.warns(UserWarning, match="index="):
        found = compiled(x)
    with pytest.warns(UserWarning, match="axis=|index="):
        assert torch.equal(found, misread(x))
