"""The pictures hold the right numbers, in the right places."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from backends import import_framework

import backsweep
from backsweep import mdp

matplotlib = import_framework("matplotlib")
matplotlib.use("agg")
pyplot = import_framework("matplotlib.pyplot")
plot = backsweep.plot

MODELS = Path(__file__).parents[1] / "data" / "models"
UP, DOWN, LEFT, RIGHT = (-1, 0), (1, 0), (0, -1), (0, 1)
NAN = np.nan


@pytest.fixture(autouse=True)
def no_figures():
    yield
    pyplot.close("all")


def artist(ax, label):
    handles, labels = ax.get_legend_handles_labels()
    (found,) = [each for each, text in zip(handles, labels, strict=True) if text.startswith(label)]
    return found


def points(ax, label):
    return {x: y for x, y in artist(ax, label).get_xydata() if not np.isnan(y)}


def boxes(ax, label):
    return [path.get_extents() for path in artist(ax, label).get_paths()]


def arrows(ax):
    """By cell, each arrow's rows down and columns right."""
    found = {}
    for quiver in (each for each in ax.collections if hasattr(each, "U")):
        for x, y, right, down in zip(quiver.X, quiver.Y, quiver.U, quiver.V, strict=True):
            found.setdefault((round(y + down / 2), round(x + right / 2)), []).append((down, right))
    return found


def directions(ax):
    return {cell: tuple(np.sign(arrow)) for cell, (arrow,) in arrows(ax).items()}


def table(ax):
    return ax.images[0].get_array().filled(NAN)


def read(name):
    return mdp.Model.read_csv(MODELS / f"{name}.csv")


def written(folder, rows):
    path = folder / "model.csv"
    path.write_text(f"state,action,next_state,probability,reward\n{rows}")
    return mdp.Model.read_csv(path)


def test_matplotlib_is_loaded_on_first_use_and_its_extra_is_named():
    code = (
        "import sys, backsweep; assert 'matplotlib' not in sys.modules\n"
        "sys.modules['matplotlib'] = None; backsweep.plot"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'backsweep[plot]'" in ran.stderr


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plot.returns([1, 2], gamma=1, ax=ax),
        lambda ax: plot.audit("returns", [1, 3], [1, 2], gamma=1, ax=ax),
        lambda ax: plot.grid([[1, 2]], [["left", "stay"]], ax=ax),
        lambda ax: plot.spread(mdp.simulate(read("randomwalk5"), gamma=1, runs=1, seed=1), ax=ax),
    ],
)
def test_only_the_given_axes_change(draw):
    settings = dict(matplotlib.rcParams)
    figure = matplotlib.figure.Figure()
    ax, other = figure.subplots(2)
    assert draw(ax) is ax and ax.has_data() and not other.has_data()
    figure.draw_without_rendering()
    assert not pyplot.get_fignums() and dict(matplotlib.rcParams) == settings
    with pytest.raises(TypeError, match="ax is a Figure"):
        draw(figure)


def test_returns_with_ends_and_masked_steps():
    ax = plot.returns(
        [1, 2, NAN, 3, 4, 6],
        gamma=0.5,
        terminated=[0, 1, 1, 0, 0, 0],
        truncated=[0, 1, 0, 1, 0, 0],
        mask=[1, 1, 0, 1, 1, 1],
        truncated_values=10,
    )
    np.testing.assert_array_equal(artist(ax, "return").get_ydata(), [2, 2, NAN, NAN, 8, NAN, 7, 6])
    bars = {round(box.x0): box.y1 for box in boxes(ax, "reward")}
    assert bars == {0: 1, 1: 2, 3: 3, 4: 4, 5: 6}
    assert list(points(ax, "terminated")) == [1] and list(points(ax, "truncated")) == [3]
    assert artist(ax, "terminated").get_marker() != artist(ax, "truncated").get_marker()
    assert [(box.x0, box.x1) for box in boxes(ax, "masked")] == [(1.5, 2.5)]
    assert not any("finite" in label for label in ax.get_legend_handles_labels()[1])


