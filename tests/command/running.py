"""Runs the command that BACKSWEEP_COMMAND names, or else the one on PATH."""

import csv
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

COMMAND = os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep")
if not COMMAND:
    raise RuntimeError("set BACKSWEEP_COMMAND, or put backsweep on PATH")
COMMAND = os.path.abspath(COMMAND)
ROOT = Path(__file__).resolve().parents[2]
LOGS = ROOT / "tests" / "data" / "logs"
CARTPOLE = ROOT / "examples" / "cartpole.csv"
MODELS = ROOT / "tests" / "data" / "models"
LAKE = ROOT / "examples" / "lake.csv"
LAKE_POLICY = ROOT / "examples" / "lake-policy.csv"
LAKE_VALUES = ROOT / "examples" / "lake-values.csv"


def run(*words, text=b"", status=0, **options):
    """Returns the finished process, with standard error as the string `notes`."""
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        [COMMAND, *map(str, words)],
        input=text.encode() if isinstance(text, str) else text,
        stderr=subprocess.PIPE,
        **options,
    )
    done.notes = done.stderr.decode(errors="replace")
    assert done.returncode == status, done.notes
    return done


def returns(text, *words, **options):
    """At gamma 0.5, so that the right answers are exact and easy to work out."""
    return run("returns", "-", "--gamma", 0.5, *words, text=text, **options)


def refusal(text, *words):
    done = returns(text, *words, status=2)
    assert done.stdout == b""
    return done.notes


def column(done, name="return", separator=","):
    rows = csv.DictReader(io.StringIO(done.stdout.decode("utf-8-sig")), delimiter=separator)
    return [float(row[name].replace(",", ".")) for row in rows]


def lines(text):
    """A table written on one line, with a blank after each row."""
    return text.replace(" ", "\n") + "\n"


def table(source, separator=","):
    """The rows of a finished process's output, or of a file, as dictionaries."""
    data = source.read_bytes() if isinstance(source, Path) else source.stdout
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), delimiter=separator))


def by_state(source, name="value", separator=","):
    return {row["state"]: float(row[name].replace(",", ".")) for row in table(source, separator)}


def bound(done):
    return float(re.search(r"error bound: every \w+ is within (\S+) ", done.notes)[1])


def assert_within_bound(done, truth):
    """The last term is for the rounding of the true values to doubles."""
    assert bound(done) <= 1e-6
    assert by_state(done) == pytest.approx(truth, rel=0, abs=bound(done) + 1e-14)
