"""Right and faulty loops, spelled as people write them. They share nothing with the catalogue.

A loop takes one sequence `d` (see `Rollout`) and gives a number for each step.
"""

import copy
import functools
from collections import namedtuple

import numpy as np

ESTIMATORS = ("returns", "gae", "lambda_returns", "nstep_returns")
Loop = namedtuple("Loop", "kind estimator function needs")
RIGHT, FAULTY = [], []


class Rollout:
    """`after` is the value of the state that each step led to, terminal or not."""

    def __init__(self, rewards, gamma, **given):
        size, dtype = len(rewards), np.result_type(rewards.dtype, np.float32)
        self.r, self.gamma, self.lam, self.n = rewards, gamma, given.get("lam"), given.get("n")
        self.v = given.get("values", np.zeros(size, dtype))
        self.term = given.get("terminated", np.zeros(size, bool))
        self.trunc = given.get("truncated", np.zeros(size, bool))
        self.mask = given.get("mask", np.ones(size, bool))
        self.last = dtype.type(given.get("bootstrap", 0))
        self.final = given.get("truncated_values", given.get("next_values", np.zeros(size, dtype)))
        self.given_next = given.get("next_values")

    @property
    def steps(self):
        return range(len(self.r))

    @property
    def done(self):
        return self.term | self.trunc

    @property
    def following(self):
        """The next row's value, which after an episode's end is that of the reset state."""
        last = self.last if self.given_next is None else self.given_next[-1]
        return np.append(self.v[1:], last)

    @property
    def after(self):
        plain = self.following if self.given_next is None else self.given_next
        return np.where(self.trunc, self.final, plain)

    @property
    def deltas(self):
        return self.r + self.gamma * self.after * ~self.term - self.v

    @property
    def paid(self):
        """The rewards, with the discounted value added wherever a sum stops."""
        stops = self.done | (np.arange(len(self.r)) == len(self.r) - 1)
        return self.r + self.gamma * self.after * (stops & ~self.term)

    def episodes(self):
        return [part for part in np.split(self.steps, np.flatnonzero(self.done) + 1) if len(part)]

    def but(self, **changes):
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def unmasked(self):
        return self.but(**{name: x[self.mask] for name, x in vars(self).items() if np.ndim(x)})


def run(loop, rewards, gamma, **given):
    """Run a loop on one sequence. Unless its mistake is about the mask, it skips masked steps."""
    d = Rollout(rewards, gamma, **given).but(is_gae=loop.estimator == "gae")
    if not d.mask.any():
        return np.zeros(len(rewards), rewards.dtype)
    if "mask" in loop.needs:
        return np.asarray(loop.function(d))
    kept = np.asarray(loop.function(d.unmasked()))
    result = np.zeros(len(rewards), kept.dtype)
    result[d.mask] = kept
    return result


def register(kind, estimators, needs=""):
    """`needs` is what the data must have. With no estimators named, the loop wraps a right one."""

    def add(function):
        for estimator in estimators.split() or ESTIMATORS["values" in needs :]:

            def bound(d, estimator=estimator):
                return function(d) if estimators else function(d, TEXTBOOK[estimator])

            functools.update_wrapper(bound, function)
            (FAULTY if kind else RIGHT).append(Loop(kind, estimator, bound, needs.split()))
        return function

    return add


def backwards(terms, decays, carry=0):
    out = []
    for term, decay in zip(terms[::-1], np.broadcast_to(decays, len(terms))[::-1], strict=True):
        carry = term + decay * carry
        out.append(carry)
    return np.array(out[::-1])


def like(d, x):
    return np.asarray(x, d.v.dtype)


