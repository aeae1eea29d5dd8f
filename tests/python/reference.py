"""What each call means, one step at a time. It shares no code with the library.

A formula over time takes the unmasked steps of one sequence and gives, for each step, one `Bounded`
an output. The others take the arguments, and give one `Bounded` for each element in C order.
"""

import statistics
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

SYNONYMS = {"x": "rewards", "decay": "gamma", "initial": "bootstrap", "scores": "bootstrap"}
NOT_PER_STEP = {"axis", "offsets", "bootstrap", "reverse", "at", "head", "size"}
DEFAULTS = {"values": 0, "terminated": 0, "truncated": 0} | dict.fromkeys(
    ["gamma", "lam", "mask", "rho_max", "c_max", "pg_rho_max"], 1
)


@dataclass(frozen=True)
class Bounded:
    """A result, and S: the same formula over absolute values, which scales the allowed error."""

    value: float
    scale: float

    def __add__(self, other):
        return Bounded(self.value + other.value, self.scale + other.scale)

    def __rmul__(self, weight):
        return Bounded(weight * self.value, abs(weight) * self.scale)


def term(value):
    return Bounded(value, abs(value))


ZERO = term(0.0)


def returns(steps):
    results = []
    for first in range(len(steps)):
        total, discount = ZERO, 1.0
        for step in steps[first:]:
            total += discount * term(step.rewards)
            discount *= step.gamma
            if not step.goes_on:
                results.append([total + discount * term(step.value_after)])
                break
    return results


def gae(steps):
    results, advantage = [], ZERO
    for step in reversed(steps):
        error = td_target(step) + term(-step.values)
        advantage = error + step.gamma * step.lam * advantage if step.goes_on else error
        results.append([advantage, advantage + term(step.values)])
    return results[::-1]


def td_target(step):
    return term(step.rewards) + step.gamma * term(step.value_after)


def td_targets(steps):
    return [[td_target(step)] for step in steps]


def lambda_returns(steps):
    results, total = [], ZERO
    for step in reversed(steps):
        after = term(step.value_after)
        if step.goes_on:
            after = (1 - step.lam) * after + step.lam * total
        total = term(step.rewards) + step.gamma * after
        results.append([total])
    return results[::-1]


def windows(steps):
    """Yields each step's sum of up to n rewards, the discount after them, and the last step."""
    for first in range(len(steps)):
        total, discount = ZERO, 1.0
        for step in steps[first : first + int(steps[first].n)]:
            total += discount * term(step.rewards)
            discount *= step.gamma
            if not step.goes_on:
                break
        yield total, discount, step


def nstep_returns(steps):
    return [[total + discount * term(last.value_after)] for total, discount, last in windows(steps)]


def nstep_transitions(steps):
    return [
        [total, term(0.0 if last.terminated else discount), Bounded(last.t, 0)]
        for total, discount, last in windows(steps)
    ]


def ratio(step, limit):
    with np.errstate(over="ignore"):
        return float(np.minimum(limit, np.exp(step.log_ratios)))


def vtrace(steps):
    results, excess = [], ZERO
    for step in reversed(steps):
        error = td_target(step) + term(-step.values)
        trace = step.gamma * step.lam * excess if step.goes_on else ZERO
        excess = ratio(step, step.rho_max) * error
        if step.goes_on:
            excess += ratio(step, step.c_max) * trace
        results.append([ratio(step, step.pg_rho_max) * (error + trace), excess + term(step.values)])
    return results[::-1]


def retrace(steps):
    results, total = [], ZERO
    for following, step in pairwise([None, *reversed(steps)]):
        after = term(step.value_after)
        if step.goes_on:
            after += step.lam * ratio(following, step.c_max) * (total + term(-following.q_values))
        total = term(step.rewards) + step.gamma * after
        results.append([total])
    return results[::-1]


def add_scores(steps):
    return [[term(s.rewards) + (ZERO if s.goes_on else term(s.value_after))] for s in steps]


def scan(steps):
    results, y = [], ZERO
    for step in reversed(steps):
        y = term(step.rewards) + step.gamma * (y if step.goes_on else term(step.value_after))
        results.append([y])
    return results[::-1]


