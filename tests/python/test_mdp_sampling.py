"""simulate and learn approach the exact values."""

from itertools import pairwise

import numpy as np
import pytest
from example_models import LAKE, PLAN, PLAN_VALUES, stored

import backsweep
from backsweep import mdp

ON_POLICY = [{"method": "mc"}, {"method": "mc", "visit": "every"}, {"method": "td"}]


@pytest.fixture(scope="module")
def lake():
    return mdp.Model.read_csv(LAKE)


def learn_from(log, **keywords):
    columns = {"next_states": log["next_state"], "actions": log["action"]}
    flags = {name: log[name] for name in ("terminated", "truncated")}
    return mdp.learn(log["state"], log["reward"], **columns | flags | keywords)


def test_runs_average_to_the_values(lake):
    runs = mdp.simulate(lake, PLAN, gamma=0.9, runs=20_000, seed=1)
    assert runs.states == lake.states and runs.returns.shape == (2, 20_000) and runs.log is None
    assert np.all(np.abs(runs.means - PLAN_VALUES) <= 4 * runs.standard_errors)
    assert runs.means == pytest.approx(runs.returns.mean(axis=1))
    assert runs.standard_errors == pytest.approx(runs.returns.std(axis=1, ddof=1) / 20_000**0.5)
    assert runs.bias_bound == pytest.approx(0.9**runs.cut_off * 100) and runs.bias_bound <= 1e-6


def test_only_the_seed_changes_the_runs(lake):
    def returns(threads=1, seed=2**64 - 1, **keywords):
        backsweep.set_num_threads(threads)
        return mdp.simulate(lake, PLAN, gamma=0.9, runs=20_000, seed=seed, **keywords).returns

    before = backsweep.get_num_threads()
    try:
        first = returns()
        assert np.array_equal(returns(threads=3), first)
        assert np.array_equal(returns(start="poor"), first[1:])
        assert not np.array_equal(returns(seed=2**64 - 2), first)
    finally:
        backsweep.set_num_threads(before)


def test_the_log_holds_the_runs(lake):
    runs = mdp.simulate(lake, PLAN, gamma=0.9, runs=50, seed=1, max_steps=7, log=True)
    assert (runs.cut_off, runs.cut_runs) == (7, 100)
    log = runs.log.reshape(100, 7)
    assert np.array_equal([log["episode"], log["step"]], np.indices(log.shape))
    assert np.array_equal(log["next_state"][:, :-1], log["state"][:, 1:])
    assert np.array_equal(log["action"], 1 - log["state"])
    assert np.array_equal(log["truncated"], log["step"] == 6) and not log["terminated"].any()
    assert log["reward"] @ 0.9 ** np.arange(7) == pytest.approx(runs.returns.ravel())


@pytest.mark.parametrize("next_states", [{}, {"next_states": None}], ids=["given", "borrowed"])
@pytest.mark.parametrize("method", ON_POLICY)
def test_learning_the_lake_from_short_runs(lake, method, next_states):
    """Taking the cut-off for an end would lose a third of each value."""
    log = mdp.simulate(lake, PLAN, gamma=0.9, runs=5000, seed=1, max_steps=10, log=True).log
    found = learn_from(log, gamma=0.9, **method, **next_states)
    assert found.values == pytest.approx(PLAN_VALUES, abs=1)


@pytest.mark.parametrize("method", ON_POLICY)
def test_learning_the_random_walk(method):
    walk = stored("randomwalk5")
    log = mdp.simulate(walk, gamma=1, runs=4000, seed=1, start="C", log=True).log
    found = learn_from(log, gamma=1, **method, actions=None)
    values = {
        walk.states[state]: value for state, value in zip(found.states, found.values, strict=True)
    }
    assert values == pytest.approx({s: (i + 1) / 6 for i, s in enumerate("ABCDE")}, abs=0.03)
    assert found.q is None and found.policy is None


