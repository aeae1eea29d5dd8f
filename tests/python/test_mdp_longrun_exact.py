"""The true gains are never outside a reported bound, by exact fractions and by a linear program."""

import os
from fractions import Fraction

import longrun_reference as exact
import numpy as np
import pytest
from backends import import_framework
from mdp_reference import Row, chain_of, rescaled
from test_mdp_exact import as_policy, assert_within, model_of, random_policies

from backsweep import mdp

TRIALS = int(os.environ.get("BACKSWEEP_TEST_TRIALS", "40"))

# The rewards, and the weights of a pair's rows. Single rows make periods and separate classes.
KINDS = {
    "ties": ([0, 0, 0, 1, -1], [1, 1, 2]),
    "mixed": ([-3, -2, -0.7, 0, 0.1, 1, 2], [1, 1, 2, 3, 200]),
    "near ties": ([0.3, 0.1 + 0.2, 0.3 + 1e-12, 0.3 + 1e-7, 0.3 - 1e-5], [1, 2, 3]),
    "rare rows": ([-1, 0, 0.5, 1, 2], [1, 1, 1e-4, 1e-8]),
    "millions": ([-3e6, 1e6, 1e6 + 1, 7e6], [1, 2, 3, 200]),
}


def random_models(rng, kind, most_states=5):
    """One model, as the library's and as the reference's."""
    rewards, weights = KINDS[kind]
    states, ending = int(rng.integers(1, most_states + 1)), rng.choice([0, 0, 0.1])
    table = {state: {} for state in range(states)}
    reference = {state: {} for state in range(states)}
    for state in range(states):
        least_next = state if rng.random() < 0.3 else 0
        for action in range(rng.integers(1, 3) if state == 0 or rng.random() > ending else 0):
            shares = rng.choice(weights, rng.choice([1, 1, 2, 3]))
            table[state][action] = rows = [
                (
                    p,
                    int(rng.integers(least_next, states)),
                    rng.choice(rewards),
                    rng.random() < ending,
                )
                for p in shares / shares.sum()
            ]
            reference[state][action] = [
                Row(next_state, p, Fraction(float(reward)), ends)
                for p, (_, next_state, reward, ends) in zip(
                    rescaled(row[0] for row in rows), rows, strict=True
                )
            ]
    return model_of(table), reference


def assert_describes(result, chain, kind, about):
    assert_within(result.gains, exact.gains(chain), result.error_bound, about)
    bias = exact.bias(chain)
    if kind != "rare rows":  # where one rounding of a gain is collected for 10^16 steps
        size = max(map(abs, [*bias.values(), *KINDS[kind][0]]))
        assert_within(result.bias, bias, 1e-8 * size, about)


@pytest.mark.parametrize("kind", KINDS)
def test_the_best_gains(rng, kind):
    for trial in range(TRIALS):
        model, reference = random_models(rng, kind)
        minimize = trial % 3 == 0
        best = mdp.average(model, minimize=minimize)
        assert best.error_bound <= (1e-4 if kind == "millions" else 1e-6), reference
        truth = exact.best_gains(reference, min if minimize else max)
        assert_within(best.gains, truth, best.error_bound, reference)
        assert_describes(best, chain_of(reference, as_policy(best.policy)), kind, reference)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gains_of_a_policy(rng, kind):
    for _ in range(TRIALS):
        model, reference = random_models(rng, kind, 7)
        weights, policy = random_policies(rng, model, reference)
        result = mdp.average(model, weights)
        assert result.error_bound <= (1e-4 if kind == "millions" else 1e-6), reference
        assert_describes(result, chain_of(reference, policy), kind, (reference, policy))


