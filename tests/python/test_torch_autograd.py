"""Gradients under PyTorch's autograd and torch.func."""

import itertools

import numpy as np
import problems
import pytest
from problems import DIFFERENTIABLE
from torch_problems import as_tensors, leaves, outputs_of

import backsweep

each_differentiable = pytest.mark.parametrize("name", DIFFERENTIABLE)


def of_leaves(torch, rng, name):
    args = as_tensors(torch, problems.random(rng, name))
    inputs = leaves(torch, args)

    def function(*tensors):
        return outputs_of(
            getattr(backsweep, name)(**args | dict(zip(inputs, tensors, strict=True)))
        )

    return function, tuple(inputs.values())


@each_differentiable
def test_first_derivatives_in_both_modes(torch, rng, name):
    for _ in range(12):
        function, inputs = of_leaves(torch, rng, name)
        assert torch.autograd.gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)


@each_differentiable
def test_second_derivatives(torch, rng, name):
    for _ in range(2):
        function, inputs = of_leaves(torch, rng, name)
        assert torch.autograd.gradgradcheck(
            function, inputs, fast_mode=True, check_fwd_over_rev=True, check_undefined_grad=False
        )


@each_differentiable
def test_every_order_of_the_modes_gives_one_second_derivative(torch, rng, name):
    function, inputs = of_leaves(torch, rng, name)
    origin = [each.detach() for each in inputs]
    direction = [torch.from_numpy(rng.normal(size=each.shape)) for each in inputs]

    def loss(step):
        moved = [each + step * towards for each, towards in zip(origin, direction, strict=True)]
        return sum(output.sin().sum() for output in function(*moved))

    zero, modes = torch.zeros((), dtype=torch.float64), (torch.func.jacfwd, torch.func.jacrev)
    slope = torch.func.grad(loss)
    expected = (slope(zero + 1e-6) - slope(zero - 1e-6)) / 2e-6
    for outer, inner in itertools.product(modes, modes):
        torch.testing.assert_close(outer(inner(loss))(zero), expected, rtol=1e-4, atol=1e-4)


@each_differentiable
def test_a_nan_on_a_masked_step_reaches_no_gradient(torch, rng, name):
    args = as_tensors(torch, problems.full(rng, name, (30, 4)))
    mask = torch.from_numpy(rng.random((30, 4)) < 0.6)

    def gradients(filler):
        inputs = {
            key: (leaf.where(mask, filler) if leaf.ndim else leaf).detach().requires_grad_()
            for key, leaf in leaves(torch, args).items()
        }
        outputs = outputs_of(getattr(backsweep, name)(**args | inputs, mask=mask))
        upstream = torch.ones_like(outputs[0]).where(mask, filler)
        return torch.autograd.grad(outputs, list(inputs.values()), [upstream] * len(outputs))

    for got, clean in zip(gradients(np.nan), gradients(0.5), strict=True):
        assert torch.equal(got, clean)
        assert not got.ndim or not got[~mask].any()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_gradient_has_the_type_of_its_input(torch, dtype):
    rewards = torch.nn.Parameter(torch.ones(3, dtype=getattr(torch, dtype)))
    gamma = torch.tensor(0.5, dtype=rewards.dtype, requires_grad=True)
    backsweep.returns(rewards, gamma=gamma).sum().backward()
    assert (rewards.grad.dtype, rewards.grad.tolist()) == (rewards.dtype, [1, 1.5, 1.75])
    assert (gamma.grad.dtype, gamma.grad.item()) == (rewards.dtype, 3)


def test_lists_and_numpy_may_stand_beside_a_tensor_that_needs_a_gradient(torch):
    values = torch.zeros(3, requires_grad=True)
    ends = np.array([0, 1, 0])[::-1]
    got = backsweep.gae(
        [0.1, 0, 0], values, gamma=np.float32(1), lam=1, terminated=ends, bootstrap=0
    )
    assert got.returns.tolist() == [0.1, 0, 0]
    got.advantages.sum().backward()
    assert values.grad.tolist() == [-1, -1, -1]


def test_rewards_and_results_may_change_in_place_before_the_backward_pass(torch):
    leaf = torch.ones(2, requires_grad=True)
    rewards = leaf * 1
    returns = backsweep.returns(rewards, gamma=0.5)
    rewards.zero_()
    returns.mul_(2).sum().backward()
    assert leaf.grad.tolist() == [2, 3]


def test_the_others_say_to_detach(torch, rng, any_call):
    args = as_tensors(torch, problems.plain(rng, any_call, (4,)))
    name = "mask" if any_call in DIFFERENTIABLE else problems.ESTIMATORS[any_call].data[0]
    args[name] = torch.ones(4, requires_grad=True)
    with pytest.raises(ValueError, match=rf"{name} requires a gradient.*{name}\.detach\(\)"):
        getattr(backsweep, any_call)(**args)


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_without_autograd_any_tensor_is_ordinary_input(torch, rng, any_call, mode):
    args = as_tensors(torch, problems.plain(rng, any_call, (4,)))
    function, name = getattr(backsweep, any_call), problems.ESTIMATORS[any_call].data[0]
    for tensor in [args[name].clone().requires_grad_(), torch.nn.Parameter(args[name])]:
        with getattr(torch, mode)():
            got = function(**args | {name: tensor})
        torch.testing.assert_close(got, function(**args), rtol=0, atol=0)


