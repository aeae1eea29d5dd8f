"""annotate on files and folders."""

import bz2
import csv
import gzip
import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import backsweep

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
h5py = pytest.importorskip("h5py")

ROOT = Path(__file__).resolve().parents[2]
LOGS = ROOT / "tests" / "data" / "logs"
COMMAND = os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep")
SAMPLES = [
    (ROOT / "examples" / "cartpole.csv", {"gamma": 0.99}),
    (LOGS / "vector_envs.csv", {"gamma": 0.99, "autoreset": "next-step"}),
    (LOGS / "spreadsheet_export.csv", {"gamma": 0.9}),
    (LOGS / "episodes.jsonl", {"gamma": 0.9}),
    (LOGS / "lerobot_style.parquet", {"gamma": 0.99}),
    (LOGS / "d4rl_style.hdf5", {"gamma": 0.99}),
    (LOGS / "minari_style.hdf5", {"gamma": 0.95}),
]
samples = pytest.mark.parametrize(("path", "options"), SAMPLES, ids=[p.name for p, _ in SAMPLES])
needs_command = pytest.mark.skipif(not COMMAND, reason="needs the command")


def annotate(path, **options):
    """At gamma 0.5, so that the right answers are exact and easy to work out."""
    return backsweep.annotate(path, **{"gamma": 0.5, "quiet": True, **options})


def returns(path, **options):
    return annotate(path, **options)["return"].to_pylist()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        pq.write_table(pa.table(content), path, row_group_size=2)
    elif isinstance(content, list):
        path.write_text("".join(json.dumps(record) + "\n" for record in content))
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def expected_for(path):
    return pytest.approx(np.loadtxt(LOGS / f"{path.stem}.expected.csv", skiprows=1), rel=1e-6)


@samples
def test_samples_give_their_expected_returns(path, options):
    assert np.array(returns(path, **options)) == expected_for(path)


@samples
@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.jsonl.gz", "out.h5"])
def test_every_format_is_written_from_every_format(path, options, name, tmp_path):
    assert annotate(path, output=tmp_path / name, **options) is None
    assert [file.name for file in tmp_path.iterdir()] == [name]
    again = annotate(tmp_path / name, into="again", **options)
    assert again["return"].to_numpy() == expected_for(path)
    assert again["again"].to_numpy() == expected_for(path)


def test_a_table_is_written_too(tmp_path):
    texts = ["007", "=1+1", 'a "b",\nc', "", "true"]
    table = pa.table({"reward": [1.0] * 5, "text": texts, "code": ["1"] * 5, "obs": [[1, 2]] * 5})
    annotate(table, output=tmp_path / "out.csv")
    texts[1] = "'=1+1"
    with open(tmp_path / "out.csv", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == texts
    back = annotate(tmp_path / "out.csv", into="again").to_pydict()
    assert (back["text"], back["code"], back["obs"]) == (texts, ["1"] * 5, ["[1, 2]"] * 5)
    with pytest.raises(ValueError, match=r"\.parquet"):
        annotate(table, output=tmp_path / "out.xlsx")


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".csv"])
@pytest.mark.parametrize("ids", [(2**53, 2**53 + 1), (2**64 - 2, 2**64 - 1), ("1e3", "1000")])
def test_episodes_span_files_in_natural_order_and_ids_stay_exact(suffix, ids, tmp_path):
    first, second = ids
    for number, episodes in {1: [first] * 3, 2: [first, second], 10: [second]}.items():
        column = pa.array(episodes, None if isinstance(first, str) else pa.uint64())
        content = {
            ".parquet": {"episode": column, "reward": [number] * len(episodes)},
            ".jsonl": [{"episode": episode, "reward": number} for episode in episodes],
            ".csv": "episode,reward\n" + "".join(f"{e},{number}\n" for e in episodes),
        }
        put(tmp_path / f"part-{number}{suffix}", content[suffix])
    table = annotate(tmp_path)
    assert table["return"].to_pylist() == [2, 2, 2, 2, 7, 10]
    assert table["episode"].to_pylist() == [first] * 4 + [second] * 2