def test_q_learning_finds_the_path_along_the_cliff():
    cliff = stored("cliffwalking")
    log = mdp.simulate(cliff, "uniform", gamma=0.9, runs=10, seed=1, max_steps=100, log=True).log
    found = learn_from(log, gamma=1, method="q")
    assert found.states == tuple(range(len(cliff.states)))
    walked = mdp.simulate(cliff, found.policy, gamma=1, runs=1, seed=0, start="36", log=True)
    path = [int(cliff.states[state]) for state in walked.log["next_state"]]
    assert path == [*range(24, 36), 47]
    assert found.values[cliff.states.index("36")] == pytest.approx(-13)


def cut_episodes(rng):
    """Rows of (state, action, reward, terminated, truncated). Every pair goes on somewhere."""
    episodes = [[(s, a, 1, 0, 0), (2 - s, 0, 2, 1, 0)] for s in range(3) for a in range(2)]
    for length, ends in zip(rng.integers(1, 5, 30), rng.random(30) < 0.3, strict=True):
        steps = rng.integers(0, [3, 2, 9], (length, 3)).tolist()
        flags = [(0, 0)] * (length - 1) + [(int(ends), int(not ends))]
        episodes.append([(*step, *flag) for step, flag in zip(steps, flags, strict=True)])
    return episodes


def settle_by_passes(episodes, gamma, method):
    """Batch updating, as the manual defines it. Gives values and q."""
    values, went_on = np.zeros(3), [pair for each in episodes for pair in pairwise(each)]

    def after(step, width):
        return np.mean([values[to[0]] for like, to in went_on if like[:width] == step[:width]])

    def targets(width):
        found = {}
        for episode in episodes:
            for t, step in enumerate(episode):
                run = episode[t:] if method == "mc" else [step]
                if run[-1][4]:
                    rest = after(run[-1], width if len(run) == 1 else 1)
                else:
                    rest = 0 if run[-1][3] else values[episode[t + 1][0]]
                target = np.polyval([rest, *(each[2] for each in run[::-1])], gamma)
                found.setdefault(step[:width], []).append(target)
        return np.reshape([np.mean(found[key]) for key in sorted(found)], (3, -1))

    for _ in range(25):
        values = targets(2 if method == "q" else 1).max(axis=1)
    return values, targets(2)


@pytest.mark.parametrize("method", ["mc", "td", "q"])
def test_cut_off_steps_borrow_a_mean_whatever_the_order_of_episodes(method, rng):
    episodes = cut_episodes(rng)
    values, q = settle_by_passes(episodes, 0.4, method)
    call = {"gamma": 0.4, "method": method, "visit": "every" if method == "mc" else None}
    for _ in range(3):
        rng.shuffle(episodes)
        states, actions, rewards, terminated, truncated = np.concatenate(episodes).T
        call |= {"terminated": terminated, "truncated": truncated}
        found = mdp.learn(states, rewards, actions=actions, **call)
        np.testing.assert_allclose(found.values, values, atol=1e-8)
        np.testing.assert_allclose(found.q, q, atol=1e-8)
        if method != "q":  # as the command does, which then reads no actions
            np.testing.assert_array_equal(mdp.learn(states, rewards, **call).values, found.values)


@pytest.mark.parametrize("method", ON_POLICY)
def test_borrowing_without_a_discount(method):
    states, rewards = ["s", "win", "s", "lose", "before", "s"], [0, 10, 0, 0, 1, 0]
    found = mdp.learn(states, rewards, gamma=1, terminated=[0, 1, 0, 1, 0, 0], **method)
    assert found.values == pytest.approx([5, 10, 0, 6]) and found.borrowed == 1


def test_first_and_every_visit_differ():
    steps = {"states": ["a"] * 3, "rewards": [1] * 3, "terminated": [0, 0, 1], "gamma": 1}
    first, every = (mdp.learn(**steps, method="mc", visit=visit) for visit in (None, "every"))
    assert (first.values, first.visits) == (pytest.approx([3]), [1])
    assert (every.values, every.visits) == (pytest.approx([2]), [3])


@pytest.mark.parametrize(
    ("states", "labels", "values"),
    [
        (["b", "a"], ("b", "a"), [3, 2]),
        (np.array(["b", "a"]), ("b", "a"), [3, 2]),
        ([10**15, -4], (-4, 10**15), [2, 3]),
        ([7.0, 5.0], (5, 7), [2, 3]),
        ([(1, 0), (0, 0)], ((1, 0), (0, 0)), [3, 2]),
        ([1, "1"], (1, "1"), [3, 2]),
    ],
)
def test_labels_of_any_kind(states, labels, values):
    found = mdp.learn(states, [1, 2], gamma=1, method="td", terminated=[0, 1])
    assert found.states == labels and found.values == pytest.approx(values)


