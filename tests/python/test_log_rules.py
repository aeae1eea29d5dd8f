"""Time, discounts, files and doubts, for every kind of source."""

import csv
import datetime as dt
import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from collections import deque

import numpy as np
import pytest
from backends import import_framework

import backsweep

pa, pq, pd, h5py = map(import_framework, ("pyarrow", "pyarrow.parquet", "pandas", "h5py"))

COMMAND = os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep")
needs_command = pytest.mark.skipif(not COMMAND, reason="needs the command")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
STEPS = {"episode": [0, 0, 1], "reward": [1.0, 2.0, 4.0]}


def annotate(source, **options):
    return backsweep.annotate(source, **{"gamma": 0.5, "quiet": True, **options})


def returns(source, **options):
    source = pa.table(source) if isinstance(source, dict) else source
    return np.asarray(annotate(source, **options)["return"]).tolist()


def command(*words, status=0, **options):
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, **options)
    done.notes = done.stderr.decode()
    assert done.returncode == status, done.notes
    done.rows = list(csv.DictReader(io.StringIO(done.stdout.decode())))
    return done


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.replace("|", "\n") + "\n")
    return path


# ---- Time


@pytest.mark.parametrize(
    "days",
    [
        ["2026-02-13", "2026-02-15", "2026-02-16"],
        ["2026-02-13T12:00:00Z", "2026-02-15T14:00:00+02:00", "2026-02-16T12:00:00Z"],
        [
            "2026-02-13 08:30:00.123456789",
            "2026-02-15 08:30:00.123456",
            "2026-02-16 08:30:00.123456",
        ],
        ["2026/2/13", "2026/2/15", "2026/2/16"],
        ["13/02/2026", "15/02/2026", "16/02/2026"],
        ["10.02.26 00:00", "12.02.26", " 13.02.26 00:00:00"],
        ["2/27/2026 1:05 PM", "3/1/2026 1:05:00 PM", "3/2/2026 13:05"],
        ["02-13-2026 10:00:00.5", "02-15-2026 10:00:00.500", "02-16-2026 10:00:00,5"],
        [dt.date(2026, 2, day) for day in (13, 15, 16)],
        pa.array([dt.datetime(2026, 2, day) for day in (13, 15, 16)], pa.timestamp("ns", "UTC")),
        pa.array([dt.timedelta(day) for day in (0, 2, 3)], pa.duration("s")),
    ],
)
def test_dates_discount_and_order(days):
    table = pa.table({"when": days, "reward": [1.0, 4, 8]})
    assert returns(table, time="when", time_unit="1d") == [3, 8, 8]
    assert returns(table.take([2, 0, 1]), time="when", time_unit=dt.timedelta(hours=24)) == [
        8,
        3,
        8,
    ]
    assert returns(table.take([2, 0, 1]), step="when", time="when", time_unit="24h") == [8, 3, 8]


def test_dates_with_two_readings_need_a_format():
    log = {"when": ["01/02/2026", "03/02/2026"], "reward": [0.0, 4]}
    with pytest.raises(ValueError, match='time_format="%d/%m/%Y" or time_format="%m/%d/%Y"'):
        returns(log, time="when", time_unit="1d")
    assert returns(log, time="when", time_unit="1d", time_format="%d/%m/%Y") == [1, 4]
    assert returns(log, time="when", time_unit="28d", time_format="%m/%d/%Y")[0] == pytest.approx(
        4 * 0.5 ** (59 / 28)
    )
    digits = {"when": [20260228, 20260302], "reward": [0.0, 4]}
    assert returns(digits, time="when", time_unit="1d", time_format="%Y%m%d") == [1, 4]


