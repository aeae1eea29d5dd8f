"""JSON Lines, with a step, an episode or one of RLlib's batches on each line.

Python's parser reads it. Arrow's turns integers above 2^63 into floats, and some text into times.
"""

import json
import math
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._messages import InputError
from . import columns
from .formats import open_text, reading
from .part import Part, Take, Use
from .request import Request
from .schemas import BATCH_BYTES, as_text, conform, join_schemas, to_json

Record = dict[str, Any]

_BATCH_CHARACTERS = BATCH_BYTES // 8  # Python's objects are that much larger than their text
_KEPT_BYTES = 4 * BATCH_BYTES  # up to this, a file is parsed once rather than for each pass
MOST_DEPTH = 100
# Each key is a column, so keys that differ from line to line, as ids do, would fill the memory.
MOST_RARE_KEYS = 10_000
_TOO_DEEP = f"values are nested deeper than the limit of {MOST_DEPTH} levels"
_PACKED = ("obs", "new_obs")


class JsonPart(Part):
    def __init__(self, path: Path, request: Request, use: Use, *, alone: bool) -> None:
        super().__init__(path)
        self._wants = cache(
            lambda key: use is not Use.CHOSEN or columns.may_have_role(key, request)
        )
        self._keys: dict[str, None] = {}
        self._kept: list[pa.Table] | None = None
        self._count = 0
        room = math.inf if use is Use.IN_MEMORY else _KEPT_BYTES if alone else 0
        kept, schemas = [], []
        # A key may first appear, or first be other than null, on the last line.
        for table in self._tables(None):
            schemas.append(table.schema)
            self._count += len(table)
            room -= table.nbytes
            kept.append(table)
            if room <= 0:
                kept.clear()
        self._schema = join_schemas(schemas)
        self._kept = kept or None

    def names(self) -> list[str]:
        return list(self._keys)

    def outline(self) -> pa.Schema:
        kinds = {field.name: field.type for field in self._schema}
        return pa.schema((key, kinds.get(key, pa.null())) for key in self._keys)

    def schema(self) -> pa.Schema:
        return self._schema

    def count(self) -> int:
        return self._count

    def place(self, row: int) -> str:
        lines = (n for n, _, whole in self._lines() for _ in _records_in(whole))
        line = next(islice(lines, row, None), None)
        return f"{self.path}, line {line}" if line else super().place(row)

    def batches(self) -> Iterator[pa.Table]:
        return (conform(table, self._schema) for table in self._tables(None))

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        schema = pa.schema([field for field in self._schema if field.name in names])
        tables = self._tables(schema.names or self._schema.names[:1])
        return (conform(table, schema) if schema.names else table for table in tables)

    def _tables(self, names: Collection[str] | None) -> Iterator[pa.Table]:
        if self._kept:
            yield from self._kept
            return
        keys = _Keys()
        for batch in self._batches():
            records = [record for _, whole in batch for record in _records_in(whole)]
            found = dict.fromkeys(chain.from_iterable(records))
            self._keys |= found
            try:
                # With none of the columns, a table still tells how many rows lack them.
                wanted = list(names or filter(self._wants, found)) or list(found)[:1]
                arrays = _fields(records, wanted, keys, 1)
            except InputError as error:
                raise InputError(f"{self.path}: {error}", is_located=True) from None
            yield pa.table({key: _packed(key, array) for key, array in arrays.items()})

    def _batches(self) -> Iterator[list[tuple[str, Record]]]:
        batch, size = [], 0
        for _, line, record in self._lines():
            batch.append((line, record))
            size += len(line)
            if size >= _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _lines(self) -> Iterator[tuple[int | None, str, Record]]:
        with reading(self.path), open_text(self.path) as text:
            is_first = True
            for number, line in enumerate(text, 1):
                if not (line := line.removeprefix("\ufeff")).strip():
                    continue
                try:
                    value = json.loads(line)
                except json.JSONDecodeError as error:
                    if not is_first:
                        raise self._refusal(number, error) from None
                    yield from self._document("\n" * (number - 1) + line + text.read())
                    return
                except (RecursionError, ValueError) as error:
                    raise self._too_large(error, number) from None
                if isinstance(value, dict):
                    yield number, line, value
                else:
                    yield from self._objects(value, number)
                is_first = False

    def _document(self, text: str) -> Iterator[tuple[int | None, str, Record]]:
        """Values that spread over lines, as with ``indent=2``."""
        decode, place = json.JSONDecoder().raw_decode, 0
        while True:
            while text[place : place + 1].isspace():
                place += 1
            if place == len(text):
                return
            try:
                value, place = decode(text, place)
            except json.JSONDecodeError as error:
                raise self._refusal(error.lineno, error) from None
            except (RecursionError, ValueError) as error:
                raise self._too_large(error, text.count("\n", 0, place) + 1) from None
            yield from self._objects(value, None)

    def _objects(self, value: object, line: int | None) -> Iterator[tuple[int | None, str, Record]]:
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise ValueError(
                    f"{self.path}{f', line {line}' if line else ''}: expected an object, such as "
                    f'{{"reward": 1}}, but got {to_json(record)[:40]}'
                )
            yield line, to_json(record), record

    def _refusal(self, line: int, error: json.JSONDecodeError) -> ValueError:
        return ValueError(
            f"{self.path}, line {line}: this is not JSON: {error.msg} at column {error.colno}"
        )

    def _too_large(self, error: Exception, line: int) -> ValueError:
        what = _TOO_DEEP if isinstance(error, RecursionError) else "a number has too many digits"
        return ValueError(f"{self.path}, line {line}: {what}")

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        with target.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            for batch in self._batches():
                records = [_records_in(whole) for _, whole in batch]
                new = take(sum(_steps(one, reward) for some in records for one in some))
                columns = {name: new[name].tolist() for name in new.dtype.names or ()}
                start = 0
                for (line, whole), some in zip(batch, records, strict=True):
                    additions = []
                    for record in some:
                        stop = start + _steps(record, reward)
                        at = slice(start, stop) if _is_batch(record, reward) else start
                        additions.append({name: values[at] for name, values in columns.items()})
                        start = stop
                    file.write(_with_additions(line, whole, additions))


