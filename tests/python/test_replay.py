"""Sampling n-step transitions from a ring buffer."""

import numpy as np
import problems
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import backsweep

CALL = "nstep_transitions"


@pytest.mark.parametrize("n", [1, 3, 100])
@pytest.mark.parametrize("size", [1_000_000, 700_000])
def test_windows_stop_at_episode_ends_and_at_the_write_head(backend, rng, n, size):
    capacity, head = 1_000_000, 654_321
    age = (np.arange(capacity) - head) % capacity
    terminated, truncated = rng.random((2, capacity)) < 0.01
    seams = np.add.outer([0, head, head + size], np.arange(-120, 120)).ravel() % capacity
    at = np.r_[rng.integers(0, capacity, 500), seams]
    at = at[age[at] < size]
    args = {"terminated": terminated, "truncated": truncated, "at": at, "head": head, "size": size}
    counts, discounts, last = backend.run(CALL, rewards=np.ones(capacity), gamma=1, n=n, **args)

    stops = np.sort(np.r_[age[terminated | truncated], size - 1])
    end = np.minimum(age[at] + n - 1, stops[np.searchsorted(stops, age[at])])
    assert_array_equal(age[last], end)
    assert_array_equal(counts, end - age[at] + 1)
    assert_array_equal(discounts, ~terminated[last])


@pytest.mark.parametrize(("shape", "axis"), [((300,), 0), ((300, 5), 0), ((5, 300), 1)], ids=str)
def test_a_ring_is_its_steps_in_order_and_at_picks_from_them(backend, rng, shape, axis):
    args = problems.full(rng, CALL, shape, axis) | {"mask": rng.random(shape) < 0.9}
    *sums, last = backend.run(CALL, **args)
    expected = np.roll([*sums, np.where(last < 0, -1, (last + 77) % 300)], 77, axis + 1)
    ring = problems.map_arrays(lambda array: np.roll(array, 77, axis), args) | {"head": 77}
    assert_allclose(backend.run(CALL, **ring), expected, rtol=0, atol=1e-12)
    at = rng.integers(0, np.prod(shape), (8, 50))
    picked = backend.run(CALL, **ring, at=at)
    assert_allclose(picked, expected.reshape(3, -1)[:, at], rtol=0, atol=1e-12, strict=True)


def test_what_is_not_yet_written_is_never_read(backend, rng):
    args = problems.full(rng, CALL, (50, 3)) | {"head": 40, "size": 30}
    unwritten = np.s_[20:40]
    spoiled = problems.map_arrays(lambda array: array.astype(np.float64), args)
    for name in ["rewards", "gamma", "terminated", "truncated"]:
        spoiled[name][unwritten] = np.nan
    for at in [{}, {"at": np.r_[:60, 120:150]}]:
        problems.assert_matches_reference(CALL, args | at, backend.run(CALL, **spoiled, **at))


def test_the_cost_does_not_depend_on_the_buffer(host_backend):
    """A pass over these 10^15 steps would never end."""
    if not host_backend.has_out:
        pytest.skip("it has no views")
    steps, expand = 10**15, host_backend.library.broadcast_to
    rewards, flags = (expand(host_backend.from_numpy(np.full(1, x)), (steps,)) for x in (1.0, 0))
    batch = backsweep.nstep_transitions(
        rewards, gamma=0.5, n=3, terminated=flags, head=5, at=[steps - 1, 3]
    )
    assert [column.tolist() for column in batch] == [[1.75, 1.5], [0.125, 0.25], [1, 4]]


def test_only_the_steps_read_are_checked(host_backend):
    terminated = np.zeros(100, np.uint8)
    terminated[50] = 7
    args = {"rewards": np.ones(100), "gamma": 1, "n": 3, "terminated": terminated}
    assert host_backend.run(CALL, **args, at=np.array([47, 51]))[0].tolist() == [3, 3]
    out = np.full(2, 7.0), np.full(2, 7.0), np.full(2, 7)
    with pytest.raises(ValueError, match=r"terminated\[50\] is 7"):
        backsweep.nstep_transitions(**args, at=[0, 48], out=out)
    assert_array_equal(out, 7)


@pytest.mark.parametrize("index", [-1, 4, 6, 2**63 - 1])
def test_an_index_of_no_stored_step_is_refused(host_backend, index):
    with pytest.raises(ValueError, match=r"^at\[1\] is"):
        host_backend.run(CALL, rewards=np.ones(6), gamma=1, n=2, size=4, at=np.array([0, index]))


