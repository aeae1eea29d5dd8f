"""Models from rows, functions and logs keep their labels, in the order that a file gives them."""

import enum
import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from backends import import_framework
from example_models import LAKE, LAKE_P, LAKE_R

from backsweep import mdp
from backsweep.mdp import Model, _labelled_rows

NAMES = "state", "action", "next_state", "probability", "reward", "terminated"
ROWS = [
    ("rich", "rod", "rich", 1, 2),
    ("rich", "net", "rich", Fraction(1, 2), 10),
    ("rich", "net", "poor", 0.5, 10),
    ("poor", "rod", "rich", 0.5, 0),
    ("poor", "rod", "poor", 0.5, 0),
    ("poor", "net", "poor", 1, 1),
]
TABLE = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=False))
TABLE["probability"] = [float(chance) for chance in TABLE["probability"]]
Colour = enum.Enum("Colour", "RED")


def values_of(model, **options):
    found = mdp.solve(model, tol=1e-9, **options)
    return pytest.approx(dict(zip(model.states, found.values, strict=True)), abs=1e-8)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS,
        lambda: ([*row, False] for row in ROWS),
        lambda: np.array(ROWS, object),
        lambda: TABLE,
        lambda: np.rec.fromarrays(list(TABLE.values()), names=list(TABLE)),
        lambda: import_framework("pandas").DataFrame(TABLE, index=range(6, 0, -1)),
        lambda: import_framework("pandas").DataFrame(TABLE).astype({"state": "category"}),
        lambda: import_framework("polars").DataFrame(TABLE),
        lambda: import_framework("pyarrow").table(TABLE),
    ],
)
def test_rows_in_any_container_are_the_file(make):
    model, filed = Model.from_rows(make()), Model.read_csv(LAKE)
    assert (model.states, model.actions) == (filed.states, filed.actions)
    np.testing.assert_array_equal(mdp.solve(model, gamma=0.9).q, mdp.solve(filed, gamma=0.9).q)


def test_any_hashable_comes_back_as_it_was():
    labels = 7, "7", (1, 2), None, 0.5, frozenset("a"), b"x", Colour.RED, "", np.datetime64(5, "ns")
    rows = [(label, label, "end", 1, pay) for pay, label in enumerate(labels)]
    model = Model.from_rows(rows)
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert repr((each.states, each.actions)) == repr(((*labels, "end"), labels))
    found = mdp.evaluate(model, {label: label for label in labels}, gamma=1)
    assert found.values == pytest.approx([*range(len(labels)), 0])


def test_states_with_rows_come_first_whatever_their_number():
    model = Model.from_rows([(5, 1, 9, 1, 0), (2, 0, 0, 1, 0), (0, 1, 3, 1, 0)])
    assert (model.states, model.actions) == ((5, 2, 0, 9, 3), (1, 0))


def test_counts_will_do():
    rows = [("a", None, "a", 30, 1), ("a", None, "b", 10, 5), ("b", None, "b", 1e-9, 0)]
    model = Model.from_rows(rows, normalize=True)
    assert model.actions == () and values_of(model, gamma=1) == {"a": 8, "b": 0}


def test_columns_of_costs_and_unused_ones():
    table = {name.replace("reward", "cost"): column for name, column in TABLE.items()}
    with pytest.warns(UserWarning, match="not used.*note"):
        model = Model.from_rows(table | {"note": [0] * 6})
    assert values_of(model, gamma=0.9, minimize=True) == {"rich": 20, "poor": 10}
    with pytest.raises(ValueError, match="minimize"):
        mdp.solve(model, gamma=0.9)


def test_a_table_may_name_its_columns_as_a_file_does():
    names = "idstatefrom", "Action", "s'", "p", "R", "done"
    row = "a", "x", "a", 1, 3, True
    model = Model.from_rows({name: [cell] for name, cell in zip(names, row, strict=True)})
    assert list(zip(*model.rows().values(), strict=True)) == [row]


@pytest.mark.parametrize("horizon", [None, 2])
def test_a_result_serves_as_a_policy_by_its_labels(horizon):
    rows = [(0, 0, 1, 1, 1), (0, 1, 1, 1, 0), (1, 1, 2, 1, 4), (1, 0, 2, 1, 0), (2, 0, 2, 1, 0)]
    texts = [(*map(str, row[:3]), *row[3:]) for row in rows]
    states, actions, next_states, _, rewards = zip(*rows, strict=True)
    models = [Model.from_rows(each[k:] + each[:k]) for each in (rows, texts) for k in (1, 2, 4)]
    models.append(Model.from_pairs(states, actions, np.eye(3)[list(next_states)], rewards))
    results = [mdp.solve(model, gamma=0.5, horizon=horizon) for model in models]
    steps = {"actions": actions, "next_states": next_states}
    results.append(mdp.learn(states, rewards, gamma=0.5, method="q", **steps))
    for model, result in product(models, results):
        found = mdp.evaluate(model, result, gamma=0.5, horizon=horizon).values.reshape(-1, 3)[0]
        assert found == pytest.approx([(3, 4, 0)[int(state)] for state in model.states])


