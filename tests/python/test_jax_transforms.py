"""Gradients and batches in JAX."""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np
import problems
import pytest
from backends import import_framework, x64
from problems import DIFFERENTIABLE, INPUTS

import backsweep


@pytest.fixture
def jax(jax):
    with x64(jax, True):
        yield jax


@pytest.fixture
def rlax(jax):
    return import_framework("rlax")


def assert_same_trees(jax, got, expected, tolerance=1e-11):
    for mine, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=tolerance, atol=tolerance)


def with_rlax(jax, rlax, call, terminated, rewards, values, bootstrap, gamma, lam):
    discounts, values = gamma * ~terminated, jax.numpy.append(values, bootstrap)
    if call == "gae":
        advantages = rlax.truncated_generalized_advantage_estimation(
            rewards, discounts, lam, values
        )
        return advantages * (advantages + values[:-1])
    if call == "lambda_returns":
        return rlax.lambda_returns(rewards, discounts, values[1:], lam)
    if call == "nstep_returns":
        return rlax.n_step_bootstrapped_returns(rewards, discounts, values[1:], 6)
    if call == "td_targets":
        return rlax.lambda_returns(rewards, discounts, values[1:], 0.0)
    return rlax.discounted_returns(rewards, gamma if call == "scan" else discounts, bootstrap)


def with_backsweep(call, terminated, rewards, values, bootstrap, gamma, lam):
    if call == "scan":
        return backsweep.scan(rewards, gamma, initial=bootstrap)
    args = {"terminated": terminated, "bootstrap": bootstrap, "gamma": gamma}
    args |= {"values": values} if call != "returns" else {}
    args |= {"lam": lam} if call in ("gae", "lambda_returns") else {}
    args |= {"n": 6} if call == "nstep_returns" else {}
    result = getattr(backsweep, call)(rewards, **args)
    return result.advantages * result.returns if call == "gae" else result


@pytest.mark.parametrize("call", sorted(DIFFERENTIABLE))
def test_first_and_second_derivatives_match_those_of_rlax(jax, rlax, call, rng):
    shape = (4, 23)
    terminated, weights = rng.random(shape) < 0.15, rng.normal(size=shape)
    inputs = (*rng.normal(size=(2, *shape)), rng.normal(size=4), *rng.uniform(0.5, 1, (2, *shape)))

    def gradients(function):
        def loss(inputs):
            return (weights * jax.vmap(function)(terminated, *inputs)).sum()

        return jax.jit(lambda inputs: jax.jvp(jax.value_and_grad(loss), (inputs,), (inputs,)))(
            inputs
        )

    assert_same_trees(
        jax,
        gradients(functools.partial(with_backsweep, call)),
        gradients(functools.partial(with_rlax, jax, rlax, call)),
    )


@pytest.mark.parametrize("call", sorted(DIFFERENTIABLE))
def test_gradients_match_differences_for_any_arguments(jax, call, rng):
    from jax.test_util import check_grads

    for order, modes in [(1, ["fwd", "rev"]), (2, ["rev"])]:
        args = problems.random(rng, call)
        inputs = {
            name: np.asarray(args.pop(name), float) for name in INPUTS if args.get(name) is not None
        }
        inputs |= {name: 0.1 + 0.8 * inputs[name] for name in ("gamma", "lam") if name in inputs}
        function = functools.partial(getattr(backsweep, call), **args)
        traced = jax.jit(lambda inputs, function=function: function(**inputs))
        check_grads(traced, (inputs,), order, modes, eps=1e-6, atol=1e-4, rtol=1e-4)


def test_a_gradient_has_the_type_of_its_input_and_no_nan_from_a_masked_step(jax):
    def loss(values, gamma):
        mask, rewards = [1, 0, 1], jax.numpy.array([1, np.nan, 2])
        return backsweep.td_targets(rewards, values, gamma=gamma, bootstrap=3, mask=mask).sum()

    values = jax.numpy.array([1, np.nan, 4], jax.numpy.bfloat16)
    in_values, in_gamma = jax.grad(loss, (0, 1))(values, 0.5)
    assert in_values.dtype == values.dtype
    assert (in_values.tolist(), in_gamma) == ([0, 0, 0.5], 7)


