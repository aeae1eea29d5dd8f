"""annotate with output=: the same results in runs and piles as at once, in bounded memory."""

import subprocess
import sys

import numpy as np
import pytest

import backsweep

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ROWS, RUN = 3000, 200


def log(rng, envs, fillers):
    """Every column that a layout may pick from, with the environments interleaved."""
    rows, state = [], {env: (env, 0, False) for env in range(envs)}
    for index in range(ROWS):
        env = index % envs
        episode, step, is_filler = state[env]
        ends = not is_filler and step > 0 and rng.random() < 0.15
        terminated = ends and rng.random() < 0.5
        rows.append(
            {
                "reward": 0.0 if is_filler else rng.normal(),
                "value": rng.normal(),
                "env": env,
                "episode": episode,
                "eps_id": f"e{episode}",
                "step": step,
                "global_step": index,
                "terminated": terminated,
                "truncated": ends and not terminated,
                "not_done": not ends,
                "is_first": step == 0,
            }
        )
        if is_filler or (ends and not fillers):
            state[env] = (episode + envs, 0, False)
        else:
            state[env] = (episode, step + 1, ends)
    return pa.Table.from_pylist(rows)


@pytest.mark.parametrize(
    ("columns", "envs", "order", "fillers", "is_bounded"),
    [
        ("episode", 1, "kept", False, True),
        ("eps_id step terminated truncated", 1, "kept", False, True),
        ("terminated truncated", 1, "kept", False, True),
        ("not_done global_step", 1, "kept", False, True),
        ("is_first", 1, "kept", False, True),
        ("episode is_first", 1, "kept", False, True),
        ("step", 1, "kept", False, True),
        ("terminated truncated episode", 1, "kept", True, True),
        ("env terminated truncated", 3, "kept", True, True),
        ("env episode step", 100, "kept", False, True),
        ("eps_id step terminated", 3, "kept", False, True),
        ("episode step terminated truncated", 1, "shuffled", False, True),
        ("episode step", 1, "rotated", False, True),
        ("global_step terminated truncated", 1, "rotated", False, False),
        ("global_step terminated truncated", 1, "shuffled", False, False),
        ("episode terminated truncated", 3, "kept", False, False),
        ("", 1, "kept", False, False),
    ],
)
def test_streaming_equals_computing_at_once(
    columns, envs, order, fillers, is_bounded, tmp_path, monkeypatch
):
    from backsweep._datasets import spill

    rng = np.random.default_rng(7)
    table = log(rng, envs, fillers).select(["reward", "value", *columns.split()])
    rows = np.arange(ROWS)
    table = table.take(
        {"shuffled": rng.permutation(rows), "rotated": np.roll(rows, 999)}.get(order, rows)
    )
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=97)
    options = {"gamma": 0.9, "lam": 0.8, "advantages": True, "quiet": True}
    options |= {"autoreset": "next-step"} if fillers else {}
    sizes, compute = [], spill.Steps
    monkeypatch.setattr(spill, "RUN_ROWS", RUN)
    monkeypatch.setattr(spill, "Steps", lambda t, *rest: sizes.append(len(t)) or compute(t, *rest))

    backsweep.annotate(tmp_path / "in.parquet", output=tmp_path / "out.parquet", **options)
    streamed, whole = pq.read_table(tmp_path / "out.parquet"), backsweep.annotate(table, **options)
    assert streamed.select(table.column_names).equals(table)
    for name in ("advantage", "return"):
        assert streamed[name].to_numpy() == pytest.approx(whole[name].to_numpy(), abs=1e-12)
    assert (max(sizes) < 3 * RUN) == is_bounded


def test_an_error_in_a_late_run_names_its_row(tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.spill.RUN_ROWS", RUN)
    rows = np.arange(ROWS)
    for ids in ({"episode": rows // 10}, {"env": rows % 3, "done": rows % 10 == 9}):
        table = pa.table({**ids, "reward": pa.array(rows, mask=rows == 2345)})
        pq.write_table(table, tmp_path / "in.parquet", row_group_size=97)
        with pytest.raises(ValueError, match=r"in\.parquet, row 2345\b"):
            backsweep.annotate(tmp_path / "in.parquet", gamma=1, output=tmp_path / "out.parquet")


PEAKS = """
import sys, pyarrow, backsweep
for path in sys.argv[1:]:
    backsweep.annotate(path, gamma=0.9, output=path + ".parquet", quiet=True)
    print(pyarrow.default_memory_pool().max_memory())
"""


def test_memory_does_not_grow_with_the_width_of_the_rows(tmp_path):
    """Each file is one row group that unpacks to far more than its footer says."""
    rows, paths = 4000, [tmp_path / "wide", tmp_path / "wider"]
    for path, width in zip(paths, (25_000, 100_000), strict=True):
        images = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [bytes(width)])
        table = pa.table({"reward": np.ones(rows), "image": images})
        pq.write_table(table, path, store_schema=False)
    done = subprocess.run([sys.executable, "-c", PEAKS, *paths], capture_output=True, check=True)
    wide, wider = map(int, done.stdout.split())
    assert wider < 1.5 * wide
    assert wider < rows * 100_000 / 3