def test_a_part_of_one_sequence(rng):
    rewards, ends = rng.normal(size=(2, 9, 3)).astype(np.float32), rng.random((2, 9, 1)) < 0.3
    call = {"gamma": 0.9, "axis": -2, "terminated": ends}
    ax = plot.returns(rewards, sequence=5, steps=slice(-6, 7), **call)
    expected = backsweep.returns(rewards, **call)[1, :, 2]
    assert points(ax, "return") == pytest.approx({t: expected[t] for t in range(3, 7)})


def test_narrow_tensors_with_a_gradient(torch):
    rewards = torch.tensor([1.0, 2.0], dtype=torch.bfloat16, requires_grad=True)
    assert points(plot.returns(rewards, gamma=0.5), "return") == {0: 2, 1: 2}
    assert points(plot.audit("returns", 3 * rewards, rewards, gamma=0.5), "right") == {0: 2, 1: 2}


def test_packed_sequences_and_numbers_that_are_not_finite():
    call = {"rewards": [1, np.inf, 1, 1, 1], "gamma": 1, "offsets": [0, 2, 2, 5]}
    ax = plot.returns(**call)
    assert list(points(ax, "end of sequence")) == [1] and list(points(ax, "not finite")) == [0, 1]
    assert points(plot.returns(**call, sequence=2), "return") == {2: 3, 3: 2, 4: 1}


def test_a_long_log_is_drawn_with_few_points_and_keeps_its_extremes(rng):
    rewards, ends = rng.random(200_000), rng.random(200_000) < 0.1
    rewards[123_456] = 50
    ax = plot.returns(rewards, gamma=0, terminated=ends)
    means = artist(ax, "return").get_ydata()
    np.testing.assert_allclose(means, rewards.reshape(200, -1).mean(axis=1))
    assert max(each.get_paths()[0].get_extents().y1 for each in ax.collections) == 50
    assert len(points(ax, f"terminated ({ends.sum():,})")) == 200


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ({"rewards": []}, ValueError, "at least one step"),
        ({"sequence": 1}, ValueError, "sequence is 1, expected 0 to 0"),
        ({"sequence": 0, "offsets": [0, 0, 2]}, ValueError, "sequence 0 is empty"),
        ({"steps": slice(5, 9)}, ValueError, "expected some of 0 to 1"),
        ({"steps": 3}, TypeError, "steps is 3"),
        ({"truncated": [0, 1]}, ValueError, "truncated_values"),
        ({"out": np.empty(2)}, TypeError, "a plot writes nothing"),
        ({"done": [0, 1]}, TypeError, "done"),
    ],
)
def test_bad_steps_open_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        plot.returns(**{"rewards": [1, 2], "gamma": 1} | call)
    assert not pyplot.get_fignums()


def cut_off_once(rng, shape, index):
    """A call with one truncation, 10 steps after a termination, and the result that mistakes it."""
    rewards, values = rng.normal(size=(2, *shape))
    truncated = np.zeros(shape, bool)
    truncated[index] = True
    call = {"rewards": rewards, "values": values, "gamma": 0.9, "lam": 0.9, "axis": 0}
    call |= {"truncated": truncated, "terminated": np.roll(truncated, -10, 0), "bootstrap": 1}
    return call | {"truncated_values": 5}, backsweep.gae(**call, truncated_values=0)


def test_an_audit_goes_to_the_affected_steps(rng):
    call, wrong = cut_off_once(rng, (1000, 4), (700, 2))
    ax = plot.audit("gae", wrong, **call)
    right = backsweep.gae(**call).advantages
    assert ax.get_title(loc="left").startswith("truncation_as_termination, at 0.25% of the steps")
    assert points(ax, "first at step 691") == {691: wrong.advantages[691, 2]}
    assert points(ax, "right") == {t: right[t, 2] for t in range(641, 841)}
    assert points(ax, "yours") == {t: wrong.advantages[t, 2] for t in range(641, 841)}
    elsewhere = plot.audit("gae", wrong, sequence=1, steps=slice(600, 800), **call)
    assert elsewhere.get_legend_handles_labels()[1] == ["right", "yours"]


def test_an_audit_of_packed_sequences(rng):
    call, wrong = cut_off_once(rng, (90,), 50)
    call["offsets"] = [0, 30, 30, 60, 90]
    wrong = backsweep.gae(**call | {"truncated_values": 0})
    assert list(points(plot.audit("gae", wrong, **call), "yours")) == list(range(30, 60))


