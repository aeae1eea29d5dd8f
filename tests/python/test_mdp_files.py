"""A model goes out to rows and to a file, and comes back the same."""

import gzip
import io
import pickle

import numpy as np
import pytest
from example_models import LAKE, LAKE_P, LAKE_R, stored

from backsweep import mdp
from backsweep.mdp import Model

TEXT = LAKE.read_text()
AWKWARD = "a,b", 'say "a"', " a ", "# a", "a\nb", "é\udce9", "state", "-1", "1/2", (1, 2), None


def assert_same(model, other):
    np.testing.assert_equal(model.rows(), other.rows())


def test_rows_are_the_table():
    rows = [("a", "x", "b", 0.25, 1, True), ("a", "x", "a", 0.75, 2, False)]
    table = Model.from_rows([*rows, ("a", "x", "c", 0, 3)]).rows()
    assert list(table) == ["state", "action", "next_state", "probability", "reward", "terminated"]
    assert list(zip(*table.values(), strict=True)) == rows


@pytest.mark.parametrize("name", ["lake", "cliffwalking", "randomwalk5"])
def test_out_and_in_again(name, tmp_path):
    model = stored(name)
    model.to_csv(path := tmp_path / "model.csv")
    assert_same(Model.read_csv(path), model)
    assert_same(Model.from_rows(model.rows()), model)


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_labels_become_their_text_and_numbers_keep_every_digit(suffix, tmp_path, rng):
    costs = rng.normal(size=len(AWKWARD)) * 10.0 ** rng.integers(-300, 300, len(AWKWARD))
    table = dict.fromkeys(["state", "action", "next_state"], AWKWARD)
    table |= {"probability": np.ones(len(costs)), "cost": costs}
    Model.from_rows(table).to_csv(path := tmp_path / f"model{suffix}")
    model = Model.read_csv(path)
    assert model.states == model.actions == tuple(map(str, AWKWARD))
    assert model.rows()["cost"].tolist() == costs.tolist()


def test_only_a_terminated_row_may_lack_its_next_state():
    text = "state,next_state,probability,reward,terminated\na,b,1,1,0\nb,,1,2,{}\n"
    model = Model.read_csv(io.StringIO(text.format(1)))
    assert model.states == ("a", "b")
    assert mdp.solve(model, gamma=1).values.tolist() == [3, 2]
    with pytest.raises(ValueError, match=r"next_state.*is empty"):
        Model.read_csv(io.StringIO(text.format(0)))


def test_the_file_is_plain_and_holds_no_formula(tmp_path):
    Model.from_rows([("=1+1", None, 7, 1, 0.1, True)]).to_csv(path := tmp_path / "model.csv")
    assert path.read_text() == "state,next_state,probability,reward,terminated\n'=1+1,7,1,0.1,1\n"
    Model.from_arrays(LAKE_P, LAKE_R).to_csv(path)
    assert Model.read_csv(path).states == ("0", "1")


@pytest.mark.parametrize(("label", "message"), [("1", "would be one"), ("", "cannot be")])
def test_labels_that_a_file_cannot_hold_leave_the_old_one(label, message, tmp_path):
    (path := tmp_path / "model.csv").write_text("old")
    with pytest.raises(ValueError, match=message):
        Model.from_rows([(1, 0, label, 1, 0)]).to_csv(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_name_that_promises_another_format_brings_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"\.parquet"):
        Model.read_csv(LAKE).to_csv(tmp_path / "model.parquet")


@pytest.mark.parametrize(
    "opened",
    [
        lambda: io.StringIO(TEXT),
        lambda: io.StringIO("\ufeff" + TEXT),
        lambda: io.BytesIO(TEXT.encode("utf-16")),
        lambda: gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(TEXT.encode()))),
        lambda: io.StringIO(
            '"idstatefrom","idaction","idstateto","probability","reward"\n'
            + TEXT.partition("\n")[2]
        ),
    ],
)
def test_an_open_file(opened):
    with opened() as file:
        assert_same(Model.read_csv(file), Model.read_csv(LAKE))
        assert not file.closed


@pytest.mark.parametrize("decimal", ["comma", ","])
def test_names_and_decimal(decimal):
    names = ["state", "next_state", "probability", "reward"]
    model = Model.read_csv(io.StringIO("a\ta\t1\t1,500\n"), decimal=decimal, names=names)
    assert mdp.evaluate(model, gamma=0).values == pytest.approx([1.5])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"2 3 4\n0 0 0 0.5\n0 0 1 0.5\n",
        b"discount: 0.9\nvalues: reward\nstates: a b\nactions: x\nT: x : a : b 1.0\n",
        b"mdp\nmodule m\n  s : [0..1] init 0;\n  [go] s=0 -> 0.5:(s'=1) + 0.5:(s'=0);\nendmodule\n",
        b"@type: MDP\n@nr_states\n1\n@model\nstate 0 init\n\taction 0\n\t\t0 : 1\n",
        b'{"jani-version": 1}',
        b"0.5,0.5\n0.5,0.5\n",
        pickle.dumps(np.eye(2)),
    ],
)
def test_another_format_is_shown_the_table(content):
    with pytest.raises(ValueError, match="state,action,next_state,probability,reward") as error:
        Model.read_csv(io.BytesIO(content))
    assert len(str(error.value)) < 400


def test_a_file_without_a_header_is_told_of_names():
    with pytest.raises(ValueError, match=r"line 1.*with names"):
        Model.read_csv(io.StringIO(TEXT.partition("\n")[2]))
