"""Arrow tables with a row per step, or with a row per episode or fragment and lists of steps."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._messages import InputError
from . import columns
from .cells import DescribeRow, row_number, without_views
from .compute import compute
from .request import Request
from .schemas import declared

# Names that the C library takes for an episode id, for tables whose rows stand for one.
_ID_NAMES = ("episode", "episode_index", "episode_number")


def annotate_arrow(table: pa.Table, request: Request) -> pa.Table:
    for name, column in new_columns(table, request).items():
        table = table.append_column(name, column)
    return table.replace_schema_metadata(declared(table.schema).metadata)


def to_numpy(column: pa.Array) -> NDArray[Any]:
    """A new column. Arrow's own view is read-only, but this memory was made for the result."""
    if isinstance(column, pa.DoubleArray):
        return np.frombuffer(column.buffers()[1], np.float64, len(column))
    cells = np.empty(len(column), object)
    offsets, items = column.offsets.to_pylist(), to_numpy(column.values)
    for row in range(len(cells)):
        cells[row] = items[offsets[row] : offsets[row + 1]]
    return cells


def new_columns(
    table: pa.Table, request: Request, describe_row: DescribeRow = row_number
) -> dict[str, pa.Array]:
    """Numbers for a table of steps, and lists of them for a table of lists."""
    roles = roles_of(table.schema, request)
    columns.check_names(table.column_names, request)
    table = table.select(needed(table.schema, request))
    rewards = table.column(roles["reward"].name)
    if not holds_lists(rewards.type):
        results = compute(table, request, describe_row=describe_row)
        return {name: pa.array(each) for name, each in results.items()}
    offsets = offsets_of(rewards)
    steps = flatten(table, request, describe_row)
    results = compute(steps, request, describe_row=partial(describe_item, offsets, describe_row))
    is_large = pa.types.is_large_list(rewards.type) or offsets[-1] >= 2**31
    lists = pa.LargeListArray if is_large else pa.ListArray
    return {name: lists.from_arrays(offsets, each) for name, each in results.items()}


def describe_item(offsets: NDArray[np.int64], describe_row: DescribeRow, step: int) -> str:
    row = int(np.searchsorted(offsets, step, side="right")) - 1
    return f"{describe_row(row)}, item {step - offsets[row]}"


def needed(schema: pa.Schema, request: Request) -> list[str]:
    """The columns from which new_columns gives what it gives from all."""
    return list(dict.fromkeys(column.name for column in roles_of(schema, request).values()))


def holds_lists(kind: pa.DataType) -> bool:
    """A fixed size of 1 is how robot datasets store a number."""
    if pa.types.is_fixed_size_list(kind):
        return bool(kind.list_size != 1)
    tests = (
        pa.types.is_list,
        pa.types.is_large_list,
        pa.types.is_list_view,
        pa.types.is_large_list_view,
    )
    return any(test(kind) for test in tests)


def flatten(table: pa.Table, request: Request, describe_row: DescribeRow = row_number) -> pa.Table:
    """A row per step. A table that has one already comes back as it is.

    Lists that go with the rewards give an item to each step, and so do lists that are one longer,
    such as observations, without their last. Anything else is repeated. Columns are added for what
    would be lost: the episode if only the rows show it, and next values if values are one longer.
    """
    roles = roles_of(table.schema, request)
    rewards = table.column(roles["reward"].name)
    if not holds_lists(rewards.type):
        return table
    if rewards.null_count:
        row = pc.index(rewards.is_null(), True).as_py()
        raise ValueError(
            f"{describe_row(row)}: column {roles['reward'].name!r}: null is not a list of rewards"
        )
    layout = _Layout(lengths_of(rewards), describe_row)
    meanings = {column.name: (role, column) for role, column in roles.items()}
    names = table.column_names
    flat = [
        layout.spread(column, name, *meanings.get(name, (None, None)))
        for name, column in zip(names, table.columns, strict=True)
    ]
    steps = pa.Table.from_arrays(flat, names)
    if may_add_next_values(roles, names, request):
        values = table.column((roles.get("value") or roles["spare_value"]).name)
        if layout.has_one_more(values):
            steps = steps.append_column("next_value", layout.items(values, skip=1))
    if rows_are_episodes(roles, [layout.lengths], request):
        steps = steps.append_column(free_id_name(names), pa.array(layout.rows))
    return steps


def may_add_next_values(
    roles: Mapping[str, columns.Column], names: Sequence[str], request: Request
) -> bool:
    has_values = bool(roles.keys() & {"value", "spare_value"})
    return has_values and "next_value" not in (*roles, *names, *request.columns)


def rows_are_episodes(
    roles: Mapping[str, columns.Column], lengths: Iterable[NDArray[np.int64]], request: Request
) -> bool:
    """Lists of one item beside flags may be steps that were stored with the shape [1]."""
    if "episode" in roles or "episode" in request.columns:
        return False
    has_flags = any(column.content == "flags" for column in roles.values())
    return not (has_flags and all((each == 1).all() for each in lengths))


def free_id_name(names: Sequence[str]) -> str:
    return next(name for name in _ID_NAMES if name not in names)


