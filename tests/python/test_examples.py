"""The Python programs in examples/ run, and do what they say."""

import runpy
from pathlib import Path

import pytest
from backends import import_framework

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_ppo_learns(capsys):
    import_framework("gymnasium")
    import_framework("torch")
    rewards = [float(line[-1]) for line in output_of("ppo.py", capsys)]
    assert rewards[0] < 40 and sum(rewards[-3:]) / 3 > 100


def test_language_model_advantages(capsys):
    _, *lines = output_of("language_model.py", capsys)
    table = {(int(row), token): list(map(float, cells)) for row, token, *cells in lines}
    assert table[0, "[42]"] == [0, 0, 0, 0]
    # The scores of the first prompt are 1, 0 and 1. The last token pays 0.005 and was valued 0.5.
    grpo, rloo, _, ppo = table[1, "48"]
    assert (grpo, rloo, ppo) == pytest.approx((-2 / 3**0.5, -1, -0.505), abs=1e-3)
    # A score reaches the tokens before a tool call.
    assert min(table[0, "calc"]) > 0 > max(table[3, "calc"])
