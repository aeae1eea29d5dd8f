"""The examples that probe other libraries and draw the manual's pictures."""

import re
import runpy
import sys
from pathlib import Path

from backends import import_framework

ROOT = Path(__file__).parents[2]
PACKAGES = ("torchrl", "rlax", "verl", "stable_baselines3")


def run_probes(capsys):
    runpy.run_path(str(ROOT / "examples" / "probe_libraries.py"), run_name="__main__")
    return capsys.readouterr().out


def test_libraries_are_right_when_used_as_they_ask(capsys):
    for package in PACKAGES:
        import_framework(package)
    lines = re.findall(r"(?m)^  (\S.*): (.*) \(untested: (.*)\)$", run_probes(capsys))
    assert len(lines) == 19
    assert {name: verdict for name, verdict, _ in lines if verdict != "ok"} == {
        "RolloutBuffer, by a caller who adds nothing at time limits": "truncation_as_termination"
    }
    untested = {name: untested for name, _, untested in lines}
    assert untested["vec_generalized_advantage_estimate"] == "mask"
    assert untested["truncated_generalized_advantage_estimation"] == "truncation, mask"
    assert untested["compute_gae_advantage_return"] == "termination, truncation, bootstrap"


def test_missing_libraries_are_named(capsys, monkeypatch):
    for package in PACKAGES:
        monkeypatch.setitem(sys.modules, package, None)
    assert run_probes(capsys).splitlines() == [f"{each} is not installed" for each in PACKAGES]


def test_every_picture_in_the_manual_can_be_redrawn(tmp_path, capsys):
    import_framework("gymnasium")
    import_framework("matplotlib").use("agg")
    runpy.run_path(str(ROOT / "examples" / "pictures.py"))["main"](tmp_path)
    assert capsys.readouterr().out.startswith("truncation_as_termination:")
    page = (ROOT / "docs" / "plots.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"\(pictures/(.*)\)", page))
    assert shown == {path.name for path in tmp_path.iterdir()}
    assert shown == {path.name for path in (ROOT / "docs" / "pictures").iterdir()}
