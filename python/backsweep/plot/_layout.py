"""Where states lie on a grid, and which way actions point. It refuses rather than guesses."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._conversions import Floats, Integers, plain, whole_number
from .._messages import brief
from ..mdp._model import Model

Pair: TypeAlias = tuple[int, int]
Cells: TypeAlias = Mapping[Any, Pair | None] | Callable[[Any], Pair | None]
Moves: TypeAlias = Mapping[Any, str | Pair] | Sequence[str | Pair]

_NAMES: dict[str, Pair] = {
    name: move
    for move, names in {
        (-1, 0): "up north",
        (1, 0): "down south",
        (0, -1): "left west",
        (0, 1): "right east",
        (-1, -1): "upleft northwest",
        (-1, 1): "upright northeast",
        (1, -1): "downleft southwest",
        (1, 1): "downright southeast",
        (0, 0): "stay wait noop",
    }.items()
    for name in names.split()
}
_ROW_AND_COLUMN = re.compile(
    r"r(?:ow)?_?(\d+)[ _,]*c(?:ol)?_?(\d+)|[(\[]?(\d+)[ _,]+(\d+)[)\]]?", re.IGNORECASE
)
_NEAR = np.array([(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right])
_ALIGNED = math.cos(math.radians(10))


class Outcomes(NamedTuple):
    """A model's rows that can happen."""

    states: Integers
    actions: Integers
    next_states: Integers
    chances: Floats
    terminated: NDArray[np.bool_]


def outcomes_of(model: Model) -> Outcomes:
    offsets, rows = model._packed_rows()
    lengths: Any = np.diff(offsets)
    pairs = np.repeat(model._pair_states(), lengths), np.repeat(model._pair_actions, lengths)
    columns: list[Any] = [
        *pairs,
        rows["next_states"],
        rows["probabilities"],
        rows["terminated"] != 0,
    ]
    return Outcomes(*(column[rows["probabilities"] > 0] for column in columns))


def place_states(
    states: Sequence[Any], outcomes: Outcomes | None, shape: Any, cells: Cells | None
) -> tuple[Integers, Pair]:
    """Each state's row and column, which are -1 if it is left out, and the grid's shape."""
    if shape is not None:
        shape = _pair(shape, "shape", least=1)
    if cells is not None:
        places = np.array([_given_cell(cells, state) for state in states])
    elif all(str(state).isdecimal() for state in states):
        numbers = np.array([int(state) for state in states])
        width = shape[1] if shape else _width(numbers, outcomes)
        places = np.column_stack(np.divmod(numbers, width))
    else:
        places = np.array([_named_cell(state) for state in states])
    shown = places[places[:, 0] >= 0]
    if not len(shown):
        raise ValueError("cells leaves out every state, expected a (row, column) for some")
    shape = shape or tuple((shown.max(axis=0) + 1).tolist())
    if (outside := (places >= shape).any(axis=1)).any():
        state, cell = states[outside.argmax()], tuple(places[outside.argmax()].tolist())
        raise ValueError(f"the state {brief(state)} lies at {cell}, outside the shape {shape}")
    taken, counts = np.unique(np.ravel_multi_index(tuple(shown.T), shape), return_counts=True)
    if counts.max() > 1:
        cell = divmod(int(taken[counts.argmax()]), shape[1])
        one, other = np.flatnonzero((places == cell).all(axis=1))[:2]
        raise ValueError(
            f"the states {brief(states[one])} and {brief(states[other])} both lie at {cell}"
        )
    return places, shape


def _pair(given: Any, name: str, least: int) -> Pair:
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != 2:
        raise TypeError(f"{name} is {brief(given)}, expected two integers: for rows, then columns")
    return whole_number(given[0], name, least), whole_number(given[1], name, least)


def _look_up(mapping: Mapping[Any, Any], label: Any) -> Any:
    """A file's labels are text, even where they look like numbers."""
    if label not in mapping and isinstance(label, str) and label.isdecimal():
        label = int(label)
    return mapping.get(label)


def _given_cell(cells: Cells, state: Any) -> Pair:
    if not (callable(cells) or isinstance(cells, Mapping)):
        raise TypeError(f"cells is a {type(cells).__name__}, expected a mapping or a function")
    cell = cells(state) if callable(cells) else _look_up(cells, state)
    return (-1, -1) if cell is None else _pair(cell, f"the cell of {brief(state)}", least=0)


