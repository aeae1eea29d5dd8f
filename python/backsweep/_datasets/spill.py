"""The new columns of a dataset of any length, kept on disk until its rows are written."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from .. import _core
from .._messages import InputError, Message
from . import columns
from .cells import DescribeRow, hash_ids
from .compute import Steps
from .part import Take
from .request import Request

Array = np.ndarray[Any, Any]
# Gives the chosen columns of some steps, in at least one table.
Read = Callable[[], Iterator[pa.Table]]

RUN_ROWS = 1 << 21  # computing takes up to about 100 bytes a row, with the columns read
_PILES = 64  # each is an open file
_ROW = "\0row"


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


@dataclass
class Job:
    request: Request
    describe_row: DescribeRow
    folder: Path  # not TMPDIR, which is often in memory
    parts: object = field(default_factory=_core.new_parts)
    # The notes of the first part, and the first warning of each kind.
    said: list[Message] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    keys: list[list[str]] | None = None  # columns that part the rows, from the coarsest

    def hear(self, message: Message) -> None:
        warned = {each.code for each in self.said if each.severity == "warning"}
        if not self.sizes if message.severity == "note" else message.code not in warned:
            self.said.append(message)


@contextmanager
def spilled(read: Read, job: Job) -> Iterator[Take]:
    with tempfile.TemporaryFile(dir=job.folder) as file:
        tape = _Tape(file)
        try:
            _compute(read, job, tape, 0)
        except InputError as error:
            if error.code not in ("whole", "scattered"):
                raise
            job.parts, job.said, job.sizes = None, [], []
            tape.rewind(erase=True)
            _compute_run(pa.concat_tables(read()), 0, job, tape, is_last=True)
        tape.rewind()
        yield tape.take


def _compute(read: Read, job: Job, tape: _Tape, depth: int) -> None:
    """In runs if the rows allow that, else in piles, else at once."""
    said, sizes = len(job.said), len(job.sizes)
    try:
        return _in_runs(read, job, tape)
    except InputError as error:
        if error.code != "scattered":
            raise
    del job.said[said:], job.sizes[sizes:]
    tape.rewind(erase=True)
    for level, keys in enumerate((job.keys or [])[depth:], depth):
        if _differ(read, keys):
            return _in_piles(read, job, tape, keys, level + 1)
    _core.restart_cuts(job.parts)
    _compute_run(pa.concat_tables(read()), 0, job, tape, is_last=True)


def _in_runs(read: Read, job: Job, tape: _Tape) -> None:
    _core.restart_cuts(job.parts)
    waiting: list[pa.Table] = []
    first, rows, enough = 0, 0, RUN_ROWS
    for table in read():
        if rows > enough:
            done = _compute_run(pa.concat_tables(waiting), first, job, tape, is_last=False)
            waiting = [pa.concat_tables(waiting).slice(done)]
            first, rows = first + done, rows - done
            enough = max(RUN_ROWS, 2 * rows)
        waiting.append(table)
        rows += len(table)
    _compute_run(pa.concat_tables(waiting), first, job, tape, is_last=True)


def _compute_run(table: pa.Table, first: int, job: Job, tape: _Tape, *, is_last: bool) -> int:
    """Returns how many of the rows were computed."""
    places = table[_ROW] if _ROW in table.column_names else None
    table = table if places is None else table.drop_columns(_ROW)
    if job.keys is None:
        roles = columns.recognise(table.column_names, job.request).values()
        job.keys = [
            [c.name for c in roles if c.parts_envs],
            [c.name for c in roles if c.parts_episodes],
        ]

    def describe(row: int) -> str:
        return job.describe_row(first + row if places is None else places[row].as_py())

    heard: list[Message] = []
    is_whole = is_last and places is None and not first and not job.sizes
    steps = Steps(table, job.request, describe, heard.append, None if is_whole else job.parts)
    count = steps.settle(is_last=is_last)
    if count or is_last:
        results = steps.estimate()
        packed = np.empty(count, [(name, np.float64) for name in results])
        for name, column in results.items():
            packed[name] = column
        tape.put(packed)
        for message in heard:
            job.hear(message)
        job.sizes.append(count)
    return count


def _hashes(table: pa.Table, keys: Sequence[str]) -> Array:
    return hash_ids([table[name] for name in keys], len(table))


def _differ(read: Read, keys: Sequence[str]) -> bool:
    seen: set[int] = set()
    for table in filter(len, read() if keys else ()):
        hashes = _hashes(table, keys)
        seen |= {int(hashes.min()), int(hashes.max())}
        if len(seen) > 1:
            return True
    return False


def _in_piles(read: Read, job: Job, tape: _Tape, keys: Sequence[str], depth: int) -> None:
    """Deals the rows to piles by their ids, computes each pile, and merges the results."""
    with ExitStack() as files:

        def new_file() -> IO[bytes]:
            return files.enter_context(tempfile.TemporaryFile(dir=job.folder))

        dealt = _Tape(new_file())
        piles, rows = _deal(read, keys, dealt, new_file, in_turn=depth == 1)
        tapes = {}
        for number, file in piles.items():
            tapes[number] = _Tape(new_file())
            _compute(partial(_read_pile, file), job, tapes[number], depth)
            tapes[number].rewind()
            file.close()
        dealt.rewind()
        for start in range(0, rows, RUN_ROWS):
            numbers = dealt.take(min(RUN_ROWS, rows - start))
            results = np.empty(len(numbers), next(iter(tapes.values())).dtype)
            for number, places in _rows_by_pile(numbers):
                results[places] = tapes[number].take(len(places))
            tape.put(results)


def _deal(
    read: Read,
    keys: Sequence[str],
    dealt: _Tape,
    new_file: Callable[[], IO[bytes]],
    *,
    in_turn: bool,
) -> tuple[dict[int, IO[bytes]], int]:
    """`in_turn` gives a few environments a pile each, so that they can then be cut into runs."""
    files: dict[int, IO[bytes]] = {}
    writers = {}
    turns: dict[int, int] = {}
    first = 0
    for table in read():
        hashes = _hashes(table, keys)
        if in_turn:
            distinct, inverse = np.unique(hashes, return_inverse=True)
            hashes = np.array([turns.setdefault(h, len(turns)) for h in distinct.tolist()])[inverse]
        numbers = (hashes % _PILES).astype(np.uint8)
        dealt.put(numbers)
        if _ROW not in table.column_names:
            table = table.append_column(_ROW, pa.array(np.arange(first, first + len(table))))
        first += len(table)
        for number, rows in _rows_by_pile(numbers):
            if number not in files:
                files[number] = new_file()
                writers[number] = pa.ipc.new_stream(files[number], table.schema)
            writers[number].write_table(table.take(rows))
    for writer in writers.values():
        writer.close()
    return files, first


def _rows_by_pile(numbers: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(numbers, kind="stable")
    for number, rows in enumerate(np.split(order, np.cumsum(np.bincount(numbers)))):
        if len(rows):
            yield number, rows


def _read_pile(file: IO[bytes]) -> Iterator[pa.Table]:
    file.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file, options=options))