def test_a_whitened_result_differs_only_where_it_is_wrong(rng):
    call, (wrong, _) = cut_off_once(rng, (60,), 40)
    whitened = backsweep.whiten(wrong)
    ax = plot.audit("gae", whitened, **call)
    np.testing.assert_allclose(list(points(ax, "yours").values()), wrong, atol=1e-9)
    ax.figure.draw_without_rendering()
    own_scale = (np.array(ax.get_ylim()) - wrong.mean()) / wrong.std(ddof=1)
    np.testing.assert_allclose(ax.child_axes[0].get_ylim(), own_scale, rtol=1e-6)


def test_an_audit_shows_the_formulas_of_the_result_at_fault(rng):
    rewards, values = rng.normal(size=(2, 50))
    call = {"gamma": 0.9, "lam": 0.7, "bootstrap": 1}
    advantages, returns = backsweep.gae(rewards, values, **call)
    assert not plot.audit("gae", (advantages, returns), rewards, values, **call).texts
    wrong = backsweep.gae(2 * rewards, values, **call).returns
    ax = plot.audit("gae", (advantages, wrong), rewards, values, **call)
    yours, right, *_ = ax.texts[0].get_text().splitlines()
    assert "yours is   G[t] = 2*r[t] + " in yours and " G[t] = r[t] " in right
    assert list(points(ax, "right").values()) == pytest.approx(returns)
    with pytest.raises(ValueError, match="steps to draw"):
        plot.audit("group_advantages", [0, 0], [1, 1], 2)


def test_an_audit_of_one_number_and_of_a_right_result():
    ax = plot.audit("returns", 19.09, [7, 10, 0, 2, 10], gamma=0.9, mask=[0, 1, 1, 1, 1])
    assert points(ax, "yours") == points(ax, "first at step 1: 19.09, not 18.91") == {1: 19.09}
    assert plot.audit("returns", [3, 2], [1, 2], gamma=1).get_title(loc="left").startswith("ok")


@pytest.mark.parametrize(
    ("name", "shape", "moves"),
    [
        ("gridworld4", (4, 4), {"up": UP, "down": DOWN, "left": LEFT, "right": RIGHT}),
        ("gridworld5", (5, 5), {"north": UP, "south": DOWN, "west": LEFT, "east": RIGHT}),
        ("frozenlake4", (4, 4), {"0": LEFT, "1": DOWN, "2": RIGHT, "3": UP}),
        ("cliffwalking", (4, 12), {"0": UP, "1": RIGHT, "2": DOWN, "3": LEFT}),
    ],
)
def test_grids_from_files(name, shape, moves):
    model = read(name)
    best = mdp.solve(model, gamma=0.9)
    ax = plot.grid(best, best)
    ends = {"gridworld4": ["0", "15"], "frozenlake4": ["5", "7", "11", "12", "15"]}.get(name, [])
    texts = {(round(y), x): each.get_text() for each in ax.texts for x, y in [each.get_position()]}
    drawn = directions(ax)
    assert table(ax).shape == shape
    for state, value, action in zip(model.states, best.values, best.policy, strict=True):
        cell = divmod(int(state), shape[1]) if state.isdigit() else (int(state[1]), int(state[3]))
        assert table(ax)[cell] == value and float(texts[cell]) == pytest.approx(value, abs=0.05)
        assert drawn.get(cell) == (None if state in ends else moves[model.actions[action]])


@pytest.mark.parametrize(
    ("name", "options", "shape", "moves"),
    [
        ("FrozenLake8x8-v1", {}, (8, 8), [LEFT, DOWN, RIGHT, UP]),
        ("FrozenLake-v1", {"desc": ["SFFHF", "FHFFG"]}, (2, 5), [LEFT, DOWN, RIGHT, UP]),
        ("CliffWalking-v1", {"is_slippery": True}, (4, 12), [UP, RIGHT, DOWN, LEFT]),
    ],
)
def test_gymnasium_grids_give_their_shape_and_directions(name, options, shape, moves):
    model = mdp.Model.from_gymnasium(import_framework("gymnasium").make(name, **options))
    numbers = np.arange(len(model.states))
    ax = plot.grid(numbers, numbers % 4, model=model)
    np.testing.assert_array_equal(table(ax), numbers.reshape(shape))
    drawn = directions(ax)
    assert len(set(drawn.values())) == 4
    assert drawn == {(row, column): moves[(row * shape[1] + column) % 4] for row, column in drawn}


