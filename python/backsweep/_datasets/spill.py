"""The new columns of a dataset of any length, kept on disk until its rows are written."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from .part import Take
from .request import Request
from .runs import Array, ScatteredError, columns_of, hash_ids, runs_of, step_numbers

Read = Callable[[], Iterator[pa.Table]]
# From steps, and the row in the dataset of each, to the new columns as the fields of an array.
Compute = Callable[[pa.Table, Callable[[int], int]], Array]

_PILES = 64  # each is an open file
_ROW = "\0row"


@dataclass(frozen=True)
class Job:
    roles: Mapping[str, str]
    request: Request
    compute: Compute
    start_over: Callable[[], None]  # what was computed so far is void
    folder: Path  # not TMPDIR, which is often in memory


class _Tape:
    """Arrays that are written, and then read in the same order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.dtype: np.dtype[Any] = np.dtype(np.uint8)

    def put(self, array: Array) -> None:
        self.dtype = array.dtype
        self._file.write(array.tobytes())

    def rewind(self, *, erase: bool = False) -> None:
        self._file.seek(0)
        if erase:
            self._file.truncate()

    def take(self, count: int) -> Array:
        data = self._file.read(count * self.dtype.itemsize)
        if len(data) < count * self.dtype.itemsize:
            raise ValueError("the input changed while it was being read")
        return np.frombuffer(data, self.dtype)


@contextmanager
def spilled(read: Read, job: Job) -> Iterator[Take]:
    """`read` gives the chosen columns of every step, in at least one table."""
    with ExitStack() as files:

        def new_file() -> IO[bytes]:
            return files.enter_context(tempfile.TemporaryFile(dir=job.folder))

        tape = _Tape(new_file())
        take: Take = tape.take
        if not _in_runs(read, job, tape):
            job.start_over()
            if keys := _keys_of_piles(read, job):
                take = _in_piles(read, job, keys, new_file)
            else:
                _at_once(read, job, tape)
        yield take


def _compute(table: pa.Table, first: int, job: Job) -> Array:
    if _ROW not in table.column_names:
        return job.compute(table, lambda row: first + row)
    return job.compute(table.drop_columns(_ROW), lambda row: table[_ROW][row].as_py())


def _in_runs(read: Read, job: Job, tape: _Tape) -> bool:
    first = 0
    try:
        for table, own in runs_of(read(), job.roles, job.request):
            tape.put(_compute(table, first, job)[:own])
            first += own
            del table
    except ScatteredError:
        tape.rewind(erase=True)
        return False
    tape.rewind()
    return True


def _at_once(read: Read, job: Job, tape: _Tape) -> None:
    tape.put(_compute(pa.concat_tables(read()), 0, job))
    tape.rewind()


def _keys_of_piles(read: Read, job: Job) -> list[str]:
    """Columns that part the rows without changing what any of them means."""
    roles = job.roles
    envs = columns_of(roles, "env", "agent")
    # An episode id alone joins rows only where steps show that they are out of order; and where
    # start flags are the only flags, the next episode's is what ends this one.
    has_ends = "start" not in roles or columns_of(roles, "terminated", "done", "last")
    by_id = "episode" in roles and "step" in roles and has_ends and not job.request.autoreset
    seen: set[int] = set()
    last_step, falls = -np.inf, False
    for table in filter(len, read()):
        hashes = hash_ids(table, envs)
        seen |= {int(hashes.min()), int(hashes.max())}
        if len(seen) > 1:
            return envs
        if by_id:
            steps = step_numbers(table, roles)
            falls |= bool((np.diff(steps, prepend=last_step) <= 0).any())
            last_step = steps[-1]
        if falls and not envs:
            break
    return [roles["episode"]] if falls else []


def _in_piles(read: Read, job: Job, keys: list[str], new_file: Callable[[], IO[bytes]]) -> Take:
    """Deals the rows to piles by their ids, computes each pile, and merges them back on demand."""
    dealt = _Tape(new_file())
    piles = _deal(read, job, keys, dealt, new_file)
    tapes = {}
    for number, file in piles.items():
        tapes[number] = _Tape(new_file())
        if not _in_runs(partial(_read_pile, file), job, tapes[number]):
            _at_once(partial(_read_pile, file), job, tapes[number])
        file.close()
    dealt.rewind()
    dtype = next(iter(tapes.values())).dtype

    def take(count: int) -> Array:
        numbers = dealt.take(count)
        results = np.empty(count, dtype)
        for number, rows in _rows_by_pile(numbers):
            results[rows] = tapes[number].take(len(rows))
        return results

    return take


def _deal(
    read: Read, job: Job, keys: list[str], dealt: _Tape, new_file: Callable[[], IO[bytes]]
) -> dict[int, IO[bytes]]:
    files: dict[int, IO[bytes]] = {}
    writers = {}
    envs: dict[int, int] = {}
    first = 0
    for table in read():
        hashes = hash_ids(table, keys)
        # A few environments get a pile each, so that they can then be cut into runs.
        if keys != columns_of(job.roles, "episode"):
            distinct, inverse = np.unique(hashes, return_inverse=True)
            hashes = np.array([envs.setdefault(h, len(envs)) for h in distinct.tolist()])[inverse]
        numbers = (hashes % _PILES).astype(np.uint8)
        dealt.put(numbers)
        numbered = table.append_column(_ROW, pa.array(np.arange(first, first + len(table))))
        first += len(table)
        for number, rows in _rows_by_pile(numbers):
            if number not in files:
                files[number] = new_file()
                writers[number] = pa.ipc.new_stream(files[number], numbered.schema)
            writers[number].write_table(numbered.take(rows))
    for writer in writers.values():
        writer.close()
    return files


def _rows_by_pile(numbers: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(numbers, kind="stable")
    for number, rows in enumerate(np.split(order, np.cumsum(np.bincount(numbers)))):
        if len(rows):
            yield number, rows


def _read_pile(file: IO[bytes]) -> Iterator[pa.Table]:
    file.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file, options=options))
