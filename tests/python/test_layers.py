"""The check that `make lint` runs on includes and imports can fail."""

import importlib.util
from pathlib import Path

import pytest

spec = importlib.util.spec_from_file_location(
    "layers", Path(__file__).parents[2] / "tools/layers.py"
)
layers = importlib.util.module_from_spec(spec)
spec.loader.exec_module(layers)


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("src/text/a.c", '#include "steps/steps.h"', "not below"),
        ("src/cpu/a.c", '#include "cuda/cuda.h"', "not below"),
        ("cli/a.c", '#include "steps/rows.h"', "private"),
        ("src/new/a.c", "", "no layer"),
        ("src/steps/a.c", 'say("pass --step none");', "spells an option"),
    ],
)
def test_c(tmp_path, name, text, fault):
    (found,) = layers.c_faults(put(tmp_path, {name: text, "src/files/b.c": '#include "text/a.h"'}))
    assert fault in found


def test_python(tmp_path):
    files = {
        "_a.py": "from . import _b",
        "_b.py": "from ._a import x\ndef f():\n from .plot import y",
    }
    upwards, cycle = layers.python_faults(put(tmp_path, files))
    assert "imports plot" in upwards
    assert "import each other" in cycle