def test_each_row_may_have_its_own_gradient(jax):
    def first_return(gamma, bootstrap):
        return backsweep.returns(np.array([1.0, 2]), gamma=gamma, bootstrap=bootstrap)[0]

    of_rows = jax.vmap(jax.grad(first_return, (0, 1)), in_axes=(0, None))
    in_gamma, in_bootstrap = of_rows(np.array([0.5, 1]), 4.0)
    assert (in_gamma.tolist(), in_bootstrap.tolist()) == ([6, 10], [0.25, 1])


def test_gradients_that_backsweep_lacks_are_refused(jax):
    with pytest.raises(ValueError, match=r"in x, but whiten has none.*stop_gradient"):
        jax.grad(lambda x: backsweep.whiten(x)[0])(np.ones(2))
    with pytest.raises(ValueError, match="whiten has none"):
        jax.jacfwd(backsweep.whiten)(np.ones(2))


def test_derivatives_of_any_order(jax):
    def first(gamma):
        return backsweep.returns(np.ones(4), gamma=gamma)[0]  # 1 + g + g**2 + g**3

    assert jax.jit(jax.jacfwd(jax.jacfwd(first)))(0.5) == 2 + 3
    assert jax.jit(jax.grad(jax.jacfwd(jax.grad(first))))(0.5) == 6


def test_a_gradient_may_be_stopped_at_the_results(jax):
    def loss(values):
        targets = backsweep.vtrace(np.ones(2), values, 0 * values, gamma=0.5, bootstrap=4).returns
        return ((jax.lax.stop_gradient(targets) - values) ** 2).sum(), backsweep.whiten(values)

    gradient = jax.grad(loss, has_aux=True)
    assert gradient(np.ones(2))[0].tolist() == [-3, -4]
    assert jax.jit(jax.vmap(gradient))(np.ones((1, 2)))[0].tolist() == [[-3, -4]]
    hessian = jax.jit(jax.hessian(lambda values: loss(values)[0]))
    assert hessian(np.ones(2)).tolist() == [[2, 0], [0, 2]]


def test_wide_ids_stay_apart_without_x64(jax):
    ids = np.array([1, 2**32 + 1, 1])
    with x64(jax, False):
        centred = jax.jit(lambda scores: backsweep.group_advantages(scores, ids, scale=None))
        assert centred(np.array([1.0, 9, 3])).tolist() == [-1, 0, 1]


def test_a_list_of_tracers_is_told_to_stack(jax):
    with pytest.raises(ValueError, match=r"rewards.*jax\.numpy\.stack"):
        jax.jit(lambda reward: backsweep.returns([0, reward], gamma=1))(1.0)


def test_vmap_gives_what_a_call_for_each_row_gives(jax, any_call, rng):
    for _ in range(4):
        args = problems.random(rng, any_call)
        names = [name for name in args if isinstance(args[name], np.ndarray) or name in INPUTS]
        chosen = [name for name in names if args[name] is not None and rng.random() < 0.6]
        rows = {name: [args[name], np.flip(args[name])] for name in chosen if name != "offsets"}
        if not rows:
            continue
        fixed = {name: args[name] for name in args if name not in rows}
        function = functools.partial(getattr(backsweep, any_call), **fixed)
        stacked = {name: np.stack(pair, axis=-1) for name, pair in rows.items()}
        got = jax.vmap(lambda row, function=function: function(**row), in_axes=-1)(stacked)
        for index in range(2):
            expected = function(**{name: array[..., index] for name, array in stacked.items()})
            row = jax.tree.map(lambda result, index=index: result[index], got)
            assert_same_trees(jax, row, expected, 1e-5)


def test_nested_vmaps_make_one_call(jax):
    returns = jax.vmap(jax.vmap(lambda row: backsweep.returns(row, gamma=0.5)))
    program = jax.jit(returns).lower(np.ones((3, 4, 2))).as_text()
    assert program.count("custom_call @backsweep") == 1 and "while" not in program
    assert returns(np.ones((3, 4, 2)))[2, 3].tolist() == [1.5, 1]


def test_sharded_batches(jax):
    """In a process of its own, as JAX fixes its number of devices when it starts."""
    subprocess.run([sys.executable, Path(__file__).with_name("sharded_cases.py")], check=True)
