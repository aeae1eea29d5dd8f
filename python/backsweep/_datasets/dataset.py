"""The files of a source as one table that is read in passes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._extras import needs_extra
from .._messages import InputError, note
from . import columns, dates, folders, tables
from .arrays import NpzPart
from .arrow_files import ArrowPart
from .cells import Cells
from .delimited import DelimitedPart
from .formats import Format
from .json_lines import JsonPart
from .parquet import ParquetPart
from .part import Part, Use
from .request import Request
from .schemas import conform, join_schemas, no_rows, rows_per_batch


class Dataset:
    def __init__(
        self, source: folders.Source, data: folders.Data, request: Request, use: Use
    ) -> None:
        self.request, self.kind = request, data.kind
        alone = len(data.paths) == 1
        # A file need not have a column that its folder's name gives.
        keys = set() if source.is_file else set(folders.partitions(source.root, data.paths))
        named = {r: "none" if keys & {n, *n.split(",")} else n for r, n in request.columns.items()}
        own = request if data.kind is Format.JSON else replace(request, columns=named)
        self.parts = [_open(path, source.root, data.kind, own, use, alone) for path in data.paths]
        if data.kind is Format.JSON and not alone:
            self._pass_over_settings()
        names = list(dict.fromkeys(name for part in self.parts for name in part.names()))
        paths = [part.path for part in self.parts]
        found = {} if source.is_file else folders.partitions(source.root, paths)
        self._partitions = {key: labels for key, labels in found.items() if key not in names}
        # What the files' places say, with a row for each.
        self._of_files = dict(self._partitions)
        if len(self.parts) > 1:
            self._of_files[columns.FILE] = pa.array(range(len(self.parts)), pa.int32())
        self.own_names = names
        try:
            self._choose([*names, *self._of_files])
        except InputError as error:
            if error.is_located:
                raise
            raise InputError(f"{source.root}: {error}", error.code, is_located=True) from None

    def _pass_over_settings(self) -> None:
        """A lone object without rewards, such as params.json, is no part of the data."""
        data = {p for p in self.parts if p.count() > 1 or _has_reward(p, self.request)}
        for part in self.parts if data else ():
            if part not in data:
                note(f"{part.path} has no rewards, and is passed over", self.request.quiet)
        self.parts = [part for part in self.parts if part in data] or self.parts

    def _choose(self, names: list[str]) -> None:
        if self.request.for_command:
            quiet = replace(self.request, quiet=self.request.values >= 0)
            self.request = replace(self.request, into=columns.with_free_names(names, quiet).into)
        request = self.request
        known = _with(join_schemas(part.outline() for part in self.parts), self._of_files)
        self._needed = tables.needed(known, request)
        columns.check_names(names, request)
        # An episode's length or total would make its list of steps look like a row per episode.
        self.roles = chosen = columns.recognise(self._needed, request)
        self.reward = chosen["reward"].name
        self.has_lists = tables.holds_lists(known.field(self.reward).type)
        for part in self.parts:
            if self.reward not in [*part.names(), *self._partitions] and part.count():
                raise InputError(
                    f"{part.path} has no column {self.reward!r}, as other files do", is_located=True
                )
        self._numbering = self._name_for_rows(names)

    def settle_dates(self) -> None:
        """By the whole column, so that every part of the steps reads them alike."""
        request, spellings = self.request, {}
        for role, column in self.roles.items():
            kind = self._selected.field(column.name).type
            kind = kind.value_type if tables.holds_lists(kind) else kind
            if not dates.may_hold_dates(kind, column, request):
                continue
            if dates.hold_dates(next(self.chosen_steps())[column.name], role, column, request):
                readings = (dates.readings_of(cells, request) for cells in self._cells(column.name))
                spellings[column.name] = dates.choose(column.name, readings, request)
        self.request = replace(request, spellings=spellings)

    def _cells(self, name: str) -> Iterator[Cells]:
        """Small files together, since trying every spelling takes milliseconds."""
        first, waiting, rows = 0, [], 0
        for table in chain(self.chosen_steps(), [None]):
            if table is not None:
                waiting += table[name].chunks
                rows += len(table)
            if rows >= rows_per_batch(0) or (table is None and rows):
                yield Cells(pa.chunked_array(waiting), name, partial(self.place, first=first))
                first, waiting, rows = first + rows, [], 0

    def _name_for_rows(self, names: list[str]) -> str | None:
        """Where each row is an episode, flatten would number those of each batch from 0."""
        lengths = (tables.lengths_of(table[self.reward]) for table in self._rows([self.reward]))
        if self.has_lists and tables.rows_are_episodes(self.roles, lengths, self.request):
            return tables.free_id_name(names)
        return None

    @cached_property
    def _stored(self) -> pa.Schema:
        return _with(join_schemas(part.schema() for part in self.parts), self._partitions)

    @cached_property
    def _selected(self) -> pa.Schema:
        schemas = (part.selected_schema(self._needed) for part in self.parts)
        return _with(join_schemas(schemas), self._of_files)

    def _rows(
        self, names: list[str] | None, progress: Callable[[float], None] | None = None
    ) -> Iterator[pa.Table]:
        """As they are stored, under one schema, and in at least one table."""
        schema = self._stored if names is None else pa.schema(map(self._selected.field, names))
        added = {key: labels for key, labels in self._of_files.items() if key in schema.names}
        is_empty = True
        for index, part in enumerate(self.parts):
            done = 0
            for table in filter(len, part.batches() if names is None else part.select(names)):
                for key, labels in added.items():
                    table = table.append_column(key, pa.repeat(labels[index], len(table)))
                try:
                    table = conform(table, schema)
                except ValueError as error:
                    raise ValueError(f"{part.path}: {error}") from None
                yield table
                done, is_empty = done + len(table), False
                if progress:
                    progress((index + part.share(done)) / len(self.parts))
        if is_empty:
            yield no_rows(schema)

    def _flat(self, rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
        first = 0
        for table in rows:
            if self._numbering:
                numbers = pa.array(np.arange(first, first + len(table)))
                table = table.append_column(self._numbering, numbers)
            place = partial(self._place_of_row, first=first)
            yield tables.flatten(table, self.request, place) if self.has_lists else table
            first += len(table)

    def chosen_steps(self, progress: Callable[[float], None] | None = None) -> Iterator[pa.Table]:
        """A row a step, with the columns for computing."""
        schema = None
        for table in self._flat(self._rows(self._needed, progress)):
            schema = schema or table.schema
            if not schema.equals(table.schema):
                raise ValueError(
                    "some lists of values have one more item than the rewards, and some do not"
                )
            yield table

    def step_schema(self) -> pa.Schema:
        if not self.has_lists:
            return self._stored
        return join_schemas(table.schema for table in self._flat(self._rows(None)))

    def steps(self, schema: pa.Schema) -> Iterator[pa.Table]:
        return (conform(table, schema) for table in self._flat(self._rows(None)))

    def whole(self) -> pa.Table:
        """A row a step, with every column."""
        return next(self._flat(iter([pa.concat_tables(self._rows(None))])))

    def place(self, step: int, first: int = 0) -> str:
        if not self.has_lists:
            return self._place_of_row(first + step)
        lengths = [tables.lengths_of(table[self.reward]) for table in self._rows([self.reward])]
        offsets = np.concatenate([[0], *lengths]).cumsum()
        return tables.describe_item(offsets, self._place_of_row, first + step)

    def _place_of_row(self, row: int, first: int = 0) -> str:
        row += first
        for part in self.parts[:-1]:
            if row < part.count():
                return part.place(row)
            row -= part.count()
        return self.parts[-1].place(row)


def _with(schema: pa.Schema, more: dict[str, pa.Array]) -> pa.Schema:
    for key, labels in more.items():
        schema = schema.append(pa.field(key, labels.type))
    return schema


def _open(path: Path, root: Path, kind: Format, request: Request, use: Use, alone: bool) -> Part:
    if request.names is not None and kind is not Format.DELIMITED:
        raise ValueError(f"{path}: names are for delimited text, and this is {kind.value}")
    match kind:
        case Format.PARQUET:
            return ParquetPart(path)
        case Format.ARROW:
            return ArrowPart(path)
        case Format.NPZ:
            return NpzPart(path, request)
        case Format.JSON:
            return JsonPart(path, request, use, alone=alone)
        case Format.DELIMITED:
            return DelimitedPart(path, request, use, alone=alone)
    with needs_extra("datasets", "h5py", user="annotate"):
        from .hdf5 import Hdf5Part
    return Hdf5Part(path, request, None if alone else os.path.relpath(path, root))


def _has_reward(part: Part, request: Request) -> bool:
    try:
        tables.needed(part.outline(), replace(request, advantages=False, into=None))
    except ValueError:
        return False
    return True
