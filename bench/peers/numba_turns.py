"""Plain Numba loops over the turns of a 2-D mask, in the order of memory, summing in float32."""

import numba
import numpy as np

from calls import Call
from harness.contender import Contender

Array = np.ndarray
ZERO = np.float32(0)  # A bare 0.0 would widen the arithmetic to float64.


@numba.njit(cache=True)
def _ends_by_rows(mask: Array, out: Array) -> None:
    for row in range(len(mask)):
        for t in range(mask.shape[1] - 1):
            out[row, t] = (mask[row, t] != 0) & (mask[row, t + 1] == 0)
        out[row, -1] = mask[row, -1]


@numba.njit(cache=True)
def _ends_by_columns(mask: Array, out: Array) -> None:
    for t in range(len(mask) - 1):
        for column in range(mask.shape[1]):
            out[t, column] = (mask[t, column] != 0) & (mask[t + 1, column] == 0)
    out[-1] = mask[-1] != 0


# Without fastmath, the sums would not run on vectors.
@numba.njit(cache=True, fastmath=True)
def _sequence_totals_by_rows(x: Array, mask: Array, out: Array) -> None:
    for row in range(len(x)):
        total = ZERO
        for t in range(x.shape[1]):
            each = x[row, t]
            total += each if mask[row, t] else ZERO
        out[row] = total


@numba.njit(cache=True)
def _sequence_totals_by_columns(x: Array, mask: Array, out: Array) -> None:
    out[:] = 0
    for t in range(len(x)):
        for column in range(x.shape[1]):
            each = x[t, column]
            out[column] += each if mask[t, column] else ZERO


@numba.njit(cache=True)
def _turn_totals_by_rows(x: Array, mask: Array, out: Array) -> None:
    out[:] = 0
    for row in range(len(x)):
        turn, total, is_open = 0, ZERO, False
        for t in range(x.shape[1]):
            if mask[row, t]:
                total, is_open = total + x[row, t], True
            elif is_open:
                out[row, turn] = total
                turn, total, is_open = turn + 1, ZERO, False
        if is_open:
            out[row, turn] = total


@numba.njit(cache=True)
def _turn_totals_by_columns(x: Array, mask: Array, out: Array) -> None:
    out[:] = 0
    turns = np.full(x.shape[1], -1)
    for t in range(len(x)):
        for column in range(x.shape[1]):
            if mask[t, column]:
                turns[column] += t == 0 or not mask[t - 1, column]
                out[turns[column], column] += x[t, column]


@numba.njit(cache=True)
def _spread_sequences_by_rows(values: Array, mask: Array, out: Array) -> None:
    for row in range(len(mask)):
        value = values[row]
        for t in range(mask.shape[1]):
            out[row, t] = value if mask[row, t] else ZERO


@numba.njit(cache=True)
def _spread_sequences_by_columns(values: Array, mask: Array, out: Array) -> None:
    for t in range(len(mask)):
        for column in range(mask.shape[1]):
            value = values[column]
            out[t, column] = value if mask[t, column] else ZERO


@numba.njit(cache=True)
def _spread_turns_by_rows(values: Array, mask: Array, out: Array) -> None:
    for row in range(len(mask)):
        turn, value, is_open = 0, ZERO, False
        for t in range(mask.shape[1]):
            if (mask[row, t] != 0) != is_open:
                is_open = not is_open
                value = values[row, turn] if is_open else ZERO
                turn += is_open
            out[row, t] = value


@numba.njit(cache=True)
def _spread_turns_by_columns(values: Array, mask: Array, out: Array) -> None:
    turns = np.full(mask.shape[1], -1)
    for t in range(len(mask)):
        for column in range(mask.shape[1]):
            if mask[t, column]:
                turns[column] += t == 0 or not mask[t - 1, column]
                out[t, column] = values[turns[column], column]
            else:
                out[t, column] = ZERO


# By the time axis.
_ENDS = (_ends_by_columns, _ends_by_rows)
_TOTALS = {
    "sequence": (_sequence_totals_by_columns, _sequence_totals_by_rows),
    "turn": (_turn_totals_by_columns, _turn_totals_by_rows),
}
_SPREAD = {
    "sequence": (_spread_sequences_by_columns, _spread_sequences_by_rows),
    "turn": (_spread_turns_by_columns, _spread_turns_by_rows),
}


def _bind(
    loops: tuple[numba.core.dispatcher.Dispatcher, ...], call: Call, *names: str
) -> Contender:
    loop, arguments = loops[call.args["axis"]], call.pick(*names) + call.outputs
    return Contender("Numba", lambda: loop(*arguments), answer=lambda _: call.outputs)


def turn_ends(call: Call) -> Contender:
    return _bind(_ENDS, call, "mask")


def totals(call: Call) -> Contender:
    return _bind(_TOTALS[call.args["per"]], call, "x", "mask")


def spread(call: Call) -> Contender:
    return _bind(_SPREAD[call.args["per"]], call, "values", "mask")
