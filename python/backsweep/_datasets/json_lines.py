"""JSON Lines, with a step, an episode or one of RLlib's batches on each line.

Python's parser reads it. Arrow's turns integers above 2^63 into floats, and some text into times.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from .formats import open_text, reading
from .part import Part, Take
from .schemas import BATCH_BYTES, as_text, conform, join_schemas, to_json

Record = dict[str, Any]

_BATCH_CHARACTERS = BATCH_BYTES // 8  # Python's objects are that much larger than their text
_KEPT_BYTES = 4 * BATCH_BYTES  # up to this, a file is parsed once rather than for each pass
_PACKED = ("obs", "new_obs")


class JsonPart(Part):
    def __init__(self, path: Path, *, alone: bool) -> None:
        super().__init__(path)
        # A key may first appear, or first be other than null, on the last line.
        self._schema, self._count = pa.schema([]), 0
        self._kept: list[pa.Table] | None = None
        kept: list[pa.Table] = []
        room = _KEPT_BYTES if alone else 0
        for table in self._tables(None):
            self._schema = join_schemas([self._schema, table.schema])
            self._count += len(table)
            room -= table.nbytes
            kept = [*kept, table] if room > 0 else []
        self._kept = kept or None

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
        for batch in self._batches():
            records = [record for _, whole in batch for record in _records_in(whole)]
            keys = names or dict.fromkeys(chain.from_iterable(records))
            yield pa.table({key: _column(key, records) for key in keys})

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


def _column(key: str, records: list[Record]) -> pa.Array:
    column = _array([record.get(key) for record in records])
    # RLlib packs a batch's observations into one long text, which every step would repeat.
    is_packed = key in _PACKED and column.type == pa.string()
    return column.dictionary_encode() if is_packed else column


def _array(values: list[Any]) -> pa.Array:
    """Of the type that holds every value exactly, which at worst is text."""
    kinds = set(map(type, values)) - {type(None)}
    if bool in kinds and kinds - {bool} and kinds <= {bool, int, float}:
        values = [int(value) if isinstance(value, bool) else value for value in values]
    if kinds == {list}:
        offsets = [0]
        for value in values:
            offsets.append(offsets[-1] + len(value or ()))
        items = _array(list(chain.from_iterable(filter(None, values))))
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items, mask=_missing(values))
    if kinds == {dict}:
        keys = list(dict.fromkeys(chain.from_iterable(filter(None, values))))
        fields = [_array([(value or {}).get(key) for value in values]) for key in keys]
        # Parquet has no type for an object without keys.
        if not keys:
            return pa.nulls(len(values))
        return pa.StructArray.from_arrays(fields, keys, mask=_missing(values))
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