def flat(value, shape):
    return np.broadcast_to(np.asarray(value).astype(np.float64), shape).ravel().tolist()


def q_targets(rewards, next_q, gamma, terminated=0, select_q=None, policy=None, legal=1):
    def rows(value):
        return np.reshape(flat(value, next_q.shape), (rewards.size, next_q.shape[-1])).tolist()

    chooser = next(array for array in (policy, select_q, next_q) if array is not None)
    per_step = (flat(value, rewards.shape) for value in (rewards, gamma, terminated))
    for reward, discount, has_ended, q, choices, is_legal in zip(
        *per_step, rows(next_q), rows(chooser), rows(legal), strict=True
    ):
        actions = [action for action in range(len(q)) if is_legal[action]]
        if has_ended or not actions:
            after = ZERO
        elif policy is not None:
            after = sum((choices[action] * term(q[action]) for action in actions), ZERO)
        else:
            after = term(q[max(actions, key=choices.__getitem__)])
        yield term(reward) + discount * after


def less_mean(value, others, weights=None):
    weights = weights or [1] * len(others)
    pairs = zip(weights, others, strict=True)
    return term(value) + -1 / sum(weights) * sum((w * term(other) for w, other in pairs), ZERO)


def group_advantages(
    scores, groups, baseline="mean", scale="std", eps=1e-6, mask=1, axis=None, weights=1, ddof=1
):
    values, counts, weights = (flat(each, scores.shape) for each in (scores, mask, weights))
    places = np.arange(scores.size).reshape(scores.shape)
    lines = [places.ravel()] if axis is None else np.moveaxis(places, axis, -1)
    results = [ZERO] * scores.size
    for line in np.reshape(lines, (-1, np.shape(lines)[-1])) if scores.size else ():
        ids = np.arange(len(line)) // groups if np.ndim(groups) == 0 else np.ravel(groups)
        kept = {at: label for at, label in zip(line, ids, strict=True) if counts[at]}
        for at, label in kept.items():
            group = [other for other in kept if kept[other] == label]
            used = [other for other in group if baseline == "mean" or other != at]
            spread_of = [values[other] for other in (kept if scale == "batch" else group)]
            shares = [weights[other] for other in used]
            if len({values[other] for other in group}) < 2 or not any(shares):
                continue
            gap = less_mean(values[at], [values[other] for other in used], shares)
            if scale is None:
                results[at] = gap
            elif len(spread_of) > ddof:
                results[at] = float(1 / (np.std(spread_of, ddof=ddof) + eps)) * gap
    return results


def moments(x, mask=1):
    """The count, mean and m2, from exact sums."""
    entries = zip(flat(x, x.shape), flat(mask, x.shape), strict=True)
    kept = [value for value, counts in entries if counts]
    if not kept:
        return [ZERO] * 3
    mean = Bounded(statistics.mean(kept), statistics.fmean(map(abs, kept)))
    return [term(len(kept)), mean, term(statistics.pvariance(kept) * len(kept))]


def scale_rewards(rewards, gamma, terminated=0, truncated=0, mask=1, eps=1e-8, clip=np.inf):
    """A new scaler's results on [steps, envs]. Each step measures all running returns anew."""
    columns = np.broadcast_arrays(rewards.astype(float), terminated, truncated, mask)
    running, seen, results = np.zeros(rewards.shape[1]), [], []
    for reward, is_terminated, is_truncated, counts in zip(*columns, strict=True):
        kept = counts != 0
        running[kept] = gamma * running[kept] + reward[kept]
        seen += running[kept].tolist()
        count = 1e-4 + len(seen)
        mean = sum(seen) / count
        m2 = 1e-4 * (1 + mean**2) + sum((each - mean) ** 2 for each in seen)
        results.append(np.where(kept, reward / np.sqrt(m2 / count + eps), 0).clip(-clip, clip))
        running[kept & ((is_terminated != 0) | (is_truncated != 0))] = 0
    return np.array(results)