@pytest.mark.parametrize("version", [2, 3])
def test_a_lerobot_folder_is_copied_with_the_new_feature(version, tmp_path):
    source, output = tmp_path / "in", tmp_path / "out"
    put(source / "meta/info.json", json.dumps({"fps": 30, "features": {"next.reward": {}}}))
    put(source / "videos/chunk-000/top/0.mp4", b"\0\0\0 ftyp")
    if version == 2:
        put(source / "meta/episodes.jsonl", [{"episode_index": 0, "length": 2}])
    else:
        put(source / "meta/episodes/chunk-000/file-000.parquet", {"episode_index": [0, 1]})
    names = [
        f"data/chunk-000/{'episode_000' if version == 2 else 'file-'}00{i}.parquet" for i in (0, 1)
    ]
    for i, name in enumerate(names):
        rewards = pa.array([1, 2 + i], pa.float32())
        put(source / name, {"episode_index": [i, i], "frame_index": [0, 1], "next.reward": rewards})
    before = contents(source)
    assert returns(source) == [2, 2, 2.5, 3]
    annotate(source, output=output)
    assert contents(source) == before
    assert contents(output).keys() == before.keys()
    column = pq.read_table(output / names[1])["return"]
    assert column.to_pylist() == [2.5, 3]
    feature = json.loads((output / "meta/info.json").read_text())["features"]["return"]
    assert feature == {"dtype": column.to_numpy().dtype.name, "shape": [1], "names": None}
    with pytest.raises(FileExistsError, match="new or empty folder"):
        annotate(source, output=output)


