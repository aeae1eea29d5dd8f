"""Plain Numba loops for statistics. Groups rely on ids that count from 0."""

from functools import partial

import numba
import numpy as np

from harness.contender import Contender

Array = np.ndarray
Triple = tuple[float, float, float]


# Without fastmath, the sums would not run on vectors.
@numba.njit(cache=True, fastmath=True)
def _moments(x: Array, mask: Array) -> Triple:
    count, total, squares = 0, 0.0, 0.0
    for i in range(len(x)):
        count += mask[i]
        total += x[i] * mask[i]
    mean = total / count
    for i in range(len(x)):
        squares += (x[i] - mean) ** 2 * mask[i]
    return float(count), mean, squares


@numba.njit(cache=True)
def _whiten(x: Array, mask: Array, count: float, mean: float, m2: float) -> Array:
    out = np.empty_like(x)
    centre, scale = np.float32(mean), np.float32(1 / (np.sqrt(m2 / (count - 1)) + 1e-8))
    for row in range(x.shape[0]):
        for t in range(x.shape[1]):
            out[row, t] = (x[row, t] - centre) * scale * mask[row, t]
    return out


@numba.njit(cache=True)
def _join(a: Triple, b: Triple) -> Triple:
    count, gap = a[0] + b[0], b[1] - a[1]
    return count, a[1] + gap * b[0] / count, a[2] + b[2] + gap * gap * a[0] * b[0] / count


@numba.njit(cache=True)
def _merge(parts: tuple[Triple, ...]) -> Triple:
    total = (0.0, 0.0, 0.0)
    for part in parts:
        total = _join(total, part)
    return total


@numba.njit(cache=True, fastmath=True)
def _scale(rewards: Array, ended: Array, gamma: float, clip: float, state: Array) -> Array:
    out, running = np.empty_like(rewards), state[3:]
    steps, envs = rewards.shape
    for t in range(steps):
        mean = squares = 0.0
        for env in range(envs):
            running[env] = gamma * running[env] + rewards[t, env]
            mean += running[env] / envs
        for env in range(envs):
            squares += (running[env] - mean) ** 2
        before = (state[0], state[1], state[2])
        state[0], state[1], state[2] = _join(before, (float(envs), mean, squares))
        factor = 1 / np.sqrt(state[2] / state[0] + 1e-8)
        for env in range(envs):
            out[t, env] = min(max(rewards[t, env] * factor, -clip), clip)
            running[env] = 0 if ended[t, env] else running[env]
    return out


@numba.njit(cache=True)
def _groups_by_line(scores: Array, ids: Array) -> Array:
    rows, lines = scores.shape
    out, sizes = np.empty_like(scores), np.bincount(ids).reshape(-1, 1)
    means, squares = np.zeros((len(sizes), lines)), np.zeros((len(sizes), lines))
    for i in range(rows):
        for line in range(lines):
            means[ids[i], line] += scores[i, line]
    means /= sizes
    for i in range(rows):
        for line in range(lines):
            squares[ids[i], line] += (scores[i, line] - means[ids[i], line]) ** 2
    scales = 1 / (np.sqrt(squares / (sizes - 1)) + 1e-6)
    for i in range(rows):
        for line in range(lines):
            out[i, line] = (scores[i, line] - means[ids[i], line]) * scales[ids[i], line]
    return out


@numba.njit(cache=True)
def _weighted_groups(scores: Array, ids: Array, weights: Array) -> Array:
    out = np.empty_like(scores)
    totals, means = np.zeros((2, ids.max() + 1))
    for i in range(len(scores)):
        totals[ids[i]] += weights[i]
        means[ids[i]] += weights[i] * scores[i]
    means /= totals
    for i in range(len(scores)):
        out[i] = scores[i] - means[ids[i]]
    return out


@numba.njit(cache=True)
def _token_baselines(scores: Array, ids: Array, weights: Array, mask: Array) -> Array:
    rows, tokens = scores.shape
    out = np.empty_like(scores)
    totals, means = np.zeros((ids.max() + 1, tokens)), np.zeros((ids.max() + 1, tokens))
    for i in range(rows):
        total, mean = totals[ids[i]], means[ids[i]]
        for t in range(tokens):
            total[t] += weights[i, t] * mask[i, t]
            mean[t] += weights[i, t] * mask[i, t] * scores[i, t]
    means /= totals + 1e-30
    for i in range(rows):
        mean = means[ids[i]]
        for t in range(tokens):
            out[i, t] = (scores[i, t] - mean[t]) * mask[i, t]
    return out


def moments(x: Array, mask: Array) -> Contender:
    return Contender("Numba", partial(_moments, x.ravel(), mask.ravel()))


def whiten(x: Array, mask: Array, known: Triple) -> Contender:
    return Contender("Numba", partial(_whiten, x, mask, *known))


def merge_moments(parts: tuple[Triple, ...]) -> Contender:
    return Contender("Numba", partial(_merge, parts))


def scale_rewards(rewards: Array, ended: Array, gamma: float, clip: float) -> Contender:
    envs = rewards.shape[-1]
    state = np.concatenate([[1e-4, 0, 1e-4], np.zeros(envs)])
    call = partial(_scale, rewards.reshape(-1, envs), ended.reshape(-1, envs), gamma, clip, state)
    return Contender("Numba", call, answer=lambda out: [out.reshape(rewards.shape)])


def groups_by_line(*arrays: Array) -> Contender:
    return Contender("Numba", partial(_groups_by_line, *arrays))


def weighted_groups(*arrays: Array) -> Contender:
    return Contender("Numba", partial(_weighted_groups, *arrays))


def token_baselines(*arrays: Array) -> Contender:
    return Contender("Numba", partial(_token_baselines, *arrays))
