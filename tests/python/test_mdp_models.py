"""Every way to make a model gives the same one, and bad ones are refused by name."""

import copy
import pickle
import warnings
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from backends import import_framework
from example_models import LAKE, LAKE_P, LAKE_R, PLAN_VALUES, assert_within_bound, stored

from backsweep import mdp
from backsweep.mdp import Model

HEADER = "state,action,next_state,probability,reward\n"
LAKE_PAIRS = [0, 0, 1, 1], [0, 1, 0, 1], LAKE_P.reshape(4, 2), LAKE_R.ravel()


def from_text(folder, text):
    path = folder / "model.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Model.read_csv(path)


def assert_is_the_lake(model):
    solution = mdp.solve(model, gamma=0.9)
    assert_within_bound(solution, PLAN_VALUES)
    np.testing.assert_allclose(solution.q, [[51.5, 55], [45, 41.5]], atol=1e-5)
    assert solution.policy.tolist() == [1, 0]


@pytest.mark.parametrize("path", [LAKE, str(LAKE)], ids=["Path", "str"])
def test_a_file_keeps_its_labels(path):
    model = Model.read_csv(path)
    assert (model.states, model.actions) == (("rich", "poor"), ("rod", "net"))
    assert_is_the_lake(model)


@pytest.mark.parametrize(
    "convert",
    [np.array, np.ndarray.tolist, np.float32, np.asfortranarray, np.vectorize(Fraction)],
)
def test_arrays_of_any_kind(convert):
    model = Model.from_arrays(convert(LAKE_P), convert(LAKE_R))
    assert (model.states, model.actions) == (range(2), range(2))
    assert_is_the_lake(model)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_rewards_by_state_pair_or_outcome(axes, rng):
    chances = rng.dirichlet(np.ones(4), size=(4, 4))
    rewards = rng.normal(size=(4,) * axes)
    by_outcome = rewards.reshape(rewards.shape + (1,) * (3 - axes))
    found = mdp.solve(Model.from_arrays(chances, rewards), gamma=0)
    np.testing.assert_allclose(found.q, (chances * by_outcome).sum(axis=2), atol=1e-12)


@pytest.mark.parametrize("rewards", [[10, 0], [[20, 0], [-1, 1]]])
def test_a_matrix_is_a_reward_process(rewards):
    model = Model.from_arrays(np.full((2, 2), 0.5), rewards)
    assert model.actions == ()
    assert_within_bound(mdp.evaluate(model, gamma=0.9), PLAN_VALUES)


def test_arrays_can_forbid_an_action_and_end_the_task():
    chances = [[[0, 1], [0, 0]], [[0, 0], [0, 0]]]
    found = mdp.solve(Model.from_arrays(chances, [[-3, -np.inf], [0, 0]]), gamma=1)
    assert_within_bound(found, [-3, 0])
    assert found.policy.tolist() == [0, -1]
    assert np.isnan(found.q).tolist() == [[False, True], [True, True]]


def test_pairs_come_in_any_order():
    assert_is_the_lake(Model.from_pairs(*(np.array(part)[[2, 1, 3, 0]] for part in LAKE_PAIRS)))


@pytest.mark.parametrize("kind", ["csr_matrix", "csr_array", "csc_array", "coo_array", "dok_array"])
def test_sparse_pairs(kind):
    states, actions, transitions, rewards = LAKE_PAIRS
    matrix = getattr(import_framework("scipy.sparse"), kind)(transitions)
    assert_is_the_lake(Model.from_pairs(states, actions, matrix, rewards))


def test_sparse_pairs_stay_sparse():
    count = 300_000  # Dense, it would take 720 GB.
    transitions = import_framework("scipy.sparse").identity(count)
    model = Model.from_pairs(np.arange(count), None, transitions, np.ones(count))
    assert_within_bound(mdp.evaluate(model, gamma=0.5), np.full(count, 2.0))


def sparse(matrix):
    return import_framework("scipy.sparse").csr_matrix(matrix)


@pytest.mark.parametrize("convert", [np.array, list, lambda each: list(map(sparse, each))])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_actions_first(convert, axes, rng):
    chances = rng.dirichlet(np.ones(3), size=(3, 3))
    rewards = rng.normal(size=(3,) * axes)
    chances[2] = rewards[2] = 0
    if axes > 1:
        rewards[1, 0] = -np.inf
    given = convert(rewards.swapaxes(0, 1)) if axes == 3 else rewards
    model = Model.from_arrays(convert(chances.swapaxes(0, 1)), given, action_first=True)
    np.testing.assert_equal(model.rows(), Model.from_arrays(chances, rewards).rows())
    assert set(model.rows()["state"]) == {0, 1}


