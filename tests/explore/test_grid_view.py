import re

import pytest
from reading import address, as_shown, drawn, numbers, texts
from running import MODELS, bound, by_state, run, table

UNIFORM = ("--policy", "uniform")


def column_of(page, heading):
    page.evaluate("document.getElementById('grid-numbers').open = true")
    page.wait_for_selector("#grid-table tr")
    at = texts(page, "#grid-numbers thead th").index(heading)
    return dict(
        zip(
            texts(page, "#grid-table th"),
            texts(page, f"#grid-table td:nth-of-type({at})"),
            strict=True,
        )
    )


def values(page, heading="value"):
    return {cell: float(text) for cell, text in column_of(page, heading).items()}


def assert_shows(shown, expected):
    assert list(shown.values()) == as_shown(expected[cell] for cell in shown)


def point(page, row, column, size=5, down=0.5):
    page.locator("#board").scroll_into_view_if_needed()
    box = page.locator("#board").bounding_box()
    side = box["width"] / size
    return box["x"] + (column + 0.5) * side, box["y"] + (row + down) * side


def save_world(page, path):
    with page.expect_download() as saving:
        page.click("#download-world")
    saving.value.save_as(path)
    return path


def test_the_5x5_grid_settles_on_the_commands_values(visit):
    page = visit("view=grid")
    model = (MODELS / "gridworld5.csv", "--gamma", 0.9)
    page.select_option("#speed", "fast")
    page.click("#play")
    page.wait_for_selector("#play:text('Play')")
    assert "8.8" in drawn(page)
    assert numbers(page, "#bound")[0] <= 1e-6
    assert_shows(values(page), by_state(run("evaluate", *model, *UNIFORM)))
    legend = texts(page, "#legend")

    page.get_by_label("Greedy").check()
    page.click("#show-truth")
    assert "24.4" in drawn(page)
    assert_shows(values(page), by_state(run("solve", *model)))
    best = column_of(page, "best")
    assert (best["r1c0"], best["r1c1"], best["r4c4"]) == ("up, right", "up", "up, left")
    assert texts(page, "#legend") == legend

    page.get_by_label("Q", exact=True).check()
    assert drawn(page)[-4:] == ["11.7", "9.5", "9.5", "11.7"]


def test_the_other_presets_are_the_textbooks(visit):
    page = visit("view=grid")

    def truth(preset):
        page.select_option("#preset", preset)
        return list(values(page, "true value").values())

    small = by_state(run("evaluate", MODELS / "gridworld4.csv", "--gamma", 1, *UNIFORM))
    assert truth("4x4") == as_shown(small.get(str(cell), 0) for cell in range(16))
    cliff = by_state(run("solve", MODELS / "cliffwalking.csv", "--gamma", 1))
    assert truth("cliff")[:37] == as_shown(cliff[str(cell)] for cell in range(37))
    # Russell and Norvig, third edition, figure 17.3
    book = [0.812, 0.868, 0.918, 1, 0.762, 0.660, -1, 0.705, 0.655, 0.611, 0.388]
    assert truth("4x3") == pytest.approx(book, abs=5e-4)


def test_sweeps_are_the_commands_horizons_and_their_bound_is_its_check(visit, tmp_path):
    page = visit("view=grid")
    model = (MODELS / "gridworld5.csv", "--gamma", 0.9, *UNIFORM)
    for _ in range(3):
        page.click("#sweep")
    steps = table(run("evaluate", *model, "--horizon", 3))
    expected = {row["state"]: float(row["value"]) for row in steps if row["step"] == "0"}
    assert_shows(values(page), expected)
    claim = tmp_path / "values.csv"
    claim.write_text("state,value\n" + "".join(f"{s},{v}\n" for s, v in expected.items()))
    checked = run("check", *model, "--values", claim, status=1)
    assert numbers(page, "#bound") == pytest.approx([bound(checked)], rel=0.01)
    assert numbers(page, "#error") < numbers(page, "#bound")

    page.mouse.move(*point(page, 1, 0))
    assert texts(page, "#grid-tree .root .label") == ["r1c0"]
    assert numbers(page, "#grid-tree .sum b") == as_shown(
        [by_state(checked, "lookahead")["r1c0"]], 4
    )
    assert sum(numbers(page, "#grid-tree .action .chip")) / 4 == pytest.approx(
        numbers(page, "#grid-tree .sum b")[0], abs=1e-3
    )