def roles_of(schema: pa.Schema, request: Request) -> dict[str, columns.Column]:
    """As columns.recognise, but a table of lists may have an episode's length or total, and its
    values matter even to plain returns, since one more than the rewards finishes a cut."""

    kinds = {field.name: field.type for field in schema}

    def by_role(names: list[str], request: Request) -> dict[str, columns.Column]:
        found = columns.recognise(names, request)
        return {role: c for role, c in found.items() if c.name in kinds}

    # An object, such as Gymnasium's "episode" of statistics, is no id, flag or number.
    plain = pa.schema(field for field in schema if not pa.types.is_struct(field.type))
    if len(plain) < len(schema):
        with suppress(ValueError):  # raised again below, with every column in view
            return roles_of(plain, request)
    names = list(schema.names)
    try:
        roles = by_role(names, request)
    except InputError as error:
        if "episode" in request.columns:
            raise _with_advice_on_nesting(error, schema) from None
        names.append(free_id_name(names))
        try:
            roles = by_role(names, request)
        except ValueError:
            raise _with_advice_on_nesting(error, schema) from None
        if not holds_lists(schema.field(roles["reward"].name).type):
            raise
    if not holds_lists(kinds[roles["reward"].name]):
        # A column called mask may hold pictures.
        return {
            r: c for r, c in roles.items() if c.content != "hints" or not holds_lists(kinds[c.name])
        }
    if "value" not in roles and request.values != 0:
        with suppress(ValueError):  # values that are ambiguous, and not needed
            value = by_role(
                names, replace(request, n=1, lam=None, advantages=False, into=None, values=-1)
            )
            if "value" in value and holds_lists(schema.field(value["value"].name).type):
                roles["spare_value"] = value["value"]
    return roles


def _with_advice_on_nesting(error: InputError, schema: pa.Schema) -> InputError:
    nested = next((field.name for field in schema if _may_hold_rewards(field)), None)
    if nested is None or error.code != "no_reward":
        return error
    return InputError(
        f"{error}. Fields inside {nested!r} are not read: make them columns first, as Polars' "
        "unnest does, after explode if it holds lists",
        error.code,
    )


def _may_hold_rewards(field: pa.Field) -> bool:
    kind = field.type.value_type if holds_lists(field.type) else field.type
    if pa.types.is_struct(kind):
        return any("reward" in each.name.lower() for each in kind)
    return field.name == "steps" and holds_lists(field.type)  # RLDS's name; a frame hides the type


def offsets_of(lists: pa.ChunkedArray) -> NDArray[np.int64]:
    return np.append(0, lengths_of(lists).cumsum())


def lengths_of(lists: pa.ChunkedArray) -> NDArray[np.int64]:
    return np.asarray(pc.list_value_length(lists).fill_null(0).to_numpy(), np.int64)


class _Layout:
    """Where each step lies among the rows."""

    def __init__(self, lengths: NDArray[np.int64], describe_row: DescribeRow) -> None:
        self.lengths, self._describe_row = lengths, describe_row
        self.rows = np.repeat(np.arange(len(lengths)), lengths)

    def _counting_from(self, firsts: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each step, its row's entry in `firsts` plus its place in the row."""
        shifts = firsts - (self.lengths.cumsum() - self.lengths)
        return np.asarray(np.repeat(shifts, self.lengths) + np.arange(len(self.rows)))

    def _misfits(self, lists: pa.ChunkedArray, extras: tuple[int, ...]) -> NDArray[np.bool_]:
        return ~np.isin(lengths_of(lists) - self.lengths, extras) & (self.lengths > 0)

    def has_one_more(self, column: pa.ChunkedArray) -> bool:
        return holds_lists(column.type) and not self._misfits(column, (1,)).any()

    def items(self, lists: pa.ChunkedArray, skip: int = 0) -> pa.ChunkedArray:
        items, lengths = pc.list_flatten(lists), lengths_of(lists)
        if np.array_equal(lengths, self.lengths):
            return items
        return _take(items, self._counting_from(lengths.cumsum() - lengths + skip))

    def spread(
        self, column: pa.ChunkedArray, name: str, role: str | None, chosen: columns.Column | None
    ) -> pa.ChunkedArray:
        if not holds_lists(column.type):
            return self._spread_single(column, role, chosen)
        if role == "value" and self.has_one_more(column):
            return self.items(column)
        is_read = chosen and role != "spare_value" and chosen.content not in ("hints", "own")
        misfits = self._misfits(column, (0,) if is_read else (0, 1))
        if not misfits.any():
            return self.items(column)
        if not is_read:
            return _take(column, self.rows)
        row = int(misfits.argmax())
        raise ValueError(
            f"{self._describe_row(row)}: column {name!r} has {lengths_of(column)[row]} items, "
            f"expected one for each of the {self.lengths[row]} rewards"
        )

    def _spread_single(
        self, column: pa.ChunkedArray, role: str | None, chosen: columns.Column | None
    ) -> pa.ChunkedArray:
        """One cell speaks for its whole row: of where it starts, or of how it ends."""
        repeated = _take(column, self.rows)
        if not chosen or not (chosen.content in ("flags", "positions") or role == "next_value"):
            return repeated
        places = self._counting_from(np.zeros_like(self.lengths))
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if role == "step" and is_number:
            return pc.add(repeated, places)
        if chosen.content == "positions":
            if places.any() and not chosen.guessed:
                raise InputError(
                    f"the column {chosen.name!r} has one cell for a whole list of rewards, but "
                    f"each step needs its own {role}"
                )
            return repeated
        speaks = places == (0 if role == "start" else self.lengths[self.rows] - 1)
        otherwise = pa.scalar(None, repeated.type)
        if chosen.content == "flags" and not pa.types.is_null(repeated.type):
            otherwise = pa.scalar(chosen.negated).cast(repeated.type)
        return pc.if_else(speaks, repeated, otherwise)


def _take(column: pa.ChunkedArray, indices: NDArray[np.int64]) -> pa.ChunkedArray:
    return without_views(column).take(indices)
