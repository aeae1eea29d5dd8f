"""No error prints a whole argument, whichever one is given something huge."""

import inspect
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from example_models import LAKE, LAKE_P, LAKE_R

import backsweep
from backsweep import mdp
from backsweep.testing import assert_correct

HUGE = [
    "x" * 5000,
    ["x" * 50] * 100,
    [[("x" * 5000,)]],
    {str(key) * 20: [key] * 20 for key in range(100)},
    tuple(range(2000)),
]
ONES, MODEL = np.ones(2), mdp.Model.read_csv(LAKE)
GOOD = {
    **dict.fromkeys(["rewards", "values", "scores", "x", "result"], ONES),
    **dict.fromkeys(["states", "actions", "next_states", "groups"], (0, 1)),
    "gamma": 0.5,
    "lam": 0.5,
    "n": 1,
    "runs": 1,
    "seed": 1,
    "method": "td",
    "model": MODEL,
    "policy": "uniform",
    "path": LAKE.name,
    "P": LAKE_P,
    "R": LAKE_R,
    "estimator": "returns",
    "function": lambda rewards, gamma: rewards,
    "source": {"reward": ONES},
    "transitions": np.eye(2),
    "rows": [(0, 0, 0, 1, 0)],
    "outcomes": lambda state: [(0, 0, 1, 0)],
    "starts": [0],
}
CALLS = [
    member
    for owner in (backsweep, mdp, MODEL)
    for name in getattr(owner, "__all__", None) or dir(owner)
    if not name.startswith("_") and name != "plot"
    if inspect.isfunction(member := getattr(owner, name)) or inspect.ismethod(member)
    if name != "annotate" or find_spec("pyarrow")
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", [*CALLS, assert_correct], ids=lambda each: each.__name__)
def test_a_huge_argument_is_cut(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(LAKE, tmp_path)
    parameters = inspect.signature(function).parameters
    good = {
        name: GOOD.get(name)
        for name, each in parameters.items()
        if name == "policy" or (each.default is each.empty and "*" not in str(each))
    }
    too_long = {}
    for name in parameters:
        for huge in HUGE:
            try:
                function(**good | {name: huge})
            except (ValueError, TypeError, OSError, AssertionError) as error:
                if len(str(error)) > 1000:
                    too_long[name] = str(error)[:80]
    assert not too_long
