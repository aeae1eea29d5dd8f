"""However a log is laid out and read, it gives the true returns, or the same warning or error."""

# ruff: noqa: E402
import csv
import io
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from backends import import_framework

import backsweep

pa, pq = map(import_framework, ("pyarrow", "pyarrow.parquet"))

from random_logs import kind_of, outcome, random_log

COMMAND = os.environ.get("BACKSWEEP_COMMAND") or shutil.which("backsweep")
SEEDS = range(int(os.environ.get("BACKSWEEP_TEST_LOGS", 120)))
# A part cannot know whether the steps of the others are even.
GAPS = kind_of("the step column has 1 gap inside"), kind_of("the step column has 2 gaps inside")


def save(table, folder, kind):
    path = folder / f"log.{kind}"
    if kind == "parquet":
        pq.write_table(table, path, row_group_size=7)
    elif kind == "arrow":
        with pa.ipc.new_file(path, table.schema) as file:
            file.write_table(table, 7)
    elif kind == "npz":
        np.savez(path, **{name: np.array(cells) for name, cells in table.to_pydict().items()})
    elif kind == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        with path.open("w", newline="") as file:
            rows = csv.writer(file, delimiter={"csv": ",", "tsv": "\t"}[kind])
            rows.writerow(table.column_names)
            for row in table.to_pylist():
                cells = list(row.values())
                quoting = csv.QUOTE_ALL if str(cells[0]).startswith("#") else csv.QUOTE_MINIMAL
                csv.writer(file, rows.dialect, quoting=quoting).writerow(cells)
    return path


def by_command(path, options):
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    done = subprocess.run([COMMAND, "returns", path, *words], capture_output=True, text=True)
    assert done.returncode in (0, 2), done.stderr
    if done.returncode:
        return None, set()
    rows = csv.DictReader(
        io.StringIO(done.stdout), delimiter="\t" if path.suffix == ".tsv" else ","
    )
    said = (line.partition("warning: ")[2] for line in done.stderr.splitlines())
    return np.array([float(row["return"]) for row in rows]), set(map(kind_of, filter(None, said)))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_way_of_reading_is_wrong_in_silence(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("backsweep._datasets.spill.RUN_ROWS", 12)
    monkeypatch.setattr("backsweep._datasets.spill._PILES", 3)
    monkeypatch.setattr("backsweep._datasets.json_lines._BATCH_CHARACTERS", 1000)
    log = random_log(seed)
    kind = ["parquet", "csv", "arrow", "jsonl", "tsv", "npz", "parquet"][seed % 7]
    path, output = save(log.table, tmp_path, kind), tmp_path / "out.parquet"

    def annotate(source, **more):
        result = backsweep.annotate(source, quiet=True, **log.options, **more)
        return (pq.read_table(output) if result is None else result)["return"]

    returns, said = outcome(lambda: annotate(log.table))
    said -= set(GAPS)
    if log.is_clear and not (said and is_rotated_at_a_flag(said)):
        assert not said
    if log.is_clear or (returns is not None and not said):
        assert said or returns == pytest.approx(log.truth, abs=1e-9)

    others = [outcome(lambda: annotate(path)), outcome(lambda: annotate(path, output=output))]
    # Handing over takes half a second.
    if COMMAND and (seed % 10 == 0 or "time_unit" not in log.options):
        text = path if seed % 10 == 0 else save(log.table, tmp_path, ["csv", "tsv"][seed % 2])
        others.append(by_command(text, log.options))
    for other, its_said in others:
        assert its_said - set(GAPS) == said
        assert other is None if returns is None else other == pytest.approx(returns, abs=1e-9)


def is_rotated_at_a_flag(said):
    """Rows that were rotated at an episode's end read as a log that began midway, too."""
    return all("falls" in kind for kind in said)