def test_parquet_keeps_its_types_and_metadata(tmp_path):
    images = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8).reshape(2, 2, 2))
    table = pa.table({"reward": [1, 2], "image": images}, metadata={"seed": "7"})
    pq.write_table(table, tmp_path / "in.parquet")
    annotate(tmp_path / "in.parquet", output=tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.drop_columns("return").equals(table)
    assert written.schema.metadata == {b"seed": b"7"}


def test_hive_partitions_are_columns(tmp_path):
    for episode in (10, 9):
        put(tmp_path / f"in/task=007/episode={episode}/part-0.parquet", {"reward": [1, episode]})
    put(tmp_path / "in/_SUCCESS", "")
    put(tmp_path / "in/_temporary/part-0.parquet", {"reward": [99]})
    table = annotate(tmp_path / "in").to_pydict()
    assert table["return"] == [5.5, 9, 6, 10]
    assert (table["episode"], table["task"]) == ([9, 9, 10, 10], ["007"] * 4)
    annotate(tmp_path / "in", output=tmp_path / "out")
    written = pq.ParquetFile(tmp_path / "out/task=007/episode=10/part-0.parquet").read()
    assert written.to_pydict() == {"reward": [1, 10], "return": [6, 10]}


def test_files_may_differ_in_their_columns_and_types(tmp_path):
    put(tmp_path / "0.parquet", {"reward": [1], "note": [None]})
    put(tmp_path / "1.parquet", {"extra": [[1]], "note": ["x"], "reward": [0.5]})
    assert annotate(tmp_path).to_pylist() == [
        {"reward": 1, "note": None, "extra": None, "return": 1.25},
        {"reward": 0.5, "note": "x", "extra": [1], "return": 0.5},
    ]


def rllib_batch(episodes, steps, rewards, dones):
    columns = {"eps_id": episodes, "t": steps, "rewards": rewards, "dones": dones}
    return {"type": "SampleBatch", "obs": "BCJN", "infos": [{"reward": 9}] * len(steps), **columns}


RLLIB = [
    rllib_batch([2**62, 2**62], [0, 1], [1.0, 2.0], [False, False]),
    rllib_batch([2**62, 2**62 + 1], [2, 0], [4.0, 8.0], [True, True]),
]


@pytest.mark.parametrize("multi_agent", [False, True])
def test_rllib_batches_keep_their_layout(multi_agent, tmp_path):
    wrapped = [{"type": "MultiAgentBatch", "count": 2, "policy_batches": {"p": b}} for b in RLLIB]
    source = put(tmp_path / "output-0.json", wrapped if multi_agent else RLLIB)
    assert returns(source) == [3, 4, 4, 8]
    annotate(source, output=tmp_path / "out.json")
    lines = lines_of(tmp_path / "out.json")
    batches = [line["policy_batches"]["p"] if multi_agent else line for line in lines]
    assert batches == [{**RLLIB[0], "return": [3, 4]}, {**RLLIB[1], "return": [4, 8]}]


@pytest.mark.parametrize("kind", [pa.null(), pa.string()])
def test_rllib_parquet_of_a_single_agent_has_no_agent_ids(kind, tmp_path):
    steps = {"eps_id": list("aab"), "agent_id": pa.nulls(3, kind), "rewards": [1, 2, 4]}
    put(tmp_path / "in/cartpole-v1/run-000001-00001/0.parquet", steps)
    assert returns(tmp_path / "in") == [2, 2, 4]
    annotate(tmp_path / "in", output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["return"].to_pylist() == [2, 2, 4]


@pytest.mark.parametrize("blank", [None, float("nan"), ""])
@pytest.mark.parametrize("name", ["log.parquet", "log.csv", "log.jsonl", "log.h5"])
def test_tables_and_files_pass_over_a_blank_env_but_not_a_hole(blank, name, tmp_path):
    steps = {"agent_id": [blank] * 3, "eps_id": list("aab"), "rewards": [1, 2, 4]}
    annotate(pa.table(steps), output=tmp_path / name, into="first")
    assert returns(pa.table(steps)) == returns(tmp_path / name) == [2, 2, 4]
    holes = pa.table(steps | {"agent_id": [blank, blank, "x" if blank == "" else 1.0]})
    annotate(holes, output=tmp_path / f"holes-{name}", into="first", env="none")
    for source in (holes, tmp_path / f"holes-{name}"):
        with pytest.raises(ValueError, match="is no id"):
            annotate(source)
    with pytest.raises(ValueError, match="is no id"):
        annotate(tmp_path / name, env="agent_id")


@pytest.mark.parametrize("cell", [{"reward": 1}, [{"reward": 1}]])
def test_rewards_inside_a_column_are_pointed_out(cell, tmp_path):
    rows = [{"id": 1, "steps": cell}]
    for source in (pa.Table.from_pylist(rows), put(tmp_path / "log", rows)):
        with pytest.raises(ValueError, match="Fields inside 'steps' are not read"):
            annotate(source)


@pytest.mark.parametrize("rewards", [[1, 2], [[1], [2]]])
def test_an_object_has_no_role_whatever_its_name(rewards, tmp_path):
    objects = {"episode": {"reward": 9}, "env": {"name": "x"}, "rewards": {"alive": 1}}
    rows = [{**objects, "reward": each, "done": i == 1} for i, each in enumerate(rewards)]
    source = put(tmp_path / "log", rows)
    annotate(source, output=tmp_path / "out.parquet")
    for result in (annotate(source), pq.read_table(tmp_path / "out.parquet")):
        assert result["return"].to_pylist() == [2, 2]
    assert np.ravel(returns(pa.Table.from_pylist(rows))).tolist() == [2, 2]
    with pytest.raises(ValueError, match="is no id"):
        annotate(source, episode="episode", reward="reward")


@needs_command
def test_the_decimal_mark_can_be_given(tmp_path):
    source = put(tmp_path / "log.gz", gzip.compress(b"reward\tdone\n1,250\t1\n"))
    with pytest.raises(ValueError, match='pass decimal="point" or decimal="comma"'):
        annotate(source)
    with pytest.raises(ValueError, match="decimal is 'dot'"):
        annotate(source, decimal="dot")
    for mark, reward in {"comma": 1.25, "point": 1250}.items():
        words = [COMMAND, "returns", source, "--gamma", "1", "--decimal", mark]
        assert annotate(source, decimal=mark)["return"].to_pylist() == [reward]
        written = subprocess.run(words, capture_output=True, text=True).stdout.split()[-1]
        assert float(written.replace(",", ".")) == reward


def test_parquet_with_an_episode_a_row_keeps_its_layout(tmp_path):
    source = put(tmp_path / "in.parquet", {"rewards": [[1, 2], [], [4], [2, 2]]})
    assert returns(source) == [2, 2, 4, 3, 2]
    annotate(source, output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["return"].to_pylist() == [
        [2, 2],
        [],
        [4],
        [3, 2],
    ]


STEPS = [{"info": {"reward": 9}, "reward": 1, "at": "2024-01-01"}, {"reward": 2.5, "info": {}}]
TEXT = "".join(json.dumps(step) + "\n" for step in STEPS)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "\ufeff\n" + TEXT.replace("\n", "\r\n\r\n"),
        TEXT.encode("utf-16"),
        json.dumps(STEPS),
        json.dumps(STEPS, indent=2),
        gzip.compress(TEXT.encode()),
        bz2.compress(TEXT.encode()),
        lzma.compress(TEXT.encode()),
        pa.compress(TEXT.encode(), "zstd", asbytes=True),
    ],
    ids=range(9),
)
def test_json_is_known_by_its_contents(content, tmp_path):
    table = annotate(put(tmp_path / "log.csv", content)).to_pydict()
    assert (table["return"], table["at"]) == ([2.25, 2.5], ["2024-01-01", None])


def test_json_types_may_change_from_batch_to_batch(tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.json_lines._BATCH_CHARACTERS", 1)
    steps = [
        {"episode": 1, "reward": 1, "info": {}, "x": 1},
        {"episode": 1, "reward": 0.5, "info": {"a": 1}, "x": [1]},
        {"episode": 2**63, "reward": 2, "info": {"b": "c"}, "x": "y"},
    ]
    table = annotate(put(tmp_path / "log", steps)).to_pydict()
    assert (table["return"], table["episode"]) == ([1.25, 0.5, 2], [1, 1, 2**63])
    assert table["info"] == [None, {"a": 1, "b": None}, {"a": None, "b": "c"}]
    assert table["x"] == ["1", "[1]", "y"]


def test_cells_of_delimited_text_get_types_that_lose_nothing(tmp_path):
    text = b"Title\nReward;Done;zip;x;town;big;land\n1,5;nein;007;1.000,5;K\xf6ln;1;no\n"
    table = annotate(
        put(tmp_path / "log", gzip.compress(text + b"1;ja;1;;;" + b"9" * 30 + b";n\n"))
    )
    assert table.to_pydict() == {
        "Reward": [1.5, 1],
        "Done": [False, True],
        "zip": ["007", "1"],
        "x": [1000.5, None],
        "town": [b"K\xf6ln", None],
        "big": ["1", "9" * 30],
        "land": ["no", "n"],
        "return": [2, 1],
    }


@needs_command
@pytest.mark.parametrize(
    "text",
    [
        (LOGS / "spreadsheet_export.csv").read_bytes(),
        "[10, 0, 2, 10]",
        "# reward done\n1 0\n# a comment\n2 1\n# reward done\n3 0\n",
        "start,r,not_done,x,x\n3,tensor(1.5),1,a\n4,[2],0,b,c\n5,1,1,,\n",
        "episode,reward,done\n7,1,\n7.0,2,yes\n8,1,\n",
        "reward\tnote\n1\tλ\n2\t\n".encode("utf-16"),
        "reward,done\n",
    ],
    ids=range(7),
)
def test_delimited_text_comes_out_as_from_the_command(text, tmp_path):
    source = put(tmp_path / "log.txt", text)
    words = [COMMAND, "returns", source, "--gamma", "0.5"]
    theirs = subprocess.run(words, capture_output=True, check=True).stdout
    annotate(source, output=tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_bytes() == theirs
    again = annotate(tmp_path / "out.txt", into="again")["return"].to_pylist()
    assert returns(source) == pytest.approx(again)


def test_d4rl_keeps_what_is_no_step_and_nested_arrays_have_no_role(tmp_path):
    with h5py.File(tmp_path / "in.hdf5", "w") as file:
        file["rewards"], file["terminals"] = [[1.0], [2.0], [4.0]], [[0.0], [1.0], [0.0]]
        file["infos/episode"], file["infos/reward"] = [1, 2, 3], [9, 9, 9]
        file["metadata/policy/bias"], file["metadata/algorithm"] = np.zeros(3), "SAC"
        file["words"] = ["a", "b", "é"]
        file.attrs["seed"] = 7
    table = annotate(tmp_path / "in.hdf5").to_pydict()
    assert table.keys() == {
        "rewards",
        "terminals",
        "infos/episode",
        "infos/reward",
        "words",
        "return",
    }
    assert (table["return"], table["words"]) == ([2, 2, 4], ["a", "b", "é"])
    assert returns(tmp_path / "in.hdf5", reward="infos/reward") == [13.5, 9, 9]
    annotate(tmp_path / "in.hdf5", output=tmp_path / "out.hdf5")
    with h5py.File(tmp_path / "out.hdf5") as file:
        assert file["return"][:].tolist() == [[2], [2], [4]]
        assert (file.attrs["seed"], file["metadata/algorithm"][()]) == (7, b"SAC")


def test_blobs_and_broken_text_pass_through(tmp_path):
    annotate(pa.table({"reward": [1, 2], "jpeg": [b"ab", b"cd"]}), output=tmp_path / "out.h5")
    assert annotate(tmp_path / "out.h5", into="again")["jpeg"].to_pylist() == [[97, 98], [99, 100]]
    source = put(tmp_path / "in.jsonl", [{"reward": 1, "text": "cut \ud83d"}])
    assert annotate(source)["text"].to_pylist() == ["cut \\ud83d"]
    annotate(source, output=tmp_path / "out.jsonl")
    assert lines_of(tmp_path / "out.jsonl") == [{"reward": 1, "text": "cut \ud83d", "return": 1}]


def test_a_minari_folder(tmp_path):
    put(tmp_path / "in/data/metadata.json", '{"data_format": "hdf5"}')
    with h5py.File(tmp_path / "in/data/main_data.hdf5", "w") as file:
        for number in (10, 2):
            group = file.create_group(f"episode_{number}")
            group["rewards"], group["terminations"] = [1.0, number], [False, False]
            group["observations/goal"] = [[0, 1], [2, 3], [4, 5]]
    table = annotate(tmp_path / "in").to_pydict()
    assert (table["return"], table["episode_id"]) == ([2, 2, 6, 10], [2, 2, 10, 10])
    assert table["observations/goal"] == [[0, 1], [2, 3]] * 2
    annotate(tmp_path / "in", output=tmp_path / "out")
    assert contents(tmp_path / "out").keys() == contents(tmp_path / "in").keys()
    with h5py.File(tmp_path / "out/data/main_data.hdf5") as file:
        assert file["episode_10/return"][:].tolist() == [6, 10]
        assert len(file["episode_10/observations/goal"]) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "reward\n1\noops\n"}, r"a\.csv, line 3: column 1 \(reward\): 'oops'"),
        ({"a.csv": "x,y\n1,2\n"}, r"a\.csv.*reward="),
        ({"a.jsonl": '{"reward": 1}\n{"reward": \n'}, r"a\.jsonl, line 2: this is not JSON"),
        ({"a.jsonl": '# run 1\n{"reward": 1}\n'}, "line 1: this is not JSON"),
        ({"a.jsonl": '{"reward": 1}\n3\n'}, "line 2: expected an object"),
        ({"a.jsonl.gz": gzip.compress(TEXT.encode())[:-12]}, r"a\.jsonl\.gz: cannot read it"),
        ({"a.parquet": {"reward": [1]}, "b.parquet": b""}, r"b\.parquet: cannot read it"),
        ({"a.parquet": {"reward": [1]}, "b.parquet": {"reward": [1, None]}}, r"b\.parquet, row 1"),
        ({"a.parquet": {"reward": [1]}, "b.parquet": {"x": [1]}}, r"b\.parquet"),
        ({"a.parquet": {"reward": [1], "return": [1]}}, "into="),
        ({"a.h5": b"\x89HDF\r\n\x1a\n"}, r"a\.h5: cannot read it"),
        ({"metadata.json": '{"data_format": "parquet"}'}, "only data_format='hdf5'"),
        ({"README.md": "Hello"}, "holds no Parquet"),
    ],
)
def test_bad_input_is_refused_with_its_place(files, message, tmp_path):
    for name, content in files.items():
        put(tmp_path / "in" / name, content)
    with pytest.raises(ValueError, match=message):
        annotate(tmp_path / "in", output=tmp_path / "out.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_the_input_is_never_the_output(tmp_path):
    source = put(tmp_path / "in/a.parquet", {"reward": [1]})
    (tmp_path / "link").symlink_to("in", target_is_directory=True)
    if os.name == "nt" and not (tmp_path / "link").exists():
        pytest.skip("wine makes no symbolic links")
    (tmp_path / "hard.parquet").hardlink_to(source)
    before = contents(tmp_path)
    for given, output in [
        ("in/a.parquet", "in/a.parquet"),
        ("in/a.parquet", "link/a.parquet"),
        ("in/a.parquet", "hard.parquet"),
        ("in", "in"),
        ("in", "link/new/b.parquet"),
        ("link", "in/new"),
    ]:
        with pytest.raises(ValueError, match="never changed"):
            annotate(tmp_path / given, output=tmp_path / output)
    assert contents(tmp_path) == before
    annotate(tmp_path / "in", output=tmp_path / "in/../out.parquet")


@pytest.mark.parametrize("name", ["old.parquet", "new.csv", "folder"])
def test_an_interrupted_run_leaves_nothing(name, tmp_path, monkeypatch):
    put(tmp_path / "in/a.parquet", {"reward": [1] * 8})
    put(tmp_path / "old.parquet", "the last result")
    before = contents(tmp_path)

    def interrupt(progress, fraction):
        if "writing" in progress._task and fraction > 0.5:
            assert not (tmp_path / name).exists() or name == "old.parquet"
            raise KeyboardInterrupt

    monkeypatch.setattr("backsweep._progress.Progress.__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        annotate(tmp_path / "in", output=tmp_path / name, quiet=False)
    assert contents(tmp_path) == before
    assert sorted(os.listdir(tmp_path)) == ["in", "old.parquet"]


ODD_NAME = "a'b ж%é.parquet" if os.name == "nt" else "a'b\"c\\\né.parquet"


@needs_command
@pytest.mark.parametrize("name", [ODD_NAME, "folder/a.parquet", "a.jsonl", "a.gz"])
def test_the_command_hands_over_its_options(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gain = 'my \\"gain\\'  # Windows passes a command as one string, with quotes and backslashes
    columns = {gain: [1, 2], "v": [1, 1], "after": [1, 4], "done": [0, 1]}
    text = "\n " + json.dumps(columns)
    put(Path(name), {".jsonl": text, ".gz": gzip.compress(text.encode())}.get(name[1:], columns))
    words = [COMMAND, "advantages", name.split("/")[0], "--gamma", "0,5", "--lam", "1"]
    words += ["--reward", gain, "--next-value", "after", "--done", "none", "-o", "out.csv"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    with open("out.csv") as file:
        assert [float(row["advantage"]) for row in csv.DictReader(file)] == [2, 3]
