"""check, evaluate and solve, with policies and values in each of their forms."""

import doctest

import numpy as np
import pytest
from example_models import LAKE, LAKE_P, LAKE_R, PLAN, PLAN_VALUES, assert_within_bound, stored

from backsweep import mdp


@pytest.fixture(scope="module")
def lake():
    return mdp.Model.read_csv(LAKE)


def exact_values(chances, gamma=0.9):
    moves = np.einsum("sa,san->sn", chances, LAKE_P)
    return np.linalg.solve(np.eye(2) - gamma * moves, (chances * LAKE_R).sum(axis=1))


@pytest.mark.parametrize("policy", [PLAN, None])
@pytest.mark.parametrize("values", [PLAN_VALUES, {"poor": 45, "rich": 55}])
def test_the_true_values_pass(lake, values, policy):
    report = mdp.check(lake, values, gamma=0.9, policy=policy)
    assert report.consistent is True and report.error_bound < 1e-9 and report.reason is None


def test_false_values_fail(lake):
    report = mdp.check(lake, [60, 45], gamma=0.9, policy=PLAN)
    assert report.consistent is False and 5 <= report.error_bound < np.inf
    assert report.lookahead == pytest.approx([57.25, 47.25])
    assert report.gaps == pytest.approx([-2.75, 2.25])
    assert mdp.check(lake, [60, 45], gamma=0.9, policy=PLAN, tol=3).consistent


def test_always_the_net_is_true_to_itself_but_not_optimal(lake):
    always = {"rich": "net", "poor": "net"}
    found = mdp.evaluate(lake, always, gamma=0.9, tol=1e-9)
    assert found.values.round(2).tolist() == [26.36, 10]
    assert mdp.check(lake, found.values, gamma=0.9, policy=always).consistent
    assert not mdp.check(lake, found.values, gamma=0.9).consistent


def test_a_loop_with_no_reward_does_not_prove_a_false_value():
    report = mdp.check(mdp.Model.from_arrays([[1]], [0]), [7], gamma=1)
    assert report.consistent and report.error_bound >= 7
    assert bool(report.reason) == np.isinf(report.error_bound)


@pytest.mark.parametrize(
    ("policy", "chances"),
    [
        (PLAN, [[0, 1], [1, 0]]),
        ({"poor": {"rod": 0.25, "net": 0.75}, "rich": "rod"}, [[1, 0], [0.25, 0.75]]),
        (["net", "rod"], [[0, 1], [1, 0]]),
        ([1, 1], [[0, 1], [0, 1]]),
        (np.array([0, 1], np.uint8), [[1, 0], [0, 1]]),
        ([[0, 1], [0, 1]], [[0, 1], [0, 1]]),
        ([[0.1, 0.9], [0.7, 0.3]], [[0.1, 0.9], [0.7, 0.3]]),
        ("uniform", [[0.5, 0.5], [0.5, 0.5]]),
    ],
)
def test_forms_of_a_policy(lake, policy, chances):
    assert_within_bound(mdp.evaluate(lake, policy, gamma=0.9), exact_values(np.array(chances)))


@pytest.mark.parametrize("horizon", [None, 1, 16])
def test_a_solution_is_a_policy(horizon):
    model = stored("gridworld4")
    best = mdp.solve(model, gamma=1, horizon=horizon)
    for policy in (best, best.policy):
        earned = mdp.evaluate(model, policy, gamma=1, horizon=horizon)
        np.testing.assert_allclose(earned.values, best.values, atol=2e-6)


@pytest.mark.parametrize("horizon", [None, 3])
def test_a_solution_needs_its_own_horizon(lake, horizon):
    with pytest.raises(ValueError, match="solved for a horizon of 2"):
        mdp.evaluate(lake, mdp.solve(lake, gamma=0.9, horizon=2), gamma=0.9, horizon=horizon)


def test_integers_name_the_labels_that_spell_them():
    model = stored("gridworld4")
    values = mdp.solve(model, gamma=1).values
    claim = {state: values[model.states.index(str(state))] for state in range(1, 15)}
    assert mdp.check(model, claim, gamma=1, tol=1e-5).consistent