@pytest.mark.parametrize("kind", ["mixed", "rare rows"])
def test_visits_and_shares(rng, kind):
    for _ in range(TRIALS // 2):
        model, reference = random_models(rng, kind)
        weights, policy = random_policies(rng, model, reference)
        chain, gamma = chain_of(reference, policy), rng.choice([0, 0.5, 0.99, 1 - 1e-12])
        start = np.bincount(rng.integers(len(reference), size=2), minlength=len(reference)) / 2
        exact_start = dict(enumerate(map(Fraction, start)))
        for found, truth in [
            (mdp.stationary(model, weights, start=start), exact.shares(chain, exact_start)),
            (
                mdp.occupancy(model, weights, gamma=gamma, start=start),
                exact.occupancy(chain, Fraction(gamma), exact_start),
            ),
        ]:
            np.testing.assert_allclose(found, [float(truth[s]) for s in model.states], rtol=1e-12)


def test_the_best_gains_solve_the_linear_program(rng):
    """Puterman's, for several classes: the least g with g >= Pg and g + h >= r + Ph."""
    linprog = import_framework("scipy.optimize").linprog
    for _ in range(TRIALS // 4):
        count, reach = int(rng.integers(20, 200)), rng.choice([2, 5, 200])
        states, actions = np.divmod(np.arange(3 * count), 3)
        lowest = states - states % rng.choice([7, 30, 200])  # a run never goes back a block
        transitions = np.zeros((3 * count, count))
        for share in [0.5, 0.25, 0.25][: rng.integers(1, 4)]:
            nexts = np.clip(states + rng.integers(-reach, reach + 1, 3 * count), lowest, count - 1)
            transitions[np.arange(3 * count), nexts] += share
        transitions /= transitions.sum(1, keepdims=True)
        rewards = rng.integers(-9, 10, 3 * count) - states / 16
        best = mdp.average(mdp.Model.from_pairs(states, actions, transitions, rewards))

        here = np.eye(count)[states]
        step = transitions - here
        program = linprog(
            np.repeat([1, 0], count),
            np.block([[step, 0 * step], [-here, step]]),
            np.concatenate([0 * rewards, -rewards]),
            bounds=(None, None),
        )
        assert best.error_bound <= 1e-6
        np.testing.assert_allclose(best.gains, program.x[:count], rtol=0, atol=1e-6)
        # No action that keeps the gain would raise the bias.
        advantages = rewards + step @ best.bias - best.gains[states]
        assert advantages[step @ best.gains >= 0].max() <= 1e-6


def neighbours(rng, shape):
    """Lists of a neighbour for each state, with the scale of those steps' weights."""
    states = np.arange(1500)
    if shape == "cube":
        cube = states.reshape(10, 10, 15)
        return [(np.roll(cube, 1, axis).ravel(), 1) for axis in range(3)]
    if shape == "layers":
        return [((states // 30 * 30 + rng.integers(30, 60, 1500)) % 1500, 1) for _ in range(3)]
    size = {"clusters": 150, "small clusters": 15}[shape]
    near = [(states // size * size + rng.integers(size, size=1500), 1) for _ in range(3)]
    return [*near, ((states + size) % 1500, 2.0**-30)]


@pytest.mark.parametrize("shape", ["cube", "layers", "clusters", "small clusters"])
def test_classes_too_large_to_eliminate(rng, shape):
    """Where a step weighs the same both ways, shares are in proportion to the states' weights."""
    weights = np.zeros((1500, 1500))
    for others, scale in neighbours(rng, shape):
        weights[np.arange(1500), others] += scale * rng.integers(1, 5, 1500)
    weights += weights.T
    totals, rewards = weights.sum(1), rng.integers(-9, 10, 1500)
    transitions = weights / totals[:, None]
    chain = mdp.Model.from_arrays(transitions, rewards)
    np.testing.assert_allclose(mdp.stationary(chain, None), totals / totals.sum(), rtol=1e-10)

    result = mdp.average(chain)
    truth = sum(Fraction(t) * int(r) for t, r in zip(totals, rewards, strict=True))
    # Rounding the probabilities moves the truth by far less than this.
    assert abs(result.gains[0] - truth / sum(map(Fraction, totals))) <= result.error_bound + 1e-14
    assert result.error_bound <= 1e-9
    gaps = rewards + transitions @ result.bias - result.bias - result.gains
    assert abs(gaps).max() <= 1e-12 * abs(result.bias).max()

    visits = mdp.occupancy(chain, None, gamma=0.999, start=0)
    np.testing.assert_allclose(
        visits - 0.999 * visits @ transitions, np.eye(1, 1500)[0], atol=1e-12
    )
