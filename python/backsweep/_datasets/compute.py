"""The new columns of a table with a row per step. The C library decides; this moves buffers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import _core, _messages
from .._messages import InputError, Message, Record, option
from . import columns, dates
from .cells import Cells, DescribeRow, block_of, decoded, is_time, pieces, row_number, value_type
from .request import Request

# More than in a run of a file, whose address space may be capped.
_ROWS_WORTH_A_THREAD = 1 << 22

_Result = TypeVar("_Result")


def compute(
    table: pa.Table, request: Request, *, describe_row: DescribeRow = row_number
) -> dict[str, NDArray[np.float64]]:
    """The new columns as float64, in the order of the rows."""
    steps = Steps(table, request, describe_row, request.tell)
    steps.settle()
    return steps.estimate()


class Steps:
    """The table may hold only the chosen columns, in chunks and in any of Arrow's encodings.

    Beyond it, a row takes 4 bytes, 4 for each column of ids, and 8 for each new column, one of
    which holds the steps first. Each of reward, value and next value takes 8 unless it is float64
    in one chunk without nulls, and a time or a discount 16. Rows out of order add 12, and 8 for
    each value.

    `parts` is the library's memory of the rows before, if these are part of a log.
    """

    def __init__(
        self,
        table: pa.Table,
        request: Request,
        describe_row: DescribeRow,
        tell: Callable[[Message], None],
        parts: object = None,
    ) -> None:
        self._table, self._request, self._count = table, request, len(table)
        self._describe_row, self._tell = describe_row, tell
        self._roles = roles = columns.recognise(table.column_names, request)
        waiting = {role: self._with_dates_read(role) for role in roles}
        self._numbers: dict[str, NDArray[np.float64]] = {}
        for role, column in roles.items():
            if column.content == "numbers" and _is_plain(waiting[role]):
                self._numbers[role] = np.require(waiting.pop(role).chunk(0).to_numpy(), None, "A")
            elif column.content in ("numbers", "positions"):
                self._numbers[role] = np.empty(len(table))
        self._waiting = waiting
        self.has_dates = "time" in roles and (
            is_time(value_type(waiting["time"].type)) if len(table) else request.time_unit[1]
        )
        self._steps = self._checked(
            _core.new_steps(
                request.for_library(),
                table.column_names,
                len(table),
                self._numbers,
                parts,
                ord(request.decimal or "\0"),
                self.has_dates,
            )
        )

    def _with_dates_read(self, role: str) -> pa.ChunkedArray:
        column = self._roles[role]
        cells = self._cells(column.name)
        if dates.hold_dates(cells.column, role, column, self._request):
            return dates.as_times(cells, self._request)
        return cells.column

    def _cells(self, name: str) -> Cells:
        return Cells(self._table.column(name), name, self._describe_row)

    def _checked(self, answer: tuple[_Result, Sequence[Record]]) -> _Result:
        for message in _messages.read(answer[1]):
            place = self._describe_row(message.row) if message.row >= 0 else ""
            if message.severity != "error":
                text = f"{message.text} (first at {place})" if place else message.text
                self._tell(message._replace(text=text))
            elif message.column >= 0:
                advice = f", or if it is a date, {option('time_format')}" * (
                    message.code == "dates"
                )
                cells = self._cells(self._table.column_names[message.column])
                cells.blame(message.row, message.text + advice, message.code)
            else:
                text = f"{place}: {message.text}" if place else message.text
                raise InputError(text, message.code, is_located=bool(place))
        return answer[0]

    def _feed(self, *, numbers: bool) -> None:
        for role, column in self._waiting.items():
            if (role in self._numbers) == numbers:
                for first, piece in pieces(column):
                    block = block_of(piece, ids=self._roles[role].content == "ids")
                    self._checked(_core.feed(self._steps, role, first, block))

    def as_numbers(self) -> pa.Table:
        """The table without its encodings, and with the numbers and dates read.

        Steps that are no dates stay as they are, for the command to judge.
        """
        self._feed(numbers=True)
        read = {
            self._roles[role].name: numbers
            for role, numbers in self._numbers.items()
            if role != "step" or is_time(value_type(self._waiting[role].type))
        }
        return pa.table(
            {
                name: read[name]
                if name in read
                else pa.chunked_array(map(decoded, cells.chunks or [cells.combine_chunks()]))
                for name, cells in zip(self._table.column_names, self._table.columns, strict=True)
            }
        )

    def settle(self, *, is_last: bool = True) -> int:
        """Returns how many rows `estimate` will give: unless it is the last part, not all."""
        with _alongside(lambda: self._feed(numbers=False), self._count) as finish:
            self._feed(numbers=True)
            finish()
        self._waiting = {}
        self._count = self._checked(_core.settle(self._steps, is_last))
        return self._count

    def estimate(self) -> dict[str, NDArray[np.float64]]:
        # These are done with by then, and clearing fresh pages would cost as much as the sweep.
        spare = [self._numbers[role] for role in ("step", "time") if role in self._numbers]
        results = {
            name: spare.pop()[: self._count] if spare else np.empty(self._count)
            for name in self._request.new_columns
        }
        self._checked(_core.estimate(self._steps, *results.items()))
        return results


def _is_plain(column: pa.ChunkedArray) -> bool:
    return bool(column.type == pa.float64() and column.num_chunks == 1 and not column.null_count)


@contextmanager
def _alongside(work: Callable[[], None], rows: int) -> Iterator[Callable[[], None]]:
    """Gives a call that finishes the work, which on a large table another thread starts on now."""
    if rows < _ROWS_WORTH_A_THREAD or _core.get_num_threads() < 2:
        yield work
        return
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(work).result