def whiten(x, mask=1, eps=1e-8, ddof=1):
    entries = list(zip(flat(x, x.shape), flat(mask, x.shape), strict=True))
    kept = [value for value, counts in entries if counts]
    if len(set(kept)) < 2:
        return [ZERO] * x.size
    spread = (statistics.pvariance(kept) * len(kept) / (len(kept) - ddof)) ** 0.5
    shift = less_mean(0.0, kept)
    return [1 / (spread + eps) * (term(x) + shift) if counts else ZERO for x, counts in entries]


def value_after(step, following, bootstrap):
    if step.terminated:
        return 0.0
    if step.truncated and hasattr(step, "truncated_values"):
        return step.truncated_values
    if hasattr(step, "next_values"):
        return step.next_values
    return bootstrap if following is None else following.values


def sequences(args):
    """Yields the unmasked steps of each sequence. A step's `index` is flat, in C order."""
    args = DEFAULTS | {
        SYNONYMS.get(name, name): value for name, value in args.items() if value is not None
    }
    shape = np.shape(args["rewards"])
    columns = {name: flat(value, shape) for name, value in args.items() if name not in NOT_PER_STEP}
    indices = np.moveaxis(np.arange(np.prod(shape)).reshape(shape), args.get("axis", 0), -1)
    if "offsets" in args:
        lines = [indices[start:end] for start, end in pairwise(args["offsets"])]
    else:
        lines = [indices[others] for others in np.ndindex(indices.shape[:-1])]
    bootstraps = np.asarray(args.get("bootstrap", 0)).astype(np.float64).ravel()

    for line, bootstrap in zip(lines, np.broadcast_to(bootstraps, len(lines)), strict=True):
        times = list(
            enumerate(line.tolist(), int(line[0]) if "offsets" in args and len(line) else 0)
        )
        head = args.get("head", 0)
        steps = [
            SimpleNamespace(index=index, t=t, **{name: at[index] for name, at in columns.items()})
            for t, index in (times[head:] + times[:head])[: args.get("size")]
            if columns["mask"][index]
        ]
        if not args.get("reverse", True):
            steps.reverse()
        for step, following in pairwise([*steps, None]):
            step.goes_on = not (step.terminated or step.truncated or following is None)
            step.value_after = value_after(step, following, float(bootstrap))
        yield steps


def expected(formula, outputs, args):
    """The exact results and their S, as two arrays with one row an output."""
    shape = np.shape(args["x"] if "x" in args else args["rewards"])
    values, scales = np.zeros((2, outputs, np.prod(shape)))
    if formula is nstep_transitions:
        values[2] = -1
    for steps in sequences(args):
        for step, results in zip(steps, formula(steps), strict=True):
            values[:, step.index] = [result.value for result in results]
            scales[:, step.index] = [result.scale for result in results]
    if "at" in args:
        return values[:, args["at"]], scales[:, args["at"]]
    return values.reshape(outputs, *shape), scales.reshape(outputs, *shape)


def expected_without_time(formula, shape, args):
    pairs = np.reshape([(result.value, result.scale) for result in formula(**args)], (-1, 2))
    return pairs.T.reshape(2, 1, *shape)


def episodes(args):
    """Yields (sequence, start, length, Bounded return, ending) for each episode."""
    for sequence, steps in enumerate(sequences(args)):
        totals, first = returns(steps), 0
        for last, step in enumerate(steps):
            if not step.goes_on:
                ending = 1 if step.terminated else 2 if step.truncated else 0
                yield sequence, steps[first].t, last - first + 1, totals[first][0], ending
                first = last + 1


def assert_accurate(got, values, scales):
    relative, floor = (1e-9, 2.0**-1000) if got.dtype == np.float64 else (2.0**-23, 2.0**-126)
    assert got.shape == np.shape(values)
    errors = np.abs(got.astype(np.float64) - values)
    wrong = ~(errors <= relative * np.asarray(scales) + floor)
    assert not wrong.any(), f"at {np.argwhere(wrong)[0]}: {got[wrong][0]}, not {values[wrong][0]}"
