"""Annotating Parquet that is twice as large as the memory allowed."""

import importlib.util
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.bench import Bench, SectionError
from harness.table import Table, duration
from harness.target import at_most

CAP = 1_000_000_000
GAMMA = 0.99
LENGTH = 200
PIECE_BYTES = 64_000_000

# The cap is on address space, which is stricter than one on resident memory: it counts libraries
# and whatever allocators and threads reserve. OpenBLAS reserves some for each CPU.
CHILD = f"""
import os, re, resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import backsweep
backsweep.annotate(sys.argv[1], gamma={GAMMA}, output=sys.argv[2], quiet=True)
print(1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""


class Case(NamedTuple):
    label: str
    rows: int
    width: int  # float32 numbers in an observation
    one_group: bool = False
    envs: int = 1


CASES = [
    Case("rows of 4 kB", 500_000, 1000),
    Case("rows of 4 kB in one row group", 500_000, 1000, one_group=True),
    Case("100 million narrow rows", 100_000_000, 3),
    Case("100 million narrow rows, 8 environments interleaved", 100_000_000, 3, envs=8),
]


def run(bench: Bench) -> None:
    if sys.platform != "linux" or not importlib.util.find_spec("pyarrow"):
        print("\nstreaming: skipped, since it needs Linux and pyarrow.")
        return
    table = Table(
        f"streaming: annotate(path, output=...) on Parquet, with RLIMIT_AS at {CAP / 1e6:.0f} MB."
        "\nIt takes up to 9 GB in the temporary folder.",
        ["file MB", "time", "peak MB"],
    )
    for case in CASES[:1] if bench.quick else CASES:
        if bench.wants(case.label):
            with tempfile.TemporaryDirectory() as folder:
                size, seconds, peak = _measure(case, Path(folder))
            verdicts = bench.judge(f"{case.label}, megabytes", peak / 1e6, at_most(CAP / 1e6))
            cells = [f"{size / 1e6:.0f}", duration(seconds), f"{peak / 1e6:.0f}"]
            table.row(case.label, cells, verdicts)


def _measure(case: Case, folder: Path) -> tuple[int, float, int]:
    source, output = folder / "in.parquet", folder / "out.parquet"
    _write(case, source)
    start = time.perf_counter()
    words = [sys.executable, "-c", CHILD, source, output]
    child = subprocess.run(words, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if child.returncode:
        raise SectionError(f"{case.label}: status {child.returncode}\n{child.stderr}")
    _check(case, output)
    return source.stat().st_size, seconds, int(child.stdout)


def _piece_rows(case: Case) -> int:
    """Whole episodes of every environment."""
    block = LENGTH * case.envs
    return PIECE_BYTES // (4 * case.width + 32) // block * block


def _pieces(case: Case) -> Iterator[Any]:
    import pyarrow as pa

    rng = np.random.default_rng(0)
    for start in range(0, case.rows, _piece_rows(case)):
        row = np.arange(start, min(start + _piece_rows(case), case.rows))
        step = row // case.envs
        ids = {"episode": step // LENGTH} if case.envs == 1 else {"env_id": row % case.envs}
        numbers = rng.random(len(row) * case.width, np.float32)
        yield pa.table(
            {
                **ids,
                "observation": pa.FixedSizeListArray.from_arrays(numbers, case.width),
                "reward": rng.random(len(row)),
                "done": step % LENGTH == LENGTH - 1,
            }
        )


def _write(case: Case, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pieces = [pa.concat_tables(_pieces(case))] if case.one_group else _pieces(case)
    schema = next(_pieces(case)).schema
    with pq.ParquetWriter(path, schema, use_dictionary=schema.names[:1]) as writer:
        for piece in pieces:
            # Row groups cut through episodes.
            writer.write_table(piece, len(piece) if case.one_group else len(piece) // 2 + 1)


def _check(case: Case, output: Path) -> None:
    """Every return, against a loop over the steps."""
    import pyarrow.parquet as pq

    rows = 0
    for batch in pq.ParquetFile(output).iter_batches(
        _piece_rows(case), columns=["reward", "return"]
    ):
        expected, returns = (np.array(c).reshape(-1, LENGTH, case.envs) for c in batch.columns)
        for step in reversed(range(LENGTH - 1)):
            expected[:, step] += GAMMA * expected[:, step + 1]
        if not np.allclose(returns, expected, rtol=1e-9, atol=0):
            raise SectionError(f"{case.label}: wrong returns after row {rows}")
        rows += batch.num_rows
    if rows != case.rows:
        raise SectionError(f"{case.label}: {rows} rows came out of {case.rows}")
