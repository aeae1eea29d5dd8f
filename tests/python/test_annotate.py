"""annotate on tables: their kinds, types and lists, and what it refuses."""

import subprocess
import sys
import threading
import uuid

import numpy as np
import pytest
from backends import import_framework

import backsweep

pa, pd, pl = map(import_framework, ("pyarrow", "pandas", "polars"))
pytestmark = pytest.mark.filterwarnings("ignore:an episode id comes back")

STEPS = {
    "episode": [7, 7, 7, 3, 3],
    "step": [0, 1, 2, 0, 1],
    "reward": [1.0, 2.0, 4.0, 8.0, 2.0],
    "done": [False, False, True, False, True],
}
RETURNS = [3, 4, 4, 9, 2]
KINDS = {
    "pandas": pd.DataFrame,
    "pandas on Arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "table": pa.table,
    "chunks": lambda data: pa.Table.from_batches(pa.table(data).to_batches(max_chunksize=2)),
    "batch": pa.record_batch,
    "reader": lambda data: pa.table(data).to_reader(max_chunksize=2),
}
every_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def annotate(table, **keywords):
    """At gamma 0.5, so that the right answers are exact and easy to work out."""
    return backsweep.annotate(table, **{"gamma": 0.5} | keywords)


def as_arrow(table):
    is_polars = isinstance(table, pl.DataFrame | pl.LazyFrame)
    return table.lazy().collect().to_arrow() if is_polars else pa.table(table)


def returns(table, **keywords):
    table = pa.table(table) if isinstance(table, dict) else table
    return as_arrow(annotate(table, **keywords))["return"].to_pylist()


@every_kind
def test_the_same_kind_comes_back(make):
    table = make(STEPS)
    result = annotate(table)
    assert type(result) is type(table)
    assert as_arrow(result).to_pydict() == STEPS | {"return": RETURNS}


@every_kind
def test_no_rows(make):
    table = make(STEPS)
    table = table.read_all() if isinstance(table, pa.RecordBatchReader) else table
    assert as_arrow(annotate(table[:0])).schema.field("return").type == pa.float64()


def test_any_arrow_stream():
    class Stream:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.table(STEPS).__arrow_c_stream__(requested_schema)

    assert annotate(Stream())["return"].to_pylist() == RETURNS


def test_pandas_keeps_its_index_types_and_memory():
    frame = pd.DataFrame(STEPS | {"x": np.arange(5, dtype="f4"), 3: [{}, 1, "a", None, ()]})
    frame = frame.astype({"episode": "category", "step": "Int16"}).set_axis([5, 5, 1, 1, 0])
    frame.attrs["robot"] = "arm"
    before = frame.copy()
    result = annotate(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result.drop(columns="return"), before)
    assert result.attrs == {"robot": "arm"} and list(result["return"]) == RETURNS
    for name in ("x", "reward", 3):
        assert np.shares_memory(result[name].to_numpy(), frame[name].to_numpy())
    result.iloc[0, -1] = 5
    assert result["return"].iloc[0] == 5


@pytest.mark.filterwarnings("error")
def test_pandas_columns_of_two_levels_and_long_doubles():
    rewards = np.array(STEPS["reward"], np.longdouble)
    frame = pd.DataFrame({("next", "reward"): rewards, ("next", "done"): STEPS["done"]})
    assert annotate(frame)["return", ""].tolist() == RETURNS


def test_a_pandas_index_may_hold_the_episode_and_step():
    frame = pd.DataFrame(STEPS).drop(columns="done").set_index(["episode", "step"])[::-1]
    assert list(annotate(frame)["return"]) == RETURNS[::-1]


@pytest.mark.parametrize("kind", ["table", "batch", "polars"])
def test_arrow_memory_is_shared(kind):
    def addresses(table):
        return [as_arrow(table)[name].chunk(0).buffers()[1].address for name in ("step", "reward")]

    table = KINDS[kind](STEPS)
    assert addresses(annotate(table)) == addresses(table)


def test_arrow_keeps_its_metadata():
    table = pa.table(STEPS)
    schema = table.schema.set(0, pa.field("episode", pa.int8(), False, {"unit": "id"}))
    table = table.cast(schema.with_metadata({"robot": "arm"}))
    assert annotate(table).drop_columns("return").equals(table, check_metadata=True)