def test_a_result_with_other_labels_serves_only_a_model_that_has_none():
    best = mdp.solve(Model.from_rows(ROWS), gamma=0.9)
    numbered = Model.from_arrays(LAKE_P, LAKE_R)
    assert mdp.evaluate(numbered, best, gamma=0.9).values == pytest.approx([55, 45])
    other = Model.from_rows([(row[0].upper(), row[1], row[2].upper(), *row[3:]) for row in ROWS])
    with pytest.raises(ValueError, match="unknown state 'rich'"):
        mdp.evaluate(other, best, gamma=0.9)


def test_a_function_is_called_once_on_each_state_that_a_run_can_be_in():
    called = []

    def outcomes(state):
        called.append(state)
        if state in ("a", "b"):
            yield "go", "goal", 0.25, 4, True
            yield "go", "b", 0.25, 0, True
            yield "go", "never", 0, 0
            yield "go", "b" if state == "a" else "stop", 0.5, 0

    model = Model.from_function(outcomes, ["idle", "a", "a"])
    assert called == ["idle", "a", "b", "stop"]
    assert model.states == ("a", "b", "goal", "stop", "idle")
    assert mdp.solve(model, gamma=1).values == pytest.approx([1.5, 1, 0, 0, 0])


def test_states_that_never_end_are_refused(monkeypatch):
    monkeypatch.setattr(_labelled_rows, "_MOST_STATES", 100)
    with pytest.raises(ValueError, match="limit of 100 states"):
        Model.from_function(lambda state: [("on", state + 1, 1, 0)], [0])


@pytest.mark.parametrize("shape", [(600,), (200, 3)])
def test_a_log_gives_the_model_that_q_learning_solves(shape, rng):
    states, actions, next_states = rng.integers(0, 4, (3, *shape))
    rewards, ends = rng.normal(size=shape), rng.random(shape) < 0.1
    model = Model.from_steps(states, actions, rewards, next_states, terminated=ends)
    assert model.states == tuple(dict.fromkeys(states.ravel().tolist()))
    steps = {"actions": actions, "next_states": next_states, "terminated": ends, "axis": 0}
    learnt = mdp.learn(states, rewards, gamma=0.9, method="q", **steps)
    assert values_of(model, gamma=0.9) == dict(zip(learnt.states, learnt.values, strict=True))


def test_a_log_needs_no_state_after_an_end_but_warns_of_one_that_it_never_left():
    steps = [(0, 0), (0, 0)], None, [1, 3], [np.nan, (0, 1)]
    with pytest.warns(UserWarning, match=r"\(0, 1\).*worth 0"):
        model = Model.from_steps(*steps, terminated=[1, 0])
    assert values_of(model, gamma=1) == {(0, 0): 2, None: 0, (0, 1): 0}


def test_equal_scalars_of_a_framework_are_one_state():
    states = list(import_framework("torch").tensor([3, 3]))
    assert Model.from_steps(states, None, [1, 1], states).states == (3,)


def counts(*rows):
    return Model.from_rows(rows, normalize=True)


@pytest.mark.parametrize(
    ("make", "arguments", "error", "message"),
    [
        (Model.from_rows, ([],), ValueError, "no rows"),
        (Model.from_rows, ("lake.csv",), TypeError, "read_csv"),
        (Model.from_rows, ([ROWS[0], ROWS[1][:4]],), ValueError, r"rows\[1\]"),
        (Model.from_rows, ([dict(zip(NAMES, ROWS[0], strict=False))],), TypeError, r"rows\[0\]"),
        (Model.from_rows, (ROWS[:2],), ValueError, "'rich', action 'net'.*0.5"),
        (Model.from_rows, ([([0, 1], 0, 0, 1, 0)],), TypeError, "state holds .*tuple"),
        (Model.from_rows, ([(0, 0, np.nan, 1, 0)],), ValueError, "next_state holds nan"),
        (Model.from_rows, ([(0, 0, 0, "1", 0)],), TypeError, "probability holds '1'"),
        (Model.from_rows, ([(0, 0, 0, 1, 0, 2)],), ValueError, "terminated is 2"),
        (Model.from_rows, ({"state": [0]},), ValueError, "no column is named 'next_state'"),
        (Model.from_rows, (TABLE | {"reward": [0]},), ValueError, "'reward' has 1 rows"),
        (Model.from_rows, (TABLE | {"action": "abcdef"},), TypeError, "'action' is"),
        (counts, ((0, 0, 0, 3, 0), (0, 0, 1, -1, 0)), ValueError, "probability is -1"),
        (counts, ((0, 0, 0, 0, 0),), ValueError, "sum to 0"),
        (Model.from_function, (lambda state: [], "start"), TypeError, "starts"),
        (Model.from_function, (lambda state: [], []), ValueError, "starts is empty"),
        (Model.from_function, (lambda state: [(0, 0, 1)], ["a"]), ValueError, r"outcomes\('a'\)"),
        (Model.from_function, (lambda state: [(0, [0], 1, 0)], [0]), TypeError, "hashable"),
        (Model.from_function, (lambda state: [(0, 1, 0, 0)], [0]), ValueError, "sum to 0"),
        (Model.from_steps, ([0], [0, 1], [1], [0]), ValueError, r"actions has .*\(2,\)"),
        (Model.from_steps, (np.eye(2), None, [1, 1], np.eye(2)), ValueError, "tuple"),
        (Model.from_steps, ([0, 0], None, [1, np.inf], [0, 0]), ValueError, "reward is inf"),
    ],
)
def test_bad_input(make, arguments, error, message):
    with pytest.raises(error, match=message):
        make(*arguments)
