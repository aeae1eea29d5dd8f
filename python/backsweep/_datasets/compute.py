"""The new columns of a table with a row per step."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import _core
from . import columns, messages
from .cells import Cells
from .messages import DescribeRow
from .request import FLAG_ROLES, ID_ROLES, KEYWORDS, ROLES, Request

_NUMBER_ROLES = ("reward", "value", "next_value")
# More than in a run of a file, whose address space may be capped.
_ROWS_WORTH_A_THREAD = 1 << 22

_Result = TypeVar("_Result")


def compute(
    table: pa.Table, request: Request, *, describe_row: DescribeRow | None = None
) -> dict[str, NDArray[np.float64]]:
    """The new columns as float64, in the order of the rows.

    The table may hold only the chosen columns, in chunks and in any of Arrow's encodings, so
    narrow, dictionary or run-end encoded columns save memory. `describe_row` says where a row came
    from.

    Beyond the table, the peak in bytes a row is the larger of two phases:

    - ordering: 4, plus 8 for a step column and 4 for each column of ids (8 for text ids);
    - estimating: 3, plus 8 for each new column, and 8 if rows that are no step hold values.

    Both need 8 more for each of reward, value and next value that is not float64 in one chunk
    without nulls. Rows out of episode order add up to 12 to the first phase; to the second they add
    4, and 8 for each of those three columns. So returns from episode, step, reward and flags take
    24 bytes a row in order, and 31 to 36 shuffled. Each distinct id takes about 25 more.
    """
    describe_row = describe_row or messages.row_number
    chosen = columns.recognise(table.column_names, request)
    columns.refuse_taken(table.column_names, request)
    cells = {
        role: Cells(table.column(column.name), column.name, KEYWORDS[role], describe_row)
        for role, column in chosen.items()
    }
    cells = {
        role: each
        for role, each in cells.items()
        if not (chosen[role].guessed and is_wrong_guess(role, each, request))
    }
    note_choice({role: chosen[role] for role in cells}, request)

    options = request.for_library()
    with _alongside(lambda: (_flags(cells, chosen, request), _ids(cells)), len(table)) as marks:
        numbers = tuple(cells[role].numbers() if role in cells else None for role in _NUMBER_ROLES)
        steps = cells["step"].steps() if "step" in cells else None
        (order, bad_row, bad_role), error, notes = _core.order_steps(
            options, len(table), numbers, steps, *marks()
        )
    del marks  # and with it the ids and flags
    messages.pass_on(notes, request, describe_row)
    if bad_role >= 0:
        cells[ROLES[bad_role]].blame(bad_row, error)
    _raise_any(error, f"{describe_row(bad_row)}: " if bad_row >= 0 else "")

    # A copy of the steps is done with, and clearing fresh pages would cost as much as the sweep.
    spare = [steps] if steps is not None and steps.flags.owndata else []
    results = {name: spare.pop() if spare else np.empty(len(table)) for name in request.new_columns}
    _, error, notes = _core.estimate_steps(options, order, numbers, *results.items())
    messages.pass_on(notes, request, describe_row)
    _raise_any(error)
    return results


@contextmanager
def _alongside(work: Callable[[], _Result], rows: int) -> Iterator[Callable[[], _Result]]:
    """Gives a call for the work's result, which on a large table another thread starts on now."""
    if rows < _ROWS_WORTH_A_THREAD or _core.get_num_threads() < 2:
        yield work
        return
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(work).result


def _ids(cells: dict[str, Cells]) -> tuple[tuple[object, int], ...]:
    return tuple(cells[role].ids() if role in cells else (None, 0) for role in ID_ROLES)


def is_wrong_guess(role: str, cells: Cells, request: Request) -> bool:
    """A start of 3 is a position and a frame may be a picture, whatever their names suggest."""
    if role == "step" and not cells.opens_with_number():
        expected = "step number"
    elif role in FLAG_ROLES and not cells.opens_with_flag():
        expected = "flag"
    else:
        return False
    messages.note(
        f"the column {cells.name!r} is not used, since its first cell is no {expected}", request
    )
    return True


def note_choice(chosen: dict[str, columns.Column], request: Request) -> None:
    listed = (f"{role}={c.name}{' (negated)' if c.negated else ''}" for role, c in chosen.items())
    messages.note(f"columns: {', '.join(listed)}", request)


def _flags(
    cells: dict[str, Cells], chosen: dict[str, columns.Column], request: Request
) -> tuple[NDArray[np.uint8], int]:
    """Each row's flags as bits, and the bits that have a column."""
    flags, present = np.zeros(len(cells["reward"].column), np.uint8), 0
    for role in filter(cells.__contains__, FLAG_ROLES):
        bit = 1 << ROLES.index(role)
        present |= bit
        if cells[role].add_flags(flags, bit, negated=chosen[role].negated):
            messages.note(f"nulls in the column {cells[role].name!r} count as false", request)
    return flags, present


def _raise_any(error: str, place: str = "") -> None:
    if error == "out of memory":
        raise MemoryError("not enough memory to order the steps and compute their returns")
    if error:
        raise ValueError(place + messages.with_keywords(error))
