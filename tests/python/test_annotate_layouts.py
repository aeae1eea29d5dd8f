"""Random logs in every layout: annotate agrees with the command, and both with the reference."""

import csv
import io
import os
import subprocess

import numpy as np
import pytest
from backends import import_framework

import backsweep

pa = import_framework("pyarrow")

COMMAND = os.environ.get("BACKSWEEP_COMMAND", "backsweep")
GAMMA = 0.9
OPTIONS = [{}, {"n": 3}, {"lam": 0.7}, {"lam": 0.7, "advantages": True}]
LAYOUTS = {
    "flags": "terminated truncated",
    "done": "done",
    "starts": "episode_start",
    "ids": "episode",
    "steps": "step",
    "everything": "env episode step terminated truncated",
    "envs": "env done",
    "shuffled": "episode step done",
    "shuffled overall": "env global_step terminated truncated",
    "rlds": "is_first is_last is_terminal",
    "shuffled rlds": "episode step is_last is_terminal",
    "autoreset": "env episode step terminated truncated",
    "shuffled autoreset": "env global_step terminated truncated",
}


def random_log(rng, layout):
    """A table, and its returns with nothing after cuts."""
    names = LAYOUTS[layout].split()
    rows = []
    for env in range(3 if "env" in names else 1):
        clock = 0
        for episode in range(rng.integers(2, 7)):
            length, ended = int(rng.integers(2, 9)), bool(rng.integers(2))
            rewards = rng.normal(size=length).tolist()
            for t in range(length + ("rlds" in layout or "autoreset" in layout)):
                last, extra = t == length - 1, t == length
                rows.append(
                    {
                        "env": f"e{env}",
                        "episode": 2**60 + episode,
                        "step": t,
                        "global_step": clock,
                        "reward": 0.0 if extra else rewards[t],
                        "value": rng.normal(),
                        "next_value": rng.normal(),
                        "terminated": last and ended,
                        "truncated": last and not ended,
                        "done": last,
                        "episode_start": t == 0,
                        "is_first": t == 0,
                        "is_last": extra,
                        "is_terminal": extra and ended,
                        "plain": sum(r * GAMMA**k for k, r in enumerate(rewards[t:])),
                    }
                )
                clock += 1
    if "shuffled" in layout:
        rng.shuffle(rows)
    elif rng.integers(2):
        rows.sort(key=lambda row: row["global_step"])
    table = pa.Table.from_pylist(rows)
    return table.select(["reward", "value", "next_value", *names]), table["plain"]


def by_command(table, options):
    words = [f"--{name}={value}" for name, value in options.items() if name != "advantages"]
    lines = [table.column_names, *(row.values() for row in table.to_pylist())]
    done = subprocess.run(
        [COMMAND, "advantages" if "advantages" in options else "returns", "-", *words],
        input="".join(",".join(map(str, line)) + "\n" for line in lines),
        capture_output=True,
        text=True,
        check=True,
    )
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_annotate_agrees_with_the_command(layout, options, rng):
    options = options | {"gamma": GAMMA} | ({"autoreset": "next-step"} if "auto" in layout else {})
    for dropped in ([], ["next_value"], ["next_value", "value"]):
        if "value" in dropped and "advantages" in options:
            continue
        table, plain = random_log(rng, layout)
        table = table.drop_columns(dropped)
        result, rows = backsweep.annotate(table, **options), by_command(table, options)
        assert result.column_names == list(rows[0])
        for name in result.column_names[table.num_columns :]:
            np.testing.assert_allclose(result[name], [float(row[name]) for row in rows], rtol=1e-14)
        if "value" in dropped and not {"n", "lam"} & set(options):
            np.testing.assert_allclose(result["return"], plain, atol=1e-12)


@pytest.mark.filterwarnings("ignore:the step starts again")
@pytest.mark.parametrize("filler", ["ends the count", "starts the count", "has -1"])
@pytest.mark.parametrize("marks", [["episode", "step"], ["step"]], ids=str)
def test_autoreset_never_trusts_shuffled_short_episodes(marks, filler, rng):
    """Beside so many end flags, many an order looks like one in which steps start again."""
    rows = []
    for episode, length in enumerate([2, 1, 3, 2, 1, 2, 2, 1]):
        first = int(filler == "starts the count" and episode > 0)
        rows += [(episode, first + t, 1.0, t == length - 1) for t in range(length)]
        step = {"ends the count": length, "starts the count": 0, "has -1": -1}[filler]
        rows.append((episode + (step <= 0), step, 0.0, False))
    columns = dict(zip(("episode", "step", "reward", "done"), zip(*rows, strict=True), strict=True))
    table = pa.table(columns).select([*marks, "reward", "done"])
    options = {"gamma": 1, "autoreset": "next-step", "quiet": True}
    assert backsweep.annotate(table, **options)["return"].to_pylist()[:6] == [2, 1, 0, 1, 0, 3]
    if "episode" in marks:
        for _ in range(100):
            with pytest.raises(ValueError, match="cannot tell which row follows an end"):
                backsweep.annotate(table.take(rng.permutation(len(table))), **options)
    # The third episode's last step has come before its first.
    with pytest.raises(ValueError, match="cannot tell which row follows an end"):
        backsweep.annotate(table.take([0, 1, 2, 3, 4, 7, 5, 6, *range(8, len(table))]), **options)
