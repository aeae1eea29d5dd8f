"""Moments, whitening by them or across processes, and RewardScaler."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import problems
import pytest
import reference
from backends import import_framework, x64

import backsweep
from backsweep import RewardScaler, merge_moments, moments, whiten


def assert_moments(got, x, mask=1):
    for number, right in zip(got, reference.moments(x, mask), strict=True):
        reference.assert_accurate(np.asarray(number), right.value, right.scale)


def test_moments_match_the_reference(backend, rng):
    for _ in range(20):
        args = problems.random(rng, "whiten")
        args = {name: args[name] for name in ("x", "mask") if name in args}
        assert_moments(map(np.asarray, on_host(backend, moments(**backend.convert(args)))), **args)


def on_host(backend, found):
    assert type(found) is backsweep.Moments
    return [each if isinstance(each, float) else backend.to_numpy(each) for each in found]


def test_merged_parts_are_the_whole(backend, rng):
    x = 1e6 + rng.normal(size=50)
    parts = [moments(backend.from_numpy(part)) for part in np.split(x, [0, 1, 30])]
    parts[1] = (1, x[0], 0)
    merged = merge_moments(*parts)
    assert_moments(on_host(backend, merged), x)
    whitened = backend.to_numpy(whiten(backend.from_numpy(x[:9]), moments=merged))
    np.testing.assert_allclose(whitened, whiten(x)[:9], rtol=0, atol=1e-9)


def test_a_narrow_mean_does_not_round_the_count(backend):
    part = [backend.from_numpy(np.array(x)) for x in (np.int32(2049), np.float16(1), np.float16(2))]
    assert [float(each) for each in merge_moments(part)] == [2049, 1, 2]


def test_no_entries_give_zeros():
    for found in (
        moments([]),
        moments([np.nan], mask=[0]),
        merge_moments(),
        merge_moments((0, 5, 5)),
    ):
        assert found == (0, 0, 0)
    assert whiten([1, 2], moments=(0, 0, 0)).tolist() == [0, 0]


def test_a_large_mean_costs_no_digits_and_a_nan_shows():
    x = np.full(2**24 + 1, 1e8, np.float32)
    assert moments(x) == (2**24 + 1, 1e8, 0)
    assert moments(1e15 + np.arange(4)).m2 == 5
    spoilt = merge_moments(moments([1, np.nan]), moments([1, 2]))
    assert spoilt.count == 4 and np.isnan([*spoilt[1:], *whiten([1, 2], moments=spoilt)]).all()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: whiten([1], moments=(1, 2, 3), across="a"), ValueError, "both given"),
        (lambda: whiten([1], moments=(0.5, 2)), TypeError, r"Moments\(count, mean, m2\)"),
        (lambda: whiten([1], moments=(None, None, None)), TypeError, "None"),
        (lambda: whiten([1], moments=(-1, 0, 1)), ValueError, "count of -1"),
        (lambda: whiten([1], moments=(2, np.ones(1), 1)), ValueError, "mean has shape"),
        (lambda: merge_moments((2, np.ones(2), 1)), ValueError, r"shape \[2\]"),
        (lambda: merge_moments((1, 2, 0), (2, "1", 1)), TypeError, "mean of argument 1 is '1'"),
        (lambda: RewardScaler([0.9, 0.8]), TypeError, "one number for all environments"),
        (lambda: merge_moments((2, 0, -1)), ValueError, "m2 of -1"),
        (lambda: merge_moments([moments([1])] * 2), TypeError, "Moments"),
        (lambda: merge_moments([moments([1])] * 3), TypeError, "Moments"),
        (lambda: moments([1], across=3), TypeError, "process group"),
        (lambda: moments([1], mask=[2]), ValueError, r"mask\[0\] is 2"),
        (lambda: RewardScaler(1.5), ValueError, "gamma is 1.5"),
        (lambda: RewardScaler(1, clip=-1), ValueError, "clip is -1"),
        (lambda: RewardScaler(1)(np.ones((2, 2, 2))), ValueError, r"\[steps, envs\]"),
        (lambda: RewardScaler(1).load_state_dict({"mean": 0}), ValueError, "keys"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("groups", [3, [5, 5, 5]])
@pytest.mark.parametrize(("score", "weight"), [(0.7, 1e-320), (1e-30, 1e-300), (1e15 / 7, 0.1)])
def test_equal_scores_give_zeros_at_any_weight(groups, score, weight):
    weights = weight * np.array([1, 2, 1.0])
    assert not backsweep.group_advantages([score] * 3, groups, weights=weights).any()


def whitened_by_both(x, y):
    earlier = merge_moments((2.0, 0.5, 1.0))
    return whiten(x, moments=merge_moments(moments(x), moments(y, mask=y > 0), earlier, (1, 2, 0)))


def test_moments_compile(torch, rng):
    x, y = torch.tensor(rng.normal(size=(2, 3, 7))).float()
    torch.compiler.reset()
    compiled = torch.compile(whitened_by_both, fullgraph=True, backend="aot_eager", dynamic=True)
    assert torch.equal(compiled(x, y), whitened_by_both(x, y))


def test_merging_nothing_compiles(torch):
    def running(x):
        return merge_moments(merge_moments(), moments(x))

    assert torch.compile(running, fullgraph=True, backend="eager")(torch.arange(3.0)) == (3, 1, 2)


def test_moments_under_jit(jax, rng):
    x, y = rng.normal(size=(2, 3, 7)).astype(np.float32)
    np.testing.assert_allclose(jax.jit(whitened_by_both)(x, y), whitened_by_both(x, y), atol=1e-6)


ON_THREE_DEVICES = """
import jax, numpy, backsweep
from jax.sharding import Mesh, PartitionSpec
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 3)
x = (1e4 + numpy.random.default_rng(0).normal(size=(3, 50))).astype("float32")
mask = numpy.arange(50) < numpy.array([[50], [0], [7]])
def own(x, mask):
    shared = backsweep.moments(x, mask=mask, across="rows")
    local = backsweep.moments(x, mask=mask).count
    return backsweep.whiten(x, mask=mask, across="rows"), shared, jax.lax.psum(local, "rows")
