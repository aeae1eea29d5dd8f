"""HDF5 in D4RL's layout (arrays with an entry a step) and Minari's (a group of them an episode)."""

import io
import math
import re
import shutil
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa

from .._messages import InputError
from .arrays import to_arrow
from .columns import recognise
from .folders import natural_key
from .formats import reading
from .part import Part, Take
from .request import Request
from .schemas import as_text, is_list, join_schemas, no_rows, rows_per_batch

EPISODE = "episode_id"
_NUMBERED = re.compile(r"(?:episode|ep|demo|traj|trajectory)?[_-]?([0-9]+)")


class Hdf5Part(Part):
    """`label` starts the ids of its episodes, in a dataset where other files have their numbers."""

    def __init__(self, path: Path, request: Request, label: str | None) -> None:
        super().__init__(path)
        self._label = label
        with reading(path), h5py.File(path, "r") as file:
            self._episodes = _find_episodes(file)
            arrays = _arrays_in(file[self._groups[0]])
            self._names = _candidates(list(arrays), request)
            try:
                roles = recognise(self._names, request)
            except InputError as error:
                raise InputError(f"{path}: {error}", error.code, is_located=True) from None
            self._reward = roles["reward"].name
            shape = arrays[self._reward].shape
            for column in roles.values():  # an array called mask may hold pictures
                if (
                    column.content == "hints"
                    and arrays[column.name].size != arrays[self._reward].size
                ):
                    self._names.remove(column.name)
            if math.prod(shape[1:]) != 1:
                raise ValueError(
                    f"{path}: {self._reward!r} has the shape {shape}, but needs one number a step"
                )

    @property
    def _groups(self) -> Sequence[str]:
        return self._episodes or ["/"]

    def names(self) -> Sequence[str]:
        # The groups are the episodes, whatever else looks like an id.
        return list(dict.fromkeys([EPISODE] * bool(self._episodes) + self._names))

    def outline(self) -> pa.Schema:
        return pa.schema((name, pa.null()) for name in self.names())

    def schema(self) -> pa.Schema:
        return self._schema_of(None)

    def _schema_of(self, names: Collection[str] | None) -> pa.Schema:
        schemas = {}
        with reading(self.path), h5py.File(self.path, "r") as file:
            for group in self._groups:
                arrays = self._per_step(file[group], names)
                # Most episodes are alike, and making a table takes longer than looking.
                looks = tuple((name, a.dtype, a.shape[1:]) for name, a in arrays.items())
                if looks not in schemas:
                    schemas[looks] = self._table(group, arrays, 0, 0).schema
        return join_schemas(schemas.values())

    def selected_schema(self, names: Collection[str]) -> pa.Schema:
        return self._schema_of(names)

    def count(self) -> int:
        return self._ends[-1]

    @cached_property
    def _ends(self) -> list[int]:
        with reading(self.path), h5py.File(self.path, "r") as file:
            return list(accumulate(len(file[name].get(self._reward, ())) for name in self._groups))

    def place(self, row: int) -> str:
        if not self._episodes:
            return super().place(row)
        index = bisect_right(self._ends, row)
        return f"{self.path}, {self._episodes[index]}, step {row - [0, *self._ends][index]}"

    def batches(self) -> Iterator[pa.Table]:
        return self._read(None)

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        return self._read(names)

    def _read(self, names: Collection[str] | None) -> Iterator[pa.Table]:
        with reading(self.path), h5py.File(self.path, "r") as file:
            for name in self._groups:
                arrays = self._per_step(file[name], names)
                steps = len(arrays[self._reward])
                rows = rows_per_batch(sum(map(_row_bytes, arrays.values())))
                for start in range(0, steps, rows):
                    yield self._table(name, arrays, start, min(start + rows, steps))

    def _per_step(self, group: h5py.Group, names: Collection[str] | None) -> dict[str, Any]:
        """An episode's observations and infos have one more entry, for the state at its end."""
        if names is None:
            arrays = _arrays_in(group)
        else:
            found = {name: group.get(name) for name in dict.fromkeys([self._reward, *names])}
            arrays = {name: array for name, array in found.items() if array is not None}
        if self._reward not in arrays:
            raise ValueError(f"{self.path}: {group.name} has no {self._reward!r}")
        steps = len(arrays[self._reward])
        # Flat arrays have no such entry, and a role read from one would be out of step.
        extras = (0, 1) if self._episodes or names is None else (0,)
        for name, array in arrays.items():
            if names is not None and len(array) - steps not in extras:
                raise ValueError(
                    f"{self.path}: {array.name} has {len(array)} entries, but {self._reward!r} "
                    f"has {steps}; to leave {name!r} out, choose 'none' for its role"
                )
        return {name: array for name, array in arrays.items() if len(array) - steps in extras}

    def _table(self, group: str, arrays: dict[str, Any], start: int, stop: int) -> pa.Table:
        columns = {name: _to_arrow(array, start, stop) for name, array in arrays.items()}
        if self._episodes and EPISODE not in columns:
            number = _NUMBERED.fullmatch(group.rpartition("/")[2])
            is_whole = number and not self._label and int(number[1]) < 2**63
            label = int(number[1]) if number and is_whole else f"{self._label or ''}{group}"
            columns = {EPISODE: pa.repeat(label, stop - start), **columns}
        return pa.table(columns)

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        with h5py.File(self.path, "r") as file:
            # Writing through such a link would change the file that it leads to.
            if any(file[name].file != file for name in self._groups):
                raise ValueError(
                    f"{self.path}: its episodes are links to other files; write Parquet"
                )
        shutil.copyfile(self.path, target)
        with _writing(target, "r+") as (file, _):
            for group in (file[name] for name in self._groups):
                like, kinds = group[reward], take(0).dtype
                for name in kinds.names or ():
                    group.create_dataset(name, like.shape, kinds[name])
                rows = rows_per_batch(kinds.itemsize)
                for start in range(0, len(like), rows):
                    new = take(min(rows, len(like) - start))
                    for name in kinds.names or ():
                        values = new[name].reshape(-1, *like.shape[1:])
                        group[name][start : start + len(new)] = values


