"""Rows in no known order: those that must meet in one table get the same label."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._messages import option
from . import columns, tables
from .cells import Cells, hash_ids
from .request import Request

# Where nothing else orders them, the steps of a row's lists are numbered from 0.
_PLACE = "__backsweep_place"  # with that start, no note lists it


@dataclass(frozen=True)
class Grouping:
    request: Request
    roles: dict[str, columns.Column]
    keys: tuple[str, ...]  # columns; none if each row is a whole episode

    @classmethod
    def choose(
        cls, schema: pa.Schema, request: Request, is_blank: Callable[[str], bool]
    ) -> "Grouping":
        """`is_blank` says of a column whether the dataset has rows, and none holds an id there."""
        readable = _with_tensors_as_lists(schema.empty_table()).schema
        roles = tables.roles_of(readable, request)
        columns.check_names(schema.names, request)
        roles = {r: c for r, c in roles.items() if not (c.optional and is_blank(c.name))}
        names = list(dict.fromkeys(column.name for column in roles.values()))
        unordered = replace(request, unordered=True)
        own_ids = None
        if tables.holds_lists(readable.field(roles["reward"].name).type):
            if tables.may_add_next_values(roles, names, request):
                names.append("next_value")
            if "episode" not in roles and "episode" not in request.columns:
                names.append(own_ids := tables.free_id_name(names))
            placed = replace(unordered, columns={**request.columns, "step": _PLACE})
            found = columns.recognise([*names, _PLACE], placed).values()
            if not roles.keys() & {"step", "time"} and any(c.parts_episodes for c in found):
                unordered = placed
                names.append(_PLACE)
        found = columns.recognise(names, unordered, request.tell, final=True).values()
        keys = tuple(c.name for c in found if c.parts_episodes)
        if own_ids in keys:
            sure = {**request.columns, "reward": roles["reward"].name}  # however short the episodes
            return cls(replace(request, columns=sure, quiet=True), roles, ())
        keys = keys or tuple(c.name for c in found if c.parts_envs)
        return cls(replace(unordered, quiet=True), roles, keys)

    def labels(self, table: pa.Table, count: int) -> NDArray[np.int64]:
        """Each row's group, below `count`: the same in every process and for every width of id."""
        table = self._needed(table)
        hashes = hash_ids([self._ids(table, name) for name in self.keys], len(table))
        return np.asarray(hashes % np.uint64(count), np.int64)

    def annotate(self, group: pa.Table) -> pa.Table:
        needed = self._needed(group)
        if self.request.columns.get("step") == _PLACE:
            needed = needed.append_column(_PLACE, [np.zeros(len(needed), np.int64)])
        results = tables.new_columns(needed, self.request, partial(self._describe, needed))
        if not self.keys:
            self._refuse_joined_rows(needed, results)
        for name, column in results.items():
            group = group.append_column(name, column)
        return group

    def cells(self, table: pa.Table, name: str) -> Cells:
        """With an item for each step."""
        column = self._needed(table)[name]
        items = pc.list_flatten(column) if tables.holds_lists(column.type) else column
        return Cells(items, name, lambda _: "a row")

    def _needed(self, table: pa.Table) -> pa.Table:
        names = dict.fromkeys(column.name for column in self.roles.values())
        return _with_tensors_as_lists(table.select(list(names)))

    def _describe(self, table: pa.Table, row: int) -> str:
        """A row's number would mean nothing to the user."""
        places = [
            f"{role} {_first_items(table[self.roles[role].name][row : row + 1])[0].as_py()!r}"
            for role in ("env", "agent", "episode", "step", "time")
            if role in self.roles
        ]
        return ", ".join(places) or "a row"

    def _ids(self, table: pa.Table, name: str) -> pa.ChunkedArray:
        column, firsts = table[name], _first_items(table[name])
        if tables.holds_lists(column.type):
            rows = pc.list_parent_indices(column)
            other = pc.index(pc.equal(pc.list_flatten(column), firsts.take(rows)), False).as_py()
            if other >= 0:
                Cells(firsts, name, partial(self._describe, table)).blame(
                    rows[other].as_py(),
                    "shares its row with another id, and a row goes to one worker; give each step "
                    "a row of its own",
                )
        return firsts

    def _refuse_joined_rows(self, table: pa.Table, joined: dict[str, pa.Array]) -> None:
        """Lists of one item beside flags are taken for steps, which is safe if each is an end."""
        if (tables.lengths_of(table[self.roles["reward"].name]) != 1).any():
            return
        numbered = table.append_column("episode", [np.arange(len(table))])
        if tables.new_columns(numbered, self.request) != joined:
            raise ValueError(
                "each row holds one step, and the rows are in no known order; name columns with "
                f"{option('episode')} and {option('step')}"
            )


def is_blank(ids: pa.ChunkedArray) -> bool:
    """Whether every cell is the same id as a null."""
    ids = pc.list_flatten(ids) if tables.holds_lists(ids.type) else ids
    return bool((hash_ids([ids], len(ids)) == hash_ids([pa.chunked_array([pa.nulls(1)])], 1)).all())


def _with_tensors_as_lists(table: pa.Table) -> pa.Table:
    """Ray stores a cell that was a NumPy array as a tensor."""
    for index, field in enumerate(table.schema):
        if "tensor" not in getattr(field.type, "extension_name", ""):
            continue
        storage = field.type.storage_type
        column = pa.chunked_array([chunk.storage for chunk in table[index].chunks], storage)
        if pa.types.is_struct(storage):  # shapes vary
            column = pc.struct_field(column, "data")
        elif math.prod(field.type.shape) == 1:
            column = pc.list_flatten(column)
        table = table.set_column(index, field.name, column)
    return table


def _first_items(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null for an empty list. A column without lists comes back as it is."""
    if not tables.holds_lists(column.type):
        return column
    lengths = tables.lengths_of(column)
    return pc.list_flatten(column).take(pa.array(lengths.cumsum() - lengths, mask=lengths == 0))
