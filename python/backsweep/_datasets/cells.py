"""Arrow columns of any type as the arrays that the C library reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .. import _core
from .messages import DescribeRow

# Temporary arrays of this length stay in the cache, and add nothing to the memory per row.
_BLOCK_ROWS = 1 << 17


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def decoded(array: pa.Array) -> pa.Array:
    """Without its encoding. A robot dataset's number of shape [1] is a number too."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return decoded(array.storage)
    if pa.types.is_dictionary(kind):
        return decoded(decoded(array.dictionary).take(array.indices))
    if pa.types.is_run_end_encoded(kind):
        start, count = array.find_physical_offset(), array.find_physical_length()
        ends = np.minimum(
            array.run_ends.to_numpy()[start : start + count], array.offset + len(array)
        )
        runs = np.repeat(np.arange(count), np.diff(ends, prepend=array.offset))
        return decoded(array.values.slice(start, count)).take(runs)
    if pa.types.is_fixed_size_list(kind) and kind.list_size == 1:
        return decoded(pc.list_element(array, 0))
    if pa.types.is_temporal(kind) and kind.bit_width <= 64:
        return array.view(pa.int64() if kind.bit_width == 64 else pa.int32())
    return array.cast(pa.large_string()) if kind == pa.string_view() else array


def _blocks(column: pa.ChunkedArray) -> Iterator[tuple[slice, pa.Array]]:
    start = 0
    for chunk in column.chunks:
        for offset in range(0, len(chunk), _BLOCK_ROWS):
            block = chunk.slice(offset, _BLOCK_ROWS)
            yield slice(start, start + len(block)), block
            start += len(block)


def _numbers(block: pa.Array) -> NDArray[Any]:
    """Null becomes NaN."""
    kind = block.type
    if block.null_count or not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        block = block.cast(pa.float64(), safe=False)
    return np.asarray(block.to_numpy(zero_copy_only=False))


def _readable_as_numbers(block: pa.Array) -> bool:
    try:
        _numbers(block)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    return True


def _flag_of(cell: object) -> float:
    """0 or 1, NaN if empty, and -1 for no flag."""
    if cell is None or cell == "":
        return np.nan
    flag = _core.read_flag(cell) if isinstance(cell, str) else None
    return -1 if flag is None else flag


def _flag_numbers(block: pa.Array) -> NDArray[Any]:
    if is_text(block.type):
        words = block.dictionary_encode(null_encoding="encode")
        flags = np.array([_flag_of(word) for word in words.dictionary.to_pylist()])
        return np.asarray(flags[words.indices.to_numpy()])
    return _numbers(block) if _readable_as_numbers(block) else np.full(len(block), -1)


