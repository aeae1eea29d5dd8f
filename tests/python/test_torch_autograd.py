"""Gradients under PyTorch's autograd and torch.func."""

import numpy as np
import problems
import pytest
from torch_problems import DIFFERENTIABLE, as_tensors, leaves, outputs_of

import backsweep

each_differentiable = pytest.mark.parametrize("name", DIFFERENTIABLE)


@each_differentiable
def test_gradcheck(torch, rng, name):
    for _ in range(12):
        args = as_tensors(torch, problems.random(rng, name))
        inputs = leaves(torch, args)

        def function(*tensors, args=args, inputs=inputs):
            return getattr(backsweep, name)(**args | dict(zip(inputs, tensors, strict=True)))

        assert torch.autograd.gradcheck(function, tuple(inputs.values()), fast_mode=True)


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


def test_a_second_derivative_is_refused(torch):
    rewards = torch.ones(2, requires_grad=True)
    loss = backsweep.returns(rewards, gamma=0.5).square().sum()
    (gradient,) = torch.autograd.grad(loss, rewards, create_graph=True)
    assert gradient.tolist() == [3, 3.5]
    with pytest.raises(RuntimeError, match="no second derivative of returns"):
        gradient.sum().backward()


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
    with pytest.raises(ValueError, match="forward-mode"):
        func.jvp(returns, (ones,), (ones,))
    with pytest.raises(ValueError, match=r"x\.detach"):
        func.grad(lambda x: backsweep.whiten(x).sum())(ones)
    with pytest.raises(ValueError, match="empty batch"):
        func.vmap(returns)(torch.ones(0, 2))
    with pytest.raises(ValueError, match="outside vmap"):
        func.vmap(backsweep.episode_returns)(torch.ones(2, 2))


def test_a_list_of_tensors_is_told_to_stack_not_to_detach(torch):
    with pytest.raises(ValueError, match=r"rewards.*torch\.stack$"):
        backsweep.returns([0, torch.ones((), requires_grad=True)], gamma=1)


def test_a_vectorised_jacobian_names_what_works(torch):
    def returns(rewards):
        return backsweep.returns(rewards, gamma=0.5)

    with pytest.raises(TypeError, match=r"vectorize=True.*jacrev"):
        torch.autograd.functional.jacobian(returns, torch.ones(2), vectorize=True)
    assert torch.func.jacrev(returns)(torch.ones(2)).tolist() == [[1, 0.5], [0, 1]]