rows, whole = PartitionSpec("rows"), PartitionSpec()
mesh = Mesh(jax.devices(), "rows")
sharded = jax.shard_map(own, mesh=mesh, in_specs=rows, out_specs=(rows, whole, whole))
for mapped in jax.jit(sharded), jax.vmap(own, axis_name="rows", out_axes=(0, None, None)):
    whitened, shared, count = mapped(x, mask)
    numpy.testing.assert_allclose(whitened, backsweep.whiten(x, mask=mask), rtol=0, atol=1e-6)
    numpy.testing.assert_allclose(shared, backsweep.moments(x, mask=mask), rtol=1e-7)
    assert count == 57
"""


def test_across_a_mapped_axis_without_x64(jax):
    subprocess.run([sys.executable, "-c", ON_THREE_DEVICES], check=True, timeout=120)


# Forking spares two imports of PyTorch.
ON_THREE_PROCESSES = """
import multiprocessing, pickle, sys, torch, backsweep
def work(rank):
    store = torch.distributed.FileStore(f"{sys.argv[1]}/store", 3)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=3)
    group = torch.distributed.group.WORLD
    x, mask = torch.load(f"{sys.argv[1]}/data")[rank]
    whitened = backsweep.whiten(x, mask=mask, across=group).numpy()
    assert (backsweep.whiten(x.numpy(), mask=mask.numpy(), across=group) == whitened).all()
    found = [float(each) for each in backsweep.moments(x, mask=mask, across=group)]
    with open(f"{sys.argv[1]}/{rank}", "wb") as file:
        pickle.dump((whitened, found), file)
    torch.distributed.destroy_process_group()