def test_a_lazy_filter_is_not_moved_before_the_returns():
    lazy = annotate(pl.LazyFrame(STEPS))
    assert lazy.filter(pl.col("step") == 0).collect()["return"].to_list() == [3, 9]
    for engine in ("in-memory", "streaming"):
        assert lazy.select("return").head(1).collect(engine=engine).item() == 3


IDS = {
    "int64": pa.array([2**62, 2**62 + 1]),
    "uint64": pa.array([2**64 - 1, 2**64 - 2], pa.uint64()),
    "text": pa.array(["7", "07"]),
    "view": pa.array(["a", "b"], pa.string_view()),
    "bytes": pa.array([b"\xff", b"\xfe"]),
    "float": pa.array([1.0, 1.5]),
    "time": pa.array([2**62, 2**62 + 1], pa.timestamp("ns")),
    "uuid": pa.array([uuid.UUID(int=i).bytes for i in (1, 2)], pa.binary(16)),
}
SIDE_BY_SIDE = {"reward": [1.0, 4.0, 2.0, 8.0]}


@pytest.mark.parametrize("encode", ["plain", "dictionary", "a dictionary a chunk", "runs"])
@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_ids_keep_every_bit(ids, encode):
    chunks = [ids[:1], ids[1:], ids]
    if encode == "dictionary":
        chunks = [pa.DictionaryArray.from_arrays(pa.array([0, 1, 0, 1], pa.int8()), ids)]
    elif encode == "a dictionary a chunk":
        chunks = [pa.DictionaryArray.from_arrays(range(len(each)), each) for each in chunks]
    elif encode == "runs":
        chunks = [pa.RunEndEncodedArray.from_arrays(range(1, len(c) + 1), c) for c in chunks]
    assert returns(SIDE_BY_SIDE | {"episode": pa.chunked_array(chunks)}) == [2, 8, 2, 8]


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.Series([2**62, 2**62 + 1] * 2, dtype="Int64"),
        lambda: pd.Series([2**70, 2**70 + 1] * 2),
        lambda: pd.Series([2**62, 2**62 + 1, float(2**62), 2**62 + 1], dtype=object),
        lambda: pd.Series([1, "a"] * 2),
        lambda: pd.Series([uuid.UUID(int=1), uuid.UUID(int=2)] * 2),
        lambda: pd.Series(pd.Categorical(["b", "a"] * 2, ["z", "a", "b"])),
        lambda: pl.Series(["b", "a"] * 2, dtype=pl.Categorical),
        lambda: pl.Series(["b", "a"] * 2, dtype=pl.Enum(["z", "a", "b"])),
        pytest.param(
            lambda: pl.Series([2**70, 2**70 + 1] * 2, dtype=pl.Int128),
            marks=pytest.mark.skipif(not hasattr(pl, "Int128"), reason="this Polars has no Int128"),
        ),
    ],
)
def test_ids_of_data_frames(make):
    ids = make()
    library = pd if isinstance(ids, pd.Series) else pl
    result = annotate(library.DataFrame(SIDE_BY_SIDE | {"episode": ids}))
    assert list(result["return"]) == [2, 8, 2, 8]


@pytest.mark.parametrize(
    "change",
    [
        {"reward": pa.array([1, 2, 4, 8, 2], pa.uint8())},
        {"reward": pa.array(np.array(STEPS["reward"], "f2"))},
        {"reward": pa.array([[r] for r in STEPS["reward"]], pa.list_(pa.float32(), 1))},
        {"reward": ["1", "2.0", "4", "8", "2"]},
        {"done": [0, 0, 1, 0, 1]},
        {"done": ["no", "FALSCH", "WAHR", "0", "True"]},
        {"done": [None, None, True, None, True]},
        {"done": pa.array([True] * 3 + STEPS["done"])[3:]},
        {"start": [3.5, 1, 1, 1, 1]},
    ],
)
def test_types_of_cells(change):
    assert returns(STEPS | change) == RETURNS
    assert returns(STEPS | change, episode="none", step="none") == RETURNS


def test_blocks_join_up(rng):
    rewards, done = rng.normal(size=300_001).astype("f4"), rng.random(300_001) < 0.01
    episode = np.append(0, done[:-1].cumsum())
    expected = backsweep.returns(rewards.astype(float), gamma=0.5, terminated=done)
    for marks in ({"done": done}, {"episode": episode}, {"episode": episode.astype(str)}):
        got = annotate(pa.table({"reward": rewards} | marks)[3:])["return"]
        np.testing.assert_allclose(got, expected[3:], atol=1e-12)