def test_every_tied_action_is_drawn():
    """Sutton and Barto's figures 3.5 and 4.1."""
    drawn = arrows(plot.grid(mdp.solve(read("gridworld5"), gamma=0.9)))
    assert [len(drawn[0, column]) for column in range(5)] == [1, 4, 1, 4, 1]
    assert {tuple(np.sign(arrow)) for arrow in drawn[4, 0]} == {UP, RIGHT}
    drawn = arrows(plot.grid(mdp.solve(read("gridworld4"), gamma=1)))
    assert [len(drawn[1, column]) for column in range(4)] == [1, 2, 4, 1]
    call = {"gamma": 1, "method": "q", "actions": ["up", "left", "down"], "terminated": [1]}
    drawn = arrows(plot.grid(mdp.learn([(0, 0)] * 3, [0.3, 0.1 + 0.2, 0.29], **call)))
    assert {tuple(np.sign(arrow)) for arrow in drawn[0, 0]} == {UP, LEFT}


def test_the_cheapest_actions_are_drawn_where_rewards_are_costs():
    costs = {"up": 1, "left": 1, "down": 2}
    model = mdp.Model.from_rows([((0, 0), way, (0, 0), 1, cost) for way, cost in costs.items()])
    drawn = arrows(plot.grid(mdp.solve(model, gamma=0.5, minimize=True)))
    assert {tuple(np.sign(arrow)) for arrow in drawn[0, 0]} == {UP, LEFT}


def test_taxi_is_no_grid_until_its_cells_are_given():
    gymnasium = import_framework("gymnasium")
    taxi = gymnasium.make(next(name for name in gymnasium.registry if name.startswith("Taxi")))
    best = mdp.solve(mdp.Model.from_gymnasium(taxi), gamma=0.9)
    with pytest.raises(ValueError, match="how the states lie"):
        plot.grid(best)
    cells = {20 * place + 2: divmod(place, 5) for place in range(25)}
    with pytest.raises(ValueError, match="which way the action 4 points"):
        plot.grid(best, cells=cells)
    ax = plot.grid(
        best, best, cells=cells, moves=["south", "north", "east", "west", "stay", "stay"]
    )
    np.testing.assert_array_equal(table(ax).ravel(), best.values[2::20])
    assert directions(ax)[1, 0] == UP and (0, 0) not in directions(ax)


def test_grids_from_arrays_mappings_and_logs():
    ax = plot.grid([1, NAN, 3, 4], [1, -1, 0, 1], shape=(2, 2), moves=["up", (1, 1)])
    assert directions(ax) == {(0, 0): (1, 1), (1, 0): UP, (1, 1): (1, 1)} and len(ax.texts) == 3
    likely, unlikely = arrows(plot.grid([[0]], [[[0.75, 0.25]]], moves=["left", "down"]))[0, 0]
    assert likely[1] == pytest.approx(-3 * unlikely[0])

    model = read("gridworld4")
    ax = plot.grid({state: state for state in range(16)}, {6: "left"}, model=model)
    assert table(ax).ravel().tolist() == list(range(16)) and directions(ax) == {(1, 2): LEFT}
    assert {
        len(each) for each in arrows(plot.grid(range(16), "uniform", model=model)).values()
    } == {4}
    assert not arrows(plot.grid(mdp.solve(model, gamma=1), False))

    call = {"gamma": 1, "method": "mc", "actions": ["down", "right"], "terminated": [0, 1]}
    ax = plot.grid(mdp.learn([(0, 1), (1, 1)], [1, 2], **call))
    np.testing.assert_array_equal(table(ax), [[NAN, 3], [NAN, 2]])
    assert directions(ax) == {(0, 1): DOWN, (1, 1): RIGHT}


