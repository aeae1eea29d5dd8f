"""Calls on arrays that are spread over four of JAX's devices."""

import jax
import numpy as np
from jax.sharding import AxisType

import backsweep

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
rng = np.random.default_rng(0)
REWARDS, VALUES = rng.normal(size=(2, 6, 4, 2)).astype(np.float32)
ENDS, BOOTSTRAP = rng.random((6, 4, 1)) < 0.2, VALUES[0]


def advantages(rewards, values, ends, bootstrap, gamma):
    keywords = {"terminated": ends, "bootstrap": bootstrap, "gamma": gamma, "axis": 0}
    windows = backsweep.nstep_returns(rewards, values, n=2, **keywords)
    return backsweep.gae(windows, values, lam=0.5, **keywords).advantages


def with_gradients(rewards, values, ends, bootstrap, gamma):
    def loss(values, bootstrap, gamma):
        found = advantages(rewards, values, ends, bootstrap, gamma)
        return (found**2).sum(), found

    return jax.grad(loss, (0, 1, 2), has_aux=True)(values, bootstrap, gamma)


def assert_close(got, expected):
    for mine, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-4, atol=1e-4)


def mesh_of(kind):
    return jax.make_mesh((2, 2), ("envs", "agents"), (kind, kind))


def placed(mesh, array, *spec):
    return jax.device_put(array, jax.NamedSharding(mesh, jax.P(*spec)))


def check_nothing_is_gathered(kind, expected):
    mesh = mesh_of(kind)
    inputs = [placed(mesh, each, None, "envs", "agents") for each in (REWARDS, VALUES)]
    inputs += [placed(mesh, ENDS, None, "envs"), placed(mesh, BOOTSTRAP, "envs", "agents"), 0.9]
    with (jax.set_mesh if hasattr(jax, "set_mesh") else jax.sharding.use_mesh)(mesh):
        compiled = jax.jit(with_gradients).lower(*inputs).compile()
        (in_values, _, _), found = got = compiled(*inputs)
    assert "all-gather" not in compiled.as_text()
    assert all(each.sharding.is_equivalent_to(inputs[0].sharding, 3) for each in (in_values, found))
    assert_close(got, expected)


def check_steps_and_statistics_are_not_split(kind):
    def function(rewards):
        by_row = jax.vmap(backsweep.whiten)(rewards)
        return backsweep.returns(rewards, gamma=0.9, axis=0), backsweep.whiten(rewards), by_row

    rewards = placed(mesh_of(kind), REWARDS, "agents", "envs")
    got = jax.jit(function)(rewards)
    assert all(each.sharding.is_equivalent_to(rewards.sharding, 3) for each in got)
    assert_close(got, function(REWARDS))


def check_a_call_for_each_row(kind):
    def loss(rewards):
        packed = jax.vmap(lambda row: backsweep.returns(row, gamma=0.9, offsets=[0, 1, 4]))(rewards)
        return (packed**2).sum()

    def function(rewards):
        return jax.grad(loss)(rewards), jax.vmap(backsweep.moments)(rewards).mean

    rewards = placed(mesh_of(kind), REWARDS[..., 0], "envs")
    got = jax.jit(function)(rewards)
    assert all(each.sharding.is_equivalent_to(rewards.sharding, each.ndim) for each in got)
    assert_close(got, jax.jit(function)(REWARDS[..., 0]))


def check_shard_map(expected):
    def loss(values, bootstrap, gamma, rewards, ends):
        return jax.lax.psum(
            (advantages(rewards, values, ends, bootstrap, gamma) ** 2).sum(), "envs"
        )

    steps, mesh = jax.P(None, "envs"), jax.make_mesh((2,), ("envs",), (AxisType.Auto,))
    specs = steps, jax.P("envs"), jax.P(), steps, steps
    mapped = jax.shard_map(loss, mesh=mesh, in_specs=specs, out_specs=jax.P())
    got = jax.jit(jax.grad(mapped, (0, 1, 2)))(VALUES, BOOTSTRAP, 0.9, REWARDS, ENDS)
    assert_close(got, expected[0])


on_one_device = jax.jit(with_gradients)(REWARDS, VALUES, ENDS, BOOTSTRAP, 0.9)
check_shard_map(on_one_device)
for axis_type in (AxisType.Auto, AxisType.Explicit):
    check_steps_and_statistics_are_not_split(axis_type)
    check_a_call_for_each_row(axis_type)
    check_nothing_is_gathered(axis_type, on_one_device)