def _find_episodes(file: h5py.File) -> list[str]:
    """Numbered groups, at the top as in Minari or under data/ as in robomimic."""
    for parent in (file, file.get("data")):
        if isinstance(parent, h5py.Group):
            names = [name for name in parent if _NUMBERED.fullmatch(name)]
            if names and isinstance(parent[names[0]], h5py.Group):
                top = parent.name.rstrip("/")
                return [f"{top}/{name}" for name in sorted(names, key=natural_key)]
    return []


def _arrays_in(group: h5py.Group, above: tuple[h5py.Group, ...] = ()) -> dict[str, Any]:
    """By their paths, such as infos/qpos. D4RL keeps its policy's weights under metadata/."""
    arrays = {}
    for name, item in group.items():
        if isinstance(item, h5py.Dataset) and item.shape:
            arrays[name] = item
        elif isinstance(item, h5py.Group) and name != "metadata" and item not in above:
            inner = _arrays_in(item, (*above, group))
            arrays |= {f"{name}/{path}": array for path, array in inner.items()}
    return arrays


def _candidates(names: list[str], request: Request) -> list[str]:
    """Nested arrays, such as infos/step, get a role only if named or if the top has no reward."""
    named = {name for choice in request.columns.values() for name in (choice, *choice.split(","))}
    top = [name for name in names if "/" not in name or name in named]
    try:
        recognise(top, request)
    except ValueError:
        return names
    return top


def _row_bytes(array: h5py.Dataset) -> int:
    if array.dtype.hasobject and len(array):  # text, or images as JPEG
        return max(64, sum(map(len, array[:1].ravel())))
    return int(array.dtype.itemsize * math.prod(array.shape[1:]))


def _to_arrow(array: h5py.Dataset, start: int, stop: int) -> pa.Array:
    if h5py.check_string_dtype(array.dtype):
        return to_arrow(array.asstr("utf-8", "backslashreplace")[start:stop], pa.string())
    if (item := h5py.check_vlen_dtype(array.dtype)) is not None:
        return to_arrow(array[start:stop], pa.list_(pa.from_numpy_dtype(item)))
    return to_arrow(array[start:stop])


class _Output(io.FileIO):
    """HDF5 crashes if a write fails, so it is not told. The error waits here."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0

    def check(self) -> None:
        if self.error:
            raise self.error


@contextmanager
def _writing(path: Path, mode: str, **options: bool) -> Iterator[tuple[h5py.File, _Output]]:
    with _Output(path, "w+" if mode == "w" else mode) as output:
        try:
            with h5py.File(output, mode, **options) as file:
                yield file, output
        finally:
            output.check()


def write_hdf5(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """In D4RL's layout."""
    with _writing(path, "w", track_order=True) as (file, output):
        for table in tables:
            output.check()
            for name, column in zip(table.column_names, table.columns, strict=True):
                if table.num_rows:
                    _append(file, name, column.combine_chunks())
        if not file.keys():
            for name, column in zip(schema.names, no_rows(schema).columns, strict=True):
                _append(file, name, column.combine_chunks())


def _append(file: h5py.File, name: str, column: pa.Array) -> None:
    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            _append(file, f"{name}/{field.name}", inner)
        return
    values = _to_numpy(name, column)
    shape = values.shape[1:]
    if name not in file:
        file.create_dataset(name, (0, *shape), values.dtype, maxshape=(None, *shape), chunks=True)
    array = file[name]
    if array.shape[1:] != shape:
        raise _unfit(name, "lists of different lengths")
    start = len(array)
    array.resize(start + len(values), axis=0)
    if len(values):  # plain assignment would take blobs of equal size for another axis
        array.write_direct(np.ascontiguousarray(values), dest_sel=np.s_[start:])


def _to_numpy(name: str, column: pa.Array) -> np.ndarray[Any, Any]:
    if isinstance(column, pa.ExtensionArray):
        return _to_numpy(name, column.storage)
    if pa.types.is_dictionary(column.type):
        return _to_numpy(name, column.dictionary_decode())
    kind = column.type
    if is_list(kind):
        lengths = column.value_lengths().unique().to_pylist() or [1]
        if len(lengths) > 1 or None in lengths:
            raise _unfit(name, "lists of different lengths")
        items = _to_numpy(name, column.flatten())
        return items.reshape(len(column), lengths[0], *items.shape[1:])
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        blobs = np.empty(len(column), h5py.vlen_dtype(np.uint8))
        for i, blob in enumerate(column.to_pylist()):
            blobs[i] = np.frombuffer(blob or b"", np.uint8)
        return blobs
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if column.null_count:
            raise _unfit(name, f"missing values of type {kind}")
    elif not pa.types.is_floating(kind):
        is_plain = not pa.types.is_nested(kind)
        texts = column.cast(pa.string()) if is_plain else as_text(column.to_pylist())
        return np.array(texts.fill_null("").to_pylist(), h5py.string_dtype())
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _unfit(name: str, what: str) -> ValueError:
    return ValueError(f"HDF5 cannot hold the column {name!r}, which has {what}; write Parquet")
