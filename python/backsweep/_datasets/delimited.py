"""Delimited text, through the command's reader, so that both take the same files the same way."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import _core, _messages
from .._reading import as_line
from . import columns
from .cells import block_of
from .formats import compression_of, open_bytes, reading
from .part import Part, Take, Use
from .request import Request
from .schemas import BATCH_BYTES, rows_per_batch

# Row after row of cells: where each ends, whether it is there, and their text.
Batch = tuple[bytes, bytes, bytes]
Tell = Callable[[_messages.Message], None]

# The extension's letters for the kinds of column.
_TYPES = {
    "i": pa.int64(),
    "u": pa.uint64(),
    "f": pa.float64(),
    "b": pa.bool_(),
    "t": pa.string(),
    "x": pa.binary(),
}


class DelimitedPart(Part):
    """Unless it is `alone`, each pass opens the file anew, so that many take no more memory."""

    def __init__(self, path: Path, request: Request, use: Use, *, alone: bool) -> None:
        super().__init__(path)
        self._request, self._alone = request, alone
        self._count: int | None = None
        self._share = 1.0
        self._kept: list[Batch] | None = None
        self._kept_log, header = self._open(self._tell)
        self._names = _distinct(header)
        self._roles = columns.recognise(self._names, request)
        if use is Use.IN_MEMORY:
            self._kept = list(self._batches(self._kept_log, self._names))
        self._numbers = self._find_numbers()
        if not alone and (use is not Use.IN_MEMORY or self.path.stat().st_size > BATCH_BYTES // 8):
            self._kept_log = None

    def _open(self, tell: Tell | None = None) -> tuple[object, tuple[str, ...]]:
        if not compression_of(self.path):
            return self._parse(self.path, tell)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            with (
                reading(self.path),
                open_bytes(self.path) as stream,
                Path(folder, "plain").open("wb") as plain,
            ):
                shutil.copyfileobj(stream, plain)
            return self._parse(Path(folder, "plain"), tell)

    def _parse(self, path: Path, tell: Tell | None) -> tuple[object, tuple[str, ...]]:
        request = self._request
        answer = _core.open_log(
            os.fsencode(path.absolute()),
            request.for_library(),
            ord(request.decimal or "\0"),
            as_line(request.names),
        )
        return _messages.checked(answer, tell, self.path)

    def _tell(self, message: _messages.Message) -> None:
        if message.code != "flag_of_step_before":  # that is said once for all the files
            self._request.tell(
                message if self._alone else message._replace(text=f"{self.path}: {message.text}")
            )

    def _log(self) -> object:
        return self._kept_log or self._open()[0]

    def _batches(
        self, log: object, names: Collection[str], most: int = BATCH_BYTES // 2
    ) -> Iterator[Batch]:
        wanted, place, is_last = bytes(map(set(names).__contains__, self._names)), b"", False
        while not is_last:
            answer = _core.next_batch(log, place, wanted, most)
            tell = self._tell if self._count is None else None
            place, rows, self._share, is_last, batch = _messages.checked(answer, tell, self.path)
            if is_last:
                self._count = rows
            if batch[1]:
                yield batch

    def _find_numbers(self) -> dict[str, str]:
        """Roles by column, for those that need this file's decimal mark. Steps may be dates."""
        numbers = {}
        for role, column in self._roles.items():
            if column.content == "positions" and not self._request.time_format:
                batch = next(self._batches(self._kept_log, [column.name], 9), None)
                if batch and _core.is_number(batch[2]):
                    numbers[column.name] = role
            elif column.content == "numbers":
                numbers[column.name] = role
        return numbers

    def names(self) -> list[str]:
        return self._names

    def count(self) -> int:
        if self._count is None:
            for _ in self._batches(self._log(), ()):
                pass
        return self._count or 0

    def share(self, rows: int) -> float:
        return self._share

    def place(self, row: int) -> str:
        return f"{self.path}, line {_core.line_of_row(self._log(), row)}"

    def outline(self) -> pa.Schema:
        return pa.schema((name, pa.null()) for name in self._names)

    @cached_property
    def _kinds(self) -> str:
        log, ruled_out = self._log(), bytearray(len(self._names))
        kinds = b"t" * len(self._names)
        for batch in self._kept or self._batches(log, self._names):
            kinds = _core.narrow_kinds((log, batch), ruled_out)
        return kinds.decode()

    def schema(self) -> pa.Schema:
        if self._kinds and not self._alone and not self.count():
            return self.outline()  # the other files give the types
        return pa.schema(zip(self._names, map(_TYPES.get, self._kinds), strict=True))

    def selected_schema(self, names: Collection[str]) -> pa.Schema:
        return pa.schema(
            (name, pa.float64() if name in self._numbers else pa.large_binary())
            for name in self._names
            if name in names
        )

    def batches(self) -> Iterator[pa.Table]:
        log, kinds = self._log(), self._kinds
        for batch in self._kept or self._batches(log, self._names):
            cells = _cells_of(batch)
            arrays = [
                _column(cells, i, len(kinds)).cast(_TYPES[kind])
                if kind in "tx"
                else _values(log, batch, i, kinds)
                for i, kind in enumerate(kinds)
            ]
            yield pa.table(arrays, self._names)

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        log, first = self._log(), 0
        present = [name for name in self._names if name in names] or self._names[:1]
        held = self._names if self._kept else present
        for batch in self._kept or self._batches(log, present):
            cells = _cells_of(batch)
            table = pa.table(
                {
                    name: self._for_computing(
                        log, name, _column(cells, held.index(name), len(held)), first
                    )
                    for name in present
                }
            )
            yield table
            first += len(table)

    def _for_computing(self, log: object, name: str, texts: pa.Array, first: int) -> pa.Array:
        if name not in self._numbers:
            if any(c.name == name and c.content == "ids" for c in self._roles.values()):
                return pc.ascii_trim(texts.view(pa.large_string()), " \t").view(texts.type)
            return texts
        numbers = np.empty(len(texts))
        answer = _core.read_numbers(log, self._numbers[name], first, block_of(texts), numbers)
        _messages.checked(answer, source=self.path)
        return pa.array(numbers)

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        left = self.count()

        def next_numbers() -> bytes:
            nonlocal left
            count = min(left, rows_per_batch(0))
            left -= count
            return take(count).tobytes()

        names = take(0).dtype.names or ()
        _core.write_log(self._log(), left, os.fsencode(target), names, next_numbers)


def _distinct(header: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    numbers: Counter[str] = Counter()
    for name in header:
        free = name
        while free in names:
            numbers[name] += 1
            free = f"{name}_{numbers[name] + 1}"
        names[free] = None
    return list(names)


def _cells_of(batch: Batch) -> pa.Array:
    ends, marks, text = batch
    valid = np.packbits(np.frombuffer(marks, np.uint8), bitorder="little")
    return pa.Array.from_buffers(
        pa.large_binary(), len(marks), list(map(pa.py_buffer, (valid, ends, text)))
    )


def _column(cells: pa.Array, column: int, width: int) -> pa.Array:
    return cells.take(np.arange(column, len(cells), width))


def _values(log: object, batch: Batch, column: int, kinds: str) -> pa.Array:
    rows, kind = len(batch[1]) // len(kinds), kinds[column]
    values, empty = (
        np.zeros(rows, {"u": np.uint64, "f": float}.get(kind, np.int64)),
        np.empty(rows, bool),
    )
    _core.read_values((log, batch), column, kind, values, empty)
    return pa.array(values != 0 if kind == "b" else values, mask=empty if empty.any() else None)