@every_kind
@pytest.mark.parametrize(
    ("lists", "keywords", "expected"),
    [
        ({"length": [2, 0, 1, 1]}, {}, [[2, 2], [], [4], [8]]),
        ({"episode": list("abab")}, {}, [[3, 4], [], [4], [8]]),
        ({"episode": list("abab"), "t": [1, 0, 0, 0]}, {}, [[2, 2], [], [5], [8]]),
        ({"episode": list("aaaa"), "step": [[2, 3], [], [1], [0]]}, {}, [[2, 2], [], [5], [10.5]]),
        ({"done": [False, False, True, True]}, {"episode": "none"}, [[3, 4], [], [4], [8]]),
        ({"not_done": [0, 1, 1, 1]}, {"episode": "none"}, [[2, 2], [], [8], [8]]),
        ({"next_value": [4, 0, 0, 2]}, {}, [[3, 4], [], [4], [9]]),
        (
            {"values": [[9, 9, 4], [9], [9, 2], [9, 2]], "terminated": [False, False, True, False]},
            {},
            [[3, 4], [], [4], [9]],
        ),
        ({"values": [[9, 6, 4], [9], [9, 2], [9, 2]]}, {"n": 1}, [[4, 4], [], [5], [9]]),
    ],
)
def test_rows_of_lists(make, lists, keywords, expected):
    assert returns(make({"rewards": [[1, 2], [], [4], [8]]} | lists), **keywords) == expected


def test_flatten_keeps_the_other_columns():
    from backsweep._datasets.request import Request
    from backsweep._datasets.tables import flatten

    table = pa.table({"rewards": [[1, 2], [4]], "obs": [[5, 6, 7], [8, 9]], "task": ["a", "b"]})
    assert flatten(table, Request(gamma=1)).to_pydict() == {
        "rewards": [1, 2, 4],
        "obs": [5, 6, 8],
        "task": ["a", "a", "b"],
        "episode": [0, 0, 1],
    }


@every_kind
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (STEPS | {"reward": [1, 2, 4, None, 2]}, "row 3: column 'reward': (null|nan) is not a fin"),
        (STEPS | {"reward": ["1", "x", "1", "1", "1"]}, "row 1: column 'reward': 'x' is not a num"),
        (
            STEPS | {"step": [0, 1, 1, 0, 1]},
            'row 2: step 1 comes twice in one episode.*step="none"',
        ),
        (STEPS | {"step": [0, 1, None, 0, 1]}, "row 2: column 'step': .* is not a step number"),
        (STEPS | {"episode": [7, 7, 7, None, 3]}, "row 3: column 'episode': .* is no id"),
        (STEPS | {"episode": ["a", None, "a", "b", "b"]}, "row 1: column 'episode': null is no id"),
        (STEPS | {"done": [0, 2, 1, 0, 1]}, "row 1: column 'done': 2 is not a flag"),
        (STEPS | {"done": [False, None, True, False, True]}, "row 1: column 'done': null is empty"),
        (STEPS | {"return": RETURNS}, "already a column 'return'.*into='return_2'"),
        ({"--x": [1]}, """name it with reward="...". The columns are '--x'"""),
        ({"episode": [0, 1], "reward": [9, 8]}, "a row per episode"),
        ({"rewards": [[1.0], [2.0, None]]}, "row 1, item 1: column 'rewards'"),
        ({"rewards": [[1.0], None]}, "row 1: column 'rewards': null is not a list"),
        ({"rewards": [[1], [2, 3]], "dones": [[1], [1]]}, "row 1: column 'dones' has 1 items"),
    ],
)
def test_bad_data_is_named(make, data, message):
    # Early versions of Polars wrap what is raised while a lazy frame is collected.
    wraps = make is KINDS["lazy"] and pl.__version__.startswith("1.")
    with pytest.raises(
        (ValueError, pl.exceptions.ComputeError) if wraps else ValueError, match=message
    ):
        returns(make(data))


@pytest.mark.parametrize(
    ("step", "row"), [([0, 1, 3, 0, 1], 2), ([0, 2, 3, 0, 1], 1), ([0, 4, 8, 12, 20], 4)]
)
def test_a_gap_is_a_warning_with_its_row(step, row):
    with pytest.warns(UserWarning, match=f"1 gap inside episodes.*first at row {row}") as caught:
        assert returns(STEPS | {"step": step}, quiet=True) == RETURNS
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize("dropped", [[], ["done"]])
def test_an_episode_that_comes_twice_is_a_warning(dropped):
    table = pa.table(STEPS).drop_columns(dropped).take([0, 1, 2, 3, 4, 3, 4])
    with pytest.warns(UserWarning, match="first at row 5"):
        assert returns(table, quiet=True) == [*RETURNS, 9, 2]