def test_out_is_refused_when_a_gradient_would_be_lost(torch):
    out = torch.zeros(2)
    with pytest.raises(ValueError, match=r"out.*gradient"):
        backsweep.returns(torch.ones(2, requires_grad=True), gamma=0.5, out=out)
    assert not out.any()


def test_derivatives_of_any_order(torch):
    gamma = torch.tensor(0.5, requires_grad=True)
    derivative = backsweep.nstep_returns(
        torch.ones(9), torch.zeros(9), gamma=gamma, n=4, bootstrap=0
    )[0]
    for expected in [1 + 1 + 0.75, 2 + 3, 6]:  # of 1 + g + g**2 + g**3
        (derivative,) = torch.autograd.grad(derivative, gamma, create_graph=True)
        assert derivative == expected


def test_the_transforms_of_torch_func(torch):
    def returns(rewards, gamma=0.5):
        return backsweep.returns(rewards, gamma=gamma)

    def total(rewards, gamma):
        return returns(rewards, gamma).sum()

    ones, gammas, func = torch.ones(2), torch.tensor([0.5, 1]), torch.func
    assert func.vmap(returns, (1, 0))(torch.ones(2, 2), gammas).tolist() == [[1.5, 1], [2, 1]]
    assert func.vmap(func.grad(total), (None, 0))(ones, gammas).tolist() == [[1, 1.5], [1, 2]]
    assert func.jacrev(returns)(ones).tolist() == [[1, 0.5], [0, 1]]
    assert func.grad(lambda x: (x * returns(ones)).sum())(ones).tolist() == [1.5, 1]
    assert func.grad(lambda x: (x * backsweep.whiten(x.detach())).sum())(ones).tolist() == [0, 0]
    frozen = torch.no_grad()(backsweep.whiten)
    assert func.grad(lambda x: (x + frozen(x)).sum())(ones).tolist() == [1, 1]
    rewards = torch.ones(2, 2, requires_grad=True)
    func.vmap(returns)(rewards, gammas).sum().backward()
    assert rewards.grad.tolist() == [[1, 1.5], [1, 2]]
    assert func.jvp(torch.no_grad()(returns), (ones,), (ones,))[1].tolist() == [1.5, 1]
    assert func.hessian(lambda x: returns(x).square().sum())(ones).tolist() == [[2, 1], [1, 2.5]]
    with pytest.raises(ValueError, match=r"forward-mode.*x\.detach"):
        func.jvp(backsweep.whiten, (ones,), (ones,))
    with pytest.raises(ValueError, match=r"x\.detach"):
        func.grad(lambda x: backsweep.whiten(x).sum())(ones)
    with pytest.raises(ValueError, match="empty batch"):
        func.vmap(backsweep.whiten)(torch.ones(0, 2))
    with pytest.raises(ValueError, match="outside vmap"):
        func.vmap(backsweep.episode_returns)(torch.ones(2, 2))


def test_vmap_gives_what_a_call_for_each_row_gives(torch, any_call, rng):
    for _ in range(4):
        args = as_tensors(torch, problems.random(rng, any_call))
        chosen = [name for name in args if torch.is_tensor(args[name]) and name != "offsets"]
        rows = {
            name: torch.stack([args[name], args[name].flip(tuple(range(args[name].ndim)))], -1)
            for name in chosen
            if name == chosen[0] or rng.random() < 0.5
        }

        def function(row, args=args):
            return outputs_of(getattr(backsweep, any_call)(**args | row))

        each = [function({name: rows[name][..., index] for name in rows}) for index in range(2)]
        expected = tuple(map(torch.stack, zip(*each, strict=True)))
        torch.testing.assert_close(torch.vmap(function, -1)(rows), expected, equal_nan=True)


def test_a_list_of_tensors_is_told_to_stack_not_to_detach(torch):
    with pytest.raises(ValueError, match=r"rewards.*torch\.stack$"):
        backsweep.returns([0, torch.ones((), requires_grad=True)], gamma=1)


def test_a_vectorised_jacobian_names_what_works(torch):
    def returns(rewards):
        return backsweep.returns(rewards, gamma=0.5)

    with pytest.raises(TypeError, match=r"vectorize=True.*jacrev"):
        torch.autograd.functional.jacobian(returns, torch.ones(2), vectorize=True)
    assert torch.func.jacrev(returns)(torch.ones(2)).tolist() == [[1, 0.5], [0, 1]]
