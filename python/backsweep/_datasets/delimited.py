"""Delimited text, through the command's reader, so that both take the same files the same way."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .. import _core
from . import messages
from .formats import compression_of, open_bytes, reading
from .part import Part, Take
from .request import FLAG_ROLES, ID_ROLES, Request
from .schemas import BATCH_BYTES, as_text, no_rows, rows_per_batch

# The extension's letters for the kinds of column.
_TYPES = {
    "i": pa.int64(),
    "u": pa.uint64(),
    "f": pa.float64(),
    "s": pa.float64(),
    "b": pa.bool_(),
    "m": pa.bool_(),
    "t": pa.string(),
    "x": pa.binary(),
}
_KIND_OF_ROLE = dict.fromkeys(FLAG_ROLES, "m") | dict.fromkeys(ID_ROLES, "x") | {"step": "s"}
# The C library's bsw_value_use.
_VALUES_AT_CUTS, _VALUES_AFTER_STEPS, _ALL_VALUES = 1, 2, 3


class DelimitedPart(Part):
    """Unless it is `alone`, each pass reads the file anew, so that many take no more memory."""

    def __init__(self, path: Path, request: Request, *, alone: bool) -> None:
        super().__init__(path)
        self._request, self._alone = request, alone
        log, self._count, header, roles, notes = self._open()
        self._kept = log if alone else None
        self._names = _distinct(header)
        self._roles = {self._names[index]: role for role, index in roles.items()}
        for note in notes.splitlines():
            messages.note(note if alone else f"{path}: {note}", request)

    def _open(self) -> tuple[object, int, tuple[str, ...], dict[str, int], str]:
        if not compression_of(self.path):
            return self._parse(self.path)
        with tempfile.NamedTemporaryFile() as plain:
            with reading(self.path), open_bytes(self.path) as stream:
                shutil.copyfileobj(stream, plain)
            plain.flush()
            return self._parse(Path(plain.name))

    def _parse(self, path: Path) -> tuple[object, int, tuple[str, ...], dict[str, int], str]:
        request = self._request
        named = {role.replace("_", "-"): name for role, name in request.columns.items()}
        is_full = request.n is None and request.lam is None
        use = (
            _ALL_VALUES
            if request.advantages
            else _VALUES_AT_CUTS
            if is_full
            else _VALUES_AFTER_STEPS
        )
        mark = ord(request.decimal or "\0")
        try:
            return _core.open_log(
                os.fsencode(path.absolute()), named, use, request.autoreset, mark, self._alone
            )
        except ValueError as error:
            said = messages.with_keywords(str(error))
            joint = ", " if said.startswith("line ") else ": "
            raise ValueError(f"{self.path}{joint}{said}") from None

    def _log(self) -> object:
        return self._kept or self._open()[0]

    def names(self) -> list[str]:
        return self._names

    def count(self) -> int:
        return self._count

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return dict(zip(self._names, _core.log_kinds(self._log()), strict=True))

    def schema(self) -> pa.Schema:
        return pa.schema((name, _TYPES[kind]) for name, kind in self._kinds.items())

    def selected_schema(self, names: Collection[str]) -> pa.Schema:
        return pa.schema((name, _TYPES[kind]) for name, kind in self._kinds_by_role(names).items())

    def _kinds_by_role(self, names: Collection[str]) -> dict[str, str]:
        return {
            name: _KIND_OF_ROLE.get(self._roles[name], "f") if name in self._roles else "t"
            for name in self._names
            if name in names
        }

    def batches(self) -> Iterator[pa.Table]:
        return self._read(self._kinds)

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        for table in self._read(self._kinds_by_role(names)):
            columns = [_plain_ids(c) if c.type == pa.binary() else c for c in table.columns]
            yield pa.table(columns, table.schema)

    def _read(self, kinds: dict[str, str]) -> Iterator[pa.Table]:
        log, place = self._log(), 0
        letters = "".join(kinds.get(name, "-") for name in self._names)
        while True:
            place, cells, valid, text = _core.log_cells(log, letters, place, BATCH_BYTES // 2)
            if not cells:
                return
            yield _to_table(kinds, cells, valid, text)

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        left = self._count

        def next_numbers() -> bytes:
            nonlocal left
            count = min(left, rows_per_batch(0))
            left -= count
            return take(count).tobytes()

        _core.write_log(self._log(), os.fsencode(target), self._request.new_columns, next_numbers)


def _distinct(header: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    for name in header:
        free, number = name, 1
        while free in names:
            number += 1
            free = f"{name}_{number}"
        names[free] = None
    return list(names)


def _to_table(
    kinds: dict[str, str], cells: bytearray, valid: bytearray, text: bytearray
) -> pa.Table:
    numbers = np.frombuffer(cells, np.int64).reshape(-1, len(kinds))
    missing = ~np.frombuffer(valid, bool).reshape(numbers.shape)
    is_text = np.array([kind in "tx" for kind in kinds.values()])
    ends = np.append(0, numbers[:, is_text].cumsum())
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(text)]
    texts = pa.Array.from_buffers(pa.large_binary(), len(ends) - 1, buffers)
    places = np.arange(len(numbers)) * is_text.sum()
    columns = []
    for i, (kind, rank) in enumerate(zip(kinds.values(), is_text.cumsum() - 1, strict=True)):
        mask = np.ascontiguousarray(missing[:, i])
        if is_text[i]:
            columns.append(texts.take(pa.array(places + rank, mask=mask)).cast(_TYPES[kind]))
        else:
            columns.append(pa.array(_as_kind(numbers[:, i].copy(), kind), mask=mask))
    return pa.table(columns, list(kinds))


def _as_kind(bits: np.ndarray[Any, Any], kind: str) -> np.ndarray[Any, Any]:
    return (
        bits != 0 if kind in "bm" else bits.view({"i": np.int64, "u": np.uint64}.get(kind, float))
    )


def _plain_ids(ids: pa.ChunkedArray) -> pa.Array:
    """As for the command, 7.0 is the id 7."""
    coded = ids.combine_chunks().dictionary_encode()
    plain = pc.replace_substring_regex(
        coded.dictionary, r"^ *(?:(-?[0-9]+)[.,]0|(.*?)) *$", r"\1\2"
    )
    return plain.take(coded.indices)


def write_delimited(
    path: Path, schema: pa.Schema, tables: Iterable[pa.Table], separator: str = ","
) -> None:
    """Text is always quoted, so that 007 does not come back as a number. Lists are JSON."""
    options = pyarrow.csv.WriteOptions(delimiter=separator)
    plain = _with_plain_cells(no_rows(schema)).schema
    with pyarrow.csv.CSVWriter(path, plain, write_options=options) as file:
        for table in tables:
            for batch in table.to_batches(1 + len(table) * BATCH_BYTES // (1 + 8 * table.nbytes)):
                file.write_table(_with_plain_cells(pa.table(batch)))


def _with_plain_cells(table: pa.Table) -> pa.Table:
    return pa.table(list(map(_plain_cells, table.columns)), table.column_names)


def _plain_cells(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain_cells(column.cast(kind.value_type))
    if kind == pa.float16():
        return column.cast(pa.float32())
    is_number = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
    return column if is_number or kind == pa.string() else as_text(column.to_pylist())