@pytest.mark.parametrize("convert", [np.array, sparse])
@pytest.mark.parametrize("rewards", [[4, -np.inf, 2], [[1, 5], [0, -np.inf], [-np.inf, 2]]])
def test_pairs_take_rewards_by_outcome_and_minus_infinity(convert, rewards):
    chances = convert([[0.25, 0.75], [0, 1], [0, 1]])
    rewards = convert(rewards) if np.ndim(rewards) == 2 else rewards
    found = mdp.solve(Model.from_pairs([0, 0, 1], [0, 1, 0], chances, rewards), gamma=0)
    np.testing.assert_allclose(found.q, [[4, np.nan], [2, np.nan]])


def test_an_option_that_acts_outside_the_table_brings_a_warning():
    class Windy:
        def __init__(self, slip=0, wind=0, render_mode=None):
            self.slip, self.wind, self.render_mode = slip, wind, render_mode
            self.P = [[[(1, 0, slip, True)]]]

        def step(self, action):
            return self.P[0][action], self.wind, self.render_mode

    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        Model.from_gymnasium(Windy(slip=1, render_mode="human"))
        Model.from_gymnasium(Windy(wind=2))
    assert ["wind=2" in str(each.message) for each in said] == [True]


@pytest.mark.parametrize("hole", [[0, 0], [np.nan, np.nan], -1, None, {}])
def test_a_policy_may_be_empty_only_where_the_task_ends(hole):
    rows = [(0, "a", 1, 1, 3), (0, "b", 1, 1, 5), (1, "a", 1, 1, 0), (1, "b", 0, 1, 0, True)]
    choice = {list: [0, 1], int: 1}.get(type(hole), "b")
    policy = {0: choice, 1: hole} if hole == {} else [choice, hole]
    assert_within_bound(mdp.evaluate(Model.from_rows(rows), policy, gamma=1), [5, 0])
    for live in (1, "b", 0, 1, 0), (1, "b", 1, 1, 2, True):
        with pytest.raises(ValueError, match="state '1'"):
            mdp.evaluate(Model.from_rows([*rows[:3], live]), policy, gamma=0.5)


def test_a_list_of_actions_that_are_tuples_is_not_taken_for_probabilities():
    rows = [(state, move, state, 1, move[0]) for state in "ab" for move in [(0, 1), (1, 0)]]
    assert_within_bound(mdp.evaluate(Model.from_rows(rows), [(1, 0), (0, 1)], gamma=0), [1, 0])


def test_a_table_of_outcomes():
    table = {0: {0: [(0.5, 0, 1, False), (0.5, 0, 3, True)]}, 1: {}}
    model = Model.from_gymnasium(SimpleNamespace(unwrapped=SimpleNamespace(P=table)))
    assert_within_bound(mdp.solve(model, gamma=1), [4, 0])


def test_gymnasium_agrees_with_the_file():
    model = Model.from_gymnasium(import_framework("gymnasium").make("FrozenLake-v1"))
    filed = stored("frozenlake4")
    values = mdp.solve(filed, gamma=0.99, tol=1e-9).values
    by_number = [values[filed.states.index(str(state))] for state in model.states]
    np.testing.assert_allclose(mdp.solve(model, gamma=0.99, tol=1e-9).values, by_number, atol=2e-9)


def test_a_model_copies_its_arrays():
    transitions = LAKE_P.copy()
    model = Model.from_arrays(transitions, LAKE_R)
    transitions[:] = np.nan
    assert_is_the_lake(model)


@pytest.mark.parametrize("name", ["lake", "cliffwalking", "gridworld4", "randomwalk5", None])
def test_pickling(name):
    model = stored(name) if name else Model.from_arrays(LAKE_P, LAKE_R)
    solution = mdp.solve(model, gamma=0.9)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (twin.states, twin.actions) == (model.states, model.actions)
        np.testing.assert_allclose(mdp.solve(twin, gamma=0.9).q, solution.q, atol=2e-6)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(solution)).q, solution.q)