def test_a_backup_changes_one_cell(visit):
    page = visit("view=grid&at=1")
    page.click("#back-up")
    assert {cell: value for cell, value in values(page).items() if value} == {"r0c1": 10}


def test_a_painted_world_is_solved_as_its_file_is_and_stays_in_the_address(visit, tmp_path):
    page = visit("view=grid&size=5x5&policy=greedy")
    page.get_by_label("Wall").check()
    page.mouse.move(*point(page, 1, 1))
    page.mouse.down()
    page.mouse.move(*point(page, 1, 3))
    page.mouse.up()
    for tool, amount, cell in (("End", 5, (0, 4)), ("Reward", -2, (3, 3)), ("Cliff", -9, (4, 4))):
        page.get_by_label(tool, exact=True).check()
        page.fill("#amount", str(amount))
        page.mouse.click(*point(page, *cell))
    for field, value in (("#grid-gamma", 0.8), ("#slip", 0.3), ("#grid-step", -0.1)):
        page.fill(field, str(value))

    world = save_world(page, tmp_path / "world.csv")
    rows = world.read_text().splitlines()
    assert {"r0c4,exit,r0c4,1,5,1", "r3c3,up,r2c3,0.7,-2,0", "r2c2,up,r2c1,0.15,-0.1,0"} < {*rows}
    assert {"r2c2,up,r2c2,0.7,-0.1,0", "r3c4,down,r0c0,0.7,-9,0"} < {*rows}
    expected = by_state(run("solve", world, "--gamma", 0.8))
    assert len(expected) == 21
    for each in (page, visit(address(page))):
        assert_shows(values(each, "true value"), expected)


def test_a_policy_is_set_and_followed_by_keyboard(visit):
    page = visit("view=grid&size=3x1&gamma=0.5&end=2:8")
    page.focus("#board")
    for key in ("Shift+ArrowRight", "ArrowRight", "Shift+ArrowRight", "s", "s", "s"):
        page.keyboard.press(key)
    assert page.get_by_label("By hand").is_checked()
    assert list(values(page).values()) == [2, 4, 8]
    page.keyboard.press("ArrowLeft")
    assert page.text_content("#announcement") == "r0c0, open, 2, best: right"
    assert list(values(visit(address(page)), "true value").values()) == [2, 4, 8]


def test_policy_iteration_by_hand_reaches_the_optimum(visit):
    page = visit("view=grid&policy=hand")
    for _ in range(3):
        page.click("#show-truth")
        page.click("#adopt")
    expected = by_state(run("solve", MODELS / "gridworld5.csv", "--gamma", 0.9))
    assert_shows(values(page, "true value"), expected)


def test_runs_and_what_is_learned_from_them_are_the_commands(visit, tmp_path):
    page = visit("view=grid")
    world, log = save_world(page, tmp_path / "world.csv"), tmp_path / "log.csv"
    page.click("#send-100")
    page.wait_for_selector("#runs-summary:has-text('100 runs from r2c2')")
    how = ("--runs", 100, "--seed", 1, "--start", "r2c2", "--log", log)
    mean = by_state(run("simulate", world, "--gamma", 0.9, *UNIFORM, *how))["r2c2"]
    shown = re.search(r"mean return is (\S+)", texts(page, "#runs-summary")[0])[1]
    assert [float(shown)] == as_shown([mean], 4)
    assert page.locator("#histogram .bar").count() > 10
    for name, method in (("monteCarlo", "mc"), ("td", "td"), ("qLearning", "q")):
        learned = by_state(run("learn", log, "--gamma", 0.9, "--method", method, "--per", "state"))
        assert numbers(page, f"#{name}-estimate") == as_shown([learned["r2c2"]], 4)
        in_map = [float(text) for text in drawn(page, f"#{name}-map")]
        assert in_map == pytest.approx([learned[cell] for cell in sorted(learned)], abs=0.051)


def test_infinite_values_are_explained_in_the_commands_words(visit, tmp_path):
    page = visit("view=grid&size=2x2&gamma=1&step=-1")
    page.click("#sweep")
    world = save_world(page, tmp_path / "world.csv")
    refusal = run("evaluate", world, "--gamma", 1, *UNIFORM, status=2).notes
    assert page.inner_text("#grid-problem")[1:-1] in refusal
    assert len(page.inner_text("#grid-problem")) > 20
    assert texts(page, "#bound") == ["∞"]
