"""Rows in no known order: which must meet in one table, and their order once they have."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from . import columns, tables
from .cells import Cells, decoded
from .compute import note_choice
from .request import FLAG_ROLES, KEYWORDS, Request

_NO_ORDER = "a Ray dataset does not keep the order of rows"
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


@dataclass(frozen=True)
class Grouping:
    request: Request
    names: dict[str, str]  # by role
    keys: tuple[str, ...]  # roles; none if each row is a whole episode
    needs_whole_envs: str  # the reason, if one episode's rows are not enough

    @classmethod
    def choose(
        cls, schema: pa.Schema, request: Request, is_blank: Callable[[str], bool]
    ) -> "Grouping":
        """`is_blank` says of a column whether the dataset has rows, and none holds an id there."""
        readable = _with_tensors_as_lists(schema.empty_table()).schema
        roles = tables.roles_of(readable, request)
        columns.check_names(schema.names, request)
        unused = columns.unused_envs(roles, request, is_blank)
        roles = {role: column for role, column in roles.items() if column.name not in unused}
        note_choice({role: each for role, each in roles.items() if role in KEYWORDS}, request)
        names = {role: column.name for role, column in roles.items()}
        has_lists = tables.holds_lists(readable.field(names["reward"]).type)
        reason = _why_whole_envs(names, request, has_lists)
        keys: tuple[str, ...] = tuple(role for role in ("env", "agent") if role in names)

        if reason and not keys:
            advice = 'episode="..." or env="..."' if "episode" not in names else 'env="..."'
            raise ValueError(
                f"{reason}, so each environment's rows must meet on one worker, but no column "
                f"names environments; name one with {advice}"
            )
        if "step" not in names and (reason or not has_lists):
            raise ValueError(f'{_NO_ORDER}, and no column numbers steps; name one with step="..."')
        if not reason:
            keys = (*keys, "episode") if "episode" in names else ()

        # A column that is only recognised is judged by its cells, and groups might judge it
        # differently: by the first cell of a guess, or by whether any episode id comes twice.
        settled = {
            role: column.name
            for role, column in roles.items()
            if role == "reward" or (column.guessed and role in (*FLAG_ROLES, "step"))
        }
        request = replace(request, columns={**request.columns, **settled}, quiet=True)
        return cls(request, names, keys, reason)

    def labels(self, table: pa.Table, count: int) -> NDArray[np.int64]:
        """Each row's group, below `count`: the same in every process and for every width of id."""
        table = self._needed(table)
        hashes = np.zeros(len(table), np.uint64)
        for role in self.keys:
            hashes = (hashes ^ _hashes(self._ids(table, role))) * _ODD_MULTIPLIER
            hashes ^= hashes >> np.uint64(32)
        return (hashes % np.uint64(count)).astype(np.int64)

    def annotate(self, group: pa.Table) -> pa.Table:
        """The group's rows by episode and step, with the new columns."""
        if self.keys:
            group = group.take(self._order(self._needed(group)))
        needed = self._needed(group)
        results = tables.new_columns(needed, self.request, partial(self._describe, needed))
        if not self.keys:
            self._refuse_joined_rows(needed, results)
        for name, column in results.items():
            group = group.append_column(name, column)
        return group

    def _needed(self, table: pa.Table) -> pa.Table:
        return _with_tensors_as_lists(table.select(list(dict.fromkeys(self.names.values()))))

    def _describe(self, table: pa.Table, row: int) -> str:
        """A row's number would mean nothing to the user."""
        places = [
            f"{role} {_first_items(table[self.names[role]][row : row + 1])[0].as_py()!r}"
            for role in ("env", "agent", "episode", "step")
            if role in self.names
        ]
        return ", ".join(places) or "a row"

    def _cells(self, table: pa.Table, role: str) -> Cells:
        name = self.names[role]
        return Cells(
            _first_items(table[name]), name, KEYWORDS[role], partial(self._describe, table)
        )

    def _ids(self, table: pa.Table, role: str) -> Cells:
        cells, column = self._cells(table, role), table[self.names[role]]
        if tables.holds_lists(column.type):
            rows = pc.list_parent_indices(column)
            other = pc.index(pc.equal(pc.list_flatten(column), cells.column.take(rows)), False)
            if other.as_py() >= 0:
                cells.blame(
                    rows[other.as_py()].as_py(),
                    "shares its row with another id, and a row goes to one worker; give each step "
                    "a row of its own",
                )
        return cells

    def _order(self, table: pa.Table) -> NDArray[np.intp]:
        keys: list[NDArray[np.generic]] = [self._ids(table, role).ids()[0] for role in self.keys]
        if "step" in self.names:
            keys.append(self._cells(table, "step").steps())
        order = np.lexsort(keys[::-1])
        # The library lets flags settle some ties by the order of the rows, which is chance here.
        ties = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
        if ties.any():
            place = self._describe(table, int(order[ties.argmax()]))
            raise ValueError(f"{place} comes twice, and {_NO_ORDER}; {self._advice_on_ties()}")
        return order

    def _advice_on_ties(self) -> str:
        if "step" not in self.names:
            return 'name the column that orders the fragments of an episode with step="..."'
        if self.needs_whole_envs:
            return (
                f'{self.needs_whole_envs}, so name a step that is counted overall with step="..."'
            )
        return 'name what tells the two apart with env="..." or episode="..."'

    def _refuse_joined_rows(self, table: pa.Table, joined: dict[str, pa.Array]) -> None:
        """Lists of one item beside flags are taken for steps, which is safe if each is an end."""
        if (tables.lengths_of(table[self.names["reward"]]) != 1).any():
            return
        numbered = table.append_column("episode", [np.arange(len(table))])
        if tables.new_columns(numbered, self.request) != joined:
            raise ValueError(
                f'each row holds one step, and {_NO_ORDER}; name columns with episode="..." and '
                'step="..."'
            )


def _why_whole_envs(names: dict[str, str], request: Request, has_lists: bool) -> str:
    if request.autoreset:
        return "an autoreset filler is known by the row before it"
    only_starts = "start" in names and not names.keys() & {"terminated", "done", "last"}
    # Whether an episode is terminated matters only if there is a value to follow it otherwise.
    values = {"next_value", "value", "spare_value"} if has_lists else {"next_value"}
    if only_starts and names.keys() & values:
        return "only the next episode's start flag shows that one has terminated"
    rows_are_episodes = has_lists and "episode" not in request.columns
    if "episode" not in names and not rows_are_episodes:
        return f"{_NO_ORDER}, and no column names episodes"
    return ""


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


def _hashes(cells: Cells) -> NDArray[np.uint64]:
    codes, count = cells.ids()
    rows = np.empty(count, np.int64)
    rows[codes] = np.arange(len(codes))
    ids = pa.chunked_array([decoded(chunk) for chunk in cells.column.chunks]).take(rows)
    if pa.types.is_floating(ids.type):  # 7.0 in one block is 7 in another
        hashes = np.fmod(np.nan_to_num(ids.to_numpy().astype(float)), 2.0**63).astype(np.int64)
    elif pa.types.is_integer(ids.type):
        hashes = ids.to_numpy().astype(np.int64)
    else:  # Python's own hash differs from process to process.
        hashes = np.array([zlib.crc32(repr(each).encode()) for each in ids.to_pylist()], np.int64)
    return np.asarray(hashes.view(np.uint64)[codes])
