"""The usual layouts have loops of their own, which must agree with the general ones."""

import numpy as np
import pytest

import backsweep


def spread(array):
    """The same elements, no longer side by side."""
    return np.repeat(array, 2, axis=-1)[..., ::2]


@pytest.mark.parametrize("envs", [8, 21])
def test_add_scores_finds_last_steps_of_neighbouring_sequences(envs):
    generator = np.random.default_rng(0)
    mask = generator.random((30, envs)) < 0.1
    mask[:, 3] = False
    scores = np.arange(1.0, envs + 1)
    expected = np.zeros(mask.shape)
    for env in np.flatnonzero(mask.any(axis=0)):
        expected[np.flatnonzero(mask[:, env])[-1], env] = scores[env]
    result = backsweep.add_scores(np.zeros(mask.shape), scores, axis=0, mask=mask)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("layout", [np.asarray, spread])
@pytest.mark.parametrize("flags", [["terminated"], ["truncated"], ["terminated", "truncated"]])
def test_samples_match_the_whole_ring(axis, layout, flags):
    generator = np.random.default_rng(1)
    rewards = generator.integers(9, size=(19, 23)).astype(np.float32)
    ends = {name: layout(generator.random(rewards.shape) < 0.1) for name in flags}
    options = {"gamma": 0.5, "n": 4, "axis": axis, "head": 7, **ends}
    at = generator.permutation(rewards.size)
    whole = backsweep.nstep_transitions(rewards, **options)
    sampled = backsweep.nstep_transitions(rewards, at=at, **options)
    for part, expected in zip(sampled, whole, strict=True):
        np.testing.assert_array_equal(part, expected.ravel()[at])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("lowest", "gap"), [(0, 1), (-64, 1), (2**62, 1), (-5, 10**9)])
def test_shuffled_groups_keep_to_themselves(dtype, lowest, gap):
    generator = np.random.default_rng(2)
    labels = generator.permutation(np.r_[np.repeat(np.arange(9), 6), 9])
    scores = generator.random(labels.size).astype(dtype)
    scores[labels == 0] = 0.1
    scores[[np.argmax(labels == 1), np.argmax(labels == 9)]] = np.nan
    expected = np.where(labels == 1, np.nan, 0)
    for label in range(2, 9):
        group = scores[labels == label].astype(np.float64)
        expected[labels == label] = (group - group.mean()) / (group.std(ddof=1) + 1e-6)
    result = backsweep.group_advantages(scores, lowest + gap * labels)
    np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_numpy_still_warns_of_a_write_to_a_broadcast_view():
    out, _ = np.broadcast_arrays(np.zeros(3), np.zeros((1, 3)))
    with pytest.warns(DeprecationWarning, match="broadcast_arrays"):
        backsweep.whiten(np.array([[1.0, 2, 3]]), out=out)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("column", [0, 31, 32, 127])
def test_flags_that_are_packed_as_bits_are_still_checked(dtype, column):
    rewards = np.ones((3, 128), np.float32)
    terminated = -np.zeros(rewards.shape, dtype)
    terminated[1, column] = 1
    result = backsweep.returns(rewards, gamma=1, axis=0, terminated=terminated)
    np.testing.assert_array_equal(result[0], 3 - (np.arange(128) == column))
    for bad in [2, -1, *([np.nan, 0.5] if terminated.dtype.kind == "f" else [])]:
        terminated[2, column] = bad
        with pytest.raises(ValueError, match=rf"terminated\[2, {column}\] is"):
            backsweep.returns(rewards, gamma=1, axis=0, terminated=terminated)


@pytest.mark.parametrize("gamma", [1, 0.99, 1 / 3, 1 - 2**-30, 1e-20, 1e-30, 0])
@pytest.mark.parametrize("size", [1, 1e-37, 1e30])
def test_float32_td_targets_keep_the_bound_where_terms_cancel(gamma, size):
    generator = np.random.default_rng(2)
    values = (size * generator.standard_normal(5000)).astype(np.float32)
    discounted = gamma * values.astype(np.float64)
    rewards = (discounted * generator.choice([-1, 1, 1e-7, 1e3], 5000)).astype(np.float32)
    result = backsweep.td_targets(rewards, next_values=values, gamma=gamma)
    bound = 2**-23 * (abs(rewards) + abs(discounted)) + 2**-126
    assert (abs(result - (rewards + discounted)) <= bound).all()


@pytest.mark.parametrize("n", [1, 5, 700])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.9999])
def test_a_masked_window_is_that_of_the_steps_that_remain(n, share):
    generator = np.random.default_rng(3)
    rewards, values = generator.integers(9, size=(2, 300_000)).astype(np.float32)
    mask = generator.random(rewards.shape) < share
    mask[60_000:200_000] = False
    rewards[~mask] = values[~mask] = np.nan
    common = {"gamma": 1, "n": n, "bootstrap": 7}
    expected = np.zeros_like(rewards)
    expected[mask] = backsweep.nstep_returns(rewards[mask], values[mask], **common)
    result = backsweep.nstep_returns(rewards, values, mask=mask, **common)
    np.testing.assert_array_equal(result, expected)