def _is_batch(record: Record, reward: str) -> bool:
    return isinstance(record.get(reward), list)


def _steps(record: Record, reward: str) -> int:
    return len(record[reward]) if _is_batch(record, reward) else 1


def _is_multi_agent(whole: Record) -> bool:
    return whole.get("type") == "MultiAgentBatch" and isinstance(whole.get("policy_batches"), dict)


def _records_in(whole: Record) -> list[Record]:
    if not _is_multi_agent(whole):
        return [whole]
    return [{"policy_id": policy, **batch} for policy, batch in whole["policy_batches"].items()]


def _with_additions(line: str, whole: Record, additions: list[Record]) -> str:
    """What was on the line keeps its spelling."""
    if _is_multi_agent(whole):
        for batch, addition in zip(whole["policy_batches"].values(), additions, strict=True):
            batch.update(addition)
        return to_json(whole) + "\n"
    ending = "\r\n" if line.endswith("\r\n") else "\n"
    return f"{line.rstrip()[:-1]}{', ' if whole else ''}{to_json(additions[0])[1:]}{ending}"


class _Keys:
    """Those that the objects at one place have had, each with those of the objects under it."""

    def __init__(self, rare: list[int] | None = None) -> None:
        self.under: dict[str, _Keys] = {}
        self._widest = 0
        self._rare = rare or [0]  # in the whole file

    def add(self, keys: Iterable[str], widest: int) -> None:
        before = max(0, len(self.under) - self._widest)
        self.under |= {key: _Keys(self._rare) for key in keys if key not in self.under}
        self._widest = max(self._widest, widest)
        self._rare[0] += max(0, len(self.under) - self._widest) - before
        if self._rare[0] > MOST_RARE_KEYS:
            raise InputError(
                f"keys differ from one object to the next more than the limit of {MOST_RARE_KEYS} "
                "times, and each would be a column; make such keys values, or write JSON Lines"
            )


def _fields(
    objects: list[Record], names: list[str], keys: _Keys, depth: int
) -> dict[str, pa.Array]:
    widest = max(map(len, objects), default=0)
    keys.add(names, widest)
    if len(names) * len(objects) <= 8 * sum(map(len, objects)):
        return {
            key: _array([each.get(key) for each in objects], keys.under[key], depth)
            for key in names
        }
    rows: dict[str, list[int]] = {key: [] for key in names}
    for row, each in enumerate(objects):
        for key in filter(rows.__contains__, each):
            rows[key].append(row)
    return {
        key: _spread(
            _array([objects[row][key] for row in some], keys.under[key], depth), some, len(objects)
        )
        for key, some in rows.items()
    }


def _spread(values: pa.Array, rows: list[int], count: int) -> pa.Array:
    """With nulls in the other rows."""
    if len(rows) > count // 100:
        places = np.full(count, -1)
        places[rows] = np.arange(len(rows))
        return values.take(pa.array(places, mask=places < 0))
    nulls, pieces = pa.nulls(count, values.type), []
    for place, (before, row) in enumerate(pairwise([-1, *rows])):
        pieces += [nulls[: row - before - 1], values[place : place + 1]]
    return pa.concat_arrays([*pieces, nulls[rows[-1] + 1 if rows else 0 :]])


def _packed(key: str, column: pa.Array) -> pa.Array:
    # RLlib packs a batch's observations into one long text, which every step would repeat.
    is_packed = key in _PACKED and column.type == pa.string()
    return column.dictionary_encode() if is_packed else column


def _array(values: list[Any], keys: _Keys, depth: int) -> pa.Array:
    """Of the type that holds every value exactly, which at worst is text."""
    kinds = set(map(type, values)) - {type(None)}
    if depth >= MOST_DEPTH and kinds & {list, dict}:
        raise InputError(_TOO_DEEP)
    if bool in kinds and kinds - {bool} and kinds <= {bool, int, float}:
        values = [int(value) if isinstance(value, bool) else value for value in values]
    if kinds == {list}:
        offsets = [0]
        for value in values:
            offsets.append(offsets[-1] + len(value or ()))
        items = _array(list(chain.from_iterable(filter(None, values))), keys, depth + 1)
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items, mask=_missing(values))
    if kinds == {dict}:
        names = list(dict.fromkeys(chain.from_iterable(filter(None, values))))
        fields = _fields([value or {} for value in values], names, keys, depth + 1)
        # Parquet has no type for an object without keys.
        if not names:
            return pa.nulls(len(values))
        return pa.StructArray.from_arrays(list(fields.values()), names, mask=_missing(values))
    for kind in [None, pa.uint64()] if kinds == {int} else [None]:
        try:
            return pa.array(values, kind)
        except (OverflowError, UnicodeError, pa.ArrowInvalid, pa.ArrowTypeError):
            continue
    return as_text(values)


def _missing(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def write_json_lines(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for table in tables:
            rows = 1 + table.num_rows * _BATCH_CHARACTERS // (1 + table.nbytes)
            for batch in table.to_batches(rows):
                file.writelines(to_json(record) + "\n" for record in batch.to_pylist())
