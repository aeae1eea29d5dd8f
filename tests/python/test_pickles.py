"""Results that the first release pickled load whole, whatever has been moved or added since.

The files in tests/data/pickles are never written again.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import backsweep
from backsweep import mdp

FOLDER = Path(__file__).parents[1] / "data" / "pickles"
STORED = {
    "advantages": (backsweep.Advantages, {"advantages": [1.25, 1], "returns": [1.75, 2]}),
    "check": (mdp.Check, {"lookahead": [57.25, 47.25], "gaps": [-2.75, 2.25]}),
    "episodes": (backsweep.Episodes, {"start": [0, 1], "returns": [1, 2], "ending": [1, 1]}),
    "estimate": (mdp.Estimate, {"values": [2.75, 3.5], "visits": [1, 1]}),
    "evaluation": (mdp.Evaluation, {"values": [37.5, 27.5], "q": [[35.75, 39.25], [29.25, 25.75]]}),
    "model": (mdp.Model, {}),
    "report": (backsweep.Report, {"steps": 1, "ok": False}),
    "runs": (mdp.Simulation, {"means": [34.05783204, 30.39850173], "cut_off": 175}),
    "solution": (mdp.Solution, {"values": [55, 45], "policy": [1, 0]}),
}


def load(name):
    if np.lib.NumpyVersion(np.__version__) < "1.26.1":
        pytest.skip("this NumPy cannot read the arrays that NumPy 2 pickled")
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def public_attributes(result):
    """Fields without a default are in no `dir`, if the pickle lacks them."""
    names = {*dir(result), *getattr(result, "__dataclass_fields__", ())}
    return {name: getattr(result, name) for name in names if not name.startswith("_")}


def test_every_file_is_tested():
    assert {path.stem for path in FOLDER.glob("*.pickle")} == set(STORED)


@pytest.mark.parametrize("name", STORED)
def test_a_result_has_its_numbers_and_every_attribute_of_today(name):
    kind, numbers = STORED[name]
    loaded = load(name)
    for result in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert type(result) is kind
        assert repr(result) and str(result)
        if hasattr(result, "table"):
            assert result.table()["state"] == list(result.states)
        attributes = public_attributes(result)
        for attribute, expected in numbers.items():
            assert_allclose(attributes[attribute], expected)


def test_a_report_has_whole_findings():
    (finding,) = map(public_attributes, load("report").findings)
    assert (finding["kind"], finding["got"], finding["index"]) == ("forward_pass", 19.09, (0,))


def test_a_model_can_be_solved_and_a_solution_evaluated():
    model = load("model")
    assert (list(model.states), list(model.actions)) == (["rich", "poor"], ["rod", "net"])
    assert_allclose(mdp.solve(model, gamma=0.9).values, [55, 45])
    policy = load("solution").policy
    assert_allclose(mdp.evaluate(model, policy, gamma=0.9).values, [55, 45])