def test_labels_in_any_encoding_survive(tmp_path):
    model = from_text(tmp_path, HEADER.encode() + b'"\xc3\xa9, b",go,\xe9,1,1\n\xe9,go,\xe9,1,0\n')
    assert model.states == pickle.loads(pickle.dumps(model)).states == ("é, b", "\udce9")


def test_an_unused_column_brings_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="colour"):
        from_text(tmp_path, HEADER.replace("\n", ",colour\n") + "a,go,a,1,0,red\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,go,a,1,0\nb,go,a,1/3,0\n", r"model\.csv.*line 3.*'b'"),
        ("a,go,a,1,much\n", r"model\.csv.*line 2.*much"),
        ("a,go,a,-1,0\na,go,b,2,0\n", r"model\.csv.*line 2"),
    ],
)
def test_a_bad_file_is_blamed_by_line(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, HEADER + rows)


def outcomes(*listed):
    return SimpleNamespace(P={0: {0: list(listed)}})


@pytest.mark.parametrize(
    ("make", "arguments", "error", "message"),
    [
        (Model, (), TypeError, "read_csv"),
        (Model.read_csv, (LAKE.with_name("absent.csv"),), FileNotFoundError, "absent"),
        (Model.read_csv, (0,), TypeError, "path"),
        (Model.from_arrays, (np.ones((3, 2, 2)) / 2, [0, 0]), ValueError, r"P has .*\(3, 2, 2\)"),
        (Model.from_arrays, (LAKE_P, [1, 2, 3]), ValueError, r"R has .*\(3,\)"),
        (Model.from_arrays, (LAKE_P * 0.9, LAKE_R), ValueError, r"state 0.*0\.9"),
        (Model.from_arrays, (LAKE_P * [[[1], [1]], [[1], [0]]], LAKE_R), ValueError, "state 1"),
        (Model.from_arrays, (LAKE_P * np.nan, LAKE_R), ValueError, "state 0"),
        (Model.from_arrays, (LAKE_P, [0, -np.inf]), ValueError, "state 1: every action"),
        (Model.from_arrays, (np.ones((3, 2, 2)) / 2, np.eye(2, 3)), ValueError, "action_first"),
        (Model.from_arrays, (LAKE_P, [0, None]), TypeError, "R holds None"),
        (Model.from_arrays, ([[1], [0, 1]], [0, 0]), ValueError, "P cannot be read"),
        (Model.from_pairs, ([0], *LAKE_PAIRS[1:]), ValueError, r"states has .*\(1,\)"),
        (Model.from_pairs, ([0, 0, 1, 2], *LAKE_PAIRS[1:]), ValueError, "states.*2"),
        (Model.from_pairs, ([0, 0, 0, 1], *LAKE_PAIRS[1:]), ValueError, "state 0"),
        (Model.from_pairs, ([0, 0.5, 1, 1], *LAKE_PAIRS[1:]), TypeError, "states"),
        (Model.from_pairs, ([0], [0], [1], [0]), ValueError, "transitions has"),
        (Model.from_gymnasium, ("FrozenLake-v1",), TypeError, r"unwrapped\.P"),
        (Model.from_gymnasium, (outcomes(),), ValueError, "no outcomes"),
        (Model.from_gymnasium, (outcomes((1, 0, 0)),), ValueError, r"P\[0\]\[0\]"),
        (Model.from_gymnasium, (outcomes((1, "a", 0, True)),), TypeError, "integers"),
    ],
)
def test_bad_models(make, arguments, error, message):
    with pytest.raises(error, match=message):
        make(*arguments)


def test_the_constructor_names_the_ways_to_make_a_model():
    with pytest.raises(TypeError, match=r"use Model\.read_csv"):
        mdp.Model("examples/lake.csv")


def test_frames_whose_states_are_in_two_orders_are_refused():
    pandas = import_framework("pandas")
    chances = pandas.DataFrame([[1, 0], [0.5, 0.5]], index=list("ab"), columns=list("ab"))
    rewards = pandas.Series({"a": 2, "b": 0})
    assert mdp.evaluate(Model.from_arrays(chances, rewards), gamma=0.5).values[0] == 4
    with pytest.raises(ValueError, match=r"P\.columns has the states of P\.index in another order"):
        Model.from_arrays(chances[["b", "a"]], rewards)
    with pytest.raises(ValueError, match=r"R\.index has the states of P\.index in another order"):
        Model.from_arrays(chances, rewards[["b", "a"]])
