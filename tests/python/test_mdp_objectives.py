"""What is counted, and which way is best: costs, terminal values and horizons of runs."""

import pickle

import numpy as np
import pytest
from example_models import LAKE, LAKE_P, LAKE_R

from backsweep import mdp

TRIP = """state,action,next_state,probability,{},terminated
home,walk,work,1,5,1
home,bus,work,1/2,1,1
home,bus,home,1/2,2,0
"""


def random_arrays(seed, states=6, actions=3):
    """The last state ends the task."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.ones(states), (states, actions))
    rewards = rng.normal(size=chances.shape)
    chances[-1] = rewards[-1] = 0
    return chances, rewards


def trip(tmp_path, column="cost"):
    (tmp_path / "trip.csv").write_text(TRIP.format(column))
    return mdp.Model.read_csv(tmp_path / "trip.csv")


@pytest.mark.parametrize("keywords", [{"gamma": 0.9}, {"gamma": 1}, {"gamma": 1, "horizon": 4}])
def test_the_least_cost_is_minus_the_most_reward(keywords):
    chances, costs = random_arrays(1)
    least = mdp.solve(mdp.Model.from_arrays(chances, costs), minimize=True, **keywords)
    most = mdp.solve(mdp.Model.from_arrays(chances, -costs), **keywords)
    np.testing.assert_array_equal(least.values, -most.values)
    np.testing.assert_array_equal(least.q, -most.q)
    np.testing.assert_array_equal(least.policy, most.policy)
    assert not np.signbit(least.values[..., -1]).any()


def test_check_takes_the_least_look_ahead(tmp_path):
    model = trip(tmp_path)
    assert mdp.check(model, {"home": 3}, gamma=1, minimize=True).error_bound < 1e-9
    report = mdp.check(model, {"home": 5}, gamma=1, minimize=True)
    assert (report.lookahead[0], report.gaps[0], report.consistent) == (4, -1, False)
    assert report.error_bound >= 2


def test_costs_are_never_maximised(tmp_path):
    for model in trip(tmp_path), pickle.loads(pickle.dumps(trip(tmp_path))):
        with pytest.raises(ValueError, match=r"costs.*minimize"):
            mdp.solve(model, gamma=1)
        with pytest.raises(ValueError, match=r"costs.*minimize"):
            mdp.check(model, [3, 0], gamma=1)
        best = mdp.solve(model, gamma=1, minimize=True)
        assert mdp.evaluate(model, best, gamma=1).values[0] == pytest.approx(3)
        assert mdp.check(model, [3, 0], gamma=1, policy=best).consistent
    assert mdp.solve(trip(tmp_path, "reward"), gamma=1).values[0] == pytest.approx(5)


@pytest.mark.parametrize("header", ["cost,r", "reward,cost"])
def test_a_reward_comes_before_a_cost(tmp_path, header):
    cells = ",".join("7" if name == "cost" else "1" for name in header.split(","))
    (tmp_path / "both.csv").write_text(f"state,next_state,probability,{header}\na,a,1,{cells}\n")
    with pytest.warns(UserWarning, match="not used: 'cost'"):
        model = mdp.Model.read_csv(tmp_path / "both.csv")
    assert mdp.solve(model, gamma=0.5).values[0] == pytest.approx(2)


@pytest.mark.parametrize(("cost", "verdict"), [(1, "is infinite:"), (-1, "is minus infinity:")])
def test_an_endless_cost_has_its_own_sign(cost, verdict):
    with pytest.raises(ValueError, match=verdict):
        mdp.solve(mdp.Model.from_arrays([[[1]]], [[cost]]), gamma=1, minimize=True)


@pytest.mark.parametrize("minimize", [False, True])
def test_terminal_values_start_the_induction(minimize):
    chances, rewards = random_arrays(2)
    model, later = mdp.Model.from_arrays(chances, rewards), np.arange(6.0)
    keywords = {"gamma": 0.9, "horizon": 3, "terminal_values": later}
    best = mdp.solve(model, minimize=minimize, **keywords)
    assert mdp.evaluate(model, best, **keywords).values == pytest.approx(best.values)
    for step in (2, 1, 0):
        q = (chances * (rewards + 0.9 * later)).sum(axis=2)
        later = q.min(axis=1) if minimize else q.max(axis=1)
        assert best.values[step] == pytest.approx(later)
        assert best.q[step, :-1] == pytest.approx(q[:-1])


@pytest.mark.parametrize("penalty", [-1e12, -1e300])
def test_a_huge_terminal_penalty_that_is_avoided_costs_no_digits(penalty):
    rows = [(s, go, "home" if go else "out", 1, 1 - go) for s in ("home", "out") for go in (0, 1)]
    late = {"home": 0, "out": penalty}
    best = mdp.solve(mdp.Model.from_rows(rows), gamma=1, horizon=3, terminal_values=late)
    assert best.values.tolist() == [[2, 2], [1, 1], [0, 0]]
    assert best.policy.tolist() == [[0, 0], [0, 0], [1, 1]]
    assert best.error_bound < 1e-12


def test_terminal_values_by_label_and_their_errors():
    lake = mdp.Model.read_csv(LAKE)
    found = mdp.solve(lake, gamma=0.9, horizon=2, terminal_values={"poor": 45, "rich": 55})
    assert found.values == pytest.approx(np.array([[55, 45]] * 2))
    for keywords, message in [
        ({"terminal_values": [1, 2]}, "without a horizon"),
        ({"horizon": 1, "terminal_values": [1]}, "terminal_values"),
        ({"horizon": 1, "terminal_values": {"rich": 1}}, "terminal_values lacks the state 'poor'"),
        ({"horizon": 1, "terminal_values": [1, np.nan]}, "terminal value of state 'poor' is nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            mdp.solve(lake, gamma=0.9, **keywords)


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_runs_stop_at_the_horizon_and_follow_its_policy(gamma):
    lake = mdp.Model.from_arrays(LAKE_P, LAKE_R)
    best = mdp.solve(lake, gamma=gamma, horizon=3)
    for policy in best, "uniform":
        runs = mdp.simulate(lake, policy, gamma=gamma, horizon=3, runs=4000, seed=1, log=True)
        truth = mdp.evaluate(lake, policy, gamma=gamma, horizon=3).values[0]
        assert (abs(runs.means - truth) < 5 * runs.standard_errors).all()
        assert (runs.cut_off, runs.bias_bound) == (3, 0)
        np.testing.assert_array_equal(runs.log["truncated"], runs.log["step"] == 2)
    log = mdp.simulate(lake, best, gamma=gamma, horizon=3, runs=50, seed=1, log=True).log
    np.testing.assert_array_equal(log["action"], best.policy[log["step"], log["state"]])


def test_max_steps_still_holds_before_the_horizon():
    lake = mdp.Model.from_arrays(LAKE_P, LAKE_R)
    keywords = {"horizon": 9, "max_steps": 2, "runs": 1, "seed": 1}
    assert mdp.simulate(lake, "uniform", gamma=0.5, **keywords).bias_bound == 5
    with pytest.raises(ValueError, match="after 2 steps"):
        mdp.simulate(lake, "uniform", gamma=1, **keywords)


def test_costs_in_millions_need_no_tolerance():
    transitions, costs = np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([3e11, 1.2e11])
    model = mdp.Model.from_arrays(transitions, costs)
    solution = mdp.solve(model, gamma=0.99)
    truth = np.linalg.solve(np.eye(2) - 0.99 * transitions, costs)
    assert solution.values == pytest.approx(truth, rel=1e-12)
    assert 1e-6 < solution.error_bound < 1e-6 * truth.max()
    with pytest.raises(ValueError, match="above tol = 1e-06"):
        mdp.solve(model, gamma=0.99, tol=1e-6)


@pytest.mark.parametrize("horizon", [None, 3])
def test_a_value_that_cancels_to_0_needs_tol_beside_rtol(horizon):
    model = mdp.Model.from_rows([("a", "go", "b", 1, 0.1), ("b", "go", "c", 1, -0.1)])
    with pytest.raises(ValueError, match=r"state 'a'.*give tol too"):
        mdp.solve(model, gamma=1, rtol=1e-6, horizon=horizon)
    assert mdp.solve(model, gamma=1, rtol=1e-6, tol=1e-12, horizon=horizon).values.flat[0] == 0
    with pytest.raises(ValueError, match=r"rtol.*above 0"):
        mdp.solve(model, gamma=1, rtol=0)