def test_the_last_file_may_settle_the_spelling(tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.spill.RUN_ROWS", 1)
    for name, rows in enumerate(
        ["0,01/02/2026,0|0,03/02/2026,4", "1,01/02/2026,1", "2,13/02/2026,1"]
    ):
        put(tmp_path / f"in/{name}.csv", f"episode,when,reward|{rows}")
    annotate(tmp_path / "in", time="when", time_unit="1d", output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["return"].to_pylist() == [1, 4, 1, 1]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["2026-02-13", "2026-02-14"], {}, 'holds dates.*time_unit="1d"'),
        ([0, 1], {"time_unit": "1d"}, "holds numbers"),
        ([0, 1], {"time_unit": 0}, "above 0"),
        ([0, 1], {"time_unit": "1 fortnight"}, "a duration such as"),
        ([0, None], {}, "row 1: column 'when': null is not a time"),
        (["13/02/2026", "31/02/2026"], {"time_unit": "1d"}, "row 1.*'31/02/2026' is not a date"),
        (["13/02/2026", "02/13/2026"], {"time_unit": "1d"}, "row 1.*is not a date"),
        (["13 Feb 2026", "14 Feb 2026"], {"time_unit": "1d"}, "row 0.*time_format"),
        (["26-03-13", "26-03-15"], {"time_unit": "1d"}, 'year first.*"%y-%m-%d"'),
        (
            ["2026-01", "2026-03"],
            {"time_unit": "1w", "time_format": "%Y-%W"},
            "%W .* not supported",
        ),
        (["2026-03-01T00:00:00Z", "oops"], {"time_unit": "1d"}, "row 1.*'oops' is not a date"),
        ([5, 3], {"step": "n"}, "row 1.*earlier than the time of the step before"),
    ],
)
def test_bad_times(times, options, message):
    with pytest.raises(ValueError, match=message):
        returns({"when": times, "n": [0, 1], "reward": [1.0, 1]}, time="when", **options)


def test_ties_keep_their_order_and_a_cut_gets_plain_gamma():
    log = {"when": [10, 0, 0], "reward": [8.0, 1, 2], "next_value": [16.0, 0, 0]}
    assert returns(log, time="when", time_unit=5) == [16, 7, 6]
    assert returns(log, time="when", time_unit=5, n=1) == [16, 1, 2]


def test_a_clock_that_starts_again_is_not_sorted_in_silence():
    log = {"when": [0, 1, 0, 2], "reward": [1.0, 2, 4, 8]}
    assert returns(log | {"done": [0, 1, 0, 1]}, time="when") == [2, 2, 6, 8]
    with pytest.warns(UserWarning, match="taken as they stand"):
        assert returns(log | {"when": [1, 2, 0, 2], "done": [0, 1, 0, 1]}, time="when") == [
            2,
            2,
            6,
            8,
        ]
    shuffled = {"reward": [6, 1, 4, 5, 7], "done": [0, 1, 0, 0, 1], "when": [4, 6, 5, 2, 3]}
    assert returns(shuffled, time="when") == [8.25, 1, 4.5, 8.5, 7]
    with pytest.warns(UserWarning, match="put in its order"):
        returns(log, time="when")
    assert returns(log, time="when", step="when") == [2, 2, 6, 8]


def test_a_list_of_steps_needs_a_list_of_times():
    assert annotate(pa.table({"rewards": [[1, 4]], "w": [[0, 2]]}), time="w")[
        "return"
    ].to_pylist() == [[2, 4]]
    with pytest.raises(ValueError, match="each step needs its own time"):
        annotate(pa.table({"rewards": [[1, 4]], "w": [0]}), time="w")


# ---- Columns that are passed over


@pytest.mark.parametrize("name", ["discount", "masks"])
def test_a_discount_is_used_or_warned_of(name):
    log = {"reward": [1.0] * 4, name: [1.0, 0, 0.5, 0]}
    with pytest.warns(UserWarning, match=f'discount="{name}"'):
        returns(log)
    assert returns(log, discount=name) == [1.5, 1, 1.25, 1]
    with pytest.warns(UserWarning, match=f'discount="{name}"'):
        returns({"discount": [1] * 4, "masks": [1] * 4} | log)
    assert returns({"reward": [1, 1], name: ["False", "True"]}, discount=name) == [1, 1]
    assert returns(log, discount="none") == [1.875, 1.75, 1.5, 1]
    assert returns({"reward": [1.0] * 2, name: [1, 0], "done": [0, 1]}) == [1.5, 1]
    assert returns({"reward": [1.0] * 2, name: [[0, 1], [1, 0]]}) == [1.5, 1]
    with pytest.raises(ValueError, match=r"row 1.*2 is not a discount from 0 to 1"):
        returns({"reward": [1.0] * 2, name: [1, 2]}, discount=name)


@pytest.mark.parametrize(
    "types", [[0, 1, 2, 0, 2], ["FIRST", "MID", "LAST", "StepType.FIRST", "last"]]
)
def test_step_types(types):
    log = {"step_type": types, "reward": [4.0] * 5}
    with pytest.warns(UserWarning, match='start="step_type"'):
        returns(log)
    assert returns(log, start="step_type") == returns(log, done="step_type") == [7, 6, 4, 6, 4]


