"""Arrow columns of any type as the blocks of cells that the C library reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .. import _core
from .._messages import InputError

DescribeRow = Callable[[int], str]
Block = tuple[str, int, object, object, object, object]

# Temporary arrays of this length stay in the cache, and add nothing to the memory per row.
_BLOCK_ROWS = 1 << 17
_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1}


def row_number(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True)
class Cells:
    """One column. Errors name it, and the row."""

    column: pa.ChunkedArray
    name: str
    describe_row: DescribeRow

    def blame(self, row: int, problem: str, code: str | None = None) -> NoReturn:
        cell = self.column[row].as_py()
        if isinstance(cell, bytes):
            cell = cell.decode(errors="backslashreplace")
        shown = "null" if cell is None else f"{cell!r:.70}"
        text = f"{self.describe_row(row)}: column {self.name!r}: {shown} {problem}"
        raise InputError(text, code, is_located=True)


def value_type(kind: pa.DataType) -> pa.DataType:
    """That of a decoded array."""
    if isinstance(kind, pa.BaseExtensionType):
        return value_type(kind.storage_type)
    is_single = pa.types.is_fixed_size_list(kind) and kind.list_size == 1
    if is_single or pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return value_type(kind.value_type)
    return kind


def is_text(kind: pa.DataType) -> bool:
    texts = (pa.string(), pa.large_string(), pa.string_view())
    return kind in (*texts, pa.binary(), pa.large_binary(), pa.binary_view())


def is_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(kind) and kind.bit_width <= 64)


def without_views(cells: Any) -> Any:
    """Few of Arrow's functions take string views, and before version 18 not even a cast does."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    if cells.type not in plain:
        return cells
    if int(pa.__version__.partition(".")[0]) >= 18:
        return cells.cast(plain[cells.type])
    array = pa.array(cells.to_pylist(), plain[cells.type])
    return pa.chunked_array([array]) if isinstance(cells, pa.ChunkedArray) else array


def decoded(array: pa.Array) -> pa.Array:
    """Without its encoding. A robot dataset's number of shape [1] is a number too."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return decoded(array.storage)
    if pa.types.is_dictionary(kind):
        return decoded(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        start, count = array.find_physical_offset(), array.find_physical_length()
        ends = np.minimum(
            array.run_ends.to_numpy()[start : start + count], array.offset + len(array)
        )
        runs = np.repeat(np.arange(count), np.diff(ends, prepend=array.offset))
        return decoded(array.values.slice(start, count)).take(runs)
    if pa.types.is_fixed_size_list(kind) and kind.list_size == 1:
        return decoded(pc.list_element(array, 0))
    return without_views(array)


def pieces(column: pa.ChunkedArray) -> Iterator[tuple[int, pa.Array]]:
    """Each with its first row."""
    start = 0
    for chunk in column.chunks:
        for offset in range(0, len(chunk), _BLOCK_ROWS):
            yield start + offset, chunk.slice(offset, _BLOCK_ROWS)
        start += len(chunk)


def block_of(array: pa.Array, *, ids: bool = False) -> Block:
    """Ids keep every digit. Other numbers keep their size, and times become microseconds."""
    if pa.types.is_dictionary(array.type) and is_text(array.type.value_type):
        labels = without_views(array.dictionary)
        if not labels.null_count:
            indices = _numbers(array.indices, np.int32)
            return "t", len(array), *_text_buffers(labels), indices, _validity(array)
    array = decoded(array)
    kind, count, valid = array.type, len(array), _validity(array)
    if pa.types.is_fixed_size_binary(kind):  # pyarrow 16 crashes in the cast to binary
        ends = kind.byte_width * np.arange(array.offset, array.offset + count + 1, dtype=np.int64)
        return "t", count, ends, array.buffers()[1], None, valid
    if pa.types.is_decimal(kind):
        return block_of(array.cast(pa.string()) if ids else array.cast(pa.float64(), safe=False))
    if is_text(kind):
        return "t", count, *_text_buffers(array), None, valid
    if kind == pa.bool_():
        return "b", count, _bits(array, 1), None, None, valid
    if pa.types.is_floating(kind) or (kind == pa.uint64() and not ids):
        return "f", count, _numbers(array, np.float64), None, None, valid
    if pa.types.is_integer(kind):  # a uint64 wraps round, which keeps different ids apart
        return "i", count, _numbers(array, np.int64), None, None, valid
    if is_time(kind):
        return ("i", count, _ticks(array), None, None, valid) if ids else _times(array)
    return "o", count, None, None, None, valid


def _bits(array: pa.Array, buffer: int) -> NDArray[np.uint8]:
    """Many times faster than Arrow's own conversion."""
    skipped, first = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[skipped:]
    return np.unpackbits(packed, count=first + len(array), bitorder="little")[first:]


def _validity(array: pa.Array) -> NDArray[np.uint8] | None:
    if array.null_count == len(array):
        return np.zeros(len(array), np.uint8)
    return _bits(array, 0) if array.null_count else None


def _numbers(array: pa.Array, dtype: type) -> NDArray[Any]:
    """Whatever lies under the nulls stays there."""
    kind = array.type
    letter = (
        "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    )
    size = kind.bit_width // 8
    stored = np.frombuffer(
        array.buffers()[1] or b"", f"{letter}{size}", len(array), size * array.offset
    )
    return np.require(stored, dtype, "A")


def _ticks(times: pa.Array) -> NDArray[np.int64]:
    return _numbers(times, np.int64)


def _times(times: pa.Array) -> Block:
    unit = getattr(times.type, "unit", "ms")
    if unit == "ns":  # more digits than a double has
        whole, rest = np.divmod(_ticks(times), 1000)
        numbers: NDArray[Any] = whole + rest / 1000
    else:
        numbers = _ticks(times) * (
            864e8 if times.type == pa.date32() else float(_MICROSECONDS[unit])
        )
    return "f", len(times), numbers, None, None, _validity(times)


def _text_buffers(texts: pa.Array) -> tuple[NDArray[np.int64], object]:
    _, offsets, data = texts.buffers()
    if not len(texts):
        return np.zeros(1, np.int64), None
    size = 8 if texts.type in (pa.large_string(), pa.large_binary()) else 4
    ends = np.frombuffer(offsets, f"i{size}", len(texts) + 1, size * texts.offset)
    return np.require(ends, np.int64, "A"), data


def hash_ids(columns: Sequence[pa.ChunkedArray], rows: int) -> NDArray[np.uint64]:
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        for first, piece in pieces(column):
            _core.hash_ids(block_of(piece, ids=True), hashes[first : first + len(piece)])
    return hashes
