"""The same statistics under jax.jit, in float32. Groups rely on ids that count from 0."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from harness.contender import Contender
from peers.rlax_jitted import jitted

Array = Any
Triple = tuple[Any, Any, Any]


def _jitted(function: Callable[..., Any], *arrays: Any) -> Contender:
    return replace(jitted(function, arrays), name="JAX")


def _giving_moments(contender: Contender) -> Contender:
    return replace(contender, answer=lambda found: np.array(found, float), tolerance=1e-3)


def _join(a: Triple, b: Triple) -> Triple:
    count, gap = a[0] + b[0], b[1] - a[1]
    return count, a[1] + gap * b[0] / count, a[2] + b[2] + gap * gap * a[0] * b[0] / count


def moments(x: Array, mask: Array) -> Contender:
    def measure(x: Array, mask: Array) -> Triple:
        mean = x.mean(where=mask)
        return mask.sum(), mean, jnp.square(x - mean).sum(where=mask)

    return _giving_moments(_jitted(measure, x, mask))


def whiten(x: Array, mask: Array, known: Triple) -> Contender:
    def by(x: Array, mask: Array, count: Array, mean: Array, m2: Array) -> Array:
        return jnp.where(mask, (x - mean) / (jnp.sqrt(m2 / (count - 1)) + 1e-8), 0)

    return _jitted(by, x, mask, *known)


def merge_moments(parts: tuple[Triple, ...]) -> Contender:
    def merge(total: Triple, *others: Triple) -> Triple:
        for part in others:
            total = _join(total, part)
        return total

    return _giving_moments(_jitted(merge, *parts))


def scale_rewards(rewards: Array, ended: Array, gamma: float, clip: float) -> Contender:
    """Each call starts from the first state."""
    envs = rewards.shape[-1]

    def step(state: tuple[Triple, Array], row: tuple[Array, Array]) -> tuple[Any, Array]:
        running = gamma * state[1] + row[0]
        seen = _join(state[0], (envs, running.mean(), running.var() * envs))
        scaled = jnp.clip(row[0] / jnp.sqrt(seen[2] / seen[0] + 1e-8), -clip, clip)
        return (seen, jnp.where(row[1], 0, running)), scaled

    def scale(state: tuple[Triple, Array], *columns: Array) -> tuple[Any, Array]:
        return jax.lax.scan(step, state, tuple(each.reshape(-1, envs) for each in columns))

    state = (tuple(np.float32([1e-4, 0, 1e-4])), np.zeros(envs, np.float32))
    contender = _jitted(scale, state, rewards, ended)
    return replace(contender, answer=lambda found: [found[1].reshape(rewards.shape)])


def _group_sums(ids: Array) -> Callable[[Array, Array], Array]:
    groups = int(ids.max()) + 1
    return lambda x, ids: jax.ops.segment_sum(x, ids, groups)[ids]


def groups_by_line(scores: Array, ids: Array) -> Contender:
    sums = _group_sums(ids)

    def standardize(scores: Array, ids: Array) -> Array:
        sizes = sums(jnp.ones((len(ids), 1)), ids)
        centred = scores - sums(scores, ids) / sizes
        return centred / (jnp.sqrt(sums(centred**2, ids) / (sizes - 1)) + 1e-6)

    return _jitted(standardize, scores, ids)


def weighted_groups(scores: Array, ids: Array, weights: Array) -> Contender:
    return token_baselines(scores, ids, weights, None)


def token_baselines(scores: Array, ids: Array, weights: Array, mask: Array) -> Contender:
    sums = _group_sums(ids)

    def centre(scores: Array, ids: Array, weights: Array, mask: Array) -> Array:
        weights = weights if mask is None else weights * mask
        centred = scores - sums(weights * scores, ids) / sums(weights, ids)
        return centred if mask is None else jnp.where(mask, centred, 0)

    return _jitted(centre, scores, ids, weights, mask)
