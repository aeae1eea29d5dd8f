"""The examples that probe other libraries and draw the manual's pictures."""

import re
import runpy
import sys
from pathlib import Path

from backends import import_framework

ROOT = Path(__file__).parents[2]


def run_probes(capsys):
    runpy.run_path(str(ROOT / "examples" / "probe_libraries.py"), run_name="__main__")
    return capsys.readouterr().out


def test_libraries_are_right_when_used_as_they_ask(capsys):
    for package in ("torchrl", "stable_baselines3", "rlax"):
        import_framework(package)
    lines = re.findall(r"(?m)^  (\S.*): (.*) \(untested: (.*)\)$", run_probes(capsys))
    assert len(lines) == 13
    assert {name: verdict for name, verdict, _ in lines if verdict != "ok"} == {
        "RolloutBuffer, by a caller who adds nothing at time limits": "truncation_as_termination"
    }
    assert {name: untested for name, _, untested in lines if untested != "mask"} == {
        "truncated_generalized_advantage_estimation": "truncation, mask",
        "discounted_returns": "truncation, mask",
    }


def test_missing_libraries_are_named(capsys, monkeypatch):
    packages = ("torchrl", "stable_baselines3", "rlax")
    for package in packages:
        monkeypatch.setitem(sys.modules, package, None)
    assert run_probes(capsys).splitlines() == [f"{each} is not installed" for each in packages]


def test_every_picture_in_the_manual_can_be_redrawn(tmp_path, capsys):
    import_framework("gymnasium")
    import_framework("matplotlib").use("agg")
    runpy.run_path(str(ROOT / "examples" / "pictures.py"))["main"](tmp_path)
    assert capsys.readouterr().out.startswith("truncation_as_termination:")
    page = (ROOT / "docs" / "plots.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"\(pictures/(.*)\)", page))
    assert shown == {path.name for path in tmp_path.iterdir()}
    assert shown == {path.name for path in (ROOT / "docs" / "pictures").iterdir()}