fork = multiprocessing.get_context("fork")
workers = [fork.Process(target=work, args=(rank,), daemon=True) for rank in range(3)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join(40)
sys.exit(any(worker.exitcode != 0 for worker in workers))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and names Linux's loopback")
def test_across_three_processes_of_which_one_is_empty(torch, rng, tmp_path):
    x, mask = 1e3 + rng.normal(size=(9, 5)), rng.random((9, 5)) < 0.8
    shares = [torch.tensor(each).split([7, 0, 2]) for each in (x, mask)]
    torch.save(list(zip(*shares, strict=True)), tmp_path / "data")
    subprocess.run(
        [sys.executable, "-c", ON_THREE_PROCESSES, tmp_path],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
    )
    results = [pickle.loads((tmp_path / str(rank)).read_bytes()) for rank in range(3)]
    whitened, found = zip(*results, strict=True)
    assert found[0] == found[1] == found[2]
    assert_moments(found[0], x, mask)
    np.testing.assert_allclose(np.concatenate(whitened), whiten(x, mask=mask), rtol=0, atol=1e-11)


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback")
def test_across_processes_compiles(torch, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    distributed, x = torch.distributed, torch.arange(5.0)
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        compiled = torch.compile(whiten, fullgraph=True, backend="aot_eager")
        assert torch.equal(compiled(x, across=distributed.group.WORLD), whiten(x))
    finally:
        distributed.destroy_process_group()


@pytest.fixture
def rollout(rng):
    shape = (30, 5)
    flags = {"terminated": 0.1, "truncated": 0.1, "mask": 0.8}
    return {"rewards": 1 + rng.normal(size=shape).astype(np.float32)} | {
        name: rng.random(shape) < rate for name, rate in flags.items()
    }


def part_of(rollout, steps):
    return {name: array[steps] for name, array in rollout.items()}


def test_the_scaler_matches_the_reference_however_it_is_called(backend, rollout):
    rollout["rewards"][~rollout["mask"]] = np.nan
    whole, by_step = RewardScaler(0.9, clip=1), RewardScaler(0.9, clip=1)
    got = backend.to_numpy(whole(**backend.convert(rollout)))
    expected = reference.scale_rewards(**rollout, gamma=0.9, clip=1)
    reference.assert_accurate(got, expected, abs(expected))
    for step, row in enumerate(got):
        scaled = by_step(**backend.convert(part_of(rollout, step)))
        np.testing.assert_array_equal(backend.to_numpy(scaled), row)
    assert whole.state_dict() == by_step.state_dict()


def test_a_scaler_goes_on_from_its_state_in_any_library(backend, rollout):
    first, second = RewardScaler(0.9), RewardScaler(0.9)
    first(**part_of(rollout, slice(20)))
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    second(**backend.convert(part_of(rollout, slice(20, 25))))
    rest = pickle.loads(pickle.dumps(second))(**part_of(rollout, slice(25, None)))
    np.testing.assert_allclose(rest, RewardScaler(0.9)(**rollout)[25:], rtol=1e-6)


def test_only_a_successful_update_changes_the_state(rollout):
    scaler = RewardScaler(0.9, eps=0.5)
    scaler(**rollout)
    state = scaler.state_dict()
    expected = 3 / np.sqrt(state["m2"] / state["count"] + 0.5)
    assert scaler([3.0], update=False) == pytest.approx([expected])
    with pytest.raises(ValueError, match=r"expected \[5\] or \[steps, 5\]"):
        scaler([3.0])
    with pytest.raises(ValueError, match="terminated"):
        scaler(np.ones(5), terminated=np.arange(5))
    assert scaler.state_dict() == state
    scaler.load_state_dict(state | {"returns": []})
    scaler([3.0])
    assert scaler.state_dict()["returns"] == [3]


def test_a_scaler_keeps_float64_without_x64_and_refuses_jit(jax, rollout):
    scaler, in_numpy = RewardScaler(0.9), RewardScaler(0.9)
    with x64(jax, False):
        for rewards in rollout["rewards"][:3]:
            np.testing.assert_array_equal(scaler(jax.numpy.asarray(rewards)), in_numpy(rewards))
        with pytest.raises(TypeError, match="has state"):
            jax.jit(scaler)(rewards)
        frozen = jax.jit(lambda rewards: scaler(rewards, update=False))(rewards)
    np.testing.assert_array_equal(frozen, in_numpy(rewards, update=False))
    assert scaler.state_dict() == in_numpy.state_dict()


def test_the_scaler_agrees_with_vec_normalize(rng):
    vec_env, gymnasium = map(import_framework, ["stable_baselines3.common.vec_env", "gymnasium"])
    makers = [
        lambda steps=steps: gymnasium.make("Pendulum-v1", max_episode_steps=steps)
        for steps in (3, 7, 20)
    ]
    envs = vec_env.VecNormalize(vec_env.DummyVecEnv(makers), gamma=0.9, clip_reward=2)
    scaler = RewardScaler(0.9, clip=2)
    envs.seed(0)
    envs.reset()
    for step in range(60):
        envs.training = step < 50
        _, expected, dones, _ = envs.step(rng.uniform(-2, 2, (3, 1)))
        got = scaler(envs.get_original_reward(), truncated=dones, update=envs.training)
        np.testing.assert_allclose(got, expected, rtol=1e-6)
    state, theirs = scaler.state_dict(), envs.ret_rms
    found = state["count"], state["mean"], state["m2"] / state["count"]
    np.testing.assert_allclose(found, (theirs.count, theirs.mean, theirs.var), rtol=1e-12)


def test_a_scaler_refuses_to_update_under_vmap_and_keeps_its_state(torch):
    scaler, rewards = RewardScaler(0.9), torch.arange(6.0).reshape(2, 3)
    before = scaler.state_dict()
    for function in (scaler, torch.func.grad(lambda x: (x * scaler(x.detach())).sum())):
        with pytest.raises(TypeError, match="cannot update under jit or vmap"):
            torch.vmap(function)(rewards)
    assert scaler.state_dict() == before


def test_a_pickled_scaler_holds_no_framework_and_goes_on(backend, rollout):
    scaler = RewardScaler(0.9, clip=1)
    scaler(backend.from_numpy(rollout["rewards"]))
    stored = pickle.dumps(scaler)
    assert not any(name in stored for name in (b"torch", b"jax", b"cupy"))
    np.testing.assert_array_equal(pickle.loads(stored)(**rollout), scaler(**rollout))