def test_a_horizon_adds_an_axis_of_steps(lake):
    best = mdp.solve(lake, gamma=1, horizon=2)
    assert_within_bound(best, [[15.5, 5.5], [10, 1]])
    assert best.policy.tolist() == [[1, 0], [1, 1]]
    np.testing.assert_allclose(best.q, [[[12, 15.5], [5.5, 2]], LAKE_R])
    for policy in (best.policy, np.eye(2)[best.policy]):
        assert_within_bound(mdp.evaluate(lake, policy, gamma=1, horizon=2), best.values)
    for policy in (PLAN, np.eye(2)[[1, 0]]):
        assert_within_bound(mdp.evaluate(lake, policy, gamma=1, horizon=2), [[15, 5], [10, 0]])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"model": "lake.csv"}, TypeError, "model is a str"),
        ({"gamma": 1.5}, ValueError, r"gamma.*1\.5"),
        ({"gamma": None}, TypeError, "gamma"),
        ({"gamma": "0.9"}, TypeError, "gamma"),
        ({"gamma": [0.9, 0.9]}, (TypeError, ValueError), "gamma"),
        ({"gamma": 1}, ValueError, "rich|poor"),
        ({"tol": 0}, ValueError, "tol"),
        ({"tol": 1e-300}, ValueError, "1e-300"),
        ({"horizon": 0}, ValueError, "horizon"),
        ({"horizon": 2.5}, TypeError, "horizon"),
        ({"policy": None}, ValueError, "policy"),
        ({"policy": "greedy"}, ValueError, "greedy"),
        ({"policy": {}}, ValueError, "rich"),
        ({"policy": {"rich": "net"}}, ValueError, "poor"),
        ({"policy": PLAN | {"dry": "rod"}}, ValueError, "unknown state 'dry'.*'rich'"),
        ({"policy": PLAN | {"poor": "spear"}}, ValueError, "poor.*unknown action 'spear'"),
        ({"policy": PLAN | {"poor": {"rod": 0.5}}}, ValueError, r"poor.*0\.5"),
        ({"policy": [0, 2]}, ValueError, "2"),
        ({"policy": [0, -1]}, ValueError, "-1|poor"),
        ({"policy": [0.5, 0.5]}, TypeError, "policy"),
        ({"policy": [0, 1, 0]}, ValueError, r"policy has .*\(3,\)"),
        ({"policy": [[0.5, 0.5], [0, 0]]}, ValueError, "poor"),
        ({"policy": [[0.5, 0.5], [-1, 2]]}, ValueError, "poor"),
    ],
)
def test_bad_evaluations(lake, changes, error, message):
    with pytest.raises(error, match=message):
        mdp.evaluate(**{"model": lake, "policy": PLAN, "gamma": 0.9} | changes)


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ([55], ValueError, "values"),
        (55, (TypeError, ValueError), "values"),
        ([55, np.nan], ValueError, r"poor|values\[1\]"),
        (["55", "45"], TypeError, "values"),
        ({"rich": 55}, ValueError, "lacks the state 'poor'"),
        ({0: 55, 1: 45}, ValueError, "unknown state 0"),
    ],
)
def test_bad_claims(lake, values, error, message):
    with pytest.raises(error, match=message):
        mdp.check(lake, values, gamma=0.9)


def test_a_result_serves_as_values_by_its_labels(lake):
    backwards = mdp.Model.from_rows({name: cells[::-1] for name, cells in lake.rows().items()})
    best = mdp.solve(backwards, gamma=0.9)
    assert best.states != lake.states
    assert mdp.check(lake, best, gamma=0.9).consistent
    last_day = mdp.solve(lake, gamma=0.9, horizon=1, terminal_values=best)
    np.testing.assert_allclose(last_day.values, [[55, 45]])

    steps = {"gamma": 0.9, "method": "q", "actions": ["rod", "net"], "terminated": [1, 1]}
    learned = mdp.learn(["poor", "rich"], [3, 7], **steps)
    np.testing.assert_allclose(mdp.check(lake, learned, gamma=0.9).table()["value"], [7, 3])
    with pytest.raises(ValueError, match="lacks the state 'rich'"):
        mdp.check(lake, mdp.learn(["poor", "poor"], [3, 7], **steps), gamma=0.9)
    with pytest.raises(ValueError, match="values has a horizon"):
        mdp.check(lake, last_day, gamma=0.9)


def test_a_function_is_no_policy(lake):
    with pytest.raises(TypeError, match=r"a function.*for state in model\.states"):
        mdp.evaluate(lake, PLAN.get, gamma=0.9)


@pytest.mark.parametrize("name", ["Model", "check", "evaluate", "solve", "simulate", "learn"])
def test_docstrings_have_a_true_example(name):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(mdp, name)):
        runner.run(example)
    assert runner.tries and not runner.failures