@every_kind
def test_an_unused_column_can_raise_a_warning(make):
    with pytest.warns(UserWarning, match='pass done="next.done"'):
        returns(make(STEPS | {"next.done": STEPS["done"]}))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"gamma": 1.5}, ValueError, "gamma is 1.5"),
        ({"gamma": "0.9"}, TypeError, "gamma is '0.9'"),
        ({"lam": np.nan}, ValueError, "lam is nan"),
        ({"n": 0}, ValueError, "n is 0"),
        ({"n": 2, "lam": 1}, ValueError, "not both"),
        ({"advantages": True}, ValueError, "needs lam"),
        ({"advantages": True, "lam": 1}, ValueError, 'need a column of values.*value="..."'),
        ({"autoreset": True}, ValueError, "next-step"),
        ({"rewards": "r"}, TypeError, "unexpected keyword argument 'rewards'"),
        ({"next_value": "v"}, ValueError, "next_value: no column is named 'v'"),
        ({"into": ("a", "b")}, ValueError, "one name"),
    ],
)
def test_bad_arguments(keywords, error, message):
    with pytest.raises(error, match=message):
        annotate(pa.table(STEPS), **keywords)


@pytest.mark.parametrize("source", [[1, 2], None, pd.Series([1.0]), pa.array([1.0])])
def test_what_is_no_table(source):
    with pytest.raises(TypeError, match="expected a path"):
        annotate(source)


def test_other_names_for_the_new_columns():
    table = pa.table(STEPS | {"return": [0] * 5, "value": [1] * 5})
    result = annotate(table, lam=1, advantages=True, into=("a", "g"))
    assert result.column_names[-2:] == ["a", "g"] and result["g"].to_pylist() == RETURNS


def test_notes_go_to_standard_error(capsys):
    annotate(pa.table(STEPS), quiet=True)
    assert capsys.readouterr() == ("", "")
    annotate(pa.table(STEPS))
    choice = "backsweep: columns: reward=reward, done=done, episode=episode, step=step\n"
    assert capsys.readouterr() == ("", choice)


@pytest.mark.parametrize("name", ["settle", "estimate"])
def test_the_gil_is_released(name, monkeypatch):
    """With so long an interval, the other thread runs only where the GIL is given up."""
    call, seen = getattr(backsweep._core, name), []

    def watched(*arguments):
        ran, woken = [], threading.Event()
        other = threading.Thread(target=lambda: (woken.wait(), ran.append(True)))
        other.start()
        woken.set()
        result = call(*arguments)
        seen.extend(ran)
        other.join()
        return result

    monkeypatch.setattr(backsweep._core, name, watched)
    ids = pa.array(np.arange(200_000) // 2).cast(pa.string())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        for _ in range(200):
            if not seen:
                annotate(pa.table({"reward": np.ones(len(ids)), "episode": ids}))
    finally:
        sys.setswitchinterval(interval)
    assert seen


def test_pyarrow_is_needed_only_by_the_call():
    code = (
        "import sys; sys.modules['pyarrow'] = None; import backsweep\n"
        "assert not {'pandas', 'polars', 'h5py', 'ray'} & set(sys.modules)\n"
        "backsweep.annotate('log.csv', gamma=1)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "backsweep.annotate needs pyarrow: pip install 'backsweep[datasets]'" in done.stderr


def test_a_second_thread_gives_the_same_results_and_errors(monkeypatch):
    from backsweep._datasets import compute

    monkeypatch.setattr(compute, "_ROWS_WORTH_A_THREAD", 0)
    monkeypatch.setattr(compute._core, "get_num_threads", lambda: 2)
    steps = {"episode": [7, 3, 7], "step": [1, 0, 0], "reward": [4, 8, 1]}
    assert backsweep.annotate(pa.table(steps), gamma=0.5)["return"].to_pylist() == [4, 8, 3]
    with pytest.raises(ValueError, match="row 1: column 'episode': null is no id"):
        backsweep.annotate(pa.table(steps | {"episode": [7, None, 7]}), gamma=0.5)