def to_bfloat16(x):
    bits = np.asarray(x, np.float32).view(np.uint32)
    return np.uint32((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000).view(np.float32)


# Right loops.


@register(None, "returns")
def recursion(d):
    out, total, after = np.zeros_like(d.v), d.after[-1], d.after
    for t in reversed(d.steps):
        if d.done[t]:
            total = 0 if d.term[t] else after[t]
        out[t] = total = d.r[t] + d.gamma * total
    return out


@register(None, "returns")
def powers(d):
    paid = d.paid
    return [
        (paid[t : part[-1] + 1] * like(d, d.gamma) ** like(d, range(part[-1] + 1 - t))).sum()
        for part in d.episodes()
        for t in part
    ]


@register(None, "returns")
def python_floats(d):
    paid, decays = d.paid.tolist(), (d.gamma * ~d.done).tolist()
    return backwards(paid, decays).tolist()


@register(None, "gae")
def trace(d):
    out, advantage, after = np.zeros_like(d.v), 0, d.after
    for t in reversed(d.steps):
        delta = d.r[t] + d.gamma * after[t] * (not d.term[t]) - d.v[t]
        out[t] = advantage = delta + d.gamma * d.lam * (not d.done[t]) * advantage
    return out


@register(None, "gae")
def filter_by_episode(d):
    deltas = d.deltas
    return np.concatenate([backwards(deltas[e], like(d, d.gamma * d.lam)) for e in d.episodes()])


@register(None, "gae")
def lambda_return_minus_values(d):
    return mixture(d) - d.v


@register(None, "lambda_returns")
def mixture(d):
    out, total, after = np.zeros_like(d.v), d.after[-1], d.after
    for t in reversed(d.steps):
        ahead = after[t] if d.done[t] else (1 - d.lam) * after[t] + d.lam * total
        out[t] = total = d.r[t] + d.gamma * ahead * (not d.term[t])
    return out


@register(None, "lambda_returns")
def advantages_plus_values(d):
    return trace(d) + d.v


@register(None, "nstep_returns")
def window(d):
    out, after = np.zeros_like(d.v), d.after
    for t in d.steps:
        for k in d.steps[t : t + d.n]:
            out[t] += d.gamma ** (k - t) * d.r[k]
            if d.done[k]:
                break
        out[t] += d.gamma ** (k - t + 1) * after[k] * (not d.term[k])
    return out


@register(None, "nstep_returns")
def repeated_backups(d):
    targets = after = d.after
    for _ in range(d.n):
        out = d.r + d.gamma * np.where(d.done, after, targets) * ~d.term
        targets = np.append(out[1:], after[-1])
    return out


TEXTBOOK = dict(zip(ESTIMATORS, (recursion, trace, mixture, window), strict=True))


# The order of the sum, and its discounts.


@register("forward_pass", "returns")
def running_sum(d):
    out, total = [], 0
    for reward, done in zip(d.r, d.done, strict=True):
        total = reward + d.gamma * total
        out.append(total)
        total = 0 if done else total
    return out


@register("forward_pass", "returns")
def running_sum_inserted_in_front(d):
    out, total = [], 0
    for reward, done in zip(d.r, d.done, strict=True):
        total = reward + d.gamma * (0 if done else total)
        out.insert(0, total)
    return out


@register("forward_pass", "returns")
def running_sum_by_episode_reversed(d):
    return np.concatenate([backwards(d.r[e][::-1], d.gamma) for e in d.episodes()])


@register("forward_pass", "returns")
def running_sum_with_bootstraps(d):
    return np.concatenate([backwards(d.paid[e][::-1], d.gamma)[::-1] for e in d.episodes()])


@register("forward_pass", "returns")
def recursion_without_reversed(d):
    out, total = np.zeros_like(d.v), d.after[-1]
    for t in d.steps:
        if d.done[t]:
            total = 0 if d.term[t] else d.after[t]
        out[t] = total = d.r[t] + d.gamma * total
    return out


@register("forward_pass", "returns")
def discounted_total_so_far(d):
    return np.concatenate([(d.r[e] * d.gamma ** like(d, e - e[0])).cumsum() for e in d.episodes()])


@register("forward_pass", "returns gae")
def running_sum_from_each_step(d):
    terms, decay = (d.deltas, d.gamma * d.lam) if d.is_gae else (d.r, d.gamma)
    return [backwards(terms[t : e[-1] + 1][::-1], decay)[0] for e in d.episodes() for t in e]


@register("forward_pass", "gae")
def trace_without_reversed(d):
    return backwards(d.deltas[::-1], (d.gamma * d.lam * ~d.done)[::-1])[::-1]


@register("forward_pass", "gae")
def filter_without_reversing(d):
    parts = [backwards(d.deltas[e][::-1], d.gamma * d.lam)[::-1] for e in d.episodes()]
    return np.concatenate(parts)


@register("forward_pass", "gae")
def trace_inserted_in_front(d):
    return trace_without_reversed(d)[::-1]


@register("forward_pass", "lambda_returns")
def mixture_without_reversed(d):
    out, total, after = np.zeros_like(d.v), d.after[-1], d.after
    for t in d.steps:
        ahead = after[t] if d.done[t] else (1 - d.lam) * after[t] + d.lam * total
        out[t] = total = d.r[t] + d.gamma * ahead * (not d.term[t])
    return out


@register("forward_pass", "lambda_returns")
def forward_trace_plus_values(d):
    return trace_without_reversed(d) + d.v


def windows(d):
    """Yield each step, the steps of its window, and the value after that."""
    after = d.after * ~d.term
    for part in d.episodes():
        for t in part:
            used = np.arange(t, min(t + d.n, part[-1] + 1))
            yield t, used, after[used[-1]]


@register("forward_pass", "nstep_returns")
def window_folded_forwards(d):
    return [backwards(d.r[used][::-1], d.gamma, value)[0] for _, used, value in windows(d)]


@register("forward_pass", "nstep_returns")
def window_folded_forwards_then_bootstrapped(d):
    return [
        backwards(d.r[used][::-1], d.gamma)[0] + d.gamma ** len(used) * value
        for _, used, value in windows(d)
    ]


@register("first_reward_discounted", "")
def discount_outside_the_bracket(d, right):
    return right(d.but(r=d.gamma * d.r))


@register("first_reward_discounted", "")
def powers_from_one(d, right):
    return d.gamma * right(d)


@register("first_reward_discounted", "gae")
def trace_powers_from_one(d):
    return backwards(d.gamma * d.lam * d.deltas, d.gamma * d.lam * ~d.done)


@register("discount_from_start", "returns")
def cumsum_of_discounted(d):
    parts = [d.paid[e] * d.gamma ** like(d, range(len(e))) for e in d.episodes()]
    return np.concatenate([part[::-1].cumsum()[::-1] for part in parts])


@register("discount_from_start", "returns")
def power_of_the_row(d):
    return backwards(d.paid * d.gamma ** like(d, d.steps), ~d.done)


@register("discount_from_start", "returns")
def bootstrap_added_to_the_cumsum(d):
    out = []
    for e in d.episodes():
        value = d.after[e[-1]] * (not d.term[e[-1]])
        out += [
            sum(d.gamma**k * d.r[e[k]] for k in range(t, len(e))) + d.gamma ** len(e) * value
            for t in range(len(e))
        ]
    return out


@register("discount_from_start", "gae")
def cumsum_of_discounted_deltas(d):
    parts = [d.deltas[e] * (d.gamma * d.lam) ** like(d, range(len(e))) for e in d.episodes()]
    return np.concatenate([part[::-1].cumsum()[::-1] for part in parts])


@register("discount_from_start", "gae")
def deltas_by_power_of_the_row(d):
    return backwards(d.deltas * (d.gamma * d.lam) ** like(d, d.steps), ~d.done)


@register("discount_from_start", "lambda_returns")
def discounted_deltas_plus_values(d):
    return deltas_by_power_of_the_row(d) + d.v


@register("discount_from_start", "lambda_returns nstep_returns")
def scaled_by_power_of_the_row(d):
    return (window if d.n else mixture)(d) * d.gamma ** like(d, d.steps)


@register("discount_from_start", "nstep_returns")
def window_by_power_of_the_row(d):
    return [
        (d.gamma**used * d.r[used]).sum() + d.gamma ** len(used) * value
        for _, used, value in windows(d)
    ]


@register("whole_episode_return", "")
def first_result_for_every_step(d, right):
    out = right(d)
    return np.concatenate([np.full(len(e), out[e[0]]) for e in d.episodes()])


@register("whole_episode_return", "returns")
def total_reward_for_every_step(d):
    return np.concatenate([np.full(len(e), d.r[e].sum()) for e in d.episodes()])


@register("whole_episode_return", "returns")
def discounted_total_for_every_step(d):
    totals = [(d.r[e] * d.gamma ** like(d, range(len(e)))).sum() for e in d.episodes()]
    return np.repeat(totals, [len(e) for e in d.episodes()])


@register("whole_episode_return", "gae")
def episode_return_minus_values(d):
    return first_result_for_every_step(d, recursion) - d.v


@register("trace_missing_gamma", "gae")
def trace_of_lam_alone(d):
    return backwards(d.deltas, like(d, d.lam * ~d.done))


@register("trace_missing_gamma", "lambda_returns")
def trace_of_lam_alone_plus_values(d):
    return trace_of_lam_alone(d) + d.v


@register("trace_missing_gamma", "lambda_returns")
def mixture_discounts_the_value_only(d):
    stops = d.done | (np.arange(len(d.r)) == len(d.r) - 1)
    terms = d.r + d.gamma * np.where(stops, 1, 1 - d.lam) * d.after * ~d.term
    return backwards(like(d, terms), like(d, d.lam * ~d.done))


@register("wrong_gamma", "")
def another_gamma(d, right):
    return right(d.but(gamma=0.97))


@register("wrong_gamma", "")
def no_discount(d, right):
    return right(d.but(gamma=1.0))


@register("wrong_lam", "gae lambda_returns")
def another_lam(d):
    return trace(d.but(lam=0.6)) if d.is_gae else mixture(d.but(lam=0.6))


@register("wrong_lam", "gae")
def trace_of_gamma_alone(d):
    return backwards(d.deltas, like(d, d.gamma * ~d.done))


@register("wrong_lam", "gae")
def deltas_alone(d):
    return d.deltas


# The ends of episodes.


@register("truncation_as_termination", "", "truncated")
def one_done_flag(d, right):
    return right(d.but(term=d.done, trunc=d.trunc & False))


@register("truncation_ignored", "", "terminated truncated")
def terminated_alone(d, right):
    return right(d.but(trunc=d.trunc & False))


@register("truncation_ignored", "", "truncated values")
def terminated_alone_on_the_next_row(d, right):
    return right(d.but(trunc=d.trunc & False, given_next=None, last=d.following[-1]))


@register("bootstrap_from_reset_state", "", "truncated values")
def value_of_the_next_row(d, right):
    return right(d.but(final=d.following))


@register("bootstrap_from_current_state", "", "truncated values")
def timeout_adds_own_value(d, right):
    return right(
        d.but(r=d.r + d.gamma * d.v * (d.trunc & ~d.term), term=d.done, trunc=d.trunc & False)
    )


@register("bootstrap_from_current_state", "", "bootstrap values")
def last_value_repeated(d, right):
    return right(d.but(last=d.v[-1]))


@register("bootstrap_from_current_state", "", "bootstrap truncated values")
def own_value_wherever_cut(d, right):
    return right(d.but(last=d.v[-1], final=d.v))


@register("bootstrap_from_current_state", "", "values")
def own_value_at_every_step(d, right):
    return right(d.but(given_next=d.v, final=d.v))


@register("bootstrap_dropped", "", "bootstrap")
def starts_from_zero(d, right):
    return right(d.but(last=0 * d.last))


@register("bootstrap_dropped", "", "bootstrap")
def last_step_is_terminal(d, right):
    return right(d.but(term=np.append(d.term[:-1], True)))


@register("last_step_skipped", "gae", "bootstrap")
def last_step_skipped(d):
    return backwards(np.append(d.deltas[:-1], 0 * d.last), like(d, d.gamma * d.lam * ~d.done))


@register("bootstrap_dropped", "nstep_returns", "bootstrap")
def window_of_rewards_alone(d):
    return [(d.gamma ** like(d, used - t) * d.r[used]).sum() for t, used, _ in windows(d)]


@register("flags_shifted", "", "terminated")
def flag_of_the_next_row(d, right):
    return right(d.but(term=np.append(d.term[1:], False), trunc=np.append(d.trunc[1:], False)))


@register("flags_shifted", "", "terminated")
def flag_of_the_next_row_but_the_last(d, right):
    return right(d.but(term=np.append(d.term[1:], d.term[-1])))


@register("flags_shifted", "", "terminated")
def flags_of_the_next_row_but_the_last(d, right):
    term, trunc = (np.append(flags[1:], flags[-1]) for flags in (d.term, d.trunc))
    return right(d.but(term=term, trunc=trunc))


@register("flags_shifted", "", "terminated")
def flag_of_the_row_before(d, right):
    return right(d.but(term=np.append(False, d.term[:-1]), trunc=np.append(False, d.trunc[:-1])))


@register("flags_shifted", "", "terminated")
def flags_rolled(d, right):
    return right(d.but(term=np.roll(d.term, 1), trunc=np.roll(d.trunc, 1)))


@register("flags_shifted", "returns", "terminated")
def reset_after_the_step(d):
    out, total, after = np.zeros_like(d.v), d.after[-1], d.after
    for t in reversed(d.steps):
        out[t] = total = d.r[t] + d.gamma * total
        total = after[t - 1] if d.trunc[t - 1] else total
        total = 0 if d.term[t] else total
    return out


@register("flags_shifted", "gae", "terminated")
def trace_cut_by_the_next_flag(d):
    return backwards(d.deltas, like(d, d.gamma * d.lam * ~np.append(d.done[1:], False)))


@register("trace_not_cut", "gae", "terminated")
def one_filter_over_all(d):
    return backwards(d.deltas, like(d, d.gamma * d.lam))


@register("trace_not_cut", "gae", "terminated truncated bootstrap")
def trace_cut_at_terminations_only(d):
    return backwards(d.deltas, like(d, d.gamma * d.lam * ~d.term))


@register("trace_not_cut", "lambda_returns", "terminated")
def one_filter_plus_values(d):
    return one_filter_over_all(d) + d.v


@register("trace_not_cut", "lambda_returns", "terminated")
def only_the_value_is_cut(d):
    after = d.after * ~d.term
    return backwards(d.r + d.gamma * (1 - d.lam) * after, like(d, d.gamma * d.lam), after[-1])


@register("trace_not_cut", "returns nstep_returns", "terminated")
def terminated_unused(d):
    return (window if d.n else recursion)(d.but(term=d.term & False))


@register("trace_not_cut", "nstep_returns", "terminated")
def window_without_break(d):
    ahead = windows(d.but(term=d.term & False))
    return [
        (d.gamma ** (used - t) * d.r[used]).sum()
        + d.gamma ** len(used) * value * ~d.term[used].any()
        for t, used, value in ahead
    ]


@register("termination_ignored", "gae lambda_returns", "terminated")
def no_done_flag(d):
    return (trace if d.is_gae else mixture)(d.but(term=d.term & False))


@register("termination_as_truncation", "gae", "terminated")
def only_the_trace_is_cut(d):
    after = np.where(d.term, d.following if d.given_next is None else d.given_next, d.after)
    return backwards(d.r + d.gamma * after - d.v, like(d, d.gamma * d.lam * ~d.done))


@register("last_step_skipped", "returns")
def range_stops_short(d):
    return backwards(np.append(d.paid[:-1], 0 * d.last), like(d, d.gamma * ~d.done))


@register("wrong_n", "nstep_returns")
def one_reward_too_many(d):
    return window(d.but(n=d.n + 1))


@register("wrong_n", "nstep_returns")
def one_reward_too_few(d):
    return repeated_backups(d.but(n=d.n - 1))


@register("bootstrap_discounted_once", "nstep_returns")
def gamma_for_its_power(d):
    return [
        (d.gamma ** (used - t) * d.r[used]).sum() + d.gamma * value for t, used, value in windows(d)
    ]


@register("values_not_subtracted", "gae")
def second_of_the_pair(d):
    return mixture(d)


@register("order_reversed", "")
def appended_and_left_so(d, right):
    return right(d)[::-1]


# Masks.


@register("mask_ends_episode", "", "mask")
def times_the_next_mask(d, right):
    return right(d.but(term=d.term | np.append(~d.mask[1:], False))) * d.mask


@register("mask_ends_episode", "", "mask")
def masked_step_is_done(d, right):
    return right(d.but(r=d.r * d.mask, v=d.v * d.mask, term=d.term | ~d.mask))


@register("mask_ends_episode", "returns", "mask")
def total_times_the_mask(d):
    return backwards(d.paid * d.mask, like(d, d.gamma * ~d.done * d.mask))


@register("mask_ends_episode", "gae", "mask")
def advantage_times_the_mask(d):
    return backwards(d.deltas * d.mask, like(d, d.gamma * d.lam * ~d.done * d.mask))


@register("mask_ignored", "", "mask")
def mask_unused(d, right):
    return right(d)


@register("mask_ignored", "", "mask")
def inputs_times_the_mask(d, right):
    return right(d.but(r=d.r * d.mask, v=d.v * d.mask)) * d.mask


@register("mask_ignored", "", "mask")
def rewards_times_the_mask(d, right):
    return right(d.but(r=d.r * d.mask)) * d.mask


@register("mask_ignored", "gae", "mask")
def deltas_times_the_mask(d):
    return backwards(d.deltas * d.mask, like(d, d.gamma * d.lam * ~d.done))


# Types.


@register("integer_rounding", "", "integers")
def stored_in_integers(d, right):
    return np.asarray(right(d)).astype(d.r.dtype)


@register("integer_rounding", "", "integers")
def stored_in_integers_then_floats(d, right):
    return np.trunc(right(d))


@register("integer_rounding", "returns", "integers")
def read_back_from_integers(d):
    out = np.zeros_like(d.r)
    for t in reversed(d.steps):
        ahead = d.after[t] if d.done[t] or t == d.steps[-1] else out[t + 1]
        out[t] = d.r[t] + d.gamma * ahead * (not d.term[t])
    return out


@register("integer_rounding", "gae", "integers")
def trace_read_back_from_integers(d):
    out, deltas = np.zeros(len(d.r) + 1, d.r.dtype), d.deltas
    for t in reversed(d.steps):
        out[t] = deltas[t] + d.gamma * d.lam * (not d.done[t]) * out[t + 1]
    return out[:-1]


@register("integer_rounding", "gae", "integers")
def deltas_stored_in_integers(d):
    return backwards(np.trunc(d.deltas), like(d, d.gamma * d.lam * ~d.done))


@register("integer_rounding", "nstep_returns", "integers")
def window_added_up_in_integers(d):
    out = np.zeros_like(d.r)
    for t, used, value in windows(d):
        for k in used:
            out[t] += d.gamma ** (k - t) * d.r[k]
        out[t] += d.gamma ** len(used) * value
    return out


@register("low_precision", "returns gae")
def carried_in_bfloat16(d):
    terms, decay = (d.deltas, d.gamma * d.lam) if d.is_gae else (d.paid, d.gamma)
    out, total = np.zeros_like(d.v), 0
    for t in reversed(d.steps):
        kept = to_bfloat16(to_bfloat16(decay) * total * (not d.done[t]))
        out[t] = total = to_bfloat16(to_bfloat16(terms[t]) + kept)
    return out


@register("low_precision", "")
def computed_in_float16(d, right):
    halves = {name: np.float16(x) for name, x in vars(d).items() if name in ("r", "v", "last")}
    return like(d, right(d.but(**halves)))


@register("low_precision", "")
def inputs_in_bfloat16(d, right):
    return right(d.but(r=like(d, to_bfloat16(d.r)), v=like(d, to_bfloat16(d.v))))


@register("last_reward_dropped", "returns", "terminated")
def whole_sum_cleared(d):
    out, total, after = np.zeros_like(d.v), d.after[-1], d.after
    for t in reversed(d.steps):
        ahead = after[t] if d.trunc[t] else total
        out[t] = total = (d.r[t] + d.gamma * ahead) * (not d.term[t])
    return out


@register("rewards_shifted", "")
def reward_of_the_next_step(d, right):
    return right(d.but(r=np.append(d.r[1:], 0 * d.r[0])))
