"""NumPy arrays with an entry for each step: in a dict, or in an .npz file."""

import math
import shutil
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._messages import InputError, warn
from . import columns, tables
from .formats import reading
from .part import Part, Take
from .request import Request
from .schemas import as_text, rows_per_batch

Shape = tuple[int, ...]


def to_arrow(values: np.ndarray[Any, Any], kind: pa.DataType | None = None) -> pa.Array:
    if values.dtype.kind == "c":  # Arrow has no complex numbers
        values = np.stack([values.real, values.imag], -1)
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] not in (
        "s",
        "ms",
        "us",
        "ns",
    ):
        values = values.astype(f"{values.dtype.kind}8[s]")  # nor hours or months
    flat = values.reshape(-1)
    if values.dtype.names:
        names = list(values.dtype.names)
        array = pa.StructArray.from_arrays([to_arrow(flat[name]) for name in names], names)
    else:
        array = pa.array(flat.astype(flat.dtype.newbyteorder("="), copy=False), kind)
    if 0 in values.shape[1:]:
        return pa.nulls(len(values))
    for size in reversed(values.shape[1:]):
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def _with_steps(shapes: Mapping[str, Shape], request: Request) -> list[str]:
    """The arrays that are as long as the rewards."""
    names = [name for name, shape in shapes.items() if shape]
    maybe_lists = pa.schema((name, pa.list_(pa.null())) for name in names)
    roles = tables.roles_of(maybe_lists, request)
    reward = roles["reward"].name
    steps, *others = shapes[reward]
    if math.prod(others) != 1:
        raise InputError(
            f"{reward!r} has the shape {shapes[reward]}, but needs one number a step; for a batch "
            "of environments or episodes, call backsweep.returns or backsweep.gae"
        )
    for role, column in roles.items():
        count = shapes[column.name][0]
        if count != steps and column.content != "hints" and role != "spare_value":
            warn(f"{column.name!r} is not used: it has {count} entries, but {reward!r} has {steps}")
    return [name for name in names if shapes[name][0] == steps]


def _shape_of(values: Any) -> Shape:
    if isinstance(values, str | bytes):
        return ()
    if isinstance(values, Sequence):
        return (len(values),)
    return (
        ()
        if isinstance(values, Mapping)
        else tuple(getattr(values, "shape", None) or _length(values))
    )


def _length(values: Any) -> Shape:
    return (len(values),) if isinstance(values, pa.Array | pa.ChunkedArray) else ()


def _column(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        if isinstance(values, Sequence):
            return pa.array(list(values))
        if np.ma.is_masked(values):
            return pa.array(values.tolist())
        return to_arrow(np.asarray(values))
    except (pa.ArrowException, OverflowError):
        return as_text([each.item() if isinstance(each, np.generic) else each for each in values])


def table_of(arrays: Mapping[str, Any], request: Request, *, whole: bool) -> pa.Table:
    """Unless it is `whole`, only the columns with a role are converted."""
    by_name = {str(key): values for key, values in arrays.items()}
    names = _with_steps({name: _shape_of(values) for name, values in by_name.items()}, request)
    columns.refuse_taken(list(by_name), request)
    wanted = {name for name in names if whole or columns.may_have_role(name, request)}
    rows = _shape_of(by_name[names[0]])[0]
    return pa.table({n: _column(by_name[n]) if n in wanted else pa.nulls(rows) for n in names})


def annotate_dict(arrays: Mapping[str, Any], request: Request) -> dict[str, Any]:
    result = dict(arrays)
    for name, column in tables.new_columns(table_of(arrays, request, whole=False), request).items():
        result[name] = tables.to_numpy(column)
    return result


class NpzPart(Part):
    """An array is read whole."""

    def __init__(self, path: Path, request: Request) -> None:
        super().__init__(path)
        with reading(path), zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            headers = {name.removesuffix(".npy"): _header(archive, name) for name in members}
        # Reading a pickle runs whatever it says.
        if pickled := [name for name, (shape, kind) in headers.items() if shape and kind.hasobject]:
            warn(f"{path}: arrays of Python objects are not read: {', '.join(map(repr, pickled))}")
        self._headers = {name: each for name, each in headers.items() if name not in pickled}
        try:
            self._names = _with_steps(
                {n: shape for n, (shape, _) in self._headers.items()}, request
            )
        except InputError as error:
            raise InputError(f"{path}: {error}", error.code, is_located=True) from None

    def schema(self) -> pa.Schema:
        headers = ((name, *self._headers[name]) for name in self._names)
        return pa.schema(
            (name, to_arrow(np.empty((0, *shape[1:]), kind)).type) for name, shape, kind in headers
        )

    def count(self) -> int:
        return self._headers[self._names[0]][0][0]

    def batches(self) -> Iterator[pa.Table]:
        return self.select(self._names)

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        with reading(self.path), self.path.open("rb") as file, np.load(file) as archive:
            table = pa.table(
                {name: to_arrow(archive[name]) for name in self._names if name in names}
            )
        rows = rows_per_batch(table.nbytes / max(1, len(table)))
        return (table.slice(start, rows) for start in range(0, len(table), rows))

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        shutil.copyfile(self.path, target)
        new = take(self.count())
        with zipfile.ZipFile(target, "a") as archive:
            for name in new.dtype.names or ():
                if name in self._headers:
                    raise InputError(f"{self.path} has an array {name!r} already", is_located=True)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, new[name].reshape(self._headers[reward][0]))


def _header(archive: zipfile.ZipFile, name: str) -> tuple[Shape, np.dtype[Any]]:
    npy = np.lib.format
    with archive.open(name) as member:
        is_first_version = npy.read_magic(member) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, kind = read(member)
    return shape, kind