def _named_cell(state: Any) -> Pair:
    text = ",".join(map(str, state)) if isinstance(state, tuple) else str(state)
    if not (match := _ROW_AND_COLUMN.fullmatch(text)):
        raise ValueError(
            f"cannot tell where the state {brief(state)} lies: expected labels that are all "
            "numbers, or all like 'r2c3' or (2, 3). Give cells={state: (row, column)}"
        )
    row, column = (int(part) for part in match.groups() if part)
    return row, column


def _width(numbers: Integers, outcomes: Outcomes | None) -> int:
    """The one at which most moves lead to a neighbour, some across and some up or down."""
    if outcomes is not None:
        starts, ends = numbers[outcomes.states], numbers[outcomes.next_states]
        jumps = np.abs(ends - starts)[starts != ends]
        if len(jumps) and jumps.max() == 1:
            return int(numbers.max()) + 1
        lengths, counts = np.unique(jumps[jumps > 1], return_counts=True)
        fits = []
        for width in lengths[np.argsort(-counts)[:3]]:
            down = np.abs(ends // width - starts // width)
            across = np.abs(ends % width - starts % width)
            is_near = np.maximum(down, across) == 1
            if (is_near & (down == 0)).sum() > len(jumps) / 10:
                fits.append((is_near.sum() / len(jumps), int(width)))
        if fits and max(fits)[0] > 0.6 and (numbers.max() + 1) % max(fits)[1] == 0:
            return max(fits)[1]
    raise ValueError(
        "cannot tell how the states lie on a grid: give shape=(rows, columns) if they are "
        "numbered row by row, or else cells={state: (row, column)}"
    )


def direction(
    number: int, label: Any, moves: Moves | None, outcomes: Outcomes | None, places: Integers
) -> Pair:
    """An action's move in rows down and columns right: as given, as named, or as modelled."""
    if moves is not None:
        return _given_move(moves, label)
    named = _named_move(label)
    modelled = None if outcomes is None else _modelled_move(number, outcomes, places)
    if named and modelled and np.dot(named, modelled) <= 0 and any(named) and any(modelled):
        raise ValueError(
            f"the action {brief(label)} leads {modelled[0]} rows down and {modelled[1]} columns "
            "right on this grid: give cells to turn the grid, or moves to name the directions"
        )
    if (move := named or modelled) is None:
        raise ValueError(
            f"cannot tell which way the action {brief(label)} points: give moves, such as "
            "{action: 'left'} or {action: (rows down, columns right)}, or policy=False"
        )
    return move


def _named_move(label: Any) -> Pair | None:
    return _NAMES.get(re.sub(r"[ _-]", "", str(label).lower()))


def _given_move(moves: Moves, label: Any) -> Pair:
    move = _look_up(moves if isinstance(moves, Mapping) else dict(enumerate(moves)), plain(label))
    if move is None:
        raise ValueError(f"moves lacks the action {brief(label)}")
    if not isinstance(move, str):
        return _pair(move, f"the move of {brief(label)}", least=-(2**31))
    if (named := _named_move(move)) is None:
        raise ValueError(
            f"moves has {brief(move)}, expected a direction such as 'up', 'west' or 'stay'"
        )
    return named


def _modelled_move(action: int, outcomes: Outcomes, places: Integers) -> Pair | None:
    starts, ends = places[outcomes.states], places[outcomes.next_states]
    is_shown = (starts[:, 0] >= 0) & (ends[:, 0] >= 0)
    shifts, is_taken = ends - starts, outcomes.actions == action
    if not shifts[is_shown & is_taken].any():
        may_move_off = (is_taken & (starts[:, 0] >= 0) & ~is_shown & ~outcomes.terminated).any()
        return None if may_move_off else (0, 0)
    # The usual chance of each way where it is open: walls then skew nothing, and slips cancel.
    usual, openings = np.zeros((2, len(_NEAR)))
    for number, (down, right) in enumerate(_NEAR):
        leads = is_shown & (shifts[:, 0] == down) & (shifts[:, 1] == right)
        states = outcomes.states[leads]
        chances = np.bincount(states, (outcomes.chances * is_taken)[leads])[np.bincount(states) > 0]
        usual[number], openings[number] = np.median(chances) if len(chances) else 0, len(chances)
    # A way that is seldom open is a jump that happens to land nearby, as from a cliff to the start.
    drift = (usual * (openings > openings.max() / 4)) @ _NEAR
    along = _NEAR @ drift / np.hypot(*_NEAR.T)
    down, right = best = _NEAR[along.argmax()]
    is_clear = along.max() > max(0.1, _ALIGNED * np.hypot(*drift))
    # A drift between two ways that it does take is no direction of its own.
    is_taken_so = (shifts[is_shown & is_taken] == best).all(axis=1).any()
    return (int(down), int(right)) if is_clear and is_taken_so else None