def test_a_reward_on_an_is_last_row_is_not_lost_in_silence():
    log = {"reward": [0.0, 0, 1], "is_last": [False, False, True]}
    with pytest.warns(UserWarning, match='done="is_last"'):
        returns(log)
    assert returns(log, done="is_last") == [0.25, 0.5, 1]


def test_a_weak_name_is_no_id_where_the_steps_say_so():
    log = {"episode": [0] * 4, "t": [1, 2, 3, 4], "reward": [0.0, 0, 0, 8]}
    with pytest.warns(UserWarning, match="'agent' changes. It is therefore not used"):
        assert returns(log | {"agent": list("abcd")}) == [1, 2, 4, 8]
    with pytest.warns(UserWarning, match='still taken for ids.*env="agent"'):
        assert returns(log | {"agent": list("abab")}) == [0, 4, 0, 8]
    assert returns(log | {"agent": list("abab")}, env="agent") == [0, 4, 0, 8]
    assert returns(log | {"agent": list("abab"), "t": [0, 0, 1, 1]}) == [0, 4, 0, 8]


def test_a_streamed_file_doubts_a_weak_name_too(tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.spill.RUN_ROWS", 4)
    rows = np.arange(40)
    log = pa.table(
        {"episode": rows // 4, "t": rows % 4, "agent": rows, "reward": rows % 4 // 3 * 8}
    )
    pq.write_table(log, tmp_path / "in.parquet", row_group_size=3)
    with pytest.warns(UserWarning, match="therefore not used"):
        annotate(tmp_path / "in.parquet", output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["return"].to_pylist() == [1, 2, 4, 8] * 10


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"done": [None] * 20 + [False] * 20}, "column 'done': null is empty"),
        ({"env": [None] * 20 + ["a"] * 20}, "column 'env': null is no id"),
        ({"env": ["NA"] * 20 + ["1"] * 20}, "row 0: column 'env': 'NA' is no id"),
    ],
)
def test_a_hole_shows_only_across_parts(column, message, tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.spill.RUN_ROWS", 4)
    log = pa.table({"episode": np.arange(40) // 2, "reward": np.ones(40)} | column)
    pq.write_table(log, tmp_path / "in.parquet", row_group_size=3)
    with pytest.raises(ValueError, match=message):
        annotate(tmp_path / "in.parquet", output=tmp_path / "out.parquet")


def test_an_id_that_comes_back_is_settled_by_steps_or_warned_of():
    log = {"user": list("aabbaa"), "reward": [0.0, 0, 0, 0, 0, 8]}
    with pytest.warns(UserWarning, match='comes back.*env="user"'):
        assert returns(log, episode="user") == [0, 0, 0, 0, 4, 8]
    assert returns(log, env="user") == [1, 2, 0, 0, 4, 8]
    assert returns(log | {"t": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}, episode="user") == [
        1,
        2,
        0,
        0,
        4,
        8,
    ]


# ---- Sources


def test_a_file_for_each_episode(tmp_path):
    paths = [put(tmp_path / f"in/{n}.csv", f"reward,done|{n},0|{n},{n // 8}") for n in (2, 8)]
    for source in (tmp_path / "in", paths):
        with pytest.warns(UserWarning, match="per_file=True.*8.csv, line 2"):
            assert returns(source) == [6, 8, 12, 8]
        assert returns(source, per_file=False) == [6, 8, 12, 8]
        assert returns(source, per_file=True) == [3, 2, 12, 8]
        annotate(source, per_file=True, output=tmp_path / "out.jsonl")
        assert json.loads((tmp_path / "out.jsonl").read_text().split("\n")[0]) == {
            "reward": 2,
            "done": 0,
            "return": 3,
        }
    assert returns(paths[::-1], per_file=True) == [12, 8, 3, 2]
    with pytest.raises(ValueError, match="comes twice"):
        returns([paths[0], tmp_path / "in"])
    with pytest.raises(ValueError, match="one format"):
        returns([paths[0], tmp_path / "out.jsonl"])


def test_a_folder_s_name_may_hold_the_named_column(tmp_path):
    for user in "ab":
        put(tmp_path / f"user={user}/0.csv", "reward|2|2")
    put(tmp_path / "user=c/0.csv", "reward")
    table = annotate(tmp_path, episode="user")
    assert (table["reward"].to_pylist(), table["return"].to_pylist()) == ([2] * 4, [3, 2, 3, 2])


def test_a_late_warning_is_not_hidden_by_an_early_note(tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.spill.RUN_ROWS", 4)
    steps = [0, 1] * 10 + [0, 0, 1]
    pq.write_table(pa.table({"step": steps, "reward": steps}), tmp_path / "in", row_group_size=3)
    with pytest.warns(UserWarning, match="starts again"):
        annotate(tmp_path / "in", output=tmp_path / "out")


@pytest.mark.parametrize(
    "more",
    [
        {"dones": deque([0, True, 1])},
        {"episode": np.array(["a", "a", 1], object)},
        {"dones": np.ma.array([1, 1, 1], mask=[1, 0, 0])},
        {"step": np.array([0, 1, 0], "datetime64[h]")},
    ],
)
def test_a_dict_may_hold_any_sequence(more):
    assert annotate({"rewards": (1, 2, 4), "name": "abc"} | more)["return"].tolist() == [2, 2, 4]


def test_text_without_a_header(tmp_path):
    path = put(tmp_path / "log.txt", "a;1,5;0|a;2;1|b;4;1")
    result = annotate(path, names=["episode", "reward", "my, flag"], done="my, flag")
    assert result.to_pydict()["return"] == [2.5, 2, 4]
    assert returns(put(tmp_path / "headed", "reward,done|1,1"), names=["reward", "done"]) == [1]
    with pytest.raises(TypeError, match="expected a list"):
        annotate(path, names="episode,reward,done")
    names = ["state", "next_state", "probability", "reward"]
    model = backsweep.mdp.Model.read_csv(put(tmp_path / "model.csv", "a,a,1,1"), names=names)
    assert backsweep.mdp.evaluate(model, gamma=0.5).values == pytest.approx([2])


def test_a_dict_of_arrays(tmp_path):
    arrays = {
        "obs": np.ones((4, 2)),
        "rewards": np.array([[1], [2], [4]]),
        "dones": [0, 1, 1],
        "seed": 3,
    }
    result = annotate(arrays)
    assert list(result) == [*arrays, "return"] and result["obs"] is arrays["obs"]
    assert result["return"].tolist() == [2, 2, 4] and result["return"].flags.writeable
    annotate(arrays, output=tmp_path / "out.parquet")
    assert pq.read_schema(tmp_path / "out.parquet").names == ["rewards", "dones", "return"]
    with pytest.raises(ValueError, match=r"shape \(3, 2\).*backsweep.returns"):
        annotate({"rewards": np.ones((3, 2))})
    with pytest.warns(UserWarning, match="'episode_ends' is not used: it has 2 entries"):
        annotate({"rewards": np.ones(3), "episode_ends": np.array([2, 3])})


def test_npz(tmp_path):
    arrays = {
        "obs": np.ones((3, 2)),
        "episode_returns": [3, 4],
        "rewards": [1, 2, 4],
        "episode_starts": [True, False, True],
    }
    np.savez_compressed(tmp_path / "in.npz", **arrays)
    assert returns(tmp_path / "in.npz") == [2, 2, 4]
    annotate(tmp_path / "in.npz", output=tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as written:
        assert list(written) == [*arrays, "return"] and written["return"].tolist() == [2, 2, 4]
    np.savez(tmp_path / "pickled.npz", rewards=[1], infos=np.array([{}]))
    with pytest.warns(UserWarning, match="not read: 'infos'"):
        assert returns(tmp_path / "pickled.npz") == [1]


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_a_folder_with_settings_beside_them(new, tmp_path):
    put(tmp_path / "in/state.json", '{"_split": "train"}')
    with new(tmp_path / "in/data.arrow", pa.table(STEPS).schema) as file:
        file.write_table(pa.table(STEPS))
    annotate(tmp_path / "in", output=tmp_path / "out")
    assert annotate(tmp_path / "out", into="again")["return"].to_pylist() == [2, 2, 4]
    assert (tmp_path / "out/data.arrow").read_bytes()[:4] == (
        tmp_path / "in/data.arrow"
    ).read_bytes()[:4]


def test_delta_and_lerobot_folders(tmp_path):
    put(tmp_path / "delta/_delta_log/0.json", "{}")
    pq.write_table(pa.table(STEPS), tmp_path / "delta/part-0.parquet")
    with pytest.warns(
        UserWarning, match="Delta table, and may hold files that its log has deleted"
    ):
        annotate(tmp_path / "delta", output=tmp_path / "copy")
    assert os.listdir(tmp_path / "copy") == ["part-0.parquet"]
    put(tmp_path / "robot/meta/info.json", "{}")
    (tmp_path / "robot/data").mkdir()
    for name in ("data/0.parquet", "progress.parquet"):
        pq.write_table(pa.table(STEPS), tmp_path / "robot" / name)
    assert returns(tmp_path / "robot") == [2, 2, 4]


def test_a_csv_file_is_parsed_once(tmp_path, monkeypatch):
    next_batch, cells = backsweep._core.next_batch, []

    def counted(*arguments):
        answer = next_batch(*arguments)
        cells.append(len(answer[0][-1][1]))
        return answer

    monkeypatch.setattr(backsweep._core, "next_batch", counted)
    assert len(returns(put(tmp_path / "log.csv", "reward,x,done" + "|1,a,1" * 100))) == 100
    assert sum(cells) == 300


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('{"a":' * 150 + "1" + "}" * 150, "deeper than the limit of 100"),
        ("[" * 200_000 + "]" * 200_000, "deeper than the limit of 100"),
        ("1" * 5000, "too many digits"),
    ],
    ids=["objects", "lists", "digits"],
)
def test_json_beyond_its_limits(cell, message, tmp_path):
    with pytest.raises(ValueError, match=f"deep.jsonl.*{message}"):
        annotate(put(tmp_path / "deep.jsonl", f'{{"reward": 1, "x": {cell}}}'))


def test_keys_that_differ_from_line_to_line(tmp_path, monkeypatch):
    lines = (
        f'{{"reward": 1, "done": true, "info": {{"k{i}": {i}}}, "t{i % 20}x": 1}}'
        for i in range(300)
    )
    path = put(tmp_path / "log.jsonl", "|".join(lines))
    table = annotate(path)
    assert [row["info"][f"k{i}"] for i, row in enumerate(table.to_pylist())] == list(range(300))
    assert table["t3x"].null_count == 285
    monkeypatch.setattr("backsweep._datasets.json_lines.MOST_RARE_KEYS", 100)
    with pytest.raises(ValueError, match=r"log\.jsonl: keys differ.*limit of 100"):
        annotate(path)
    annotate(path, output=tmp_path / "out.jsonl")


# ---- Outputs


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=A1", "@x", "+cmd|' /C x'!A0", "-SUM(1)", "-1", "+x", None]
    annotate(
        pa.table({"reward": [1] * 7, "=name": pa.array(texts, pa.large_string())}),
        output=tmp_path / "a.csv",
    )
    written = pd.read_csv(tmp_path / "a.csv", dtype=str)["'=name"].tolist()
    assert written[:6] == ["'" + text for text in texts[:4]] + texts[4:6]
    annotate(put(tmp_path / "b.csv", "reward,x|1,=A1"), output=tmp_path / "b.tsv")
    assert '\t"=A1"' in (tmp_path / "b.tsv").read_text()


def test_spark_sees_the_new_column_and_its_own_timestamps(tmp_path):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    fields = [{"name": "reward", "type": "double"}, {"name": "until", "type": "timestamp"}]
    table = pa.table({"reward": [1.0], "until": [dt.datetime(9999, 12, 31)]})
    with pq.ParquetWriter(
        tmp_path / "in.parquet",
        table.schema.with_metadata({key: json.dumps({"fields": fields})}),
        use_deprecated_int96_timestamps=True,
    ) as file:
        file.write_table(table)
    for source in (
        tmp_path / "in.parquet",
        [tmp_path / "in.parquet", shutil.copy(tmp_path / "in.parquet", tmp_path / "2.parquet")],
    ):
        annotate(source, output=tmp_path / "out.parquet", per_file=True)
        written = pq.ParquetFile(tmp_path / "out.parquet", coerce_int96_timestamp_unit="us")
        declared = json.loads(written.metadata.metadata[key])["fields"]
        assert declared[:2] == fields and (declared[2]["name"], declared[2]["type"]) == (
            "return",
            "double",
        )
        assert written.schema.column(1).physical_type == "INT96"
        assert written.read()["until"][0].as_py() == dt.datetime(9999, 12, 31)
        written.close()  # Windows cannot replace a file that is open


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root gives files away")
def test_an_output_keeps_its_owner(tmp_path):
    os.chown(put(tmp_path / "out.csv", "old"), 1234, 4321)
    annotate(pa.table(STEPS), output=tmp_path / "out.csv")
    assert ((tmp_path / "out.csv").stat().st_uid, (tmp_path / "out.csv").stat().st_gid) == (
        1234,
        4321,
    )


FULL_DISK = """
import resource, sys, numpy, backsweep
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
steps = {"reward": numpy.ones(100), "obs": numpy.random.rand(100, 2000)}
for suffix in ("h5", "parquet", "arrow", "csv", "jsonl.gz"):
    try:
        backsweep.annotate(steps, gamma=0.5, quiet=True, output=f"{sys.argv[1]}/out.{suffix}")
    except OSError:
        print("refused")
"""


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", FULL_DISK, tmp_path], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, os.listdir(tmp_path)) == (0, "refused\n" * 5, [])


# ---- The command hands over


@needs_command
def test_every_command_reads_a_dataset(tmp_path):
    steps = {
        "episode": ["=a", "=a", "b"],
        "day": ["2026-01-01", "2026-01-03", "2026-01-01"],
        "state": ["x", "y", "y"],
        "reward": [1.0, 4, 4],
        "done": [0, 1, 1],
        "return": [2.0, 4, 5],
    }
    pq.write_table(pa.table(steps), path := tmp_path / "log.parquet")
    words = [path, "--gamma", 0.5, "--time", "day", "--time-unit", "1d"]
    assert [row["return_2"] for row in command("returns", *words).rows] == ["2", "4", "4"]
    assert [(row["episode"], row["return"]) for row in command("episodes", *words).rows] == [
        ("'=a", "2"),
        ("b", "4"),
    ]
    assert [row["value"] for row in command("learn", *words, "--method", "mc").rows] == ["2", "4"]
    finding = command("audit", *words, "--column", "return", status=1).rows[0]
    assert (finding["first_step"], finding["line"]) == ("2", "")
    assert "--time-unit 1d" in command("episodes", *words[:-2], status=2).notes


@needs_command
def test_a_bad_cell_after_the_first_batch_is_blamed_by_its_own_row(tmp_path):
    done = np.zeros(300_000)
    done[-2] = 7
    steps = pa.table({"reward": np.ones(len(done)), "done": done})
    pq.write_table(steps, path := tmp_path / "log.parquet")
    assert "row 299998" in command("episodes", path, "--gamma", 1, status=2).notes


@needs_command
def test_dates_pipes_and_several_files(tmp_path):
    text = b"when;reward\r\n13.02.2026;1,5\r\n15.02.2026;4\r\n"
    words = ["--gamma", 0.5, "--time", "when", "--time-unit", "1d"]
    for piped in (text, gzip.compress(text)):
        assert (
            command("returns", "-", *words, input=piped).stdout.split()[1] == b"13.02.2026;1,5;2,5"
        )
    text = "episode,when,reward,done\né,2026-02-13,1,no\né,2026-02-15,4,yes\n".encode()
    (episode,) = command("episodes", "-", *words, input=text).rows
    assert list(episode.values()) == ["é", "0", "2", "2", "terminated"]
    paths = [put(tmp_path / f"{n}.csv", f"reward|{n}|{n}") for n in (2, 8)]
    assert "warning: an episode goes on from one file" in command("episodes", *paths).notes
    assert [row["return"] for row in command("episodes", *paths, "--per-file").rows] == ["4", "16"]
    pq.write_table(pa.table(STEPS), path := tmp_path / "log.parquet")
    command("returns", path, "--gamma", 0.5, "-o", path)
    assert pq.read_table(path)["return"].to_pylist() == [2, 2, 4]
    notes = command("returns", "-", "--gamma", 1, input=b"PAR1\0\0\0\0", status=2).notes
    assert notes.startswith("backsweep: error: standard input: cannot read it as Parquet")


@needs_command
def test_episodes_reads_the_cells_that_annotate_does(tmp_path):
    days = pa.array([dt.datetime(2026, 1, day) for day in (1, 2, 1, 2)])
    single = pa.array([[7]] * 4, pa.list_(pa.int64(), 1))
    steps = {
        "t": days,
        "env": single,
        "game_over": [b"0", b"1", b"0", b"0"],
        "reward": [1, 2, 4, 8],
    }
    pq.write_table(pa.table(steps), tmp_path / "log")
    rows = command("episodes", tmp_path / "log").rows
    assert [(row["env"], row["return"], row["ending"][:4]) for row in rows] == [
        ("7", "3", "term"),
        ("7", "12", "unfi"),
    ]
