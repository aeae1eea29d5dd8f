"""Numbers and distributions of returns, projected onto a support."""

import numpy as np
import problems
import pytest
from backends import import_framework, x64
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_accurate

import backsweep


def tents(x, support):
    """Each atom's share of x, and the S of its two terms."""
    x, support = np.asarray(x, np.float64), np.asarray(support, np.float64)
    shares = np.stack([np.interp(x, support, one) for one in np.eye(len(support))], -1)
    return shares, shares + 1e-4


def projected(rewards, next_probs, support, gamma, terminated=False):
    rewards, probs, gamma = (np.asarray(each, np.float64) for each in (rewards, next_probs, gamma))
    moved = tents(rewards[..., None] + gamma[..., None] * support.astype(np.float64), support)
    ended = np.asarray(terminated, bool)[..., None]
    return [
        np.where(ended, own, (weights[..., None] * each).sum(-2))
        for own, weights, each in zip(
            tents(rewards, support), (probs, abs(probs)), moved, strict=True
        )
    ]


def random_problems(rng):
    for _ in range(25):
        draw = problems.Draw(rng)
        shape = problems.pick(rng, [(1,), (9,), (3, 4), (2, 1, 3), (0, 2)])
        atoms = problems.pick(rng, [1, 2, 5, 51])
        gaps = rng.uniform(0.2, 1, atoms) if draw.chance(0.5) else np.full(atoms, 0.4)
        support = draw.store(gaps.cumsum() - gaps.sum() / 2, [np.float64, np.float32])
        yield draw, draw.data(shape), support


def test_two_hot(backend, rng):
    for _, x, support in random_problems(rng):
        (found,) = backend.run("two_hot", x=x, support=support)
        assert found.dtype == problems.result_type("scan", {"x": x})
        assert_accurate(found, *tents(x, support))


def test_categorical_targets(backend, rng):
    for draw, rewards, support in random_problems(rng):
        probs = draw.store(rng.random((*rewards.shape, len(support))), problems.FLOATS)
        args = {"rewards": rewards, "next_probs": probs, "support": support}
        args["gamma"] = draw.discount(rewards.shape)
        args |= draw.some(terminated=[draw.flags(rewards.shape, 0.3)])
        assert_accurate(backend.run("categorical_targets", **args)[0], *projected(**args))


def test_a_number_on_an_atom_stays_there_whole(backend):
    support = np.linspace(-10, 10, 51)
    assert_array_equal(backend.run("two_hot", x=support, support=support)[0], np.eye(51))
    args = {"rewards": np.zeros(51), "next_probs": np.eye(51), "support": support, "gamma": 1}
    assert_array_equal(backend.run("categorical_targets", **args)[0], np.eye(51))


def test_two_hot_keeps_the_mean_on_dreamers_support(backend, rng):
    bins = np.linspace(-20, 20, 255)
    support, x = (np.sign(each) * np.expm1(abs(each)) for each in (bins, rng.uniform(-20, 20, 200)))
    (probs,) = backend.run("two_hot", x=x, support=support)
    assert_allclose(probs @ support, x, rtol=1e-12)
    assert (probs >= 0).all() and ((probs > 0).sum(1) <= 2).all()


def test_a_nan_shows_only_where_it_is_used(backend):
    probs = np.array([[np.nan, 1], [np.nan, 1], [0, 1], [0, 1], [0, 1]])
    args = {"rewards": np.array([0, 0, np.nan, np.inf, 0]), "terminated": np.eye(5)[0]}
    (found,) = backend.run("categorical_targets", **args, next_probs=probs, support=[0, 2], gamma=1)
    assert_array_equal(found, [[1, 0], [np.nan] * 2, [np.nan] * 2, [0, 1], [0, 1]])


@pytest.mark.parametrize("is_even", [True, False])
def test_they_agree_with_rlax(jax, rng, is_even):
    rlax = import_framework("rlax")
    support = np.linspace(-10, 10, 51) if is_even else np.sort(rng.uniform(-10, 10, 51))
    rewards, probs = rng.normal(0, 6, 200), rng.dirichlet(np.ones(51), 200)
    terminated = rng.random(200) < 0.2
    moved = rewards[:, None] + np.where(terminated, 0, 0.99)[:, None] * support
    with x64(jax, True):
        project = jax.jit(jax.vmap(rlax.categorical_l2_project, (0, 0, None)))
        targets = project(moved, probs, support)
        two_hots = project(rewards[:, None], np.ones((200, 1)), support)
    args = {"support": support, "gamma": 0.99, "terminated": terminated}
    assert_allclose(backsweep.categorical_targets(rewards, probs, **args), targets, atol=1e-12)
    assert_allclose(backsweep.two_hot(rewards, support), two_hots, atol=1e-12)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"support": [0, 1, 1]}, r"support\[2\] is 1 after 1, expected finite numbers that rise"),
        ({"support": [2, 1, 0]}, r"support\[1\] is 1 after 2"),
        ({"support": [-np.inf, 1, 2]}, r"support\[0\] is -inf"),
        ({"support": [0, 1, np.nan]}, r"support\[2\] is nan"),
        ({"support": [[0, 1, 2]]}, r"support has shape \[1, 3\], expected 1-D"),
        ({"support": []}, "at least one atom"),
        ({"support": 3}, "expected 1-D"),
        ({"support": [0, 1]}, r"next_probs has shape \[2, 3\], expected \[2, 2\]"),
        ({"rewards": np.ones((2, 1))}, r"next_probs has shape \[2, 3\], expected \[2, 1, 3\]"),
        ({"next_probs": 1}, r"next_probs has shape \[\]"),
        ({"gamma": np.array([1, 1.5])}, r"gamma\[1\] is 1.5"),
        ({"terminated": np.array([0, 2])}, r"terminated\[1\] is 2"),
    ],
)
def test_bad_arguments(host_backend, args, words):
    usual = {"rewards": np.ones(2), "next_probs": np.ones((2, 3)), "support": [0, 1, 2], "gamma": 1}
    with pytest.raises(ValueError, match=words):
        host_backend.run("categorical_targets", **usual | args)


def both(rewards, probs, terminated, support):
    args = {"support": support, "gamma": 0.9, "terminated": terminated}
    return backsweep.two_hot(rewards, support), backsweep.categorical_targets(
        rewards, probs, **args
    )


def assert_transforms_agree(rng, transforms, convert):
    arrays = rng.random(3, np.float32), rng.random((3, 3), np.float32), np.array([0, 1, 0], bool)
    arrays += (np.float32([-1, 0.5, 2]),)
    for transformed in transforms:
        for got, wanted in zip(transformed(*map(convert, arrays)), both(*arrays), strict=True):
            assert_array_equal(np.asarray(got), wanted, strict=True)


def test_under_jit_and_vmap(jax, rng):
    transforms = jax.jit(both), jax.vmap(both, (0, 0, 0, None))
    assert_transforms_agree(rng, transforms, jax.numpy.asarray)


def test_under_compile_and_vmap(torch, rng):
    torch.compiler.reset()
    compiled = torch.compile(both, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_transforms_agree(rng, [compiled, torch.vmap(both, (0, 0, 0, None))], torch.tensor)


def test_one_transition_alone():
    two_hot, target = both(0.5, [0, 1, 0], False, [-1, 0, 1])
    assert two_hot.tolist() == target.tolist() == [0, 0.5, 0.5]