@pytest.mark.parametrize(
    "layout",
    [
        {"shape": (2, 3), "axis": 1},
        {"shape": (3, 2), "axis": 0, "order": "F"},
        {"shape": (6,), "offsets": [0, 3, 6]},
    ],
)
def test_what_is_not_read_does_not_matter(layout):
    columns = {
        "states": ["a", None, "b", "b", "junk", "junk"],
        "actions": ["x", None, "y", "x", "junk", "junk"],
        "rewards": [1, np.nan, 2, 4, np.nan, np.nan],
        "next_states": ["b", None, None, None, "junk", "junk"],
        "terminated": [0, 0, 1, 1, 0, 0],
        "mask": [1, 0, 1, 1, 0, 0],
    }
    keywords = dict(layout)
    shape, order = keywords.pop("shape"), keywords.pop("order", "C")
    arrays = {name: np.reshape(column, shape, order=order) for name, column in columns.items()}
    found = mdp.learn(**arrays, **keywords, gamma=0.5, method="q")
    assert (found.states, found.actions) == (("a", "b"), ("x", "y"))
    np.testing.assert_allclose(found.q, [[3, np.nan], [4, 2]])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"runs": 0}, ValueError, "runs"),
        ({"runs": 1e3}, TypeError, "runs"),
        ({"seed": -1}, ValueError, "seed"),
        ({"seed": 2**64}, ValueError, "seed"),
        ({"seed": None}, TypeError, "seed"),
        ({"start": "dry"}, ValueError, "start.*'dry'"),
        ({"max_steps": 0}, ValueError, "max_steps"),
        ({"gamma": 1, "max_steps": 50}, ValueError, "50"),
        ({"policy": None}, ValueError, "policy"),
    ],
)
def test_bad_simulations(lake, changes, error, message):
    with pytest.raises(error, match=message):
        mdp.simulate(lake, **{"policy": PLAN, "gamma": 0.9, "runs": 2, "seed": 0} | changes)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"method": "sarsa"}, ValueError, "sarsa.*'td'"),
        ({"visit": "every"}, ValueError, "visit.*'mc'"),
        ({"method": "mc", "visit": "last"}, ValueError, "last"),
        ({"method": "q"}, ValueError, "actions"),
        ({"states": [[0], [1]]}, ValueError, r"states has .*\(2, 1\)"),
        ({"states": [0.5, 1]}, TypeError, r"states holds 0\.5"),
        ({"states": ["a", np.nan]}, TypeError, "states holds nan"),
        ({"next_states": [None, 0]}, TypeError, "next_states holds None"),
        ({"actions": [0]}, ValueError, "actions has"),
        ({"rewards": [1, np.nan]}, ValueError, "reward"),
        ({"rewards": np.ma.array([1, 2], mask=[0, 1])}, TypeError, "rewards is a masked"),
        ({"terminated": [0, 2]}, ValueError, "terminated"),
        ({"mask": [1, 1, 1]}, ValueError, "mask"),
        ({"gamma": -1}, ValueError, "gamma"),
    ],
)
def test_bad_logs(changes, error, message):
    good = {"states": [0, 1], "rewards": [1, 2], "terminated": [0, 1], "gamma": 1, "method": "td"}
    with pytest.raises(error, match=message):
        mdp.learn(**good | changes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", [int, str])
def test_a_log_warns_where_its_indices_could_pass_for_labels(label):
    def log_of(first, second):
        rows = [
            (label(first), "go", label(second), 1, 0),
            (label(second), "go", label(first), 1, 1),
        ]
        return mdp.simulate(mdp.Model.from_rows(rows), gamma=0.5, runs=1, seed=1, log=True).log

    with pytest.warns(UserWarning, match=r"its state 0 is the model's '?1"):
        log = log_of(1, 0)
    assert log.tolist() == log_of(0, 1).tolist() == log_of(7, 5).tolist()