def test_a_large_grid_has_no_numbers_and_fewer_arrows():
    ax = plot.grid(np.zeros((200, 200)), np.zeros((200, 200), int), moves=["up"])
    assert not ax.texts and len(arrows(ax)) == 40 * 40


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.grid([1, 2, 3, 4]), "give shape"),
        (lambda: plot.grid([1, 2, 3], shape=(1, 2)), "state 2 lies at .1, 0., outside"),
        (lambda: plot.grid([1, 2], cells=lambda state: (0, 0)), "0 and 1 both lie"),
        (lambda: plot.grid([[1, 2]], [[0, 1]]), "which way the action 0 points"),
        (lambda: plot.grid([[1, 2]], [[0, 1]], moves=["up"]), "moves lacks the action 1"),
        (lambda: plot.grid([[1, 2]], [[0, -2]], moves=["up"]), "the action -2"),
        (lambda: plot.grid([[1]], [[[3.0, 1.0]]]), "expected probabilities"),
        (lambda: plot.grid([[1, 2]], [0, 1]), "policy has the shape"),
        (lambda: plot.grid([1], model=read("lake")), r"expected \(2,\)"),
        (lambda: plot.grid(mdp.solve(read("lake"), gamma=0.9)), "where the state 'rich' lies"),
        (lambda: plot.grid(mdp.solve(read("gridworld4"), gamma=1, horizon=2)), "has a horizon"),
        (
            lambda: plot.grid(
                mdp.solve(read("gridworld4"), gamma=1),
                cells=lambda state: (3 - int(state) // 4, int(state) % 4),
            ),
            "'up' leads 1 rows down",
        ),
    ],
)
def test_unclear_grids_are_refused(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not pyplot.get_fignums()


def test_an_action_without_one_direction_is_refused(tmp_path):
    rows = "r0c0,on,r0c1,1,1\nr0c1,on,r1c1,1,1\nr1c1,on,r1c0,1,1\nr1c0,on,r0c0,1,1\n"
    with pytest.raises(ValueError, match="which way the action 'on' points"):
        plot.grid(mdp.solve(written(tmp_path, rows), gamma=0.5))


def test_the_spread_from_one_start():
    model = read("lake")
    best = mdp.solve(model, gamma=0.9)
    runs = mdp.simulate(model, best, gamma=0.9, runs=300, seed=1, start="poor")
    ax = plot.spread(runs, best)
    shares, edges, _ = artist(ax, "returns").get_data()
    np.testing.assert_allclose(shares, np.histogram(runs.returns, edges)[0] / 300)
    assert shares.sum() == pytest.approx(1)
    assert artist(ax, "value 45").get_segments()[0][0, 0] == pytest.approx(45)
    ends = artist(ax, "mean").lines[2][0].get_segments()[0][:, 0]
    np.testing.assert_allclose(ends, runs.means + [-2, 2] * runs.standard_errors)


def test_the_spread_over_a_horizon_marks_the_value_at_the_start():
    model = read("lake")
    best = mdp.solve(model, gamma=1, horizon=2)
    runs = mdp.simulate(model, best, gamma=1, horizon=2, runs=30, seed=1, start="poor")
    assert artist(plot.spread(runs, best), "value 5.5").get_segments()[0][0, 0] == 5.5


def test_the_spread_from_chosen_starts_has_bins_of_whole_numbers():
    model = read("gridworld4")
    runs = mdp.simulate(model, "uniform", gamma=1, runs=200, seed=1)
    ax = plot.spread(runs, mdp.evaluate(model, "uniform", gamma=1), start=[3, "1"])
    rows = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
    for state, value, line in zip(
        "31", (-22, -14), artist(ax, "value").get_segments(), strict=True
    ):
        assert line.mean(axis=0) == pytest.approx((value, rows[state]), abs=1e-5)
    assert set(artist(ax, "returns").get_data().edges % 1) == {0.5}
    with pytest.raises(ValueError, match="one for each"):
        plot.spread(runs, [1, 2])
    with pytest.raises(ValueError, match="unknown state 'x'"):
        plot.spread(runs, start="x")


@pytest.mark.parametrize("start", [None, r"$\nope$"])
def test_labels_stay_text(tmp_path, start):
    model = written(tmp_path, "$\\nope$,a,$^$,1,1\n$^$,a,$^$,1,0\n")
    ax = plot.spread(mdp.simulate(model, gamma=0.5, runs=3, seed=1), start=start)
    ax.figure.draw_without_rendering()  # fails on either label as a formula
    texts = [ax.get_title(loc="left"), *(each.get_text() for each in ax.get_yticklabels())]
    assert any(r"$\nope$" in text for text in texts)