@pytest.mark.parametrize("at", [[], range(2), (1, 0), [[0], [1]]], ids=str)
def test_results_are_shaped_like_at(backend, at):
    results = backend.run(CALL, rewards=np.ones((2, 3)), gamma=1, n=2, axis=1, at=at)
    assert {result.shape for result in results} == {np.shape(at)}


@pytest.mark.parametrize(
    ("shape", "axis"), [((30,), 0), ((30, 5), 0), ((5, 30), 1), ((2, 30, 3), 1)], ids=str
)
@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
def test_index_picks_as_numpy_does(backend, rng, shape, axis, dtype):
    args = problems.plain(rng, CALL, shape, axis, np.float32) | {"head": 7}
    args["terminated"] = rng.random(shape) < 0.2
    whole = backend.run(CALL, **args)
    first, *others = (rng.integers(0, length, 40).astype(dtype) for length in shape)
    for index in [
        (first, *others),
        (first[:, None], *others),
        (1, *others),
        ([], *[0] * len(others)),
    ]:
        given = tuple(backend.convert(dict(enumerate(index))).values())
        for picked, every in zip(backend.run(CALL, **args, index=given), whole, strict=True):
            assert_allclose(picked, np.asarray(every[index]), rtol=0, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("args", "error", "words"),
    [
        ({"index": ([0, 1], [0, 3])}, ValueError, r"^index\[1\]\[1\] is 3, .* below 3"),
        ({"index": ([0, -1], [0, 0])}, ValueError, r"^index\[0\]\[1\] is -1"),
        ({"index": ([0, 5], [0, 2]), "size": 4}, ValueError, r"^index\[0\]\[1\] is 5, an empty"),
        ({"index": ([0, 1],)}, ValueError, "^index has a length of 1, expected 2"),
        ({"index": ([0], [0]), "at": [0]}, ValueError, "both given"),
        ({"index": ([0, 1], [0, 1, 2])}, ValueError, "^index has arrays of the shapes"),
        ({"index": ([0, 1], [True, False])}, TypeError, r"^index\[1\] is \S*bool"),
        ({"index": ([0.0], [0])}, TypeError, r"^index\[0\] is \S*float"),
        ({"index": (slice(2), [0])}, TypeError, r"^index\[0\] is a slice"),
        ({"index": np.zeros((2, 4), int)}, TypeError, "^index is not a tuple"),
        ({"head": np.array([1])}, TypeError, r"^head is int64 with shape \[1\], .* no axes"),
        ({"size": np.array(-1)}, ValueError, "^size is -1"),
    ],
)
def test_a_bad_index_or_ring_is_refused(host_backend, args, error, words):
    with pytest.raises(error, match=words):
        host_backend.run(CALL, rewards=np.ones((8, 3), np.float32), gamma=1, n=2, axis=0, **args)


def sample(rewards, steps, envs, head, size):
    ring = {"gamma": 0.5, "n": 3, "axis": 0, "head": head, "size": size}
    picked = backsweep.nstep_transitions(rewards, index=(steps, envs), **ring)
    return *picked, *backsweep.nstep_transitions(rewards, **ring)


def assert_samples_a_moving_ring(rng, sampler, convert):
    rewards = rng.random((8, 3), np.float32)
    for head, size in [(0, 3), (0, 8), (5, 8), (6, 4)]:
        steps, envs = (head + np.arange(3)) % 8, np.array([2, 0, 1])
        arrays = rewards, steps, envs, np.array(head), np.array(size)
        for got, wanted in zip(sampler(*map(convert, arrays)), sample(*arrays), strict=True):
            assert_allclose(got, wanted, rtol=1e-6)


def test_head_and_size_may_be_arrays(backend, rng):
    def sampler(*arrays):
        return map(backend.to_numpy, sample(*arrays))

    assert_samples_a_moving_ring(rng, sampler, backend.from_numpy)


def test_a_traced_ring_is_read_and_checked_when_the_program_runs(jax, rng):
    sampler = jax.jit(sample)
    assert_samples_a_moving_ring(rng, sampler, jax.numpy.asarray)
    rewards, first = np.ones((8, 3), np.float32), np.zeros(3, int)
    with pytest.raises(Exception, match="head is 8"):
        jax.block_until_ready(sampler(rewards, first, first, 8, 8))
    lasts = jax.vmap(sample, (None, None, None, 0, None))(rewards, first, first, np.arange(4), 8)[2]
    assert lasts[:, 0].tolist() == [2, 0, 1, 2]


def test_a_ring_in_tensors_compiles_once(torch, rng):
    torch.compiler.reset()
    sampler = torch.compile(sample, fullgraph=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert_samples_a_moving_ring(rng, sampler, torch.tensor)
