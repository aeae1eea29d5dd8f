"""Each state's error under rtol, and shapes of model that need a method of their own."""

from contextlib import suppress
from fractions import Fraction

import mdp_reference as exact
import numpy as np
import pytest
from backends import import_framework
from test_mdp_exact import TRIALS, as_policy, model_of, random_models, random_policies

from backsweep import mdp

RTOL = 1e-9


def assert_relative(result, truth, tol=0, about=""):
    for state, value in truth.items():
        error = abs(Fraction(result.values.flat[state]) - value)
        assert error <= min(max(RTOL * abs(value), tol), result.error_bound), about


def scaled_models(rng, sign, chances):
    """Rewards of one sign never cancel, so rtol alone must do, however far apart their sizes.

    With `chances`, some of the rows that end pay 1, and no others.
    """
    _, reference = random_models(rng, "mostly none")
    for actions in reference.values():
        for rows in actions.values():
            scale = sign * Fraction(2) ** int(rng.integers(-200, 20))
            rows[:] = [
                exact.Row(
                    to, share, sign * (ends and pay > 0) if chances else scale * abs(pay), ends
                )
                for to, share, pay, ends in rows
            ]
    table = {
        state: {
            action: [(float(share), to, float(reward), ends) for to, share, reward, ends in rows]
            for action, rows in actions.items()
        }
        for state, actions in reference.items()
    }
    return model_of(table), reference


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("gamma", "chances"), [(0, False), (0.9, False), (1 - 1e-9, False), (1, False), (1, True)]
)
def test_each_value_is_within_its_own_share(rng, gamma, chances, sign):
    for _ in range(2 * TRIALS if chances else TRIALS // 3):
        model, reference = scaled_models(rng, sign, chances)
        weights, policy = random_policies(rng, model, reference)
        settings = {"gamma": gamma, "rtol": RTOL}
        steps = exact.by_step(reference, [None] * 3, Fraction(gamma))
        assert_relative(mdp.solve(model, horizon=3, **settings), steps[0], about=reference)
        try:
            truth = exact.solve(reference, Fraction(gamma))
            followed = exact.evaluate(reference, policy, Fraction(gamma))
        except exact.NoValueError:
            continue
        solution = mdp.solve(model, **settings)
        assert_relative(solution, truth, about=reference)
        earned = exact.evaluate(reference, as_policy(solution.policy), Fraction(gamma))
        assert_relative(solution, earned, about=reference)
        assert_relative(mdp.evaluate(model, weights, **settings), followed, about=reference)


def walk(length, up):
    """The goal is past the last state, and failure before the first."""
    table = {
        state: {
            0: [(up, state + 1, float(state == length - 1), False), (1 - up, state - 1, 0, False)]
        }
        for state in range(1, length)
    }
    return {0: {}, length: {}} | table


def test_chances_of_any_size_in_one_component():
    """Walking against the wind, a state's chance is about 3^-distance. Dropping back is no use."""
    length = 400
    table = walk(length, 0.25)
    for state in range(2, length):
        table[state][1] = [(1.0, state - 1, 0.0, False)]
    truth = {state: Fraction(3**state - 1, 3**length - 1) for state in range(length)}
    assert_relative(mdp.solve(model_of(table), gamma=1, rtol=RTOL), truth)


def two_wings(length):
    """Leaving by either wing takes `length` wins in a row, and a loss leads back to the middle."""
    table = {length: {0: [(0.75, length - 1, 0.0, False), (0.25, length + 1, 0.0, False)]}}
    for state in {*range(1, 2 * length)} - {length}:
        onward = state + (1 if state > length else -1)
        table[state] = {0: [(0.5, onward, float(onward == 0), False), (0.5, length, 0.0, False)]}
    return model_of(dict(sorted((table | {0: {}, 2 * length: {}}).items())))


def test_runs_of_2_to_the_100_steps():
    assert_relative(mdp.solve(two_wings(100), gamma=1, rtol=RTOL), {100: Fraction(3, 4)})


def test_runs_beyond_float64_are_not_blamed_on_the_values():
    with pytest.raises(ValueError, match=r"runs from state \d+ can go on for so long"):
        mdp.solve(two_wings(1200), gamma=1)


def test_rewards_near_underflow():
    model = model_of({0: {0: [(1.0, 0, -1e-300, False)], 1: [(1.0, 0, 1e-300, True)]}})
    solution = mdp.solve(model, gamma=1, rtol=1e-6)
    assert (solution.values.tolist(), solution.policy.tolist()) == ([1e-300], [1])


def test_rewards_that_underflow_do_not_hang():
    table = {
        0: {0: [(1.0, 1, 0.0, False)], 1: [(0.25, 0, 1e-320, False), (0.75, 1, -1e-320, False)]},
        1: {0: [(1.0, 0, 0.0, False)], 1: [(1e-30, 0, -1e-320, False), (1.0, 1, -1e-320, False)]},
    }
    with suppress(ValueError):
        assert_relative(mdp.solve(model_of(table), gamma=1), {0: 0, 1: 0})


def test_a_loop_that_gains_less_than_rounding_is_still_infinite():
    loop = [(1e-300, 0, 3.0, False), (1.0, 0, 0.0, False)]
    with pytest.raises(ValueError, match="state 0 is infinite: from there a policy can go on"):
        mdp.solve(model_of({0: {0: [(1.0, 0, 1.0, True)], 1: loop}}), gamma=1)


def test_a_penalty_that_overflows_is_not_blamed_on_long_runs():
    table = walk(8, 0.5)
    table[3][1] = [(0.75, 3, -1e308, False), (0.25, 2, -1e308, False)]
    with pytest.raises(ValueError, match="rewards or values are too large"):
        mdp.solve(model_of(table), gamma=1)


def test_a_huge_penalty_that_is_never_paid_costs_no_digits():
    table = walk(8, 0.5)
    table[3][1] = [(1 - 2.0**-50, 2, -1e30, False), (2.0**-50, 0, 0.0, False)]
    solution = mdp.solve(model_of(table), gamma=1, tol=1e-12)
    assert_relative(solution, {state: Fraction(state, 8) for state in range(8)})


@pytest.mark.parametrize("gamma", [1 - 1e-9, 1 - 1e-12])
def test_gamma_next_to_1(gamma):
    table = {
        0: {0: [(0.75, 0, -1), (0.25, 1, -1)], 1: [(0.75, 0, -3), (0.25, 1, -3)]},
        1: {0: [(0.75, 1, 1), (0.25, 2, 1)], 1: [(0.25, 0, 3), (0.25, 1, 3), (0.5, 2, 3)]},
        2: {0: [(0.75, 1, -3), (0.25, 2, -3)], 1: [(0.5, 1, 1), (0.5, 2, 1)]},
    }

    def with_rows(make):
        return {
            state: {action: [make(*row) for row in rows] for action, rows in actions.items()}
            for state, actions in table.items()
        }

    reference = with_rows(lambda share, to, pay: exact.Row(to, Fraction(share), pay, False))
    solution = mdp.solve(model_of(with_rows(lambda *row: (*row, False))), gamma=gamma, tol=1)
    assert_relative(solution, exact.solve(reference, Fraction(gamma)), tol=1)


def assert_agrees_with_scipy(transitions, rewards, gamma, solution):
    """The policy's values by sparse LU, and no action that beats them."""
    states = transitions.shape[1]
    actions = len(rewards) // states
    chosen = np.arange(states) * actions + solution.policy[:states]
    system = import_framework("scipy.sparse").identity(states) - gamma * transitions[chosen]
    values = import_framework("scipy.sparse.linalg").spsolve(system.tocsc(), rewards[chosen])
    assert solution.values[:states] == pytest.approx(values, rel=1e-8, abs=solution.error_bound)
    best = (rewards + gamma * transitions @ values).reshape(states, actions).max(1)
    assert best == pytest.approx(values, rel=1e-8, abs=4 * solution.error_bound)


def solve_and_compare(successors, chances, rewards, gamma, **tolerance):
    """`successors` is [states, actions, outcomes]; one past the last state is the end."""
    states, actions, outcomes = successors.shape
    pairs = np.arange(states * actions)
    chances = np.broadcast_to(chances, successors.shape).ravel()
    places = np.repeat(pairs, outcomes), successors.ravel()
    transitions = import_framework("scipy.sparse").csr_matrix(
        (chances, places), (len(pairs), states + 1)
    )
    model = mdp.Model.from_pairs(*divmod(pairs, actions), transitions, rewards.ravel())
    solution = mdp.solve(model, gamma=gamma, **tolerance)
    assert_agrees_with_scipy(transitions[:, :states], rewards.ravel(), gamma, solution)
    return solution


def test_swimming_up_a_long_river():
    length = 20_000
    steps = np.array([[-1, -1, -1], [-1, 0, 1]])
    successors = np.clip(np.arange(length)[:, None, None] + steps, 0, length - 1)
    rewards = np.zeros((length, 2))
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    solution = solve_and_compare(successors, [0.05, 0.6, 0.35], rewards, 0.9999)
    assert 0.1 < solution.policy[:length].mean() < 1


def test_a_chain_with_many_local_optima(rng):
    length = 5000
    successors = np.clip(np.arange(length)[:, None, None] + [[-1, 1], [1, -1]], 0, length - 1)
    solve_and_compare(successors, [0.6, 0.4], rng.random((length, 2)), 1 - 1e-6)


def test_a_long_and_narrow_strip(rng):
    length, width = 1000, 8
    row, column = np.divmod(np.arange(length * width)[:, None, None], width)
    row = np.clip(row + np.array([-1, 0, 1, 0]), 0, length)
    column = np.clip(column + np.array([0, 1, 0, -1]), 0, width - 1)
    successors = np.minimum(row * width + column, length * width)
    solve_and_compare(successors, 0.25, rng.random((length * width, 1)), 1, rtol=1e-7)


@pytest.mark.parametrize("gamma", [0.99999, 1])
@pytest.mark.parametrize("slip", [0.1, 0.25])
@pytest.mark.parametrize("pays", ["each step", "at the goal"])
def test_grids_too_wide_to_eliminate_cheaply(rng, gamma, slip, pays):
    side = 70
    row, column = np.divmod(np.arange(side * side)[:, None, None], side)
    heading = (np.arange(4)[:, None] + np.arange(4)) % 4
    row = np.clip(row + np.array([-1, 0, 1, 0])[heading], 0, side - 1)
    column = np.clip(column + np.array([0, 1, 0, -1])[heading], 0, side - 1)
    successors, chances = row * side + column, np.array([1 - 3 * slip, slip, slip, slip])
    rewards = (successors == 0) @ chances
    ends = np.arange(side * side) == 0
    if pays == "each step":
        rewards = -1 - rng.random(rewards.shape)
    else:
        ends |= rng.random(side * side) < 0.002
    solve_and_compare(
        np.where(ends[successors], side * side, successors), chances, rewards, gamma, rtol=1e-7
    )


def test_a_cycle_whose_rewards_cancel_is_worth_0():
    table = {
        0: {0: [(1.0, 0, 0.0, False)], 1: [(0.5, 1, 1.0, False), (0.5, 1, -1.0, False)]},
        1: {0: [(1 / 3, 0, 0.0, False), (2 / 3, 0, 0.0, True)]},
    }
    assert_relative(mdp.solve(model_of(table), gamma=1), {0: 0, 1: 0})
