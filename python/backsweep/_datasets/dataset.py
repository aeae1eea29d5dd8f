"""The files of a path as one table that is read in passes."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._extras import needs_extra
from . import columns, folders, messages, tables
from .cells import Cells
from .compute import is_wrong_guess
from .delimited import DelimitedPart
from .formats import Format
from .json_lines import JsonPart
from .parquet import ParquetPart
from .part import Part
from .request import FLAG_ROLES, Request
from .schemas import conform, join_schemas, no_rows


class Dataset:
    def __init__(self, root: Path, kind: Format, paths: Sequence[Path], request: Request) -> None:
        self._request = request
        self.parts = [_open(path, root, kind, request, alone=len(paths) == 1) for path in paths]
        if kind is Format.JSON and len(paths) > 1:
            self._pass_over_settings()
        self._counts = [part.count() for part in self.parts]
        names = list(dict.fromkeys(name for part in self.parts for name in part.names()))
        found = folders.partitions(root, [p.path for p in self.parts]) if root.is_dir() else {}
        self._partitions = {key: labels for key, labels in found.items() if key not in names}
        try:
            self._choose([*names, *self._partitions], kind)
        except ValueError as error:
            if str(error).startswith(tuple(map(str, paths))):
                raise
            raise ValueError(f"{root}: {error}") from None

    def _pass_over_settings(self) -> None:
        """A lone object without rewards, such as params.json, is no part of the data."""
        data = [p for p in self.parts if p.count() > 1 or _has_reward(p, self._request)]
        for part in self.parts if data else ():
            if part not in data:
                messages.note(f"{part.path} has no rewards, and is passed over", self._request)
        self.parts = data or self.parts

    def _choose(self, names: list[str], kind: Format) -> None:
        request = self._request
        # Only these formats have lists of steps, whose types have a say in the choice.
        may_nest = kind in (Format.PARQUET, Format.JSON)
        known = self._stored if may_nest else pa.schema((name, pa.null()) for name in names)
        self._needed = tables.needed(known, request)
        columns.check_names(names, request)
        # An episode's length or total would make its list of steps look like a row per episode.
        chosen = columns.recognise(self._needed, request, warn=False)
        self.reward = chosen["reward"].name
        self.has_lists = tables.holds_lists(known.field(self.reward).type)
        for part, count in zip(self.parts, self._counts, strict=True):
            if count and self.reward not in [*part.names(), *self._partitions]:
                raise ValueError(f"{part.path} has no column {self.reward!r}, as other files do")
        self._numbering = self._name_for_rows(chosen, names)
        self._settle_roles()

    def _settle_roles(self) -> None:
        """By the cells, once, so that every run of the steps has the same columns."""
        request, first = self._request, next(self.chosen_steps())
        found = columns.recognise(first.column_names, request, warn=False)
        unused = columns.unused_envs(found, request, self._is_blank)
        self.roles: dict[str, str] = {}
        for role, column in found.items():
            cells = Cells(first[column.name], column.name, role, self.place)
            if column.name in unused or (column.guessed and is_wrong_guess(role, cells, request)):
                self._needed.remove(column.name)
            else:
                self.roles[role] = column.name

    def _is_blank(self, name: str) -> bool:
        return all(tables.is_blank(table[name]) for table in self._rows([name]))

    def _name_for_rows(self, chosen: dict[str, columns.Column], names: list[str]) -> str | None:
        """Where each row is an episode, flatten would number those of each batch from 0."""
        if not self.has_lists or "episode" in chosen or "episode" in self._request.columns:
            return None
        lengths = (tables.lengths_of(table[self.reward]) for table in self._rows([self.reward]))
        if chosen.keys() & set(FLAG_ROLES) and all((each == 1).all() for each in lengths):
            return None
        return tables.free_id_name(names)

    @cached_property
    def _stored(self) -> pa.Schema:
        return self._with_partitions(join_schemas(part.schema() for part in self.parts))

    @cached_property
    def _selected(self) -> pa.Schema:
        schemas = (part.selected_schema(self._needed) for part in self.parts)
        return self._with_partitions(join_schemas(schemas))

    def _with_partitions(self, schema: pa.Schema) -> pa.Schema:
        for key, labels in self._partitions.items():
            schema = schema.append(pa.field(key, labels.type))
        return schema

    def _rows(
        self, names: list[str] | None, progress: Callable[[float], None] | None = None
    ) -> Iterator[pa.Table]:
        """As they are stored, under one schema, and in at least one table."""
        schema = self._stored if names is None else pa.schema(map(self._selected.field, names))
        done, total = 0, sum(self._counts)
        for index, part in enumerate(self.parts):
            for table in filter(len, part.batches() if names is None else part.select(names)):
                for key, labels in self._partitions.items():
                    table = table.append_column(key, pa.repeat(labels[index], len(table)))
                try:
                    table = conform(table, schema)
                except ValueError as error:
                    raise ValueError(f"{part.path}: {error}") from None
                yield table
                done += len(table)
                if progress:
                    progress(done / total)
        if not done:
            yield no_rows(schema)

    def _flat(self, rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
        first = 0
        for table in rows:
            if self._numbering:
                numbers = pa.array(np.arange(first, first + len(table)))
                table = table.append_column(self._numbering, numbers)
            place = partial(self._place_of_row, first=first)
            yield tables.flatten(table, self._request, place) if self.has_lists else table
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

    def place(self, step: int) -> str:
        if not self.has_lists:
            return self._place_of_row(step)
        lengths = [tables.lengths_of(table[self.reward]) for table in self._rows([self.reward])]
        offsets = np.concatenate([[0], *lengths]).cumsum()
        return tables.describe_item(offsets, self._place_of_row, step)

    def _place_of_row(self, row: int, first: int = 0) -> str:
        starts = [0, *accumulate(self._counts)]
        index = bisect_right(starts, first + row) - 1
        return self.parts[index].place(first + row - starts[index])


def _open(path: Path, root: Path, kind: Format, request: Request, *, alone: bool) -> Part:
    match kind:
        case Format.PARQUET:
            return ParquetPart(path)
        case Format.JSON:
            return JsonPart(path, alone=alone)
        case Format.DELIMITED:
            return DelimitedPart(path, request, alone=alone)
    with needs_extra("datasets", "h5py", user="annotate"):
        from .hdf5 import Hdf5Part
    return Hdf5Part(path, request, None if alone else str(path.relative_to(root)))


def _has_reward(part: Part, request: Request) -> bool:
    try:
        tables.needed(part.schema(), replace(request, advantages=False, into=None))
    except ValueError:
        return False
    return True