@dataclass(frozen=True)
class Cells:
    """One column. Errors name it, and the row."""

    column: pa.ChunkedArray
    name: str
    keyword: str
    describe_row: DescribeRow

    def blame(self, row: int, problem: str) -> NoReturn:
        cell = self.column[row].as_py()
        shown = "null" if cell is None else f"{cell!r:.70}"
        raise ValueError(f"{self.describe_row(row)}: column {self.name!r}: {shown} {problem}")

    def _blame_first(self, rows: slice, bad: NDArray[np.bool_], problem: str) -> None:
        if bad.any():
            advice = f'; to ignore this column, pass {self.keyword}="none"'
            self.blame(rows.start + int(bad.argmax()), problem + advice)

    def _plain_blocks(self) -> Iterator[tuple[slice, pa.Array]]:
        return ((rows, decoded(block)) for rows, block in _blocks(self.column))

    def opens_with_number(self) -> bool:
        return all(_readable_as_numbers(decoded(cell)) for _, cell in _blocks(self.column[:1]))

    def opens_with_flag(self) -> bool:
        first = [_flag_numbers(decoded(cell))[0] for _, cell in _blocks(self.column[:1])]
        return all(flag in (0, 1) or np.isnan(flag) for flag in first)

    def numbers(self) -> NDArray[np.float64]:
        column = self.column
        if column.type == pa.float64() and column.num_chunks == 1 and not column.null_count:
            return np.asarray(np.require(column.chunk(0).to_numpy(), requirements="A"))
        numbers = np.empty(len(column))
        for rows, block in self._plain_blocks():
            try:
                numbers[rows] = _numbers(block)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                readable = (_readable_as_numbers(block.slice(i, 1)) for i in range(len(block)))
                first = next((i for i, ok in enumerate(readable) if not ok), 0)
                self.blame(rows.start + first, "is not a number")
        return numbers

    def steps(self) -> NDArray[np.float64]:
        steps = self.numbers()
        if self.column.null_count or not pa.types.is_integer(self.column.type):
            self._blame_first(slice(0, None), ~np.isfinite(steps), "is not a step number")
        return steps

    def add_flags(self, flags: NDArray[np.uint8], bit: int, *, negated: bool) -> bool:
        """Returns whether there were empty cells, which count as false."""
        first_empty, says_false = None, False
        for rows, block in self._plain_blocks():
            if block.type == pa.bool_() and not block.null_count:
                true = _unpack(block)
                says_false = says_false or not true.all()
            else:
                numbers = _flag_numbers(block)
                true, false, empty = numbers == 1, numbers == 0, np.isnan(numbers)
                self._blame_first(rows, ~(true | false | empty), "is not a flag, such as 0 or 1")
                says_false |= bool(false.any())
                if first_empty is None and empty.any():
                    first_empty = rows.start + int(empty.argmax())
            flags[rows] |= (~true if negated else true).view(np.uint8) * np.uint8(bit)
        # A column of marks and blanks is clear; a blank among trues and falses is a hole.
        if first_empty is not None and (says_false or negated):
            self.blame(first_empty, "is empty, where other rows say true or false")
        return first_empty is not None

    def ids(self) -> tuple[NDArray[np.uint32], int]:
        """A code for each row, numbered by first appearance, and how many differ."""
        codes = np.empty(len(self.column), np.uint32)

        def with_codes() -> Iterator[tuple[NDArray[np.int64], NDArray[np.uint32]]]:
            for rows, keys in self._keys():
                if keys.null_count:
                    self._blame_first(rows, _unpack(keys.is_null()), "is no id")
                # A uint64 wraps round, which keeps different ids apart.
                yield np.require(keys.to_numpy(), np.int64, "A"), codes[rows]

        return codes, _core.number_ids(with_codes())

    def _keys(self) -> Iterator[tuple[slice, pa.Array]]:
        """Integers that are equal where the ids are, and null where there is none."""
        column = self.column
        try:
            if pa.types.is_dictionary(column.type):
                column = _with_one_dictionary(column)
            elif not all(pa.types.is_integer(decoded(b).type) for _, b in _blocks(column[:1])):
                column = pa.chunked_array([b for _, b in self._plain_blocks()]).dictionary_encode()
        except pa.ArrowNotImplementedError:
            self._blame_first(slice(0, None), np.ones(len(column[:1]), bool), "is no id")
        if not (pa.types.is_dictionary(column.type) and len(column)):
            return ((rows, decoded(block)) for rows, block in _blocks(column))
        keys = _keys_of_labels(decoded(column.chunks[-1].dictionary))
        return ((rows, keys.take(block.indices)) for rows, block in _blocks(column))


def holds_no_id(column: pa.ChunkedArray) -> bool:
    """Whether every cell is null, NaN or empty text."""
    blocks = chain(_blocks(column[:1]), _blocks(column))  # one cell is usually enough
    return all(_with_blanks_as_nulls(decoded(b)).null_count == len(b) for _, b in blocks)


def _unpack(flags: pa.BooleanArray) -> NDArray[np.bool_]:
    """Many times faster than Arrow's own conversion."""
    skipped, first = divmod(flags.offset, 8)
    packed = np.frombuffer(flags.buffers()[1], np.uint8)[skipped:]
    return np.unpackbits(packed, count=first + len(flags), bitorder="little")[first:].view(bool)


def _with_one_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.num_chunks < 2:
        return column
    # Each chunk's own indices may be too narrow for all the labels.
    chunks = [
        pa.DictionaryArray.from_arrays(chunk.indices.cast(pa.int32()), decoded(chunk.dictionary))
        for chunk in column.chunks
    ]
    if any(chunk.dictionary.null_count for chunk in chunks):
        return pa.chunked_array([decoded(chunk) for chunk in chunks]).dictionary_encode()
    return pa.chunked_array(chunks).unify_dictionaries()


def _keys_of_labels(labels: pa.Array) -> pa.Array:
    """A dictionary may hold a label twice."""
    return _with_blanks_as_nulls(labels).dictionary_encode().indices


def _with_blanks_as_nulls(labels: pa.Array) -> pa.Array:
    if pa.types.is_floating(labels.type):
        labels = pc.add(labels.cast(pa.float64()), 0.0)  # -0 is 0
        return pc.if_else(pc.is_nan(labels), None, labels)
    return pc.if_else(pc.equal(labels, ""), None, labels) if is_text(labels.type) else labels
