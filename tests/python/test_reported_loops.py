"""Faulty loops from public reports, in our own words. The expected findings are model-labelled."""

import numpy as np
import pytest

from backsweep import probe

REPORTED = []


def reported(estimator, kind, where=None, **yours):
    """`yours` has some of the terms that the report describes: `values_1` is `values[t+1]`."""

    def add(function):
        REPORTED.append(pytest.param(estimator, function, kind, where, yours, id=function.__name__))
        return function

    return add


def whitened(x):
    return (x - x.mean()) / (x.std() + 1e-5)


@reported("gae", "other_formula", "inside", values_0=-0.9)
def own_value_inside_the_discount(rewards, discounts, values, last_value, lam):
    """Reported to AI4Finance-Foundation/ElegantRL."""
    out, ahead = np.zeros(len(rewards)), last_value
    for t in reversed(range(len(rewards))):
        out[t] = rewards[t] + discounts[t] * (ahead - values[t])
        ahead = values[t] + lam * out[t]
    return whitened(out)


def windows(rewards, gamma, n):
    padded = np.append(rewards, np.zeros(n))
    return sum(gamma**k * padded[k : k + len(rewards)] for k in range(n))


@reported("nstep_returns", "bootstrap_discounted_once", "inside", values_3=0.9)
def value_discounted_once(rewards, values, last_value, gamma, n_step):
    """Reported to jakegrigsby/AdvancedPacmanDQNs."""
    return windows(rewards, gamma, n_step) + gamma * np.append(
        values[n_step:], [last_value] * n_step
    )


@reported("returns", "other_formula", "inside", result_1=1.9)
def stored_one_step_early(rewards, gamma):
    """Reported to shehzaadzd/MINERVA: the change that was proposed there."""
    out, total = rewards.astype(float), 0
    for t in range(len(out) - 1, 0, -1):
        out[t - 1] = total = out[t] + gamma * total
    return out


@reported("lambda_returns", "other_formula", "terminated", next_values_0=1)
def next_value_in_place_of_the_last_reward(rewards, dones, next_values, gamma, td_lambda):
    """Reported to bold-lab-ai/JaxMARL."""
    out, total = np.zeros(len(rewards)), next_values[-1]
    for t in reversed(range(len(rewards))):
        going_on = rewards[t] + gamma * (td_lambda * total + (1 - td_lambda) * next_values[t])
        out[t] = total = next_values[t] if dones[t] else going_on
    return out


@reported("nstep_returns", "other_formula", "inside", values_0=1)
def own_value_undiscounted(rewards, values, gamma, n):
    """Reported to ZiyuanMa/DHC."""
    return windows(rewards, gamma, n) + values


@reported("td_targets", "other_formula", "inside", rewards_0=0)
def reward_left_out(rewards, next_values, dones, gamma):
    """Reported to PacktPublishing/Tensorflow-2-Reinforcement-Learning-Cookbook."""
    return np.where(dones, rewards, gamma * next_values)


def carried_value(rewards, stored, dones, last_value, gamma, lam):
    ahead = last_value * (1 - dones[-1])
    out = np.full(len(rewards), rewards[-1] + gamma * ahead)
    for t in reversed(range(len(rewards) - 1)):
        out[t] = rewards[t] + gamma * (1 - dones[t]) * (ahead + lam * (out[t + 1] - ahead))
        ahead = stored[t]
    return out


@reported("lambda_returns", "other_formula", "last-1", bootstrap=0.27)
def bootstrap_used_for_two_steps(rewards, values, dones, last_value, gamma, lam):
    """Reported to mttga/purejaxql."""
    return carried_value(rewards, values, dones, last_value, gamma, lam)


@reported("lambda_returns", "other_formula", "inside", next_values_1=0.27)
def next_value_carried_back_a_step(rewards, next_values, dones, gamma, lam):
    """Reported to keraJLi/rejax."""
    return carried_value(rewards, next_values, dones, next_values[-1], gamma, lam)


@reported("gae", "trace_missing_gamma", "inside", result_1=0.7)
def trace_of_lam_alone(reward, nonterminal, next_v_pred, v_pred, gamma, lambd):
    """Reported to chainer/chainerrl."""
    out, carried = np.zeros(len(reward)), 0
    for t in reversed(range(len(reward))):
        error = reward[t] + gamma * nonterminal[t] * next_v_pred[t] - v_pred[t]
        out[t] = carried = error + lambd * carried * nonterminal[t]
    return out


@reported("returns", "discount_from_start")
def discounted_but_never_summed(r, gamma=0.99):
    """Reported to hunkim/ReinforcementZeroToAll."""
    return whitened(r * gamma ** np.arange(len(r)))


@pytest.mark.parametrize(("estimator", "function", "kind", "where", "yours"), REPORTED)
def test_a_reported_loop_is_explained(estimator, function, kind, where, yours):
    report = probe(estimator, function)
    assert kind in [finding.kind for finding in report.findings], report
    formulas = {formula.where: formula.yours for formula in report.findings[0].formulas}
    for name, weight in yours.items():
        source, _, offset = name.rpartition("_")
        term = f"{source}[t+{offset}]".replace("+0", "") if source else name
        assert formulas[where].get(term, 0) == pytest.approx(weight), report
