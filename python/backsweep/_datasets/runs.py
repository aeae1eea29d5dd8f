"""Cuts a stream of steps into runs of whole episodes, each of which can be computed alone."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import Cells, decoded
from .compute import compute
from .messages import row_number
from .request import Request

Array = np.ndarray[Any, Any]

# Computing takes up to about 100 bytes a row, with the columns read.
RUN_ROWS = 1 << 21
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class ScatteredError(Exception):
    """The rows of an episode do not stand together."""


def hash_ids(table: pa.Table, names: Sequence[str]) -> Array:
    """Equal ids hash alike. A collision only costs a cut, or puts two episodes on one pile."""
    hashes = np.zeros(table.num_rows, np.uint64)
    for name in names:
        hashes += np.concatenate([_hash(chunk) for chunk in table[name].chunks] or [hashes])
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _hash(ids: pa.Array) -> Array:
    ids = decoded(ids)
    if pa.types.is_nested(ids.type) or pa.types.is_null(ids.type):  # compute refuses them
        return np.zeros(len(ids), np.uint64)
    if pa.types.is_integer(ids.type):
        return np.asarray(ids.fill_null(0)).astype(np.uint64)
    coded = ids.dictionary_encode()
    labels = coded.dictionary.to_pylist()
    known = np.array([*map(hash, labels), 0], np.int64).view(np.uint64)
    return np.asarray(known[coded.indices.cast(pa.int64()).fill_null(len(labels)).to_numpy()])


def columns_of(roles: Mapping[str, str], *wanted: str) -> list[str]:
    return [roles[role] for role in wanted if role in roles]


def step_numbers(table: pa.Table, roles: Mapping[str, str]) -> Array:
    return Cells(table[roles["step"]], roles["step"], "step", row_number).numbers()


def runs_of(
    tables: Iterable[pa.Table], roles: Mapping[str, str], request: Request
) -> Iterator[tuple[pa.Table, int]]:
    """Each run, and how many of its rows are its own: the one after may show how the last ends.

    ScatteredError may come after any run, even the last, and voids them all.
    """
    by_id = "episode" in roles and not request.autoreset
    cutter = _ById(roles) if by_id else _ByEnds(roles, request)
    waiting: list[pa.Table] = []
    rows, enough, is_cut = 0, RUN_ROWS, False
    for table in tables:
        waiting.append(table)
        rows += table.num_rows
        if rows <= enough:
            continue
        window = pa.concat_tables(waiting)
        starts = cutter.starts(window)
        # A last run of a few rows could be taken for a file with a row per episode.
        starts = starts[starts <= rows - RUN_ROWS // 8]
        if len(starts) < 2:
            enough *= 2
            continue
        cut = int(starts[-1])
        cutter.accept(window, starts[:-1])
        yield window.slice(0, cut + ("start" in roles)), cut
        waiting, rows, enough, is_cut = [window.slice(cut)], rows - cut, RUN_ROWS, True
        del window
    if waiting:
        window = pa.concat_tables(waiting)
        if is_cut:
            cutter.accept(window, cutter.starts(window))
            cutter.finish()
        yield window, rows


class _ById:
    """Good while no id comes back after another."""

    def __init__(self, roles: Mapping[str, str]) -> None:
        self._names = columns_of(roles, "env", "agent", "episode")
        self._seen: list[Array] = []
        self._hashes = np.zeros(0, np.uint64)

    def starts(self, window: pa.Table) -> Array:
        self._hashes = hashes = hash_ids(window, self._names)
        starts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]])
        _require_distinct(hashes[starts])
        return starts

    def accept(self, window: pa.Table, starts: Array) -> None:
        self._seen.append(self._hashes[starts])

    def finish(self) -> None:
        _require_distinct(np.concatenate(self._seen))


def _require_distinct(hashes: Array) -> None:
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any():
        raise ScatteredError


class _ByEnds:
    """Good for one environment whose rows are in order. The library says where episodes end."""

    def __init__(self, roles: Mapping[str, str], request: Request) -> None:
        self._roles = roles
        self._request = request
        self._envs: set[int] = set()
        self._lowest = np.inf
        self._restarts: set[float] = set()
        self._openings = 0  # episodes that start at the lowest step
        self._at_lowest = np.zeros(0, bool)

    def starts(self, window: pa.Table) -> Array:
        envs = hash_ids(window, columns_of(self._roles, "env", "agent"))
        self._envs |= {int(envs.min()), int(envs.max())}
        if len(self._envs) > 1:
            raise ScatteredError
        try:
            left = _steps_to_go(window, self._roles, self._request)
        except ValueError as error:  # it may be the cut's doing; if not, it will come again
            raise ScatteredError from error
        may_start = np.r_[True, left[:-1] <= 1]
        if "step" in self._roles:
            self._follow_steps(step_numbers(window, self._roles), may_start)
        return np.flatnonzero(may_start & (left > 0) | (np.arange(len(left)) == 0))

    def _follow_steps(self, steps: Array, may_start: Array) -> None:
        """Steps rise, or else start again, always from their lowest, as an episode does."""
        falls = 1 + np.flatnonzero(steps[1:] <= steps[:-1])
        if steps.min() < self._lowest:
            self._lowest, self._openings = steps.min(), 0
        self._restarts |= set(np.unique(steps[falls])[[0, -1]] if len(falls) else ())
        if self._restarts - {self._lowest} or not may_start[falls].all():
            raise ScatteredError
        self._at_lowest = steps == self._lowest

    def accept(self, window: pa.Table, starts: Array) -> None:
        if "step" in self._roles:
            self._openings += int(self._at_lowest[starts].sum())

    def finish(self) -> None:
        # One fall, to a step not seen before, is two files in the wrong order.
        if self._restarts and self._openings < 2:
            raise ScatteredError


def _steps_to_go(window: pa.Table, roles: Mapping[str, str], request: Request) -> Array:
    """The undiscounted return of rewards of 1: it is 1 on a last step, and 0 on a filler."""
    reward = window.column_names.index(roles["reward"])
    ones = window.set_column(reward, roles["reward"], pa.array(np.ones(len(window))))
    ones = ones.drop_columns(columns_of(roles, "value", "next_value"))
    named = {**request.columns, "value": "none", "next_value": "none"}
    counting = Request(
        1, autoreset=request.autoreset, columns=named, into=request.new_columns[:1], quiet=True
    )
    with warnings.catch_warnings(action="ignore"):
        return compute(ones, counting)[request.new_columns[0]]
