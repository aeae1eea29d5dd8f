"""average, stationary and occupancy as they are called: forms of input, ends, and refusals."""

import pickle

import numpy as np
import pytest
from example_models import LAKE, PLAN

from backsweep import mdp

FORK = [
    ("start", "left", "a", 1, 0),
    ("start", "right", "b", 0.5, 0),
    ("start", "right", "end", 0.5, 7),
    ("a", "go", "a2", 1, 1),
    ("a2", "go", "a", 1, 3),
    ("b", "go", "b", 1, 5),
]


@pytest.fixture
def lake():
    return mdp.Model.read_csv(LAKE)


def test_each_state_has_its_own_gain():
    fork = mdp.Model.from_rows(FORK)
    table = mdp.average(fork).table()
    assert {name: list(column) for name, column in table.items()} == {
        "state": ["start", "a", "a2", "b", "end"],
        "gain": [2.5, 2, 2, 5, 0],
        "bias": [1, -0.5, 0.5, 0, 0],
        "action": ["right", "go", "go", "go", None],
    }
    least = mdp.average(fork, minimize=True)
    assert (least.gains[0], least.table()["action"][0]) == (2, "left")


@pytest.mark.parametrize("policy", [None, PLAN, "uniform"])
def test_a_result_serves_as_its_policy(lake, policy):
    result = pickle.loads(pickle.dumps(mdp.average(lake, policy)))
    np.testing.assert_array_equal(mdp.average(lake, result).bias, result.bias)
    values = mdp.evaluate(lake, result, gamma=0.9).values
    np.testing.assert_allclose(values, [37.5, 27.5] if policy == "uniform" else [55, 45])


def test_the_default_tolerance_yields_to_rounding_and_a_given_one_does_not():
    laps = mdp.Model.from_arrays(np.roll(np.eye(3), 1, 1), [3e13, 0, 0])
    result = mdp.average(laps)
    assert 1e-6 < result.error_bound < 1 and abs(result.gains - 1e13).max() <= result.error_bound
    with pytest.raises(ValueError, match="rounding keeps the error bound"):
        mdp.average(laps, tol=1e-6)


@pytest.mark.parametrize("start", [(0, 0), {(0, 0): 1}, [1, 0, 0], (1, 0, 0), np.eye(3)[0]])
def test_a_start_is_a_label_or_a_distribution(start):
    rows = [((0, 0), "go", (0, 1), 1, 1, False)]
    rows += [((0, 1), "go", (0, 0), 0.5, 1, False), ((0, 1), "go", (1, 1), 0.5, 1, True)]
    walk = mdp.Model.from_rows(rows)
    assert mdp.occupancy(walk, None, gamma=1, start=start).tolist() == [2, 2, 0]
    assert mdp.stationary(walk, None, start=start).tolist() == [0, 0, 1]


def test_a_start_is_needed_only_if_it_matters():
    fork = mdp.Model.from_rows(FORK)
    with pytest.raises(ValueError, match=r"start is needed.*'a'.*'b'"):
        mdp.stationary(fork, "uniform")
    assert mdp.stationary(fork, "uniform", start="start").tolist() == [0, 0.25, 0.25, 0.25, 0.25]
    one_class = mdp.Model.from_rows([FORK[0], *FORK[3:5]])
    assert mdp.stationary(one_class, None).tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gamma": 1}, "visits to state 'rich' are infinite"),
        ({"gamma": 1.5}, "gamma is 1.5"),
        ({"start": "dry"}, "unknown state 'dry'"),
        ({"start": [0.5, 0.6]}, "sum to 1.1"),
        ({"start": [1.5, -0.5]}, "'poor' the probability -0.5"),
        ({"start": [1, 0, 0]}, r"shape \[3\], expected \[2\]"),
    ],
)
def test_occupancy_refuses(lake, given, message):
    with pytest.raises(ValueError, match=message):
        mdp.occupancy(lake, PLAN, **{"gamma": 0.5, "start": "rich"} | given)


def test_a_bias_beyond_float64_is_named():
    """Reaching the far bank takes about 9^1000 steps."""
    rows = [(s, "swim", s + 1, 0.1, 0) for s in range(1000)] + [(1000, "rest", 1000, 1, 1)]
    river = mdp.Model.from_rows(rows + [(s, "swim", max(s - 1, 0), 0.9, 0) for s in range(1000)])
    with pytest.raises(ValueError, match="than float64 can count"):
        mdp.average(river)
    assert mdp.stationary(river, None)[river.states.index(1000)] == 1


def two_goals(length, far_reward, absorbing=False):
    """Moves go the wrong way 3 times in 10, so a run at one end has 4/7 of its steps there."""
    last = length - 1
    rows = [
        (s, action, min(max(s + way, 0), last), chance, {0: 1, last: far_reward}.get(s, 0))
        for s in range(length - absorbing)
        for action, step in [("left", -1), ("right", 1)]
        for way, chance in [(step, 0.7), (-step, 0.3)]
    ]
    return mdp.Model.from_rows(rows + [(last, "stay", last, 1, 4 / 7 * far_reward)] * absorbing)


@pytest.mark.parametrize("length", [200, 2000])
def test_equal_goals_far_apart(length):
    """Crossing takes 10^36 steps, or more than float64 can count."""
    model = two_goals(length, 1)
    nearest = ["left"] * (length // 2) + ["right"] * (length // 2)
    for result in mdp.average(model), mdp.average(model, nearest):
        assert abs(result.gains - 4 / 7).max() <= result.error_bound <= 1e-12
        np.testing.assert_allclose(result.bias[[0, -1]], 15 / 14, atol=1e-3)


@pytest.mark.parametrize("absorbing", [False, True])
@pytest.mark.parametrize("length", [200, 2000])
def test_a_slightly_better_goal_is_worth_any_journey(length, absorbing):
    best = mdp.average(two_goals(length, 1 + 1e-7, absorbing), tol=1e-12)
    assert abs(best.gains - 4 / 7 * (1 + 1e-7)).max() <= best.error_bound
    assert abs(best.bias).max() < 2 * length


def test_a_long_chain_with_many_wells(rng):
    """Near-sighted policies stay by a good stretch of rewards, and never find the best one."""
    length, rewards = 4000, rng.random((4000, 2))
    steps = np.clip(np.arange(length)[:, None] + [-1, 1], 0, length - 1)
    chances = np.array([[0.7, 0.3], [0.3, 0.7]])
    rows = [
        (s, a, int(steps[s, way]), chances[a, way], rewards[s, a])
        for s, a, way in np.ndindex(length, 2, 2)
    ]
    best = mdp.average(mdp.Model.from_rows(rows))
    gaps = (rewards + best.bias[steps] @ chances).max(1) - best.bias
    np.testing.assert_allclose(gaps, best.gains, rtol=0, atol=1e-9)


@pytest.mark.parametrize("loss", [-1e12, -1e100])
def test_a_huge_loss_that_is_avoided_costs_no_digits(loss):
    rows = [("broken", "wait", "broken", 1, loss), ("broken", "mend", "fine", 1, 2 * loss)]
    best = mdp.average(
        mdp.Model.from_rows(
            [*rows, ("fine", "work", "fine", 1, 0.3), ("rich", "work", "rich", 1, 1)]
        )
    )
    assert abs(best.gains - [0.3, 0.3, 1]).max() <= best.error_bound < 1e-12
