"""Results as tables: the command's, with the model's labels."""

import csv
import io
import os
import subprocess

import pytest
from backends import import_framework
from example_models import LAKE, ROOT

from backsweep import mdp

COMMAND = os.environ.get("BACKSWEEP_COMMAND", "backsweep")
LAKE_MODEL = mdp.Model.read_csv(LAKE)
VALUES = ROOT / "examples" / "lake-values.csv"
LOG = {
    "state": ["b", "a", "a", "b", "b", "a", "b"],
    "action": ["x", "y", "x", "y", "x", "y", "y"],
    "reward": [1, 2, 4, 8, 16, 32, 64],
    "terminated": [0, 0, 1, 0, 0, 1, 0],
}


def assert_same_as_command(table, *words, text=None):
    words = [COMMAND, *map(str, words), "--gamma", "0.9"]
    done = subprocess.run(words, input=text, capture_output=True, text=True, check=True)
    names, *rows = csv.reader(io.StringIO(done.stdout))
    assert list(table) == names
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        if name in ("state", "action"):
            assert table[name] == list(cells)
        else:
            assert table[name] == pytest.approx(list(map(float, cells)), abs=1e-6)


@pytest.mark.parametrize("per", ["state", "action"])
@pytest.mark.parametrize("horizon", [None, 2])
def test_values_have_the_commands_columns(per, horizon):
    words = [LAKE, "--per", per, *(["--horizon", horizon] if horizon else [])]
    best = mdp.solve(LAKE_MODEL, gamma=0.9, horizon=horizon)
    assert_same_as_command(best.table(per), "solve", *words)
    mixed = mdp.evaluate(LAKE_MODEL, "uniform", gamma=0.9, horizon=horizon)
    assert_same_as_command(mixed.table(per), "evaluate", *words, "--policy", "uniform")
    assert best.states == mixed.states == ("rich", "poor")


def test_so_have_checks_and_simulations():
    report = mdp.check(LAKE_MODEL, [55, 45], gamma=0.9)
    assert_same_as_command(report.table(), "check", LAKE, "--values", VALUES)
    runs = mdp.simulate(LAKE_MODEL, "uniform", gamma=0.9, runs=5, seed=1)
    words = ["--policy", "uniform", "--runs", 5, "--seed", 1]
    assert_same_as_command(runs.table(), "simulate", LAKE, *words)


@pytest.mark.parametrize("per", [None, "state", "action"])
@pytest.mark.parametrize("method", ["mc", "td", "q"])
def test_so_have_estimates(method, per):
    more = {"actions": LOG["action"], "terminated": LOG["terminated"]}
    found = mdp.learn(LOG["state"], LOG["reward"], gamma=0.9, method=method, **more)
    text = "\n".join(",".join(map(str, row)) for row in [LOG, *zip(*LOG.values(), strict=True)])
    words = ["--method", method, *(["--per", per] if per else [])]
    assert_same_as_command(found.table(per), "learn", "-", *words, text=text)


def test_a_result_prints_as_its_table():
    best = mdp.solve(LAKE_MODEL, gamma=0.9)
    assert str(best) == "state  value  action\n rich     55     net\n poor     45     rod"
    assert repr(best).startswith(f"{best}\nSolution(error_bound=")
    assert import_framework("pandas").DataFrame(best.table()).action.tolist() == ["net", "rod"]
    with pytest.raises(ValueError, match="per is 'pair', expected 'state' or 'action'"):
        best.table("pair")


def test_a_long_table_prints_its_ends_and_no_control_character():
    states = [*range(999), "\x1b[2J"]
    printed = str(mdp.learn(states, range(1000), gamma=0, method="td")).splitlines()
    assert len(printed) == 22 and printed[11].split() == ["..."] * 3
    assert printed[-1].split() == ["'\\x1b[2J'", "999", "1"]
